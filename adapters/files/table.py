"""One table under one set of headings: its rows go in a chunk at a time, and its signals come out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import partial
from itertools import accumulate, islice, zip_longest
from typing import Any

import numpy as np

from adapters.errors import InputError, at
from adapters.files.account import Account, Signal
from adapters.files.blocks import in_blocks
from adapters.files.headings import column_of
from adapters.files.layout import Layout
from adapters.files.long import (
    MOST_SIGNALS,
    NAME,
    UNIT,
    VALUE,
    LabelColumn,
    Labels,
    keys_among,
    rows_by_name,
)
from adapters.files.numbers import NumberColumn, Numbers, is_missing, number_in
from adapters.files.rows import Block, Row
from adapters.files.scales import gps_to_utc
from adapters.files.shelf import Shelf, Shelved
from adapters.files.short_rows import require_a_reason
from adapters.files.stamps import split
from adapters.files.times import (
    NO_TIME,
    Stamps,
    TimeColumn,
    days_off_at_midnight,
    far_from_the_rest,
    in_utc,
)
from adapters.files.units import are_alike, without_unit
from adapters.site.reading import DateOrder, ReadOptions
from monitor import Series
from monitor.arrays import Floats, Ints, Mask, no_ints
from monitor.times import DAY

_FEWEST_CLASHES, _OF_THE_ROWS = 2, 0.25  # so many other values at known times are no slips, but further sensors


@dataclass(frozen=True)
class Part:
    """What one table holds of a signal. Its readings are in the file's order, but oldest first."""

    name: str
    unit: str
    count: int
    signal: Callable[[], Signal]


@dataclass(frozen=True)
class Context:
    """What the tables of one file share. The rows of an excerpt may rightly lie years apart."""

    account: Account
    options: ReadOptions
    shelf: Shelf
    is_excerpt: bool = False


