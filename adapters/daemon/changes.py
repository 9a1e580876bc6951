"""Changed settings: what becomes of the stored readings, and which channels can learn again from them unasked."""

import time
from collections.abc import Iterable

from adapters.daemon.engine import Engine
from adapters.daemon.scales import Scales
from adapters.errors import InputError
from adapters.files.names import matching
from adapters.journal.entries import Entry, settings_entry
from adapters.site import Site
from adapters.store.archive import Archive, Kept, aside
from adapters.store.reader import require_own_store
from monitor import ChannelSettings, Monitor, Settings, StateError
from monitor.learning.period import DEFAULT_LENGTH
from monitor.site.changes import same_baseline
from monitor.times import NEVER, from_datetime, nanoseconds

_MAPPED, _RAW = "mapped", "raw"  # under which a signal's readings are set aside


def adopt_settings(engine: Engine, discard: Iterable[str], rename: bool) -> None:
    site, old, archive = engine.site, engine.monitor.settings, engine.past.archive
    new, scales, now = site.settings, Scales(engine.notes, site), time.time_ns()
    if not rename:
        require_own_store(old, site)
    if unknown := set(discard) - set(old.watched):
        raise InputError(f'--discard: the store has no channel or group "{min(unknown)}"')
    try:
        with engine.transaction():
            if old != new or discard:
                discard = {*discard, *relearnable(engine.monitor, site, archive)}
                _rename_readings(archive, old, site, scales)
                engine.record(settings_entry(now, new, discard))
                engine.catch_up_on_swaps()
            engine.past.revisions.forget(new)
            for action in scales.recalibrations(engine.monitor, archive):
                engine.record(Entry("action", now, action.model_dump(mode="json")))
            scales.remember()
    except StateError as error:
        raise InputError(f"{error}. Undo the change, or run once with --discard and that name") from None


def _rename_readings(archive: Archive, old: Settings, site: Site, scales: Scales) -> None:
    """Under one name, readings that a mapping has changed must never mix with those that it has not."""
    for name, alias in _aliases(archive.kept(), old, site).items():
        if alias != name:
            archive.move(name, aside(name, _RAW))
        if alias and alias != name:
            archive.move(alias, name)
    for name in set(old.signal_names) - set(site.settings.signal_names):
        if scales.was_mapped(name):
            archive.move(name, aside(name, _MAPPED))


def _aliases(kept: dict[str, Kept], old: Settings, site: Site) -> dict[str, str | None]:
    """For each signal that is newly used: under which name its readings were kept, if any that mean the same were."""
    spare = {name for name in kept.keys() - set(site.settings.signal_names) if name.isprintable()}
    recast = {mapping.signal for mapping in (site.mqtt.map if site.mqtt else ()) if mapping.recasts}
    names: dict[str, str | None] = {}
    for name in set(site.settings.signal_names) - set(old.signal_names):
        if name in recast:
            found = [set_aside for set_aside in [aside(name, _MAPPED)] if set_aside in kept]
        else:
            found = [name] if name in kept else matching(name, spare)
        names[name] = found[0] if len(found) == 1 else None
    return names


def relearnable(monitor: Monitor, site: Site, archive: Archive) -> set[str]:
    """The channels and groups that can learn again from the store under the site's new settings.

    No movement alarm may stand on them, and the archive must have their signals for long enough.
    """
    settings, kept = site.settings, archive.kept()
    if not (losses := monitor.losses(settings)):
        return set()
    renamed = _aliases(kept, monitor.settings, site)
    stay = same_baseline(monitor.settings, settings)
    alarmed = {alarm.channel for alarm in monitor.alarms() if alarm.category == "movement"}
    for group in monitor.settings.groups:  # a group goes with any of its members
        together = {group.name, *group.channels}
        alarmed |= together if group.name in losses and together & alarmed else set()
    names = set()
    for name in losses.keys() & set(settings.watched) - alarmed:
        channels = [channel for channel in settings.channels if channel.name in settings.owners_in(name)]
        spans = [kept.get(renamed.get(name, name) or "") for name in settings.only(channels).signal_names]
        end = monitor.baseline_end(name) if channels[0].name in stay else None
        if all(spans) and _covers(monitor.learned_for(name), end, channels[0], [span for span in spans if span]):
            names.add(name)
    return names


def _covers(so_far: tuple[int, bool], end: int | None, channel: ChannelSettings, spans: list[Kept]) -> bool:
    """Whether it would be as far with its baseline as it is now, and that would reach past no `end` that it has had."""
    first = max(*(span.first for span in spans), from_datetime(channel.learn_from) if channel.learn_from else -NEVER)
    last = min(*(span.last for span in spans), from_datetime(channel.learn_until) if channel.learn_until else NEVER)
    (learned, is_armed), length = so_far, nanoseconds(channel.learn_for or DEFAULT_LENGTH)
    if end is not None and end - first < min(learned, length) // 2:
        return False
    return last - first >= (length if is_armed and not channel.learn_until else min(learned, length) // 2)
