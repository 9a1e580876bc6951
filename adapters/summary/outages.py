"""The time for which a channel was not watched, and why."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from monitor import Alarm, Flag, Predictions

LEARNING, SILENT, EXCLUDED = "it was learning its baseline", "no readings came", "its readings were excluded"
_REASONS = {
    Flag.LEARNING: LEARNING,
    Flag.NO_DRIVER: "a driver was missing",
    Flag.DRIVER_IN_DOUBT: "a driver was in doubt",
    Flag.SENSOR: "its sensor was faulty",
    Flag.LATE: "its readings came too late",
    Flag.REZERO: "its new zero was being measured",
    Flag.FAILED: "the monitor failed",
    Flag.EXCLUDED: EXCLUDED,
}
_MOST_OUTAGES = 150  # of a channel, that are kept one by one
_GAP = 5  # usual intervals
_NEIGHBOURS = 17  # intervals, whose median is the usual one there


@dataclass(frozen=True)
class Outage:
    start: int
    end: int
    reason: str

    @property
    def length(self) -> int:
        return self.end - self.start


def outages_in(rows: Predictions, alarms: list[Alarm], start: int, end: int) -> list[Outage]:
    """From `start` to `end`. The rows are in order, and each stands for the time until the next is due.

    A wait that raised one of the channel's `alarms` is always a gap.
    """
    times = rows.times
    if len(times) < 2:
        return [Outage(start, end, SILENT)] if start < end else []
    waits = np.diff(times, append=times[-1] + (times[-1] - times[-2]))
    usual = pd.Series(waits).rolling(_NEIGHBOURS, center=True, min_periods=1).median().to_numpy().astype(np.int64)
    waits[-1] = max(end - times[-1], 0)
    is_alarmed = np.isin(times, [alarm.onset for alarm in alarms if alarm.kind in ("blind", "silent")])
    is_gap = waits > np.where(is_alarmed, 1, _GAP) * usual
    covered = times + np.where(is_gap, usual, waits)
    found = [Outage(int(covered[row]), int(times[row] + waits[row]), SILENT) for row in np.flatnonzero(is_gap)]
    found += [Outage(start, int(times[0]), SILENT)] if times[0] - start > _GAP * usual[0] else []
    flags = np.where(np.isin(rows.flags, list(_REASONS)), rows.flags, Flag.OK)
    changes = np.flatnonzero((np.diff(flags) != 0) | is_gap[:-1]) + 1
    for first, after in pairwise([0, *changes.tolist(), len(times)]):
        if flags[first] != Flag.OK:
            found.append(Outage(int(times[first]), int(covered[after - 1]), _REASONS[Flag(flags[first])]))
    return within(sorted(found, key=lambda outage: outage.start), start, end)


def within(outages: list[Outage], start: int, end: int) -> list[Outage]:
    cut = (Outage(max(outage.start, start), min(outage.end, end), outage.reason) for outage in outages)
    return [outage for outage in cut if outage.length > 0]


@dataclass(frozen=True)
class Availability:
    length: int
    lost: dict[str, int]  # by reason, the longest first
    longest: list[Outage]  # beside the baseline
    count: int  # of such outages

    @staticmethod
    def of(outages: list[Outage], start: int, end: int) -> "Availability":
        in_the_period, lost = within(outages, start, end), Counter[str]()
        for outage in in_the_period:
            lost[outage.reason] += outage.length
        longest = sorted((one for one in in_the_period if one.reason != LEARNING), key=lambda one: -one.length)
        return Availability(max(end - start, 1), dict(lost.most_common()), longest[:_MOST_OUTAGES], len(longest))

    @property
    def watched(self) -> float:
        """As a share of the time."""
        return 1 - sum(self.lost.values()) / self.length

    @property
    def since_armed(self) -> float:
        """The same, of the time beside its baseline."""
        return self.watched * self.length / max(self.length - self.lost.get(LEARNING, 0), 1)

    @property
    def beside_baseline(self) -> dict[str, int]:
        return {reason: length for reason, length in self.lost.items() if reason != LEARNING}
