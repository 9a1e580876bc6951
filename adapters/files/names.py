"""Which heading a signal's name stands for."""

import unicodedata
from collections.abc import Collection

from adapters.files.units import without_unit


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matching(name: str, headings: Collection[str]) -> list[str]:
    """The heading itself or else those that it is in another case, or without its unit."""
    if name in headings:
        return [name]
    wanted = folded(name)
    found = [known for known in headings if folded(known) == wanted]
    return found or [known for known in headings if folded(without_unit(known)[0]) == wanted]
