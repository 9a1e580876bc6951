"""How a site stands, as plain data: for `deformon status`, the alarm topic and notifications."""

import json
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.store.backup import BACKED_UP
from adapters.store.database import reading, size_of
from adapters.store.lock import is_locked
from adapters.store.notes import Notes
from adapters.store.outbox import Outbox
from monitor import Alarm, AlarmChange
from monitor.events import ALARM_TIMES
from monitor.times import MINUTE, iso, spoken

if TYPE_CHECKING:
    from monitor import Monitor

_LOW_DISK_MB = 20
_STALLED = 2 * MINUTE  # without an entry in the journal, which gets a tick every 30 seconds

RESTORED = "restored"  # the kind of the alarm
_INTERNAL = ("amplitude", "family", "number", "account", "remark")  # of an alarm


def _iso(time: int | None) -> str | None:
    return None if time is None else iso(time)


def alarm_json(alarm: Alarm, site: str, change: AlarmChange | None = None) -> dict[str, Any]:
    fields = {
        "class" if key == "category" else key: value for key, value in vars(alarm).items() if key not in _INTERNAL
    }
    news = {"time": iso(change.time), "change": change.change, "calls": change.calls} if change else {}
    return {"site": site} | news | fields | {key: _iso(fields[key]) for key in ALARM_TIMES}


def system_fields(site: str, text: str) -> dict[str, Any]:
    return {"change": "raised", "level": "amber", "class": "system", "message": f"{site}: {text}"}


def system_notice(site: str, text: str) -> str:
    return json.dumps(system_fields(site, text))


def restored_text(made: int) -> str:
    return (
        f"it is a backup of {spoken(made)}, and lacks every reading, alarm and decision since. The structure may have "
        "moved meanwhile: seed the missing readings, and then acknowledge this"
    )


def channels_json(monitor: "Monitor") -> dict[str, Any]:
    site, channels = monitor.settings.site, {}
    for status in monitor.status():
        times = {"last_reading": _iso(status.last_reading), "learn_until": _iso(status.learn_until)}
        channels[status.channel] = {k: v for k, v in vars(status).items() if k not in ("channel", "alarms")} | times
        channels[status.channel]["datum"] = monitor.datum_of(status.channel)
    alarms = [alarm_json(alarm, site) for alarm in monitor.alarms()]
    return {"site": site, "channels": channels, "alarms": alarms, "readings_set_aside": monitor.set_aside}


def site_status(folder: Path) -> dict[str, Any]:
    running = is_locked(folder)
    with reading(folder) as database:
        notes = Notes(database)
        worked = notes.last_clock
        problems = list((notes.fact("problems") or {}).values()) if running else []
        if (free := shutil.disk_usage(folder).free / 1e6) < _LOW_DISK_MB:
            problems.append(f"the disk is full, or nearly: {free:.0f} MB are free")
        if made := notes.fact(BACKED_UP):
            problems.append(f"the store: {restored_text(made)}")
        aside = [{"time": iso(clock), "source": source, "reason": why} for clock, source, why in notes.last_set_aside()]
        return (notes.fact("status") or {"site": "", "channels": {}, "alarms": [], "readings_set_aside": {}}) | {
            "running": running,
            "alive": running and abs(time.time_ns() - (worked or 0)) < _STALLED,
            "last_worked": _iso(worked),
            "problems": problems,
            "warnings": list((notes.fact("warnings") or {}).values()),
            "counters": notes.counters(),
            "judging_again": sorted({name for _, name, _, _ in notes.waiting_revisions()}),
            "outbox": Outbox(database).waiting(),
            "last_set_aside": aside,
            "store_mb": round(size_of(database) / 1e6, 1),
        }
