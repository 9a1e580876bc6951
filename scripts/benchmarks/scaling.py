"""Time and peak memory of `deformon replay`, report included, at 100,000 and a million rows after the same baseline.

python -m scripts.benchmarks.scaling
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from scripts.servers import DEFORMON

BASELINE = 10_000  # readings, one every ten minutes


def measure(folder, rows):
    table, out = folder / f"{rows}.csv", folder / f"out{rows}"
    span = ["--start", "2000-01-01", "--every", "10min", "--length", f"{10 * (BASELINE + rows)}min"]
    subprocess.run([*DEFORMON, "simulate", "--out", table, *span], check=True)
    watch = [
        "--response",
        "deflection",
        "--driver",
        "t_top",
        "--driver",
        "t_bottom",
        "--learn-until",
        "2000-03-10T10:40",
    ]
    started = time.monotonic()
    process = subprocess.Popen([*DEFORMON, "replay", table, *watch, "--out", out], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, megabytes, report = (
        time.monotonic() - started,
        usage.ru_maxrss / 1024,
        (out / "report.html").stat().st_size,
    )
    print(f"{rows:,} rows: {seconds:.1f} s, {megabytes:.0f} MB, a report of {report / 1e6:.1f} MB")
    return seconds, megabytes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(Path(scratch), rows) for rows in (100_000, 1_000_000))
    print(
        f"ten times the readings: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} times the memory"
    )
