"""The report of 30 channels and a million readings: its size, and how soon a browser has it drawn.

python -m scripts.benchmarks.report [FOLDER]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from adapters.cantilever import simulate
from adapters.replay.tables import stamps
from monitor.times import MINUTE
from scripts.servers import DEFORMON

CHANNELS, START = 30, 1_704_067_200 * 10**9


def replayed(folder):
    """Five channels move together, late in the record."""
    times, rng = START + 10 * MINUTE * np.arange(10**6 // CHANNELS + 1), np.random.default_rng(0)
    columns, is_late = simulate(times), times > times[-8000]
    beam = columns.pop("deflection")
    columns |= {
        f"c{number}": beam + rng.normal(0, 0.3, len(times)) + 6 * is_late * (number < 5) for number in range(CHANNELS)
    }
    pd.DataFrame({"time": stamps(times)} | columns).round(3).to_csv(folder / "site.csv", index=False)
    tables = (f'[[channel]]\nresponse = "c{number}"\ndrivers = ["t_top", "t_bottom"]\n' for number in range(CHANNELS))
    (folder / "site.toml").write_text(f'[site]\nname = "bench"\nfiles = ["site.csv"]\n{"".join(tables)}')
    subprocess.run([*DEFORMON, "replay", folder / "site.toml", "--out", folder], check=True, capture_output=True)
    return folder / "report.html"


def opening(browser, path):
    """Seconds until its text is there, until the plot that it opens at is, and until the owner's pictures are too."""
    with browser.new_page() as page:
        started, seconds = time.monotonic(), []
        page.goto(f"{path.as_uri()}#overview", wait_until="commit")
        for selector in ("#channels", "#overview .main-svg", "body[data-ready]"):
            page.wait_for_selector(selector)
            seconds.append(time.monotonic() - started)
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        report = replayed(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        read, plot, drawn = np.median([opening(chromium, report) for _ in range(5)], axis=0)
        print(f"{report.stat().st_size / 1e6:.1f} MB; text after {read:.1f} s, a plot {plot:.1f} s, all {drawn:.1f} s")
