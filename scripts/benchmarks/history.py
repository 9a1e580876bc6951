"""An alarm's delay while a year of another channel is judged again; and a line appended to a small and a large file.

python -m scripts.benchmarks.history [revision] [append]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from adapters.cantilever import simulate
from adapters.daemon.watcher import Watcher
from adapters.replay.tables import stamps
from adapters.site import load_site
from monitor.times import HOUR, MINUTE, SECOND
from scripts.servers import DEFORMON, Broker, Daemon, wait_until

YEAR_OF_HOURS, PROBES = 8766, 60


def revision(folder):
    """Each probe is a channel that passes its limit. They follow one another from before the revision to its end."""
    times = time.time_ns() // HOUR * HOUR + HOUR * np.arange(-YEAR_OF_HOURS - 24 * 60, 0)
    table = pd.DataFrame({"time": stamps(times)} | simulate(times))
    table.drop(24 * 61).to_csv(folder / "past.csv", index=False)
    probes = "".join(f'[[channel]]\nresponse = "p{number}"\nlimits.value.red = 1\n' for number in range(PROBES))
    with Broker(folder / "broker") as broker:
        (site := folder / "site.toml").write_text(
            f'[site]\nname = "bench"\n[[channel]]\nresponse = "deflection"\ndrivers = ["t_top", "t_bottom"]\n{probes}'
            f'[mqtt]\nport = {broker.port}\ntopics = ["bench/#"]\nreorder = "0s"\n'
        )
        subprocess.run([*DEFORMON, "seed", site, folder / "past.csv"], check=True, capture_output=True)
        with Daemon(site) as daemon:
            daemon.wait_online(broker)
            client, unused = broker.client("deformon/+/alarm"), iter(range(PROBES))

            def delay():
                name, started, now = f"p{next(unused)}", time.monotonic(), time.time_ns()
                rows = [{"time": now - age * SECOND, name: 5 + age} for age in range(3)]
                client.publish("bench/probe", json.dumps(rows), 1)
                mark = f'"{name}-limit-1"'.encode()
                wait_until(lambda: any(mark in message.payload for message in client.heard), "the alarm", pause=0.005)
                return time.monotonic() - started

            usual, started, during = [delay() for _ in range(8)], time.monotonic(), []
            client.publish("bench/late", json.dumps(table.iloc[24 * 61].to_dict()), 1)
            while not during or "was judged again" not in daemon.log.read_text():
                during.append(delay())
                time.sleep(0.1)
            took = time.monotonic() - started
    print(
        f"a year was judged again in {took:.0f} s. {len(during)} alarms meanwhile took up to {max(during):.2f} s, "
        f"against {np.median(usual):.2f} s before: {max(during) - np.median(usual):.2f} s more"
    )


def append(folder):
    costs = {}
    for megabytes in (1, 100):
        (place := folder / str(megabytes)).mkdir()
        times = 1_500_000_000 * SECOND + MINUTE * np.arange(megabytes * 10**6 // 40 + 50)
        table = pd.DataFrame({"time": stamps(times)} | simulate(times))
        table[:-50].to_csv(place / "logger.dat", index=False)
        (place / "site.toml").write_text(
            '[site]\nname = "bench"\n[[channel]]\nresponse = "deflection"\n[watch]\nfiles = ["*.dat"]\n'
        )
        site = load_site(place / "site.toml")
        watcher, seconds = Watcher(site, site.watch.files, {}), []
        watcher.look()
        for row in range(len(table) - 50, len(table)):
            table[row : row + 1].to_csv(place / "logger.dat", index=False, header=False, mode="a")
            started = time.process_time()
            assert watcher.look().size == 3
            seconds.append(time.process_time() - started)
        costs[megabytes] = np.median(seconds)
        print(
            f"a line appended to {(place / 'logger.dat').stat().st_size / 1e6:.0f} MB: {1000 * costs[megabytes]:.0f} ms"
        )
    print(f"ratio {costs[100] / costs[1]:.2f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("revision", "append"):
        with tempfile.TemporaryDirectory() as scratch:
            {"revision": revision, "append": append}[part](Path(scratch))
