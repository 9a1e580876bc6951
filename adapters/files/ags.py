"""The readings of an AGS4 file: its group MOND, as a long table."""

import io
import logging
from collections import Counter

from python_ags4 import AGS4

from adapters.errors import InputError
from adapters.files.rows import Block, Row, Sheet

IN_UTC = "Readings, with times in UTC"  # the format has no field for the zone
_NAMING = ("LOCA_ID", "MONG_ID", "MONG_DIS", "MOND_TYPE")  # with the time, they are a reading's key
_NEEDED = ("MOND_DTIM", "MOND_RDNG")


def monitoring_sheet(text: str) -> tuple[Sheet, list[int], bool]:
    """With the numbers of all its other lines, and whether it says that its times are in UTC."""
    logging.getLogger("python_ags4").setLevel(logging.CRITICAL)
    try:
        groups, _, _ = AGS4.AGS4_to_dict(io.StringIO(text), get_line_numbers=True)
    except (AGS4.AGS4Error, IndexError, KeyError) as error:
        raise InputError(f"it is no valid AGS4: {error}") from None
    if missing := [heading for heading in _NEEDED if heading not in groups.get("MOND", {})]:
        raise InputError(f"it is AGS4, but has no readings: they would be in the group MOND, under {missing[0]}")
    readings = [dict(zip(groups["MOND"], cells, strict=True)) for cells in zip(*groups["MOND"].values(), strict=True)]
    readings = [reading for reading in readings if reading["HEADING"] == "DATA"]
    # A reference may be a running number. It names a sensor only where readings of one time differ in nothing else.
    counts = Counter((_name(reading), reading["MOND_DTIM"]) for reading in readings)
    shared = {name for (name, _), count in counts.items() if count > 1}
    rows: list[Row] = []
    for reading in readings:
        name = _name(reading)
        name = f"{name} {reading.get('MOND_REF', '')}".strip() if name in shared else name
        unit = reading.get("MOND_UNIT", "").strip("-")
        rows.append((reading["line_number"], [reading["MOND_DTIM"], name, reading["MOND_RDNG"], unit]))
    first = rows[0][0] - 1 if rows else 1
    others = sorted({*range(1, len(text.splitlines()) + 1)} - {first, *(line for line, _ in rows)})
    sheet = Sheet("", iter([Block(first, [(first, ["time", "sensor", "value", "unit"]), *rows])]))
    return sheet, others, IN_UTC in groups.get("TRAN", {}).get("TRAN_DESC", ())


def _name(reading: dict[str, str]) -> str:
    return " ".join(part for heading in _NAMING if (part := reading.get(heading, "").strip()))
