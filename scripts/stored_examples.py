"""Examples of everything that this release stores, for the tests of every later one.

python -m scripts.stored_examples tests/stored/format_N

A site is run until it is in as many different states as possible, and is then killed. The folder gets the store that
the kill left, its exported journal, the saved `Monitor`, further readings, and what this release makes of those.
"""

import gzip
import json
import multiprocessing
import os
import signal
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from adapters.cantilever import simulate
from adapters.daemon.opening import open_engine
from adapters.daemon.reviser import Reviser
from adapters.journal.entries import Entry, install_entry, write_journal
from adapters.site import load_site
from adapters.store.database import reading
from adapters.store.histories import LATEST, Histories
from adapters.store.inputs import Inputs
from adapters.store.reader import load_monitor
from monitor import Action, ActionTaken, AlarmChange, Predictions
from monitor.monitor import METHOD
from monitor.times import DAY, HOUR, MINUTE, SECOND, to_datetime

START, STEP = 1_740_787_200 * SECOND, 3 * HOUR  # 1 March 2025
LIVE, SNAPSHOT, KILL, END = 25, 70, 80, 110  # days
CHANNELS = {
    "stepped": "learn_for = '30d'",
    "windowed": "learn_for = '30d'\nlearner = 'lm'\nmodel.hidden_units = 2",
    "creeping": "learn_for = '30d'\nlearner = 'lm'\nlimits.departure = { amber = 8, red = 60 }",
    "accepted": "learn_for = '30d'\ntolerance = 1.5",
    "replaced": "learn_for = '30d'\nlimits.value = { amber = 25, red = 90 }",
    "silent": "learn_for = '74d'",
    "due": "learn_for = '79d'",
    "young": "learn_for = '95d'",
    "constant": "learn_for = '30d'",
    "late": "learn_for = '30d'",
    "corrected": "learn_for = '30d'",
    "opening": "learn_for = '30d'",
    "left": "learn_for = '30d'",
    "middle": "learn_for = '30d'",
    "right": "learn_for = '30d'",
}
LATE, LATE_ARRIVAL = (56, 59), 73  # days: the readings of "late" in the first period come only on the second
FORMULAS_AND_GROUPS = """
[signal.opening]
formula = "0.004 * (digits - 5000) + 0.01 * (t_top - 20)"
[[signal.opening.recalibration]]
time = 2025-05-05T00:00:00
formula = "0.004 * (digits - 4000) + 0.01 * (t_top - 20)"
[[group]]
name = "pier"
channels = ["left", "middle", "right"]
"""
SINKS = """
[mqtt]
topics = ["bridge/#"]
[influx]
url = "http://127.0.0.1:8086"
database = "monitoring"
[[notify]]
url_env = "PEOPLE"
"""


def site_text():
    drivers = "drivers = ['t_top', 't_bottom']"
    channels = [f"[[channel]]\nresponse = '{name}'\n{drivers}\n{keys}\n" for name, keys in CHANNELS.items()]
    return "[site]\nname = 'bridge'\n" + "".join(channels) + FORMULAS_AND_GROUPS + SINKS


