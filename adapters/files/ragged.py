"""Rows with fewer cells than headings. Either their last cells are empty, or a lost column's neighbours moved up."""

import numpy as np

from adapters.files.numbers import Numbers
from monitor.arrays import Ints, Mask

_LASTING = 3  # rows in a run, on average, from which a change of the logger's program is the likelier cause
_SAMPLE, _PLAINLY = 5, 10  # rows on either side of a change; and times as well that values fit the next column


def have_moved_up(widths: Ints, columns: dict[int, Numbers], group: Ints) -> Mask:
    """Each run of short rows is set beside the nearest whole row of its sensor: do its values fit their own columns?"""
    moved, order = np.zeros(len(widths), bool), group.argsort(kind="stable")
    full = max(columns) + 1
    own_widths = np.minimum(widths, full)[order]
    if not len(whole := np.flatnonzero(own_widths == full)):
        return moved
    for width in np.unique(own_widths[own_widths < full]).tolist():
        short = np.flatnonzero(own_widths == width)
        after = np.minimum(whole.searchsorted(short), len(whole) - 1)
        nearest = np.where(
            np.abs(whole[after - 1] - short) <= np.abs(whole[after] - short), whole[after - 1], whole[after]
        )
        distance = np.where(group[order[short]] == group[order[nearest]], np.abs(nearest - short), len(widths))
        edges = distance == distance.min()
        rows, beside = order[short[edges]], order[nearest[edges]]
        benefit = 1 if len(short) < _LASTING * len(rows) else 2  # of the doubt, which a lasting change does not get
        if any(benefit * own > other for own, other in _misfits(columns, rows, beside, width, full - width)):
            moved[order[short]] = True
    return moved


def were_padded(columns: dict[int, Numbers], group: Ints) -> Mask:
    """Rows whose last number is missing for good, while the one before plainly goes on in its place."""
    moved, order = np.zeros(len(group), bool), group.argsort(kind="stable")
    if len(columns) < 2:
        return moved
    before, last = (columns[own].values()[order] for own in sorted(columns)[-2:])
    edges = np.flatnonzero(np.diff(np.isnan(last), prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        earlier, later = slice(max(start - _SAMPLE, 0), start), slice(start, min(start + _SAMPLE, end))
        if start and end - start >= _LASTING and group[order[earlier.start]] == group[order[later.stop - 1]]:
            own, other = (np.abs(before[later, None] - column[earlier]).mean() for column in (before, last))
            moved[order[start:end]] = own > _PLAINLY * other
    return moved


def _misfits(columns: dict[int, Numbers], rows: Ints, beside: Ints, width: int, lost: int) -> list[tuple[float, float]]:
    """For each place that columns may have gone from: of the values after it, in their own columns and further on."""
    misfits, own, other = [], 0.0, 0.0
    for column in sorted((own for own in columns if own < width and own + lost in columns), reverse=True):
        values = columns[column].values()
        distances = np.abs(values[rows] - np.array([values[beside], columns[column + lost].values()[beside]]))
        distances = distances[:, np.isfinite(distances).all(axis=0) & (distances.sum(axis=0) > 0)]
        if distances.size:
            shares = (distances / distances.sum(axis=0)).mean(axis=1)
            own, other = own + shares[0], other + shares[1]
            misfits.append((own, other))
    return misfits
