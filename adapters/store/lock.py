"""The lock of a store's one writer, and the places where that can be relied on."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adapters.errors import InputError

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


def require_fit_place(folder: Path) -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(f"the store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}")
    mounts = [line.split() for line in _MOUNTS.read_text("utf-8", "replace").splitlines()] if _MOUNTS.exists() else []
    kinds = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in mounts}
    kind = next((kinds[parent] for parent in (folder.resolve(), *folder.resolve().parents) if parent in kinds), None)
    if kind in _REMOTE:
        raise InputError(f"{folder} is on a network ({kind}), where a store gets damaged. Choose a local state_dir")


class LockedError(InputError):
    """A daemon is running on this store."""


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Hold the lock of the store's one writer, or raise LockedError. It is released however the process ends."""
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