def record():
    times = START + STEP * np.arange(END * DAY // STEP)
    days, rng = (times - START) / DAY, np.random.default_rng(1)
    columns = simulate(times, seed=3, noise=0.1)
    healthy = columns.pop("deflection")
    movements = {
        "stepped": 6 * (days >= 45) + 7 * (days >= 75),
        "windowed": 6 * (days >= 79.7),
        "creeping": 0.3 * np.maximum(days - 40, 0),
        "accepted": 5 * (days >= 40) - 8 * (days >= 72) + 6 * (days >= 100),
        "replaced": 50 * (days >= 60) - 80 * (days >= 79.8),
        "late": 6 * (days >= 57),
        "corrected": 9 * ((days >= 66) & (days < 68)),
        "opening": 5 * (days >= 50),
        "middle": 6 * (days >= 55),
    }
    for name in CHANNELS:
        columns[name] = (healthy + movements.get(name, 0) + rng.normal(0, 0.4, len(times))).round(3)
    columns["digits"] = (5000 + (columns.pop("opening") - 0.01 * (columns["t_top"] - 20)) / 0.004).round(1)
    columns["constant"][:] = 4.0
    columns["silent"][(days > 77) & (days < 84)] = np.nan
    columns["t_bottom"][(days > 52) & (days < 53)] = -127
    columns["t_top"][np.flatnonzero(days < KILL)[-2:]] = np.nan
    return times, columns


def decision(kind, target, day, until=None, start=None):
    time, until, start = (offset and to_datetime(START + round(offset * DAY)) for offset in (day, until, start))
    return Action(kind=kind, target=target, time=time, by="the engineer", reason="inspected", until=until, start=start)


DECISIONS = {
    50: [decision("ack", "stepped", 50), decision("rebaseline", "accepted", 50)],
    55: [decision("rezero", "young", 55), decision("ack", "stepped", 90)],
    65: [decision("shelve", "creeping", 65, until=100)],
    69: [decision("exclude", "corrected", 69, start=65.9, until=68)],
    78: [decision("rebaseline", "accepted", 78)],
    79: [decision("rezero", "replaced", 79.7)],
}


def run_until_killed(site_file):
    (times, columns), held = record(), []
    with open_engine(load_site(site_file)) as engine:
        for row, time in enumerate(times[times < START + KILL * DAY].tolist()):
            day, now = (time - START) / DAY, time + SECOND
            readings = [
                (name, time, float(column[row])) for name, column in columns.items() if np.isfinite(column[row])
            ]
            if LATE[0] <= day < LATE[1]:
                held += [reading for reading in readings if reading[0] == "late"]
                readings = [reading for reading in readings if reading[0] != "late"]
            if day == LATE_ARRIVAL:
                readings += held
            with engine.transaction():
                if day < LIVE:
                    engine.record(Entry("history", now), readings)
                    continue
                if day == LIVE:
                    engine.record(Entry("seeded", now))
                    engine.record(Entry("resume", now))
                engine.record(Entry("readings", now), readings)
                if time + STEP == START + KILL * DAY:
                    engine.record(Entry("readings", now), [("young", time + 400 * DAY, 1.0)])
                    break
                engine.record(Entry("tick", now + 2 * MINUTE))
                for action in DECISIONS.get(day, []):
                    engine.record(Entry("action", now + 2 * MINUTE, action.model_dump(mode="json")))
                for name, job in engine.monitor.jobs.items():
                    if name != "due":
                        whole = Histories(engine.database).whole(name, job.history)
                        engine.record(install_entry(now + 2 * MINUTE, name, replace(job, history=whole).run()))
            Reviser(engine).run_all()
            if day == SNAPSHOT:
                engine.snapshot()
        os.kill(os.getpid(), signal.SIGKILL)


def carry_on(monitor, further):
    """What a monitor makes of further readings, as plain data."""
    events = []
    for time, values in further:
        events += monitor.feed(time, values, time + SECOND) + monitor.tick(time + 2 * MINUTE)
        for name, job in monitor.jobs.items():
            events += monitor.install(name, job.run())
    told = {"rows": {}, "changes": [], "ledger": []}
    for event in events:
        if isinstance(event, Predictions):
            columns = (event.times, event.flags, np.nan_to_num(event.predicted), np.nan_to_num(event.sigma))
            rows = zip(*(column.tolist() for column in columns), strict=True)
            told["rows"].setdefault(event.channel, []).extend(map(list, rows))
        elif isinstance(event, AlarmChange):
            told["changes"].append([event.time, event.change, event.calls, *described(event.alarm)])
        elif isinstance(event, ActionTaken):
            told["ledger"].append([event.action.kind, event.channel, event.forgiven, event.accepted])
    return told | {"standing": standing(monitor)}


def described(alarm):
    return [alarm.id, alarm.kind, alarm.level, alarm.state, alarm.raised, alarm.size]


def standing(monitor):
    return sorted(map(described, monitor.alarms()))


def write_packed(path, content):
    path.write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))


def main(out):
    out.mkdir(parents=True, exist_ok=True)
    (out / "site.toml").write_text(site_text())
    times, columns = record()
    further = [
        (int(times[row]), {name: float(column[row]) for name, column in columns.items() if np.isfinite(column[row])})
        for row in np.flatnonzero(times >= START + KILL * DAY)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        site_file, state, journal = (Path(scratch, name) for name in ("site.toml", "state", "journal.jsonl"))
        site_file.write_text(site_text())
        daemon = multiprocessing.Process(target=run_until_killed, args=(site_file,))
        daemon.start()
        daemon.join()
        assert daemon.exitcode == -signal.SIGKILL
        with tarfile.open(out / "state.tar.xz", "w:xz") as archive:
            archive.add(state, "state")
        with reading(state) as database:
            write_journal(journal, Inputs(database).whole())
            monitor = load_monitor(database, state)
            Histories(database).give_back(monitor.histories, LATEST)
        (out / "journal.jsonl.gz").write_bytes(gzip.compress(journal.read_bytes(), mtime=0))
    write_packed(out / "monitor.json.gz", monitor.save())
    expected = {"method": METHOD, "standing": standing(monitor), "further": further, "then": carry_on(monitor, further)}
    write_packed(out / "expected.json.gz", expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
