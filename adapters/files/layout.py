"""Where a table is within a sheet: its time, its first row of data and its headings. What the user states holds."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import NamedTuple

from adapters.errors import InputError, NoRowsError
from adapters.files.headings import column_of, header_among, names_and_units, tidy, trimmed, unique
from adapters.files.numbers import is_missing, number_in
from adapters.files.pieces import GPS, by_headings
from adapters.files.rows import Row
from adapters.files.stamps import counted_time, is_written_time, split
from adapters.files.start import stated_start
from adapters.files.time_columns import TIME_WORD, Rows, cell_at, clock_column, clock_unit, ends_time, time_columns
from adapters.files.timing import Timing, by_pattern, counted, since, written
from adapters.files.units import unit_in_preamble, without_unit
from adapters.files.zones import zone_of
from adapters.site.reading import COUNTINGS, ReadOptions

_TIME_NAME = re.compile(r"_?(?:date)?[ _/-]?(?:time)?(?:stamp)?", re.I)
_SAY_HOW = "Say which with --time-column, and how they are written with --time-format or, for other letters, --encoding"
_JUDGED_ROWS = 40


class NoTableError(InputError):
    """A workbook may hold such a sheet beside its tables."""


class NoDataError(NoTableError, NoRowsError):
    """It has headings at most."""


@dataclass(frozen=True)
class Layout:
    """`start` is the index, among the rows looked at, of the first row of data. `heading_rows` lie above it."""

    start: int
    timing: Timing
    names: list[str]
    units: list[str]
    zone: tzinfo | str | None
    heading_rows: Rows
    heading_line: int | None = None
    is_headed: bool = True
    titles: int = 0  # of the `heading_rows` after the first, so many lie above the headings
    unit: str = ""  # that a line above the table gives for its only signal

    @property
    def time(self) -> int:
        return self.timing.columns[0]

    def is_heading(self, cells: list[str]) -> bool:
        return cells in (self.heading_rows[0], *self.heading_rows[1 + self.titles :])

    def under(self, headings: list[str], line: int) -> "Layout | None":
        """If the table goes on under these other headings, as when a logger's program was changed."""
        names, units = unique(tidy(headings)), dict(zip(self.names, self.units, strict=True))
        wanted = [self.names[column] for column in self.timing.columns]
        if len(wanted) == 1 and _TIME_NAME.fullmatch(renamed := cell_at(names, self.time) or "?"):
            wanted = [renamed]
        if not self.is_headed or not set(wanted) <= set(names) or trimmed(tidy(headings)) == self.heading_rows[0]:
            return None
        return replace(
            self,
            timing=replace(self.timing, columns=tuple(map(names.index, wanted))),
            names=names,
            units=[units.get(name) or without_unit(name)[1] for name in names],
            heading_rows=[trimmed(tidy(headings)), *self.heading_rows[1:]],
            heading_line=line,
        )


class _Found(NamedTuple):
    timing: Timing
    header: int | None
    first: int
    headings: list[str]


def find_layout(head: list[Row], options: ReadOptions) -> Layout:
    """`head` are the sheet's first rows that are not blank."""
    rows = [tidy(cells) for _, cells in head]
    timing, header, first, headings = _Finder(head, rows, options).find()
    width = max(len(trimmed(row)) for row in rows[first : first + 200])
    below = [row for row in rows[header + 1 : first] if any(row)] if header is not None else []
    over = rows[header - 1] if header else []
    names, units = names_and_units(headings or [""] * width, over, below, timing.columns[0])
    labels = [cell_at(row, column) for row in [headings, *below] for column in timing.columns]
    if any(map(GPS.search, labels)):
        timing = counted(timing.columns, "gps") if timing.is_counted else replace(timing, is_gps=True)
    others = {
        cell_at(headings, column): cell for column, cell in enumerate(rows[first]) if column not in timing.columns
    }
    zone = zone_of(labels, rows[: first if header is None else header], others)
    above = [trimmed(row) for row in (headings, *rows[:first])]
    line = None if header is None else head[header][0]
    titles = first if header is None else header
    unit = unit_in_preamble(rows[:titles]) if len(names) == len(timing.columns) + 1 else ""
    return Layout(first, timing, names, units, zone, above, line, bool(headings), titles, unit)


