"""From version 5 to version 6, whose channels learn from contrasts.

An armed channel keeps its alarms, its past departures and its zero. Its model is carried over as far as the new one
can hold it, and one with a history is refitted on that before its next reading.
"""

from typing import Any

import numpy as np

from monitor.saved import old_alarms, old_model, old_settings
from monitor.saved.plain import array_to_plain

Plain = dict[str, Any]

_NEVER, _DAY = 2**63 - 1, 86_400 * 10**9
_DEPARTURE = ("size", "size_error", "level", "level_error", "swing", "swing_error", "gain")
_MOTION = ("velocity", "velocity_error", "rate", "rate_error", "course", "failure")
_COLUMNS, _TAIL = 9, 16  # of a pyramid's row before its design, and departures in a tail
_CHANGED_RESPONSE = 0.05  # a smaller gain was only room that the old filter left


def site(old: Plain) -> Plain:
    for signal in (*old["drivers"].values(), *old["inputs"].values()):
        _extend_sensor(signal["sensor"])
    for calculation in old["calculations"].values():
        calculation |= {"block": None, "references": {}}
    for actions in (old["schedule"], old["decisions"]["given"]):
        actions[:] = map(old_settings.action, actions)
    return old_alarms.of_site(old) | {"settings": old_settings.settings(old["settings"]), "shapes": {}}


def channel(old: Plain) -> Plain:
    _extend_sensor(old["response"]["sensor"])
    del old["response"]["waiting"]["repeats"]
    return old | {"channel": _channel(old["channel"])}


def group(old: Plain) -> Plain:
    whole = _channel(old["whole"])
    if waiting := old["rounds"]["waiting"]:
        del waiting["responses"]["repeats"]
    period = old["period"] | {"ended": whole["period"]["ended"]}
    apart = [_channel(member) for member in old["apart"]]
    return old | {"whole": whole, "apart": apart, "period": period, "history": history(old["history"])}


def history(old: Plain) -> Plain:
    """A step that was accepted in the baseline cannot be told from a change of sensor, and stays one."""
    return old | {"accepted_steps": []}


def _extend_sensor(sensor: Plain) -> None:
    sensor["settings"] = old_settings.signal(sensor["settings"])
    sensor["silence"] |= {"awaited_from": None, "allowed": 0}
    sensor["conversion"] = {
        "reported": sensor["profile"]["value"],
        "bearing": None,
        "total": None,
        "before_reset": None,
    }
    sensor["checks"] = {kind: sensor.pop(kind) for kind in ("range", "stuck", "noise")}
    sensor["on_change"] = {"readings": [], "step": 0.0, "shortest": 0, "longest": 0}


def _limiter(old: Plain) -> Plain:
    return {"late_above": 2 * old.pop("is_held")} | old


def _channel(old: Plain) -> Plain:
    old["settings"], old["actions"] = old_settings.channel(old["settings"]), [*map(old_settings.action, old["actions"])]
    for pending in filter(None, (old["rezero"], *old["relearnings"])):
        pending["action"] = old_settings.action(pending["action"])
    for queued in old["queue"]:
        del queued["responses"]["repeats"]
    for learner in (old, *old["relearnings"]):
        learner["history"] = history(learner["history"])
    old["alarms"] = old_alarms.alarm_list(old["alarms"])
    old["value_limiter"] = _limiter(old["value_limiter"])
    old["period"]["ended"] = old["armed"] and old["armed"]["detector"]["fitted"]["last"] + 1
    old |= _unwatched()
    if not (armed := old["armed"]):
        return old | {"carried": old["carried"] + old["accepted"]}
    if standing := armed["movement"]["standing"]:
        moving = (name for name, alarm in old["alarms"]["standing"].items() if alarm["size"] is not None)
        old["alarms"]["heard"] |= {name: {key: standing[key] for key in ("called", "told")} for name in moving}
    past = old["history"]
    model = armed["detector"]["fitted"]["model"]
    movement = _movement(armed["movement"])
    stretches = _stretches(armed["maturing"]["stretches"], past["breaks"], movement)
    past["regauged"] += [stretch["end"] for stretch in stretches if stretch["gain"] and stretch["accepted"] is not None]
    if old["rezero"]:
        old["rezero"]["offsets"] = [offset * model["response_spread"] for offset in old["rezero"]["offsets"]]
    converted = {
        "detector": _detector(armed["detector"], old["settings"], movement, stretches, _zeroes(old)),
        "movement": movement,
        "departure_limiter": _limiter(armed["departure_limiter"]),
        "leaps": _no_leap(),
        "refit_at": 0 if past["seen"] else _NEVER,
        "jumps": [_finding(jump | {"kind": "step"}, _level_of(jump["before"]) or None) for jump in armed["jumps"]],
    }
    kept = {key: armed[key] for key in ("blindness", "noise")}
    carried = old["carried"] + old["accepted"] - sum(stretch["accepted"] or 0.0 for stretch in stretches)
    return old | {"armed": kept | converted, "carried": carried}


def _unwatched() -> Plain:
    """With no datum and no stage."""
    datum: Plain = {"time": 0, "features": array_to_plain(np.empty(0)), "is_resuming": False}
    datum |= dict.fromkeys(("swing", "shift", "step", "offset"), 0.0) | dict.fromkeys(
        ("value", "latest_swing", "level")
    )
    medians = {"times": array_to_plain(np.empty(0, "<i8")), "rows": array_to_plain(np.empty((0, 0)))}
    return {
        "triggers": {"datum": datum, "medians": medians, "limiters": {}, "samples": {}, "peak": 0.0, "early": None},
        "programme": {"begun": [], "reached": [], "inside_at": 0, "excess": None},
    }


