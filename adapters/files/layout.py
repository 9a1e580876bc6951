"""Where a table is within a sheet: its time column, its first row of data, its headings and their units."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from datetime import tzinfo

from adapters.errors import InputError
from adapters.files.numbers import is_missing, number_in
from adapters.files.source import Row
from adapters.files.stamps import counted_time, is_stamp, is_written_time, zone_in
from adapters.files.time_columns import cell_at, clock_column, clock_unit, ends_time, refuse_pairs, time_columns
from adapters.files.units import is_unit, unit_in_row, without_unit

_TIME_WORD = re.compile(r"time|date|stamp|epoch|unix|zeit|datum|fecha|heure|hora|tijd|^(?:ts?|day|data|tid)$", re.I)
_TIME_NAME = re.compile(r"_?(?:date)?[ _/-]?(?:time)?(?:stamp)?", re.I)
_ZONE_WORD = re.compile(r"time ?zone|zeitzone|utc offset|^#? ?tz\b", re.I)


class NoTableError(InputError):
    """A workbook may hold such a sheet beside its tables."""


@dataclass(frozen=True)
class Layout:
    """`start` is the index, among the rows looked at, of the first row of data. `heading_rows` lie above it."""

    start: int
    time: int
    clock: int | None  # where the time of day has a column of its own
    counted: bool  # the time is a number
    names: list[str]
    units: list[str]
    zone: tzinfo | str | None
    heading_rows: list[list[str]]
    clock_unit: int = 0  # seconds, where the time of day is a plain number
    endings: tuple[int, ...] = ()  # columns that end the time, as with PM or +01:00

    def under(self, headings: list[str]) -> "Layout":
        """The table goes on under other headings, among which are those of its time."""
        names, units = _unique(tidy(headings)), dict(zip(self.names, self.units, strict=True))
        return replace(
            self,
            time=names.index(self.names[self.time]),
            clock=None if self.clock is None else names.index(self.names[self.clock]),
            names=names,
            endings=tuple(names.index(self.names[own]) for own in self.endings if self.names[own] in names),
            units=[units.get(name) or without_unit(name)[1] for name in names],
            heading_rows=[trimmed(tidy(headings)), *self.heading_rows[1:]],
        )


def tidy(cells: list[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split()) for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]


def find_layout(head: list[Row]) -> Layout:
    """`head` are the sheet's first rows that are not blank."""
    rows = [tidy(cells) for _, cells in head]
    candidates = time_columns(rows)
    if not candidates:
        raise NoTableError(_no_time(head, rows))
    first = min(_first_data(rows, column, counted) for column, counted in candidates.items())
    data = rows[first : first + 200]
    used = sorted({column for row in data for column, cell in enumerate(row) if cell})
    header = _header(rows[:first], used, list(candidates))
    headings = rows[header] if header is not None else []
    if headings:
        headings[0] = headings[0] if headings[0] == "#" else headings[0].removeprefix("#").strip()

    def rank(column: int) -> tuple[bool, bool, bool, bool, int]:
        name, varies = cell_at(headings, column), len({cell_at(row, column) for row in data}) > 1
        exact = bool(name and _TIME_NAME.fullmatch(name))
        return bool(_TIME_WORD.search(name)) and varies, exact, varies, not candidates[column], -column

    time = max(candidates, key=rank)
    if candidates[time] and headings and time and not _TIME_WORD.search(cell_at(headings, time)):
        raise NoTableError(_no_time(head, rows))
    clock = None if candidates[time] else clock_column(data, time, headings)
    refuse_pairs(data, headings, time, list(candidates))
    if clock == time + 1 and len(headings) == used[-1] and not _TIME_WORD.search(cell_at(headings, clock)):
        headings.insert(clock, "clock")  # a space is the separator, and also stands within the time
    below = [row for row in rows[header + 1 : first] if any(row)] if header is not None else []
    names, units = _names(headings or [""] * (used[-1] + 1), rows[header - 1] if header else [], below, time)
    places = [cell_at(row, column) for row in [headings, *below] for column in (time, clock) if column is not None]
    places += [" ".join(row) for row in rows[:header] if row and _ZONE_WORD.search(" ".join(row))]
    endings = tuple(column for column in used if column not in (time, clock) and ends_time(data, column))
    places += [
        cell_at(data[0], own) for own in used if _ZONE_WORD.search(cell_at(headings, own)) and own not in endings
    ]
    zone = next(filter(None, map(zone_in, places)), None)
    above = [trimmed(row) for row in (headings, *rows[:first])]
    return Layout(first, time, clock, candidates[time], names, units, zone, above, clock_unit(data, clock), endings)


