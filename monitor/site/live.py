"""Readings on a clock, which is an input: they are held until earlier ones have come, and silence is judged by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from monitor.events import Event, Flag, Predictions
from monitor.intake.sequencer import Sequencer
from monitor.readings import Series
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER, SECOND, nanoseconds

_FASTER = 10  # times its usual rate, at which a signal without times must have been queued somewhere


@dataclass
class LiveFeed:
    """It stands before the pipeline, and passes on readings in order."""

    pipeline: Pipeline
    sequencer: Sequencer = field(default_factory=Sequencer)
    listening_since: int = 0

    @property
    def _reorder(self) -> int:
        return nanoseconds(self.pipeline.settings.reorder)

    def arrive(self, readings: Mapping[str, Series], now: int) -> list[Event]:
        self._set_clock(now)
        return [event for name, series in readings.items() if len(series) for event in self._hold(name, series, now)]

    def arrive_unstamped(self, readings: Mapping[str, Series], now: int) -> list[Event]:
        intake, events = self.pipeline.intake, []
        self._set_clock(now)
        for arrival, value, name in sorted((*row, name) for name, series in readings.items() for row in series.pairs()):
            since = arrival - max(self.sequencer.latest(name), intake.last(name) or 0)
            usual = intake.interval(name)
            if usual >= SECOND and 0 <= since < usual // _FASTER:
                late = self.pipeline.take_late(name, _one(arrival, value), "without a time, in a backlog")
                events += self.pipeline.finalise(late)
            else:
                events += self._hold(name, _one(self.sequencer.in_cycle(name, arrival, self._reorder), value), now)
        return events

    def _hold(self, signal: str, series: Series, now: int) -> list[Event]:
        pipeline, intake = self.pipeline, self.pipeline.intake
        early, possible, future = self.sequencer.hold(signal, series, now)
        pipeline.count("stamped before 1980", len(early))
        pipeline.count("stamped in the future", len(future))
        intake.hear(signal, now, int(possible.times[-1]) if possible else None)
        channels = intake.channels_of[signal] if len(future) else []
        return [Predictions.unjudged(name, future, Flag.FUTURE) for name in channels]

    def tick(self, now: int) -> list[Event]:
        pipeline, intake = self.pipeline, self.pipeline.intake
        self._set_clock(now)
        events = pipeline.end_shelvings(now)
        events += pipeline.process(self.sequencer.release(now, self._reorder, intake.joined_with))
        silences = pipeline.sensor_alarms(intake.silent_by_clock(now, self.listening_since))
        return events + pipeline.finalise(silences + pipeline.wait(now, filter(intake.is_silent, pipeline.channels)))

    def flush(self) -> list[Event]:
        pipeline = self.pipeline
        events = pipeline.process(self.sequencer.release_all())
        return events + pipeline.finalise(pipeline.calculate(NEVER) + pipeline.advance(NEVER))

    @property
    def next_due(self) -> int:
        return min(self.sequencer.next_due(self._reorder), self.pipeline.intake.next_due)

    def resume(self, now: int) -> None:
        unlistened = max(now - (self.pipeline.clock or now), 0)
        self.listening_since = self.pipeline.clock = now
        self.pipeline.intake.resume(now, unlistened)

    def _set_clock(self, now: int) -> None:
        if self.pipeline.clock is None or now < self.pipeline.clock:
            self.resume(now)
        self.pipeline.clock = now


def _one(time: int, value: float) -> Series:
    return Series(np.array([time]), np.array([value]))
