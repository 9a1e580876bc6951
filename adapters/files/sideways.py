"""Layouts in which one row holds readings of several times: dates as columns, and a time column beside each signal."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, pairwise

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Account
from adapters.files.headings import column_of, tidy, trimmed, unique
from adapters.files.layout import Layout, NoTableError, find_layout
from adapters.files.long import MOST_SIGNALS
from adapters.files.numbers import number_in
from adapters.files.rows import Row
from adapters.files.stamps import is_clock, is_stamp, is_written_time
from adapters.files.table import Context, Part, Table
from adapters.files.time_columns import TIME_WORD, cell_at
from adapters.files.timing import Timing, by_pattern
from adapters.files.units import is_unit, unit_in_row, without_unit
from adapters.files.zones import zone_of
from adapters.site.reading import ReadOptions

_ROWS_AT_ONCE = 2000
_LOOKED_AT = 40  # rows
_OF_AN_EXTREME = re.compile(r"max|(?<!\d)(?<!\d )min|peak|TM[xn]", re.I)  # such a column says when that was reached


def _aside(context: Context) -> Context:
    return replace(context, account=Account("", "", ""))


def _date_in(heading: str, pattern: str | None) -> str:
    """InSAR services put a letter before it, since a field's name may not begin with a digit."""
    if pattern and (stamp := by_pattern((0,), pattern).stamp):
        return stamp([heading])
    text = re.sub(r"^[A-Za-z]{1,4}_?(?=\d{8}$)", "", without_unit(heading)[0])
    return text if is_written_time(text) else ""


def row_of_dates(head: list[Row], options: ReadOptions) -> int | None:
    """The index of a row of headings that are mostly dates, with only numbers below those."""
    rows = [tidy(cells) for _, cells in head[: 2 * _LOOKED_AT]]
    for index, row in enumerate(rows[:_LOOKED_AT]):
        dated = [column for column, cell in enumerate(row) if _date_in(cell, options.time_format)]
        if len(dated) < 2 or options.header_row not in (None, head[index][0]) or _holds_a_table(rows[index + 1 :]):
            continue
        below = [
            cell
            for row in rows[index + 1 :]
            if any(map(number_in, row[:50]))
            for column in dated[:20]
            if (cell := cell_at(row, column))
        ]
        numbers = sum(bool(number_in(cell)) and not is_stamp(cell) for cell in below)
        has_time_column = any(is_written_time(cell) for row in rows[index + 1 :][-3:] for cell in row[:20])
        is_mostly_dates = 2 * len(dated) >= sum(map(bool, row))
        if (
            2 * numbers > len(below)
            and not any(map(is_written_time, below))
            and (is_mostly_dates or not has_time_column)
        ):
            return index
    return None


def _holds_a_table(rows: list[list[str]]) -> bool:
    """An ordinary one, with a heading such as "Time" over its times. Dates above it are a preamble's."""
    return any(
        TIME_WORD.search(cell) and any(is_written_time(cell_at(row, column)) for row in rows[index + 1 : index + 4])
        for index, row in enumerate(rows[:_LOOKED_AT])
        for column, cell in enumerate(row[:20])
    )


def dates_as_columns(head: list[Row], index: int, rest: Iterator[Row], context: Context) -> list[Part]:
    """Each row is a sensor. A row under the dates may give the time of day, a unit, or several quantities for each."""
    line, headings = (head[index][0], tidy(head[index][1]))
    rows = [*head[index + 1 :]]
    options = context.options
    dates = [_date_in(cell, options.time_format) for cell in headings]
    first = next(column for column, date in enumerate(dates) if date)
    has_second_row = _is_subheading(tidy(rows[0][1]), first)
    under = tidy(rows.pop(0)[1]) if has_second_row else []
    context.account.set_aside.add("title, headings and units", [line for line, _ in head[: index + 1 + has_second_row]])
    rows += islice(rest, MOST_SIGNALS)
    if len(rows) > MOST_SIGNALS:
        raise InputError(f"it has more than {MOST_SIGNALS:,} sensors. Keep the rows of those that you watch")
    columns = _dated_columns(headings, dates, under)
    for number, cells in rows:
        later = [_date_in(cell_at(cells, column).strip(), options.time_format) for column in range(first, first + 2)]
        if all(later) and later != dates[first : first + 2]:
            raise InputError(f", line {number}: the sheet goes on under other dates. Put each table on its own sheet")
    names = _row_names(rows, headings, [column for column in range(len(headings)) if column not in columns], context)
    zone = zone_of(headings[:first], [tidy(cells) for _, cells in head[:index]], {})
    units = {unit for _, _, unit in columns.values()} - {""} or {without_unit(headings[0])[1]}
    layout = Layout(0, Timing((0,)), ["date", "sensor", "value"], ["", "", min(units) * (len(units) == 1)], zone, [[]])
    aside = _aside(context)
    table = Table(layout, replace(aside, options=options.model_copy(update={"sensor_columns": ("sensor",)})))
    for (number, cells), name in zip(rows, names, strict=True):
        table.add([(number, [date, f"{name} {what}", cell_at(cells, at)]) for at, (date, what, _) in columns.items()])
    parts = [part for part in table.finish() if part.count]
    aside.account.layouts, aside.account.notes = [], [text for text in aside.account.notes if "long table" not in text]
    filled = [number for number, cells in rows if any(number_in(cell_at(cells, column)) for column in columns)]
    context.account.take_over(
        [aside.account], np.array([number for number, _ in rows]), np.intersect1d(table.used, filled)
    )
    context.account.layouts.append(f"Dates as columns, on line {line}; a row for each sensor.")
    return parts


