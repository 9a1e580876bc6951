"""The process that `workbook.py` starts. It writes each sheet's rows as JSON, and prints their names or its fault."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

_MEMORY = 800 * 2**20  # bytes


def _text(cell: object) -> str:
    """A float keeps no trailing `.0`, so that an epoch or a heading such as 7 reads as it was typed."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _unpack(folder: Path) -> list[str]:
    with (folder / "book").open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for index, name in enumerate(book.sheet_names):
        sheet = book.get_sheet_by_name(name)
        with (folder / str(index)).open("w") as out:
            margin = [""] * sheet.start[1] if sheet.start else []
            for row in sheet.iter_rows() if sheet.start else ():
                print(json.dumps([*margin, *map(_text, row)]) if row.count("") < len(row) else "", file=out)
    return book.sheet_names


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # there is no such limit, or a lower one holds
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        print(json.dumps(_unpack(Path(sys.argv[1]))))
    except CalamineError as error:
        print(json.dumps(str(error)))
