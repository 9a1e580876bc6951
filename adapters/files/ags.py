"""The readings of an AGS4 file: its group MOND, as a long table."""

import io
import logging

from python_ags4 import AGS4

from adapters.errors import InputError
from adapters.files.rows import Block, Row, Sheet

_NAMING = ("LOCA_ID", "MONG_ID", "MONG_DIS", "MOND_TYPE")  # with the time, they are a reading's key
_NEEDED = ("MOND_DTIM", "MOND_RDNG")


def monitoring_sheet(text: str) -> tuple[Sheet, list[int]]:
    """With the numbers of all its other lines."""
    logging.getLogger("python_ags4").setLevel(logging.CRITICAL)
    try:
        groups, _, _ = AGS4.AGS4_to_dict(io.StringIO(text), get_line_numbers=True)
    except (AGS4.AGS4Error, IndexError, KeyError) as error:
        raise InputError(f"it is no valid AGS4: {error}") from None
    if missing := [heading for heading in _NEEDED if heading not in groups.get("MOND", {})]:
        raise InputError(f"it is AGS4, but has no readings: they would be in the group MOND, under {missing[0]}")
    readings = [dict(zip(groups["MOND"], cells, strict=True)) for cells in zip(*groups["MOND"].values(), strict=True)]
    rows: list[Row] = [
        (own["line_number"], [own["MOND_DTIM"], _name(own), own["MOND_RDNG"], own.get("MOND_UNIT", "")])
        for own in readings
        if own["HEADING"] == "DATA"
    ]
    first = rows[0][0] - 1 if rows else 1
    others = sorted({*range(1, len(text.splitlines()) + 1)} - {first, *(line for line, _ in rows)})
    return Sheet("", iter([Block(first, [(first, ["time", "sensor", "value", "unit"]), *rows])])), others


def _name(reading: dict[str, str]) -> str:
    return " ".join(part for heading in _NAMING if (part := reading.get(heading, "").strip()))