def _first_data(rows: list[list[str]], column: int, counted: bool) -> int:
    """The start of the first run of timed rows with a value in it. A preamble's own dates have none, or stand alone."""
    timed = [bool((counted_time if counted else is_written_time)(cell_at(row, column))) for row in rows]
    starts = [index for index, own in enumerate(timed) if own and not (index and timed[index - 1])]
    for start in starts:
        end = timed.index(False, start) if False in timed[start:] else len(rows)
        cells = (cell for row in rows[start:end] for index, cell in enumerate(row) if index != column)
        headed = end < len(rows) and any(_TIME_WORD.search(cell_at(row, column)) for row in rows[end : end + 20])
        if any(number_in(cell) or is_missing(cell) for cell in cells) and (end - start > 1 or not headed):
            return start
    return starts[-1]


def _header(above: list[list[str]], used: list[int], times: list[int]) -> int | None:
    """Of the rows above the data, the one that most looks like names. None if the data has no heading."""

    def filled(row: list[str]) -> int:
        return sum(bool(cell_at(row, column)) for column in used)

    def rank(index: int) -> tuple[bool, bool, int, int]:
        cells = {cell_at(above[index], column) for column in used}
        names = sum(not (is_unit(cell) or number_in(cell) or is_stamp(cell)) for cell in cells if cell)
        timed = any(_TIME_WORD.search(cell) and cell != "TS" for cell in (cell_at(above[index], c) for c in times))
        return (
            not re.match(r"#(?:group|datatype|default)$", above[index][0]),
            timed,
            names + filled(above[index]),
            index,
        )

    fullest = max(map(filled, above), default=0)
    wide = [index for index, row in enumerate(above) if 2 * filled(row) >= fullest and len(row) > 1 and filled(row)]
    return max(wide, key=rank, default=None)


def _names(headings: list[str], over: list[str], below: list[list[str]], time: int) -> tuple[list[str], list[str]]:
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
    names = _unique(names)
    return names, [unit_in_row(cell_at(units, column)) or without_unit(name)[1] for column, name in enumerate(names)]


def _joined(groups: list[str], members: list[str], time: int) -> list[str]:
    names, group = [], ""
    for column, own in enumerate(groups):
        group = own or group
        member = cell_at(members, column)
        names.append(f"{group if member else own} {member}".strip())
        group = "" if column == time else group
    return names


def _unique(headings: list[str]) -> list[str]:
    """A repeated name, or a blank one after it, becomes "name #2"."""
    names, seen, last = [], Counter[str](), ""
    for column, heading in enumerate(headings):
        last = heading or last
        name = last or f"column {column + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def _no_time(head: list[Row], rows: list[list[str]]) -> str:
    if len(rows) < 5 and not any(re.search(r"\d", cell) for row in rows[1:] for cell in row):
        return "it holds no rows of data"
    for index, row in enumerate(rows[:-1]):
        if named := [column for column, cell in enumerate(row) if len(row) > 1 and _TIME_WORD.search(cell)]:
            line, cell = head[index + 1][0], cell_at(rows[index + 1], named[0])[:60]
            return (
                f', line {line}, column "{row[named[0]]}": "{cell}" cannot be read as a time. '
                "Write times like 2025-03-19T06:15:00Z or 19/03/2025 06:15, or as an epoch"
            )
    if any("\0" in cell for cell in rows[0]):
        return "it seems to be UTF-16 without a byte-order mark. Pass --encoding utf-16-le"
    return "no column holds times. The table needs one, with values like 2025-03-19T06:15:00Z or 19/03/2025 06:15"
