"""`Monitor`: readings, the clock and operators' actions go in, and events come out. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from monitor.alarms.reconciling import RevisionContext
from monitor.channel.fitting import due_fit
from monitor.events import ActionTaken, Alarm, Event
from monitor.forecast import Forecast, forecast
from monitor.intake.calculation import not_calculated, reasons_of
from monitor.intake.corrections import NO_CORRECTIONS
from monitor.learned import Learned, learned_from
from monitor.learning.baseline import FitJob
from monitor.learning.earnings import Earnings, earnings_of
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.readings import Series, as_series, as_times
from monitor.revising.merge import Scope, graft
from monitor.revising.revision import Revision, RevisionInputs
from monitor.sample import Sample, sample_of
from monitor.saved.state import from_parts, to_parts
from monitor.settings import Action, ChannelSettings, Settings, nearest
from monitor.site import deciding
from monitor.site.adoption import adopt, new_pipeline
from monitor.site.changes import kept_under, losses
from monitor.site.live import LiveFeed
from monitor.status import Status, status_of
from monitor.times import NEVER

METHOD = 4  # it rises whenever the same inputs may give other alarms or predictions than they did


class Monitor:
    """Watches the channels of one site.

    Without a clock, feed readings in order of time, cut into calls in any way. With one (`now`, and `tick`), readings
    may come a little out of order, and are judged at the first tick after they have been held for `reorder`.
    With `defer_fits`, no model is fitted here: run each of `jobs` anywhere, and `install` its result.
    One that is `recording` also says which readings to keep, and when a channel's past must be judged again on them.
    """

    def __init__(
        self, settings: Settings | Mapping[str, Any], *, defer_fits: bool = False, recording: bool = False
    ) -> None:
        self._use(LiveFeed(new_pipeline(Settings.model_validate(settings))), defer_fits, recording)

    def _use(self, live: LiveFeed, defer_fits: bool, recording: bool) -> None:
        self._live, self._pipeline = live, live.pipeline
        self._pipeline.defers_fits, self._pipeline.is_recording = defer_fits, recording

    def save(self) -> list[dict[str, Any]]:
        """Plain data, fit for JSON."""
        return list(self.save_in_parts())

    def save_in_parts(self) -> Iterator[dict[str, Any]]:
        """The same, one item at a time."""
        return to_parts(self._live)

    @classmethod
    def restore(cls, saved: Iterable[Any], *, defer_fits: bool = False, recording: bool = False) -> Self:
        monitor = cls.__new__(cls)
        monitor._use(from_parts(saved), defer_fits, recording)
        return monitor

    def reconfigure(self, settings: Settings, discard: Iterable[str] = ()) -> list[Event]:
        """Take other settings. Raises StateError if they would cost a model or an alarm, unless `discard` allows it."""
        kept = kept_under(self.settings, settings, self._pipeline.channels, self._pipeline.groups, set(discard))
        self._live.sequencer.keep_only(set(settings.signal_names))
        return adopt(self._pipeline, settings, kept)

    def losses(self, settings: Settings) -> dict[str, str]:
        """What other settings would cost, by channel or group."""
        return losses(self.settings, settings, self._pipeline.channels, self._pipeline.groups)

    def reinstate(self, told: list[Alarm], ledger: list[ActionTaken]) -> None:
        """Stand by what people were told, though the latest inputs have been judged again by another method.

        `told` has each alarm as they last heard of it, cleared or not. Any other alarm is raised anew if it is due.
        """
        self._pipeline.reinstate(told, ledger)

    @property
    def settings(self) -> Settings:
        return self._pipeline.settings

    @property
    def set_aside(self) -> dict[str, int]:
        """How many readings were not taken in order, by reason."""
        return dict(self._pipeline.set_aside)

    @property
    def uncalculated(self) -> dict[str, int]:
        """Those of `set_aside` that formulas left out."""
        recipes = self.settings.recipes.items()
        reasons = {not_calculated(name, reason) for name, recipe in recipes for reason in reasons_of(recipe)}
        return {reason: count for reason, count in self._pipeline.set_aside.items() if reason in reasons}

    @property
    def next_due(self) -> int:
        """The time of the first tick that would judge a waiting reading; NEVER if none waits."""
        return self._live.next_due

    def status(self) -> list[Status]:
        """How each channel stands, and then each group as a whole."""
        intake, groups, statuses = self._pipeline.intake, self._pipeline.groups.values(), []
        apart = {member.alarms.owner: member for group in groups for member in group.apart}
        for name, channel in self._pipeline.channels.items():
            statuses.append(status_of(channel, intake.last_response(name), intake.is_silent(name), apart.get(name)))
        for group in groups:
            lasts = [last for name in group.settings.channels if (last := intake.last_response(name)) is not None]
            is_silent = sum(not intake.is_silent(name) for name in group.settings.channels) < 2
            statuses.append(status_of(group.whole, max(lasts, default=None), is_silent))
        return statuses

    def last_value(self, owner: str) -> float | None:
        """The latest sound reading of a channel, driver or input."""
        return self._pipeline.intake.last_value(owner)

    def datum_of(self, channel: str) -> float | None:
        """What a point's axis or a profile's station counts its own signal from, once its first readings have told."""
        calculation = self._pipeline.intake.calculations.get(channel)
        return next((reference.datum for reference in calculation.references.values()), None) if calculation else None

    def settings_of(self, channel: str) -> ChannelSettings:
        """A channel's settings as they were given, or those of a group as a whole."""
        return next(
            (candidate for candidate in self.settings.channels if candidate.name == channel),
            self._pipeline.judged[channel].settings,
        )

    @property
    def stages(self) -> list[str]:
        """Those that have begun, in order."""
        return max((channel.programme.begun for channel in self._pipeline.channels.values()), key=len)

    @property
    def swaps(self) -> list[Action]:
        """A monitor only keeps them. Whoever feeds it gives each signal the readings of its `source`."""
        return self._pipeline.decisions.swaps(self.settings)

    def alarms(self) -> list[Alarm]:
        """The alarms that stand, with their sizes as of the latest reading."""
        return [alarm for alarms in self._pipeline.alarm_lists for alarm in alarms.standing.values()]

    def stands(self, incident: str) -> bool:
        return incident in self._pipeline.open_incidents

    def learned(self, channel: str) -> Learned | None:
        """What the baseline taught, once it is fitted: of a channel, a group, or a member as "MEMBER in GROUP"."""
        armed = self._pipeline.judged[channel].armed
        return learned_from(armed.detector) if armed else None

    def sample(self, channel: str) -> Sample | None:
        """What it keeps to learn from. Any rows that its history has handed over must have been taken back."""
        judged = self._pipeline.judged[channel]
        return sample_of(
            judged.history, judged.settings.drivers, judged.armed.detector.fitted if judged.armed else None
        )

    def predict(self, channel: str, times: Any, drivers: Mapping[str, Series | float]) -> Forecast:
        """What the channel will read at those times. It changes nothing, and raises ValueError if it cannot say.

        A driver is given as its readings to come, or as one value that is held until its lags have settled. One that
        is left out is taken at its mean in the baseline, and its usual range widens the band.
        """
        if channel not in self._pipeline.channels:
            raise ValueError(f'no channel is named "{channel}".{nearest(channel, [*self._pipeline.channels])}')
        return forecast(self._pipeline.channels[channel], self._pipeline.intake.drivers, as_times(times), drivers)

    def corrected(self, signal: str, readings: Series) -> Series:
        """Those readings, with the values that people have put in their place."""
        return self._pipeline.corrections.get(signal, NO_CORRECTIONS).replaced(readings)

    def last_reading(self, signal: str) -> int | None:
        return self._pipeline.intake.last(signal)

    def earnings(self, channel: str) -> Earnings | None:
        """What its drivers and hidden units are worth. That takes several fits, on a history that is whole."""
        judged = self._pipeline.judged[channel]
        return earnings_of(judged.settings, judged.history, judged.armed.detector.fitted) if judged.armed else None

    def feed(self, times: Any, values: Mapping[str, ArrayLike], now: Any = None) -> list[Event]:
        """Take one reading or arrays of them, for any of the signals, and return the events. NaN is no reading."""
        return self.take(as_series(times, values), None if now is None else int(as_times(now)[0]))

    def take(self, readings: Mapping[str, Series], now: int | None = None) -> list[Event]:
        """Like `feed`, for signals that each have their own times."""
        for name in readings:
            if name in self._pipeline.intake.calculations:
                raise ValueError(f'"{name}" is calculated by its formula, so it takes no readings')
            if name not in self._pipeline.intake.joined_with:
                raise ValueError(f'no channel uses the signal "{name}".{nearest(name, self.settings.signal_names)}')
        if now is None:
            return self._pipeline.process({name: series.in_order() for name, series in readings.items()})
        return self._live.arrive(readings, now)

    def take_unstamped(self, readings: Mapping[str, Series], now: int) -> list[Event]:
        """Readings whose times are only those of their arrival.

        Any that come far faster than usual were queued somewhere, so when they were measured is unknown. They are
        treated as late ones are.
        """
        return self._live.arrive_unstamped(readings, now)

    def tick(self, now: Any) -> list[Event]:
        """The clock has moved on: judge the readings that have waited, find silent sensors, and end shelvings."""
        return self._live.tick(int(as_times(now)[0]))

    def resume(self, now: int) -> None:
        """Nobody was listening until now, or the clock was set: that time counts as no silence."""
        self._live.resume(now)

    def act(self, action: Action) -> list[Event]:
        """Take an operator's decision now or, if it is dated after the latest reading and the clock, at its time."""
        self.check(action)
        return self.carry_out(action)

    def carry_out(self, action: Action) -> list[Event]:
        """The same for one that was checked when it was given. If its alarm does not stand, the ledger says so."""
        return deciding.act(self._pipeline, action)

    def check(self, action: Action) -> None:
        """Raises ValueError unless the action's target exists, and can take it."""
        known, what = list(dict.fromkeys(self.settings.targets_of(action))), action.target_kind
        if action.handles_alarms:
            known = [name for alarms in self._pipeline.alarm_lists for name in (alarms.owner, *alarms.standing)]
            known = list(
                dict.fromkeys([*known, *self._pipeline.open_incidents, *self._pipeline.shapes, self.settings.site])
            )
            what = "channel, driver or standing alarm"
        if action.target not in known:
            raise ValueError(f'no {what} is named "{action.target}".{nearest(action.target, known)}')
        if action.kind == "stage" and action.target in self.stages:
            raise ValueError(f'the stage "{action.target}" has begun already')
        if action.source in self.settings.signal_names:
            raise ValueError(f'"{action.source}" is in use as a signal of its own')

    def flush(self) -> list[Event]:
        """No earlier reading will come: judge all that wait."""
        return self._live.flush()

    def finish(self, end: int | None = None) -> list[Event]:
        """The record is over, at `end` or its last reading: flush, test each last batch and take the actions left."""
        events = self.flush()
        if end is not None:
            events += self._pipeline.process({}, end)
        return events + self._pipeline.finish()

    @property
    def jobs(self) -> dict[str, FitJob]:
        return {name: job for name, channel in self._pipeline.judged.items() if (job := due_fit(channel))}

    @property
    def queued(self) -> int:
        """How many readings wait for those fits."""
        return sum(len(part) for channel in self._pipeline.judged.values() for part in channel.queue)

    @property
    def histories(self) -> dict[str, History]:
        """By the names of `jobs`. They are most of a monitor's size, and can `hand_over` their older rows."""
        return {name: channel.history for name, channel in self._pipeline.judged.items()}

    def install(self, channel: str, result: Fitted | BaselineError) -> list[Event]:
        return self._pipeline.install(channel, result)

    def run_fits(self) -> list[Event]:
        """Run all of `jobs` on this thread, and any that follow from them."""
        return self._pipeline.run_due_fits()

    def trouble(self, kind: str, subject: str, text: str | None, now: int) -> list[Event]:
        """A system alarm about something outside the monitor, such as a file. With no `text` it is over."""
        return self._pipeline.finalise(self._pipeline.site_alarms.note(kind, subject, text, now))

    def troubles(self, kind: str) -> dict[str, str]:
        """What those that stand say, by their subjects."""
        return self._pipeline.site_alarms.of_kind(kind)

    @property
    def latest(self) -> int | None:
        """The time of the latest reading taken."""
        return self._pipeline.latest

    @property
    def clock(self) -> int | None:
        """As it was last told."""
        return self._pipeline.clock

    def users_of(self, signal: str) -> tuple[str, ...]:
        return self._pipeline.users_of(signal)

    def learned_for(self, channel: str) -> tuple[int, bool]:
        """How long its baseline is so far, and whether it has been fitted."""
        judged = self._pipeline.judged[channel]
        if judged.armed:
            baseline = judged.armed.detector.healthy.baseline
            return baseline.last - baseline.first, True
        return 0 if judged.history.first is None else int(judged.history.times[-1]) - judged.history.first, False

    def baseline_end(self, channel: str) -> int | None:
        """When the channel's first baseline ended, once that has been fitted."""
        return self._pipeline.judged[channel].period.ended

    def fixed_until(self, signal: str) -> int:
        """The time before which no late reading of the signal may count as healthy, since the structure has moved."""
        users = self.users_of(signal)
        channels = [self._pipeline.channels[name] for name in users]
        for group in self._pipeline.groups.values():
            channels += group.channels if {*group.settings.channels} & {*users} else []
        moved = (channel for channel in channels if channel.accepted or channel.alarms.of_family("movement"))
        return max((channel.baseline_end for channel in moved), default=-NEVER)

    def remember(self, decisions: Iterable[Action]) -> None:
        """Decisions that it has carried out, and that an earlier release did not keep."""
        self._pipeline.decisions.given += decisions

    def revision_inputs(self, part: str) -> RevisionInputs:
        """What a `Revision` of one of the settings' parts must know of this monitor."""
        return RevisionInputs.of(self._live, part)

    def conclude(
        self,
        revision: Revision,
        rest: dict[str, Series],
        scope: Scope,
        past: list[Alarm],
        ledger: list[ActionTaken],
        context: RevisionContext,
        histories: Mapping[str, History],
    ) -> tuple[list[dict[str, Any]], list[Event]]:
        """For `graft`: the revised state, and what is to be told beside the `past` alarms and the `ledger`.

        `histories` are this monitor's, whole. The state leaves out the rows that it shares with them.
        Raises RefusedError if that state would hide movement.
        """
        revision.finish(rest, self._pipeline.clock)
        entries = revision.ledger(self._pipeline, scope, ledger, context)
        revision.require_evidence(self._pipeline, scope, entries, context)
        changes = revision.reconciled(self._pipeline, scope, past, context)
        for name, channel in revision.replacing(scope).items():
            channel.history.leave_out_shared(histories[name])
        return revision.save(), [*entries, *changes]

    def graft(self, state: Iterable[Any], scope: Scope, changes: list[Event]) -> list[Event]:
        """Returns the changes, as they are to be told."""
        graft(self._pipeline, from_parts(state).pipeline, scope)
        return self._pipeline.finalise(changes)