class Table:
    def __init__(self, layout: Layout, context: Context) -> None:
        self.layout, self._context, self.account, self._options = layout, context, context.account, context.options
        self.order: DateOrder | None = None
        self.between: dict[int, str] = {}  # the text of lines that are no data; none for headings and blank ones
        self.used = no_ints()  # lines
        self.has_blocks = False
        self._times = TimeColumn(layout.timing.is_counted)
        self._lines: list[Ints] = []
        self._widths: list[Ints] = []
        columns = (column for column in range(len(layout.names)) if column not in layout.timing.columns)
        self._numbers = {column: NumberColumn(context.shelf, self._options.missing or ()) for column in columns}
        self._stated = [column_of(name, layout.names, "--sensor-column") for name in self._options.sensor_columns or ()]
        self._labels: dict[int, LabelColumn] = {}
        self._date = ""  # the latest, for rows that leave it blank

    def add(self, rows: list[Row]) -> Mask:
        """Take the rows that have a time, and say which they were. None is wider than the headings."""
        timing = self.layout.timing
        timed = self._add_times(
            [[cells[column] if column < len(cells) else "" for _, cells in rows] for column in timing.columns]
        )
        if kept := [row for row, has_time in zip(rows, timed, strict=True) if has_time]:
            columns = list(zip_longest(*(cells for _, cells in kept), fillvalue=""))
            columns += [("",) * len(kept)] * (len(self.layout.names) - len(columns))
            self._add_cells(columns, [line for line, _ in kept], [len(cells) for _, cells in kept])
        return timed

    def add_whole(self, block: Block) -> bool:
        """At once, if it is regular, has a time in each row, and the rows before it have shown the decimal mark."""
        timing, width, mark = self.layout.timing, len(self.layout.names), self._mark
        texts = {
            *timing.columns,
            *self._labels,
            *(index for index, column in self._numbers.items() if column.has_words),
        }
        if not (self._lines and mark and (columns := block.columns(width, texts, mark))):
            return False
        if not self._add_times([columns[column] for column in timing.columns]).all():
            self._times.take_back()
            return False
        self._add_cells(columns, range(block.line, block.line + len(block.lines)), [width] * len(block.lines), mark)
        return True

    @property
    def _mark(self) -> str:
        marks = {mark for column in self._numbers.values() for mark in column.marks}
        stated = {"point": ".", "comma": ",", None: "."}[self._options.decimal]
        return "" if len(marks) > 1 else next(iter(marks), stated)

    def _add_times(self, columns: list[list[str]]) -> Mask:
        timing = self.layout.timing
        if timing.carries_date:
            dates = list(accumulate(columns[0], lambda last, date: date if date.strip() else last, initial=self._date))
            columns, self._date = [dates[1:], *columns[1:]], dates[-1]
        return self._times.add(list(map(timing.stamp, zip(*columns, strict=True))) if timing.stamp else columns[0])

    def _add_cells(self, columns: Sequence[Any], lines: Sequence[int], widths: list[int], mark: str = "") -> None:
        if not self._lines:
            self._labels = {
                column: LabelColumn() for column in self._numbers if self._may_hold_labels(column, columns[column])
            }
        self._lines.append(np.array(lines, np.int32))
        self._widths.append(np.array(widths, np.int16))
        for column, numbers in self._numbers.items():
            numbers.add_plain(cells, mark) if isinstance(cells := columns[column], np.ndarray) else numbers.add(cells)
        for column, labels in self._labels.items():
            labels.add(columns[column])

    def _may_hold_labels(self, column: int, cells: Sequence[str]) -> bool:
        filled = [cell for cell in cells[:500] if cell.strip() and cell.strip() not in (self._options.missing or ())]
        words = sum(
            not (is_missing(cell) or split(cell) or ((number := number_in(cell)) and not number.unit))
            for cell in filled
        )
        return column in self._stated or bool(NAME.fullmatch(self.layout.names[column])) or 5 * words > len(filled)

    def finish(self) -> Iterator[Part]:
        if not self._lines:
            return
        lines = np.concatenate(self._lines)
        names = self.layout.names
        stamps = self._stamps()
        numbers = self._finished()
        numeric = {column: read for column, read in numbers.items() if min(len(read.unreadable), 3) <= read.count}
        values = [column for column in numeric if VALUE.fullmatch(names[column])]
        keys = self._keys(stamps.times, numeric, len(values) == 1)
        signals = [column for column in numeric if all(names[column] != key.heading for key in keys)]
        signals = [column for column in values if column in signals] if keys and len(values) == 1 else signals
        signals = [column for column in signals if numbers[column].count or len(numbers[column].missing)]
        probes = [
            numbers[column].values for column in sorted(signals, key=lambda column: not _variety(numbers[column]))[:3]
        ]
        if not keys and self._options.sensor_columns is None:
            found = (in_blocks(stamps.times, lines, get(), self.between, self._options.blocks) for get in probes)
            keys = list(islice(filter(None, found), 1))
            self.has_blocks = bool(keys)
        self._describe(lines, keys, [column for column in numbers if column not in numeric])
        for column in signals:
            self.account.remarks.add(f'no number in "{names[column]}"', lines[numbers[column].unreadable])
        sensors = self._sensors(stamps, lines, rows_by_name(keys, len(lines)), numeric, probes[0]() if probes else None)
        is_named_alone = len(signals) == 1 and bool(keys)
        shelved = {column: _by_sensor(numbers[column], sensors, self._context.shelf) for column in signals}
        units = self._unit_labels()
        for sensor, (rows, times) in sensors.items():
            for column in signals:
                name = sensor if is_named_alone else f"{sensor} {names[column]}".strip()
                unit = _one_unit(name, units, rows, lines, keys) if units else ""
                unit = (
                    numbers[column].unit
                    or unit
                    or self.layout.units[column]
                    or without_unit(name)[1]
                    or self.layout.unit
                )
                get, count, *faults = shelved[column][sensor]
                yield Part(name, unit, count, partial(_signal, times, get, unit, *faults))

    def _finished(self) -> dict[int, Numbers]:
        marks, numbers = {mark for column in self._numbers.values() for mark in column.marks}, {}
        for column, cells in self._numbers.items():
            with at(f', column "{self.layout.names[column]}"'):
                numbers[column] = cells.finish(self._options.decimal, marks)
        return numbers

    def _keys(self, times: Ints, numeric: dict[int, Numbers], one_value: bool) -> list[Labels]:
        names = self.layout.names
        labels = {
            label: self._labels[label].finish(names[label], label in numeric and _is_bare(numeric[label], len(times)))
            for label in self._labels
        }
        if self._options.sensor_columns is not None:
            if not all(keys := [labels.get(column) for column in self._stated]):
                raise InputError(f"--sensor-column: it must be no time column, and have at most {MOST_SIGNALS:,} names")
            return [key for key in keys if key]
        times_repeat = not (np.diff(times) > 0).all() and len(np.unique(times)) < 0.8 * len(times)
        for column in numeric.keys() - labels.keys() if len(numeric) > 1 else ():  # a lone one holds the readings
            is_leading = column == min(numeric) and not self.layout.units[column] and not numeric[column].unit
            labels[column] = Labels.of_numbers(names[column], numeric[column], times_repeat, is_leading)
        first = min(numeric) if len(numeric) > 1 else -1
        candidates = [
            replace(candidate, is_leading=column == first)
            for column, candidate in sorted(labels.items())
            if candidate and [column] != [*numeric]
        ]
        return keys_among(times, candidates, one_value)

    def _unit_labels(self) -> Labels | None:
        headed = (label for label in self._labels if UNIT.fullmatch(self.layout.names[label]))
        return next((self._labels[column].finish(self.layout.names[column], False) for column in headed), None)

    def _describe(self, lines: Ints, keys: list[Labels], texts: list[int]) -> None:
        layout, headings = self.layout, [key.heading for key in keys]
        times = ", ".join(f'"{layout.names[column]}"' for column in layout.timing.columns if column < len(layout.names))
        headed = f"Headings on line {layout.heading_line}" if layout.heading_line else "No line of headings"
        rows = f"sensors named by {', '.join(headings)}" if keys else "a column for each signal"
        self.account.layouts.append(
            f"{headed}; data from line {lines[0]}; times from {times}, {layout.timing.how}; {rows}."
        )
        if unused := [f'"{layout.names[column]}"' for column in texts if layout.names[column] not in headings]:
            self.account.note(f'Times are from "{layout.names[layout.time]}". Without numbers: {", ".join(unused)}.')
        if keys:
            self.account.note(f"A long table, whose signals are named by {', '.join(sorted(headings))}.")

    def _stamps(self) -> Stamps:
        with at(f', column "{self.layout.names[self.layout.time]}"'):
            stamps = self._times.finish(self._options.date_order)
        self.order = stamps.order
        if stamps.order:
            self.account.note(f"Dates were read in the order {stamps.order}.")
        for unit in sorted(self._times.units):
            self.account.note(f"Times were read as {unit}.")
        return stamps

    def _sensors(
        self, stamps: Stamps, lines: Ints, named: dict[str, Ints], numeric: dict[int, Numbers], probe: Floats | None
    ) -> dict[str, tuple[Ints, Ints]]:
        """Each one's rows that can be used, and their times. `probe` are some signal's values."""
        if len(named) > MOST_SIGNALS:
            raise InputError(f"it has more than {MOST_SIGNALS:,} sensors. Keep the rows of those that you watch")
        is_sound, sensors = self._sound_rows(lines, numeric), {}
        for name, rows in named.items():
            rows, times = sensors[name] = self._in_order(stamps, rows[is_sound[rows]], lines)
            if probe is not None and not name and self._options.sensor_columns is None:
                _refuse_mixtures(times, lines[rows], probe[rows])
        self.used = np.concatenate([lines[rows] for rows, _ in sensors.values()])
        self.account.used += len(self.used)
        return sensors

    def _sound_rows(self, lines: Ints, numeric: dict[int, Numbers]) -> Mask:
        widths = np.concatenate(self._widths)
        filled = {column: read for column, read in numeric.items() if read.count}
        lacks_numbers: Mask = widths <= max(filled, default=0)
        if not self._options.short_rows and lacks_numbers.any():
            require_a_reason(lacks_numbers, widths, filled, lines, self._context.is_excerpt)
        is_skipped: Mask = lacks_numbers & (self._options.short_rows == "skip")
        is_short = widths < len(self.layout.heading_rows[0])
        self.account.set_aside.add("fewer cells than headings", lines[is_skipped])
        self.account.remarks.add(
            "fewer cells than headings; the last were taken as empty", lines[is_short & ~is_skipped]
        )
        return ~is_skipped

    def _zone(self) -> tzinfo:
        stated, given = self.layout.zone, self._options.timezone
        if self.layout.timing.is_gps:
            self.account.note("Times were read as GPS time, and the leap seconds taken off.")
            return UTC
        if isinstance(stated, str) and not given:
            raise InputError(
                f'it gives its zone as "{stated[:60]}", which does not say whether its times follow summer time. '
                "Pass --timezone, such as Europe/Vienna or, for a fixed hour east of UTC, Etc/GMT-1"
            )
        if isinstance(stated, tzinfo):
            self.account.note(f"Times without a zone were read in {stated}, as the file states.")
            return stated
        self.account.note(f"Times without a zone were read in {given or 'UTC, the default'}.")
        return self._options.zone

    def _in_order(self, stamps: Stamps, rows: Ints, lines: Ints) -> tuple[Ints, Ints]:
        """The rows that have a time, oldest first if the file runs backwards, and their times in UTC."""
        aside = self.account.set_aside
        if (impossible := stamps.times[rows] == NO_TIME).any():
            aside.add("no such date", lines[rows[impossible]])
            rows = rows[~impossible]
        if _run_backwards(stamps.times[rows]):
            rows = rows[::-1]
        times, local = stamps.times[rows], ~stamps.zoned[rows]
        if local.any():
            days = days_off_at_midnight(times, stamps.past_24[rows]) * local
            self.account.remarks.add("the date put right at midnight", np.sort(lines[rows[days != 0]]))
            times[local] = in_utc((times + days * DAY)[local], self._zone())
            times[local] = gps_to_utc(times[local]) if self.layout.timing.is_gps else times[local]
        if (lost := times == NO_TIME).any():
            aside.add("a time that the change of the clocks skipped, or repeated with no telling", lines[rows[lost]])
            rows, times = rows[~lost], times[~lost]
        if not self._context.is_excerpt and (stray := far_from_the_rest(times)).any():
            aside.add("dated years away from all the rest", lines[rows[stray]])
            rows, times = rows[~stray], times[~stray]
        return rows, times


