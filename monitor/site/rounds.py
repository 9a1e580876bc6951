"""A group's readings, gathered into rounds: at most one of each member, read at about the same time."""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from monitor.arrays import Floats, Ints, no_ints
from monitor.intake.alignment import Aligned
from monitor.sensors.verdicts import GOOD
from monitor.times import NEVER

_FEWEST = 2  # sound readings in a round


@dataclass
class Rounds:
    """A round ends when all are in, when one is read again, or after half of its first member's interval."""

    lasts: list[int]  # each member's latest reading
    intervals: list[int]  # and the time since the one before
    waiting: Aligned | None = None  # in order of time
    members: Ints = field(default_factory=no_ints)  # whose each waiting reading is
    gaps: Ints = field(default_factory=no_ints)  # and how long after that member's last it came
    closed: int = -NEVER  # readings up to this time have had their round

    @staticmethod
    def of(count: int) -> "Rounds":
        return Rounds([-NEVER] * count, [0] * count)

    @property
    def first_waiting(self) -> int:
        return int(self.waiting.responses.times[0]) if self.waiting else NEVER

    def add(self, parts: dict[int, Aligned]) -> None:
        """Queue the members' readings. One that has missed its round is judged only alone."""
        members, gaps = [self.members], [self.gaps]
        for member, part in parts.items():
            times, last = part.responses.times, self.lasts[member]
            gaps.append(np.diff(times, prepend=times[0] if last == -NEVER else last))
            members.append(np.full(len(times), member))
            self.lasts[member], self.intervals[member] = int(times[-1]), int(gaps[-1][-1])
        self.waiting = Aligned.join([*filter(None, [self.waiting]), *parts.values()])
        self.members, self.gaps, times = np.concatenate(members), np.concatenate(gaps), self.waiting.responses.times
        order = times.argsort(kind="stable")
        self._keep(order[times[order] > self.closed])

    def overdue(self, clock: int, patience: int) -> int:
        """The time before which no round should wait any longer."""
        if not self.waiting:
            return -NEVER
        readings, halves = self.waiting.responses, self.gaps // 2
        is_overdue = np.abs(clock - readings.since) >= patience + halves
        return int((readings.times + halves + 1)[is_overdue].max(initial=-NEVER))

    def close(self, horizon: int) -> tuple[Aligned, Floats] | None:
        """All readings before `horizon` have come. Each round's last, with a table (rounds, members) that has NaNs."""
        if not self.waiting or not (ends := self._ends(self.waiting.responses.times, horizon)):
            return None
        done, members = self.waiting[: ends[-1]], self.members[: ends[-1]]
        self.closed = int(done.responses.times[-1])
        self._keep(np.arange(ends[-1], len(self.members)))
        rows = np.flatnonzero(done.driven & (done.responses.verdicts == GOOD))
        rounds = np.searchsorted(ends, rows, "right")
        table = np.full((len(ends), len(self.lasts)), np.nan)
        table[rounds, members[rows]] = done.responses.values[rows]
        if not len(used := np.flatnonzero(np.isfinite(table).sum(axis=1) >= _FEWEST)):
            return None
        return done[rows[rounds.searchsorted(used, "right") - 1]], table[used]

    def _ends(self, times: Ints, horizon: int) -> list[int]:
        """The row after each round that is over."""
        known = times[times < horizon].tolist()
        members = self.members.tolist()
        gaps = self.gaps.tolist()
        ends, seen, deadline = [], set[int](), 0
        for time, together in groupby(range(len(known)), known.__getitem__):
            rows = list(together)
            read = {members[row] for row in rows}
            if seen and (time > deadline or seen & read):
                ends.append(rows[0])
                seen = set()
            if not seen:
                deadline = time + min(gaps[row] for row in rows) // 2
            seen |= read
            if len(seen) == len(self.lasts):
                ends.append(rows[-1] + 1)
                seen = set()
        return [*ends, len(known)] if seen and deadline < horizon else ends

    def _keep(self, rows: Ints) -> None:
        self.waiting = self.waiting[rows] if self.waiting and len(rows) else None
        self.members, self.gaps = self.members[rows], self.gaps[rows]
