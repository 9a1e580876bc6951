"""A channel's readings and its operators' decisions, in order of time.

Readings are taken in runs. A run is treated in one of four ways: it is excluded, it joins the baseline, it measures a
new sensor's zero, or it is judged. It then meets the limits that need no model.
"""

from collections.abc import Callable, Sequence
from functools import partial

from monitor.alarms import endings
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation, system_fault
from monitor.arrays import no_floats, some
from monitor.channel.actions import carry_out
from monitor.channel.armed import Armed
from monitor.channel.channel import Channel
from monitor.channel.exclusion import Exclusion
from monitor.channel.rezero import Rezero
from monitor.errors import FAILURES
from monitor.events import Event, Flag, Predictions
from monitor.figures import listed
from monitor.intake.alignment import Aligned
from monitor.learning.history import History
from monitor.readings import Series
from monitor.sensors.verdicts import EXCLUDED, GOOD, INVALID
from monitor.times import DAY, NEVER, from_datetime
from monitor.triggers.triggers import Modelled

# The rows of as many readings as were taken, which may be only the first of a run, and what they showed.
Outcome = tuple[Predictions, Sequence[Event | Observation]]

_LONGEST_RUN = 1000  # readings, whose design matrix is built at once


def advance(channel: Channel, waiting_from: int) -> list[Event]:
    """Work through the queue, with each action in its place, until it is empty or a fit is due.

    Readings from `waiting_from` on have yet to be received.
    """
    events: list[Event] = []
    while channel.fit_due is None:
        next_reading = int(channel.queue[0].responses.times[0]) if channel.queue else waiting_from
        next_action = channel.actions[0].due if channel.actions else NEVER
        if channel.actions and next_action <= next_reading:
            events += carry_out(channel, channel.actions.pop(0))
        elif not channel.queue:
            break
        elif channel.armed and not _measures_zero(channel, next_reading) and channel.armed.takes_refit(next_reading):
            channel.fit_due = next_reading
            events += channel.end_batch()
        else:
            events += _take_a_run(channel, next_action)
    return events


def _measures_zero(channel: Channel, time: int) -> Rezero | None:
    """The rezero that a reading of that time serves. An earlier reading is still the old sensor's."""
    return channel.rezero if channel.rezero and channel.rezero.time <= time else None


def _next_run(channel: Channel, readings: Aligned, rezero: Rezero | None, next_action: int) -> Aligned:
    """The first of those readings that can be treated alike."""
    until = next_action
    if channel.armed and not rezero:
        until = min(until, channel.armed.refit_at, channel.rezero.time if channel.rezero else NEVER)
    run = readings.first(min(_LONGEST_RUN, int(readings.responses.times.searchsorted(until))))
    if not some(is_excluded := run.responses.verdicts == EXCLUDED):
        return run
    return run.first(int((is_excluded != is_excluded[0]).argmax()) or len(run))


def _take_a_run(channel: Channel, next_action: int) -> list[Event]:
    """Take it from the front of the queue, and leave the rest there."""
    readings, zero = channel.queue.pop(0), channel.zero
    rezero = _measures_zero(channel, int(readings.responses.times[0]))
    run = _next_run(channel, readings, rezero, next_action)
    is_excluded = run.responses.verdicts[0] == EXCLUDED
    if is_excluded:
        rows, observed = _guarded(channel, partial(_leave_out, channel), run)
    elif not channel.armed:
        rows, observed = _learn(channel, run)
    elif rezero:
        rows, observed = _guarded(channel, partial(_measure_zero, channel, channel.armed, rezero), run)
    else:
        rows, observed = _guarded(channel, partial(_judge, channel, channel.armed), run)

    count = len(rows.times)
    if count < len(readings):
        channel.queue.insert(0, readings[count:])
    if not count:
        return channel.alarms.take(observed)
    run = run.first(count)
    if not (rezero or is_excluded):
        rows, observed = _guarded(channel, partial(_add_movement, channel, rows, observed), run)
    events = channel.alarms.take(observed)
    if not is_excluded:
        channel.exclusion = Exclusion()
        for relearning in channel.relearnings:
            relearning.add(run, rows)
    if channel.has_limits_on_values:
        valid = Series(rows.times, rows.observed - zero)[run.responses.verdicts < INVALID]
        events += channel.check_values(valid[rezero.excused(len(valid)) :] if rezero else valid)
    if channel.armed:
        channel.flag = int(rows.flags[-1])
        events += channel.alarms.take(channel.armed.note_flags(rows, channel.movement_alarms(events)))
    return [rows, *events]


