"""How a site stands, as plain data: for `deformon status`, the alarm topic and notifications."""

import json
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.store.database import BACKED_UP, is_locked, reading, size_of
from adapters.store.notes import Notes
from adapters.store.outbox import Outbox
from monitor import Alarm, AlarmChange
from monitor.events import ALARM_TIMES
from monitor.figures import amount, figure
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


def status_text(status: dict[str, Any]) -> str:
    running = "is running" if status["running"] else "is NOT running, so nothing is watched; this is its last state"
    if status["running"] and not status["alive"]:
        running = f"has done nothing since {status['last_worked']}, so nothing is watched; this is its last state"
    lines = [f"{status['site']}: the daemon {running}.", *(f"Problem: {text}" for text in status["problems"])]
    lines += [f"Waiting to be judged again: {', '.join(status['judging_again'])}"] if status["judging_again"] else []
    lines += [*(f"Warning: {text}" for text in status["warnings"]), ""]
    for name, channel in status["channels"].items():
        until = (
            f" until {channel['learn_until']} at the earliest"
            if channel["state"] == "learning" and channel["learn_until"]
            else ""
        )
        last = (
            f"last reading {channel['last_reading']} ({channel['flag']})"
            if channel["last_reading"]
            else "no reading yet"
        )
        lines.append(f"{name}: {channel['state']}{until}; {last}")
        if channel.get("velocity") is not None:
            lines[-1] += (
                f"; velocity {amount(channel['velocity'], channel['velocity_error'], channel['unit'] + ' a year')}"
            )
        if channel.get("movement") is not None:
            lines.append(f"  {figure(channel['movement'], '+')} {channel['unit']} from its datum")
            lines[-1] += f"; in the stage {channel['stage']}" if channel["stage"] else ""
            lines[-1] += (
                "" if channel["designed"] is None else f"; the design allows {channel['designed']:+g} {channel['unit']}"
            )
        if channel.get("noticed"):
            lines.append(f"  {channel['noticed']}")
    incidents: dict[str, list[dict[str, Any]]] = {}
    for alarm in status["alarms"]:
        incidents.setdefault(alarm.get("incident", alarm["id"]), []).append(alarm)
    for name, members in incidents.items():
        lines += (
            [""] if [name] == [member["id"] for member in members] else ["", f"Incident {name}, with one likely cause:"]
        )
        for alarm in members:
            by = f" by {who}" if alarm["state"] == "acknowledged" and (who := alarm.get("acknowledged_by")) else ""
            lines += [
                f"{alarm['id']} ({alarm['level']}, {alarm['state']}{by}, since {alarm['raised']})",
                f"  {alarm['message']}",
            ]
    lines.append("")
    for title, key in (("Counted", "counters"), ("Readings set aside", "readings_set_aside"), ("To deliver", "outbox")):
        if status[key]:
            lines.append(f"{title}: {', '.join(f'{name} {count:,}' for name, count in status[key].items())}")
    lines += [
        f"Set aside at {message['time']}, from {message['source']!r}: {message['reason']}"
        for message in status["last_set_aside"]
    ]
    return "\n".join([*lines, f"The store holds {status['store_mb']} MB."])
