import gzip
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from adapters.daemon.fits import Fitter
from adapters.daemon.opening import open_engine
from adapters.errors import InputError
from adapters.journal.entries import Entry, begin
from adapters.site import load_site
from adapters.store.database import size_of
from adapters.store.histories import Histories
from adapters.store.inputs import Inputs
from monitor import Monitor, Series
from monitor.times import DAY, HOUR
from tests.adapters.commands import CHANNEL, campaign, deformon
from tests.adapters.live_site import site_file

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def seeded(tmp_path):
    site = site_file(tmp_path)
    assert "tip: alarm" in deformon("seed", site, campaign(tmp_path / "a.csv")).out
    return site


def reopen(site, *arguments):
    with open_engine(load_site(site), *arguments) as engine:
        return engine.monitor.status()[0].state


def test_history_arms_a_new_site_as_a_replay_would_and_a_second_time_changes_nothing(seeded, tmp_path):
    deformon("replay", tmp_path / "a.csv", "--config", seeded, "--out", tmp_path, "--no-report")
    (alarm,) = json.loads(deformon("status", seeded, "--json").out)["alarms"]
    assert [alarm["raised"]] == pd.read_csv(tmp_path / "alarms.csv").raised.tolist()
    with open_engine(load_site(seeded)) as engine, engine.transaction():
        engine.record(Entry("readings", now := time.time_ns()), [("t_top", now, 5.0)])
    assert "duplicates 2,880" in deformon("seed", seeded, tmp_path / "a.csv").out


def test_changed_settings_never_silently_discard_a_model_or_an_alarm(seeded, tmp_path):
    assert reopen(site_file(tmp_path, channel=f"{CHANNEL}tolerance = 1")) == "alarm"
    with pytest.raises(InputError, match='that of the site "bridge"'):
        reopen(site_file(tmp_path, name="other"))
    other = site_file(tmp_path, channel=CHANNEL.replace(', "t_bottom"', ""))
    with pytest.raises(
        InputError, match=r"drivers changed, which would discard its model and 1 standing alarm.*--discard"
    ):
        reopen(other)
    assert "would discard its model" in deformon("check", other, expect=2).out
    assert reopen(other, ["tip"]) == "learning"
    deformon("report", other, "--out", tmp_path)
    assert "was withdrawn, and did not clear" in (tmp_path / "report.html").read_text()


def test_a_removed_channels_history_is_still_in_the_export(seeded, tmp_path):
    reopen(site_file(tmp_path, channel=CHANNEL.replace("tip", "new")), ["tip"])
    deformon("export", seeded, "--out", tmp_path)
    deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "alarms.csv").id.tolist() == ["tip-movement-1"]
    assert pd.read_csv(tmp_path / "predictions.csv").channel.value_counts().to_dict() == {"tip": 960}


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def edit(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:100_000]), "is damaged"),
        (lambda path: overwrite(path, 0, b"something else"), "is damaged"),
        (lambda path: overwrite(path, 4096, b"\xff" * 9000), "is damaged"),
        (lambda path: edit(path, "UPDATE snapshots SET body = x'00' WHERE part = 1"), "is damaged"),
        (lambda path: edit(path, "PRAGMA user_version = 99"), "from a newer deformon"),
    ],
)
def test_a_damaged_or_newer_store_is_refused_and_left_untouched(seeded, tmp_path, harm, cause):
    harm(path := tmp_path / "state/deformon.sqlite")
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        reopen(seeded)
    assert path.read_bytes() == before


def test_the_store_keeps_to_its_size_and_what_is_left_still_replays(tmp_path):
    channel = '[[channel]]\nresponse = "x"\nlearn_for = "10d"'
    site = site_file(
        tmp_path, channel=channel, rest='[store]\nmax_size_mb = 2\n[influx]\nurl = "http://127.0.0.1:1"\ndatabase = "d"'
    )
    start, rng, sizes = 1_600_000_000 * 10**9, np.random.default_rng(0), []
    with open_engine(load_site(site)) as engine:
        for now in (start + 10 * DAY * np.arange(1, 121)).tolist():
            rows = [("x", now - hours * HOUR, rng.normal() + 9 * (now > start + 50 * DAY)) for hours in range(240)]
            with engine.transaction():
                engine.record(Entry("resume", now))
                engine.record(Entry("readings", now), rows)
                engine.record(Entry("tick", now + 10**10))
            Fitter(engine).run_all()
            for _ in range(6):
                engine.tidy()
            sizes.append(size_of(engine.database))
        (alarm,), counters = engine.monitor.alarms(), engine.notes.counters()
    assert 1.5e6 < min(sizes[60:]) <= max(sizes) < 2.3e6
    assert counters["points_dropped"] > 15_000
    deformon("export", site, "--out", tmp_path / "journal.jsonl")
    assert "oldest part was pruned" in deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path).out
    assert pd.read_csv(tmp_path / "alarms.csv")["size"].tolist() == [pytest.approx(alarm.size, rel=1e-5)]


