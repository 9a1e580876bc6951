"""A site's status, as `deformon status` prints it."""

from collections.abc import Iterator
from typing import Any

from monitor.figures import amount, figure

_COUNTS = {"Counted": "counters", "Readings set aside": "readings_set_aside", "To deliver": "outbox"}


def status_text(status: dict[str, Any]) -> str:
    channels = [line for name, channel in status["channels"].items() for line in _channel(name, channel)]
    return "\n".join([*_daemon(status), "", *channels, *_alarms(status["alarms"]), "", *_store(status)])


def _daemon(status: dict[str, Any]) -> Iterator[str]:
    if status["running"] and status["alive"]:
        yield f"{status['site']}: the daemon is running."
    else:
        fault = f"has done nothing since {status['last_worked']}" if status["running"] else "is NOT running"
        yield f"{status['site']}: the daemon {fault}, so nothing is watched; this is its last state."
    yield from (f"Problem: {text}" for text in status["problems"])
    if status["judging_again"]:
        yield f"Waiting to be judged again: {', '.join(status['judging_again'])}"
    yield from (f"Warning: {text}" for text in status["warnings"])


def _channel(name: str, channel: dict[str, Any]) -> Iterator[str]:
    """A store that an earlier release left lacks some of the keys."""
    unit, facts = channel["unit"], [channel["state"]]
    if channel["state"] == "learning" and channel["learn_until"]:
        facts = [f"learning until {channel['learn_until']} at the earliest"]
    last = channel["last_reading"]
    facts.append(f"last reading {last} ({channel['flag']})" if last else "no reading yet")
    if channel.get("velocity") is not None:
        facts.append(f"velocity {amount(channel['velocity'], channel['velocity_error'], f'{unit} a year')}")
    yield f"{name}: {'; '.join(facts)}"
    if channel.get("movement") is not None:
        facts = [f"{figure(channel['movement'], '+')} {unit} from its datum"]
        if channel["stage"]:
            facts.append(f"in the stage {channel['stage']}")
        if channel["designed"] is not None:
            facts.append(f"the design allows {channel['designed']:+g} {unit}")
        yield f"  {'; '.join(facts)}"
    if channel.get("noticed"):
        yield f"  {channel['noticed']}"


def _alarms(alarms: list[dict[str, Any]]) -> Iterator[str]:
    incidents: dict[str, list[dict[str, Any]]] = {}
    for alarm in alarms:
        incidents.setdefault(alarm.get("incident", alarm["id"]), []).append(alarm)
    for name, members in incidents.items():
        yield ""
        if [name] != [member["id"] for member in members]:
            yield f"Incident {name}, with one likely cause:"
        for alarm in members:
            by = f" by {who}" if alarm["state"] == "acknowledged" and (who := alarm.get("acknowledged_by")) else ""
            yield f"{alarm['id']} ({alarm['level']}, {alarm['state']}{by}, since {alarm['raised']})"
            yield f"  {alarm['message']}"


def _store(status: dict[str, Any]) -> Iterator[str]:
    for title, key in _COUNTS.items():
        if status[key]:
            yield f"{title}: {', '.join(f'{name} {count:,}' for name, count in status[key].items())}"
    for message in status["last_set_aside"]:
        yield f"Set aside at {message['time']}, from {message['source']!r}: {message['reason']}"
    yield f"The store holds {status['store_mb']} MB."
