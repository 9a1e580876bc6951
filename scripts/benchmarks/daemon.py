"""The daemon's intake beside a bare subscriber's, its memory with 100 channels, and an alarm's delay during fits.

python -m scripts.benchmarks.daemon [intake] [memory]

Set MOSQUITTO to a build of 2.0.12 or later: earlier ones do not hold the in-flight window, which flatters intake.
"""

import json
import signal
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from adapters.cantilever import simulate
from monitor.times import DAY, MINUTE, iso
from scripts.servers import Broker, Daemon, Influx, wait_until

START, STEP = 1_577_836_800 * 10**9, 10 * MINUTE
BASELINE, BACKLOG = 3000, 100_000
BACKLOGS = (110_000, MINUTE), (BASELINE, STEP)  # the readings of the baseline before each, and their interval
CHANNELS, ROWS, LONG_BASELINE = 100, 15_000, 4380  # just under the size at which a baseline is thinned


def _site(folder, broker, influx, channels, until, mqtt=""):
    tables = "".join(
        f'[[channel]]\nresponse = "{name}"\ndrivers = ["t_top", "t_bottom"]\nlearn_until = {iso(START + end * STEP)}\n'
        for name, end in zip(channels, until, strict=True)
    )
    (folder / "site.toml").write_text(
        f'[site]\nname = "bench"\n{tables}[mqtt]\nport = {broker.port}\ntopics = ["bench/#"]\n{mqtt}\n'
        f'[influx]\nurl = "{influx.url}"\ndatabase = "bench"\n'
    )
    return folder / "site.toml"


def _messages(times, columns):
    rows = zip(map(iso, times.tolist()), *(column.tolist() for column in columns.values()), strict=True)
    return [json.dumps(dict(zip(("time", *columns), row, strict=True))).encode() for row in rows]


def _bare(broker, version, count):
    """Messages a second of a subscriber that only counts. With no count, it just opens its session."""
    client = paho.Client(
        paho.CallbackAPIVersion.VERSION2, "bare", None if version == "5" else False, protocol=5 if version == "5" else 4
    )
    properties, seen = Properties(PacketTypes.CONNECT), []
    properties.SessionExpiryInterval, properties.ReceiveMaximum = 3600, 1000
    client.on_message = lambda *_: seen.append(time.monotonic()) or (len(seen) == count and client.disconnect())
    client.on_connect = lambda *_: count or client.subscribe("bench/#", 1)
    client.on_subscribe = lambda *_: client.disconnect()
    client.connect(
        "127.0.0.1", broker.port, **({"clean_start": False, "properties": properties} if version == "5" else {})
    )
    client.loop_forever()
    return count and count / (seen[-1] - seen[0])


def _has_read(message):
    last = json.loads(message)["time"]
    return lambda status: (
        all(channel["last_reading"] == last for channel in status["channels"].values()) and status["channels"]
    )


def intake(folder, influx, version, baseline, step):
    """Where the backlog is longer than the baseline, refits fall due within it, and the readings wait for them."""
    times = START + step * np.arange(baseline + 10 + BACKLOG)
    messages = _messages(times, simulate(times))
    with Broker(folder / "broker", "allow_anonymous true\nmax_inflight_messages 1000") as broker:
        site = _site(
            folder, broker, influx, ["deflection"], [baseline * step // STEP], f'version = "{version}"\nreorder = "1s"'
        )
        with Daemon(site) as daemon:
            daemon.wait_online(broker)
            broker.publish("bench/logger", messages[:-BACKLOG])
            daemon.wait_for(lambda now: now["channels"]["deflection"]["state"] == "healthy", "the baseline")
            daemon.stop()
            _bare(broker, version, 0)
            broker.publish("bench/logger", messages[-BACKLOG:])
            bare, before = _bare(broker, version, BACKLOG), daemon.status()["counters"]["messages"]
            listener = broker.client("deformon/+/status")
            daemon.start()
            wait_until(
                lambda: b"online" in b"".join(message.payload for message in listener.heard), "the daemon", pause=0.002
            )
            started = time.monotonic()
            status = daemon.wait_for(_has_read(messages[-1]), "the backlog", 600)
            ours = (status["counters"]["messages"] - before) / (time.monotonic() - started)
    print(
        f"MQTT {version}, {BACKLOG * step // DAY} days: "
        f"{ours:,.0f} messages a second to the outbox; bare paho {bare:,.0f}; ratio {ours / bare:.2f}"
    )


def _megabytes(daemon, key):
    return (
        next(int(line.split()[1]) for line in Path(f"/proc/{daemon.process.pid}/status").open() if key in line) / 1024
    )


def memory(folder, influx):
    """Channel 0 is armed early. It is given a step just as the other 99 baselines end, and their fits begin."""
    times, rng = START + STEP * np.arange(ROWS), np.random.default_rng(0)
    columns, names = simulate(times), [f"c{number}" for number in range(CHANNELS)]
    healthy = columns.pop("deflection")
    columns |= {name: (healthy + rng.normal(0, 0.3, ROWS)).round(3) for name in names}
    columns["c0"][LONG_BASELINE + 20 :] += 20
    messages = _messages(times, columns)
    with Broker(folder / "broker") as broker:
        site = _site(folder, broker, influx, names, [2000] + [LONG_BASELINE] * (CHANNELS - 1))
        with Daemon(site) as daemon:
            daemon.wait_online(broker)
            broker.publish("bench/logger", messages[: LONG_BASELINE + 10])
            daemon.wait_for(_has_read(messages[LONG_BASELINE + 9]), "the baselines", 600)
            listener, started = broker.client("deformon/+/alarm"), time.monotonic()
            broker.publish("bench/logger", messages[LONG_BASELINE + 10 : LONG_BASELINE + 30])
            wait_until(
                lambda: any(b"c0-movement" in message.payload for message in listener.heard), "the alarm", pause=0.01
            )
            waiting = sum(channel["state"] == "learning" for channel in daemon.status()["channels"].values())
            print(f"an alarm took {time.monotonic() - started:.1f} s, 5 s of it `reorder`, with {waiting} fits to do")
            daemon.wait_for(lambda now: all(c["state"] != "learning" for c in now["channels"].values()), "fits", 3000)
            for rows in np.array_split(np.arange(LONG_BASELINE + 30, ROWS), 5):
                broker.publish("bench/logger", messages[rows[0] : rows[-1] + 1])
                daemon.wait_for(_has_read(messages[rows[-1]]), "the readings", 600)
                status = daemon.wait_for(lambda now: not now["outbox"], "InfluxDB to have them", 600)
                readings, store = status["counters"]["readings"], status["store_mb"]
                print(
                    f"{readings:,} readings: {_megabytes(daemon, 'VmRSS'):.0f} MB; "
                    f"a store of {store} MB, or {store * 1e6 / readings:.0f} bytes a reading"
                )
            print(f"peak with {CHANNELS} channels: {_megabytes(daemon, 'VmHWM'):.0f} MB")
            daemon.stop(signal.SIGTERM)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Influx(Path(scratch, "influx")) as database:
        database.query("CREATE DATABASE bench")
        for part in sys.argv[1:] or ("intake", "memory"):
            for protocol, case in product(("5", "3.1.1"), BACKLOGS) if part == "intake" else ():
                intake(Path(scratch, f"{protocol} {case[0]}"), database, protocol, *case)
            if part == "memory":
                memory(Path(scratch, part), database)
