"""Which responses share what their drivers do not explain, and so may be worth a group."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from scipy.sparse.csgraph import connected_components

from monitor import Series

_SHARED = 0.4  # the rank correlation of their changes, from which grouping gains a tenth or more
_FEWEST_ROUNDS = 100


@dataclass(frozen=True)
class Suggestion:
    channels: list[str]
    correlation: float  # the median, over its pairs


def suggest_groups(residuals: Mapping[str, Series]) -> list[Suggestion]:
    """`residuals` are in one unit. Readings that are nearer than half an interval count as read together."""
    columns = {
        name: pd.Series(series.values, series.times).diff().dropna()
        for name, series in residuals.items()
        if len(series) > 2
    }
    if len(columns) < 2:
        return []
    times = max(columns.values(), key=len).index
    near = int(times.to_series().diff().median()) // 2
    table = pd.DataFrame(
        {name: column.reindex(times, method="nearest", tolerance=near) for name, column in columns.items()}
    )
    correlations = table.rank().corr(min_periods=_FEWEST_ROUNDS).abs()
    count, labels = connected_components(correlations.to_numpy() > _SHARED)
    suggestions = []
    for names in (table.columns[labels == label] for label in range(count)):
        if len(names) > 1:
            pairs = pd.Series(correlations.loc[names, names].to_numpy().ravel())
            suggestions.append(Suggestion(list(names), float(pairs.nsmallest(len(pairs) - len(names)).median())))
    return suggestions
