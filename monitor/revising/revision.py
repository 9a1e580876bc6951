"""Judging one part of a site again, from an earlier state, on its readings in order of time.

A part is a group, point or profile with its channels, or a channel alone.
Its revision runs beside the live monitor, and at the end takes that part's place there.
Late readings, corrections, a new baseline and changed settings are all this one mechanism.
"""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from monitor.alarms.reconciling import RevisionContext, at_their_gravest
from monitor.channel.channel import Channel
from monitor.errors import RefusedError
from monitor.events import ActionTaken, Alarm, AlarmChange, BatchTest, DriverReadings, Event, Predictions, Refitted
from monitor.learning.period import BaselinePeriod
from monitor.readings import Series
from monitor.revising.amendments import amended
from monitor.revising.merge import Scope, in_scope, take_over_alarms
from monitor.revising.objection import Evidence
from monitor.saved.state import to_parts
from monitor.settings import Action, Settings
from monitor.site import deciding
from monitor.site.adoption import adopt, new_pipeline
from monitor.site.live import LiveFeed
from monitor.site.pipeline import Pipeline
from monitor.times import NEVER

MOST_RESULTS = 500_000  # readings whose new results are kept: the latest, which bounds the memory that a job takes
_ACCEPTING = ("relearn", "rebaseline")


@dataclass(frozen=True)
class RevisionInputs:
    """What a revision must know of the live monitor, at one moment."""

    settings: Settings  # of the part
    decisions: tuple[Action, ...]
    pending: tuple[Action, ...]  # those actions whose turn has not come
    begins: Mapping[str, int]  # by signal: its earlier readings do not count
    held: Mapping[str, int]  # by signal: its readings from then on have yet to reach the live monitor
    waiting: int  # readings from then on may be waiting there for others
    baseline_ends: Mapping[str, int]  # of the channels and groups whose baselines have ended

    @property
    def periods(self) -> list[Action]:
        return [action for action in (*self.settings.actions, *self.decisions) if action.has_period]

    def without(self, refused: Collection[Action]) -> "RevisionInputs":
        listed, given = (
            tuple(action for action in some if action not in refused)
            for some in (self.settings.actions, self.decisions)
        )
        return replace(self, settings=self.settings.model_copy(update={"actions": listed}), decisions=given)

    @staticmethod
    def of(live: LiveFeed, part: str) -> "RevisionInputs":
        pipeline, intake = live.pipeline, live.pipeline.intake
        settings, decisions = pipeline.settings.part(part), pipeline.decisions
        begins = {
            signal: decisions.begins[channel.name]
            for channel in settings.channels
            if channel.name in decisions.begins
            for signal in intake.sources([channel.response])
        }
        held = {name: live.sequencer.first_after(name, intake.last(name)) for name in settings.signal_names}
        waiting = [intake.first_waiting(channel.name) for channel in settings.channels]
        waiting += [intake.first_uncalculated(name) for name in settings.channel_signals]
        waiting += [pipeline.groups[group.name].rounds.first_waiting for group in settings.groups]
        given = tuple(action for action in decisions.given if action.changes_a_model and settings.owner_of(action))
        ends = {name: end for name in settings.watched if (end := _period_of(pipeline, name).ended)}
        return RevisionInputs(settings, given, tuple(pipeline.schedule.actions), begins, held, min(waiting), ends)


