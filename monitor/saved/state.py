"""From working objects to plain data in today's schema, and back from that of any version."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor.errors import StateError
from monitor.intake.intake import Intake
from monitor.learning.fitted import BaselineError, Fitted
from monitor.saved import schema
from monitor.saved.bindings import working
from monitor.saved.migrations import Subject, migrated
from monitor.saved.plain import READING
from monitor.saved.schema import VERSION
from monitor.settings import Settings
from monitor.site.live import LiveFeed
from monitor.site.pipeline import Pipeline
from monitor.site.schedule import Schedule

SUBJECTS: dict[Subject, Any] = {
    "site": schema.Site,
    "channel": schema.ChannelPart,
    "group": schema.Group,
    "settings": schema.Settings,
    "action": schema.Action,
    "fit": schema.Fitted,
    "history": schema.History,
    "alarm change": schema.AlarmChange,
    "batch test": schema.BatchTest,
    "refit": schema.Refitted,
    "ledger entry": schema.ActionTaken,
}


@cache
def _adapter(subject: Subject) -> TypeAdapter[Any]:
    return TypeAdapter(SUBJECTS[subject])


def to_plain(subject: Subject, value: Any) -> Any:
    adapter = _adapter(subject)
    return adapter.dump_python(adapter.validate_python(value, by_name=True), mode="json", by_alias=True)


def from_plain(subject: Subject, plain: Any, version: int = VERSION) -> Any:
    return working(_record(subject, plain, version))


def _record(subject: Subject, plain: Any, version: int) -> Any:
    try:
        return _adapter(subject).validate_python(migrated(subject, plain, version), context=READING)
    except ValidationError as error:
        raise StateError(f"the stored {subject} is damaged{_cause(error)}") from None


def _cause(error: ValidationError) -> str:
    """An unknown key comes first, since a renamed one is also missing."""
    first = min(error.errors(), key=lambda fault: (fault["type"] != "extra_forbidden", -len(fault["loc"])))
    path, cause = list(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    if first["type"] in ("missing", "extra_forbidden"):
        cause = f'the key "{path.pop()}" is {"missing" if first["type"] == "missing" else "unknown"}'
    return f" at {'.'.join(path)}: {cause}" if path else f": {cause}"


def fit_to_plain(fit: Fitted | BaselineError) -> Any:
    return str(fit) if isinstance(fit, BaselineError) else to_plain("fit", fit)


def fit_from_plain(plain: Any, version: int) -> Fitted | BaselineError:
    fit: Fitted | BaselineError = BaselineError(plain) if isinstance(plain, str) else from_plain("fit", plain, version)
    return fit


def to_parts(live: LiveFeed) -> Iterator[dict[str, Any]]:
    """The site first and then each channel, so that a large site need not be held twice."""
    pipeline = live.pipeline
    site = {
        "settings": pipeline.settings,
        "drivers": pipeline.intake.drivers,
        "inputs": pipeline.intake.inputs,
        "calculations": pipeline.intake.calculations,
        "driver_alarms": pipeline.driver_alarms,
        "incidents": pipeline.open_incidents,
        "sequencer": live.sequencer,
        "schedule": pipeline.schedule.actions,
        "latest": pipeline.latest,
        "clock": pipeline.clock,
        "listening_since": live.listening_since,
        "set_aside": pipeline.set_aside,
        "decisions": pipeline.decisions,
        "site_alarms": pipeline.site_alarms,
        "shapes": pipeline.shapes,
    }
    yield {"version": VERSION, "site": to_plain("site", site)}
    for name, channel in pipeline.channels.items():
        yield to_plain("channel", {"response": pipeline.intake.responses[name], "channel": channel})
    for group in pipeline.groups.values():
        yield to_plain("group", group)


def _head(head: Any) -> tuple[schema.Site, int]:
    if not isinstance(head, dict) or not isinstance(version := head.get("version"), int) or version < 1:
        raise StateError("this is no saved state of deformon")
    if version > VERSION:
        raise StateError(f"the state has format {version}, from a newer deformon; this one reads up to {VERSION}")
    if unknown := head.keys() - {"version", "site"}:
        raise StateError(f'the state is damaged: the key "{min(unknown)}" is unknown')
    return _record("site", head.get("site"), version), version


def from_parts(saved: Iterable[Any]) -> LiveFeed:
    parts = iter(saved)
    site, version = _head(next(parts, None))
    if list(site.drivers) != site.settings.driver_names:
        raise StateError("the state is damaged: a driver is missing")
    return LiveFeed(_pipeline(site, site.settings, parts, version), working(site.sequencer), site.listening_since)


def part_from(saved: Callable[[int], Any], wanted: Settings) -> Pipeline:
    """Only the channels and groups of those settings. `saved` gives the item of a saved state with that index."""
    site, version = _head(saved(0))
    watched, whole = set(wanted.watched), site.settings
    settings = whole.only(channel for channel in whole.channels if channel.name in watched)
    actions = tuple(whole.aimed(action) for action in whole.actions if whole.concerns(action, settings))
    indexes = [whole.watched.index(name) + 1 for name in settings.watched]
    site.incidents, site.schedule = {}, [whole.aimed(action) for action in site.schedule]
    return _pipeline(site, settings.model_copy(update={"actions": actions}), map(saved, indexes), version)


def _pipeline(site: schema.Site, settings: Settings, parts: Iterator[Any], version: int) -> Pipeline:
    responses, channels = {}, {}
    for of_the_site, plain in zip(settings.channels, parts, strict=False):
        part: schema.ChannelPart = _record("channel", plain, version)
        if part.channel.settings == of_the_site:  # as it is unless a stage has changed its limits. One copy will do
            part.channel.settings = of_the_site
        name = part.channel.settings.name
        responses[name], channels[name] = working(part.response), working(part.channel)
    if list(channels) != [channel.name for channel in settings.channels]:
        raise StateError("the state is damaged: a channel is missing")
    groups = [from_plain("group", plain, version) for plain in parts]
    if tuple(group.settings for group in groups) != settings.groups:
        raise StateError("the state is damaged: a group is missing")
    return Pipeline(
        settings,
        Intake(settings, working(site.drivers), responses, working(site.inputs), working(site.calculations)),
        channels,
        working(site.driver_alarms),
        Schedule(site.schedule),
        site.latest,
        site.clock,
        site.set_aside,
        {group.settings.name: group for group in groups},
        working(site.incidents),
        working(site.decisions),
        working(site.site_alarms),
        working(site.shapes),
    )
