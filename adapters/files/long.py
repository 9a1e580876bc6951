"""Long layouts: columns whose cells say which sensor a row belongs to. That is seen from their headings and
their times, and never from the readings beside them. Where those leave it open, the file is refused.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from adapters.errors import InputError
from adapters.files.headings import tidy
from adapters.files.numbers import Numbers
from monitor.arrays import Ints
from monitor.figures import few
from monitor.times import DAY, HOUR, MINUTE

MOST_SIGNALS = 5000
VALUE = re.compile(r"_?(?:value|val|reading|wert|messwert|valeur|valor)(?: ?[(\[].*)?", re.I)
UNIT = re.compile(r"_?(?:units?|einheit)", re.I)
NAME = re.compile(
    r"_?(?:series|signal|sensor|channel|field|metric|variable|parameter|point|instrument|gauge|tag|name|id|node|device"
    r"|entity|prism|target|station|location|probe|(?:mess)?punkt|messstelle|kanal)"
    r"(?:[ _]?(?:id|name|no\.?))?",
    re.I,
)
_OF_A_ROW = re.compile(
    r"(?:observ|operat|survey|inspect|technici|beobacht|bearbeit|ables|remark|comment|bemerk|weather|wetter|m[ée]t[ée]o"
    r"|qualit|status|state|flag|mode|phase|shift|user|team|crew|note|read by|by$|who$|initials).*",
    re.I,
)
_MOSTLY = 0.7
_NO_SENSORS = '--sensor-column ""'
_PAUSE = 4  # times the wait between the sensors of a round, that the pause between rounds has
_FILLED = 0.3  # of all pairs of a time and a sensor, at least


@dataclass(frozen=True)
class Labels:
    """Each row's is one of the `texts`."""

    heading: str
    texts: list[str]
    codes: Ints
    are_numbers: bool = False
    is_leading: bool = False  # no other column of numbers stands before it, and one follows

    @staticmethod
    def of_numbers(heading: str, numbers: Numbers, times_repeat: bool, is_leading: bool) -> "Labels | None":
        """Where times repeat, any may tell rows apart, as depths do. Otherwise whole ones that come first and recur."""
        sample = numbers.sample
        if np.isnan(sample).mean() > 0.1 or not (times_repeat or (is_leading and (sample % 1 == 0).all())):
            return None
        if not 1 < len(np.unique(sample)) <= (MOST_SIGNALS if times_repeat else len(sample) / 2):
            return None
        distinct, codes = np.unique(numbers.values(), return_inverse=True)
        texts = [f"{number:.15g}" if number == number else "" for number in distinct.tolist()]
        return Labels(heading, texts, codes, True) if len(texts) <= MOST_SIGNALS else None

    @property
    def precedence(self) -> tuple[bool, bool, bool]:
        return not NAME.fullmatch(self.heading), self.are_numbers, self.are_numbers and "." in "".join(self.texts)


@dataclass
class LabelColumn:
    """Each cell as the number of its text, until there are too many texts for them to be labels."""

    texts: dict[str, int] | None = field(default_factory=dict)
    _codes: list[Ints] = field(default_factory=list)

    def add(self, cells: Sequence[str]) -> None:
        if (texts := self.texts) is None:
            return
        distinct = list(dict.fromkeys(cells))
        if len(distinct) > MOST_SIGNALS or len(texts) > MOST_SIGNALS:
            self.texts, self._codes = None, []
            return
        known = {cell: texts.setdefault(text, len(texts)) for cell, text in zip(distinct, tidy(distinct), strict=True)}
        self._codes.append(np.array([known[cell] for cell in cells], np.int16))

    def finish(self, heading: str, are_numbers: bool) -> Labels | None:
        if not self.texts:
            return None
        return Labels(heading, list(self.texts), np.concatenate(self._codes).astype(np.int64), are_numbers)


