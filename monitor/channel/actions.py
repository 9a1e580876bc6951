"""What each of an operator's decisions does to a channel, and what the ledger then says."""

from monitor.alarms import endings
from monitor.alarms.observations import Observation
from monitor.channel.channel import Channel
from monitor.channel.exclusion import Exclusion
from monitor.channel.rezero import Rezero
from monitor.events import Event
from monitor.figures import figure, listed
from monitor.learning.baseline import FEWEST_READINGS
from monitor.settings import Action

_STILL_LEARNING = "still learning, so the baseline allows for a step at that time."


def carry_out(channel: Channel, action: Action) -> list[Event]:
    """The channel has had all readings from before the action's time."""
    match action.kind:
        case "exclude":
            return _end_exclusion(channel, action)
        case "relearn":
            return _end_relearning(channel, action)
        case "stage":
            return _begin_stage(channel, action)
        case "rebaseline":
            return _rebaseline(channel, action)
        case _:
            return _change_sensor(channel, action)


def accept(channel: Channel, action: Action) -> tuple[float, list[Event]]:
    """Make the departure the new normal. Returns its size, and the ends of its alarms."""
    forgiven, observed, end = 0.0, list[Observation](), endings.accepted(action.by)
    if armed := channel.armed:
        channel.programme.accept(channel.irreversible)
        if armed.detector.tracker.gain:
            channel.history.regauged.append(armed.detector.time + 1)
        forgiven, observed = armed.accept(action.due, end)
    channel.accepted += forgiven
    return forgiven, channel.alarms.take([*observed, *channel.triggers.accept(action.due, end)])


def accepted_words(channel: Channel, forgiven: float) -> str:
    unit = channel.settings.unit
    return f"{figure(forgiven, '+')} {unit} accepted; {figure(channel.accepted, '+')} {unit} in all."


def _rebaseline(channel: Channel, action: Action) -> list[Event]:
    forgiven, events = accept(channel, action)
    if channel.armed:
        return [channel.ledger_entry(action, accepted_words(channel, forgiven), forgiven), *events]
    channel.history.accepted_steps.append(action.due)
    return [channel.ledger_entry(action, _STILL_LEARNING), *events]


def _change_sensor(channel: Channel, action: Action) -> list[Event]:
    """With a model, the next readings measure the new zero, and the ledger's entry waits for that."""
    if not channel.armed:
        channel.history.breaks.append(action.due)
        channel.triggers.change_sensor()
        return [channel.ledger_entry(action, _STILL_LEARNING)]
    unmeasured, channel.rezero = channel.rezero, Rezero(action)
    if not unmeasured:
        return []
    text = f"no zero was measured, since a {action.kind} by {action.by} followed and takes its place."
    return [channel.ledger_entry(unmeasured.action, text)]


def _end_exclusion(channel: Channel, action: Action) -> list[Event]:
    excluded, channel.exclusion = channel.exclusion, Exclusion()
    return [channel.ledger_entry(action, *excluded.words(action, channel.settings.unit))]


def _end_relearning(channel: Channel, action: Action) -> list[Event]:
    """Ask for the fit of the new baseline. If the channel did not collect its readings, a revision does this."""
    for relearning in channel.relearnings:
        if relearning.action == action:
            relearning.history.copy_steps_of(channel.history)
            relearning.is_due, channel.fit_due = True, action.due
            return channel.end_batch()
    return []


def _begin_stage(channel: Channel, action: Action) -> list[Event]:
    name, settings = action.target, channel.settings
    if name in channel.programme.begun:
        return []
    channel.programme.begin(settings, name, channel.irreversible, action.due)
    if not (stage := settings.stages.get(name)):
        return []
    sentences = [f"{name} begins."]
    if stage.expected is not None:
        sentences.append(f"The design allows {stage.expected:+g} {settings.unit} in all.")
    if stage.expected and not channel.armed:
        sentences.append(_end_baseline_for_works(channel, action.due))
    if stage.limits.given:
        sentences.append(f"It has its own limits on the {listed(list(stage.limits.given))}.")
    return [channel.ledger_entry(action, " ".join(sentences)), *channel.adopt(settings, action.due)]


def _end_baseline_for_works(channel: Channel, time: int) -> str:
    """End it if it has enough readings, lest the works' movement be learned as noise. Returns the ledger's words."""
    if channel.history.seen < FEWEST_READINGS:
        return "The baseline will hold that movement, so only your limits watch it closely."
    channel.fit_due = time
    return "The baseline ends here."
