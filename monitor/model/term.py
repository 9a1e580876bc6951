"""What a term of the model that follows the date must provide."""

from monitor.arrays import Floats, Ints
from monitor.settings.channel import ModelSettings


class Term:
    """Columns that are functions of the day alone. The model gives each a weight.

    They come in groups, the most important first. A fit keeps the groups up to the last that is significant.
    """

    name: str  # under which a model stores it
    seen_after: float  # days. It fades in as the record comes to be so long
    groups: Ints  # (columns,): each column's, counted from 0

    def columns(self, days: Floats, count: int) -> Floats:
        """(n, count): the first so many, each of a size near 1. Days count from the record's first reading."""
        raise NotImplementedError

    def is_wanted(self, options: ModelSettings, step: float) -> bool:
        """Whether to try it, on readings that are `step` days apart."""
        return True
