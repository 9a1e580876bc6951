"""One signal's checks, in the order that a reading meets them: for silence, those of `checks/`, and for patchiness."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from monitor.arrays import Mask
from monitor.discovery import subclasses_in
from monitor.readings import Series
from monitor.sensors.checks.noise import DriverNoiseCheck
from monitor.sensors.checks.range import RangeCheck
from monitor.sensors.checks.stuck import StuckCheck
from monitor.sensors.conversion import Conversion
from monitor.sensors.on_change import OnChange
from monitor.sensors.patchy import PatchyCheck
from monitor.sensors.profile import MEASURED_OVER, Habits
from monitor.sensors.silent import SilenceCheck
from monitor.sensors.value_check import Inspection, ValueCheck
from monitor.sensors.verdicts import EXCLUDED, GOOD, Checked, Role, SensorFault
from monitor.settings import SignalSettings

CHECKS = {
    check.kind: check
    for check in sorted(subclasses_in("monitor.sensors.checks", ValueCheck), key=lambda check: check.order)
}


@dataclass
class Sensor:
    settings: SignalSettings
    role: Role
    profile: Habits = field(default_factory=Habits)
    silence: SilenceCheck = field(default_factory=SilenceCheck)
    checks: dict[str, ValueCheck] = field(default_factory=dict)  # by kind
    patchy: PatchyCheck = field(default_factory=PatchyCheck)
    conversion: Conversion = field(default_factory=Conversion)
    on_change: OnChange = field(default_factory=OnChange)

    def __post_init__(self) -> None:
        """A check that is newer than a stored sensor begins afresh."""
        self.checks = {kind: self.checks.get(kind) or check() for kind, check in CHECKS.items()}
        self.is_a_coordinate = False  # the site's settings say so anew

    def _inspection(self) -> Inspection:
        return Inspection(self.settings, self.role, self.is_a_coordinate, self.profile, self.silence.readings)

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
        """Unwrap an angle, or turn a total into increments. Each reading must pass here once, before it is checked."""
        values = self.conversion.take(self.settings, readings.values, excluded, self.profile.value)
        return readings if values is readings.values else Series(readings.times, values)

    def check(self, readings: Series, excluded: Mask) -> Checked:
        """`readings` are in order, and later than any before. Those `excluded` show only that it is not silent."""
        sensor, silence, cadence, on_change = self._inspection(), self.silence, self.silence.readings, self.on_change
        checks = [check for check in self.checks.values() if check.applies_to(sensor)]
        steps = [check.take for check in checks if check.screens]
        steps += [self._record, *(check.take for check in checks if not check.screens)]
        stuck = cast(StuckCheck, self.checks["stuck"])
        rows, drifts = list[int](), list[float]()
        for time, value, is_out in zip(
            readings.times.tolist(), readings.values.tolist(), excluded.tolist(), strict=True
        ):
            silence.take(sensor, time)
            verdict = EXCLUDED
            for step in () if is_out else steps:
                if (verdict := step(sensor, time, value)) != GOOD:
                    break
            if verdict == GOOD and self.role == "driver":
                on_change.note(time, value, cadence.is_steady)
                silence.allowed = on_change.serves_for
            interval = on_change.shortest if on_change.step else cadence.interval
            rows += verdict, stuck.repeats, interval, silence.allowed
            drifts.append(stuck.unseen_drift(sensor) if stuck.repeats else 0.0)
        verdicts, repeats, intervals, serves_for = np.array(rows, np.int64).reshape(-1, 4).T
        return Checked(verdicts, repeats, intervals, serves_for, np.array(drifts), self.patchy.take(sensor.found, time))

    def _record(self, sensor: Inspection, time: int, value: float) -> int:
        """The step between the checks that screen and the others. It doubts no reading."""
        profile = sensor.seen
        profile.add(time, value)
        if self.role != "driver":  # only a driver is judged by how it usually changes
            del profile.recent[:-2]
        elif profile.is_due:
            del profile.recent[:-MEASURED_OVER]
            if not cast(DriverNoiseCheck, self.checks["noise"]).spoils(profile):
                profile.measure_changes(self.interval)
        return GOOD

    def silence_by_readings(self, time: int) -> list[SensorFault]:
        return self.patchy.take(self.silence.by_readings(self.settings, time), time)

    def silence_by_clock(self, now: int, listening_since: int) -> list[SensorFault]:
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
        self.silence.failed = "silent" in kinds
        for kind, check in self.checks.items():
            check.failed = kind in kinds and check.applies_to(self._inspection())
        self.patchy.reinstate("patchy" in kinds)
