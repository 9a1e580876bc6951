"""One table under one set of headings: its rows go in a chunk at a time, and its signals come out."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import zip_longest

import numpy as np

from adapters.errors import InputError, at
from adapters.files.account import Account, Signal
from adapters.files.layout import Layout
from adapters.files.long import UNIT, VALUE, LabelColumn, groups
from adapters.files.numbers import NumberColumn, Numbers, is_missing, number_in
from adapters.files.options import DateOrder, ReadOptions
from adapters.files.source import Row
from adapters.files.stamps import split
from adapters.files.time_columns import full_clock
from adapters.files.times import NO_TIME, AmbiguousDatesError, Stamps, TimeColumn, far_from_the_rest, in_utc
from adapters.files.units import without_unit
from monitor import Series
from monitor.arrays import Floats, Ints, Mask
from monitor.times import DAY, iso


class Table:
    def __init__(self, layout: Layout, account: Account, options: ReadOptions) -> None:
        self.layout, self._account, self._options = layout, account, options
        self.order: DateOrder | None = None
        self._times = TimeColumn(layout.counted)
        self._lines: list[Ints] = []
        self._numbers = {
            c: NumberColumn() for c in range(len(layout.names)) if c not in (layout.time, layout.clock, *layout.endings)
        }
        self._labels: dict[int, LabelColumn] = {}
        self._date = ""  # the latest, for rows that leave it blank
        self.restarts: list[int] = []  # lines on which the headings are repeated

    def time_of(self, cells: list[str]) -> str:
        layout = self.layout
        if len(cells) <= layout.time or len(cells) <= (layout.clock or 0):
            return ""
        text = cells[layout.time]
        if layout.clock is not None:
            date = split(text if text.strip() else self._date)
            self._date = date[0] if date else self._date
            text = f"{date[0]} {full_clock(cells[layout.clock], layout.clock_unit) or '?'}" if date else ""
        return " ".join([text, *(cells[own] for own in layout.endings if own < len(cells))]) if layout.endings else text

    def add(self, rows: list[Row]) -> Mask:
        """Take the rows that have a time, and say which they were. None is wider than the headings."""
        timed = self._times.add([self.time_of(cells) for _, cells in rows])
        kept = rows if timed.all() else [row for row, own in zip(rows, timed, strict=True) if own]
        if not kept:
            return timed
        columns = list(zip_longest(*(cells for _, cells in kept), fillvalue=""))
        columns += [("",) * len(kept)] * (len(self.layout.names) - len(columns))
        if not self._lines:
            self._find_labels(columns)
        self._lines.append(np.array([line for line, _ in kept], np.int32))
        for column, numbers in self._numbers.items():
            numbers.add(columns[column])
        for column, labels in self._labels.items():
            labels.add(columns[column])
        return timed

    def _find_labels(self, columns: list[tuple[str, ...]]) -> None:
        for column in self._numbers:
            label, cells = (
                LabelColumn(self.layout.names[column]),
                [cell for cell in columns[column][:50] if cell.strip()],
            )
            words = sum(not (is_missing(cell) or split(cell)) and not number_in(cell) for cell in cells)
            if label.names_signals or 2 * words > len(cells):
                self._labels[column] = label

    def finish(self) -> Iterator[tuple[str, Signal]]:
        """Each signal's readings are in the file's order, but oldest first."""
        if not self._lines:
            return
        lines, names, stamps = np.concatenate(self._lines), self.layout.names, self._stamps()
        marks = {mark for column in self._numbers.values() for mark in column.marks}
        numbers = {}
        for column, own in self._numbers.items():
            with at(f', column "{names[column]}"'):
                numbers[column] = own.finish(self._options.decimal, marks)
        numeric = {c for c, own in numbers.items() if min(len(own.unreadable), 3) <= np.isfinite(own.values).sum()}
        values = [column for column in numeric if VALUE.fullmatch(names[column])]
        rows_of, keys = groups(
            stamps.times, list(self._labels.values()), {names[c]: numbers[c].values for c in numeric}, len(values) == 1
        )
        signals = sorted(values if keys and len(values) == 1 else numeric - {c for c in numeric if names[c] in keys})
        signals = [c for c in signals if np.isfinite(numbers[c].values).any() or len(numbers[c].missing)]
        if texts := [f'"{names[c]}"' for c in sorted(numbers.keys() - numeric) if names[c] not in keys]:
            self._account.note(f'Times are from "{names[self.layout.time]}". Without numbers: {", ".join(texts)}.')
        if keys:
            self._account.note(f"A long table, whose signals are named by {', '.join(sorted(keys))}.")
        for column in signals:
            self._account.remarks.add(f'no number in "{names[column]}"', lines[numbers[column].unreadable])
        for group, rows in (rows_of or {"": np.arange(len(lines))}).items():
            rows, times = self._in_order(stamps, rows, lines)
            self._account.used += len(rows)
            if signals and (self.restarts or not (times % DAY).any()):
                self._refuse_mixtures(times, lines[rows], np.nan_to_num(numbers[signals[-1]].values[rows]))
            for column in signals:
                name = group if keys and len(signals) == 1 else f"{group} {names[column]}".strip()
                unit = self._unit_of(rows) or self.layout.units[column] or without_unit(name)[1]
                yield name, _signal(numbers[column], rows, times, unit)

    def _stamps(self) -> Stamps:
        try:
            stamps = self._times.finish(self._options.date_order)
        except InputError as error:
            kind = AmbiguousDatesError if isinstance(error, AmbiguousDatesError) else InputError
            raise kind(f', column "{self.layout.names[self.layout.time]}": {error}') from None
        self.order = stamps.order
        if stamps.order:
            self._account.note(f"Dates were read in the order {stamps.order}.")
        for unit in sorted(self._times.units):
            self._account.note(f"Times were read as {unit}.")
        return stamps

    def _zone(self) -> tzinfo:
        stated, given = self.layout.zone, self._options.timezone
        if isinstance(stated, str) and not given:
            raise InputError(
                f'its times are headed "{stated}", which does not say whether they follow summer time. '
                "Pass --timezone, such as Europe/Vienna or, for a fixed hour east of UTC, Etc/GMT-1"
            )
        if isinstance(stated, tzinfo):
            self._account.note(f"Times without a zone were read in {stated}, as the file states.")
            return stated
        self._account.note(f"Times without a zone were read in {given or 'UTC, the default'}.")
        return self._options.zone

    def _in_order(self, stamps: Stamps, rows: Ints, lines: Ints) -> tuple[Ints, Ints]:
        """The rows that have a time, oldest first if the file runs backwards, and their times in UTC."""
        aside = self._account.set_aside
        if (impossible := stamps.times[rows] == NO_TIME).any():
            aside.add("no such date", lines[rows[impossible]])
            rows = rows[~impossible]
        if np.sign(np.diff(stamps.times[rows])).sum() < 0:
            rows = rows[::-1]
        times, local = stamps.times[rows], ~stamps.zoned[rows]
        if local.any():
            times[local] = in_utc(times[local], self._zone())
        if (lost := times == NO_TIME).any():
            aside.add("a time that the change of the clocks skipped, or repeated with no telling", lines[rows[lost]])
            rows, times = rows[~lost], times[~lost]
        if (stray := far_from_the_rest(times)).any():
            aside.add("dated years away from all the rest", lines[rows[stray]])
            rows, times = rows[~stray], times[~stray]
        return rows, times

    def _refuse_mixtures(self, times: Ints, lines: Ints, values: Floats) -> None:
        """Rows that would pass for one signal's, but cannot be."""

        def readings(rows: Mask | slice) -> set[tuple[int, float]]:
            return set(zip(times[rows].tolist(), values[rows].tolist(), strict=True))

        for line in self.restarts:
            later = lines > line
            if later.all() or not later.any() or (first := int(times[later][0])) >= times[~later][-1]:
                continue
            again = readings(later & (times >= times[~later].min()) & (times <= times[~later].max()))
            if len(again) > 2 and 2 * len(again & readings(~later)) < len(again):
                raise InputError(
                    f", line {line}: under the same headings the times start again at {iso(first)}, with other "
                    "readings. If the blocks are different sensors, give each its own heading"
                )
        if not (times % DAY).any() and 2 * len(np.unique(times)) < len(readings(slice(None))):
            raise InputError('most dates have several rows, and no column gives their time of day. Head it "time"')

    def _unit_of(self, rows: Ints) -> str:
        for label in self._labels.values():
            if UNIT.fullmatch(label.heading) and label.texts and len(rows):
                return list(label.texts)[int(label.codes[rows[0]])]
        return ""


def _signal(numbers: Numbers, rows: Ints, times: Ints, unit: str) -> Signal:
    values = numbers.values[rows]
    readings = Series(times, values) if (valid := np.isfinite(values)).all() else Series(times[valid], values[valid])
    missing, unreadable = (
        int(np.isin(odd, rows).sum()) if len(odd) else 0 for odd in (numbers.missing, numbers.unreadable)
    )
    return Signal(readings, numbers.unit or unit, missing, unreadable)
