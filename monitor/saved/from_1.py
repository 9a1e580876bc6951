"""From version 1 to version 5, the next that was released.

Of an armed channel it gives only what `from_5` reads. Version 1 kept no history for such a channel.
"""

from typing import Any

import numpy as np

from monitor.saved.plain import array_from_plain, array_to_plain

Plain = dict[str, Any]

_LAGS, _NEW_LAG = (0.5 / 24, 2 / 24, 8 / 24, 1.3, 5.0, 20.0, 60.0), 180.0
_JERK_BITS = 32
_NEVER = 2**63 - 1
_UNKNOWN = dict.fromkeys(("size_error", "rate_error", "onset_earliest", "onset_latest", "course", "failure"))
_NO_MOTION = dict.fromkeys(("velocity", "velocity_error", "rate", "rate_error", "failure")) | {"course": "unknown"}
_MEASURED: Plain = {"formula": None, "recalibration": []}


def _taken(plain: Plain, *keys: str, **renamed: str) -> Plain:
    """Those keys, removed from `plain`. A keyword gives a new name for an old key."""
    return {key: plain.pop(key) for key in keys} | {new: plain.pop(old) for new, old in renamed.items()}


def _zeros(count: int, dtype: str = "<f8") -> Plain:
    return array_to_plain(np.zeros(count, dtype))


def action(old: Plain) -> Plain:
    return old | {"from": None, "value": None}


def ledger_entry(old: Plain) -> Plain:
    return old | {"action": action(old["action"])}


def _channel_settings(old: Plain) -> Plain:
    """A tolerance of 0 was the default."""
    limits = old["limits"] | {"rate": old["limits"]["rate"] | {"unit": ""}}
    model = old["model"] | {"season": True}
    words = {"location": "", "instruction": ""}
    return old | words | {"tolerance": old["tolerance"] or None, "limits": limits, "model": model}


def settings(old: Plain) -> Plain:
    return old | {
        "channels": [_channel_settings(channel) for channel in old["channels"]],
        "signals": {name: signal | _MEASURED for name, signal in old["signals"].items()},
        "actions": [action(saved) for saved in old["actions"]],
        "groups": [],
    }


def _alarm(old: Plain) -> Plain:
    """Each is an incident of its own."""
    return old | _UNKNOWN | {"incident": old["id"], "found_late": False}


def alarm_change(old: Plain) -> Plain:
    return old | {"alarm": _alarm(old["alarm"])}


def _alarms(old: Plain) -> Plain:
    return old | {"location": "", "standing": {name: _alarm(alarm) for name, alarm in old["standing"].items()}}


def site(old: Plain) -> Plain:
    name = old["settings"]["site"]
    responses = {channel["response"] for channel in old["settings"]["channels"]}
    alarms = {driver: saved.pop("board") for driver, saved in old["drivers"].items()}
    no_troubles: Plain = {key: {} for key in ("standing", "counts", "shelves", "subjects")}
    del old["channels"]
    return old | {
        "settings": settings(old["settings"]),
        "drivers": {driver: _driver(saved) for driver, saved in old["drivers"].items()},
        "driver_alarms": {driver: _alarms(alarm) for driver, alarm in alarms.items() if driver not in responses},
        "schedule": [action(saved) for saved in old["schedule"]],
        "decisions": {"given": [], "begins": {}, "originals": {}},
        "site_alarms": {"site": name, "owner": name, "location": ""} | no_troubles,
        **{key: {} for key in ("inputs", "calculations", "incidents")},
    }


def _driver(old: Plain) -> Plain:
    """The new lag starts from the longest that there was. A faulty reading no longer has a row, but ends the last."""
    sums = _last_twice(array_from_plain(old["averages"]["sums"], "<f8").reshape(2, -1))
    averages = old["averages"] | {"lags": [*_LAGS, _NEW_LAG], "sums": array_to_plain(sums.ravel())}
    times, until, intervals = (array_from_plain(old[key], "<i8") for key in ("times", "fresh_until", "intervals"))
    sound, rows = until >= times, _last_twice(array_from_plain(old.pop("history"), "<f8"))
    until[:-1] = np.where(sound[1:], until[:-1], np.minimum(until[:-1], times[1:] - 1))
    arrays = {"times": times, "fresh_until": until, "repeated_until": times, "intervals": intervals, "rows": rows}
    kept = {key: array_to_plain(array[sound]) for key, array in arrays.items()}
    return old | kept | {"sensor": _sensor(old["sensor"]), "averages": averages, "served": -_NEVER}


def _last_twice(array: Any) -> Any:
    return np.concatenate((array, array[..., -1:]), axis=-1)


def _sensor(old: Plain) -> Plain:
    faults, bits = old.pop("faults"), old.pop("jerks")
    jerks = [old["count"] - age for age in reversed(range(_JERK_BITS)) if bits >> age & 1]
    cadences = {"readings": _cadence(old.pop("pace")), "arrivals": _cadence(old.pop("arrivals")), "delay": 0}
    seen = ("count", "first", "value", "low", "high", "recent", "change", "jump", "bend")
    never_patchy = {"failed": False, "failing": {}, "untold": [], "lengths": [], "recovered": None}
    checks = {
        "settings": old["settings"] | _MEASURED,
        "role": "driver" if old.pop("drives") else "response",
        "profile": _taken(old, *seen, interval="profiled_interval"),
        "silence": _taken(old, "heard", "misdated") | cadences | {"failed": "silent" in faults},
        "range": _taken(old, "invalid", "invalid_since", "valid") | {"failed": "range" in faults},
        "stuck": _taken(old, "repeats", "longest", "changes", since="repeating_since") | {"failed": "stuck" in faults},
        "noise": _taken(old, "noisy_at") | {"jerks": jerks, "failed": "noise" in faults},
        "patchy": never_patchy | {"since": 0, "count": 0, "lost": 0},
    }
    return old | checks


def _cadence(old: Plain) -> Plain:
    slowest, slowest_at = old["slowest"]
    return old | {"slowest": slowest, "slowest_at": slowest_at}


def channel(old: Plain) -> Plain:
    names = [{"driver": driver, "lag": lag} for driver in old["settings"]["drivers"] for lag in (0.0, *_LAGS)]
    response = {"sensor": _sensor(old.pop("sensor")), "waiting": old.pop("waiting")}
    armed = old["armed"]
    rezero = armed and armed["rezero"]
    changed = {
        "settings": _channel_settings(old["settings"]),
        "alarms": _alarms(old.pop("board")),
        "value_limiter": old.pop("limiter") | {"is_held": False},
        "queue": [_aligned(part, names) for part in old["queue"]],
        "actions": [action(saved) for saved in old["actions"]],
        "history": _history(old.pop("baseline"), names),
        "period": _taken(old, "retry_at") | {"undriven": None},
        "rezero": rezero and rezero | {"action": action(rezero["action"])},
        "armed": armed and _armed(armed, names),
        "exclusion": {"readings": 0, "compared": 0, "total": 0.0, "largest": 0.0},
        "relearnings": [],
        "failed_at": 0,
        "carried": 0.0,
    }
    return {"response": response, "channel": old | changed}


def _aligned(old: Plain, names: list[Plain]) -> Plain:
    """A reading that lacked a driver has no features to be judged on."""
    driven, ages = array_from_plain(old["driven"], "|b1"), array_from_plain(old["ages"], "<i8")
    ages[~driven] = _NEVER
    return old | {"names": names, "ages": array_to_plain(ages), "repeating": _zeros(len(driven), "|b1")}


def _history(old: Plain, names: list[Plain]) -> Plain:
    first = int(array_from_plain(old["times"], "<i8")[0]) if old["seen"] else None
    return old | {"names": names, "cold": _zeros(len(names)), "regauged": [], "first": first, "away": 0}


def _armed(old: Plain, names: list[Plain]) -> Plain:
    watch, model, batches = old["watch"], old["watch"]["fitted"]["model"], old["rough_batches"]
    model |= {
        "features": [names[column] for column in array_from_plain(model["columns"], "<i8")],
        "hinges": model["frontier"],
        "calendar": {"harmonics": 0, "creep_spans": [], "born": 0.0, "cold_lags": []},
    }
    model["cold"] = _zeros(len(model["features"]))
    return {
        "detector": watch | {"filter": {"estimate": watch["estimate"]}, "tracker": {"fault": None}},
        "movement": _movement(old["movement"]),
        "blindness": {"watched": watch["time"], "flags": []},
        "departure_limiter": old["limiter"] | {"is_held": False},
        "noise": {"rough": max(batches, 0), "smooth": max(-batches, 0)},
        "maturing": {"stretches": []},
        "jumps": [jump | {"earliest": jump["onset"], "latest": jump["onset"]} for jump in old["jumps"]],
    }


def _movement(old: Plain) -> Plain:
    """Of several alarms that stand, the latest is followed. The others stand until it ends or is taken over."""
    story = {"kind": old["kind"], "onset": old["onset"], "earliest": None, "latest": None}
    standing = next(
        (episode | {"story": story | {"before": episode["before"]}} for episode in reversed(old["episodes"])), None
    )
    return {
        "step": old["step"],
        "now": old["now"] | {"size_error": old["now"]["level_error"]},
        "motion": _NO_MOTION,
        "gravity": {
            "size": old["size_level"],
            "rate": old["rate_level"],
            "approached": old["warned"],
            "acceleration": 0,
        },
        "standing": standing,
    }
