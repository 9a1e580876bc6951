"""Units, as headings and units rows state them."""

import re

_SYMBOLS = (
    r"[mck\u00b5\u03bcu]?m|in|ft|[°\u00bao]?[CF]|K|deg ?[CF]?|°|gon|[\u00b5\u03bcu]?(?:ε|e|strain|rad)|mrad|[hkM]?Pa"
    r"|m?bar|psi|[kM]?N|t|kg|m?V|volts?|m?A|k?Hz|digits?|%|%RH|m?m/[mshd]|l/(?:s|min)|m3/[sh]|W/m[2²]|masl|s|TS|RN|-"
    r"|mgon|arc ?(?:sec|min)|[cm]?m ?(?:H2O|WS|WC)|micro(?:strain|n|rad)s?|mm/m|°/m|kNm"
)
_IS_UNIT = re.compile(rf"[(\[].*[)\]]|{_SYMBOLS}", re.I)
_IN_HEADING = re.compile(
    rf"(?P<name>.+?)\s*(?:[(\[](?P<a>[^()\[\]]*)[)\]]|(?:, | / | in |-in-)(?P<b>{_SYMBOLS})(?: \(.*)?)"
)
_ANY_UNIT = re.compile(
    r"(?![A-Z]$|[A-Z]{1,2}\d+$)[^\d\s][^\s]{0,13}(?: \S{1,5})?"
)  # in square brackets, but no [3], [A] or [P1]
_IN_A_PREAMBLE = re.compile(r"\W*(?:units?|einheit) ?[:=]? ?(\S{1,14})", re.I)
_SUFFIXES = {"mm": "mm", "m": "m", "cm": "cm", "um": "µm", "c": "°C", "degc": "°C", "hpa": "hPa", "kpa": "kPa"}
_SUFFIXES |= {
    "kn": "kN",
    "mrad": "mrad",
    "l_min": "l/min",
    "l_s": "l/s",
    "hz": "Hz",
    "v": "V",
    "deg": "°",
    "gon": "gon",
}


def is_unit(cell: str) -> bool:
    return bool(_IS_UNIT.fullmatch(cell.strip()))


def unit_in_row(cell: str) -> str:
    unit = cell.strip().strip("()[]").strip()
    return "" if re.fullmatch(r"[-\d.,]*", unit) else unit


def unit_in_preamble(rows: list[list[str]]) -> str:
    """
    >>> unit_in_preamble([["# source = stack.h5"], ["#", "unit:", "cm"]])
    'cm'
    """
    found = (_IN_A_PREAMBLE.fullmatch(" ".join(filter(None, row))) for row in rows)
    return next((unit for match in found if match and is_unit(unit := match[1])), "")


def are_alike(unit: str, other: str) -> bool:
    """
    >>> are_alike("um", "\\N{MICRO SIGN}m"), are_alike("Deg C", "°C"), are_alike("mm", "m")
    (True, True, False)
    """
    return _spelt_plainly(unit) == _spelt_plainly(other)


def _spelt_plainly(unit: str) -> str:
    return re.sub("°|deg| ", "", unit.casefold()).replace("\N{GREEK SMALL LETTER MU}", "u")


def without_unit(heading: str) -> tuple[str, str]:
    """
    >>> [without_unit(heading) for heading in ("Tip [mm]", "Temp, °C (S/N: 5)", "pzcb3_m", "Therm(1)", "gauge")]
    [('Tip', 'mm'), ('Temp', '°C'), ('pzcb3', 'm'), ('Therm(1)', ''), ('gauge', '')]
    """
    match = _IN_HEADING.fullmatch(heading)
    unit = (match["a"] or match["b"] or "").strip() if match else ""
    if match and (re.fullmatch(_SYMBOLS, unit, re.I) or (heading.endswith("]") and _ANY_UNIT.fullmatch(unit))):
        return match["name"], unit
    for suffix, unit in _SUFFIXES.items():
        if heading.lower().endswith(f"_{suffix}"):
            return heading[: -len(suffix) - 1], unit
    return heading, ""
