"""What the store packs comes back as it was, and is still found."""

from contextlib import closing
from sqlite3 import DatabaseError

import numpy as np
import pytest

from adapters.store import database as store
from adapters.store import packed_readings
from adapters.store.packed_readings import ROW, PackedReadings
from adapters.store.packing import packed_rows, unpacked_rows
from adapters.store.predictions import StoredPredictions
from adapters.store.readings import Readings
from adapters.store.versions import Versions
from monitor import Flag, Predictions, Series
from monitor.times import HOUR, NEVER

START = 1_704_067_200 * 10**9


@pytest.fixture
def database(tmp_path):
    store.create(tmp_path)
    with closing(store.connect(tmp_path, write=True)) as connection, store.transaction(connection):
        Versions(connection).begin_current(1)
        yield connection


@pytest.mark.parametrize("count", [1, 2, 1000])
def test_any_bytes_come_back(count):
    rows = np.frombuffer(np.random.default_rng(count).bytes(count * ROW.itemsize), ROW)
    assert unpacked_rows(packed_rows(rows), lambda _: ROW).tobytes() == rows.tobytes()


def test_a_damaged_block_is_refused_as_damage_to_the_store():
    block = bytearray(packed_rows(np.zeros(100, ROW)))
    block[-6] ^= 1
    with pytest.raises(DatabaseError, match="Restore a backup"):
        unpacked_rows(bytes(block), lambda _: ROW)


def test_packed_readings_keep_their_entries_and_are_still_known(database, monkeypatch):
    monkeypatch.setattr(packed_readings, "_AT_ONCE", 70)
    rng, readings, added = np.random.default_rng(0), Readings(database), {}
    for entry in range(1, 200):
        rows = [(name, START + HOUR * int(rng.integers(60)), float(rng.integers(3))) for name in "ab"]
        added[entry] = readings.add(entry, NEVER // 2, rows)
        if entry % 90 == 0:
            PackedReadings(database).pack()
    after_a_restart = Readings(database)
    stored = [(name, *pair) for new in added.values() for name, series in new.items() for pair in series.pairs()]
    assert 200 < len(stored) == len(set(stored)) < 2 * 199
    for entry, new in added.items():
        found = after_a_restart.of(entry)
        assert {name: [*series.pairs()] for name, series in found.items()} == {
            name: [*series.pairs()] for name, series in new.items()
        }
    assert not any(after_a_restart.add(200, NEVER // 2, [reading]) for reading in stored)
    assert after_a_restart.add(200, NEVER // 2, [("a", START, 7.0)])["a"].values.tolist() == [7.0]


def test_filed_predictions_keep_their_order_and_can_be_cut_within_a_block(database):
    stored, hours = StoredPredictions(database), [5, 6, 7, 2, 8, 9]  # one came late
    for entry, hour in enumerate(hours, 1):
        stored.add(entry, Predictions.unjudged("tip", Series.of([(hour, hour / 3)]), Flag.LEARNING, parts=2))
    stored.file_recent()
    (rows,) = stored.between("tip", 0, NEVER)
    assert (rows.times.tolist(), rows.observed.tolist()) == (hours, [hour / 3 for hour in hours])
    assert (stored.first_time("tip"), stored.span) == (5, (2, 9))
    stored.remove("tip", 7)
    assert [run.times.tolist() for run in stored.between("tip", 0, NEVER)] == [[5, 6, 2]]
