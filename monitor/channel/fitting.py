"""The fit that a channel waits for, and what its result does: it arms the channel, refits it, or relearns it."""

from monitor.alarms import endings
from monitor.alarms.observations import ConditionEnded, Observation, system_fault
from monitor.channel.actions import accept, accepted_words
from monitor.channel.armed import Armed
from monitor.channel.channel import Channel
from monitor.channel.leaps import LEAP
from monitor.channel.relearning import Relearning
from monitor.errors import FAILURES
from monitor.events import BaselineEnded, Event, Refitted
from monitor.figures import figure
from monitor.learning.baseline import FitJob
from monitor.learning.fitted import BaselineError, Fitted
from monitor.times import spoken


def due_fit(channel: Channel) -> FitJob | None:
    if channel.fit_due is None:
        return None
    if relearning := _relearning_due(channel):
        return FitJob(channel.settings, relearning.history)
    return FitJob(channel.settings, channel.history, channel.armed.detector.fitted if channel.armed else None)


def install(channel: Channel, fit: Fitted | BaselineError) -> list[Event]:
    """Take the result of its `due_fit`."""
    time, channel.fit_due = channel.fit_due or 0, None
    if relearning := _relearning_due(channel):
        channel.relearnings = [other for other in channel.relearnings if other is not relearning]
        return _relearn(channel, relearning, fit, time)
    if channel.armed:
        return _refit(channel, channel.armed, fit, time)
    if isinstance(fit, Fitted):
        return _arm(channel, fit, time)
    retry_at = channel.period.postpone(channel.settings, channel.history, time)
    text = f"is not watched yet: {fit}. It goes on learning, and tries again from {spoken(retry_at)}."
    ended = BaselineEnded(channel.settings.name, time, str(fit))
    return channel.alarms.take([ended, system_fault("baseline", time, text)])


def _relearning_due(channel: Channel) -> Relearning | None:
    return next((relearning for relearning in channel.relearnings if relearning.is_due), None)


def _arm(channel: Channel, fit: Fitted, time: int) -> list[Event]:
    before, armed = channel.armed, Armed.start(channel.settings, fit)
    channel.armed, change_of_swing = armed, None
    armed.plan_refit(time)
    if before:
        armed.noise, armed.blindness = before.noise, before.blindness
        change_of_swing = armed.detector.swing - before.detector.swing
    else:
        channel.period.close(fit.healthy.baseline.last, time)
        channel.zero += sum(shift.size for shift in fit.healthy.baseline.shifts if shift.declared)
        channel.triggers.drop_early()
        channel.triggers.subtract_zero(channel.zero)
    channel.triggers.datum.note(fit, channel.history.names, change_of_swing)
    mended = [ConditionEnded(family, time, endings.MENDED) for family in ("baseline", "undriven", "refit", LEAP)]
    return channel.alarms.take([BaselineEnded(channel.settings.name, time), *mended])


def _relearn(channel: Channel, relearning: Relearning, fit: Fitted | BaselineError, time: int) -> list[Event]:
    action = relearning.action
    if isinstance(fit, BaselineError):
        return [channel.ledger_entry(action, f"nothing changes, since {fit}.")]
    forgiven, events = accept(channel, action) if channel.armed else (0.0, [])
    channel.history, channel.carried = relearning.history, relearning.irreversible or 0.0
    baseline, trend = fit.healthy.baseline, fit.healthy.expected.trend
    text = f"a new baseline from {spoken(baseline.first)} to {spoken(baseline.last)}. "
    text += accepted_words(channel, forgiven)
    if trend:
        text += f" It takes {figure(trend[0], '+')} {channel.settings.unit} a year as normal."
    return [channel.ledger_entry(action, text, forgiven), *events, *_arm(channel, fit, time)]


def _refit(channel: Channel, armed: Armed, fit: Fitted | BaselineError, time: int) -> list[Event]:
    armed.plan_refit(time)
    resting = armed.detector.resting
    observed: Observation = ConditionEnded("refit", time, endings.MENDED)
    try:
        if isinstance(fit, BaselineError):
            raise fit
        text = armed.refit(fit)
        channel.triggers.datum.note(fit, channel.history.names, resting - armed.detector.resting)
    except FAILURES as error:
        text = f"the model could not be refitted, and stays as it is: {error}."
        observed = system_fault("refit", time, text, "yellow")
    return channel.alarms.take([Refitted(channel.settings.name, time, channel.alarms.say(text)), observed])