def _guarded(channel: Channel, work: Callable[[Aligned], Outcome], run: Aligned) -> Outcome:
    """A failure costs only those readings, and an alarm says so until a day has passed without one."""
    last = int(run.responses.times[-1])
    try:
        rows, observed = work(run)
    except FAILURES as error:
        return run.unjudged(channel.settings.name, Flag.FAILED), channel.recover(last, error)
    if channel.alarms.standing and last > channel.failed_at + DAY:
        return rows, [*observed, ConditionEnded("failed", last, endings.WATCHED_AGAIN)]
    return rows, observed


def _leave_out(channel: Channel, run: Aligned) -> Outcome:
    channel.exclusion.add(len(run), channel.armed.unexplained(run) if channel.armed else no_floats())
    return run.unjudged(channel.settings.name, Flag.EXCLUDED), []


def _learn(channel: Channel, run: Aligned) -> Outcome:
    """Add the readings to the baseline, until that ends and its fit is due."""
    settings, period, times = channel.settings, channel.period, run.responses.times
    is_wanted = run.responses.verdicts == GOOD
    if settings.learn_from:
        is_wanted &= times >= from_datetime(settings.learn_from)
    if period.was_misdated(settings, channel.history, int(times[0])):
        channel.history = History()
    count, is_over = period.within(settings, channel.history, times, is_wanted & run.driven)
    if is_over:
        channel.fit_due = int(times[count])
    run, is_wanted = run.first(count), is_wanted[:count]
    if usable := run.where(is_wanted & run.driven):
        channel.history.add(usable)
    observed: list[Observation] = []
    for time, is_stalled in period.stalls(run.responses.times[is_wanted], run.driven[is_wanted]):
        text = f"cannot learn: its readings have no fresh value of {listed(settings.drivers)} to go with them."
        observed.append(
            system_fault("undriven", time, text) if is_stalled else ConditionEnded("undriven", time, endings.MENDED)
        )
    return run.unjudged(settings.name, Flag.LEARNING), observed


def _measure_zero(channel: Channel, armed: Armed, rezero: Rezero, run: Aligned) -> Outcome:
    rows, offsets = armed.offsets(run, rezero.needed)
    rezero.add(offsets)
    if rezero.needed:
        return rows, []
    offset, since, text, observed = armed.take_zero(rezero, channel.carried, channel.programme)
    channel.triggers.take_zero(since)
    channel.history.breaks.append(since)
    if rezero.action.kind == "recalibrate":
        channel.history.regauged.append(since)
    channel.zero, channel.rezero = channel.zero + offset, None
    return rows, [channel.ledger_entry(rezero.action, text, offset), *observed]


def _judge(channel: Channel, armed: Armed, run: Aligned) -> Outcome:
    rows, observed, fit_to_learn_from = armed.judge(run, channel.carried, channel.programme)
    if channel.history.seen and fit_to_learn_from:
        channel.history.add(fit_to_learn_from)
    return rows, observed


def _add_movement(
    channel: Channel, rows: Predictions, observed: Sequence[Event | Observation], run: Aligned
) -> Outcome:
    """Fill in each reading's movement since the datum, and add what the limits that need no model observe."""
    is_valid = run.responses.verdicts < INVALID
    if not (valid := run.where(is_valid)):
        return rows, observed
    modelled = None
    if channel.armed:
        calls = [seen.time for seen in observed if isinstance(seen, AlarmCondition) and seen.family == "movement"]
        resting = channel.armed.detector.resting - channel.carried
        modelled = Modelled(resting - channel.zero, rows.reversible[is_valid] - resting, min(calls, default=NEVER))
    envelope = channel.programme.envelope(channel.settings)
    rows.movement[is_valid], seen = channel.triggers.take(channel.settings, valid, channel.zero, modelled, envelope)
    return rows, [*seen, *observed]