def test_a_store_of_format_1_opens_whole(tmp_path):
    """Its snapshot has an alarm, a window of the LM learner, a baseline half learned, and entries after it."""
    shutil.copy(FORMAT_1 / "site.toml", tmp_path)
    (tmp_path / "state").mkdir()
    (tmp_path / "state/deformon.sqlite").write_bytes(gzip.decompress((FORMAT_1 / "deformon.sqlite.gz").read_bytes()))
    with open_engine(load_site(tmp_path / "site.toml")) as engine:
        assert [status.state for status in engine.monitor.status()] == ["alarm", "healthy", "learning"]
        (alarm,) = engine.monitor.alarms()
    assert (alarm.id, alarm.state, alarm.size) == ("tip-movement-1", "acknowledged", pytest.approx(6, rel=0.15))
    deformon("report", tmp_path / "site.toml", "--out", tmp_path)
    assert "ack by the engineer" in (tmp_path / "report.html").read_text()
    (tmp_path / "journal.jsonl").write_bytes(gzip.decompress((FORMAT_1 / "journal.jsonl.gz").read_bytes()))
    assert "tip: yellow alarm" in deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path, "--no-report").out


def test_a_history_that_is_kept_in_the_store_is_whole_for_each_fit_and_in_an_export(tmp_path):
    site = load_site(site_file(tmp_path, channel='[[channel]]\nresponse = "x"\nlearn_for = "9y"'))
    times, values = 1_600_000_000 * 10**9 + HOUR * np.arange(21_000), np.random.default_rng(0).normal(size=21_000)
    plain = Monitor(site.settings)
    for rows in np.split(np.arange(21_000), [10, 3000, 4399, 4405, 9000, 20_000]):
        plain.feed(times[rows], {"x": values[rows]})
        with open_engine(site) as engine:
            with engine.transaction():
                engine.record(Entry("history", 0), [("x", *pair) for pair in Series(times, values)[rows].pairs()])
            held = engine.monitor.histories["x"]
            whole, expected = Histories(engine.database).whole("x", held), plain.histories["x"]
            np.testing.assert_array_equal([whole.times, whole.values], [expected.times, expected.values])
    assert (len(held.times), held.stride) == (28, 8)
    with open_engine(site) as engine:
        with engine.transaction():
            Inputs(engine.database).snapshot(engine.monitor, kept=True)
            engine.notes.state("horizon", Inputs(engine.database).last)
        exported = begin(next(Inputs(engine.database).whole()))
    np.testing.assert_array_equal(exported.histories["x"].values, expected.values)


def test_a_lone_reading_dirties_as_few_pages_on_a_large_site_as_on_a_small_one(tmp_path):
    def pages_a_commit(count):
        (folder := tmp_path / str(count)).mkdir()
        channels = "".join(f'[[channel]]\nresponse = "c{number}"\n' for number in range(count))
        with open_engine(load_site(site_file(folder, channel=channels))) as engine:

            def commit(now, readings):
                with engine.transaction():
                    engine.record(Entry("readings", now), readings)
                    engine.record(Entry("tick", now + 10**10))

            start = 1_600_000_000 * 10**9
            for now in range(start, start + 60 * HOUR, HOUR):
                commit(now, [(f"c{number}", now, now % 7.0) for number in range(count)])
            engine.snapshot()
            engine.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            commit(now + HOUR, [(f"c{number % count}", now + 1 + number, 0.5) for number in range(40)])
            return engine.database.execute("PRAGMA wal_checkpoint").fetchone()[1]

    assert pages_a_commit(40) < pages_a_commit(2) + 10
