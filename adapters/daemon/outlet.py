"""What the daemon has to say, put in the outbox for InfluxDB, the alarm topic and people."""

import json
import logging
from collections.abc import Sequence
from itertools import islice
from sqlite3 import Connection
from typing import Any
from urllib.parse import urlencode

from adapters.daemon.on_call import OnCall, sink_of, told_of_problems
from adapters.daemon.status import alarm_json, system_notice
from adapters.influx.lines import Lines
from adapters.site import Site
from adapters.store.database import transaction
from adapters.store.inputs import Inputs
from adapters.store.notes import Notes
from adapters.store.outbox import HISTORY, INFLUX, MQTT, Outbox
from adapters.store.results import Results
from monitor import ActionTaken, Alarm, AlarmChange, BaselineEnded, Event, Monitor, Refitted
from monitor.times import to_datetime

log = logging.getLogger(__name__)

_LINES_IN_A_PARCEL = 2000


class Outlet:
    def __init__(self, site: Site, database: Connection, monitor: Monitor) -> None:
        self._site, self._database, self._monitor = site, database, monitor
        self._notes, self._inputs = Notes(database), Inputs(database)
        self._on_call = OnCall(site.notify, self._notes, self._send)

    def _send(self, sink: str, body: str, size: int = 1) -> None:
        Outbox(self._database).add(sink, self._inputs.last, body, size)

    def publish(self, events: Sequence[Event], is_past: bool) -> None:
        """To InfluxDB, inside a transaction."""
        if self._site.influx and events:
            lines = Lines(self._site.site.name, transitions=Results(self._database).transitions).of(events)
            while parcel := list(islice(lines, _LINES_IN_A_PARCEL)):
                self._send(HISTORY if is_past else INFLUX, "\n".join(parcel), len(parcel))

    def announce(self, event: AlarmChange | ActionTaken | BaselineEnded | Refitted, now: int) -> None:
        """Log the event, and queue an alarm's change for the broker and for people. Call it inside a transaction."""
        if isinstance(event, ActionTaken | Refitted):
            log.info("%s", event.message)
        elif isinstance(event, BaselineEnded):
            log.info("%s: %s", event.channel, event.problem or "the baseline is fitted, and the channel is watched")
        else:
            log.log(logging.WARNING if event.calls else logging.INFO, "%s: %s", event.change, event.alarm.message)
            notice = self._notice(event.alarm, event)
            if self._site.mqtt:
                self._send(MQTT, json.dumps(notice))
            self._on_call.tell(event, notice, now, self._monitor.stands(event.alarm.incident))

    def _notice(self, alarm: Alarm, change: AlarmChange | None = None) -> dict[str, Any]:
        local = to_datetime(change.time if change else alarm.raised).astimezone(self._site.site.zone)
        beside = {"value": self._monitor.last_value(alarm.channel), "local_time": f"{local.day} {local:%B %Y %H:%M %Z}"}
        if console := self._site.console:
            beside["link"] = f"{console.url}/alarm?{urlencode({'site': self._site.site.name, 'id': alarm.id})}"
        return alarm_json(alarm, self._site.site.name, change) | beside

    def remind(self, now: int) -> None:
        standing = self._monitor.alarms() if self._site.notify else []
        with transaction(self._database):
            self._on_call.remind(standing, self._notice, now)

    def warn(self, warnings: dict[str, str]) -> None:
        """Store the warnings that stand, for `status`, and tell people of each new one once."""
        if warnings != (known := self._notes.fact("warnings") or {}):
            with transaction(self._database):
                self._notes.state("warnings", warnings)
                for text in (text for name, text in warnings.items() if known.get(name) != text):
                    log.warning("%s", text)
                    for people in told_of_problems(self._site.notify):
                        self._send(sink_of(people), system_notice(self._site.site.name, text))
