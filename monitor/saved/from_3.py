"""From version 3 to version 4, which has formulas, groups and incidents, and models that know their lags' cold start.

Each alarm that there was is an incident of its own.
"""

from typing import Any

import numpy as np

from monitor.saved.plain import array_to_plain

Plain = dict[str, Any]

_OF_THE_SWING, _BELIEVED = 0.1, 2.0
_NOWHERE = {"location": "", "instruction": ""}
_MEASURED: Plain = {"formula": None, "recalibration": []}


def settings(old: Plain) -> Plain:
    signals = {name: own | _MEASURED for name, own in old["signals"].items()}
    return old | {"groups": [], "signals": signals, "channels": [own | _NOWHERE for own in old["channels"]]}


def alarm_change(old: Plain) -> Plain:
    return old | {"alarm": _alarm(old["alarm"])}


def _alarm(old: Plain) -> Plain:
    return old | {"incident": old["id"]}


def _alarms(old: Plain) -> Plain:
    return old | {"location": "", "standing": {name: _alarm(own) for name, own in old["standing"].items()}}


def _with_sensor(old: Plain) -> Plain:
    sensor = old["sensor"]
    sensor["silence"]["delay"] = 0
    role = "driver" if sensor.pop("drives") else "response"
    return old | {"sensor": sensor | {"role": role, "settings": sensor["settings"] | _MEASURED}}


def site(old: Plain) -> Plain:
    return old | {
        "settings": settings(old["settings"]),
        "drivers": {name: _with_sensor(own) for name, own in old["drivers"].items()},
        "driver_alarms": {name: _alarms(own) for name, own in old["driver_alarms"].items()},
        "inputs": {},
        "calculations": {},
        "incidents": {},
    }


def fit(old: Plain) -> Plain:
    model = old["model"]
    model["hinges"]["slopes"] = model["hinges"].pop("signs")
    model["calendar"]["cold_lags"] = []
    model["cold"] = array_to_plain(np.zeros(len(model["features"])))
    if rehearsed := old["rehearsed"]:
        rehearsed["floor"] = _OF_THE_SWING * rehearsed["swing"]
    return old


def channel(old: Plain) -> Plain:
    own = old["channel"]
    own["alarms"], own["history"]["regauged"] = _alarms(own["alarms"]), []
    own |= {"settings": own["settings"] | _NOWHERE, "period": own["period"] | {"undriven": None}, "failed_at": 0}
    if armed := own["armed"]:
        detector = armed["detector"]
        trust = detector["trust"]
        del trust["misfits"]
        trust |= {"calm": _BELIEVED * trust.pop("stands_still"), "level": 0.0, "residuals": []}
        detector["fitted"] = fit(detector["fitted"])
    return old | {"response": _with_sensor(old["response"])}
