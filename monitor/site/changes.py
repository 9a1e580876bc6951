"""Which channels and groups go on as they are under other settings. A model or an alarm is never lost unasked."""

from collections.abc import Collection, Mapping

from monitor.channel.channel import Channel
from monitor.errors import StateError
from monitor.settings import ChannelSettings, Settings, redefined
from monitor.site.group import Group

_SIGNALS = ("response", "drivers")
_BASELINE = (*_SIGNALS, "learn_from")
_PERIOD = ("learn_from", "learn_until", "learn_for")
_MODEL = (*_SIGNALS, *_PERIOD, "learner", "model")


def kept_under(
    old: Settings, new: Settings, channels: Mapping[str, Channel], groups: Mapping[str, Group], discard: Collection[str]
) -> set[str]:
    """Raises StateError if a channel or group that `discard` does not name would lose something."""
    for name, loss in losses(old, new, channels, groups).items():
        members = groups[name].settings.channels if name in groups else ()
        if not {name, *members} & set(discard):
            raise StateError(f'{"group" if members else "channel"} "{name}": {loss}')
    wanted = {channel.name: channel for channel in new.channels}
    formulas = redefined(old, new)
    kept = set()
    for name, channel in channels.items():
        if name in wanted and name not in discard and not _changed(channel.settings, wanted[name], _SIGNALS, formulas):
            kept.add(name)
    for name, group in groups.items():
        if name not in discard and group.settings in new.groups and kept.issuperset(group.settings.channels):
            kept.add(name)
    return kept


def losses(
    old: Settings, new: Settings, channels: Mapping[str, Channel], groups: Mapping[str, Group]
) -> dict[str, str]:
    """What the new settings would cost each channel and group that they would cost anything."""
    wanted, formulas = {channel.name: channel for channel in new.channels}, redefined(old, new)
    lost = {name: loss for name, channel in channels.items() if (loss := _loss(channel, wanted.get(name), formulas))}
    for name, group in groups.items():
        if group.shared and (group.settings not in new.groups or lost.keys() & set(group.settings.channels)):
            lost[name] = "it is gone or its channels changed, which would discard its models and alarms"
    return lost


def unchanged(old: Settings, new: Settings) -> set[str]:
    """The channels that would learn the same model from the same readings."""
    before, formulas = {channel.name: channel for channel in old.channels}, redefined(old, new)
    return {
        channel.name
        for channel in new.channels
        if channel.name in before and not _changed(before[channel.name], channel, _MODEL, formulas)
    }


def same_baseline(old: Settings, new: Settings) -> set[str]:
    """The channels whose baseline is asked for as it was."""
    before = {channel.name: channel for channel in old.channels}
    return {
        channel.name
        for channel in new.channels
        if channel.name in before and not _changed(before[channel.name], channel, _PERIOD, set())
    }


def _changed(old: ChannelSettings, new: ChannelSettings, keys: tuple[str, ...], formulas: set[str]) -> list[str]:
    recalculated = [f"the formula of {name}" for name in (new.response, *new.drivers) if name in formulas]
    return [key for key in keys if getattr(old, key) != getattr(new, key)] or recalculated


def _loss(channel: Channel, new: ChannelSettings | None, formulas: set[str]) -> str | None:
    """What these settings would cost the channel, if anything."""
    readings, alarms = channel.history.seen, len(channel.alarms.standing)
    if not (channel.armed or readings or alarms):
        return None
    held = "its model" if channel.armed else f"the {readings} readings of its baseline"
    held += f" and {alarms} standing alarm(s)" if alarms else ""
    if new is None:
        return f"it is no longer in the settings, which would discard {held}"
    changed = _changed(channel.settings, new, _MODEL if channel.armed else _BASELINE, formulas)
    return f"{', '.join(changed)} changed, which would discard {held}" if changed else None