def _no_leap() -> Plain:
    counts = dict.fromkeys(("time", "since", "driver", "missed", "agreed"), 0)
    return counts | {"last": array_to_plain(np.empty(0)), "doubted": "", "size": 0.0, "until": _NEVER}


def _level_of(departure: Plain | None) -> float | None:
    return None if departure is None else float(departure["level"])


def _movement(old: Plain) -> Plain:
    now = {key: old["now"][key] for key in _DEPARTURE}
    if standing := old["standing"]:
        story = standing["story"] | {"before": _level_of(standing["story"]["before"]), "is_in_first_year": False}
        standing = {key: standing[key] for key in ("peak", "height")} | {"story": story}
    if not (standing and standing["story"]["kind"] == "response"):
        now |= {"swing": 0.0, "swing_error": 0.0, "gain": 0.0}
    motion = {key: old["motion"][key] for key in _MOTION}
    return {"step": old["step"], "now": now, "motion": motion, "severity": old["gravity"], "standing": standing}


def _story(movement: Plain) -> Plain | None:
    """Of the alarm that stands, unless only a limit raised it."""
    story: Plain | None = movement["standing"] and movement["standing"]["story"]
    return story if story and story["kind"] != "limit" else None


def _stretches(old: list[Plain], breaks: list[int], movement: Plain) -> list[Plain]:
    """Each change of a departure had one of its own, and a new sensor's jump counted as accepted."""
    stretches, start = [], None
    for saved in old:
        start = saved["start"] if start is None else start
        is_accepted = saved["ended"] == "accepted"
        if saved["ended"] == "returned" or (is_accepted and not any(start <= time <= saved["end"] for time in breaks)):
            gain = saved["gain"] if abs(saved["gain"]) > _CHANGED_RESPONSE else 0.0
            stretches.append(_stretch(start, saved["end"], gain, saved["level"] if is_accepted else None))
        start = start if saved["ended"] in ("changed", "no") else None
    if story := _story(movement):
        stretches.append(_stretch(min(start or _NEVER, story["onset"]), _NEVER, movement["now"]["gain"], None))
    return stretches


def _stretch(start: int, end: int, gain: float, accepted: float | None) -> Plain:
    return {"start": start, "end": end, "responds_from": start if gain else _NEVER, "gain": gain, "accepted": accepted}


def _zeroes(old: Plain) -> list[Plain]:
    """Only their sum was kept. So of several, a refit measures each on the readings."""
    breaks = old["history"]["breaks"]
    if len(breaks) == 1 and breaks[0] > old["armed"]["detector"]["fitted"]["last"]:
        return [{"time": breaks[0], "size": old["zero"], "error": 0.0, "declared": True}]
    return []


def _finding(story: Plain, before: float | None) -> Plain:
    times = {key: story[key] or story["onset"] for key in ("onset", "earliest", "latest")}
    on_top = {"before": before or 0.0, "is_further": before is not None}
    return times | on_top | {"kind": story["kind"], "is_in_first_year": False}


def _detector(old: Plain, settings: Plain, movement: Plain, stretches: list[Plain], zeroes: list[Plain]) -> Plain:
    healthy, estimate, level = old_model.converted(old["fitted"], old["filter"]["estimate"], old["time"])
    day, now = (old["time"] - old["fitted"]["first"]) / _DAY, movement["now"]
    row = np.zeros((1, _COLUMNS + estimate["mean"]["shape"][0]))
    row[0, :4] = day, now["size"], 0.0, 1.0  # with no swing, in usual conditions
    waiting, delay = array_to_plain(row[:0]), 1 if healthy["model"]["step"] > 2 else 2
    window = {"size": settings["model"]["window"], "damping": settings["model"]["damping"], "prior": None, "window": []}
    return {
        "healthy": healthy,
        "estimate": estimate,
        "level": level
        - sum(zero["size"] for zero in zeroes)
        - sum(stretch["accepted"] or 0.0 for stretch in stretches),
        "zeroes": zeroes,
        "learner": {"name": settings["learner"]} | (window if settings["learner"] == "lm" else {}),
        "tracker": _tracker(old, movement, row) | {"stretches": stretches},
        "tail": {"departures": array_to_plain(np.full(_TAIL, now["size"])), "waiting": waiting, "delay": delay},
        "time": old["time"],
        "batch": None,
        "noise_factor": 1.0,
        "trust": {"calm": 0.0, "level": 0.0, "residuals": []},
    }


def _tracker(old: Plain, movement: Plain, row: Any) -> Plain:
    """Its pyramid has the one `row`."""
    day = float(row[0, 0])
    now = movement["now"]
    story = _story(movement)
    fault = old["tracker"]["fault"]
    model, event, smooth_since = old["fitted"]["model"], None, 0.0
    if story:
        later = (model["origin"] - old["fitted"]["first"]) / _DAY  # days now count from the first reading
        steps = [[day + later, size * model["response_spread"]] for day, size in (fault["steps"] if fault else [])]
        event = {"finding": _finding(story, story["before"]), "called": now["level"], "found": day, "steps": steps}
        smooth_since = (story["onset"] - old["fitted"]["first"]) / _DAY
    arrays = {"numbers": np.arange(2, dtype="<i8"), "spans": np.full((1, 2), day), "rows": row}
    sizes = {"level": now["level"], "level_error": now["level_error"], "rate": 0.0, "rate_error": 0.0}
    return {
        "pyramid": {key: array_to_plain(array) for key, array in arrays.items()},
        "event": event,
        "smooth_since": smooth_since,
        "tested_since": day,
        "curve": sizes | {"shape": "level", "window": 0.0, "left": None},
        "day": day,
        "departure": now,
        "motion": movement["motion"],
    }
