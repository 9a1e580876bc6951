"""For `init`: which signals drive a response, by how much of it they explain in readings that were not fitted."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor import Series
from monitor.arrays import Floats, Ints
from monitor.model.features import Averages
from monitor.times import DAY, YEAR

_MOST_DRIVERS, _MOST_ROWS, _FOLDS = 4, 3000, 5
_WORTHWHILE = 0.95  # a further driver must cut the error to this share
_LAGS_IN_THE_RECORD = 8
_RIDGE = 1e-3
_CLIPPED = 0.01
_MOST_SHIFTS, _SHIFT_SHARE = 3, 0.5  # a shift is taken out if it is that share of what no driver explains


@dataclass(frozen=True)
class Choice:
    """`explained` is the share of the response's variance, with this driver and those before it."""

    driver: str
    explained: float
    is_its_own: bool = False  # a thermometer with the gauge's own number


def _columns(driver: Series, times: Ints) -> Floats:
    """The driver, its lags, and its square, which lets a reservoir push harder the fuller it is."""
    interval = int(np.median(np.diff(driver.times))) if len(driver) > 1 else DAY
    features = Averages().advance(driver.times, driver.values, np.full(len(driver), 2 * interval))[0]
    lags = np.array([0, *Averages().lags]) * DAY
    used = (lags == 0) | ((lags >= interval) & (lags * _LAGS_IN_THE_RECORD < np.ptp(times)))
    rows = features[np.maximum(driver.times.searchsorted(times, "right") - 1, 0)][:, used]
    z = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12)
    return np.column_stack([z, z[:, 0] ** 2])


def _unseen_error(design: Floats, target: Floats) -> float:
    errors = np.empty(len(target))
    for unseen in np.array_split(np.arange(len(target)), _FOLDS):
        seen = np.delete(np.arange(len(target)), unseen)
        normal = design[seen].T @ design[seen] + _RIDGE * len(seen) * np.eye(design.shape[1])
        errors[unseen] = target[unseen] - design[unseen] @ np.linalg.solve(normal, design[seen].T @ target[seen])
    return float(np.sqrt(np.mean(errors**2)))


def _without_shifts(design: Floats, target: Floats) -> Floats:
    """Damage in the record is no driver's doing, and would drown the differences between them."""
    shifts: list[Floats] = []
    while len(shifts) < _MOST_SHIFTS and 2 * (design.shape[1] + len(shifts)) < len(target):
        basis = np.linalg.qr(np.column_stack([design, *shifts]))[0]
        left = target - basis @ (basis.T @ target)
        rows = np.arange(1, len(target) + 1)
        unexplained_step = rows - np.sum(basis.cumsum(axis=0) ** 2, axis=1)
        gains = left.cumsum() ** 2 / np.maximum(unexplained_step, 0.5)
        if gains.max() <= _SHIFT_SHARE * (left @ left):
            break
        shifts.append(np.where(rows > rows[gains.argmax()], 1.0, 0.0))
    if not shifts:
        return target
    sizes = np.linalg.lstsq(np.column_stack([*shifts, design]), target)[0][: len(shifts)]
    return np.asarray(target - np.column_stack(shifts) @ sizes)


def unexplained(response: Series, drivers: list[Series]) -> Series:
    """What a least-squares fit to those drivers leaves of its first few thousand readings."""
    sample = response[:_MOST_ROWS]
    design = np.column_stack([np.ones(len(sample)), *(_columns(own, sample.times) for own in drivers)])
    return Series(sample.times, sample.values - design @ np.linalg.lstsq(design, sample.values)[0])


def _number(name: str) -> list[str]:
    return re.findall(r"\d+", name)[:1]


def choose_drivers(name: str, response: Series, candidates: Mapping[str, Series]) -> list[Choice]:
    """Forward selection. A gauge that has a thermometer with its own number starts from that."""
    sample = response[:: max(len(response) // _MOST_ROWS, 1)]
    target = np.clip(sample.values, *np.quantile(sample.values, [_CLIPPED, 1 - _CLIPPED]))
    if len(sample) < 2 * _FOLDS or not target.std():
        return [Choice(key, 0.0) for key in list(candidates)[:1]]
    years = (sample.times - sample.times.mean()) / YEAR
    base = [np.ones(len(target)), years / years.std()] if np.ptp(years) > 1 else [np.ones(len(target))]
    columns = {key: _columns(own, sample.times) for key, own in candidates.items()}
    target = _without_shifts(np.column_stack([*base, *columns.values()]), target)
    target = (target - target.mean()) / max(float(target.std()), 1e-12)

    def error_with(names: list[str]) -> float:
        return _unseen_error(np.column_stack([*base, *(columns[key] for key in names)]), target)

    own = [key for key in candidates if _number(key) == _number(name) != []]
    chosen = own if len(own) == 1 else []
    rest = [key for key in candidates if not (chosen and _number(key))]
    error = error_with(chosen)
    choices = [Choice(key, max(1 - error**2, 0), is_its_own=True) for key in chosen]
    while rest and len(chosen) < _MOST_DRIVERS:
        lower, best = min((error_with([*chosen, key]), key) for key in rest)
        if lower > _WORTHWHILE * error:
            break
        error, chosen = lower, [*chosen, best]
        choices.append(Choice(best, max(1 - error**2, 0)))
        rest.remove(best)
    return choices
