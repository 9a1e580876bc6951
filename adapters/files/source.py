"""From a path to numbered rows of text: standard input, gzip, encodings, separators and workbooks."""

import csv
import gzip
import hashlib
import io
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from adapters.errors import InputError
from adapters.files.stamps import is_stamp

Row = tuple[int, list[str]]  # the number of its first line, and its cells

LARGEST_FILE = 2**30  # bytes, after unpacking
MOST_COLUMNS = 5000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_SEPARATORS = "\t;,|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
_SNIFFED_LINES = 600


@dataclass(frozen=True)
class Sheet:
    """`name` and `separator` are empty for a text file and for a workbook in turn."""

    name: str
    rows: Iterator[Row]
    separator: str = ""
    ends_mid_line: bool = False


@dataclass(frozen=True)
class Source:
    sha256: str
    form: str
    sheets: list[Sheet]


def open_source(path: Path, encoding: str | None) -> Source:
    """The path `-` is standard input."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = _bounded(file.read(LARGEST_FILE + 1))
        checksum = hashlib.sha256(data).hexdigest()
        if data.startswith(b"\x1f\x8b"):
            data = _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_FILE + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged ({error}). Copy it again") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if not data.strip():
        raise InputError("the file is empty")
    if data.startswith(_WORKBOOKS):
        return Source(checksum, "workbook", _workbook(data))
    allowed = [encoding] if encoding else _ENCODINGS
    if not (matches := from_bytes(data, cp_isolation=allowed, threshold=float("inf"))):
        raise InputError("this is no text in a usual encoding, and no workbook. If it is text, pass --encoding")
    fitting = {name for match in matches for name in match.could_be_from_charset}
    name = min(allowed, key=lambda name: name not in fitting)
    codec = "utf_8_sig" if name == "utf_8" else name
    separator = _separator(list(islice(_lines(data, codec), _SNIFFED_LINES)))
    sheet = Sheet("", _rows(_lines(data, codec), separator), separator, data.rstrip(b"\0")[-1:] not in b"\r\n")
    return Source(checksum, f"{name.replace('_', '-')} text separated by {separator!r}", [sheet])


def _bounded(data: bytes) -> bytes:
    if len(data) > LARGEST_FILE:
        raise InputError(f"it holds more than {LARGEST_FILE >> 20} MB. Split it, and pass the parts together")
    return data


def _lines(data: bytes, codec: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), codec, "replace")


def _separator(lines: list[str]) -> str:
    """The one that most often leaves a time in a cell of its own. A space counts only if no other does."""

    def rows_with_a_time(separator: str) -> int:
        try:
            rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        except csv.Error as error:
            raise InputError(f"this is no table: {error}") from None
        return sum(len(row) > 1 and any(map(is_stamp, row)) for row in rows)

    def in_lines(separator: str) -> int:
        return sum(separator in line for line in lines)

    scores = {separator: (rows_with_a_time(separator), in_lines(separator)) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator][0] or scores[separator][1] / (len(lines) + 1))
    return best if scores[best][0] or scores[best][1] == len(lines) or not rows_with_a_time(" ") else " "


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            swallowed = (part for cell in cells for part in cell.split("\n")[1:])
            if reader.line_num > line and any(is_stamp(part.split(separator)[0]) for part in swallowed):
                raise csv.Error("a quotation mark is never closed")
            if len(cells) > MOST_COLUMNS:
                raise csv.Error(f"it has more than {MOST_COLUMNS} columns")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f", line {line}: {error}. Mend or remove that line") from None


def _workbook(data: bytes) -> list[Sheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        tables = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"the workbook cannot be opened ({error}). Save it again, as xlsx or CSV") from None
    return [Sheet(name, enumerate((list(map(_text, row)) for row in rows), 1)) for name, rows in tables.items()]


def _text(cell: object) -> str:
    """A float keeps no trailing `.0`, so that an epoch or a heading such as 7 reads as it was typed."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
