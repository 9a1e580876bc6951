"""From version 4 to version 5, whose histories can hand over their rows."""

from typing import Any

from monitor.saved.plain import array_from_plain

Plain = dict[str, Any]


def _history(old: Plain) -> Plain:
    times = array_from_plain(old["times"], "<i8")
    return old | {"first": int(times[0]) if old["seen"] else None, "away": 0}


def _channel(old: Plain) -> Plain:
    return old | {"history": _history(old["history"])}


def channel(old: Plain) -> Plain:
    return old | {"channel": _channel(old["channel"])}


def group(old: Plain) -> Plain:
    members = {"whole": _channel(old["whole"]), "apart": [_channel(own) for own in old["apart"]]}
    return old | members | {"history": _history(old["history"])}
