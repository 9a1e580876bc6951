"""A whole site: its channels, signals, groups and actions, and how their names must agree."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from monitor.formulas.formula import parse
from monitor.formulas.recipes import Recipe, recipes_of
from monitor.settings.action import Action
from monitor.settings.channel import MOST_STAGES, ChannelSettings
from monitor.settings.fields import Duration, Moment, Name, Section, nearest
from monitor.settings.shapes import Shape, with_shapes
from monitor.settings.signal import SignalSettings
from monitor.times import to_datetime

MOST_MEMBERS = 200
_FAMILY_AND_NUMBER = re.compile(r"-[a-z]+(?:\d+[a-z]+)?-\d+$")


class GroupSettings(Section):
    """Channels on one body or one instrument."""

    name: Name
    channels: tuple[Name, ...] = Field(min_length=2, max_length=MOST_MEMBERS)

    def unit_fault(self, units: set[str]) -> str | None:
        if len(units) < 2:
            return None
        return f'group "{self.name}": its channels need one unit, and have {sorted(units)}. A formula can convert them'

    def apart(self, member: str) -> str:
        """The name of the fits of a member's difference from the others."""
        return f"{member} in {self.name}"


class StageSettings(Section):
    """A stage of the works. One without a date is begun by a person."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    name: Name
    start: Moment | None = Field(None, alias="from")


class Settings(Section):
    """Everything that a `Monitor` is built from. Given `points` and `profiles`, it keeps what they stand for."""

    site: Name = "site"
    channels: tuple[ChannelSettings, ...] = Field(min_length=1, max_length=10_000)
    signals: dict[str, SignalSettings] = Field(default_factory=dict)
    groups: tuple[GroupSettings, ...] = ()
    shapes: tuple[Shape, ...] = ()
    stages: tuple[StageSettings, ...] = Field((), max_length=MOST_STAGES)
    actions: tuple[Action, ...] = ()
    reorder: Duration = timedelta(seconds=5)  # how long a live reading is held for earlier ones to arrive
    driver_wait: Duration = timedelta(seconds=60)  # and how long a response waits for a driver that is due

    @model_validator(mode="before")
    @classmethod
    def _with_shapes(cls, given: Any) -> Any:
        return with_shapes(given) if isinstance(given, dict) and given.keys() & {"points", "profiles"} else given

    @property
    def watched(self) -> list[str]:
        """The names of the channels and the groups."""
        return [channel.name for channel in self.channels] + [group.name for group in self.groups]

    @property
    def joints(self) -> list[GroupSettings | Shape]:
        return [*self.groups, *self.shapes]

    @property
    def driver_names(self) -> list[str]:
        return list(dict.fromkeys(driver for channel in self.channels for driver in channel.drivers))

    @property
    def recipes(self) -> dict[str, Recipe]:
        """Of each calculated signal."""
        return recipes_of(
            {name: signal.step(name, signal.formula) for name, signal in self.signals.items() if signal.formula}
        )

    @property
    def channel_signals(self) -> list[str]:
        """The drivers and responses, whether measured or calculated."""
        return list(dict.fromkeys([*self.driver_names, *(channel.response for channel in self.channels)]))

    @property
    def input_names(self) -> list[str]:
        """The measured signals that those are calculated from."""
        recipes = self.recipes
        return list(
            dict.fromkeys(
                input_name for name in self.channel_signals if name in recipes for input_name in recipes[name].inputs
            )
        )

    @property
    def signal_names(self) -> list[str]:
        """All the measured signals: those that must be fed."""
        measured = [name for name in self.channel_signals if name not in self.signals or not self.signals[name].formula]
        return list(dict.fromkeys([*measured, *self.input_names]))

    @property
    def units(self) -> dict[str, str]:
        """By signal, where one is known."""
        units = {name: signal.unit for name, signal in self.signals.items()} | {
            channel.response: channel.unit for channel in self.channels
        }
        return units | {self.signals[name].first_signal: shape.unit for shape in self.shapes for name in shape.channels}

    @property
    def decided(self) -> tuple[Action, ...]:
        """Its actions, and one for each stage that has a date."""
        why = {"kind": "stage", "by": "the settings", "reason": "its date has come"}
        return (
            *self.actions,
            *(Action(target=stage.name, time=stage.start, **why) for stage in self.stages if stage.start),
        )

    @property
    def all_actions(self) -> tuple[Action, ...]:
        """With one for each recalibration of a response."""
        recipes, why = self.recipes, {"kind": "recalibrate", "by": "the settings", "reason": "its formula changed"}
        dated = [
            (channel, time)
            for channel in self.channels
            if channel.response in recipes
            for time in recipes[channel.response].recalibrated
        ]
        return (*self.decided, *(Action(target=stage.name, time=to_datetime(time), **why) for stage, time in dated))

    def timed_by(self, signal: str) -> str:
        """The measured signal whose times it has."""
        while signal in self.signals and self.signals[signal].formula:
            signal = self.signals[signal].first_signal
        return signal

    def only(self, channels: Iterable[ChannelSettings]) -> "Settings":
        """Those channels, with the signals and the whole groups and shapes that are theirs, and no actions."""
        channels = tuple(channels)
        used = [name for channel in channels for name in (channel.response, *channel.drivers)]
        for name in used:  # it grows by what each formula needs
            if name in self.signals and (formula := self.signals[name].formula):
                used += [name for name in parse(formula).names if name not in used]
        names = {channel.name for channel in channels}
        of_the_part = {
            "channels": channels,
            "signals": {name: self.signals[name] for name in used if name in self.signals},
            "groups": tuple(group for group in self.groups if names.issuperset(group.channels)),
            "shapes": tuple(shape for shape in self.shapes if names.issuperset(shape.channels)),
            "actions": (),
        }
        return self.model_copy(update=of_the_part)

    @property
    def parts(self) -> dict[str, list[ChannelSettings]]:
        """The channels that groups and shapes join, by the name of the first of those, or of a channel alone."""
        part_of = {channel.name: channel.name for channel in self.channels}
        members = {name: [name] for name in part_of}
        for joint in reversed(self.joints):
            joined = [name for part in {part_of[channel] for channel in joint.channels} for name in members.pop(part)]
            members[joint.name] = joined
            part_of |= dict.fromkeys(joined, joint.name)
        parts = defaultdict(list)
        for channel in self.channels:
            parts[part_of[channel.name]].append(channel)
        return dict(parts)

    def part(self, name: str) -> "Settings":
        """One of the `parts`, with the actions that change its models."""
        part = self.only(self.parts[name])
        actions = tuple(action for action in self.actions if action.changes_a_model and self.concerns(action, part))
        return part.model_copy(update={"actions": tuple(map(self.aimed, actions))})

    def concerns(self, action: Action, part: "Settings") -> bool:
        return part.owner_of(self.aimed(action)) is not None

    def aimed(self, action: Action) -> Action:
        """The action, with a correction's channel replaced by its response, which other channels may use too."""
        return action.model_copy(update={"target": self.signal_of(action)}) if action.corrects else action

    def signal_of(self, correction: Action) -> str:
        return next(
            (channel.response for channel in self.channels if channel.name == correction.target), correction.target
        )

    def targets_of(self, action: Action) -> list[str]:
        if action.kind == "stage":
            return [stage.name for stage in self.stages]
        if action.kind == "swap":
            return self.signal_names
        if action.corrects:
            return [*(channel.name for channel in self.channels), *self.channel_signals, *self.input_names]
        shapes = [shape.name for shape in self.shapes]
        return [*self.watched, *shapes] + (
            [] if action.changes_a_model else [*self.driver_names, *self.input_names, self.site]
        )

    def channels_in(self, shape: str) -> list[str]:
        return [name for candidate in self.shapes if candidate.name == shape for name in candidate.channels]

    def owners_in(self, target: str) -> list[str]:
        """Whose alarms a group's, a shape's or the site's name stands for. Any other name stands for itself."""
        everyone = list(dict.fromkeys([*self.watched, *self.driver_names, *self.input_names]))
        members = [name for joint in self.joints if joint.name == target for name in joint.channels]
        return [*everyone, self.site] if target == self.site and target not in everyone else [target, *members]

    def owner_of(self, action: Action) -> str | None:
        """The channel or driver that the action is for, if these settings have it.

        A typed id is checked for its owner's name, since its alarm may not have been raised yet.
        """
        names = [action.target, _FAMILY_AND_NUMBER.sub("", action.target)] if action.handles_alarms else [action.target]
        return next((name for name in names if name in self.targets_of(action)), None)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names, recipes = [channel.name for channel in self.channels], self.recipes
        steps = [step.name for name in self.channel_signals if name in recipes for step in recipes[name].steps]
        signals = dict.fromkeys([*self.signal_names, *steps])
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f'two channels are named "{twice}": give each its own name')
        drivers = {*self.driver_names, *self.input_names}
        for channel in self.channels:
            if channel.name in drivers and channel.name != channel.response:
                raise ValueError(f'"{channel.name}" names both a channel and another signal')
        for name in self.signals:
            if name not in signals:
                raise ValueError(f'no channel uses the signal "{name}".{nearest(name, [*signals])}')
        for action in self.actions:
            if not self.owner_of(action):
                hint = nearest(action.target, self.targets_of(action))
                raise ValueError(f'no {action.target_kind} is named "{action.target}".{hint}')
        return self

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        names = [stage.name for stage in self.stages]
        grouped = {channel for group in self.groups for channel in group.channels}
        if len(set(names)) < len(names):
            raise ValueError("give each stage a name of its own")
        for channel in self.channels:
            for name in (stage for stage in channel.stages if stage not in names):
                raise ValueError(f'channel "{channel.name}": no [[stage]] is named "{name}".{nearest(name, names)}')
            if channel.has_a_design and channel.name in grouped:
                raise ValueError(f'channel "{channel.name}": its group would call for expected movement. Take it out')
        return self

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        channels = {channel.name for channel in self.channels}
        taken = {*self.watched, *self.signal_names, *self.signals}
        for shape in self.shapes:
            if shape.name in taken or not channels.issuperset(shape.channels):
                raise ValueError(f'"{shape.name}" is named twice: give each point and profile a name of its own')
            taken.add(shape.name)
        return self

    @model_validator(mode="after")
    def _groups_agree(self) -> Self:
        channels, grouped = {channel.name: channel for channel in self.channels}, set()
        taken = {*channels, *self.channel_signals, *self.input_names}
        for group in self.groups:
            for name in (group.name, *map(group.apart, group.channels)):
                if name in taken:
                    raise ValueError(f'group "{group.name}": "{name}" is named twice')
                taken.add(name)
            for name in group.channels:
                if name not in channels:
                    raise ValueError(f'group "{group.name}": no channel is named "{name}".{nearest(name, [*channels])}')
                if name in grouped:
                    raise ValueError(f'group "{group.name}": "{name}" is in another group, and can be in only one')
                grouped.add(name)
            members = [channels[name] for name in group.channels]
            if fault := group.unit_fault({member.unit for member in members if "unit" in member.model_fields_set}):
                raise ValueError(fault)
        return self


def redefined(old: Settings, new: Settings) -> set[str]:
    """The signals that no longer mean what they did, by their formulas or as totals. Recalibrating changes none."""
    before, after = old.recipes, new.recipes
    totals = _totals(old) ^ _totals(new)
    continued = (name for name in before.keys() & after.keys() if after[name].continues(before[name]))
    unchanged = {name for name in continued if totals.isdisjoint(after[name].inputs)}
    return totals | ((before.keys() | after.keys()) - unchanged)


def _totals(settings: Settings) -> set[str]:
    return {name for name, signal in settings.signals.items() if signal.cumulative}
