"""The reader behind `replay`, `inspect`, `init`, `seed` and `[watch]`: any number of files, as one set of signals."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import IO

import numpy as np

from adapters.errors import InputError, NoUsableRowError, at
from adapters.files.account import OF_OTHER_GROUPS, Account, Signal
from adapters.files.layout import NoDataError, NoTableError
from adapters.files.names import folded, matching
from adapters.files.sheet import Contents, contents_of
from adapters.files.shelf import Shelf
from adapters.files.source import open_source, opened
from adapters.files.table import Context, Part
from adapters.files.times import AmbiguousDatesError
from adapters.files.units import are_alike, without_unit
from adapters.journal.entries import is_journal, read_journal
from adapters.site.reading import FileOptions, ReadOptions
from monitor import Series
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.settings import nearest


class Signals(Mapping[str, Signal]):
    """Each is put together when it is first asked for. Its readings are in order, with one at each time."""

    def __init__(self, parts: dict[str, list[Part]]) -> None:
        self._parts, self._made = parts, dict[str, Signal]()
        for name, of_tables in parts.items():
            units = list(dict.fromkeys(part.unit for part in of_tables if part.unit))
            if not all(are_alike(unit, units[0]) for unit in units):
                raise InputError(
                    f'"{name}" is in {units[0]} in one table and in {units[1]} in another. Convert one of them'
                )

    def __getitem__(self, name: str) -> Signal:
        if name not in self._made:
            self._made[name] = _merged(self._parts[name])
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def one_at_a_time(self) -> Iterator[tuple[str, Signal]]:
        """So that they need not all be in memory."""
        return ((name, _merged(part)) for name, part in self._parts.items())


@dataclass(frozen=True)
class Campaign:
    signals: Signals
    accounts: list[Account]

    def find(self, name: str) -> Signal:
        """By its heading or, where that fits only one, in another case or without its unit."""
        if len(found := matching(name, self.signals)) == 1:
            return self.signals[found[0]]
        files = ", ".join(account.name for account in self.accounts[:3])
        raise InputError(
            f'{files}: no column of numbers is named "{name}".{nearest(name, found or list(self.signals))}'
        )

    def units_of(self, names: Iterable[str]) -> dict[str, str]:
        """Of those signals that it has."""
        return {name: self.signals[found[0]].unit for name in names if len(found := matching(name, self.signals)) == 1}

    def sorted_by_use(self, names: Sequence[str]) -> tuple[dict[str, Series], dict[str, Series]]:
        """The readings of those signals that it has, under those names; and of the rest, under their headings."""
        headings = {name: found[0] for name in names if len(found := matching(name, self.signals)) == 1}
        spare = {name: self.signals[name].readings for name in self.signals if name not in headings.values()}
        return {name: self.signals[heading].readings for name, heading in headings.items()}, spare


@dataclass(frozen=True)
class File:
    account: Account
    contents: Contents = field(default_factory=Contents)
    encoding: str = ""


def read_campaign(paths: Sequence[Path], options: ReadOptions, patterns: Sequence[FileOptions] = ()) -> Campaign:
    """Where two readings of a signal share a time, the first one given is kept."""
    files: dict[int, File] = {}
    unsettled: dict[int, InputError] = {}
    shelf = Shelf()
    for index, path in enumerate(paths):
        try:
            files[index] = _read(path, options.for_file(path, patterns), shelf)
        except AmbiguousDatesError as error:
            unsettled[index] = error
    orders = {order for file in files.values() for order in file.contents.orders}
    for index, cause in unsettled.items():
        if len(orders) != 1 or not paths[index].is_file():
            raise cause
        settled = options.for_file(paths[index], patterns).model_copy(update={"date_order": next(iter(orders))})
        files[index] = _read(paths[index], settled, shelf)
        files[index].account.note("The other files settled that order.")
    return together([files[index] for index in sorted(files)])


def together(files: Sequence[File]) -> Campaign:
    parts: dict[str, list[Part]] = {}
    spellings: dict[str, tuple[int, str]] = {}
    for index, file in enumerate(files):
        for part in file.contents.parts:
            source, first = spellings.setdefault(folded(part.name), (index, part.name))
            parts.setdefault(part.name if source == index else first, []).append(part)
    return Campaign(Signals(parts), [file.account for file in files])


def _read(path: Path, options: ReadOptions, shelf: Shelf) -> File:
    name = "standard input" if str(path) == "-" else str(path)
    with at(name):
        if is_journal(path):
            return _journal(path)
        if path.suffix.lower() == ".influx":
            from adapters.files.influx_history import read_history

            return _of_series(*read_history(path))
        with opened(path) as file:
            return read_file(file, name, options, shelf)


def read_file(file: IO[bytes], name: str, options: ReadOptions, shelf: Shelf, is_excerpt: bool = False) -> File:
    try:
        source = open_source(file, options)
        context = Context(Account(name, source.sha256, source.form), options, shelf, is_excerpt)
        context = replace(context, options=options.model_copy(update=source.known))
        context.account.rows += len(source.other_lines)
        context.account.set_aside.add(OF_OTHER_GROUPS, source.other_lines)
        sheets, failures = {}, []
        for sheet in source.sheets:
            try:
                sheets[sheet.name] = contents_of(sheet, context)
            except NoTableError as error:
                failures.append(error)
    except MemoryError:
        raise InputError("it does not fit in the memory that is left. Split it, and pass the parts together") from None
    if not any(part.count for sheet in sheets.values() for part in sheet.parts):
        if not failures and (lost := context.account.lost):
            raise NoUsableRowError(f"all its {lost.total} row(s) were set aside: {'; '.join(lost)}", lost.total)
        raise failures[0] if failures else NoDataError("it holds times but no readings under its headings")
    return File(context.account, sheets[""] if source.encoding else _of_a_workbook(sheets), source.encoding)


def _of_a_workbook(sheets: dict[str, Contents]) -> Contents:
    by_name = defaultdict(list)
    for part in (part for sheet in sheets.values() for part in sheet.parts):
        by_name[part.name].append(part)
    pairs = (pair for namesakes in by_name.values() if len(sheets) > 1 for pair in combinations(namesakes, 2))
    clashing = {one.name for one, other in pairs if _differ(one.signal().readings, other.signal().readings)}
    parts = [
        replace(part, name=f"{sheet} {part.name}") if part.name in clashing else part
        for sheet, contents in sheets.items()
        for part in contents.parts
    ]
    return Contents(parts, {order for sheet in sheets.values() for order in sheet.orders})


def _differ(one: Series, other: Series) -> bool:
    """Two sheets with the same heading, for the same period and with other readings, are of two sensors."""
    if not (len(one) and len(other)):
        return False
    shared = one[(one.times >= other.times.min()) & (one.times <= other.times.max())]
    same = np.isin(shared.times, other.times) & np.isin(shared.values, other.values)
    return len(shared) > 2 and bool(same.mean() < 0.5)


def _journal(path: Path) -> File:
    """The readings that a daemon took, less those that were stamped in the future or before 1980."""
    account, parts = journal_account(path), dict[str, list[Series]]()
    for entry in read_journal(path):
        for name, series in entry.readings.items():
            taken = (
                series
                if entry.kind in ("history", "filed")
                else series.split(EARLIEST)[1].split(entry.clock + CLOCK_SLACK)[0]
            )
            parts.setdefault(name, []).append(taken)
    return _of_series(account, {name: Series.join(part) for name, part in parts.items()})


def _of_series(account: Account, signals: Mapping[str, Series]) -> File:
    parts = [
        Part(name, without_unit(name)[1], len(series), partial(Signal, series)) for name, series in signals.items()
    ]
    return File(account, Contents(parts))


def journal_account(path: Path) -> Account:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        rows = sum(1 for _ in file)
    return Account(str(path), checksum, "a site's journal", rows, rows)


def _merged(of_tables: list[Part]) -> Signal:
    parts, units = [part.signal() for part in of_tables], [part.unit for part in of_tables]
    readings = Series.join(part.readings for part in parts)
    missing = sum(part.missing for part in parts)
    unreadable = sum(part.unreadable for part in parts)
    kept = readings.without_repeats()
    signal = Signal(kept, max(units, key=len, default=""), missing, unreadable, duplicates=len(readings) - len(kept))
    if signal.duplicates:
        signal.other_values = readings.unlike(kept)
    return signal
