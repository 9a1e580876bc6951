"""One channel: its response from the sensor's checks, through the baseline and the watch, to its alarms."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np

from monitor.acceptance import ZERO_READINGS, Rezero, accept_movement
from monitor.alarms.board import Board
from monitor.alarms.movement import Movement
from monitor.alarms.wording import NAMES, figure
from monitor.alignment import Aligned, Driver, Responses, reach_of
from monitor.detection.findings import Finding, Review
from monitor.detection.limits import Crossing, Limiter, edge_of
from monitor.detection.sensor import GOOD, INVALID, LARGEST_VALUE, SUSPECT, Condition, Sensor
from monitor.events import LEVELS, ActionTaken, BaselineEnded, BatchTest, Event, Flag, Predictions
from monitor.learning.baseline import Baseline, BaselineError, FitJob, Fitted
from monitor.readings import Series
from monitor.settings import Action, ChannelSettings
from monitor.times import DAY, NEVER, from_datetime, nanoseconds, spoken
from monitor.watch import Watch

DEFAULT_BASELINE = timedelta(days=60)
DEFAULT_READINGS = 100  # and the default baseline goes on until it holds this many
_CHUNK = 1000  # readings whose design matrix is built at once
_NOISY = 3.0  # times the baseline's scatter
_JUMPS_KEPT = 10


@dataclass
class Armed:
    """What a channel has once its baseline is fitted."""

    watch: Watch
    movement: Movement
    limiter: Limiter = field(default_factory=Limiter)  # on the departure
    jumps: list[Finding] = field(default_factory=list)
    rough_batches: int = 0
    rezero: Rezero | None = None


@dataclass
class Channel:
    settings: ChannelSettings
    sensor: Sensor
    board: Board
    limiter: Limiter = field(default_factory=Limiter)  # on the value
    waiting: Responses = field(default_factory=Responses)  # for their drivers
    queue: list[Aligned] = field(default_factory=list)  # for the baseline fit
    actions: list[Action] = field(default_factory=list)  # for the readings before them
    baseline: Baseline = field(default_factory=Baseline)
    retry_at: int | None = None  # after a baseline that could not be fitted
    fit_due: int | None = None  # the time of the first reading after the baseline, while its fit is awaited
    armed: Armed | None = None
    zero: float = 0.0  # what rezeroing has added to the readings
    accepted: float = 0.0
    flag: int = Flag.LEARNING.value  # of the latest reading

    def receive(self, readings: Series, clock: int) -> list[Event]:
        checked = self.sensor.check(readings)
        since = np.full(len(readings), clock)
        received = Responses(readings.times, readings.values, checked.verdicts, checked.repeats, since)
        self.waiting = self.waiting.then(received)
        return self.board.sensor_conditions(checked.conditions)

    def receive_late(self, readings: Series) -> list[Event]:
        low, high = self.sensor.settings.range or (-LARGEST_VALUE, LARGEST_VALUE)
        valid = readings[(low <= readings.values) & (readings.values <= high)]
        crossings = self.limiter.late(self.settings.limits.value, Series(valid.times, valid.values - self.zero))
        return [Predictions.unjudged(self.settings.name, readings, Flag.LATE), *self._value_alarms(crossings)]

    def _value_alarms(self, crossings: list[Crossing]) -> list[Event]:
        events, board, unit = [], self.board, self.settings.unit
        for crossing in crossings:
            name, time, level = board.latest("limit"), crossing.time, LEVELS[crossing.level]
            if not crossing.level:
                events += board.change(name, time, "clear")
                continue
            edge = edge_of(self.settings.limits.value, crossing.level, crossing.value)
            text = f"reads {crossing.value:g} {unit}, past its {NAMES[crossing.level]} limit of {edge:g} {unit}."
            if name in board.standing:
                events += board.change(name, time, "revise", level=level, message=board.say(text))
            else:
                events += board.raise_alarm("limit", time, crossing.onset, "movement", "limit", level, text)
        return events

    def drop_unset_limits(self, time: int) -> list[Event]:
        """After a change of settings: a limit that is gone, or has lost the level that stood, holds no alarm."""
        limits, events = self.settings.limits, []
        if self.limiter.level and edge_of(limits.value, self.limiter.level, 0) is None:
            self.limiter = Limiter()
            events += self._value_alarms([Crossing(time, time, 0, 0)])
        if (armed := self.armed) and edge_of(limits.rate, armed.movement.rate_level, 0) is None:
            armed.movement.rate_level = 0
        if armed and armed.limiter.level and edge_of(limits.departure, armed.limiter.level, 0) is None:
            armed.limiter = Limiter()
            events += armed.movement.cross(Crossing(time, time, 0, 0), self.board)
        return events

    def align(self, count: int, drivers: list[Driver], like: Aligned | None) -> Aligned | None:
        """The first `count` waiting readings have all the drivers that they will get.

        `like` is what another channel with these drivers was just given, whose arrays serve if the times agree.
        """
        if not count:
            return like
        ready, self.waiting = self.waiting[:count], self.waiting[count:] if count < len(self.waiting) else Responses()
        same = like and np.array_equal(like.responses.times, ready.times)
        self.queue.append(replace(like, responses=ready) if like and same else Aligned.of(ready, drivers))
        return self.queue[-1]

    def advance(self) -> list[Event]:
        """Work through the queue, with each action in its place, until it is empty or a fit is due."""
        events: list[Event] = []
        while self.fit_due is None:
            action_at = from_datetime(self.actions[0].time) if self.actions else NEVER
            upcoming = self.queue[0].responses if self.queue else self.waiting
            if self.actions and (not len(upcoming) or action_at <= upcoming.times[0]):
                events += self._act(self.actions.pop(0))
                continue
            if not self.queue:
                break
            part = self.queue.pop(0)
            rezero = self.armed.rezero if self.armed else None
            if rezero and rezero.time > upcoming.times[0]:  # these are still the old sensor's
                action_at, rezero = min(action_at, rezero.time), None
            count = min(_CHUNK, int(upcoming.times.searchsorted(action_at)))
            head, zero = part if count == len(part) else part[:count], self.zero
            done = self._watch(self.armed, rezero, head, events) if self.armed else self._learn(head, events)
            if (limit := self.settings.limits.value).is_set:
                valid = head.responses[:done][head.responses.verdicts[:done] != INVALID]
                valid = valid[rezero.excused(len(valid)) :] if rezero else valid
                events += self._value_alarms(self.limiter.advance(limit, Series(valid.times, valid.values - zero)))
            if done < len(part):
                self.queue.insert(0, part[done:])
        return events

    def _unjudged(self, part: Aligned, otherwise: Flag) -> Predictions:
        responses = part.responses
        result = Predictions.unjudged(self.settings.name, Series(responses.times, responses.values), otherwise)
        result.flags[~part.driven] = Flag.NO_DRIVER
        result.flags[responses.verdicts != GOOD] = Flag.SENSOR
        return result

    @property
    def learn_until(self) -> int | None:
        """When the baseline ends at the earliest, if that is known yet."""
        if self.retry_at:
            return self.retry_at
        if self.settings.learn_until:
            return from_datetime(self.settings.learn_until)
        length = nanoseconds(self.settings.learn_for or DEFAULT_BASELINE)
        return int(self.baseline.times[0]) + length if self.baseline.seen else None

    def _learn(self, part: Aligned, events: list[Event]) -> int:
        settings, times = self.settings, part.responses.times
        usable = part.driven & (part.responses.verdicts == GOOD)
        if settings.learn_from:
            usable &= times >= from_datetime(settings.learn_from)
        if (until := self.learn_until) is None:
            count = int(usable.argmax()) + 1 if usable.any() else len(part)
        else:
            over = times >= until
            if self.retry_at or not (settings.learn_until or settings.learn_for):
                over &= self.baseline.seen + usable.cumsum() - usable >= DEFAULT_READINGS
            count = int(over.argmax()) if over.any() else len(part)
            self.fit_due = int(times[count]) if over.any() else None
        usable[count:] = False
        if usable.any():
            self.baseline.add(
                times[usable], part.responses.values[usable], part.features[usable], part.intervals[usable]
            )
        if count:
            events.append(self._unjudged(part[:count], Flag.LEARNING))
        return count

    @property
    def job(self) -> FitJob | None:
        return None if self.fit_due is None else FitJob(self.settings, self.baseline)

    def install(self, result: Fitted | BaselineError) -> list[Event]:
        time, self.fit_due, board = self.fit_due or 0, None, self.board
        if isinstance(result, BaselineError):
            first = int(self.baseline.times[0]) if self.baseline.seen else time
            length = nanoseconds(self.settings.learn_for or DEFAULT_BASELINE)
            self.retry_at = max(first + length, time + (time - first) // 4)
            events: list[Event] = [BaselineEnded(self.settings.name, time, str(result))]
            if board.latest("baseline") in board.standing:
                return events
            text = f"is not watched yet: {result}. It goes on learning, and tries again from {spoken(self.retry_at)}."
            return events + board.raise_alarm("baseline", time, time, "system", "baseline", "amber", text)
        movement = Movement(self.settings, round(result.model.step * DAY), result.tolerance(self.settings))
        self.armed, self.baseline = Armed(Watch.start(self.settings, result), movement), Baseline()
        self.zero += sum(shift.size for shift in result.shifts if shift.declared)
        return [BaselineEnded(self.settings.name, time), *board.change(board.latest("baseline"), time, "clear")]

    def _watch(self, armed: Armed, rezero: Rezero | None, part: Aligned, events: list[Event]) -> int:
        watch, model = armed.watch, armed.watch.fitted.model
        # The noise knows only the baseline's ages. A driver that has slowed down since is older than that.
        part = replace(part, driven=part.driven & (part.ages <= reach_of(watch.fitted.driver_intervals)).all(axis=1))
        usable = part.driven & (part.responses.verdicts < (SUSPECT if rezero else INVALID))
        if rezero:
            count = int(usable.cumsum().searchsorted(ZERO_READINGS - len(rezero.offsets))) + 1
            part, usable = part[:count], usable[:count]
        result = self._unjudged(part, Flag.REZERO)
        events.append(result)
        if usable.any():
            used = part if usable.all() else part[usable]
            rows = used.responses
            inputs = model.inputs(rows.times, rows.values, used.features, used.missing, watch.time)
            if rezero:
                rezero.measure(watch, inputs)
                events += self._rezeroed(armed, rezero) if len(rezero.offsets) == ZERO_READINGS else []
            else:
                judged = watch.judge(inputs, rows.repeats, rows.verdicts == SUSPECT)
                result.predicted[usable] = judged.predicted * model.response_spread + model.response_mean
                result.plain[usable] = watch.fitted.plain[0] + inputs.z @ watch.fitted.plain[1:]
                result.sigma[usable] = judged.sigma * model.response_spread
                result.innovation[usable], result.flags[usable] = judged.innovations, judged.flags
                events += self._alarms(armed, judged.results, result)
        self.flag = int(result.flags[-1])
        return len(part)

    def _alarms(self, armed: Armed, results: list[BatchTest | Review], rows: Predictions | None) -> list[Event]:
        timeline: list[BatchTest | Review | Crossing] = [*results]
        limit, events = self.settings.limits.departure, []
        if rows and limit.is_set:
            sound = np.isfinite(rows.predicted) & (rows.flags != Flag.SENSOR)
            crossings = armed.limiter.advance(limit, Series(rows.times[sound], rows.departure[sound]))
            # A batch that ends for want of readings is reviewed only when the next one comes.
            timeline = sorted([*crossings, *results], key=lambda item: item.time)
        for item in timeline:
            if isinstance(item, Crossing):
                events += armed.movement.cross(item, self.board)
            elif isinstance(item, Review):
                events += armed.movement.review(item, self.board)
                if item.gone or (item.finding and item.finding.abrupt):
                    armed.jumps = [*armed.jumps[1 - _JUMPS_KEPT :], item.finding] if item.finding else []
            else:
                events += [item, *self._noise_alarm(armed, item)]
        return events

    def _noise_alarm(self, armed: Armed, test: BatchTest) -> list[Event]:
        """Two rough batches in a row raise it, and two smooth ones clear it."""
        trend = 1 if test.roughness > _NOISY else -1 if test.roughness == 1 else 0
        armed.rough_batches = armed.rough_batches + trend if armed.rough_batches * trend > 0 else trend
        if abs(armed.rough_batches) != 2:
            return []
        text = f"has grown noisy: its scatter is {figure(test.roughness)} times the baseline's"
        onset = test.time - 2 * test.dof * armed.movement.step
        return self.board.sensor_conditions([Condition(test.time, "noise", onset, text if trend > 0 else None)])

    def rewind(self, time: int) -> None:
        self.waiting = self.waiting[self.waiting.times <= time]
        self.queue = [part for own in self.queue if len(part := own[own.responses.times <= time])]
        if self.armed:
            self.armed.watch.rewind(time)
        elif self.baseline.seen:
            self.baseline = replace(self.baseline, times=np.minimum(self.baseline.times, time))

    def finish(self) -> list[Event]:
        """The record has ended: test the last, short batch."""
        if not self.armed:
            return []
        results: list[BatchTest | Review] = []
        self.armed.watch.end_batch(results)
        return self._alarms(self.armed, results, None)

    def _act(self, action: Action) -> list[Event]:
        time, unit = from_datetime(action.time), self.settings.unit
        if not self.armed:
            self.baseline.breaks.append(time)
            return [self._ledger(action, "still learning, so the baseline allows for a step at that time.", None)]
        if action.kind == "rezero":
            self.armed.rezero = Rezero(action)
            return []
        forgiven = accept_movement(self.armed.watch)
        self.accepted += forgiven
        text = f"{figure(forgiven, '+')} {unit} accepted; {figure(self.accepted, '+')} {unit} in all."
        return [self._ledger(action, text, forgiven), *self._settle(self.armed, time, f"Accepted by {action.by}.")]

    def _rezeroed(self, armed: Armed, rezero: Rezero) -> list[Event]:
        watch, unit = armed.watch, self.settings.unit
        offset, jump = rezero.apply(watch, armed.jumps)
        self.zero, armed.rezero, armed.jumps = self.zero + offset, None, []
        text = f"{figure(offset, '+')} {unit} taken as the new sensor's zero"
        text += f", from the jump of {spoken(jump.onset)}." if jump else "."
        text += " The departure from before that time stands." if watch.fault else ""
        if jump and not watch.fault:
            events = self._settle(armed, watch.time, f"The sensor was rezeroed by {rezero.action.by}.")
        else:
            events = armed.movement.review(Review(watch.time, watch.departure), self.board) if watch.fault else []
        return [self._ledger(rezero.action, text, offset), *events]

    def _settle(self, armed: Armed, time: int, note: str) -> list[Event]:
        armed.limiter, armed.jumps, armed.movement.size_level = Limiter(), [], 0
        return armed.movement.settle(time, self.board, note)

    def _ledger(self, action: Action, text: str, forgiven: float | None) -> ActionTaken:
        message = self.board.say(f"{action.kind} by {action.by} ({action.reason}): {text}")
        return ActionTaken(action, self.settings.name, message, forgiven, self.accepted)
