"""One signal's checks, in the order that a reading meets them: silent, out of range, stuck, and noisy."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.readings import Series
from monitor.sensors.conversion import Conversion
from monitor.sensors.noise import DriverNoiseCheck
from monitor.sensors.on_change import OnChange
from monitor.sensors.patchy import PatchyCheck
from monitor.sensors.profile import MEASURED_OVER, Profile
from monitor.sensors.range import RangeCheck
from monitor.sensors.silent import SilenceCheck
from monitor.sensors.stuck import StuckCheck
from monitor.sensors.verdicts import EXCLUDED, GOOD, INVALID, SUSPECT, Check, Checked, Condition, Role
from monitor.settings import SignalSettings

_WORTH_ARRAYS = 16  # fewer readings are quicker one by one
_FEW = 64  # readings that are taken one by one, before more are tried at once


@dataclass
class Sensor:
    settings: SignalSettings
    role: Role
    profile: Profile = field(default_factory=Profile)
    silence: SilenceCheck = field(default_factory=SilenceCheck)
    range: RangeCheck = field(default_factory=RangeCheck)
    stuck: StuckCheck = field(default_factory=StuckCheck)
    noise: DriverNoiseCheck = field(default_factory=DriverNoiseCheck)
    patchy: PatchyCheck = field(default_factory=PatchyCheck)
    conversion: Conversion = field(default_factory=Conversion)
    on_change: OnChange = field(default_factory=OnChange)

    @property
    def drives(self) -> bool:
        return self.role == "driver"

    @property
    def _checks(self) -> dict[str, Check]:
        """By the kind of alarm that each raises."""
        checks = {"silent": self.silence, "range": self.range, "stuck": self.stuck}
        return checks | {"noise": self.noise} if self.drives else checks

    @property
    def last(self) -> int | None:
        """The time of the latest reading."""
        return self.silence.readings.last

    @property
    def interval(self) -> int:
        return self.silence.readings.interval

    @property
    def next_due(self) -> int | None:
        """What needs its value from this time on should wait for its next reading, which may come a tenth early."""
        return None if self.last is None else self.last + max(self.interval * 9 // 10, 1)

    def converted(self, readings: Series, excluded: Mask) -> Series:
        """Each reading must pass here once, before it is checked."""
        return Series(
            readings.times, self.conversion.take(self.settings, readings.values, excluded, self.profile.value)
        )

    def check(self, readings: Series, excluded: Mask | None = None) -> Checked:
        """`readings` are in order, and later than any before. Those `excluded` show only that it is not silent."""
        excluded = np.zeros(len(readings), bool) if excluded is None else excluded
        verdicts, repeats, intervals = np.full((3, len(readings)), GOOD, np.int64)
        checked = Checked(verdicts, repeats, intervals, np.zeros(len(readings), np.int64), np.zeros(len(readings)), [])
        done, size = 0, MEASURED_OVER
        while done < len(readings):
            until_measured = MEASURED_OVER - self.profile.count % MEASURED_OVER
            rows = slice(done, min(done + size, done + until_measured, len(readings)))
            if (uneventful := self._take_uneventful(readings[rows], excluded[rows])) is not None:
                repeats[rows], intervals[rows], size = uneventful, self.interval, MEASURED_OVER
            elif size > _FEW:
                size = _FEW
                continue
            else:
                singly = zip(readings[rows].pairs(), excluded[rows].tolist(), strict=True)
                taken = [self._take(*reading, is_out, checked.conditions) for reading, is_out in singly]
                columns = verdicts, repeats, intervals, checked.serves_for, checked.drift
                for column, added in zip(columns, zip(*taken, strict=True), strict=True):
                    column[rows] = added
            done = rows.stop
        checked.conditions[:] = self.patchy.take(checked.conditions, int(readings.times[-1]))
        return checked

    def silence_by_readings(self, time: int) -> list[Condition]:
        return self.patchy.take(self.silence.by_readings(self.settings, time), time)

    def silence_by_clock(self, now: int, listening_since: int) -> list[Condition]:
        if not self.patchy.failed and self.silence.is_just_heard(self.settings, now):
            return []
        return self.patchy.take(self.silence.by_clock(self.settings, now, listening_since), now)

    def possible(self, readings: Series) -> Series:
        """Those of readings out of order that may be measurements. A lone total says nothing."""
        if self.settings.cumulative:
            return Series()
        seen, check = self.profile, RangeCheck()
        readings = Series(readings.times, self.conversion.unwrapped(self.settings, readings.values))
        sound = [
            seen.has_seen(value) or not check.why_impossible(self.settings, seen, "response", time, value)
            for time, value in readings.pairs()
        ]
        return readings[np.array(sound, bool)]

    def reinstate(self, kinds: Collection[str]) -> None:
        """These are the faults that people know of. Any other is told if it shows again."""
        for kind, check in self._checks.items():
            check.failed = kind in kinds
        self.patchy.reinstate("patchy" in kinds)

    def _take(self, time: int, value: float, is_out: bool, conditions: list[Condition]) -> tuple[float, ...]:
        """One row of `Checked`."""
        conditions += self.silence.take(self.settings, time)
        verdict = EXCLUDED if is_out else self._verdict(time, value, conditions)
        drift = self.stuck.unseen_drift(self.profile) if self.stuck.repeats and not self._may_repeat else 0.0
        if self.drives and verdict == GOOD:
            self.on_change.note(time, value, self.silence.readings.is_steady)
            self.silence.allowed = self.on_change.serves_for
        interval = self.on_change.shortest if self.on_change.step else self.interval
        return verdict, self.stuck.repeats, interval, self.on_change.serves_for, drift

    def _verdict(self, time: int, value: float, conditions: list[Condition]) -> int:
        seen = self.profile
        if not seen.has_seen(value):
            if cause := self.range.why_impossible(self.settings, seen, self.role, time, value):
                conditions += self.range.reject(time, value, cause)
                return INVALID
            seen.widen(time, value)
        conditions += self.range.accept(time)
        if value == seen.value:
            frozen, begun = self.stuck.repeat(seen, self._may_repeat, self.role == "response", self.interval, time)
            conditions += begun
            if frozen:
                return SUSPECT
        else:
            conditions += self.stuck.change(seen, time)
        self._add([value])
        if not (self.drives and seen.bend):
            return GOOD
        waited = max(self.interval, self.silence.readings.latest_pause)
        noisy, changed = self.noise.take(seen, bool(self.settings.range), waited, time)
        conditions += changed
        return SUSPECT if noisy else GOOD

    def _take_uneventful(self, part: Series, excluded: Mask) -> Ints | None:
        """At once, readings in which `_take` would find nothing. Returns their repeats, or None if it might."""
        seen, values = self.profile, part.values
        if len(part) < _WORTH_ARRAYS or not seen.has_many or any(check.failed for check in self._checks.values()):
            return None
        if (
            self.on_change.step
            or self.on_change.readings
            or excluded.any()
            or values.min() < seen.low
            or values.max() > seen.high
        ):
            return None
        changes = seen.changes_to(values)
        if not (self.silence.would_pass(self.settings, part.times) and self.noise.would_pass(seen, changes)):
            return None
        if (repeats := self.stuck.harmless_repeats(changes[1:])) is not None:
            self.silence.readings.keep(len(part))
            self.stuck.keep(part.times, repeats)
            self._add(values.tolist())
        return repeats

    def _add(self, values: list[float]) -> None:
        seen = self.profile
        seen.add(values)
        if not self.drives:  # only a driver is judged by how it usually changes
            seen.keep_last(2)
        elif seen.is_due:
            seen.keep_last(MEASURED_OVER)
            if not self.noise.spoils(seen):
                seen.measure_changes(self.interval)

    @property
    def _may_repeat(self) -> bool:
        """Rain, sunshine and traffic rest at zero."""
        return self.settings.may_repeat or (self.drives and self.profile.value == 0 == self.profile.low)
