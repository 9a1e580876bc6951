"""Units, as headings and units rows state them."""

import re

_SYMBOLS = (
    r"[mck\u00b5\u03bcu]?m|in|ft|[°\u00bao]?[CF]|K|deg ?[CF]?|°|gon|[\u00b5\u03bcu]?(?:ε|e|strain|rad)|mrad|[hkM]?Pa"
    r"|m?bar|psi|[kM]?N|t|kg|m?V|volts?|m?A|k?Hz|digits?|%|%RH|m?m/[mshd]|l/(?:s|min)|m3/[sh]|W/m[2²]|masl|s|TS|RN|-"
)
_IS_UNIT = re.compile(rf"[(\[].*[)\]]|{_SYMBOLS}", re.I)
_IN_HEADING = re.compile(
    rf"(?P<name>.+?)\s*(?:[(\[](?P<a>[^()\[\]]*)[)\]]|(?:, | / | in |-in-)(?P<b>{_SYMBOLS})(?: \(.*)?)"
)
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


def without_unit(heading: str) -> tuple[str, str]:
    """
    >>> [without_unit(heading) for heading in ("Tip [mm]", "Temp, °C (S/N: 5)", "pzcb3_m", "Therm(1)", "gauge")]
    [('Tip', 'mm'), ('Temp', '°C'), ('pzcb3', 'm'), ('Therm(1)', ''), ('gauge', '')]
    """
    match = _IN_HEADING.fullmatch(heading)
    if match and re.fullmatch(_SYMBOLS, unit := (match["a"] or match["b"] or "").strip(), re.I):
        return match["name"], unit
    for suffix, unit in _SUFFIXES.items():
        if heading.lower().endswith(f"_{suffix}"):
            return heading[: -len(suffix) - 1], unit
    return heading, ""
