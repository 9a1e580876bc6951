"""Rows that lack cells under headings of numbers. Either their last cells are empty, or a column was lost."""

import numpy as np

from adapters.errors import InputError
from adapters.files.numbers import Numbers
from monitor.arrays import Ints, Mask

_LASTING = 3  # rows in one run, from which a change of the logger's program is as likely a cause


def require_a_reason(is_short: Mask, widths: Ints, columns: dict[int, Numbers], lines: Ints, is_growing: bool) -> None:
    """Unless the file shows that its writer leaves out empty cells at the end, and only there.

    Of a file that is growing, the run's length is not known yet.
    """
    edges = np.flatnonzero(np.diff(is_short, prepend=False, append=False))
    if len(edges) != 2 or (edges[1] - edges[0] < _LASTING and not (is_growing and is_short[-1])):
        return
    width = int(widths[is_short].max())
    kept = [columns[column].values() for column in columns if column < width]
    keeps_blanks = any(np.isnan(values[is_short]).any() for values in kept)
    is_another_schedule = all(np.isnan(values[~is_short]).all() for values in kept)
    if not (keeps_blanks or is_another_schedule or np.ptp(widths[is_short])):
        raise InputError(
            f", lines {lines[edges[0]]} to {lines[edges[1] - 1]}: they have fewer cells than headings. If only their "
            "last cells are empty, pass --short-rows keep. If a column was lost, give them headings of their own, or "
            "pass --short-rows skip"
        )
