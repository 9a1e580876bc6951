"""The store's file: its schema and version, the checks before it is touched, and the lock of its one writer."""

import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from adapters.errors import InputError
from adapters.store.packed_readings import PackedReadings
from monitor import StateError

FORMAT = 5
ARCHIVE_SINCE = 4  # the format that first had one
_PACKED_SINCE = 5  # and that first packed its older readings
NAME = "deformon.sqlite"
BACKED_UP = "backed up"  # the fact that only a backup has: when it was made
ROOM = 2**21  # bytes that must fit on the disk for the daemon to work
_OLDEST_SQLITE = (3, 35)  # for RETURNING
_REMOTE = (
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afs",
    "ceph",
    "fuse.glusterfs",
    "fuse.sshfs",
    "fuse.rclone",
    "davfs",
)
_MOUNTS = Path("/proc/mounts")
_APPLICATION = 0x44464D4E
_BUSY_SECONDS = 30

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
_SCHEMA = f"""
PRAGMA page_size = 1024;
PRAGMA application_id = {_APPLICATION};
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


def require_fit_place(folder: Path) -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(f"the store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}")
    mounts = [line.split() for line in _MOUNTS.read_text("utf-8", "replace").splitlines()] if _MOUNTS.exists() else []
    kinds = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in mounts}
    kind = next((kinds[parent] for parent in (folder.resolve(), *folder.resolve().parents) if parent in kinds), None)
    if kind in _REMOTE:
        raise InputError(f"{folder} is on a network ({kind}), where a store gets damaged. Choose a local state_dir")


def create(folder: Path) -> None:
    """Built under another name and then renamed, so that a store without its tables is always a damaged one."""
    path, draft = folder / NAME, folder / f"{NAME}.new"
    if path.exists():
        return
    if Path(f"{path}-wal").exists():
        raise InputError(f"{path} is missing, but its -wal file is there. Restore the store, or move that file away")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(_SCHEMA)
    draft.rename(path)
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def connect(folder: Path, *, write: bool, is_writer: bool = False) -> sqlite3.Connection:
    """A store that is damaged or too new is refused before anything could change it.

    The one writer checks all of it first. Only that one checkpoints, since two that do may race.
    """
    path = folder / NAME
    if not path.exists():
        raise InputError(f"there is no store at {path}. `deformon run` or `deformon seed` makes one")
    address = f"{path.resolve().as_uri()}?mode="
    try:
        with closing(sqlite3.connect(f"{address}ro", _BUSY_SECONDS, uri=True)) as database:
            application, version = (
                database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
            )
            if application != _APPLICATION:
                raise sqlite3.DatabaseError("it is no store of deformon")
            if version > FORMAT:
                raise InputError(f"{path} has format {version}, from a newer deformon; this one reads up to {FORMAT}")
            if version not in (*MIGRATIONS, FORMAT):
                raise sqlite3.DatabaseError(f"it has format {version}, which no release wrote")
            if is_writer and (fault := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(fault.splitlines()[-1])
    except sqlite3.OperationalError as error:
        remedy = "The disk is full" if shutil.disk_usage(folder).free < ROOM else "Run this as the user that owns it"
        raise InputError(f"{path} cannot be opened ({error}). {remedy}") from None
    except sqlite3.DatabaseError as error:
        raise damaged(folder, error) from None
    database = sqlite3.connect(
        address + ("rw" if write else "ro"), _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    database.executescript(
        "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16000000;"
        f"PRAGMA wal_autocheckpoint = {4000 if is_writer else 0};"
    )
    return database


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


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store as it is at this moment, however long the reading takes."""
    with closing(connect(folder, write=False)) as database:
        database.execute("BEGIN")
        migrate(database, write=False)
        try:
            yield database
        except StateError as error:
            raise InputError(f"the store in {folder} cannot be read: {error}") from None


def size_of(database: sqlite3.Connection) -> int:
    pages, free, page = (
        database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page)


def back_up(folder: Path, out: Path) -> Path:
    """In one step, from one moment of the store: a copy made in parts starts again at each write of the daemon's."""
    path = out / NAME if out.is_dir() else out
    if path.exists() or (path.resolve().parent == folder.resolve() and path.name.startswith("deformon.")):
        raise InputError(f"{path} exists already or belongs to the store. Choose another --out")
    draft = path.with_name(f"{path.name}.new")
    with closing(connect(folder, write=False)) as store:
        try:
            draft.unlink(missing_ok=True)
            draft.touch(0o640)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another --out") from None
        try:
            with closing(sqlite3.connect(draft)) as copy:
                store.backup(copy)
                with copy:
                    copy.execute("REPLACE INTO facts VALUES (?, ?)", (BACKED_UP, str(time.time_ns())))
            return draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def damaged(folder: Path, cause: object) -> InputError:
    return InputError(f"{folder / NAME} is damaged ({cause}), and was left as it is. Restore a backup")


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """One inside another is a part of that."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


class LockedError(InputError):
    """A daemon is running on this store."""


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """The kernel lets go of it however the process ends."""
    require_fit_place(folder)
    try:
        folder.mkdir(0o750, parents=True, exist_ok=True)
        file = (folder / "deformon.lock").open("a")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}. Check state_dir and its owner") from None
    with file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise LockedError(f"another deformon is running on the store in {folder}") from None
        yield


def is_locked(folder: Path) -> bool:
    """Asked without taking the lock, which could keep a daemon from starting."""
    try:
        with (folder / "deformon.lock").open() as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
