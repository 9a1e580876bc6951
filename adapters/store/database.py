"""The store's file: making it, the checks before it is touched, and its transactions."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from adapters.errors import InputError
from adapters.store.schema import APPLICATION, FORMAT, MIGRATIONS, SCHEMA, migrate
from monitor import StateError

NAME = "deformon.sqlite"
ROOM = 2**21  # bytes that must fit on the disk for the daemon to work
_BUSY_SECONDS = 30


def create(folder: Path) -> None:
    """Built under another name and then renamed, so that a store without its tables is always a damaged one."""
    path, draft = folder / NAME, folder / f"{NAME}.new"
    if path.exists():
        return
    if Path(f"{path}-wal").exists():
        raise InputError(f"{path} is missing, but its -wal file is there. Restore the store, or move that file away")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(SCHEMA)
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
            if application != APPLICATION:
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


def damaged(folder: Path, cause: object) -> InputError:
    return InputError(f"{folder / NAME} is damaged ({cause}), and was left as it is. Restore a backup")


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Open a transaction for writing, or join the one that is open."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield
