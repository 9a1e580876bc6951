"""From version 1, which held a few large objects and numbered a model's features, to version 2."""

from typing import Any

from monitor.saved.plain import array_from_plain

Plain = dict[str, Any]

_LAGS = (0.5 / 24, 2 / 24, 8 / 24, 1.3, 5.0, 20.0, 60.0)
_JERK_BITS = 32


def _taken(plain: Plain, *keys: str, **renamed: str) -> Plain:
    """Those keys, removed from `plain`. A keyword gives a new name for an old key."""
    return {key: plain.pop(key) for key in keys} | {new: plain.pop(old) for new, old in renamed.items()}


def _renamed(plain: Plain, **renamed: str) -> Plain:
    moved = _taken(plain, **renamed)
    return plain | moved


def site(old: Plain) -> Plain:
    responses = {channel["response"] for channel in old["settings"]["channels"]}
    alarms = {name: driver.pop("board") for name, driver in old["drivers"].items()}
    del old["channels"]
    return old | {
        "drivers": {name: _driver(driver) for name, driver in old["drivers"].items()},
        "driver_alarms": {name: own for name, own in alarms.items() if name not in responses},
    }


def _driver(old: Plain) -> Plain:
    changed = {"sensor": _sensor(old["sensor"]), "averages": old["averages"] | {"lags": _LAGS}}
    return _renamed(old, rows="history") | changed


def _sensor(old: Plain) -> Plain:
    faults, bits = old.pop("faults"), old.pop("jerks")
    jerks = [old["count"] - age for age in reversed(range(_JERK_BITS)) if bits >> age & 1]
    cadences = {"readings": _cadence(old.pop("pace")), "arrivals": _cadence(old.pop("arrivals"))}
    seen = ("count", "first", "value", "low", "high", "recent", "change", "jump", "bend")
    checks = {
        "profile": _taken(old, *seen, interval="profiled_interval"),
        "silence": _taken(old, "heard", "misdated") | cadences | {"failed": "silent" in faults},
        "range": _taken(old, "invalid", "invalid_since", "valid") | {"failed": "range" in faults},
        "stuck": _taken(old, "repeats", "longest", "changes", since="repeating_since") | {"failed": "stuck" in faults},
        "noise": _taken(old, "noisy_at") | {"jerks": jerks, "failed": "noise" in faults},
    }
    return old | checks


def _cadence(old: Plain) -> Plain:
    slowest, slowest_at = old["slowest"]
    return old | {"slowest": slowest, "slowest_at": slowest_at}


def _features(drivers: list[str]) -> list[Plain]:
    return [{"driver": driver, "lag": lag} for driver in drivers for lag in (0.0, *_LAGS)]


def channel(old: Plain) -> Plain:
    drivers, armed = old["settings"]["drivers"], old["armed"]
    response = {"sensor": _sensor(old.pop("sensor")), "waiting": old.pop("waiting")}
    changed = {
        "queue": [part | {"names": _features(drivers)} for part in old["queue"]],
        "history": old.pop("baseline") | {"names": _features(drivers)},
        "period": _taken(old, "retry_at"),
        "rezero": armed and armed.pop("rezero"),
        "armed": armed and _armed(armed, drivers),
    }
    return {"response": response, "channel": _renamed(old, alarms="board", value_limiter="limiter") | changed}


def _armed(old: Plain, drivers: list[str]) -> Plain:
    del old["movement"]["settings"]
    batches = old.pop("rough_batches")
    changed = {
        "detector": _detector(old.pop("watch"), drivers),
        "noise": {"rough": max(batches, 0), "smooth": max(-batches, 0)},
    }
    return _renamed(old, departure_limiter="limiter") | changed


def _detector(old: Plain, drivers: list[str]) -> Plain:
    del old["settings"], old["last_wild"]
    if batch := old["batch"]:
        del batch["pruned"]
    changed = {
        "fitted": _fitted(old["fitted"], drivers),
        "filter": _taken(old, "estimate", "hypotheses"),
        "batch": batch and _renamed(batch, roughness="ratios"),
        "band": {"factor": old["band"]},
        "wild": _taken(old, readings="held", residuals="held_residuals"),
    }
    return _renamed(old, white_factor="factor", residuals="tail") | changed


def fit(old: Plain) -> Plain:
    return _fitted(old["fit"], old["drivers"])


def _fitted(old: Plain, drivers: list[str]) -> Plain:
    del old["excursion"]
    names, model = _features(drivers), _renamed(old["model"], hinges="frontier")
    model["features"] = [names[column] for column in array_from_plain(model.pop("columns"), "<i8")]
    return old | {"model": model}
