"""`status` and `ack` on a running site of 100 channels, beside a Python that only loads numpy and pydantic.

python -m scripts.benchmarks.commands
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.benchmarks.console import alarm_delays, seeded_site
from scripts.servers import DEFORMON, Broker, Daemon

ROUNDS = 7


def seconds(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    with Broker(folder / "broker") as broker, Daemon(site := seeded_site(folder / "site", broker)) as daemon:
        daemon.wait_online(broker)
        alarm_delays(broker, gauges := range(1, ROUNDS + 1))
        rounds = [
            (
                seconds(sys.executable, "-c", "import numpy; from pydantic import BaseModel"),
                seconds(*DEFORMON, "status", site),
                seconds(*DEFORMON, "ack", site, f"g{gauge}"),
            )
            for gauge in gauges
        ]
    bare, status, ack = map(statistics.median, zip(*rounds, strict=True))
    print(f"status {status:.2f} s and ack {ack:.2f} s: {status / bare:.1f} and {ack / bare:.1f} times the bare Python")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
