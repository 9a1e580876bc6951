"""What people have decided about readings and models. It is kept for good, since judging the past again needs it."""

from dataclasses import dataclass, field

from monitor.events import ActionTaken
from monitor.figures import figure
from monitor.intake.corrections import Corrections
from monitor.settings import Action, Settings
from monitor.times import spoken, to_datetime

_MICROSECOND = 1000  # the finest that an action's time can say


@dataclass
class Decisions:
    given: list[Action] = field(default_factory=list)  # beside those of the settings
    begins: dict[str, int] = field(default_factory=dict)  # by channel: when it was made to start anew
    originals: dict[str, float] = field(default_factory=dict)  # replaced values that the ledger has yet to give

    def corrections(self, settings: Settings) -> dict[str, Corrections]:
        """By signal."""
        actions: dict[str, list[Action]] = {}
        for action in (action for action in (*settings.actions, *self.given) if action.corrects):
            actions.setdefault(settings.signal_of(action), []).append(action)
        return {signal: Corrections(action) for signal, action in actions.items()}

    def swaps(self, settings: Settings) -> list[Action]:
        """In order of time."""
        swaps = (
            action for action in (*settings.actions, *self.given) if action.kind == "swap" and settings.owner_of(action)
        )
        return sorted(swaps, key=lambda action: action.due)

    def carry_over(self, old: Settings, new: Settings) -> None:
        """What was decided of a sensor holds under another name, and for a group's members once it is gone."""
        self.given = [
            action.model_copy(update={"target": target})
            for action in self.given
            for target in _successors(action, old, new)
        ]

    def note_originals(self, signal: str, values: dict[int, float]) -> None:
        self.originals |= {f"{time} {signal}": value for time, value in values.items()}

    def entry(self, action: Action, settings: Settings, is_over: bool = True) -> ActionTaken:
        """For the ledger, where no channel has a figure to add."""
        signal, removed = settings.signal_of(action) if action.corrects else action.target, None
        if action.kind == "note":
            text = ""
        elif action.kind == "swap":
            text = f"the readings of {action.source} are those of {signal} from {spoken(action.due)} on."
        elif action.kind == "relearn":
            text = f"a new baseline will be fitted on the readings until {spoken(action.last)}."
        elif action.value is None:
            effect = "count again" if action.kind == "include" else "are left out"
            text = f"the readings of {signal} from {spoken(action.first)} to {spoken(action.last)} {effect}."
        elif (original := self.originals.pop(f"{action.first} {signal}", None)) is not None:
            removed = original - action.value
            text = f"{signal} read {original:.10g} on {spoken(action.first)}, and {action.value:.10g} is taken. "
            text += f"That removes {figure(removed, '+')}."
        else:
            text = f"{signal} has no reading at {spoken(action.first)}{'' if is_over else ' yet'}."
        owner = next(
            (
                channel.name
                for channel in settings.channels
                if action.target_kind == "signal" and channel.response == signal
            ),
            signal,
        )
        said = f"{settings.site}/{owner}: {action.kind} by {action.by}"
        return ActionTaken(
            action, owner, f"{said} ({action.reason}): {text}" if text else f"{said}: {action.reason}", removed
        )


def _successors(action: Action, old: Settings, new: Settings) -> list[str]:
    if new.owner_of(action) or action.target not in old.watched:
        return [action.target]
    if action.corrects:
        return [old.signal_of(action)]
    names, known = old.owners_in(action.target), {channel.name for channel in old.channels}
    responses = {channel.response for channel in old.channels if channel.name in names}
    heirs = [
        channel.name
        for channel in new.channels
        if channel.response in responses and (channel.name in names or channel.name not in known)
    ]
    groups = [group.name for group in new.groups if {*group.channels} == {*heirs}]
    return groups[:1] or heirs or [action.target]


def as_of(action: Action, latest: int) -> Action:
    """A person accepts only what had been read by then, up to the `latest` reading, and not what comes late."""
    if action.due <= (seen := latest + _MICROSECOND):
        return action
    if action.kind == "relearn" and action.first < seen:
        return action.model_copy(update={"until": to_datetime(seen)})
    return action.model_copy(update={"time": to_datetime(seen)}) if action.kind == "rebaseline" else action
