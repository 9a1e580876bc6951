"""A table's headings: which row holds them, and the names and units that they give."""

import re
import unicodedata
from collections import Counter

from adapters.errors import InputError
from adapters.files.names import matching
from adapters.files.numbers import number_in
from adapters.files.stamps import is_stamp
from adapters.files.time_columns import TIME_WORD, cell_at
from adapters.files.units import is_unit, unit_in_row, without_unit
from monitor.settings import nearest


def tidy(cells: list[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split()) for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]


def _is_setting(row: list[str]) -> bool:
    """As "Interval = 60" is, and "[Logger settings]" above it."""
    has_sign = "=" in row or (any(cell.startswith("=") for cell in row[1:]) and not any(map(TIME_WORD.search, row)))
    has_sign |= all(re.match(r"\w+ ?=", cell) for cell in row if cell) and any(row)
    return has_sign or bool(re.fullmatch(r"\[[\w ]+\]", " ".join(row)))


def header_among(above: list[list[str]], used: list[int], times: list[int]) -> int | None:
    """Of the rows above the data, the one that most looks like names. None if the data has no heading."""

    def filled(row: list[str]) -> int:
        return sum(bool(cell_at(row, column)) for column in used)

    def rank(index: int) -> tuple[bool, bool, int, int]:
        cells = {cell_at(above[index], column) for column in used}
        names = sum(not (is_unit(cell) or number_in(cell) or is_stamp(cell)) for cell in cells if cell)
        timed = any(TIME_WORD.search(cell) and cell != "TS" for cell in (cell_at(above[index], c) for c in times))
        return (
            not re.match(r"#(?:group|datatype|default)$", above[index][0]),
            timed,
            names + filled(above[index]),
            index,
        )

    above = [[] if _is_setting(row) else row for row in above]
    fullest = max(map(filled, above), default=0)
    wide = [index for index, row in enumerate(above) if 2 * filled(row) >= fullest and len(row) > 1 and filled(row)]
    return max(wide, key=rank, default=None)


def names_and_units(
    headings: list[str], over: list[str], below: list[list[str]], time: int
) -> tuple[list[str], list[str]]:
    """A second row of headings, above or below, tells apart columns that would share a name."""

    def is_units(row: list[str]) -> bool:
        cells = [cell for column, cell in enumerate(row) if cell and column != time]
        return 2 * sum(map(is_unit, cells)) >= len(cells) > 0

    def is_text(row: list[str]) -> bool:
        return sum(map(bool, row)) > 1 and not is_units(row) and not any(map(number_in, row))

    names = list(headings)
    if len(set(trimmed(names))) < len(trimmed(names)) or "" in names[time + 1 :]:
        if below and is_text(below[0]):
            names = _joined(names, below[0], time)
        elif is_text(over):
            names = _joined(over + [""] * (len(names) - len(over)), names, time)
    units = next((row for row in below[:2] if is_units(row)), [])
    names = unique(names)
    return names, [unit_in_row(cell_at(units, column)) or without_unit(name)[1] for column, name in enumerate(names)]


def _joined(groups: list[str], members: list[str], time: int) -> list[str]:
    names, group = [], ""
    for column, group_heading in enumerate(groups):
        group = group_heading or group
        member = cell_at(members, column)
        names.append(f"{group if member else group_heading} {member}".strip())
        group = "" if column == time else group
    return names


def unique(headings: list[str]) -> list[str]:
    """A repeated name, or a blank one after it, becomes "name #2"."""
    names, seen, last = [], Counter[str](), ""
    for column, heading in enumerate(headings):
        last = heading or last
        name = last or f"column {column + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def column_of(stated: str, headings: list[str], option: str) -> int:
    """By its heading, or its number from 1."""
    if len(found := matching(stated, headings)) == 1:
        return headings.index(found[0])
    if stated.isdigit() and int(stated):
        return int(stated) - 1
    raise InputError(
        f'{option}: no column is headed "{stated}".{nearest(stated, [heading for heading in headings if heading])}'
    )
