"""The tables of a store, and their migrations from each released format."""

import sqlite3

from adapters.store.packed_readings import PackedReadings

FORMAT = 5
ARCHIVE_SINCE = 4  # the format that first had one
_PACKED_SINCE = 5  # and that first packed its older readings
APPLICATION = 0x44464D4E

# `entry` is always the number of a journal entry. A time is in nanoseconds since 1970, UTC.
# An index by signal or channel has a page for each, which every lone reading would write again. So new rows go to
# tables that only grow at their end: `readings`, `recent_predictions` and `recent_archive`. They are filed in bulk.
_READINGS = (
    "(entry INTEGER, signal INTEGER, time INTEGER, value REAL NOT NULL, ahead INTEGER NOT NULL, "
    "PRIMARY KEY (entry, signal, time)) WITHOUT ROWID"
)
_ADDED_IN_5 = (
    "TABLE {place}.packed_readings (entry INTEGER, signal INTEGER, first INTEGER, last INTEGER, body BLOB NOT NULL)",
    "INDEX {place}.packed_readings_by_entry ON packed_readings (entry)",
    "INDEX {place}.packed_readings_by_signal ON packed_readings (signal, last, first)",
)
_ADDED_IN_4 = (
    "TABLE {place}.recent_predictions (entry INTEGER, channel TEXT, first INTEGER, last INTEGER, body BLOB NOT NULL)",
    "TABLE {place}.histories (snapshot INTEGER, channel TEXT, entry INTEGER, stride INTEGER, body BLOB NOT NULL)",
    "INDEX {place}.histories_by_channel ON histories (snapshot, channel, stride)",
    "TABLE {place}.archive (signal TEXT, first INTEGER, last INTEGER, readings INTEGER, step INTEGER, body BLOB)",
    "INDEX {place}.archive_by_signal ON archive (signal, last, first, readings, step)",
    "TABLE {place}.recent_archive (signal TEXT, first INTEGER, last INTEGER, body BLOB)",
    "TABLE {place}.archived (signal TEXT PRIMARY KEY, first INTEGER, last INTEGER, readings INTEGER, "
    "whole_from INTEGER)",
    "TABLE {place}.revisions (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, since INTEGER, cause TEXT, "
    "done INTEGER)",
    "INDEX {place}.revisions_by_end ON revisions (done)",
    "TABLE {place}.checkpoints (part TEXT, entry INTEGER, time INTEGER, body BLOB)",
    "INDEX {place}.checkpoints_by_part ON checkpoints (part, time, entry)",
    "TABLE {place}.deliveries (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
    "TABLE {place}.files (path BLOB PRIMARY KEY, body TEXT NOT NULL)",
)
# A commit writes each page that it has touched, however little of it, so pages are small.
SCHEMA = f"""
PRAGMA page_size = 1024;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE journal (entry INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, clock INTEGER NOT NULL, body TEXT);
CREATE TABLE signals (signal INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE readings {_READINGS};
CREATE TABLE snapshots (entry INTEGER, part INTEGER, kept INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (entry, part));
CREATE TABLE predictions (entry INTEGER, channel TEXT, first INTEGER, last INTEGER, body BLOB NOT NULL);
CREATE INDEX predictions_by_channel ON predictions (channel, last);
CREATE TABLE batches (entry INTEGER, channel TEXT, time INTEGER, body TEXT NOT NULL);
CREATE INDEX batches_by_channel ON batches (channel, time);
CREATE TABLE alarms (entry INTEGER, time INTEGER, body TEXT NOT NULL);
CREATE TABLE ledger (entry INTEGER, time INTEGER, body TEXT NOT NULL);
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, sink TEXT, entry INTEGER, size INTEGER, body TEXT NOT NULL);
CREATE INDEX outbox_by_sink ON outbox (sink, id, size);
CREATE TABLE set_aside (id INTEGER PRIMARY KEY, clock INTEGER, source TEXT, reason TEXT, body BLOB);
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT NOT NULL, reply TEXT);
CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE versions (entry INTEGER PRIMARY KEY, method INTEGER NOT NULL, format INTEGER NOT NULL);
CREATE TABLE refits (entry INTEGER, channel TEXT, time INTEGER, body TEXT NOT NULL);
{"".join(f"CREATE {definition.format(place='main')};" for definition in (*_ADDED_IN_4, *_ADDED_IN_5))}
PRAGMA journal_mode = WAL;
"""

# From each format to the next. What they add goes in `{place}`, so that a reader can have it without writing.
MIGRATIONS = {
    1: (
        "CREATE TABLE {place}.versions (entry INTEGER PRIMARY KEY, method INTEGER NOT NULL, format INTEGER NOT NULL)",
        "INSERT INTO {place}.versions VALUES (0, 1, 1)",
        "CREATE TABLE {place}.refits (entry INTEGER, channel TEXT, time INTEGER, body TEXT NOT NULL)",
        f"CREATE TABLE {{place}}.recent_readings {_READINGS}",
        *(f"CREATE {definition}" for definition in _ADDED_IN_4),
    ),
    4: tuple(f"CREATE {definition}" for definition in _ADDED_IN_5),
}


def migrate(database: sqlite3.Connection, *, write: bool) -> int:
    """Inside the caller's transaction. Without `write` the file is left alone, and only looks migrated.

    Returns the format that it had.
    """
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    for step in (released for released in MIGRATIONS if released >= version):
        for statement in MIGRATIONS[step]:
            database.execute(statement.format(place="main" if write else "temp"))
    if version < _PACKED_SINCE:
        _join_the_tables_of_readings(database, write=write)
    if write and version < FORMAT:
        database.execute(f"PRAGMA user_version = {FORMAT}")
    return version


def _join_the_tables_of_readings(database: sqlite3.Connection, *, write: bool) -> None:
    """Earlier formats had the latest in `recent_readings`, and the others, with an index, in `readings`."""
    run = database.execute
    if not write:
        run("CREATE TEMP VIEW readings AS SELECT * FROM main.readings UNION ALL SELECT * FROM recent_readings")
        return
    PackedReadings(database).pack()
    run("DROP TABLE readings")
    run(f"CREATE TABLE readings {_READINGS}")
    run("INSERT INTO readings SELECT * FROM recent_readings")
    run("DROP TABLE recent_readings")