class Revision:
    """`start` is that part as it stood before the time `since`. Without one, it begins with the first reading."""

    def __init__(self, inputs: RevisionInputs, start: Pipeline | None, since: int) -> None:
        self.pipeline, self._since = start or new_pipeline(inputs.settings), since
        self.pipeline.clock = self.pipeline.latest = None
        self.pipeline.defers_fits = False
        self._changes: list[AlarmChange] = []
        self._ledger: list[ActionTaken] = []
        self._results: deque[Predictions | DriverReadings | BatchTest | Refitted] = deque()
        self._rows, self._is_cut = 0, False
        self._note(adopt(self.pipeline, inputs.settings, inputs.settings.watched))
        for name, end in inputs.baseline_ends.items():
            period = _period_of(self.pipeline, name)
            period.ended = period.ended or end
        self.follow(inputs)
        self._note(self.pipeline.run_due_fits())

    def follow(self, inputs: RevisionInputs) -> None:
        """Schedule the new decisions. One about a period that it has passed gets a revision of its own."""
        self._inputs, pipeline = inputs, self.pipeline
        for action in inputs.decisions:
            is_missed = action.has_period and pipeline.latest is not None and action.first <= pipeline.latest
            if action not in pipeline.decisions.given and not is_missed:
                deciding.expect(pipeline, action)

    def needs(self, end: int = NEVER) -> dict[str, tuple[int, int]]:
        """For each signal, from when and until before when it needs the readings."""
        inputs, last = self._inputs, self.pipeline.intake.last
        return {
            name: (max((last(name) or -NEVER) + 1, inputs.begins.get(name, -NEVER)), min(inputs.held[name], end))
            for name in inputs.settings.signal_names
        }

    def take(self, readings: dict[str, Series]) -> None:
        """All readings up to some time before `waiting` of its inputs."""
        self._note(self.pipeline.process(readings))

    def finish(self, rest: dict[str, Series], clock: int | None) -> None:
        """The `rest` waits for its drivers and partners on the clock, as it does in the live monitor."""
        pipeline = self.pipeline
        pipeline.clock, pipeline.defers_fits = clock, True
        self._note(pipeline.process(rest))
        # Until its first fit, a channel could find no alarm.
        if any(channel.fit_due and not channel.armed for channel in pipeline.judged.values()):
            self._note(pipeline.run_due_fits())
        pipeline.schedule.actions = [
            action for action in pipeline.schedule.actions if action not in self._inputs.pending
        ]
        self._note(pipeline.apply_scheduled(NEVER))

    def _note(self, events: list[Event]) -> None:
        for event in events:
            match event:
                case AlarmChange():
                    self._changes.append(event)
                case ActionTaken() if event.action.changes_a_model:
                    self._ledger.append(event)
                case Predictions() if event.times[-1] >= self._since:
                    self._results.append(event[int(event.times.searchsorted(self._since)) :])
                    self._rows += _rows_in(self._results[-1])
                case DriverReadings() if event.readings.times[-1] >= self._since:
                    self._results.append(replace(event, readings=event.readings.split(self._since)[1]))
                case BatchTest() | Refitted() if event.time >= self._since:
                    self._results.append(event)
        while self._rows > MOST_RESULTS:
            self._rows -= _rows_in(self._results.popleft())
            self._is_cut = True

    @property
    def complete_from(self) -> int:
        """From when a reading that is not among its results has none. NEVER where that cannot be told."""
        return NEVER if self._is_cut or self._since == -NEVER else max([self._since, *self._inputs.begins.values()])

    def results(self, names: Collection[str]) -> list[Event]:
        """The new results of those channels and groups, and their drivers' readings."""
        return [result for result in self._results if isinstance(result, DriverReadings) or result.channel in names]

    @property
    def reached(self) -> int | None:
        """The time of the latest reading that it has had."""
        lasts = map(self.pipeline.intake.last, self._inputs.settings.signal_names)
        return max((last for last in lasts if last is not None), default=None)

    def save(self) -> list[dict[str, Any]]:
        return list(to_parts(LiveFeed(self.pipeline)))

    def ledger(
        self, live: Pipeline, scope: Scope, known: list[ActionTaken], context: RevisionContext
    ) -> list[ActionTaken]:
        pairs = [
            (channel, live.channels[name]) for name, channel in self.pipeline.channels.items() if name in scope.names
        ]
        return [*amended(self._ledger, known, pairs, context)]

    def replacing(self, scope: Scope) -> dict[str, Channel]:
        """Those of its channels, and of its group's, that take the place of the live ones."""
        return in_scope(self.pipeline, scope)

    def require_evidence(
        self, live: Pipeline, scope: Scope, entries: list[ActionTaken], context: RevisionContext
    ) -> None:
        """`entries` are those that it adds to the ledger."""
        decided = (*self._inputs.settings.decided, *self._inputs.decisions)
        new = [entry.action for entry in entries] + [action for action in decided if action.first == context.since]
        new = [action for action in new if action.changes_a_model and context.is_corrected]
        ended = at_their_gravest(self._changes)
        for name, channel in self.replacing(scope).items():
            its_actions = [action for action in new if self._concerns(action, channel.alarms.owner)]
            elsewhere = [action for action in new if action not in its_actions and action.kind not in _ACCEPTING]
            evidence = Evidence(context, its_actions, elsewhere, ended, self.reached or 0)
            for objection in evidence.objections(live.judged[name], channel):
                raise RefusedError(objection)

    def _concerns(self, action: Action, owner: str) -> bool:
        """Whether it is about that channel or group, or corrects the readings that they watch."""
        settings = self.pipeline.settings
        if not action.corrects:
            return owner in settings.owners_in(action.target)
        responses = [channel.response for channel in settings.channels if channel.name in settings.owners_in(owner)]
        return settings.signal_of(action) in {*responses, *self.pipeline.intake.sources(responses)}

    def reconciled(self, live: Pipeline, scope: Scope, past: list[Alarm], context: RevisionContext) -> list[Event]:
        """Take over the live monitor's alarms and its knowledge of arrivals. Returns the changes to be told."""
        ended = at_their_gravest(self._changes)
        return take_over_alarms(self.pipeline, live, scope, ended, past, context, self._inputs.periods)


def _period_of(pipeline: Pipeline, name: str) -> BaselinePeriod:
    return (pipeline.groups.get(name) or pipeline.channels[name]).period


def _rows_in(result: Event) -> int:
    return len(result.times) if isinstance(result, Predictions) else 0
