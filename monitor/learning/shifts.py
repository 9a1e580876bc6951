"""Steps that are normal: those in the baseline, changes of the sensor's zero, and those of the rate of logging."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, running_sums
from monitor.learning.past import Shift
from monitor.motion.spikes import medians
from monitor.times import HOUR

BLIND_TO_THE_DAY, SEES_THE_DAY = 20 * HOUR, 6 * HOUR  # between readings

_MOST, _FEWEST = 6, 4  # steps that are looked for, and readings on each side of one
_OF_ONE_PACE = 9  # readings
_NEAR = 40  # a step shows within one part in this many of the baseline


def sized(times: Ints, corrected: Floats, steps: dict[int, bool]) -> list[Shift]:
    """`steps` has each one's time, and whether it was declared. It is measured on the readings near it."""
    # Of several steps before one reading, the last counts.
    by_row = {row: time for time in sorted(steps) if 0 < (row := int(times.searchsorted(time))) < len(times)}
    edges, near, shifts = [0, *by_row, len(times)], max(len(times) // 16, 2 * _FEWEST), []
    for index, (row, time) in enumerate(by_row.items()):
        first, last = max(edges[index], row - near), min(edges[index + 2], row + near)
        ages = (times[first:last] - time) / np.ptp(times[first:last])
        terms = [np.heaviside(ages, 1), np.ones(last - first)]
        design = np.column_stack([*terms, ages] if last - first > 2 * _FEWEST else terms)
        weights = np.linalg.lstsq(design, corrected[first:last])[0]
        scatter = np.std(corrected[first:last] - design @ weights)
        shifts.append(Shift(time, float(weights[0]), float(scatter / 2), steps[time]))
    return shifts


def of_pace(times: Ints) -> list[int]:
    """When readings came to see the day's cycle, or ceased to. A driver's mean is not that of one time of day."""
    if len(times) <= _OF_ONE_PACE:
        return []
    waits = medians(np.pad(np.diff(times), _OF_ONE_PACE // 2, "edge"), _OF_ONE_PACE)
    rows = np.flatnonzero((waits <= SEES_THE_DAY) | (waits >= BLIND_TO_THE_DAY))
    changes: list[int] = times[rows[1:][np.diff(waits[rows] <= SEES_THE_DAY)]].tolist()
    return changes


def levels(times: Ints, shifts: list[Shift]) -> Floats:
    """What those shifts add to each reading."""
    added = np.zeros(len(times))
    for shift in shifts:
        added[times >= shift.time] += shift.size
    return added


def most_sudden(times: Ints, corrected: Floats) -> int | None:
    """The time of the largest quick change, if it stands far out of the others."""
    near, sums = max(len(times) // _NEAR, _FEWEST), running_sums(corrected)
    if len(times) <= 4 * near:
        return None
    changes = np.abs(sums[2 * near :] - 2 * sums[near:-near] + sums[: -2 * near])
    return int(times[near + changes.argmax()]) if changes.max() > 2 * tuning.WILD * np.median(changes) else None


def found(times: Ints, corrected: Floats, declared: dict[int, bool]) -> dict[int, bool]:
    """The declared steps of a baseline, and each sudden one that explains much of what is left."""
    steps, left = dict(declared), corrected - levels(times, sized(times, corrected, declared))
    while len(steps) < len(declared) + _MOST and (time := most_sudden(times, left)) is not None:
        more = steps | {time: False}
        rest = corrected - levels(times, sized(times, corrected, more))
        if _wander(times, rest) > (1 - tuning.BASELINE_STEP) * _wander(times, left):
            break
        steps, left = more, rest
    return steps


def _wander(times: Ints, values: Floats) -> float:
    """The variance about a line."""
    ages = (times - times[0]) / np.ptp(times)
    return float(np.var(values - np.polyval(np.polyfit(ages, values, 1), ages)))
