"""Readings as an AGS4 file, with the groups that its rules ask for beside MOND."""

import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from python_ags4 import AGS4

from adapters.errors import InputError
from adapters.files.account import Signal
from adapters.files.ags import IN_UTC
from adapters.site import AgsSection, AgsSignal
from monitor.times import SECOND

_DATE, _MOMENT = "yyyy-mm-dd", "yyyy-mm-ddThh:mm:ss"
_TYPES = {
    "ID": "Unique identifier",
    "X": "Text",
    "XN": "Text or numeric",
    "DT": "Date and time",
    "PA": "Text listed in ABBR",
    "PU": "Text listed in UNIT",
    "2DP": "Value with 2 decimal places",
}
_SPELLINGS = str.maketrans({"°": "deg", "µ": "u", "μ": "u", "ε": "e", "ß": "ss", '"': "'"})
_KEY = {"LOCA_ID": ("", "ID"), "MONG_ID": ("", "X"), "MONG_DIS": ("m", "2DP")}
_READING = {
    "MOND_DTIM": (_MOMENT, "DT"),
    "MOND_TYPE": ("", "PA"),
    "MOND_REF": ("", "X"),
    "MOND_RDNG": ("", "XN"),
    "MOND_UNIT": ("", "PU"),
}


def _ascii(text: str) -> str:
    """The format allows no other letters."""
    letters = (
        letter
        for letter in unicodedata.normalize("NFKD", text.translate(_SPELLINGS))
        if not unicodedata.combining(letter)
    )
    if not ((plain := "".join(letters)).isascii() and plain.isprintable()):
        raise InputError(f'AGS4 takes only ASCII, so it cannot hold "{text}". Give it another name under [ags]')
    return plain


def _group(headings: dict[str, tuple[str, str]], rows: "pd.DataFrame | list[tuple[str, ...]]") -> pd.DataFrame:
    """`headings` have their units and types."""
    head = pd.DataFrame(headings).assign(HEADING=["UNIT", "TYPE"])
    data = pd.DataFrame(rows).set_axis([*headings], axis=1).assign(HEADING="DATA")
    return pd.concat([head, data], ignore_index=True)[["HEADING", *headings]]


def _texts(*names: str) -> dict[str, tuple[str, str]]:
    return dict.fromkeys(names, ("", "X"))


def _readings(name: str, signal: Signal, site: str, told: AgsSignal) -> pd.DataFrame:
    times = signal.readings.times
    if not np.diff(times // SECOND).all():
        raise InputError(f'"{name}" has several readings in one second, and AGS4 is written to the second. Use Parquet')
    return pd.DataFrame(
        {
            "location": _ascii(told.location or site),
            "instrument": _ascii(told.instrument or name),
            "distance": "" if told.distance is None else f"{told.distance:.2f}",
            "time": np.datetime_as_string(times.view("datetime64[ns]"), "s"),
            "type": _ascii(told.type),
            "reference": "1",
            "value": [np.format_float_positional(value, trim="-") for value in signal.readings.values],
            "unit": _ascii(signal.unit) or "-",  # the format wants one
        }
    )


def write_ags(path: Path, signals: Iterable[tuple[str, Signal]], site: str, ags: AgsSection) -> None:
    tables = [_readings(name, signal, site, ags.signal.get(name, AgsSignal())) for name, signal in signals]
    firsts = pd.concat([table[:1] for table in tables])
    if (twice := firsts.duplicated(["location", "instrument", "distance", "type"])).any():
        raise InputError(f'two signals would both be "{firsts.instrument[twice].iloc[0]}". Tell them apart under [ags]')
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    producer = _ascii(ags.producer)
    recipient = _ascii(ags.recipient)
    transmission = _texts("TRAN_ISNO") | {"TRAN_DATE": (_DATE, "DT")}
    transmission |= _texts("TRAN_PROD", "TRAN_STAT", "TRAN_DESC", "TRAN_AGS", "TRAN_RECV", "TRAN_DLIM", "TRAN_RCON")
    units = dict.fromkeys(["m", _DATE, _MOMENT, *firsts.unit])
    groups = {
        "PROJ": _group({"PROJ_ID": ("", "ID")}, [(_ascii(ags.project or site),)]),
        "TRAN": _group(transmission, [("1", today, producer, "Draft", IN_UTC, "4.1", recipient, "|", "+")]),
        "ABBR": _group(
            _texts("ABBR_HDNG", "ABBR_CODE", "ABBR_DESC"), [("MOND_TYPE", code, code) for code in firsts.type.unique()]
        ),
        "TYPE": _group(_texts("TYPE_TYPE", "TYPE_DESC"), list(_TYPES.items())),
        "UNIT": _group(_texts("UNIT_UNIT", "UNIT_DESC"), [(unit, unit) for unit in units]),
        "LOCA": _group({"LOCA_ID": _KEY["LOCA_ID"]}, firsts[["location"]].drop_duplicates()),
        "MONG": _group(_KEY, firsts[["location", "instrument", "distance"]].drop_duplicates()),
        "MOND": _group(_KEY | _READING, pd.concat(tables)),
    }
    AGS4.dataframe_to_AGS4(groups, {name: list(table.columns) for name, table in groups.items()}, path)
