"""A simulated live site: a bridge whose deck dropped three days ago, with a real daemon that follows its logger."""

import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pandas as pd

from adapters import cantilever
from adapters.console.users import Users
from adapters.daemon.seeding import seed
from adapters.site import load_site
from monitor import Series
from monitor.times import DAY, HOUR

USER = "demo"
_PAST, _AHEAD, _DAMAGED = 90 * DAY, 30 * DAY, 3 * DAY
_PRISMS = {
    "pier-west": (512_300.0, 5_412_300.0),
    "span": (512_342.0, 5_412_312.0),
    "pier-east": (512_384.0, 5_412_324.0),
}
_SITE = """\
[site]
name = "North bridge"
[watch]
files = ["logger.csv"]

[[channel]]
name = "tip"
response = "deflection"
drivers = ["t_top", "t_bottom"]
location = "End of the cantilever"
instruction = "Inspect the bearing at pier west, and call the engineer on duty."
position = [512325, 5412318]
limits.departure = { amber = 4, red = 15 }

[[channel]]
response = "crack"
location = "Abutment, read weekly by hand"
position = [512392, 5412316]
"""
_POINT = '[[point]]\nname = "{0}"\neast = "{0} east"\nnorth = "{0} north"\nup = "{0} height"\nunit = "m"\n'


def _logger(now: int) -> pd.DataFrame:
    times = np.arange(now - _PAST, now + _AHEAD, HOUR) // HOUR * HOUR
    rng = np.random.default_rng(0)
    table = pd.DataFrame(cantilever.simulate(times, damage=cantilever.Damage(now - _DAMAGED, step=-5)), times)
    for name, position in _PRISMS.items():
        moved = np.outer(times >= now - _DAMAGED, (2, -3, -4) if name == "span" else (0, 0, 0))
        coordinates = np.array([*position, 231.4]) + (moved + rng.normal(0, 0.3, moved.shape)) / 1000
        table[[f"{name} {axis}" for axis in ("east", "north", "height")]] = coordinates.round(5)
    return table


def _keep_logging(table: pd.DataFrame, path: Path, stop: Event) -> None:
    for written in range(len(table)):
        if stop.wait(max(table.index[written] - time.time_ns(), 0) / 1e9):
            return
        row = table[written : written + 1].rename(index=lambda time: pd.Timestamp(time, tz="UTC"))
        row.to_csv(path, mode="a", header=not written, index_label="time")


@contextmanager
def running_demo() -> Iterator[tuple[Path, Users, str]]:
    """Its site file, its users, and the password. All of it is gone afterwards."""
    with tempfile.TemporaryDirectory(prefix="deformon-demo-") as folder:
        path = Path(folder, "site.toml")
        users = Users(Path(folder, "users.json"))
        password = secrets.token_urlsafe(9)
        path.write_text(_SITE + "".join(map(_POINT.format, _PRISMS)), "utf-8")
        users.add(USER, "engineer", (), password)
        table, stop = _logger(now := time.time_ns()), Event()
        past = table[table.index <= now]
        weeks = np.arange(now - _PAST, now, 7 * DAY) // HOUR * HOUR
        readings = {name: Series(past.index.to_numpy(), past[name].to_numpy()) for name in past.columns}
        readings["crack"] = Series(weeks, np.random.default_rng(0).normal(1.2, 0.03, len(weeks)).round(2))
        seed(load_site(path), readings, {}, int)
        Thread(
            target=_keep_logging, args=(table[len(past) - 1 :], path.with_name("logger.csv"), stop), daemon=True
        ).start()
        command = [sys.executable, "-m", "adapters.cli.main", "run", str(path)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                yield path, users, password
            finally:
                stop.set()
                daemon.terminate()
