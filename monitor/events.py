"""What comes out of a `Monitor`. Quantities are in the response's unit, and times in nanoseconds."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints, Mask
from monitor.readings import Series
from monitor.settings import Action

AlarmClass = Literal["movement", "sensor", "system"]
Level = Literal["yellow", "amber", "red"]
Ending = Literal["came back", "mended", "accepted", "rezeroed", "taken over", "judged anew", "withdrawn"]
LimitOn = Literal["value", "departure", "rate", "movement", "change", "peak"]
State = Literal["raised", "acknowledged", "shelved", "cleared", "withdrawn"]
Change = Literal["raised", "worsened", "revised", "acknowledged", "shelved", "unshelved", "cleared", "withdrawn"]
Course = Literal["unknown", "still", "growing", "accelerating", "slowing", "returning"]
Cause = Literal["late", "correction", "settings"]
Verdict = Literal["pass", "high", "low"]

LEVELS: tuple[Level, ...] = ("yellow", "amber", "red")


class Flag(IntEnum):
    """The verdict on a reading when it arrived."""

    OK = 0
    LEARNING = 1  # not watched: the baseline has not ended
    OUTLIER = 2  # far from what was expected, so not learned from
    NOVEL = 3  # watched, in weather or load beyond the baseline's
    NO_DRIVER = 4  # not judged or learned from, for want of a driver
    SENSOR = 5  # the response's own sensor was out of range or stuck
    LATE = 6  # older than a reading already taken
    FUTURE = 7  # stamped later than the clock
    REZERO = 8  # used to measure a replaced sensor's zero
    DRIVER_IN_DOUBT = 9  # judged with a wide band, on a driver's last sound value
    FAILED = 10  # not judged, because its channel's arithmetic failed
    EXCLUDED = 11  # a person has taken it out


# With these a channel is blind, or nearly.
UNJUDGED = (Flag.NO_DRIVER, Flag.DRIVER_IN_DOUBT, Flag.SENSOR, Flag.FAILED, Flag.EXCLUDED)
FLAG_NAMES = np.array([flag.name.lower() for flag in Flag])


@dataclass(frozen=True)
class Predictions:
    """A run of one channel's readings. NaN stands where there is no prediction.

    `plain` is what a least-squares line on the same features would predict, for comparison only.
    `predicted` is `reversible` plus the irreversible movement that is expected, designed or accepted.
    `velocity` is a year. `movement` is the reading less its datum, and less the reversible part once that is known.
    `parts` has a column for each driver and one for the season, or none where nothing was predicted. They are what
    `reversible` has beyond its value at the reference conditions.
    """

    channel: str
    times: Ints
    observed: Floats
    predicted: Floats
    sigma: Floats
    innovation: Floats
    plain: Floats
    flags: NDArray[np.int8]
    reversible: Floats
    irreversible: Floats
    velocity: Floats
    velocity_error: Floats
    movement: Floats
    parts: Floats

    @property
    def departure(self) -> Floats:
        return self.observed - self.predicted

    def __getitem__(self, rows: slice | Ints) -> "Predictions":
        return Predictions(self.channel, *(column[rows] for column in list(vars(self).values())[1:]))

    def put(self, rows: Mask, others: "Predictions") -> None:
        for column, values in zip(list(vars(self).values())[1:], list(vars(others).values())[1:], strict=True):
            column[rows] = values

    @staticmethod
    def unjudged(channel: str, readings: Series, flag: Flag, parts: int = 0) -> "Predictions":
        figures = np.full((9 + parts, len(readings.times)), np.nan)
        flags = np.full(len(readings.times), flag.value, np.int8)
        predicted, sigma, innovation, plain, *motion = figures[:9]
        later = [*motion, figures[9:].T]
        return Predictions(channel, readings.times, readings.values, predicted, sigma, innovation, plain, flags, *later)

    @staticmethod
    def join(channel: str, runs: "list[Predictions]") -> "Predictions":
        runs = runs or [Predictions.unjudged(channel, Series(), Flag.LEARNING)]
        count = next((run.parts.shape[1] for run in reversed(runs) if run.parts.shape[1]), 0)
        columns = zip(*(list(vars(run.with_parts(count)).values())[1:] for run in runs), strict=True)
        return Predictions(channel, *map(np.concatenate, columns))

    def with_parts(self, count: int) -> "Predictions":
        """With that many columns of `parts`. Any other number of them was of other drivers, and gives way to NaN."""
        return self if self.parts.shape[1] == count else replace(self, parts=np.full((len(self.times), count), np.nan))


@dataclass(frozen=True)
class DriverReadings:
    """The readings of a driver that passed its sensor's checks."""

    signal: str
    readings: Series


