"""A copy of a store, made while its daemon may be running."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from adapters.errors import InputError
from adapters.store.database import NAME, connect

BACKED_UP = "backed up"  # the fact that only a backup has: when it was made


def back_up(folder: Path, out: Path) -> Path:
    """Copy the store at one moment, and in one step: a copy made in parts starts again at each write."""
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
