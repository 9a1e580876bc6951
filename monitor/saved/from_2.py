"""From version 2 to version 3, whose models are rehearsed and refitted, and whose departures have a motion.

A model of version 2 goes on as it is: it has no calendar, no rehearsal and no history, and so is never refitted.
"""

from typing import Any

import numpy as np

from monitor.saved.plain import array_from_plain, array_to_plain

Plain = dict[str, Any]

_NEW_LAG = 180.0
_NEVER = 2**63 - 1
_USUAL_BATCH, _SMALLEST_BATCH, _BATCH_DAYS = 50, 5, 30.0
_UNKNOWN = dict.fromkeys(("size_error", "rate_error", "onset_earliest", "onset_latest", "course", "failure"))
_NO_MOTION = dict.fromkeys(("velocity", "velocity_error", "rate", "rate_error", "failure")) | {
    "course": "unknown",
    "until": 0,
}


def _empty(*shape: int, dtype: str = "<f8") -> Plain:
    return array_to_plain(np.zeros(shape, dtype))


def _channel_settings(old: Plain) -> Plain:
    """A tolerance of 0 was the default."""
    limits = old["limits"] | {"rate": old["limits"]["rate"] | {"unit": ""}}
    return old | {"tolerance": old["tolerance"] or None, "limits": limits, "model": old["model"] | {"season": True}}


def settings(old: Plain) -> Plain:
    return old | {"channels": [_channel_settings(own) for own in old["channels"]]}


def alarm_change(old: Plain) -> Plain:
    return old | {"alarm": old["alarm"] | _UNKNOWN}


def _alarms(old: Plain) -> Plain:
    return old | {"standing": {name: alarm | _UNKNOWN for name, alarm in old["standing"].items()}}


def site(old: Plain) -> Plain:
    return old | {
        "settings": settings(old["settings"]),
        "drivers": {name: _driver(own) for name, own in old["drivers"].items()},
        "driver_alarms": {name: _alarms(own) for name, own in old["driver_alarms"].items()},
    }


def _driver(old: Plain) -> Plain:
    """The new lag starts from the longest that there was. A faulty reading no longer has a row, but ends the last."""
    averages = old["averages"]
    sums = array_from_plain(averages["sums"], "<f8").reshape(2, -1)
    longer = {"lags": [*averages["lags"], _NEW_LAG], "sums": array_to_plain(_last_twice(sums).ravel())}
    times, until, intervals = (array_from_plain(old[key], "<i8") for key in ("times", "fresh_until", "intervals"))
    sound, rows = until >= times, _last_twice(array_from_plain(old["rows"], "<f8"))
    until[:-1] = np.where(sound[1:], until[:-1], np.minimum(until[:-1], times[1:] - 1))
    arrays = {"times": times, "fresh_until": until, "repeated_until": times, "intervals": intervals, "rows": rows}
    kept = {key: array_to_plain(array[sound]) for key, array in arrays.items()}
    return old | kept | {"sensor": _sensor(old["sensor"]), "averages": averages | longer}


def _aligned(old: Plain) -> Plain:
    """A reading that lacked a driver has no features to be judged on."""
    driven, ages = array_from_plain(old["driven"], "|b1"), array_from_plain(old["ages"], "<i8")
    ages[~driven] = _NEVER
    return old | {"ages": array_to_plain(ages), "repeating": _empty(len(driven), dtype="|b1")}


def _last_twice(array: Any) -> Any:
    return np.concatenate((array, array[..., -1:]), axis=-1)


def _sensor(old: Plain) -> Plain:
    patchy = {"failed": False, "failing": {}, "untold": [], "lengths": [], "recovered": None}
    return old | {"patchy": patchy | {"since": 0, "count": 0, "lost": 0}}


def channel(old: Plain) -> Plain:
    own, response = old["channel"], old["response"]
    changed = {
        "settings": _channel_settings(own["settings"]),
        "alarms": _alarms(own["alarms"]),
        "queue": [_aligned(part) for part in own["queue"]],
        "history": own["history"] | {"cold": _empty(len(own["history"]["names"]))},
        "armed": own["armed"] and _armed(own["armed"], own["settings"]),
    }
    return old | {"response": response | {"sensor": _sensor(response["sensor"])}, "channel": own | changed}


def fit(old: Plain) -> Plain:
    (states,) = old["start"]["mean"]["shape"]
    evidence = {"errors": _empty(states, 0), "kinds": _empty(0, dtype="<i8"), "onsets": _empty(0), "sums": _empty(3, 0)}
    model = old["model"] | {"calendar": {"harmonics": 0, "creep_spans": [], "born": 0.0}}
    shifts = [shift | {"days": 0.0} for shift in old["shifts"]]
    return old | {"model": model, "shifts": shifts, "evidence": evidence, "rehearsed": None}


def _departure(old: Plain | None) -> Plain | None:
    return old and old | {"size_error": old["level_error"]}


def _armed(old: Plain, settings: Plain) -> Plain:
    return old | {
        "detector": _detector(old["detector"], settings),
        "movement": _movement(old["movement"], old["detector"]["time"]),
        "blindness": {"watched": old["detector"]["time"], "flags": []},
        "maturing": {"due": _NEVER, "stretches": [], "quiet": 0},
        "jumps": [_finding(own) for own in old["jumps"]],
    }


def _finding(old: Plain) -> Plain:
    kinds = dict.fromkeys(("is_abrupt", "after_quiet", "is_step"), old.pop("abrupt"))
    return old | kinds | {"earliest": old["onset"], "latest": old["onset"], "before": _departure(old["before"])}


def _detector(old: Plain, settings: Plain) -> Plain:
    del old["resumed"]
    fitted, fault, batch = old["fitted"], old.pop("fault"), old["batch"]
    if fault:
        days = dict.fromkeys(("began", "found", "smooth_since"), fault["changed"]) | {"plain": old["opened"]}
        fault |= days | {"is_at_rest": False, "steps": [], "sudden": None, "amplitude": fault["peak"]}
    usual = int(np.clip(_BATCH_DAYS / fitted["model"]["step"], _SMALLEST_BATCH, _USUAL_BATCH))
    track = {"spans": _empty(0, 2), "counts": _empty(0), "rows": _empty(0, 3 + fitted["start"]["mean"]["shape"][0])}
    tracker = {"track": track, "fault": fault, "motion": _NO_MOTION, "output": old.pop("output")}
    trust = {"stands_still": False, "misfits": [], "has_doubts": False}
    size = settings["model"]["batch"] or usual
    return old | {"fitted": fit(fitted), "tracker": tracker, "trust": trust, "batch": batch and batch | {"size": size}}


def _movement(old: Plain, time: int) -> Plain:
    """Of several alarms that stand, the latest is followed. The others stand until it ends or is taken over."""
    del old["found"], old["reviewed"], old["trail"]
    episodes, onset = old.pop("episodes"), old.pop("onset")
    story, standing = {"kind": old.pop("kind"), "onset": onset, "earliest": None, "latest": None, "before": None}, None
    if episodes:
        standing = episodes[-1]
        del standing["alarm"]
        before = _departure(standing.pop("before"))
        standing |= {"story": story | {"before": before}, "plain_at": time}
    levels = {"size": old.pop("size_level"), "rate": old.pop("rate_level"), "approached": old.pop("warned")}
    least = {"tolerance": old.pop("tolerance"), "days": [], "levels": [], "steps": [], "swings": []}
    return old | {
        "least": least,
        "now": _departure(old["now"]),
        "motion": _NO_MOTION,
        "gravity": levels | {"acceleration": 0},
        "standing": standing,
        "noticed": story if onset and not standing else None,
    }