@dataclass(frozen=True)
class _Finder:
    head: list[Row]
    rows: Rows
    options: ReadOptions

    def find(self) -> _Found:
        if self.options.time_start or self.options.time_format == "seconds":
            return self._in_seconds(self.options.time_start)
        if self.options.time_format or len(self.options.time_columns or ()) > 1:
            return self._as_stated()
        plain = self._written()
        has_clock = plain and not plain.timing.is_counted and ":" in " ".join(self._time_cells(plain))
        pieces = None if has_clock else self._in_pieces()
        if found := pieces if pieces and (not plain or self._is_fuller(pieces, plain)) else plain:
            return found
        if stated_start(self.rows, self.options):
            return self._in_seconds(None)
        raise self._no_time()

    def _in_seconds(self, start: datetime | None) -> _Found:
        """The table begins with the first row of numbers only."""
        if not (start := start or stated_start(self.rows, self.options)):
            raise InputError("times in seconds need --time-start, such as 2025-07-14T08:15:00")
        filled = ((index, trimmed(row)) for index, row in enumerate(self.rows) if index >= self._top)
        is_data = (
            index
            for index, row in filled
            if len(row) > 1 and all(number_in(cell) or is_missing(cell) for cell in row if cell)
        )
        if (first := next(is_data, None)) is None:
            raise NoDataError("it holds no rows of data")
        header, stated = self._header_above(first, [0]), self.options.time_columns
        headings = self._headings(header)
        time = column_of(stated[0], headings, "--time-column") if stated else 0
        units = [
            without_unit(cell_at(headings, time))[1],
            *(cell_at(row, time) for row in self.rows[(header or 0) + 1 : first]),
        ]
        if not (self.options.time_start or self.options.time_format or {"s", "sec", "[s]", "(s)"} & {*units}):
            raise self._no_time()
        return _Found(since(time, start), header, first, headings)

    def _is_fuller(self, pieces: _Found, plain: _Found) -> bool:
        """Than a date that is written out. Beside one, "Day" may count from the start, and "Min" be the least."""
        columns, date = pieces.timing.columns, plain.timing.columns[0]
        if self.options.time_columns and date not in columns:
            return False
        dates = [cell_at(row, date) for row in self.rows[plain.first :][:_JUDGED_ROWS]]
        is_needed = len(set(dates)) < len(dates) or sorted(columns) == list(range(date, date + len(columns)))
        return plain.timing.is_counted or (len(columns) > len(plain.timing.columns) and is_needed)

    def _time_cells(self, found: _Found) -> list[str]:
        return [cell_at(row, column) for row in self.rows[found.first :][:5] for column in found.timing.columns]

    @property
    def _stated_header(self) -> int | None:
        if not (line := self.options.header_row):
            return None
        if line not in (lines := [line for line, _ in self.head]):
            raise NoTableError(f"--header-row: line {line} is empty, or not among the first {len(lines)}")
        return lines.index(line)

    @property
    def _top(self) -> int:
        """The first row that may hold data."""
        return 0 if (header := self._stated_header) is None else header + 1

    def _header_above(self, first: int, times: list[int]) -> int | None:
        if self.options.header_row is not None:
            return self._stated_header
        used = sorted({column for row in self.rows[first : first + 200] for column, cell in enumerate(row) if cell})
        return header_among(self.rows[:first], used, times)

    def _headings(self, header: int | None) -> list[str]:
        if self.options.column_names:
            return list(self.options.column_names)
        headings = [] if header is None else [*self.rows[header]]
        headings[:1] = [heading if heading in ("#", "%") else heading.lstrip("#%").strip() for heading in headings[:1]]
        return headings

    def _first_timed(self, timing: Timing, top: int) -> int | None:
        return next((index for index in range(top, len(self.rows)) if timing.has_time(self.rows[index])), None)

    def _written(self) -> _Found | None:
        rows, top = self.rows, self._top
        if not (candidates := time_columns(rows, top)):
            return None
        first = top + min(_first_data(rows[top:], column, is_counted) for column, is_counted in candidates.items())
        data, header = rows[first : first + 200], self._header_above(first, list(candidates))
        headings = self._headings(header)

        def rank(column: int) -> tuple[bool, bool, bool, bool, int]:
            name = cell_at(headings, column)
            varies = len({cell_at(row, column) for row in data}) > 1
            exact = bool(name and _TIME_NAME.fullmatch(name))
            return bool(TIME_WORD.search(name)) and varies, exact, varies, not candidates[column], -column

        stated = self.options.time_columns
        time = column_of(stated[0], headings, "--time-column") if stated else max(candidates, key=rank)
        if time not in candidates:
            return None
        if candidates[time]:
            is_doubtful = headings and time and not stated and not TIME_WORD.search(cell_at(headings, time))
            return None if is_doubtful else _Found(counted((time,), "epoch"), header, first, headings)
        clock, width = clock_column(data, time, headings), max(len(trimmed(row)) for row in data)
        if clock == time + 1 and len(headings) == width - 1 and not TIME_WORD.search(cell_at(headings, clock)):
            headings.insert(clock, "clock")  # a space is the separator, and also stands within the time
        endings = tuple(column for column in range(width) if column not in (time, clock) and ends_time(data, column))
        return _Found(written(time, clock, clock_unit(data, clock), endings), header, first, headings)

    def _in_pieces(self) -> _Found | None:
        rows, options = self.rows, self.options
        headers: list[int | None] = [
            index for index, row in enumerate(rows[:-1]) if re.search(r"[^\W\d]", "".join(row))
        ]
        for header in [self._stated_header] if options.header_row is not None or options.column_names else headers[:60]:
            top = 0 if header is None else header + 1
            headings = self._headings(header)
            data = [row for row in rows[top:] if any(map(number_in, row))]
            if not (data := data[:_JUDGED_ROWS]):
                continue
            if headings and GPS.search(headings[0]) and len(headings) == len(trimmed(data[0])) - 1:
                headings[:1] = ["GPS week", "GPS seconds"]
            if (timing := by_headings(headings, data)) and (first := self._first_timed(timing, top)) is not None:
                return _Found(timing, header, first, headings)
        return None

    def _as_stated(self) -> _Found:
        stated, header, top = self.options.time_columns, self._stated_header, self._top
        if stated and self.options.header_row is None and not self.options.column_names:
            named = [name for name in stated if not name.isdigit()]
            header = (
                max(range(len(self.rows)), key=lambda index: len({*named} & {*self._headings(index)}))
                if named
                else None
            )
            top = 0 if header is None else header + 1
        columns = [tuple(column_of(name, self._headings(header), "--time-column") for name in stated)] if stated else []
        for tried in columns or [(column,) for column in range(len(self.rows[-1]))]:
            timing = self._timing(tried, self._headings(header), self.rows[top:][-_JUDGED_ROWS:])
            if (first := self._first_timed(timing, top)) is not None:
                header = self._header_above(first, list(tried)) if header is None else header
                return _Found(timing, header, first, self._headings(header))
        line = self.head[-1][0]
        cells = " ".join(cell_at(self.rows[-1], column) for column in (columns or [(0,)])[0])
        if not re.search(r"\d", cells):
            raise NoDataError("it holds no rows of data")
        advice = (
            "does not fit --time-format. Check that"
            if self.options.time_format
            else "is no time as it stands. Give --time-format"
        )
        raise NoTableError(f', line {line}: "{cells[:60]}" {advice}, and --time-column')

    def _timing(self, columns: tuple[int, ...], headings: list[str], data: Rows) -> Timing:
        if pattern := self.options.time_format:
            return counted(columns, pattern) if pattern in COUNTINGS else by_pattern(columns, pattern)
        only = [heading if column in columns else "" for column, heading in enumerate(headings)]
        if data and (pieces := by_headings(only, data)) and set(pieces.columns) == set(columns):
            return pieces
        return written(columns[0], columns[1], clock_unit(data, columns[1]), columns[2:])

    def _no_time(self) -> NoTableError:
        rows = self.rows
        for index, row in enumerate(rows):
            if named := [column for column, cell in enumerate(row) if len(row) > 1 and TIME_WORD.search(cell)]:
                below = rows[index + 1 :]
                if len(below) < 4 and not any(number_in(cell) for row_below in below for cell in row_below):
                    return NoDataError("it holds no rows of data")
                at = next(
                    (later for later in range(index + 1, len(rows)) if any(map(number_in, rows[later]))), index + 1
                )
                blanks = [below for below in range(at, len(rows)) if not cell_at(rows[below], named[0]).strip()]
                if blanks and split(cell_at(rows[at], named[0])):
                    return NoTableError(
                        f', line {self.head[blanks[0]][0]}, column "{row[named[0]]}": it is empty, as in most rows. '
                        "Fill the times down, so that each row has its own"
                    )
                return NoTableError(
                    f', line {self.head[at][0]}, column "{row[named[0]]}": "{cell_at(rows[at], named[0])[:60]}" cannot '
                    "be read as a time. Say how they are written with --time-format or, for other letters, --encoding"
                )
        if not rows:
            return NoDataError("it holds no rows of data")
        if any("\0" in cell for cell in rows[0]):
            return NoTableError("it seems to be UTF-16 without a byte-order mark. Pass --encoding utf-16-le")
        return NoTableError(f"no column holds times like 2025-03-19T06:15:00Z or 19/03/2025 06:15. {_SAY_HOW}")


def _first_data(rows: Rows, column: int, is_counted: bool) -> int:
    """The start of the first run of timed rows with a value in it. A preamble's own dates have none, or stand alone."""
    timed = [bool((counted_time if is_counted else is_written_time)(cell_at(row, column))) for row in rows]
    starts = [index for index, has_time in enumerate(timed) if has_time and not (index and timed[index - 1])]
    for start in starts:
        end = timed.index(False, start) if False in timed[start:] else len(rows)
        cells = (cell for row in rows[start:end] for index, cell in enumerate(row) if index != column)
        headed = end < len(rows) and any(TIME_WORD.search(cell_at(row, column)) for row in rows[end : end + 20])
        if any(number_in(cell) or is_missing(cell) for cell in cells) and (end - start > 1 or not headed):
            return start
    return starts[-1]
