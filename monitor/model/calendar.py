"""Reversible movement that follows the date rather than a driver: the `terms`, and weather before the record."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from monitor.arrays import Floats
from monitor.discovery import subclasses_in
from monitor.errors import StateError
from monitor.model.term import Term

TERMS = {term.name: term for term in subclasses_in("monitor.model.terms", Term)}


@dataclass(frozen=True)
class Calendar:
    """The columns of each term, then exp(-day / lag) for each lag that began without a past.

    Days count from the record's first reading.
    """

    terms: dict[str, int] = field(default_factory=dict)  # by name: how many of its columns are used
    cold_lags: tuple[float, ...] = ()  # days

    def __post_init__(self) -> None:
        if unknown := self.terms.keys() - TERMS.keys():
            raise StateError(f'a model has the term "{min(unknown)}", which only a newer deformon knows')

    @cached_property
    def size_of_terms(self) -> int:
        return sum(self.terms.values())

    @property
    def size(self) -> int:
        return self.size_of_terms + len(self.cold_lags)

    @cached_property
    def _used(self) -> list[tuple[Term, int]]:
        return [(TERMS[name](), count) for name, count in self.terms.items()]

    def columns(self, days: Floats) -> Floats:
        """(n, size)."""
        of_terms = [term.columns(days, count) for term, count in self._used]
        return np.concatenate((*of_terms, fading(days, np.array(self.cold_lags))), axis=1)


def fading(days: Floats, lags: Floats) -> Floats:
    """(n, lags): how much each still remembers of the time before the record."""
    shares: Floats = np.exp(-np.maximum(days, 0)[:, None] / lags)
    return shares
