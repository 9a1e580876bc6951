"""A path as sheets of numbered rows: standard input, gzip, text, workbooks, AGS4 and Parquet, within limits."""

import gzip
import hashlib
import io
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from bs4 import UnicodeDammit

from adapters.errors import InputError, NoRowsError
from adapters.files.rows import Sheet, text_sheet
from adapters.files.workbook import sheets_in
from adapters.site.reading import ReadOptions

LARGEST_FILE = 2**30  # bytes, after unpacking
MOST_LINES = 50_000_000
LONGEST_LINE = 2**20  # bytes

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
PARQUET = b"PAR1"
_AGS = re.compile(r'\ufeff?\s*"GROUP",')
_ENCODINGS = ["utf-8", "cp1252"]  # beside those that a byte-order mark names
_AS_WRITTEN: dict[str, Any] = {"decimal": "point", "header_row": None, "column_names": None}
_SAMPLE = 2**23  # bytes that the encoding is told from


@dataclass(frozen=True)
class Source:
    sha256: str
    form: str
    sheets: list[Sheet]
    encoding: str = ""  # of text that can be read on from any line
    known: dict[str, Any] = field(default_factory=dict)  # the options that its format settles, whatever a site says
    other_lines: list[int] = field(default_factory=list)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The path `-` is standard input. That, and any other pipe, is first copied."""
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if str(path) == "-" or not path.is_file():
                copy = stack.enter_context(SpooledTemporaryFile(_SAMPLE))
                for chunk in _bounded(file):
                    copy.write(chunk)
                copy.seek(0)
                file = copy
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        yield file


def _bounded(file: IO[bytes]) -> Iterator[bytes]:
    """Its bytes, in chunks. Past a limit it is refused, before anything is made of it."""
    size = lines = 0
    for chunk in iter(partial(file.read, LONGEST_LINE), b""):
        ends = chunk.count(b"\n") or chunk.count(b"\r")
        size, lines = size + len(chunk), lines + ends
        if size > LARGEST_FILE or lines > MOST_LINES:
            limits = f"{LARGEST_FILE >> 20:,} MB or {MOST_LINES:,} lines"
            raise InputError(f"it holds more than {limits}. Split it, and pass the parts together")
        if not ends and len(chunk) == LONGEST_LINE:
            raise InputError(f", line {lines + 1}: it is over {LONGEST_LINE >> 20} MB long, so this is no table")
        yield chunk


def open_source(file: IO[bytes], options: ReadOptions) -> Source:
    """Its sheets can be read while the file is open."""
    size, checksum = file.seek(0, io.SEEK_END), hashlib.sha256()
    if size > LARGEST_FILE:
        raise InputError(f"it holds more than {LARGEST_FILE >> 20:,} MB. Split it, and pass the parts together")
    file.seek(0)
    for chunk in iter(partial(file.read, LONGEST_LINE), b""):
        checksum.update(chunk)
    content: Any = gzip.GzipFile(fileobj=file, mode="rb") if _start(file, 2) == GZIP else file
    try:
        if _start(content, 4) in WORKBOOKS:
            return Source(checksum.hexdigest(), "workbook", sheets_in(_bounded(content)))
        if _start(content, 4) == PARQUET:
            return _of_parquet(content, checksum.hexdigest())
        last = b""
        for chunk in _bounded(content):
            last = chunk.rstrip(b"\0")[-1:] or last
        sample = _start(content, _SAMPLE + 64)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged ({error}). Copy it again") from None
    if not sample.strip():
        raise NoRowsError("the file is empty")
    encoding = options.encoding or _encoding(sample)
    if _AGS.match(sample[:100].decode(encoding, "replace")):
        from adapters.files.ags import monitoring_sheet

        sheet, others, is_in_utc = monitoring_sheet(content.read().decode(encoding, "replace"))
        known = _AS_WRITTEN | {"sensor_columns": ("sensor",), "time_columns": None, "time_format": None}
        known |= {"timezone": "UTC"} if is_in_utc else {}
        return Source(checksum.hexdigest(), "AGS4", [sheet], known=known, other_lines=others)
    sheet = text_sheet(io.TextIOWrapper(content, encoding, "replace"), options.separator, last not in b"\r\n")
    form = f"{encoding.replace('_', '-')} text separated by {sheet.separator!r}"
    return Source(checksum.hexdigest(), form, [sheet], encoding)


def _of_parquet(file: IO[bytes], checksum: str) -> Source:
    from adapters.files.parquet import as_text

    text = as_text(file, LARGEST_FILE)
    deque(_bounded(text), 0)
    text.seek(0)
    sheet = text_sheet(io.TextIOWrapper(text, "utf-8"), ",", ends_mid_line=False)
    return Source(checksum, "Parquet", [sheet], known=_AS_WRITTEN | {"header_row": 1})


def _start(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _encoding(sample: bytes) -> str:
    end = next((end for end in range(_SAMPLE, len(sample), 2) if sample[end] < 0x80), None)  # between two characters
    return str(UnicodeDammit(sample[:end], user_encodings=_ENCODINGS).original_encoding)
