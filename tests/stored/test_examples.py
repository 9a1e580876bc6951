"""What any release stored opens whole, and carries on as it would have."""

import gzip
import json
import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

from adapters.daemon.opening import open_engine
from adapters.journal.entries import Entry
from adapters.store import database as store
from adapters.store.histories import LATEST, Histories
from adapters.store.inputs import Inputs
from adapters.store.packed_readings import PackedReadings
from adapters.store.results import Results
from monitor import AlarmChange, Monitor
from monitor.channel.detector import Detector
from monitor.detection.rule import Rule
from monitor.sensors.silent import SilenceCheck
from monitor.times import DAY, MINUTE, NEVER, SECOND, iso
from scripts.stored_examples import standing
from tests.adapters.commands import deformon
from tests.stored.examples import EXAMPLES, assert_carries_on, each_example, killed_site, unpacked

RECORDS = ("readings", "predictions", "batches", "alarms", "ledger", "outbox")


def contents(site, tables=RECORDS):
    """The rows of each table, with the readings in order whether or not they are packed."""
    with store.reading(site.site.state_dir) as database:
        rows = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        if "readings" in rows:
            packed = [row for block in PackedReadings(database).blocks() for row in block.tolist()]
            rows["readings"] = sorted(rows["readings"] + packed)
    return rows


def layout(database):
    return sorted(database.execute("SELECT name, sql FROM sqlite_master")), *database.execute("PRAGMA user_version")


def whole(engine):
    """Its monitor, able to run its own fits."""
    Histories(engine.database).give_back(engine.monitor.histories, LATEST)
    return engine.monitor


def feed(engine, further):
    events = []
    for time, values in further:
        with engine.transaction():
            engine.record(Entry("readings", time + SECOND), [(name, time, value) for name, value in values.items()])
            events += engine.record(Entry("tick", time + 2 * MINUTE))
    return events


@each_example
def test_a_saved_monitor_carries_on_and_again_once_saved_anew(example):
    monitor = Monitor.restore(unpacked(example / "monitor.json.gz"), defer_fits=True)
    again = Monitor.restore(json.loads(json.dumps(monitor.save())), defer_fits=True)
    assert list(monitor.jobs) == ["due"]
    assert_carries_on(monitor, example)
    assert_carries_on(again, example)


@each_example
def test_a_killed_store_is_migrated_whole_and_carries_on(example, tmp_path):
    site = killed_site(example, tmp_path)
    before = contents(site)
    assert {row[1] for row in before["outbox"]} >= {"influx", "mqtt", "notify people"}
    with open_engine(site) as engine:
        assert [entry.action.kind for entry in Results(engine.database).ledger()].count("rebaseline") == 2
        migrated = layout(engine.database)
    assert all(set(rows) >= set(before[table]) for table, rows in contents(site).items())
    assert contents(site, ["alarms", "ledger"]) == {table: before[table] for table in ("alarms", "ledger")}
    with open_engine(site) as engine:
        assert_carries_on(whole(engine), example)
    store.create(tmp_path)
    with closing(store.connect(tmp_path, write=False)) as new:
        assert layout(new) == migrated


@each_example
def test_stored_alarms_open_with_their_whole_record(example, tmp_path):
    with open_engine(killed_site(example, tmp_path)) as engine:
        alarms = [change.alarm for change in Results(engine.database).changes()] + engine.monitor.alarms()
    for alarm in alarms:
        assert alarm.id == f"{alarm.channel}-{alarm.family}-{alarm.number}"
        assert f"{alarm.account} {alarm.remark}".strip() == alarm.message.replace(" It was found late.", "")
        assert (alarm.ending is None) == (alarm.cleared is None)
    latest = {alarm.id: alarm for alarm in alarms}
    accepted, further = latest["accepted-movement-1"], latest["stepped-movement-2"]
    assert (accepted.ending, accepted.decided_by) == ("accepted", "the engineer")
    assert {(alarm.level, alarm.limit_value) for alarm in alarms if alarm.limit == "value"} >= {("amber", 25)}
    assert (further.event_size, further.size) == pytest.approx((7, 13), abs=1.5)


@each_example
def test_commands_that_only_read_need_no_migration(example, tmp_path):
    site, file = killed_site(example, tmp_path), tmp_path / "site.toml"
    before = contents(site, (*RECORDS, "journal", "snapshots", "sqlite_master"))
    assert "stepped-movement-2" in deformon("status", file).out
    deformon("report", file, "--out", tmp_path)
    assert "rebaseline by the engineer" in (tmp_path / "report.html").read_text()
    deformon("export", file, "--out", tmp_path)
    assert contents(site, before) == before


@each_example
def test_a_journal_replays_to_the_alarms_that_stood(example, tmp_path):
    (tmp_path / "journal.jsonl").write_bytes(gzip.decompress((example / "journal.jsonl.gz").read_bytes()))
    deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path, "--no-report", expect=2)  # for "constant"
    alarms = pd.read_csv(tmp_path / "alarms.csv")
    stood = {alarm[0] for alarm in unpacked(example / "expected.json.gz")["standing"]}
    taken_over = set(alarms.id[alarms.successor.notna()])
    assert set(alarms.id[alarms.cleared.isna()]) >= stood - taken_over
    assert not any(alarms.id.str.match("(left|right|pier|young|due|silent)-(movement|apart)"))  # none has moved