def _run_backwards(times: Ints) -> bool:
    """The dates vote too: midnights under the old date may be half of all rows."""
    return bool(np.sign(np.diff(times)).sum() + np.sign(np.diff(times // DAY)).sum() < 0)


def _one_unit(name: str, units: Labels, rows: Ints, lines: Ints, keys: list[Labels]) -> str:
    codes, firsts = np.unique(units.codes[rows], return_index=True)
    stated = [
        (first, units.texts[code]) for first, code in sorted(zip(firsts, codes, strict=True)) if units.texts[code]
    ]
    if others := [(first, unit) for first, unit in stated if not are_alike(unit, stated[0][1])]:
        option = " ".join(f'--sensor-column "{key.heading}"' for key in (*keys, units))
        raise InputError(
            f', line {lines[rows[others[0][0]]]}: "{name}" goes from {stated[0][1]} to {others[0][1]}. Convert one of '
            f"them or, to keep them apart, pass {option}"
        )
    return stated[0][1] if stated else ""


def _is_bare(numbers: Numbers, rows: int) -> bool:
    """Of a column that may hold labels: whether they are just numbers, unlike 12a."""
    return not numbers.unit and 5 * len(numbers.unreadable) <= rows


def _variety(numbers: Numbers) -> bool:
    return len(np.unique(numbers.sample[:100])) > 1 and bool((numbers.sample[:100] % 1 > 0).any())


def _refuse_mixtures(times: Ints, lines: Ints, values: Floats) -> None:
    """Rows of several sensors, or of one that is read faster than it is dated. The file cannot say which."""
    if (np.diff(times) > 0).all():
        return
    order = times.argsort(kind="stable")
    order = order[np.isfinite(values[order])]
    times, lines, values = times[order], lines[order], values[order]
    turns = np.arange(len(times)) - times.searchsorted(times)
    clashes = np.flatnonzero((turns > 0) & (values != np.roll(values, 1)))
    if len(clashes) < max(_FEWEST_CLASHES, _OF_THE_ROWS * len(times)):
        return
    cause = "the rows of one time may be of several sensors, and no column tells them apart"
    if not (times % DAY).any():
        cause = "most dates have several rows, and no column gives their time of day or their sensor"
    raise InputError(
        f", line {lines[clashes[0]]}: {cause}. Say which does with --time-column or --sensor-column. If a new "
        "sensor begins wherever the time runs back, pass --blocks. To keep the first value at each time, pass "
        '--sensor-column ""'
    )


def _by_sensor(
    numbers: Numbers, sensors: dict[str, tuple[Ints, Ints]], shelf: Shelf
) -> dict[str, tuple[Shelved, int, int, int]]:
    """Each one's values, and how many are numbers, missing and unreadable."""
    (name, (rows, _)), *others = sensors.items()
    if not others and len(rows) == numbers.rows and rows[0] == 0:
        return {name: (numbers.values, numbers.count, len(numbers.missing), len(numbers.unreadable))}
    values, shelved = numbers.values(), {}
    faults = np.zeros(len(values), np.int8)
    faults[numbers.missing], faults[numbers.unreadable] = 1, 2
    for name, (rows, _) in sensors.items():
        its_values, kinds = values[rows], faults[rows]
        counts = (int(np.count_nonzero(mask)) for mask in (np.isfinite(its_values), kinds == 1, kinds == 2))
        count, missing, unreadable = counts
        shelved[name] = shelf.put(its_values), count, missing, unreadable
    return shelved


def _signal(times: Ints, get: Shelved, unit: str, missing: int, unreadable: int) -> Signal:
    valid = np.isfinite(values := get())
    return Signal(
        Series(times, values) if valid.all() else Series(times[valid], values[valid]), unit, missing, unreadable
    )
