"""Which of a table's columns hold its time: the date, the time of day, and what may follow that."""

import re
from time import time_ns

from adapters.files.numbers import number_in
from adapters.files.stamps import counted_time, is_clock, is_stamp, is_written_time
from adapters.files.timing import full_clock
from monitor.times import YEAR

Rows = list[list[str]]

_JUDGED_ROWS = 40
TIME_WORD = re.compile(
    r"time|date|stamp|epoch|unix|zeit|datum|fecha|heure|hora|tijd|gpst|日[期時付]|时间|^(?:ts?|day|data|tid)$", re.I
)
_NAMED = re.compile(r"[a-z _/]*(date|time)[a-z _/]*", re.I)
_CLOCK_NAME = re.compile(r"time|zeit|uhrzeit|heure|hora|hhmm|hour|stunde|(?:hr|hh|ora|uur|tijd|時刻|时间|時|时)$", re.I)
_ENDING = re.compile(r"[AaPp]\.?[Mm]\.?|[A-Z]{3,4}|(UTC|GMT)?[-+]\d\d:\d\d")


def cell_at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def time_columns(rows: Rows, top: int = 0) -> dict[int, bool]:
    """Each column that holds times in most of the last rows from `top` on, and whether those are numbers."""
    last, columns = rows[top:][-_JUDGED_ROWS:], {}
    needed = max(sum(any(map(number_in, row)) for row in last) / 2, 1)
    for column in range(max(map(len, last), default=0)):
        cells = [cell_at(row, column) for row in last]
        written = sum(map(is_written_time, cells))
        numbers = [cell for cell in cells if number_in(cell)]
        named = bool(numbers) and any(_NAMED.fullmatch(cell_at(row, column)) for row in rows[:_JUDGED_ROWS])
        counted = sum(_is_recent(counted_time(cell)) and (is_stamp(cell) or named) for cell in numbers)
        if counted >= needed and counted > written and counted >= 0.9 * len(numbers):
            columns[column] = True
        elif written >= needed or _dated_once_a_day(rows[top:], column):
            columns[column] = False
    return columns


def _is_recent(counted: tuple[int, str] | None) -> bool:
    """Other countings, such as 2503100600 or days since 1858, would pass for an epoch far from now."""
    return counted is not None and 15 * YEAR < counted[0] < max(70 * YEAR, time_ns() + YEAR)


def _dated_once_a_day(rows: Rows, column: int) -> bool:
    timed = [row for row in rows if ":" in cell_at(row, column + 1) and is_clock(row[column + 1])]
    dates = [row[column] for row in timed if row[column]]
    return 2 * len(timed) > len(rows) and bool(dates) and all(map(is_written_time, dates))


def clock_column(data: Rows, time: int, headings: list[str]) -> int | None:
    """The nearest column of times of day, if the dates have none."""
    rows = data[:_JUDGED_ROWS]
    if any(":" in cell_at(row, time) and not re.search(r"[ T]00:00(:00)?Z?$", row[time]) for row in rows):
        return None
    for column in sorted(range(max(map(len, data))), key=lambda column: (abs(column - time), column < time))[1:]:
        cells = [cell_at(row, column) for row in rows]
        named = _CLOCK_NAME.match(cell_at(headings, column))
        clocks = sum(
            is_clock(full_clock(cell)) if re.search("[:時时]", cell) else bool(named and number_in(cell))
            for cell in cells
        )
        if 2 * clocks > len(rows):
            return column
    return None


def clock_unit(data: Rows, clock: int | None) -> int:
    """Plain numbers under 1 are shares of a day, and up to 24 hours. Larger ones are like 0615, and give 0."""
    cells = [] if clock is None else [cell for row in data if (cell := cell_at(row, clock))]
    numbers = [number.value for cell in cells if not re.fullmatch(r"0\d{3,}", cell) and (number := number_in(cell))]
    if 2 * len(numbers) <= len(cells) or max(numbers) > 24:
        return 0
    return 86400 if max(numbers) < 1 else 3600


def ends_time(data: Rows, column: int) -> bool:
    cells = {cell_at(row, column) for row in data[:_JUDGED_ROWS]}
    return all(_ENDING.fullmatch(cell) and is_clock(f"1:00 {cell}") for cell in cells)