def migrate_until_killed(site):
    snapshot = Inputs.snapshot

    def snapshot_and_die(self, *arguments, **options):
        self._database.execute("PRAGMA cache_size = 1")  # so that half of the migration reaches the disk
        snapshot(self, *arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    Inputs.snapshot = snapshot_and_die
    with open_engine(site):
        pass


def test_a_kill_in_the_middle_of_a_migration_loses_nothing(tmp_path):
    site = killed_site(EXAMPLES[0], tmp_path)
    before = contents(site, (*RECORDS, "journal", "snapshots", "sqlite_master"))
    process = multiprocessing.get_context("spawn").Process(target=migrate_until_killed, args=(site,))
    process.start()
    process.join()
    assert (process.exitcode, contents(site, before)) == (-signal.SIGKILL, before)
    with open_engine(site) as engine:
        assert_carries_on(whole(engine), EXAMPLES[0])


def judged_by_another_method(folder):
    site = killed_site(EXAMPLES[0], folder)
    return site, unpacked(EXAMPLES[0] / "expected.json.gz")


def find_nothing(patch):
    patch.setattr(Rule, "bound", lambda self, statistic, spans, *_: spans * 0 + 1e9)
    patch.setattr(SilenceCheck, "by_clock", lambda *_: [])


def find_too_much(patch):
    judge = Detector.judge

    def judge_with_a_step(self, inputs, *rest):
        return judge(self, replace(inputs, values=inputs.values + 9 * (self.settings.name == "windowed")), *rest)

    patch.setattr(Detector, "judge", judge_with_a_step)


@pytest.mark.parametrize("method", [find_nothing, find_too_much])
def test_after_a_kill_and_an_upgrade_exactly_what_was_told_stands(method, tmp_path, monkeypatch):
    site, expected = judged_by_another_method(tmp_path)
    before = contents(site)
    with monkeypatch.context() as patch:
        method(patch)
        with open_engine(site) as engine:
            assert [alarm[:5] for alarm in standing(engine.monitor)] == [alarm[:5] for alarm in expected["standing"]]
            accepted = {status.channel: status.accepted for status in engine.monitor.status()}
            assert accepted["accepted"] == Results(engine.database).ledger()[-1].accepted
    assert contents(site) == before
    with open_engine(site) as engine:
        changes = [event for event in feed(engine, expected["further"]) if isinstance(event, AlarmChange)]
        at_the_end = {alarm.id for alarm in engine.monitor.alarms()}
    called = {(change.alarm.id, change.change) for change in changes if change.calls}
    assert {("silent-silent-1", "cleared"), ("creeping-movement-1", "unshelved")} <= called
    assert any(name.startswith("windowed-movement") and change == "raised" for name, change in called)
    assert {"stepped-movement", "creeping-movement", "replaced-limit"} <= {
        name.rsplit("-", 1)[0] for name in at_the_end
    }


def test_a_journal_that_spans_an_upgrade_replays_to_the_daemons_end(tmp_path, monkeypatch):
    site, expected = judged_by_another_method(tmp_path)
    find_nothing(monkeypatch)
    with open_engine(site) as engine:
        feed(engine, expected["further"][:60])
        stood = {alarm.id for alarm in engine.monitor.alarms()}
    deformon("export", tmp_path / "site.toml", "--out", tmp_path)
    done = deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path, "--no-report", expect=2)
    alarms = pd.read_csv(tmp_path / "alarms.csv")
    assert "stepped-movement-2" in stood == set(alarms.id[alarms.cleared.isna()])
    assert "the daemon used an earlier method" in done.out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"kind": "tick"', '"kind": "tock"', 'the unknown kind "tock"'),
        ('"clock"', '"watch"', 'the key "watch" is unknown'),
        (', "discard": []', "", 'the key "discard" is missing'),
        ('"reason": "inspected", ', "", 'the key "reason" is missing'),
    ],
)
def test_a_journal_with_an_unknown_kind_or_key_is_refused_with_its_name(old, new, cause, tmp_path):
    text = gzip.decompress((EXAMPLES[0] / "journal.jsonl.gz").read_bytes()).decode()
    (tmp_path / "journal.jsonl").write_text(text.replace(old, new, 1))
    error = deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path, expect=2).err
    assert cause in error


def test_a_store_with_an_unknown_kind_of_entry_is_refused_and_not_migrated(tmp_path):
    site = killed_site(EXAMPLES[0], tmp_path)
    with closing(sqlite3.connect(site.site.state_dir / store.NAME)) as database, database:
        database.execute("INSERT INTO journal VALUES (NULL, 'undo', 0, NULL)")
    before = contents(site, ["sqlite_master", "journal"])
    with pytest.raises(ValueError, match='unknown kind "undo"'), open_engine(site):
        pass
    assert contents(site, before) == before


def test_an_old_store_can_have_its_past_corrected_and_a_late_reading_does_not_judge_it_anew(tmp_path):
    site, file = killed_site(EXAMPLES[0], tmp_path), tmp_path / "site.toml"
    with open_engine(site) as engine:
        response = engine.monitor.settings_of("stepped").response
        stored = sum(len(entry.readings.get(response, ())) for entry in Inputs(engine.database).whole())
        archived = engine.past.archive.between(response, -NEVER, NEVER)
        assert len(archived) == stored > 100
        with engine.transaction():
            engine.record(Entry("readings", now := engine.monitor.latest + SECOND), [(response, now - 9 * DAY, 1.0)])
            engine.record(Entry("tick", now + MINUTE))
        assert (engine.past.wanted(), engine.notes.counters()["too_old_to_judge"]) == ({}, 1)
        assert not engine.monitor.histories["stepped"].seen
        until = iso(engine.monitor.learned("stepped").last + 1000)
    assert "+0.0 mm accepted" in deformon("relearn", file, "stepped", "--until", until, "--reason", "upgrade").out
    with open_engine(site) as engine:
        assert engine.monitor.histories["stepped"].seen
        assert "stepped-movement-2" in {alarm.id for alarm in engine.monitor.alarms()}
