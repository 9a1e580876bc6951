"""Settings and actions of version 5, with the keys that they lack."""

from typing import Any

Plain = dict[str, Any]


def action(old: Plain) -> Plain:
    return old | {"source": None}


def ledger_entry(old: Plain) -> Plain:
    return old | {"action": action(old["action"])}


def signal(old: Plain) -> Plain:
    return old | {"every": None, "take": None, "cumulative": False, "wraps": None, "relative": False, "bridges": False}


def channel(old: Plain) -> Plain:
    unset = {kind: {"amber": None, "red": None} for kind in ("movement", "peak")}
    return old | {"datum": None, "position": None, "stages": {}, "limits": old["limits"] | unset | {"change": []}}


def settings(old: Plain) -> Plain:
    return old | {
        "channels": [channel(saved) for saved in old["channels"]],
        "signals": {name: signal(saved) for name, saved in old["signals"].items()},
        "actions": [action(saved) for saved in old["actions"]],
        "stages": [],
        "shapes": [],
    }