def keys_among(times: Ints, candidates: Iterable[Labels], one_value: bool) -> list[Labels]:
    """Those that name the sensors. None do in a wide table."""
    keys, group = list[Labels](), np.zeros(len(times), np.int64)
    candidates = sorted(
        (labels for labels in candidates if not UNIT.fullmatch(labels.heading)), key=lambda labels: labels.precedence
    )
    moments = np.unique(times, return_inverse=True)[1] if candidates else group
    for labels in candidates:
        refined = _refined(group, labels)
        if refined.max() == group.max():
            names_sensors = one_value and not keys and bool(NAME.fullmatch(labels.heading))
        else:
            is_plain = one_value or not labels.are_numbers or (labels.is_leading and "." not in "".join(labels.texts))
            recur = 2 * (refined.max() + 1) <= len(times)
            is_named = bool(NAME.fullmatch(labels.heading))
            is_one_survey = not labels.are_numbers and np.ptp(times) < DAY and labels.heading.lower() != "id"
            names_sensors = (
                _tell_apart(moments, group, refined, labels)
                or (is_named and is_plain and (recur or is_one_survey))
                or (recur and _read_apart(times, group, labels, keys))
            )
        if names_sensors:
            _refuse_pieces_of_the_time(times, labels)
            keys.append(labels)
            group = refined
    return keys


def _refuse_pieces_of_the_time(times: Ints, labels: Labels) -> None:
    """A column of days, hours or minutes under an unknown heading tells rows apart just as one of names does."""
    if NAME.fullmatch(labels.heading) or not all(text.isdigit() for text in labels.texts):
        return
    numbers = sorted(map(int, labels.texts))
    moments = times.view("datetime64[ns]")
    pieces = {
        "days": numbers[-1] <= 31
        and numbers == [*range(numbers[0], numbers[-1] + 1)]
        and (moments == moments.astype("datetime64[M]")).all(),
        "hours": numbers in (list(range(24)), list(range(1, 25))) and not (times % DAY).any(),
        "minutes": any(numbers == list(range(0, 60, step)) for step in (1, 5, 10, 15, 30)) and not (times % HOUR).any(),
    }
    for piece in (name for name, fits in pieces.items() if fits):
        raise InputError(
            f', column "{labels.heading}": it may hold {piece} or name sensors. Say which with --time-column and '
            f'--time-format, or with --sensor-column "{labels.heading}"'
        )


def are_evenly_spaced(times: Ints) -> bool:
    """As the rows of one logger are, in the file's order: with few gaps, and none between its turns."""
    steps = np.diff(times if times[0] < times[-1] else times[::-1])
    return bool(len(steps) and 0 < steps.mean() < 2 * steps.min())


def _refined(group: Ints, labels: Labels) -> Ints:
    return np.unique(group * len(labels.texts) + labels.codes, return_inverse=True)[1]


def _tell_apart(moments: Ints, group: Ints, refined: Ints, labels: Labels) -> bool:
    """Rows of one time. Numbers must do so as names do and measurements do not: wholly, and at time after time."""
    before, after = (len(np.unique(moments * (codes.max() + 1) + codes)) for codes in (group, refined))
    if not labels.are_numbers:
        return after - before > len(moments) / 10
    return after >= 1.25 * before and after >= _FILLED * before * len(labels.texts) and _recur(moments, group, labels)