def _is_subheading(row: list[str], first: int) -> bool:
    """Of the row under the dates, which begin in the column `first`. A named point may have only "lost" there."""
    words = set(row[first:]) - {""}
    is_lost_point = any(row[:first]) and len(words) <= 1 and not any(is_unit(word) or is_clock(word) for word in words)
    return not (is_lost_point or any(map(number_in, words)))


def _dated_columns(headings: list[str], dates: list[str], under: list[str]) -> dict[int, tuple[str, str, str]]:
    """Each one's time, quantity and unit. A blank heading is that of the merged cell before it."""
    columns, date = {}, ""
    for column in range(max(len(headings), len(trimmed(under)))):
        below = cell_at(under, column)
        date = cell_at(dates, column) or (date if below and not cell_at(headings, column) else "")
        if date and ":" in below and is_clock(below):
            columns[column] = f"{date} {below}", "", ""
        elif date and is_unit(below) and len(set(under) - {""}) <= 2:
            columns[column] = date, "", unit_in_row(below)
        elif date:
            columns[column] = date, below, without_unit(below or cell_at(headings, column))[1]
    return columns


def _row_names(rows: list[Row], headings: list[str], others: list[int], context: Context) -> list[str]:
    """From the first column that tells all rows apart, or else from all columns of words."""
    texts = {column: tidy([cell_at(cells, column) for _, cells in rows]) for column in others}
    if stated := context.options.sensor_columns:
        chosen = [
            tidy([cell_at(cells, column_of(name, headings, "--sensor-column")) for _, cells in rows]) for name in stated
        ]
    else:
        words = [text for text in texts.values() if any(cell and not number_in(cell) for cell in text)]
        whole = [text for text in texts.values() if all(cell.isdigit() for cell in text)]
        telling = [cells for cells in (*words, *whole) if all(cells) and len(set(cells)) == len(cells)]
        chosen = telling[:1] or words or list(texts.values())[:1]
    names = [" ".join(cells).strip() for cells in zip(*chosen, strict=True)] if chosen else [""] * len(rows)
    return unique([name or f"line {line}" for name, (line, _) in zip(names, rows, strict=True)])


def spans_of_pairs(head: list[Row], layout: Layout, pattern: str | None) -> list[slice]:
    """If further time columns each have values beside them: the columns that belong to each."""
    data = [tidy(cells) for _, cells in head[layout.start :][:_LOOKED_AT]]
    names = layout.heading_rows[0]
    time_heading = cell_at(names, layout.time)

    def is_another(column: int) -> bool:
        cells = [cell for row in data if (cell := cell_at(row, column))]
        name = cell_at(names, column)
        stamps = sum(bool(_date_in(cell, pattern)) if pattern else is_stamp(cell) for cell in cells)
        if 2 * stamps <= len(cells) or _OF_AN_EXTREME.search(name):
            return False
        return 2 * len(set(cells)) > len(cells) > 1 or SequenceMatcher(None, time_heading, name).ratio() > 0.6

    others = (column for column in range(len(layout.names)) if column not in layout.timing.columns)
    times = sorted([layout.time, *filter(is_another, others)])
    numbers = {column for row in data for column, cell in enumerate(row) if number_in(cell)} - set(times)
    ends = [*times[1:], len(layout.names)] if max(numbers, default=0) > times[-1] else [column + 1 for column in times]
    spans = [slice(*edges) for edges in pairwise([0, *ends])]
    has_values = all(numbers & set(range(span.start, span.stop)) for span in spans)
    are_alike = len({re.sub(r"[\W\d]", "", cell_at(names, column)) for column in times}) == 1
    are_named_times = all(TIME_WORD.search(cell_at(names, column)) for column in times)
    is_regular = are_alike or are_named_times or len({span.stop - span.start for span in spans}) == 1
    return spans if len(spans) > 1 and has_values and is_regular else []


def in_pairs(head: list[Row], whole: Layout, spans: list[slice], rest: Iterator[Row], context: Context) -> list[Part]:
    tables, lines = [], list[int]()
    for span in spans:
        try:
            layout = find_layout(_within(head, span), context.options)
        except NoTableError:
            raise InputError(
                f"columns {span.start + 1} to {span.stop} seem to have times of their own, which cannot be read. "
                "Name the one for all with --time-column"
            ) from None
        names, units = whole.names[span], whole.units[span]
        tables.append(
            Table(
                replace(layout, names=names, units=units, zone=layout.zone or whole.zone, heading_rows=[[]]),
                _aside(context),
            )
        )
    rows = head[whole.start :]
    while rows:
        lines += [line for line, _ in rows]
        for span, table in zip(spans, tables, strict=True):
            in_the_span = _within(rows, span)
            table.account.set_aside.add(
                "no readable time", np.array([line for line, _ in in_the_span], int)[~table.add(in_the_span)]
            )
        rows = list(islice(rest, _ROWS_AT_ONCE))
    parts = [part for table in tables for part in table.finish()]
    used = np.unique(np.concatenate([table.used for table in tables]))
    context.account.take_over([table.account for table in tables], np.array(lines), used)
    return parts


def _within(rows: list[Row], span: slice) -> list[Row]:
    return [(line, cells[span]) for line, cells in rows if "".join(cells[span]).strip()]
