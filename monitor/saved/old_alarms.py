"""An alarm of version 5 had much of its record only in its id and its message. Nothing else reads those."""

import re
from collections.abc import Callable
from typing import Any

Plain = dict[str, Any]

_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"
_FURTHER = re.compile(rf"moved a further {_NUMBER}")
_RESPONSE = re.compile(rf"% (more to|less to|as much as) .*: {_NUMBER} [^:]* on a usual swing")
_LIMITS = {
    "value": rf"past its LEVEL limit of {_NUMBER}",
    "departure": rf"Past the LEVEL limit of {_NUMBER}",
    "rate": rf"Faster than the LEVEL limit of {_NUMBER}",
}
_DATED = r"(?: (?:That was on|It has gone since) [^.]*\.)?"
_ENDS = {  # the first that closes the message
    "taken over": r"Taken over by (?P<successor>.+-\d+)\.",
    "withdrawn": r"Withdrawn, and not cleared: .*",
    "accepted": rf"(?:Cleared: )?Accepted by (?P<decided_by>.+?)\.{_DATED}",
    "rezeroed": rf"(?:Cleared: )?The sensor was rezeroed by (?P<decided_by>.+?)\.{_DATED}",
    "judged anew": r"Cleared: It does not hold now .*",
    "": r"(?:Cleared\b|It has gone since ).*",
}


def alarm(old: Plain) -> Plain:
    """Its peak is as it then was: the earlier changes of its history hold their own."""
    _, family, number = old["id"].rsplit("-", 2)
    message = old["message"].replace(" It was found late.", "")
    known = {
        "family": family,
        "number": int(number),
        "together": "",
        "event_size": (event_size := _event_size(old, message)),
        "amplitude": abs((event_size if old["kind"] == "response" else old["size"]) or 0.0),
        **dict.fromkeys(("first_onset", "failure_earliest", "failure_latest", "acknowledged_by")),
        "peak_level": old["level"],
        "peak_size": old["size"],
    }
    return old | known | _limit(old, message) | _end(old, message)


def _event_size(old: Plain, message: str) -> Any:
    if response := _RESPONSE.search(message):
        return float(response[2]) * (1 if response[1] == "more to" else -1)
    return float(further[1]) if (further := _FURTHER.search(message)) else old["size"]


def _limit(old: Plain, message: str) -> Plain:
    for limit, pattern in _LIMITS.items() if old["category"] == "movement" else ():
        if found := re.search(pattern.replace("LEVEL", old["level"]), message):
            return {"limit": limit, "limit_value": float(found[1])}
    return {"limit": None, "limit_value": None}


def _end(old: Plain, message: str) -> Plain:
    fields = {"account": message, "remark": "", "ending": None, "decided_by": None, "successor": None}
    if old["cleared"] is None:
        return fields
    by_itself = "came back" if old["category"] == "movement" else "mended"
    for ending, pattern in _ENDS.items():
        if found := re.fullmatch(f"(?P<account>.*?) (?P<remark>{pattern})", message, re.DOTALL):
            return fields | found.groupdict() | {"ending": ending or by_itself}
    return fields | {"ending": by_itself}


def alarm_list(old: Plain) -> Plain:
    standing = _each(old["standing"], alarm)
    heard = _each(standing, lambda alarm: {"called": alarm["amplitude"], "told": alarm["size"] or 0.0})
    return old | {"standing": standing, "heard": heard}


def change(old: Plain) -> Plain:
    return old | {"alarm": alarm(old["alarm"])}


def of_site(old: Plain) -> Plain:
    return old | {
        "driver_alarms": _each(old["driver_alarms"], alarm_list),
        "site_alarms": alarm_list(old["site_alarms"]),
        "incidents": _each(old["incidents"], _incident),
    }


def _incident(old: Plain) -> Plain:
    return old | {"first": alarm(old["first"]), "members": _each(old["members"], alarm)}


def _each(by_name: Plain, migrate: Callable[[Plain], Plain]) -> Plain:
    return {name: migrate(saved) for name, saved in by_name.items()}
