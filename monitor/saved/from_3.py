"""From version 3 to version 4, whose models know what their lags lacked at first."""

from typing import Any

import numpy as np

from monitor.saved.plain import array_to_plain

Plain = dict[str, Any]


def fit(old: Plain) -> Plain:
    model = old["model"]
    model["hinges"]["slopes"] = model["hinges"].pop("signs")
    model["calendar"]["cold_lags"] = []
    model["cold"] = array_to_plain(np.zeros(len(model["features"])))
    return old


def channel(old: Plain) -> Plain:
    if armed := old["channel"]["armed"]:
        detector = armed["detector"]
        detector["fitted"] = fit(detector["fitted"])
        del detector["trust"]["misfits"]
        detector["trust"]["residuals"] = []
    return old
