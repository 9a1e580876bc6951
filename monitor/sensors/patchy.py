"""A sensor that keeps failing and recovering. That is one fault, and a failure is told apart again only if it lasts."""

from dataclasses import dataclass, field, replace

from monitor.sensors.verdicts import Check, SensorFault
from monitor.times import DAY, spoken, spoken_duration

_MEMORY = 30 * DAY  # a failure this soon after the last makes it patchy, and as long without one ends that
_LASTING, _LONGER = 3 * DAY, 1.25  # a failure must outlast this, and this many times the second longest recent one
_KEPT = 8


@dataclass
class PatchyCheck(Check):
    failing: dict[str, int] = field(default_factory=dict)  # since when, by kind
    untold: list[SensorFault] = field(default_factory=list)  # those of them that are part of the patchiness so far
    lengths: list[int] = field(default_factory=list)  # of the latest failures
    recovered: int | None = None
    since: int = 0  # the first failure of this run
    count: int = 0
    lost: int = 0  # time

    def take(self, conditions: list[SensorFault], time: int) -> list[SensorFault]:
        """What is to be told of the other checks' conditions, and of the time that has passed until `time`."""
        told = []
        for condition in conditions:
            told += self._due(condition.time)
            told += self._recovery(condition) if condition.text is None else self._failure(condition)
        return told + self._due(time) if self.failed else told

    def reinstate(self, is_told: bool) -> None:
        self.failed, self.failing, self.untold = is_told, {}, []

    def _failure(self, condition: SensorFault) -> list[SensorFault]:
        is_first = not self.failing and (self.recovered is None or condition.onset - self.recovered > _MEMORY)
        is_beside_another = bool(self.failing) and not self.failed
        self.failing[condition.kind] = condition.onset
        if is_first and not self.failed:
            self.since, self.count, self.lost, self.lengths = condition.onset, 1, 0, []
            return [condition]
        if is_beside_another:
            return [condition]
        self.untold.append(condition)
        self.count, self.failed = self.count + 1, True
        share = self.lost / max(condition.time - self.since, 1)
        text = (
            f"is patchy: it has failed {self.count} times since {spoken(self.since)}, for {share:.0%} of the time and "
            f"for up to {spoken_duration(max(self.lengths, default=0))} at once. This time it {condition.text}"
        )
        return [SensorFault(condition.time, "patchy", self.since, text)]

    def _recovery(self, condition: SensorFault) -> list[SensorFault]:
        length = max(condition.time - self.failing.pop(condition.kind, condition.time), 0)
        self.lengths, self.lost, self.recovered = [*self.lengths, length][-_KEPT:], self.lost + length, condition.time
        was_untold = any(earlier.kind == condition.kind for earlier in self.untold)
        self.untold = [earlier for earlier in self.untold if earlier.kind != condition.kind]
        return [] if was_untold else [condition]

    def _due(self, time: int) -> list[SensorFault]:
        wait = max(_LASTING, round(_LONGER * sorted([0, 0, *self.lengths])[-2]))
        lasting = [condition for condition in self.untold if condition.onset + wait < time]
        self.untold = [condition for condition in self.untold if condition not in lasting]
        told = [replace(condition, time=max(condition.time, condition.onset + wait)) for condition in lasting]
        if not self.failing and (calm_until := (self.recovered or 0) + _MEMORY) < time:
            told += self._end("patchy", calm_until)
        return told
