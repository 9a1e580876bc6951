"""The bytes that a reading takes in the store, and those that judging a group again adds.

python -m scripts.benchmarks.store [readings] [revisions]

The daemon's engine runs in this process, on a simulated clock, and commits each hour's readings by themselves.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from adapters.cantilever import simulate
from adapters.daemon.offline import fit_all
from adapters.daemon.opening import open_engine
from adapters.daemon.reviser import Reviser
from adapters.journal.entries import Entry
from adapters.site import load_site
from adapters.store.database import size_of
from monitor.times import HOUR, SECOND

START, YEAR = 1_704_067_200 * 10**9, 8760
CHANNELS, LIVE_HOURS, DAYS_REVISED = 20, 2800, 20


def _site(folder, names, further=""):
    tables = "".join(f'[[channel]]\nresponse = "{name}"\ndrivers = ["t_top", "t_bottom"]\n' for name in names)
    folder.mkdir()
    (folder / "site.toml").write_text(f'[site]\nname = "bench"\n{tables}{further}')
    return load_site(folder / "site.toml")


def _hours(names, count):
    """Each hour's readings, to a thousandth, as a logger sends them."""
    times, rng = START + HOUR * np.arange(count), np.random.default_rng(0)
    columns = simulate(times)
    healthy = columns.pop("deflection")
    columns |= {name: healthy + rng.normal(0, 0.2, count) for name in names}
    return [
        [(name, time, round(float(column[row]), 3)) for name, column in columns.items()]
        for row, time in enumerate(times.tolist())
    ]


def _commit(engine, hours, arrival=None):
    arrival = arrival or hours[-1][0][1] + SECOND
    with engine.transaction():
        engine.record(Entry("readings", arrival), [reading for hour in hours for reading in hour])
        engine.record(Entry("tick", arrival + 10 * SECOND))
    fit_all(engine)


def readings(folder):
    """The whole store, from its first reading: with the models, their histories, and every refit."""
    names = [f"c{number}" for number in range(CHANNELS)]
    with open_engine(_site(folder, names)) as engine:
        for hour in _hours(names, LIVE_HOURS):
            _commit(engine, [hour])
        engine.snapshot()
        count = engine.notes.counters()["readings"]
        print(f"{count:,} readings of {CHANNELS} channels: {size_of(engine.database) / count:.0f} bytes each")
        _show_tables(engine.database, count)


def revisions(folder):
    """A group of two has a year behind it. Each day, the readings of one hour come a day late."""
    names = ["left", "right"]
    hours = _hours(names, YEAR + 24 * DAYS_REVISED)
    with open_engine(_site(folder, names, f'[[group]]\nname = "pair"\nchannels = {names}\n')) as engine:
        for start in range(0, YEAR, 730):
            _commit(engine, hours[start : start + 730])
        for start in range(YEAR, len(hours), 24):
            _commit(engine, hours[start + 1 : start + 24])
            _commit(engine, [hours[start]], arrival=engine.monitor.clock + SECOND)
            Reviser(engine).run_all()
            engine.snapshot()
        query = "SELECT count(*), avg(length(body)) FROM journal WHERE kind = 'revision'"
        count, size = engine.database.execute(query).fetchone()
        print(f"{count} revisions of a group of two: {size / 1000:.0f} kB each, or {size * 365 / 1e6:.0f} MB a year")


def _show_tables(database, count):
    sizes = database.execute("SELECT name, sum(pgsize) FROM dbstat GROUP BY name ORDER BY 2 DESC")
    print(", ".join(f"{name} {size / count:.0f}" for name, size in sizes if size > count))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for part in sys.argv[1:] or ("readings", "revisions"):
            {"readings": readings, "revisions": revisions}[part](Path(scratch, part))