@dataclass(frozen=True)
class BatchTest:
    """One batch's compatibility test. `roughness` is its scatter as a multiple of the baseline's, if well above it."""

    channel: str
    time: int
    statistic: float
    dof: int
    lower: float
    upper: float
    verdict: Verdict
    outliers: int
    roughness: float


ALARM_TIMES = (
    "raised",
    "onset",
    "cleared",
    "onset_earliest",
    "onset_latest",
    "failure",
    "first_onset",
    "failure_earliest",
    "failure_latest",
)


@dataclass(frozen=True)
class Alarm:
    """`channel` is a driver's name for that driver's sensor alarms. `rate` is per year. None is unknown."""

    id: str
    channel: str
    category: AlarmClass
    kind: str
    level: Level
    state: State
    raised: int
    onset: int
    message: str
    size: float | None = None
    rate: float | None = None
    cleared: int | None = None
    size_error: float | None = None  # one standard error
    rate_error: float | None = None
    onset_earliest: int | None = None
    onset_latest: int | None = None
    course: Course | None = None
    failure: int | None = None  # as forecast, while it accelerates
    incident: str = ""  # the id of the first alarm with the same likely cause
    found_late: bool = False  # in readings that had been passed over, or were judged again
    event_size: float | None = None  # the part of `size` that came since `onset`; of a response, on a usual swing
    first_onset: int | None = None  # of the first alarm, if this one has taken over from others
    peak_level: Level = "yellow"  # the gravest that it has had
    peak_size: float | None = None  # the largest at that level
    limit: LimitOn | None = None  # what the limit that set its level is on
    limit_value: float | None = None
    ending: Ending | None = None
    decided_by: str | None = None  # who ended it
    successor: str | None = None  # the id of the alarm that took it over
    failure_earliest: int | None = None
    failure_latest: int | None = None
    acknowledged_by: str | None = None  # who last did
    amplitude: float = 0.0  # what its growth is judged by: its size at average weather and load, with any changed swing
    family: str = ""  # the alarms of one owner and family follow each other
    number: int = 0  # within its family
    account: str = ""  # the message's words for what was observed
    together: str = ""  # for what its whole point or profile did
    remark: str = ""  # and for how it ended


@dataclass(frozen=True)
class AlarmChange:
    """A transition of an alarm. `calls` says whether it should reach a person."""

    time: int
    change: Change
    calls: bool
    alarm: Alarm


@dataclass(frozen=True)
class BaselineEnded:
    """The channel is armed or, with a `problem`, goes on learning."""

    channel: str
    time: int
    problem: str | None = None


@dataclass(frozen=True)
class Refitted:
    """An entry of the ledger: the channel's model was chosen again, on all that it has seen."""

    channel: str
    time: int
    message: str


@dataclass(frozen=True)
class ActionTaken:
    """An entry of the operators' ledger. `accepted` is all movement accepted on the channel so far."""

    action: Action
    channel: str
    message: str
    forgiven: float | None = None
    accepted: float | None = None


@dataclass(frozen=True)
class Recorded:
    """A signal's readings as they were measured, with the times that they were given, to be judged again if need be."""

    signal: str
    readings: Series
    is_late: bool = False


@dataclass(frozen=True)
class Outdated:
    """What these channels and groups made of their readings, from `since` on, is not what they would make now."""

    names: tuple[str, ...]
    since: int
    cause: Cause


@dataclass(frozen=True)
class Superseded:
    """The channel's predictions, batches and refits from `since` on give way to those that follow."""

    channel: str
    since: int


Result = Predictions | DriverReadings | BatchTest | AlarmChange | BaselineEnded | Refitted | ActionTaken
Event = Result | Recorded | Outdated | Superseded  # the last three only from a monitor that is `recording`
