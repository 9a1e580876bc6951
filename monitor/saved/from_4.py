"""From version 4 to version 5, whose past can be corrected and judged again, and whose histories can hand over rows."""

from typing import Any

from monitor.saved.plain import array_from_plain

Plain = dict[str, Any]

_OF_TROUBLES = ("standing", "counts", "shelves", "subjects")
_LONG_AGO = 1 - 2**63


def action(old: Plain) -> Plain:
    return old | {"from": None, "value": None}


def settings(old: Plain) -> Plain:
    return old | {"actions": [action(own) for own in old["actions"]]}


def ledger_entry(old: Plain) -> Plain:
    return old | {"action": action(old["action"])}


def _alarm(old: Plain) -> Plain:
    return old | {"found_late": False}


def alarm_change(old: Plain) -> Plain:
    return old | {"alarm": _alarm(old["alarm"])}


def _by_id(alarms: Plain) -> Plain:
    return {name: _alarm(own) for name, own in alarms.items()}


def _alarms(old: Plain) -> Plain:
    return old | {"standing": _by_id(old["standing"])}


def _history(old: Plain) -> Plain:
    times = array_from_plain(old["times"], "<i8")
    return old | {"first": int(times[0]) if old["seen"] else None, "away": 0}


def site(old: Plain) -> Plain:
    name, incidents = old["settings"]["site"], old["incidents"].items()
    return old | {
        "settings": settings(old["settings"]),
        "drivers": {name: own | {"served": _LONG_AGO} for name, own in old["drivers"].items()},
        "driver_alarms": {name: _alarms(own) for name, own in old["driver_alarms"].items()},
        "incidents": {
            name: own | {"first": _alarm(own["first"]), "members": _by_id(own["members"])} for name, own in incidents
        },
        "schedule": [action(own) for own in old["schedule"]],
        "decisions": {"given": [], "begins": {}, "originals": {}},
        "site_alarms": {"site": name, "owner": name, "location": ""} | {key: {} for key in _OF_TROUBLES},
    }


def _channel(old: Plain) -> Plain:
    old["value_limiter"]["is_held"] = False
    if armed := old["armed"]:
        armed["departure_limiter"]["is_held"] = False
    if rezero := old["rezero"]:
        rezero["action"] = action(rezero["action"])
    return old | {
        "alarms": _alarms(old["alarms"]),
        "actions": [action(own) for own in old["actions"]],
        "history": _history(old["history"]),
        "exclusion": {"readings": 0, "compared": 0, "total": 0.0, "largest": 0.0},
        "relearnings": [],
        "carried": 0.0,
    }


def channel(old: Plain) -> Plain:
    return old | {"channel": _channel(old["channel"])}


def group(old: Plain) -> Plain:
    members = {"whole": _channel(old["whole"]), "apart": [_channel(own) for own in old["apart"]]}
    return old | members | {"history": _history(old["history"])}
