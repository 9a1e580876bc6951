"""A workbook's sheets. They are unpacked by a process with bounded memory: a small file can ask for any amount."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.errors import InputError
from adapters.files.rows import MOST_COLUMNS, Block, Sheet

LARGEST_WORKBOOK = 2**28  # bytes, after unpacking
_PATIENCE = 300  # seconds
_ROWS_AT_ONCE = 1000
_TOO_LARGE = "Save it as CSV. If its table is small, press Ctrl+End in each sheet, and delete the stray cells there"


def sheets_in(content: Iterable[bytes]) -> list[Sheet]:
    folder = TemporaryDirectory()
    with (book := Path(folder.name, "book")).open("wb") as file:
        file.writelines(content)
    if zipfile.is_zipfile(book) and _unpacked_size(book) > LARGEST_WORKBOOK:
        raise InputError(f"the workbook holds more than {LARGEST_WORKBOOK >> 20} MB. {_TOO_LARGE}")
    command = [sys.executable, "-P", "-m", "adapters.files.unpack", folder.name]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise InputError(f"the workbook did not open in {_PATIENCE} seconds. {_TOO_LARGE}") from None
    if done.returncode:
        raise InputError(f"a sheet of the workbook spans too many cells. {_TOO_LARGE}")
    if isinstance(names := json.loads(done.stdout), str):
        remedy = _TOO_LARGE if "limit" in names else "Save it again, as xlsx or CSV"
        raise InputError(f"the workbook cannot be opened ({names}). {remedy}")
    return [Sheet(name, _blocks(folder, index)) for index, name in enumerate(names)]


def _unpacked_size(book: Path) -> int:
    try:
        with zipfile.ZipFile(book) as archive:
            return sum(member.file_size for member in archive.infolist() if member.filename.endswith((".xml", ".bin")))
    except zipfile.BadZipFile as error:
        raise InputError(f"the workbook cannot be opened ({error}). Save it again, as xlsx or CSV") from None


def _blocks(folder: "TemporaryDirectory[str]", index: int) -> Iterator[Block]:
    with Path(folder.name, str(index)).open() as file:
        numbered = enumerate(file, 1)
        while rows := [
            (line, json.loads(text) if text != "\n" else []) for line, text in islice(numbered, _ROWS_AT_ONCE)
        ]:
            if wide := [line for line, cells in rows if len(cells) > MOST_COLUMNS]:
                raise InputError(f", row {wide[0]}: it has more than {MOST_COLUMNS} columns. {_TOO_LARGE}")
            yield Block(rows[0][0], rows)
