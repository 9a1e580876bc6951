"""How a site stands, by what its daemon has stated in the store. That takes no replay of the journal."""

from dataclasses import fields, replace
from datetime import datetime
from functools import cached_property
from sqlite3 import Connection
from typing import Any

from pydantic import TypeAdapter

from adapters.store.notes import Notes
from adapters.store.results import Results
from adapters.summary.channel_result import latest_alarms, owned_by
from monitor import Alarm, ChannelSettings, Monitor, Settings
from monitor.events import ALARM_TIMES
from monitor.learned import Learned
from monitor.saved.schema import VERSION
from monitor.saved.state import from_plain, to_plain
from monitor.site.group import whole_settings
from monitor.status import Status
from monitor.times import from_datetime

_SETTINGS = "settings"
_LEARNED = TypeAdapter[Learned | None](Learned | None)
_TIMES = (*ALARM_TIMES, "last_reading", "learn_until")


def state_settings(notes: Notes, settings: Settings) -> None:
    notes.state(_SETTINGS, {"format": VERSION, "settings": to_plain("settings", settings)})


def state_learned(notes: Notes, monitor: Monitor, name: str) -> None:
    notes.state(f"learned {name}", _LEARNED.dump_python(monitor.learned(name), mode="json"))


def unstated(notes: Notes, monitor: Monitor) -> set[str]:
    """The models that the store says nothing of yet."""
    return {name for name in monitor.histories if not notes.has_fact(f"learned {name}")}


class StoredStatus:
    """It answers as the `Monitor` would."""

    def __init__(self, database: Connection) -> None:
        self._database, self._notes = database, Notes(database)
        stated = self._notes.fact(_SETTINGS)
        self.settings: Settings = from_plain("settings", stated["settings"], stated["format"])
        self._status = self._notes.fact("status")
        self.uncalculated: dict[str, int] = {}

    @staticmethod
    def is_in(database: Connection) -> bool:
        return Notes(database).has_fact(_SETTINGS) and Notes(database).has_fact("status")

    @cached_property
    def owners(self) -> dict[str, set[str]]:
        return owned_by(self.settings)

    @cached_property
    def every_alarm(self) -> dict[str, Alarm]:
        """Those that stand have the figures of the latest reading."""
        told = {alarm.id: alarm for alarm in latest_alarms(Results(self._database).changes(), ())}
        stated = (stated_alarm for stated_alarm in self._status["alarms"] if stated_alarm["id"] in told)
        return told | {
            stated_alarm["id"]: replace(told[stated_alarm["id"]], **_fields_of(Alarm, stated_alarm))
            for stated_alarm in stated
        }

    def alarms(self) -> list[Alarm]:
        return [
            self.every_alarm[stated_alarm["id"]]
            for stated_alarm in self._status["alarms"]
            if stated_alarm["id"] in self.every_alarm
        ]

    def status(self) -> list[Status]:
        return [
            Status(name, **_fields_of(Status, stated), alarms=[one for one in self.alarms() if one.channel == name])
            for name, stated in self._status["channels"].items()
        ]

    def settings_of(self, channel: str) -> ChannelSettings:
        if group := next((group for group in self.settings.groups if group.name == channel), None):
            return whole_settings(group, self.settings)
        return next(candidate for candidate in self.settings.channels if candidate.name == channel)

    def learned(self, channel: str) -> Learned | None:
        return _LEARNED.validate_python(self._notes.fact(f"learned {channel}"))

    def datum_of(self, channel: str) -> float | None:
        datum: float | None = self._status["channels"][channel].get("datum")
        return datum

    def sample(self, channel: str) -> None:
        """The readings that a model was fitted on are not stated."""

    def earnings(self, channel: str) -> None:
        """Nor is what takes further fits."""


def _fields_of(kind: type[Alarm | Status], stated: dict[str, Any]) -> dict[str, Any]:
    known = {field.name: stated[field.name] for field in fields(kind) if field.name in stated}
    return known | {name: from_datetime(datetime.fromisoformat(known[name])) for name in _TIMES if known.get(name)}
