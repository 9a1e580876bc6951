"""The start that a file states above a table whose times count from it."""

import re
from datetime import UTC, datetime

from adapters.files.times import TimeColumn
from adapters.site.reading import ReadOptions
from monitor.times import to_datetime

_STATEMENT = re.compile(r"\W*(?:t0|start(?:[ _]?(?:time|zeit|date))?|begin)\s*[:=]\s*(.+)", re.I)
_LOOKED_AT = 60  # rows


def stated_start(rows: list[list[str]], options: ReadOptions) -> datetime | None:
    """As in "T0 = 14.07.2025 08:15:00". It has a zone only if it states one."""
    texts = (text for row in rows[:_LOOKED_AT] for text in (*row, " ".join(row)))
    for statement in filter(None, map(_STATEMENT.fullmatch, texts)):
        column = TimeColumn(counted=False)
        if column.add([statement[1]]).all():
            stamps = column.finish(options.date_order)
            return to_datetime(int(stamps.times[0])).replace(tzinfo=UTC if stamps.zoned[0] else None)
    return None
