"""A model of version 5 as version 6 has one: its network, season and trend, with a null that follows from its noise.

Version 5 standardised the response, and counted days from the last reading that was fitted. Its state held the
network's weights, hinges, the calendar, and then the level, rate a year and gain that were taken as normal.
The hinges are left out: they were room to learn in new weather, and only a refit can take their place.
"""

from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.saved.plain import array_from_plain, array_to_plain

Plain = dict[str, Any]

_DAY, _YEAR = 86_400 * 10**9, 365.25
_GAIN_ERROR, _CALENDAR_ERROR = 0.05, 1e-3
_COARSE_STEPS = 1.5


def _floats(plain: Plain) -> Floats:
    return array_from_plain(plain, "<f8")


def _plain(**values: Any) -> Plain:
    return {key: array_to_plain(value) if isinstance(value, np.ndarray) else value for key, value in values.items()}


_USUAL_CONDITIONS = _plain(cause=0, knots=np.zeros(1), by_cause=np.ones(1), by_season=np.ones(12))


def converted(fitted: Plain, estimate: Plain, time: int) -> tuple[Plain, Plain, float]:
    """What is healthy, the weights' estimate, and the level with all that was accepted or rezeroed."""
    model, state, z = fitted["model"], _floats(estimate["mean"]), _floats(fitted["sample_z"])
    network, calendar, unit = model["network"], model["calendar"], model["response_spread"]
    outputs = 1 + network["inputs"] * network["linear_path"] + network["hidden"]  # the weights that it is linear in
    size = outputs + network["hidden"] * (1 + network["inputs"])
    length = (model["origin"] - fitted["first"]) / _DAY
    sizes = size, model["hinges"]["knots"]["shape"][0], 2 * calendar["harmonics"], len(calendar["cold_lags"])
    edges = np.cumsum([*sizes, len(calendar["creep_spans"])])
    weights, _, season, cold, creep, (level, rate, gain, *_) = np.split(state, edges)
    weights[:outputs] *= 1 + gain
    mean = np.concatenate((weights, _turned(season, length), cold))
    covariance = np.diag(np.full(len(mean), _CALENDAR_ERROR**2))
    covariance[:size, :size] = _floats(estimate["covariance"])[:size, :size]

    # Creep goes on as a trend at its present rate.
    day = (time - model["origin"]) / _DAY
    ages = np.array(calendar["creep_spans"]) - calendar["born"]
    daily = unit * float(rate / _YEAR + creep @ (1 / (ages + day)))
    moved = unit * float(level + rate * day / _YEAR + creep @ np.log1p(day / ages))
    level = model["response_mean"] + moved - daily * (day + length)
    until = (fitted["last"] - fitted["first"]) / _DAY
    error = fitted["trend"][1] / _YEAR if fitted["trend"] else 0.0

    output, design, slopes = _linearised(network, weights, z)
    low, high, spread = model["hinges"]["low"], model["hinges"]["high"], unit * float(output.std())
    shifts = [{key: shift[key] for key in ("time", "size", "error", "declared")} for shift in fitted["shifts"]]
    healthy = _plain(
        baseline={key: fitted[key] for key in ("first", "last", "readings", "outliers")} | {"shifts": shifts},
        fitted_until=model["origin"],
        model=_model(model, fitted["first"]),
        weights=mean,
        middle=level + unit * float(output.mean()),
        centre=unit * np.append(design, np.zeros(len(mean) - size)),
        expected=_plain(level=0.0, rate=daily, error=error, age=None, until=until, unexplained=0.0),
        conditions=_plain(low=low, high=high, spread=spread) | _USUAL_CONDITIONS,
        slopes=unit * slopes / _floats(model["feature_spreads"]),
        exposure=unit**2 * _floats(model["exposure"]),
        least=_COARSE_STEPS * fitted["resolution"],
        is_inherited=True,
        **{key: fitted[key] for key in ("driver_intervals", "error", "tests", "plain")},
        latest_intervals=fitted["driver_intervals"],
        slow_error=None,
        driver_leaps=np.zeros(fitted["driver_intervals"]["shape"]),
        reference=np.empty(0),
        first_swing=0.0,
        **_errors(model, max(round(length / model["step"]), 8), spread),
    )
    return healthy, _plain(mean=mean, covariance=covariance), level


def _model(old: Plain, first: int) -> Plain:
    renamed = {"means": "feature_means", "spreads": "feature_spreads", "unit": "response_spread"}
    harmonics = old["calendar"]["harmonics"]
    calendar = {"terms": {"season": 2 * harmonics} if harmonics else {}, "cold_lags": old["calendar"]["cold_lags"]}
    kept = {key: old[renamed.get(key, key)] for key in ("step", "features", "cold", "network", *renamed)}
    return kept | {"origin": first, "calendar": calendar, "regaugings": []}


def _turned(season: Floats, days: float) -> Floats:
    """The weights of each sine and cosine, for a day 0 that is so many days earlier."""
    sines, cosines = season.reshape(-1, 2).T
    turned = (sines + 1j * cosines) * np.exp(-2j * np.pi * days / _YEAR * np.arange(1, len(sines) + 1))
    return np.column_stack((turned.real, turned.imag)).ravel()


def _linearised(network: Plain, weights: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
    """The network's output for the sample `z`, and its mean derivatives by the weights and by the inputs."""
    units, direct = network["hidden"], z[:, : network["inputs"] * network["linear_path"]]
    _, linear, outer, biases, inner = np.split(weights, np.cumsum([1, direct.shape[1], units, units]))
    inner = inner.reshape(units, network["inputs"])
    active = np.tanh(z @ inner.T + biases)
    through = (1 - active**2) * outer
    parts = [1.0], direct.mean(axis=0), active.mean(axis=0), through.mean(axis=0), (through.T @ z).ravel() / len(z)
    slopes = through.mean(axis=0) @ inner + (linear if network["linear_path"] else 0)
    return weights[0] + direct @ linear + active @ outer, np.concatenate(parts), slopes


def _errors(model: Plain, readings: int, spread: float) -> Plain:
    """The noise, the contrasts' noise and the null, from the variance of the old noise's mean over each window."""
    unit, step, spans = model["response_spread"], model["step"], _floats(model["noise"]["spans"])
    white = unit**2 * model["noise"]["white"]
    variances = unit**2 * _floats(model["noise"]["variances"])

    def of_mean(counts: Floats) -> Floats:
        ratios = counts[:, None] * step / spans
        variance: Floats = white / counts + 2 * (ratios + np.expm1(-ratios)) / ratios**2 @ variances
        return variance

    counts = 2.0 ** np.arange((readings // 3).bit_length())
    one, two, three, four = (of_mean(windows * counts) for windows in (1, 2, 3, 4))
    lasting = float(np.sqrt(of_mean(np.array([max(readings / 16, 8)]))[0]))
    steps = 4 / 3 * one + 4 * three - 16 / 3 * four  # of a window's mean less that of the three before
    scales = np.sqrt([one + lasting**2, steps, np.full(len(counts), _GAIN_ERROR**2)])
    null = _plain(spans=counts * step, scales=scales, powers=0 * scales, swings=np.full(len(counts), spread + lasting))
    return {
        "noise": _plain(white=white, variances=variances, spans=spans),
        "contrast_noise": _plain(spans=counts * step, variances=3 * (one - two)),
        "null": null | {"readings": readings, "lasting": lasting, "band": float(np.sqrt(white + variances.sum()))},
    }
