"""What was read from a file, and the account of every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monitor import Series
from monitor.arrays import Ints

_LINES_KEPT = 50
OF_OTHER_GROUPS = "not among the readings of the group MOND"
_HARMLESS = ("empty", "title, headings and units", "headings repeated", OF_OTHER_GROUPS)  # reasons to set a row aside


@dataclass
class Tally:
    """How many, and the first few line numbers."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        more = ", ..." if self.count > 8 else ""
        return f"{'lines' if self.count > 1 else 'line'} {', '.join(map(str, self.lines[:8]))}{more}"


class Tallies(dict[str, Tally]):
    def add(self, reason: str, lines: Sequence[int] | Ints) -> None:
        if len(lines):
            tally = self.setdefault(reason, Tally())
            tally.count += len(lines)
            tally.lines = sorted({*tally.lines, *map(int, lines[:_LINES_KEPT])})[:_LINES_KEPT]

    @property
    def total(self) -> int:
        return sum(tally.count for tally in self.values())


@dataclass
class Account:
    """`rows` is `used` plus those `set_aside`. `remarks` are about rows that were used."""

    name: str
    sha256: str
    form: str
    rows: int = 0
    used: int = 0
    set_aside: Tallies = field(default_factory=Tallies)
    remarks: Tallies = field(default_factory=Tallies)
    notes: list[str] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)  # how each of its tables was understood

    @property
    def lost(self) -> Tallies:
        """Those `set_aside` that may have held readings."""
        return Tallies({reason: tally for reason, tally in self.set_aside.items() if reason not in _HARMLESS})

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def take_over(self, parts: "list[Account]", lines: Ints, used: Ints) -> None:
        """Those `lines` were each split among the `parts`. One is used if any of them could use it."""
        self.used += len(used)
        self.set_aside.add("no reading with a readable time", np.setdiff1d(lines, used))
        for part in parts:
            for reason, tally in part.set_aside.items():
                self.remarks.add(f"a part set aside, for {reason}", np.intersect1d(tally.lines, used))
            for reason, tally in part.remarks.items():
                self.remarks.add(reason, tally.lines)
            self.layouts += part.layouts
            for text in part.notes:
                self.note(text)

    def as_text(self) -> list[str]:
        lines = [f"{self.name}: {self.rows:,} rows read, {self.used:,} used, {self.set_aside.total:,} set aside."]
        lines += [f"  Set aside, {reason}: {tally.count:,} ({tally})." for reason, tally in self.set_aside.items()]
        lines += [f"  Used, with {reason}: {tally.count:,} ({tally})." for reason, tally in self.remarks.items()]
        return lines + [f"  {note}" for note in self.notes]

    def as_json(self) -> dict[str, Any]:
        tallies = {key: {why: vars(t) for why, t in getattr(self, key).items()} for key in ("set_aside", "remarks")}
        return vars(self) | tallies


@dataclass
class Signal:
    """Valid readings, and counts of the rest. `conflicts` are those `duplicates` that differ from the reading kept."""

    readings: Series
    unit: str = ""
    missing: int = 0
    unreadable: int = 0
    duplicates: int = 0
    other_values: Series = field(default_factory=Series)  # the conflicts, as they came

    @property
    def conflicts(self) -> int:
        return len(self.other_values)

    @property
    def counts(self) -> dict[str, int]:
        return {key: getattr(self, key) for key in ("missing", "unreadable", "duplicates", "conflicts")}

    @property
    def faults(self) -> str:
        texts = ("marked as missing", "unreadable", "at a time already read", "of those with another value")
        return ", ".join(f"{count:,} {text}" for count, text in zip(self.counts.values(), texts, strict=True) if count)
