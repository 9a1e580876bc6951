"""A column of cells as numbers, whatever its decimal mark, and with every cell that is none accounted for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adapters.errors import InputError
from adapters.files.shelf import Shelf, Shelved
from monitor.arrays import Floats, Ints
from monitor.sensors.codes import LARGEST_VALUE, LOGGER_CODES

_MISSING = re.compile(
    r"[-+]?(?:nan|inf(?:inity)?)|null|none|nil|n/?a|n\.a\.?|n/?d|nat|<na>|not av\.?|not available|no ?data|missing"
    r"|undefined|err(?:or)?|invalid|#[a-z/0]+[!?]?|[-?*#.]+",
    re.I,
)
_SIGNED = re.compile(r"(\(?)([-+]?) ?([\d.,](?:[\d.,]|[ '](?=\d{3}(?!\d)))*)([eE][-+]?\d{1,3})?(-|\))? ?(.{0,12})")
_UNIT = re.compile(r"|[^\W\d_][^\s,;]*|[°%\u2030][^\W\d_]?")
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'", "\u00ba": "°"})
_PLAIN = re.compile(r" ?[-+]?(?:\d*[.,]?\d*(?:e[-+]?\d+)?|nan|inf)", re.I)
_DEGREES = re.compile(
    r"([-+]?)(\d{1,3}) ?[°d] ?([0-5]?\d) ?['\u2032m] ?(?:([0-5]?\d(?:[.,]\d*)?) ?(?:\"|''|\u2033|s)?)?"
)
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a little over one, or over a thousand
_GROUPED = re.compile(r"\d{1,3}([ '.,])(?:\d{2,3}\1)*\d{3}")
_SAMPLE, _FIRST_FEW = 12_000, 100  # rows
NAMES = {".": "point", ",": "comma"}


class Number(NamedTuple):
    """`mark` is the decimal mark that the spelling proves or, if `doubtful`, that it was read with."""

    value: float
    mark: str = ""
    doubtful: bool = False
    unit: str = ""


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell.strip().translate(_LOOKALIKES)))


def number_in(cell: str) -> Number | None:
    """
    >>> number_in("1.234,5 mm"), number_in("(0.25)").value, number_in("1,234").doubtful, number_in("1.2.3")
    (Number(value=1234.5, mark=',', doubtful=False, unit='mm'), -0.25, True, None)
    >>> number_in("-12°30'36\\"")
    Number(value=-12.51, mark='', doubtful=False, unit='°')
    """
    if angle := _DEGREES.fullmatch(cell.translate(_LOOKALIKES).strip()):
        seconds = 3600 * int(angle[2]) + 60 * int(angle[3]) + float((angle[4] or "0").replace(",", "."))
        return Number((-seconds if angle[1] == "-" else seconds) / 3600, unit="°")
    match = _SIGNED.fullmatch(unicodedata.normalize("NFKC", cell.translate(_LOOKALIKES)).strip())
    if not match or bool(match[1]) != (match[5] == ")") or (match[2] and match[5]) or not _UNIT.fullmatch(match[6]):
        return None
    digits = match[3]
    exponent = match[4] or ""
    doubtful = bool(_DOUBTFUL.fullmatch(match[3]) and not match[4])
    mark = max(".,", key=digits.rfind) if "." in digits or "," in digits else ""
    if digits.count(mark) > 1 and mark:
        mark = ".,".replace(mark, "")
    whole, _, fraction = digits.partition(mark or "?")
    if not (whole.isdigit() or _GROUPED.fullmatch(whole) or not whole) or not (fraction.isdigit() or not fraction):
        return None
    if not (whole := re.sub(r"\D", "", whole)) and not fraction:
        return None
    value = float(f"{whole}.{fraction}{exponent}")
    return Number(-value if match[2] == "-" or match[5] else value, mark, doubtful, match[6])


@dataclass(frozen=True)
class Numbers:
    """NaN stands for no value. `missing` counts words and codes that say so; `unreadable` are the rows of the rest."""

    values: Shelved
    rows: int
    count: int  # of those that are numbers
    unit: str
    missing: Ints
    unreadable: Ints
    sample: Floats  # the first


@dataclass
class NumberColumn:
    shelf: Shelf
    codes: Collection[str] = ()  # the user's own, for no value
    marks: set[str] = field(default_factory=set)
    example: str = ""  # of a doubtful cell
    has_words: bool = False  # or anything else that only `add` can read
    _rows: int = 0
    _values: list[Shelved] = field(default_factory=list)
    _unproven: list[tuple[slice, str]] = field(default_factory=list)  # rows that were read with the table's mark
    _odd: dict[str, list[Ints]] = field(default_factory=dict)  # rows by what was special in them

    def add_plain(self, values: Floats, mark: str) -> None:
        """Cells that were all numbers with that decimal mark, empty, or infinite for no value."""
        if mark not in self.marks:
            self._unproven.append((slice(self._rows, self._rows + len(values)), mark))
        self._values.append(self.shelf.put(values))
        self._rows += len(values)

    def add(self, cells: Sequence[str]) -> None:
        """The first few most often prove the decimal point, and the rest can then be read at once."""
        self._add(cells[:_FIRST_FEW])
        self._add(cells[_FIRST_FEW:])

    def _add(self, cells: Sequence[str]) -> None:
        try:
            if self.marks != {"."}:
                raise ValueError
            values = np.array([float(cell or "nan") for cell in cells])
            if not (finite := np.isfinite(values)).all():
                self._note("missing", [row for row in np.flatnonzero(~finite).tolist() if cells[row]])
        except ValueError:
            values = self._one_by_one(cells)
        self._values.append(self.shelf.put(values))
        self._rows += len(cells)

    def _note(self, what: str, rows: list[int]) -> None:
        self._odd.setdefault(what, []).append(np.array(rows, np.int64) + self._rows)

    def _one_by_one(self, cells: Sequence[str]) -> Floats:
        values, known = np.full(len(cells), np.nan), dict[str, Number | None]()
        odd: dict[str, list[int]] = {}
        for row, cell in enumerate(cells):
            if not cell.strip():
                continue
            number = known[cell] if cell in known else known.setdefault(cell, number_in(cell))
            self.has_words = self.has_words or not (_PLAIN.fullmatch(cell) and cell not in self.codes)
            if not number or cell.strip() in self.codes:
                odd.setdefault(
                    "missing" if cell.strip() in self.codes or is_missing(cell) else "unreadable", []
                ).append(row)
                continue
            values[row] = number.value
            if number.doubtful:
                self.example = self.example or cell.strip()
                odd.setdefault(number.mark, []).append(row)
            elif number.mark:
                self.marks.add(number.mark)
            if number.unit:
                odd.setdefault(f"unit {number.unit}", []).append(row)
        for what, rows in odd.items():
            self._note(what, rows)
        return values

    def _rows_of(self, what: str) -> Ints:
        return np.concatenate(self._odd.get(what) or [np.empty(0, np.int64)])

    def finish(self, stated: str | None, in_file: set[str]) -> Numbers:
        """`stated` is the user's decimal mark, and `in_file` are those that any column proves."""
        values, self._values = np.concatenate([get() for get in self._values]), []
        for span, mark in self._unproven if {mark for _, mark in self._unproven} != in_file else ():
            sizes = np.abs(values[span])
            doubtful = np.flatnonzero((sizes >= 1) & (sizes < 1000) & (sizes % 1 > 0) & (sizes.round(3) == sizes))
            self._odd.setdefault(mark, []).append(doubtful + span.start)
        for mark in ".,":
            if len(rows := self._rows_of(mark)) and self._decimal(mark, stated, in_file) != mark:
                # Where the column's other numbers are far too small for that, its decimal mark changed on the way.
                others = np.nanmax(np.abs(np.delete(values, rows)), initial=0)
                if not self.marks or others >= 20 * np.abs(values[rows]).min():
                    values[rows] = np.round(values[rows] * 1000)
        units = Counter({what[5:]: len(self._rows_of(what)) for what in self._odd if what.startswith("unit ")})
        units[""] = int(np.isfinite(values).sum()) - units.total()
        unit = units.most_common(1)[0][0]
        unreadable = [self._rows_of("unreadable"), *(self._rows_of(f"unit {o}") for o in units if o not in ("", unit))]
        stated_codes = [number.value for code in self.codes if (number := number_in(code))]
        missing = np.union1d(self._rows_of("missing"), _codes_among(values, stated_codes))
        values[np.concatenate([missing, *unreadable])] = np.nan
        count, rows = int(np.isfinite(values).sum()), np.sort(np.concatenate(unreadable))
        return Numbers(self.shelf.put(values), len(values), count, unit, missing, rows, values[:_SAMPLE].copy())

    def _decimal(self, seen: str, stated: str | None, in_file: set[str]) -> str:
        if len(self.marks) == 1:
            return next(iter(self.marks))
        if stated:
            return "." if stated == "point" else ","
        if not self.marks and (in_file == {seen} or (not in_file and seen == ".")):
            return seen
        raise InputError(
            f"in {self.example} the {NAMES[seen]} could mark decimals or thousands, and no row settles it. "
            "Pass --decimal point or comma"
        )


def _codes_among(values: Floats, stated: list[float]) -> Ints:
    """The rows of -9999 and its like, unless the signal's other values come near it; and of what is beyond measure."""
    large = np.flatnonzero(np.abs(values) >= min(map(abs, LOGGER_CODES)))
    is_code = np.isin(values[large], list(LOGGER_CODES))
    others = np.delete(values, large[is_code]) if is_code.any() else values
    for code in np.unique(values[large[is_code]]):
        if (np.abs(others - code) < abs(code) / 100).sum() > 1:
            is_code &= values[large] != code
    rows = large[is_code | (np.abs(values[large]) > LARGEST_VALUE)]
    return np.union1d(rows, np.flatnonzero(np.isin(values, stated))) if stated else rows
