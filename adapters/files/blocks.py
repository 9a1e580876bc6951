"""Blocks of different sensors, one under another and with the same headings. Their titles name them."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from adapters.errors import InputError
from adapters.files.long import NAME, Labels
from monitor.arrays import Floats, Ints

_SHORTEST = 4  # rows, on average, in blocks that nothing stands between
_NAMES_A_SENSOR = re.compile(rf"{NAME.pattern}\b\W*\w", re.I)


def in_blocks(
    times: Ints, lines: Ints, values: Floats, between: Mapping[int, str], is_stated: bool | None
) -> Labels | None:
    """`between` is the text of each line that is no data, by its number. Headings and blank lines have an empty one.

    `is_stated` says that a new sensor begins wherever the time runs back.
    """
    marked = np.unique(lines.searchsorted(list(between)))
    starts = [0, *marked[(marked > 0) & (marked < len(lines))].tolist()]
    titles = _titles(lines, starts, between)
    are_named = len({text for title in titles for text in title[-3:] if _NAMES_A_SENSOR.match(text)}) >= len(starts) > 1
    is_marked = _run_in_order(times, starts) and _differ(times, values, starts, all(titles))
    if not (is_marked or are_named):
        steps = np.diff(times) * (np.sign(np.sign(np.diff(times)).sum()) or 1)
        starts = [0, *(np.flatnonzero(steps < 0) + 1).tolist()]
        is_in_doubt = _SHORTEST * len(starts) <= len(times) and _differ(times, values, starts)
        if not (is_in_doubt or (is_stated and len(starts) > 1)):
            return None
        titles = _titles(lines, starts, between)
    codes = np.searchsorted(starts, np.arange(len(times)), "right") - 1
    if not (is_marked or are_named or is_stated):
        raise InputError(
            f", line {lines[starts[1]]}: the time runs back, and other readings follow. If those are of another "
            'sensor, pass --blocks; to keep the first reading at each time, --sensor-column ""'
        )
    continues = [
        not (is_stated or _differ(times[one:end], values[one:end], [0, two - one]))
        for (one, two), end in zip(pairwise(starts), [*starts[2:], len(times)], strict=True)
    ]
    names = _names(titles, continues)
    texts = list(dict.fromkeys(names))
    return Labels("the titles of its blocks", texts, np.array([texts.index(name) for name in names])[codes])


def _titles(lines: Ints, starts: list[int], between: Mapping[int, str]) -> list[list[str]]:
    texts = {line: text for line, text in between.items() if text}
    ends = [0, *(lines[start - 1] for start in starts[1:])]
    return [
        [text for line, text in texts.items() if after < line < lines[start]]
        for after, start in zip(ends, starts, strict=True)
    ]


def _run_in_order(times: Ints, starts: list[int]) -> bool:
    steps = np.delete(np.sign(np.diff(times)), np.array(starts[1:], int) - 1)
    return bool(2 * abs(steps.sum()) >= np.abs(steps).sum())


def _differ(times: Ints, values: Floats, starts: list[int], are_titled: bool = False) -> bool:
    """Whether any block has other readings for the time of the one before. Without titles, for much of that time."""
    for (first, second), end in zip(pairwise(starts), [*starts[2:], len(times)], strict=False):
        read = (
            start + np.flatnonzero(np.isfinite(values[start:stop])) for start, stop in ((first, second), (second, end))
        )
        short, long = sorted(read, key=len)
        if not len(short):
            continue
        margin = np.ptp(times[long]) // max(2 * (len(long) - 1), 1)
        within = (times[short] >= times[long].min() - margin) & (times[short] <= times[long].max() + margin)
        is_known = np.isin(times[short], times[long]) & np.isin(values[short], values[long])
        covers = are_titled or 2 * np.ptp(times[short]) >= np.ptp(times[long]) / 2
        if covers and 2 * within.sum() > len(within) > 1 and 2 * is_known[within].sum() < within.sum():
            return True
    return False


def _names(titles: list[list[str]], continues: list[bool]) -> list[str]:
    """The first line that tells them apart. An untitled block that only goes on in time belongs to the one before."""
    titled = [title for title in titles if title]
    common = set(titled[0]).intersection(*titled[1:]) if len(titled) > 1 else set()
    names: list[str] = []
    for index, title in enumerate(titles):
        telling = [text for text in title if text not in common]
        if not index and len(titled) > 1:  # the file's own title may stand above the first
            telling = telling[-max(len([text for text in titled[1] if text not in common]), 1) :]
        goes_on = bool(index) and continues[index - 1]
        name = telling[0] if telling else names[-1] if goes_on else f"block {len(set(names)) + 1}"
        names.append(name if goes_on or name != "".join(names[-1:]) else f"{name} #{index + 1}")
    return names
