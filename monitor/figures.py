"""Numbers and lists, as messages give them. A figure after ± is two standard errors."""

import math


def figure(value: float, sign: str = "") -> str:
    """Two significant digits, and never an exponent.

    >>> figure(3.14159, "+"), figure(-0.03049), figure(1234.5), figure(0)
    ('+3.1', '-0.030', '1234', '0.0')
    """
    return f"{value:{sign}.{decimals_for(value)}f}"


def decimals_for(value: float) -> int:
    return min(max(1 - math.floor(math.log10(abs(value) or 1)), 0), 12)


def amount(value: float, error: float, unit: str) -> str:
    """
    >>> amount(3.14, 0.2, "mm"), amount(-12.34, 0.03, "mm a year")
    ('+3.1 mm (± 0.4)', '-12.34 mm a year (± 0.06)')
    """
    decimals = max(decimals_for(value), min(decimals_for(2 * error) - 1, decimals_for(value) + 2))
    return f"{value:+.{decimals}f} {unit} (± {2 * error:.{decimals}f})"


def listed(names: list[str] | tuple[str, ...]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def few(names: list[str] | tuple[str, ...]) -> str:
    """
    >>> few("a b c d e f g".split())
    'a, b, c, d and 3 more'
    """
    return listed(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"])


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "alarm"), counted(12000, "reading")
    ('1 alarm', '12,000 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
