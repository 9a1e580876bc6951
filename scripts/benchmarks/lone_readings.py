"""What a reading costs that comes in a message of its own: at 1,000 channels, and at 10 under the same message rate.

python -m scripts.benchmarks.lone_readings [--minutes 3] [--drivers 2] [--channels 10 1000]

Every channel is armed, with a full history and times of its own, and InfluxDB takes the results. Where snapshots are
rarer than this run is long, the one at its end is counted by the share that each reading bears of it.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from adapters.cantilever import simulate
from adapters.daemon.opening import open_engine
from adapters.daemon.snapshots import SNAPSHOT_BYTES_A_READING
from adapters.journal.entries import Entry
from adapters.site import load_site
from adapters.store.database import connect
from adapters.store.notes import Notes
from monitor import Monitor
from monitor.times import MINUTE, SECOND
from scripts.servers import Broker, Daemon, Influx

RATE = 1000 / 60  # messages a second
PAST = 68_000  # readings, which leave a history just short of its next thinning
DRIVERS = ("t_top", "t_bottom")


def _arm(site, times, columns):
    """One channel is fitted, and the others are copies of it."""
    settings = site.settings
    one = Monitor(settings.only(settings.channels[:1]))
    one.feed(times, {"c0": columns["deflection"]} | {name: columns[name] for name in settings.driver_names})
    head, part = one.save()
    head["site"]["settings"], text = Monitor(settings).save()[0]["site"]["settings"], json.dumps(part)
    copies = (json.loads(text.replace('"c0"', f'"{channel.name}"')) for channel in settings.channels)
    with open_engine(site) as engine, engine.transaction():
        engine.monitor = Monitor.restore((part for parts in ([head], copies) for part in parts), defer_fits=True)
        engine.record(Entry("resume", time.time_ns()))


def _send(client, names, drivers, readings, seconds):
    """Returns how many were sent. The drivers come once a minute."""
    started, rng = time.monotonic(), np.random.default_rng(0)
    for turn in range(round(seconds * RATE)):
        time.sleep(max(started + turn / RATE - time.monotonic(), 0))
        now = time.time_ns()
        values = {name: value + rng.normal(0, 0.02) for name, value in readings(now).items()}
        if turn % round(60 * RATE) == 0:
            client.publish("bench/weather", json.dumps({"time": now} | {name: values[name] for name in drivers}), 1)
        name = names[turn % len(names)]
        client.publish(f"bench/{name}", json.dumps({"time": now, name: values["deflection"] + rng.normal(0, 0.2)}), 1)
    return round(seconds * RATE)


def measure(folder, influx, count, drivers, minutes):
    names, times = [f"c{number}" for number in range(count)], time.time_ns() + MINUTE * np.arange(-PAST, 60)
    columns = simulate(times)

    def readings(now):
        return {name: float(np.interp(now, times, column)) for name, column in columns.items()}

    with Broker(folder / "broker") as broker:
        tables = "".join(
            f'[[channel]]\nresponse = "{name}"\ndrivers = {drivers}\nlearn_for = "30d"\n' for name in names
        )
        (folder / "site.toml").write_text(
            f'[site]\nname = "bench"\n{tables}[mqtt]\nport = {broker.port}\ntopics = ["bench/#"]\n'
            f'[influx]\nurl = "{influx.url}"\ndatabase = "bench"\n'
        )
        _arm(load_site(folder / "site.toml"), times[:PAST], {name: column[:PAST] for name, column in columns.items()})
        with Daemon(folder / "site.toml") as daemon:
            daemon.wait_online(broker, 600)
            process, client = psutil.Process(daemon.process.pid), broker.client()

            def used():
                return np.array([process.io_counters().write_bytes, sum(process.cpu_times()[:2])])

            _send(client, names, drivers, readings, 10)
            before = used()
            sent = _send(client, names, drivers, readings, 60 * minutes)
            running = used()
            peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            process.terminate()
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
            ending, status = used() - running, daemon.status()
    with closing(connect(folder / "state", write=False)) as database:
        between = Notes(database).fact("snapshot size") / SNAPSHOT_BYTES_A_READING
    share = 1 / between if between > sent else 0
    assert status["counters"]["readings"] >= sent
    assert all(
        channel["state"] != "learning" and channel["flag"] != "no_driver" for channel in status["channels"].values()
    )
    written, seconds = (running - before) / sent + ending * share
    print(
        f"{count:,} channels: {written / 1000:.2f} kB and {seconds * SECOND / 1e6:.2f} ms a reading, of which "
        f"a later snapshot {ending[0] * share / 1000:.2f} kB; a peak of {peak / 1024:.0f} MB"
    )
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--drivers", type=int, choices=(0, 1, 2), default=2)
    parser.add_argument("--channels", type=int, nargs="+", default=[10, 1000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Influx(Path(scratch, "influx")) as server:
        server.query("CREATE DATABASE bench")
        used = [*DRIVERS[: given.drivers]]
        costs = [
            measure(Path(scratch, str(channel)), server, channel, used, given.minutes) for channel in given.channels
        ]
    print(f"processor time at {given.channels[-1]:,} channels: {costs[-1] / costs[0]:.2f} times that at the first")