def _recur(moments: Ints, group: Ints, labels: Labels) -> bool:
    """Each at most times, or there is only one survey."""
    rounds = np.bincount(np.unique(labels.codes * (moments.max() + 1) + moments) // (moments.max() + 1))
    is_one_survey = not moments.max() and not group.max() and "." not in "".join(labels.texts)
    return is_one_survey or bool(np.median(rounds) >= max(2, _FILLED * (moments.max() + 1)))


def _read_apart(times: Ints, group: Ints, labels: Labels, keys: list[Labels]) -> bool:
    """Whether labels at times of their own name sensors: so they do in rounds, or each with a block of rows."""
    order = np.lexsort((times, group))
    codes, counts = labels.codes[order], np.bincount(labels.codes)
    is_blank = "" in labels.texts and 2 * counts[labels.texts.index("")] > len(times)
    may_name = labels.is_leading or not labels.are_numbers
    if not may_name or is_blank or _OF_A_ROW.fullmatch(labels.heading) or _tell_the_time(times, labels):
        return False
    in_turn, are_even = _take_turns(codes), np.median(counts) >= counts.max() / 2
    are_mixed = np.mean(codes[1:] != codes[:-1]) > (_MOSTLY if labels.are_numbers else 1 - _MOSTLY)
    if not (in_turn or are_mixed) or _follow_the_calendar(times, labels):
        return False
    in_blocks = np.count_nonzero(np.diff(labels.codes)) < len(labels.texts) * (group.max() + 1)
    if (in_blocks and counts.min() > 1) or ((in_turn or are_even) and _pause_between_rounds(times[order], labels)):
        return True
    if in_turn or not (are_evenly_spaced(times) or (labels.are_numbers and not (are_even and counts.min() > 3))):
        without, with_it = (
            " ".join(f'--sensor-column "{key.heading}"' for key in chosen) for chosen in (keys, [*keys, labels])
        )
        raise InputError(
            f', column "{labels.heading}": {few(labels.texts)} may name sensors, or only say something of each row, '
            f"such as who read it. For sensors pass {with_it}; otherwise {without or _NO_SENSORS}"
        )
    return False


def _follow_the_calendar(times: Ints, labels: Labels) -> bool:
    """As weekdays, months and seasons do."""
    months = times.view("datetime64[ns]").astype("datetime64[M]").astype(np.int64) % 12
    count = len(labels.texts)
    return count > 3 and any(
        len(np.unique(period * count + labels.codes)) == len(np.unique(period)) for period in (times // DAY % 7, months)
    )


def _take_turns(codes: Ints) -> bool:
    """Each comes at least twice, and is mostly followed by one and the same other."""
    if 2 * (count := int(codes.max()) + 1) > len(codes):
        return False
    pairs, counts = np.unique((codes[:-1] * count + codes[1:])[codes[:-1] != codes[1:]], return_counts=True)
    usual = np.zeros(count)
    np.maximum.at(usual, pairs // count, counts)
    return bool(usual.sum() >= _MOSTLY * (len(codes) - 1) and np.median(np.bincount(codes)) >= 2)


def _pause_between_rounds(times: Ints, labels: Labels) -> bool:
    waits, rounds = np.sort(np.diff(times)), len(times) // len(labels.texts)
    return bool(rounds > 1 and waits[-(rounds // 2)] > _PAUSE * waits[: len(waits) - rounds + 1].mean())


def _tell_the_time(times: Ints, labels: Labels) -> bool:
    """As a column of weekdays, hours or minutes does."""
    if len(labels.texts) == 7 and len(np.unique(times // DAY % 7 * 7 + labels.codes)) == 7:
        return True
    if not all(text.isdigit() for text in labels.texts):
        return {text.upper() for text in labels.texts} == {"AM", "PM"}
    values = np.array(labels.texts, float)[labels.codes]
    hours = times % DAY // HOUR
    minutes = times % HOUR // MINUTE
    days = times.view("datetime64[ns]").astype("datetime64[D]") - times.view("datetime64[ns]").astype("datetime64[M]")
    pieces = (hours, minutes, 100 * hours + minutes, days.astype(np.int64) + 1)
    return any(np.mean(values == piece) > _MOSTLY for piece in pieces) or len(labels.texts) == 24 == len(
        np.unique(hours)
    )


def rows_by_name(keys: list[Labels], count: int) -> dict[str, Ints]:
    """Each sensor's, in the file's order. With no keys, all are under the empty name."""
    if not keys:
        return {"": np.arange(count)}
    group = np.zeros(count, np.int64)
    for key in keys:
        group = _refined(group, key)
    order, named = group.argsort(kind="stable"), dict[str, Ints]()
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        name = " ".join(key.texts[key.codes[rows[0]]] for key in keys).strip() or "unnamed"
        named[name if name not in named else f"{name} #{len(named) + 1}"] = rows
    return named
