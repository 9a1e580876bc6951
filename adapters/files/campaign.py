"""The reader behind `replay`, `inspect`, `init` and `seed`: any number of files, as one set of signals."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from adapters.errors import InputError, at
from adapters.files.account import Account, Signal
from adapters.files.layout import NoTableError
from adapters.files.options import DateOrder, ReadOptions
from adapters.files.sheet import tables_in
from adapters.files.source import open_source
from adapters.files.times import AmbiguousDatesError
from adapters.files.units import without_unit
from adapters.journal import is_journal, read_journal
from monitor import Series
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.settings import nearest


@dataclass(frozen=True)
class Campaign:
    """Each signal's readings are in order, with one at each time."""

    signals: dict[str, Signal]
    accounts: list[Account]

    def find(self, name: str) -> Signal:
        """By its heading or, where that fits only one, in another case or without its unit."""
        if name in self.signals:
            return self.signals[name]
        wanted = _folded(name)
        found = [known for known in self.signals if _folded(known) == wanted]
        found = found or [known for known in self.signals if _folded(without_unit(known)[0]) == wanted]
        if len(found) == 1:
            return self.signals[found[0]]
        files = ", ".join(account.name for account in self.accounts[:3])
        raise InputError(
            f'{files}: no column of numbers is named "{name}".{nearest(name, found or list(self.signals))}'
        )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class _File:
    account: Account
    signals: list[tuple[str, Signal]]
    orders: set[DateOrder]


def read_campaign(paths: Sequence[Path], options: ReadOptions) -> Campaign:
    """Where two readings of a signal share a time, the first one given is kept."""
    files: dict[int, _File] = {}
    unsettled: dict[int, InputError] = {}
    for index, path in enumerate(paths):
        with at(_name(path)):
            try:
                files[index] = _read(path, options)
            except AmbiguousDatesError as error:
                unsettled[index] = error
    orders = {order for file in files.values() for order in file.orders}
    for index, cause in unsettled.items():
        with at(_name(paths[index])):
            if len(orders) != 1 or str(paths[index]) == "-":
                raise cause
            files[index] = _read(paths[index], options.model_copy(update={"date_order": next(iter(orders))}))
            files[index].account.note("The other files settled that order.")
    parts: dict[str, list[Signal]] = {}
    spellings: dict[str, tuple[int, str]] = {}
    for index in sorted(files):
        for name, signal in files[index].signals:
            source, first = spellings.setdefault(_folded(name), (index, name))
            parts.setdefault(name if source == index else first, []).append(signal)
    return Campaign(
        {name: _merged(name, own) for name, own in parts.items()}, [files[i].account for i in sorted(files)]
    )


def _name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _read(path: Path, options: ReadOptions) -> _File:
    if is_journal(path):
        return _journal(path)
    source = open_source(path, options.encoding)
    file = _File(Account(_name(path), source.sha256, source.form), [], set())
    account, failures, sheets = file.account, [], list[str]()
    for sheet in source.sheets:
        before = account.rows - account.set_aside.total - account.used
        try:
            for table in tables_in(sheet, account, options):
                file.signals.extend(table.finish())
                sheets += [sheet.name] * (len(file.signals) - len(sheets))
                file.orders.update(filter(None, [table.order]))
        except NoTableError as error:
            failures.append(error)
            rest = account.rows - account.set_aside.total - account.used - before
            account.set_aside.add(f'in sheet "{sheet.name}", which holds no table with times', range(1, rest + 1))
    if not any(len(signal.readings) for _, signal in file.signals):
        raise failures[0] if failures else InputError("it holds times but no readings under its headings")
    pairs = combinations(file.signals, 2) if len(set(sheets)) > 1 else ()
    clashing = {name for (name, one), (same, other) in pairs if name == same and _differ(one.readings, other.readings)}
    for index, (name, signal) in enumerate(file.signals):
        file.signals[index] = f"{sheets[index]} {name}" if name in clashing else name, signal
    return file


def _differ(one: Series, other: Series) -> bool:
    """Two sheets with the same heading, for the same period and with other readings, are of two sensors."""
    if not (len(one) and len(other)):
        return False
    shared = one[(one.times >= other.times.min()) & (one.times <= other.times.max())]
    same = np.isin(shared.times, other.times) & np.isin(shared.values, other.values)
    return len(shared) > 2 and bool(same.mean() < 0.5)


def _journal(path: Path) -> _File:
    """The readings that a daemon took, less those that were stamped in the future or before 1980."""
    account, parts = journal_account(path), dict[str, list[Series]]()
    for entry in read_journal(path):
        for name, own in entry.readings.items():
            taken = own if entry.kind == "history" else own.split(EARLIEST)[1].split(entry.clock + CLOCK_SLACK)[0]
            parts.setdefault(name, []).append(taken)
    return _File(account, [(name, Signal(Series.join(own))) for name, own in parts.items()], set())


def journal_account(path: Path) -> Account:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        rows = sum(1 for _ in file)
    return Account(str(path), checksum, "a site's journal", rows, rows)


def _merged(name: str, parts: list[Signal]) -> Signal:
    units = list(dict.fromkeys(part.unit for part in parts if part.unit))
    if len({unit.lower().replace("°", "").replace("deg", "").strip() for unit in units}) > 1:
        raise InputError(f'"{name}" is in {units[0]} in one table and in {units[1]} in another. Convert one of them')
    readings = Series.join(part.readings for part in parts)
    missing, unreadable = sum(part.missing for part in parts), sum(part.unreadable for part in parts)
    kept = readings.without_repeats()
    signal = Signal(kept, max(units, key=len, default=""), missing, unreadable, duplicates=len(readings) - len(kept))
    if signal.duplicates:
        signal.conflicts = int((readings.values != kept.values[kept.times.searchsorted(readings.times)]).sum())
    return signal
