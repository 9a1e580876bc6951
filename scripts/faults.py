"""Send readings through kills of the daemon, restarts of the broker, a restore and a database outage; lose none.

python -m scripts.faults [--messages 30000] [--kills 20] [--restarts 5] [--version 5]
"""

import argparse
import json
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from adapters.cantilever import Damage, simulate
from monitor.times import MINUTE, iso
from scripts.servers import DEFORMON, Broker, Daemon, Influx, wait_until

START, STEP = 1_704_067_200 * 10**9, 20 * MINUTE


def run(folder, messages, kills, restarts, version="5", seed=0):
    """What was sent and what was found, as figures. Raises AssertionError on any loss or difference."""
    times = START + STEP * np.arange(messages)
    columns = simulate(times, seed, damage=Damage(int(times[messages * 2 // 3]), step=5))
    table = pd.DataFrame({"time": map(iso, times.tolist())} | columns)
    table.to_csv(folder / "readings.csv", index=False)
    with Broker(folder / "broker") as broker, Influx(folder / "influx") as influx:
        influx.query("CREATE DATABASE faults")
        site = folder / "site.toml"
        site.write_text(
            f'[site]\nname = "faults"\n[[channel]]\nresponse = "deflection"\ndrivers = ["t_top", "t_bottom"]\n'
            f"learn_until = {iso(int(times[messages // 4]))}\n"
            f'[mqtt]\nport = {broker.port}\ntopics = ["faults/#"]\nversion = "{version}"\n'
            f'[influx]\nurl = "{influx.url}"\ndatabase = "faults"\n'
        )
        with Daemon(site) as daemon:
            daemon.wait_online(broker)
            faults = ["kill"] * kills + ["restart"] * restarts + ["restore"]
            random.Random(seed).shuffle(faults)
            _publish(table, faults, broker, influx, daemon, random.Random(seed))
            status = daemon.wait_for(
                lambda now: now["channels"]["deflection"]["last_reading"] == table.time.iloc[-1] and not now["outbox"],
                "every reading to be delivered",
                300,
            )
            wait_until(lambda: _count(influx, "observed", "deformation") >= messages, "the last points")
            assert daemon.stop() == 0
        points = pd.DataFrame(influx.query("SELECT * FROM deformation", "faults"))
        changes = pd.DataFrame(influx.query("SELECT * FROM alarm", "faults"))
        assert _count(influx, "value", "driver") == 2 * messages
    assert points.time.tolist() == times.tolist(), "a reading is missing, or there twice"
    assert points.observed.tolist() == table.deflection.tolist()
    subprocess.run([*DEFORMON, "export", site, "--out", folder / "journal.jsonl"], check=True, capture_output=True)
    differences = [_compare(points, changes, folder, source, site) for source in ("readings.csv", "journal.jsonl")]
    return {
        "messages sent": messages,
        "messages received": status["counters"]["messages"],
        "duplicate readings dropped": status["counters"].get("duplicates", 0),
        "points in InfluxDB": len(points),
        "alarms": changes.id.nunique(),
        "largest difference from a replay, mm": max(differences),
    }


def _count(influx, field, measurement):
    return sum(row["count"] for row in influx.query(f'SELECT count("{field}") FROM "{measurement}"', "faults"))


def _publish(table, faults, broker, influx, daemon, rng):
    """Each fault strikes while the daemon is at work on a burst of messages."""
    client = broker.client()
    payloads = [json.dumps(row) for row in table.to_dict("records")]
    outage = (len(faults) // 3, 2 * len(faults) // 3)
    for index, rows in enumerate(np.array_split(np.arange(len(payloads)), len(faults) + 1)):
        wait_until(client.is_connected, "the publisher")
        before = daemon.status()["counters"].get("messages", 0)
        for row in rows:
            sent = client.publish("faults/logger", payloads[row], 1)
        sent.wait_for_publish(120)
        wait_until(lambda: daemon.status()["counters"].get("messages", 0) > before, "intake", pause=0.005)  # noqa: B023
        time.sleep(rng.choice([0, 0, 0.02, 0.1, 1.0]))
        if index in outage:
            influx.stop(signal.SIGKILL) if index == outage[0] else influx.start()
        if faults[index : index + 1] == ["kill"]:
            daemon.stop(signal.SIGKILL)
            daemon.start()
        elif faults[index : index + 1] == ["restore"]:
            _restore(daemon)
        elif faults[index : index + 1] == ["restart"]:
            broker.stop()
            wait_until(lambda: not client.is_connected(), "the publisher to notice", pause=0.01)
            broker.start()
    client.disconnect()
    client.loop_stop()


def _restore(daemon):
    """A backup under load must finish. The one that replaces the store is taken after a kill, so it lacks nothing."""
    state = daemon.site.parent / "state"
    backup = [*DEFORMON, "backup", daemon.site, "--out"]
    subprocess.run([*backup, state.with_name("under load.sqlite")], check=True, capture_output=True, timeout=60)
    daemon.stop(signal.SIGKILL)
    subprocess.run([*backup, state.with_name("killed.sqlite")], check=True, capture_output=True, timeout=60)
    shutil.rmtree(state)
    state.mkdir()
    state.with_name("killed.sqlite").rename(state / "deformon.sqlite")
    daemon.start()


def _compare(points, changes, folder, source, site):
    out = folder / f"replay of {source}"
    command = [*DEFORMON, "replay", folder / source, "--config", site, "--out", out, "--no-report"]
    subprocess.run(command, check=True, capture_output=True)
    replayed, alarms = pd.read_csv(out / "predictions.csv"), pd.read_csv(out / "alarms.csv")
    assert points.flag.tolist() == replayed.flag.tolist()
    for column in ("predicted", "sigma", "innovation"):
        np.testing.assert_allclose(points[column].astype(float), replayed[column], atol=1e-5)
    assert (changes.kind == "restored").sum() == 1, "nobody was told of the restore"
    raised, alarms = changes.query("change == 'raised' and kind != 'restored'"), alarms.query("kind != 'restored'")
    assert list(zip(raised.id, map(iso, raised.time), strict=True)) == list(zip(alarms.id, alarms.raised, strict=True))
    assert (alarms["class"] == "movement").any()
    return float(np.nanmax(np.abs(points.predicted.astype(float) - replayed.predicted)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, default in (("messages", 30_000), ("kills", 20), ("restarts", 5), ("version", "5"), ("seed", 0)):
        parser.add_argument(f"--{option}", type=type(default), default=default)
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in run(Path(scratch), **vars(parser.parse_args())).items():
            print(f"{name}: {figure:,g}")
