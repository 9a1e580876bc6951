"""Reading on in a file that grows. It is known by its bytes and not its name, so it is also found once it is renamed.

Only whole lines are read. New ones are read behind an excerpt of what came before: the file's start, its latest
headings and its latest rows. What the excerpt alone gives is then taken off.
"""

import glob
import hashlib
import io
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Account
from adapters.files.campaign import File, read_file, together
from adapters.files.shelf import Shelf
from adapters.files.source import GZIP, PARQUET, WORKBOOKS
from adapters.site.reading import DateOrder, ReadOptions
from monitor import Series

_COMPARED = 2**16  # bytes at each end of what was read, which must be as they were
_START, _HEADINGS, _LATEST = 2**16, 2**12, 2**14  # bytes of an excerpt
_MOST_NEW = 2**24  # bytes, past which a file is read whole
_NOT_BY_LINES = (GZIP, PARQUET, *WORKBOOKS, b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Place:
    """How far a file has been read, and what was learned of it. Without `names` it is read whole when it changes."""

    end: int
    digest: str
    headings: int = 0  # where its latest begin
    names: list[str] | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    set_aside: int = 0  # rows, in all

    @staticmethod
    def at_the_start(set_aside: int) -> "Place":
        return Place(0, _digest(io.BytesIO(), 0), set_aside=set_aside)

    def fits(self, file: IO[bytes]) -> bool:
        return file.seek(0, io.SEEK_END) >= self.end and _digest(file, self.end) == self.digest


@dataclass(frozen=True)
class NewRows:
    place: Place
    readings: dict[str, Series]
    account: Account | None = None
    units: dict[str, str] = field(default_factory=dict)  # by heading
    other_values: dict[str, Series] = field(default_factory=dict)  # at times that the file has had already


def listed(pattern: Path, store: Path) -> list[Path]:
    """Hidden files are left out, as those of a transfer that is under way often are."""
    folder = Path(*takewhile(lambda part: not glob.has_magic(part), pattern.parent.parts))
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise InputError(f"the folder {folder} cannot be read: {error.strerror}") from None
    paths = map(Path, glob.iglob(str(pattern), recursive=True))  # noqa: PTH207
    return sorted(path for path in beside_the_store(paths, store) if not path.name.startswith("~$"))


def beside_the_store(paths: Iterable[Path], store: Path) -> list[Path]:
    """The files, but for those of the store in that folder: closing one would drop all of the daemon's locks on it."""
    of_the_store = {_identity(path) for path in store.glob("deformon.*")} | {None}
    return [path for path in paths if _identity(path) not in of_the_store]


def _identity(path: Path) -> tuple[int, int] | None:
    """The same under any name or link; None for what is no file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _between(file: IO[bytes], start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _digest(file: IO[bytes], end: int) -> str:
    ends = _between(file, 0, min(_COMPARED, end)) + _between(file, max(end - _COMPARED, 0), end)
    return hashlib.sha256(ends).hexdigest()[:32]


def _line_end(file: IO[bytes], before: int) -> int:
    """That of the last whole line before that byte; where it is further back than a table's would be, that byte."""
    text = _between(file, start := max(before - _COMPARED, 0), before)
    found = text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1
    return start + found if found or not start else before


def _start_of(file: IO[bytes], line: int) -> int:
    file.seek(0)
    return sum(len(file.readline(2**20)) for _ in range(line - 1))


class _Until(io.RawIOBase):
    """A file as if it ended there, however it grows meanwhile."""

    def __init__(self, file: IO[bytes], end: int) -> None:
        self._file, self._end = file, end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(self._end + offset) if whence == io.SEEK_END else self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(max(min(len(buffer), self._end - self._file.tell()), 0))
        buffer[: len(data)] = data
        return len(data)


def read_on(file: IO[bytes], place: Place | None, options: ReadOptions, is_finished: bool) -> NewRows | None:
    """What is new since `place`, which fits. The last line of a file that `is_finished` needs no line end."""
    size, by_lines = file.seek(0, io.SEEK_END), not _between(file, 0, 4).startswith(_NOT_BY_LINES)
    whole_lines = _line_end(file, size) if by_lines else size
    if (end := size if is_finished else whole_lines) <= (place.end if place else 0):
        return None
    if (
        place
        and place.names
        and end - place.end <= _MOST_NEW
        and (news := _behind_an_excerpt(file, place, end, options))
    ):
        return replace(news, place=replace(news.place, end=whole_lines, digest=_digest(file, whole_lines)))
    if not by_lines and _between(file, 0, 2) in _NOT_BY_LINES[-2:] and not is_finished:
        end = (_line_end(file, size) + 1) // 2 * 2  # of UTF-16
    file.seek(0)
    read = read_file(io.BufferedReader(_Until(file, end)), "", options, Shelf())
    (readings, other_values), contents = _readings(read), read.contents
    found = Place(
        whole_lines if by_lines else end,
        _digest(file, whole_lines if by_lines else end),
        _start_of(file, contents.heading_line or 1) if by_lines else 0,
        sorted(readings) if by_lines and contents.is_plain and end > 2 * _START else None,
        read.encoding,
        next(iter(contents.orders), None),
        read.account.lost.total,
    )
    return NewRows(found, readings, read.account, _units(read), other_values)


def _excerpt(file: IO[bytes], place: Place) -> Iterator[bytes]:
    done = 0
    for start, end in ((0, _START), (place.headings, place.headings + _HEADINGS), (place.end - _LATEST, place.end)):
        start, end = max(_line_end(file, start), done), _line_end(file, min(end, place.end))
        if end > start:
            yield _between(file, start, done := end)


def _behind_an_excerpt(file: IO[bytes], place: Place, end: int, options: ReadOptions) -> NewRows | None:
    """None if that shows anything that only the whole file can settle."""
    known = {"encoding": options.encoding or place.encoding, "date_order": options.date_order or place.date_order}
    before, options = b"".join(_excerpt(file, place)), options.model_copy(update=known)
    try:
        old, new = (
            read_file(io.BytesIO(text), "", options, Shelf(), is_excerpt=True)
            for text in (before, before + _between(file, place.end, end))
        )
    except InputError:
        return None
    had, (readings, other_values) = _readings(old)[0], _readings(new)
    is_same_table = new.contents.is_plain and new.contents.heading_line == old.contents.heading_line
    if not is_same_table or not readings.keys() <= set(place.names or ()):
        return None
    readings = {
        name: series[~np.isin(series.times, had.get(name, Series()).times)] for name, series in readings.items()
    }
    return NewRows(
        replace(place, set_aside=place.set_aside + new.account.lost.total - old.account.lost.total),
        readings,
        new.account,
        _units(new),
        other_values,
    )


def _units(file: File) -> dict[str, str]:
    return {part.name: part.unit for part in file.contents.parts}


def _readings(file: File) -> tuple[dict[str, Series], dict[str, Series]]:
    """By heading: the first value at each time, and any other values."""
    signals = dict(together([file]).signals.one_at_a_time())
    other_values = {name: signal.other_values for name, signal in signals.items() if signal.conflicts}
    return {name: signal.readings for name, signal in signals.items()}, other_values
