"""Until a channel has a model: its limits on the rate and the departure, and the forecast of a failure.

An alarm that it has raised is followed on after that, since the baseline then holds the movement as normal.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from monitor import tuning
from monitor.alarms.limiter import Crossing, level_of
from monitor.alarms.movement import Movement
from monitor.alarms.observations import Observation
from monitor.arrays import Floats, Ints, no_floats
from monitor.intake.alignment import Aligned
from monitor.motion.curves import Curve
from monitor.motion.departure import STATED, Departure, Motion, motion_of
from monitor.motion.findings import DepartureUpdate, Finding
from monitor.motion.pyramid import Pyramid
from monitor.settings import ChannelSettings
from monitor.times import DAY, HOUR, NEVER
from monitor.triggers import rough_fit
from monitor.triggers.rough_fit import VALUE, rough_curve
from monitor.triggers.stages import Envelope, outside

_EVERY = 6 * HOUR  # it takes one sample in each, at most
_FEWEST, _SHORTEST = 5, 2.0  # samples and days, so that one morning's warming is no rate
_RECENT = 128  # samples that the noise and the drivers' effect are measured on
_RENEWED = 16  # an estimate is made anew after one part in this many of the record, and a day at the least
_RUN = 4  # samples, three runs of which must each move further than the last for a failure to be looked for


@dataclass
class BaselineWatch:
    movement: Movement
    origin: int = 0
    last: int = -NEVER  # the time of the latest sample
    features: Floats = field(default_factory=no_floats)  # when the drivers were first read
    first: Floats = field(default_factory=no_floats)  # sample. The others are differences from it
    recent: Floats = field(default_factory=no_floats)
    pyramid: Pyramid | None = None
    estimated: float = 0.0  # the day
    finding: Finding | None = None  # of a failure that was forecast
    called: float = 0.0  # the level then

    @staticmethod
    def new(settings: ChannelSettings) -> "BaselineWatch":
        return BaselineWatch(Movement(settings, _EVERY))

    def columns(self, part: Aligned) -> Floats:
        """Those that a sample has beside its value."""
        times, is_read = part.responses.times, part.ages.max(axis=1, initial=0) < NEVER
        self.origin = self.origin or int(times[0])
        if not len(self.features) and is_read.any():
            self.features = part.features[is_read.argmax()].copy()
        moved = (part.features - self.features) * is_read[:, None] if len(self.features) else part.features * 0
        return np.column_stack(((times - self.origin) / DAY, moved))

    def take(self, times: Ints, medians: Floats, envelope: Envelope | None, is_needed: bool) -> list[Observation]:
        """`medians` are of the value, and then of the `columns`. Unless it `is_needed`, it ends with its alarm."""
        known = np.flatnonzero(np.isfinite(medians[:, 0]) & (times // _EVERY > self.last // _EVERY))
        observed = []
        for row in known[np.unique(times[known] // _EVERY, return_index=True)[1]].tolist():
            if not (is_needed or self.movement.standing):
                break
            self.last = int(times[row])
            if (pyramid := self._add(np.concatenate((medians[row, [1, 0]], medians[row, 2:])))) and self._is_due():
                observed += self._review(*rough_curve(self.recent, pyramid), envelope)
        return observed

    def _add(self, sample: Floats) -> Pyramid | None:
        """Returns all the samples, once they are enough."""
        self.first = self.first if self.pyramid else sample
        row = (sample - self.first)[None]
        if self.pyramid and row[0, rough_fit.DAY] <= self.recent[-1, rough_fit.DAY]:
            return None
        self.recent = np.concatenate((self.recent[1 - _RECENT :], row)) if self.pyramid else row
        self.pyramid = self.pyramid.then(row) if self.pyramid else Pyramid.of(row)
        if not self.pyramid.readings % _RENEWED:
            self.pyramid = self.pyramid.thinned()
        return self.pyramid if len(self.recent) >= _FEWEST and self._day >= _SHORTEST else None

    @property
    def _day(self) -> float:
        return float(self.recent[-1, rough_fit.DAY])

    def _is_due(self) -> bool:
        limits, values = self.movement.settings.limits, self.recent[:, VALUE]
        if self.movement.standing or _speeds_up(values):
            return True
        if not (limits.rate.is_set or limits.departure.is_set):
            return False
        changes = np.abs(values[-_RUN:] - values[-_RUN - 1 : -1]).max(), np.abs(values[1:] - values[:-1]).mean()
        return self._day - self.estimated >= max(self._day / _RENEWED, 1) or changes[0] > tuning.WILD * changes[1]

    def _time(self, day: float) -> int:
        return self.origin + round(float(self.first[rough_fit.DAY] + day) * DAY)

    def _review(self, curve: Curve, noise: float, envelope: Envelope | None) -> list[Observation]:
        self.estimated, movement = self._day, self.movement
        level = outside(envelope, curve.level) if envelope else curve.level
        error = curve.level_error
        now = Departure(level, error, level, error)
        motion = motion_of(self._time, 0.0, curve, self._day, now, [])
        if not _is_sure_to_fail(curve, level, noise):
            motion = replace(motion, failure=None, course="growing" if motion.failure else motion.course)
        self._note(curve, level, motion)
        if not movement.standing and not self.finding and abs(curve.rate) < tuning.EARLY_SURE * curve.rate_error:
            motion = Motion()
        observed = movement.review(DepartureUpdate(self.last, now, motion, self.finding))
        limit, margin = movement.settings.limits.departure, math.copysign(error, level)
        surely = level - margin if abs(level) > tuning.SIGNIFICANT * error else 0.0
        size = max(level_of(limit, surely), min(movement.severity.size, level_of(limit, level + STATED * margin)))
        if size:
            movement.now = now
        if size != movement.severity.size:
            observed += movement.cross(Crossing(self.last, self._time(self._day), size, level))
        return observed

    def _note(self, curve: Curve, level: float, motion: Motion) -> None:
        if motion.failure and not self.finding:
            onset = self._time(self._day - curve.window)
            self.finding = Finding("drift", onset, self._time(0), self.last, 0.0, False)
            self.called = level
        elif self.finding and level / self.called < tuning.BACK:
            self.finding = None


def _speeds_up(values: Floats) -> bool:
    if len(values) <= 3 * _RUN:
        return False
    oldest, older, old, now = values[-1 - 3 * _RUN :: _RUN].tolist()
    side = math.copysign(1, now - old)
    if not 0 < side * (older - oldest) < side * (old - older) < side * (now - old):
        return False
    path = np.abs(np.diff(values[-1 - 3 * _RUN :])).sum()
    return bool(2 * abs(now - oldest) > path)  # more than its to and fro


def _is_sure_to_fail(curve: Curve, level: float, noise: float) -> bool:
    """The start of a season speeds up too, though never towards a time that is near."""
    is_near = curve.left is not None and curve.left[-1] < tuning.EARLY_NEAR * curve.window
    return is_near and abs(level) > tuning.EARLY_LARGE * noise
