"""Between spaces, some cells are several words: a heading with its unit, a date, a time of day with PM."""

import re

from adapters.files.stamps import is_clock, split
from adapters.files.time_columns import TIME_WORD

_MARKS = ("%", "#")  # of a comment, in which the headings may stand
_STATEMENT = re.compile(
    r"(?:[^\d\s]+ )+[-+]?[\d.]+|[^:]+: .*"
)  # as "offset 58020.0" and "unit: cm" are, and no headings
_HALF = re.compile(r"[AP]\.?M\.?", re.I)


def glued(words: list[str]) -> list[str]:
    """
    >>> glued(["%", "Tip", "(mm)", ""]), glued(["13", "May", "2024", "6:00", "PM", "1.5"])
    (['Tip (mm)'], ['13 May 2024', '6:00 PM', '1.5'])
    """
    if words[:1] and words[0] in _MARKS:
        words = words[1:]
        if _STATEMENT.fullmatch(text := " ".join(words).strip()) and not TIME_WORD.fullmatch(words[0]):
            return [text]
    cells: list[str] = []
    for word in words[:-1] if words[-1:] == [""] else words:
        last = cells[-1] if cells else ""
        is_unit = re.match(r"[(\[]\D", word) and last[:1].isalpha() and last[-1] not in ")]"
        if is_unit or (":" in last and _HALF.fullmatch(word) and is_clock(last)):
            cells[-1] += f" {word}"
        elif len(cells) > 1 and _is_date(cells[-2], last, word):
            cells[-2:] = [f"{cells[-2]} {last} {word}"]
        else:
            cells.append(word)
    return cells


def _is_date(first: str, second: str, year: str) -> bool:
    has_name = first[:1].isalpha() or second[:1].isalpha()
    return has_name and len(year) == 4 and year.isdigit() and split(text := f"{first} {second} {year}") == (text, "")
