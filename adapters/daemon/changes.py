"""Changed settings: which channels can learn again from the store, and so need nobody's leave to lose their models."""

from adapters.files.names import matching
from adapters.site import Site
from adapters.store.archive import Archive, Kept
from monitor import ChannelSettings, Monitor, Settings
from monitor.learning.period import DEFAULT_LENGTH
from monitor.times import NEVER, from_datetime, nanoseconds


def aliases(kept: dict[str, Kept], old: Settings, site: Site) -> dict[str, str | None]:
    """For each signal that is newly used: under which name its readings were kept, if any that mean the same were."""
    spare = kept.keys() - set(site.settings.signal_names)
    recast = {own.signal for own in (site.mqtt.map if site.mqtt else ()) if own.scale != 1 or own.offset or own.when}
    names: dict[str, str | None] = {}
    for name in set(site.settings.signal_names) - set(old.signal_names):
        found = [name] if name in kept else matching(name, spare)
        names[name] = found[0] if len(found) == 1 and name not in recast else None
    return names


def relearnable(monitor: Monitor, site: Site, archive: Archive) -> set[str]:
    """Those on which no movement alarm stands, and whose signals the archive has for long enough."""
    settings, kept = site.settings, archive.kept()
    if not (losses := monitor.losses(settings)):
        return set()
    renamed = aliases(kept, monitor.settings, site)
    alarmed = {alarm.channel for alarm in monitor.alarms() if alarm.category == "movement"}
    for group in monitor.settings.groups:  # a group goes with any of its members
        together = {group.name, *group.channels}
        alarmed |= together if group.name in losses and together & alarmed else set()
    names = set()
    for name in losses.keys() & set(settings.watched) - alarmed:
        channels = settings.parts.get(name) or [own for own in settings.channels if own.name == name]
        spans = [kept.get(renamed.get(own, own) or "") for own in settings.only(channels).signal_names]
        if all(spans) and _covers(monitor, name, channels[0], [own for own in spans if own]):
            names.add(name)
    return names


def _covers(monitor: Monitor, name: str, channel: ChannelSettings, spans: list[Kept]) -> bool:
    """Whether it would be as far with its baseline as it is now."""
    first = max(*(own.first for own in spans), from_datetime(channel.learn_from) if channel.learn_from else -NEVER)
    last = min(*(own.last for own in spans), from_datetime(channel.learn_until) if channel.learn_until else NEVER)
    learned, is_armed = monitor.learned_for(name)
    length = nanoseconds(channel.learn_for or DEFAULT_LENGTH)
    return last - first >= (length if is_armed and not channel.learn_until else min(learned, length) // 2)
