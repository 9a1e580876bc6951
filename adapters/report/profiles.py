"""A profile as the page's plots take it."""

from typing import Any

import numpy as np

from adapters.summary.clock import Clock
from adapters.summary.shapes import ProfileSummary
from monitor.alarms.shape_words import from_the_foot

_CHOSEN = 4  # dates that are drawn at once


def profile_data(profile: ProfileSummary, clock: Clock) -> dict[str, Any]:
    """A summed one begins at its fixed end. The limits are those on the movement that are in force at its end."""
    shape, count = profile.shape, len(profile.dates)
    places, _ = from_the_foot(shape, np.zeros(len(shape.at)))
    table = np.pad(profile.table, ((0, 0), (len(places) - len(shape.at), 0)))
    days = [clock.short(date) for date in profile.dates.tolist()]
    last = profile.channels[-1]
    limit = last.settings.after([last.status.stage or ""]).limits.movement
    chosen = [round(share * (count - 1)) for share in np.linspace(0, 1, _CHOSEN + 1)[1:].tolist()]
    return {
        "dates": days if len({*days}) == count else [clock.moment(date) for date in profile.dates.tolist()],
        "chosen": [None if row in chosen[place + 1 :] else row for place, row in enumerate(chosen)],
        "places": places.tolist(),
        "table": [[round(value, 4) if value == value else None for value in row] for row in table.tolist()],
        "isSummed": bool(shape.segments),
        "limits": [[level, edge] for level in ("amber", "red") for edge in getattr(limit, level) or ()],
    }
