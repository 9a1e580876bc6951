"""Long layouts: columns whose cells say which signal a row belongs to."""

import re
from dataclasses import dataclass, field

import numpy as np

from adapters.files.layout import tidy
from monitor.arrays import Floats, Ints

MOST_SIGNALS = 5000
VALUE = re.compile(r"_?(?:value|val|reading|wert|messwert|valeur|valor)(?: ?[(\[].*)?", re.I)
UNIT = re.compile(r"_?(?:units?|einheit)", re.I)
_NAME = re.compile(
    r"_?(?:series|signal|sensor|channel|field|metric|variable|parameter|point|instrument|gauge|tag|name|id|node|device"
    r"|entity|prism|target|station|location|probe|punkt|messstelle|kanal)"
    r"(?:[ _]?(?:id|name|no\.?))?",
    re.I,
)


@dataclass
class LabelColumn:
    """Each cell as the number of its text, until there are too many texts for them to be labels."""

    heading: str
    texts: dict[str, int] | None = field(default_factory=dict)
    _codes: list[Ints] = field(default_factory=list)

    def add(self, cells: tuple[str, ...]) -> None:
        if (texts := self.texts) is None:
            return
        distinct = list(dict.fromkeys(cells))
        if len(distinct) > MOST_SIGNALS or len(texts) > MOST_SIGNALS:
            self.texts, self._codes = None, []
            return
        known = {cell: texts.setdefault(text, len(texts)) for cell, text in zip(distinct, tidy(distinct), strict=True)}
        self._codes.append(np.array([known[cell] for cell in cells], np.int16))

    @property
    def names_signals(self) -> bool:
        return bool(_NAME.fullmatch(self.heading))

    @property
    def codes(self) -> Ints:
        return np.concatenate(self._codes)


def groups(
    times: Ints, labels: list[LabelColumn], numeric: dict[str, Floats], one_value: bool
) -> tuple[dict[str, Ints], set[str]]:
    """The rows of each signal by its name, and the headings of the columns that name them. Empty for a wide table.

    A column names signals if it tells apart rows of the same time, or values that would otherwise jump to and fro,
    or if it is headed like "sensor" and holds words.
    """
    keys: list[LabelColumn] = []
    group = np.zeros(len(times), np.int64)
    distinct = len(np.unique(times)) if labels else 0
    for label in sorted(labels, key=lambda label: not label.names_signals):
        if not label.texts or UNIT.fullmatch(label.heading):
            continue
        refined = np.unique(group * len(label.texts) + label.codes, return_inverse=True)[1]
        apart = len(np.unique(np.column_stack((times, refined)), axis=0)) if distinct < len(times) else distinct
        splits, repeats = refined.max() > group.max(), 2 * len(label.texts) <= len(times) or apart > distinct
        named = label.names_signals and repeats and (one_value or label.heading not in numeric)
        if splits and repeats and not named:
            others = [own for heading, own in numeric.items() if heading != label.heading]
            named = any(_usual_change(times, own, group) > 3 * _usual_change(times, own, refined) for own in others)
        if apart - distinct > len(times) / 10 or (named and (splits or (one_value and not keys))):
            keys.append(label)
            group, distinct = refined, apart
    if not keys:
        return {}, set()
    order = group.argsort(kind="stable")
    columns = [(list(key.texts or ()), key.codes) for key in keys]
    rows = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
    names = [" ".join(texts[codes[own[0]]] for texts, codes in columns).strip() or "unnamed" for own in rows]
    return dict(zip(names, rows, strict=True)), {key.heading for key in keys}


def _usual_change(times: Ints, values: Floats, group: Ints) -> float:
    order = np.lexsort((times, group))
    changes = np.abs(np.diff(values[order]))[np.diff(group[order]) == 0]
    return float(np.mean(changes)) if len(changes := changes[np.isfinite(changes)]) > 5 else np.nan
