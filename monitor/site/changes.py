"""Which channels go on as they are under other settings. A model or an alarm is never lost unasked."""

from collections.abc import Collection, Mapping

from monitor.channel.channel import Channel
from monitor.errors import StateError
from monitor.settings import ChannelSettings, Settings

_SIGNALS = ("response", "drivers")
_BASELINE = (*_SIGNALS, "learn_from")
_MODEL = (*_BASELINE, "learn_until", "learn_for", "learner", "model")


def kept_under(settings: Settings, channels: Mapping[str, Channel], discard: Collection[str]) -> set[str]:
    """Raises StateError if a channel that `discard` does not name would lose something."""
    wanted, kept = {channel.name: channel for channel in settings.channels}, set()
    for name, channel in channels.items():
        if name in discard:
            continue
        if loss := _loss(channel, wanted.get(name)):
            raise StateError(f'channel "{name}": {loss}')
        if name in wanted and not _changed(channel.settings, wanted[name], _SIGNALS):
            kept.add(name)
    return kept


def _changed(old: ChannelSettings, new: ChannelSettings, keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if getattr(old, key) != getattr(new, key)]


def _loss(channel: Channel, new: ChannelSettings | None) -> str | None:
    """What these settings would cost the channel, if anything."""
    readings, alarms = channel.history.seen, len(channel.alarms.standing)
    if not (channel.armed or readings or alarms):
        return None
    held = "its model" if channel.armed else f"the {readings} readings of its baseline"
    held += f" and {alarms} standing alarm(s)" if alarms else ""
    if new is None:
        return f"it is no longer in the settings, which would discard {held}"
    changed = _changed(channel.settings, new, _MODEL if channel.armed else _BASELINE)
    return f"{', '.join(changed)} changed, which would discard {held}" if changed else None
