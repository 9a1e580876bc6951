"""`deformon check`: try everything that the daemon will need, beside it and without disturbing it."""

import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from adapters.daemon import heartbeat
from adapters.daemon.announcer import will_of
from adapters.daemon.changes import relearnable
from adapters.errors import InputError
from adapters.influx.lines import Lines
from adapters.mqtt.client import Connection, own_topic
from adapters.mqtt.payloads import Decoder
from adapters.notify import sending
from adapters.site import HeartbeatSection, InfluxSection, MqttSection, NotifySection, Site, WatchSection
from adapters.store.archive import Archive
from adapters.store.database import NAME, reading
from adapters.store.lock import require_fit_place
from adapters.store.reader import load_monitor, require_own_store
from monitor import StateError

_FILES_TRIED = 20
_TEST = {"change": "test", "class": "system", "level": "yellow", "calls": True}


def check(site: Site, test_alarm: bool, listen: float) -> Iterator[tuple[str, str | Exception]]:
    """Each part's name, and what was found or what went wrong."""
    name = site.site.name
    notice = {"site": name, "message": f"{name}: this is a test of deformon's alarms. Nothing has moved."} | _TEST
    steps: dict[str, Callable[[], str]] = {"store": partial(_store, site)}
    steps |= {"mqtt": partial(_mqtt, site, site.mqtt, notice if test_alarm else None, listen)} if site.mqtt else {}
    steps |= {"watch": partial(_watch, site, site.watch)} if site.watch else {}
    steps |= {"influx": partial(_influx, site.influx, name)} if site.influx else {}
    steps |= {
        f"notify {people.name}": partial(_notify, people, name, notice if test_alarm else None)
        for people in site.notify
    }
    steps |= {"heartbeat": partial(_heartbeat, site.heartbeat)} if site.heartbeat else {}
    steps |= {"test alarm": _nobody_to_tell} if test_alarm and not (site.notify or site.mqtt) else {}
    yield "settings", f"{len(site.settings.channels)} channel(s), reading {', '.join(site.settings.signal_names[:12])}"
    for part, step in steps.items():
        try:
            yield part, step()
        except (InputError, OSError) as error:
            yield part, error


def _nobody_to_tell() -> str:
    raise InputError("nobody would hear of an alarm, since the site file has no [[notify]] and no [mqtt]")


def _store(site: Site) -> str:
    require_fit_place(folder := site.site.state_dir)
    if not (folder / NAME).exists():
        if not os.access(next(parent for parent in (folder, *folder.resolve().parents) if parent.exists()), os.W_OK):
            raise InputError(f"{folder} cannot be written by this user")
        return f"will be made in {folder}"
    with reading(folder) as database:
        monitor = load_monitor(database, folder)
        again = relearnable(monitor, site, Archive(database)) if monitor else set()
    if monitor:
        require_own_store(monitor.settings, site)
        try:
            monitor.reconfigure(site.settings, again)
        except StateError as error:
            raise InputError(str(error)) from None
    return f"{folder / NAME} opens, and fits these settings" + (
        f"; to learn again from it: {', '.join(sorted(again))}" if again else ""
    )


def _mqtt(site: Site, settings: MqttSection, notice: dict[str, object] | None, listen: float) -> str:
    connection = Connection(settings, f"deformon-check-{os.urandom(4).hex()}", will_of(site.site.name))
    signals = site.settings.signal_names
    decoder = Decoder(signals, settings.map, site.site.zone)
    try:
        connection.wait_for()
        if notice:
            connection.wait_for(connection.publish(own_topic(site.site.name, "alarm"), json.dumps(notice)))
        deadline, unheard, count, fault = time.monotonic() + listen, set(signals), 0, ""
        while unheard and time.monotonic() < deadline:
            connection.acknowledge(messages := connection.poll(0.1))
            for message in (message for message in messages if not message.retained):
                decoded = decoder.decode(message.topic, message.payload, message.arrival)
                count += 1
                unheard -= {name for name, _, _ in decoded.readings + decoded.unstamped}
                fault = f" On {message.topic!r}: {decoded.fault}." if decoded.fault else fault
    finally:
        connection.close()
    if listen and unheard:
        raise OSError(
            f"{count} message(s) came in {listen:g} s, but none with {', '.join(sorted(unheard)[:12])}.{fault} "
            "Check the topics, the mapping, and that the broker lets this user read"
        )
    heard = "; every signal was heard" if listen else ""
    sent = "; sent a test alarm" if notice else ""
    return f"connected and subscribed{heard}{sent}" + "".join(
        f". Warning: {shortfall}" for shortfall in connection.shortfalls.values()
    )


def _watch(site: Site, settings: WatchSection) -> str:
    from adapters.files.campaign import read_campaign
    from adapters.files.following import listed

    paths = sorted(
        {path for pattern in settings.files for path in listed(pattern, site.site.state_dir)},
        key=lambda file: file.stat().st_mtime,
    )
    if not paths:
        return "its folders are there, with no file yet"
    used, _ = read_campaign(paths[-_FILES_TRIED:], site.site, site.file).sorted_by_use(
        names := site.settings.signal_names
    )
    unfound = f"; not in them: {', '.join(missing[:12])}" if (missing := sorted(set(names) - used.keys())) else ""
    return f"{len(paths)} file(s), and the latest {min(len(paths), _FILES_TRIED)} can be read{unfound}"


def _influx(settings: InfluxSection, site: str) -> str:
    from adapters.influx.writer import Writer

    if rejected := Writer(settings).write([Lines(site, "check").heartbeat({"connected": 1}, time.time_ns())]):
        raise OSError(f"it refused a point: {rejected[0][1]}")
    return "wrote a point"


def _heartbeat(settings: HeartbeatSection) -> str:
    """Check the address without fetching it, which would tell the service that the daemon lives."""
    heartbeat.address_of(settings)
    return "the address is valid, and was not fetched"


def _notify(settings: NotifySection, site: str, notice: dict[str, object] | None) -> str:
    if fault := sending.send(settings, site, [notice] if notice else []):
        raise OSError(fault)
    return "sent a test alarm" if notice else "the address is valid; --test-alarm sends to it"
