"""All that is stored, written down apart from the working objects. Any change here needs a new VERSION.

A saved state is a head, `{"version": VERSION, "site": Site}`, then a `ChannelPart` for each channel, and a `Group` for
each group. A journal holds `Settings`, `Action`s and `Fitted`s; a store also holds the last four records here. Settings
have the keys of the site file. Times are nanoseconds since 1970, and days count from a model's `origin`. What each key
means is said at the working object that `bindings.py` names for its record.
"""

from typing import Annotated, Literal

from pydantic import Discriminator

from monitor import settings
from monitor.saved.plain import IN_FULL, Floats, Ints, Mask, OwnFields, Record, Singles

VERSION = 6

Settings = Annotated[settings.Settings, IN_FULL]
ChannelSettings = Annotated[settings.ChannelSettings, IN_FULL]
SignalSettings = Annotated[settings.SignalSettings, IN_FULL]
GroupSettings = Annotated[settings.GroupSettings, IN_FULL]
Action = Annotated[settings.Action, IN_FULL]
Course = Literal["unknown", "still", "growing", "accelerating", "slowing", "returning"]


# Sensors


class Cadence(Record):
    last: int | None
    interval: int
    intervals: list[int]
    settled: bool
    slowest: int
    slowest_at: int
    pauses: list[tuple[int, int]]


class Habits(Record):
    count: int
    first: int
    value: float | None
    low: float
    high: float
    recent: list[float]
    change: float
    jump: float
    bend: float
    interval: int


class SilenceCheck(Record):
    failed: bool
    readings: Cadence
    arrivals: Cadence
    heard: int | None
    misdated: int
    delay: int
    awaited_from: int | None
    allowed: int


class ResponseNoiseCheck(Record):
    rough: int
    smooth: int


class SensorFault(Record):
    time: int
    kind: str
    onset: int
    text: str | None


class PatchyCheck(Record):
    failed: bool
    failing: dict[str, int]
    untold: list[SensorFault]
    lengths: list[int]
    recovered: int | None
    since: int
    count: int
    lost: int


class Conversion(Record):
    reported: float | None
    bearing: float | None
    total: float | None
    before_reset: float | None


class OnChange(Record):
    readings: list[tuple[int, float]]
    step: float
    shortest: int
    longest: int


class Sensor(Record):
    settings: SignalSettings
    role: Literal["response", "driver", "input"]
    profile: Habits
    silence: SilenceCheck
    checks: dict[str, OwnFields]  # by kind. A new check needs no new VERSION, but a changed one does
    patchy: PatchyCheck
    conversion: Conversion
    on_change: OnChange


# Intake


class Series(Record):
    times: Ints
    values: Floats


class Sequencer(Record):
    held: dict[str, list[tuple[int, Series]]]
    ahead: dict[str, Series]
    cycle: tuple[int, tuple[str, ...]]


class Feature(Record):
    driver: str
    lag: float


class Averages(Record):
    lags: tuple[float, ...]
    time: int | None
    sums: Floats


class Driver(Record):
    name: str
    sensor: Sensor
    averages: Averages
    times: Ints
    fresh_until: Ints
    repeated_until: Ints
    intervals: Ints
    rows: Floats
    served: int


class Input(Record):
    sensor: Sensor
    times: Ints
    values: Floats
    verdicts: Ints
    intervals: Ints
    since: Ints


class Block(Record):
    end: int
    first: float
    low: float
    high: float
    count: int
    total: float
    squares: float
    stride: int
    sample: Floats


class Reference(Record):
    first: list[tuple[int, float]]
    datum: float | None
    last: float


class Calculation(Record):
    done: int
    time: int
    value: float | None
    jumps: float
    period: int
    block: Block | None
    references: dict[str, Reference]


class Responses(Record):
    times: Ints
    values: Floats
    verdicts: Ints
    since: Ints


class Response(Record):
    sensor: Sensor
    waiting: Responses


class Aligned(Record):
    names: list[Feature]
    responses: Responses
    features: Floats
    missing: Floats
    intervals: Ints
    ages: Ints
    driven: Mask
    repeating: Mask


# The model


class Network(Record):
    inputs: int
    hidden: int
    linear_path: bool


class Calendar(Record):
    terms: dict[str, int]
    cold_lags: tuple[float, ...]


class GainChange(Record):
    day: float
    pivot: float


class Model(Record):
    origin: int
    step: float
    features: list[Feature]
    means: Floats
    spreads: Floats
    cold: Floats
    unit: float
    network: Network
    calendar: Calendar
    regaugings: tuple[GainChange, ...]


# The movement, and the rule that calls


class Pyramid(Record):
    numbers: Ints
    spans: Floats
    rows: Floats


class Noise(Record):
    white: float
    variances: Floats
    spans: Floats


class Expected(Record):
    level: float
    rate: float
    error: float
    age: float | None
    until: float
    unexplained: float


class Curve(Record):
    shape: Literal["level", "line", "surge", "runaway"]
    level: float
    level_error: float
    rate: float
    rate_error: float
    window: float
    left: tuple[float, float, float] | None


class Departure(Record):
    size: float
    size_error: float
    level: float
    level_error: float
    swing: float
    swing_error: float
    gain: float


class Motion(Record):
    velocity: float | None
    velocity_error: float | None
    rate: float | None
    rate_error: float | None
    course: Course
    failure: tuple[int, int, int] | None


class Conditions(Record):
    cause: int
    knots: Floats
    by_cause: Floats
    by_season: Floats
    low: Floats
    high: Floats
    spread: float


class Null(Record):
    spans: Floats
    scales: Floats
    powers: Floats
    swings: Floats
    readings: int
    lasting: float
    band: float


# Learning


class History(Record):
    seen: int
    stride: int
    times: Ints
    values: Floats
    names: list[Feature]
    reference: Floats
    cold: Floats
    features: Singles
    breaks: list[int]
    regauged: list[int]
    accepted_steps: list[int]
    driver_intervals: list[int]
    first: int | None
    away: int


class BaselinePeriod(Record):
    retry_at: int | None
    undriven: tuple[int, int] | None
    ended: int | None


class Estimate(Record):
    mean: Floats
    covariance: Floats


class OctaveNoise(Record):
    spans: Floats
    variances: Floats


class Shift(Record):
    time: int
    size: float
    error: float
    declared: bool


class DeparturePeriod(Record):
    start: int
    end: int
    responds_from: int
    gain: float
    accepted: float | None


class Significance(Record):
    subject: Literal["driver", "unit", "weight"]
    index: int
    statistic: float
    dof: float
    pruned: bool


class Baseline(Record):
    first: int
    last: int
    readings: int
    outliers: int
    shifts: list[Shift]


class HealthyModel(Record):
    baseline: Baseline
    fitted_until: int
    model: Model
    weights: Floats
    middle: float
    centre: Floats
    expected: Expected
    conditions: Conditions
    null: Null
    noise: Noise
    contrast_noise: OctaveNoise
    slopes: Floats
    exposure: Floats
    driver_intervals: Ints
    latest_intervals: Ints
    slow_error: float | None
    driver_leaps: Floats
    reference: Floats
    first_swing: float
    least: float
    error: float
    tests: list[Significance]
    plain: Floats
    is_inherited: bool


class Fitted(Record):
    healthy: HealthyModel
    estimate: Estimate
    level: float
    zeroes: list[Shift]
    stretches: list[DeparturePeriod]
    pyramid: Pyramid | None


class Observations(Record):
    design: Floats
    targets: Floats
    variances: Floats


class WindowBatch(Record):
    rest: Observations
    operator: Floats
    days: Floats
    z: Floats


class KalmanLearner(Record):
    name: Literal["ekf"]


class WindowLearner(Record):
    name: Literal["lm"]
    size: int
    damping: str
    prior: Estimate | None
    window: list[WindowBatch]


# Alarms


class Alarm(Record):
    id: str
    channel: str
    category: Literal["movement", "sensor", "system"]
    kind: str
    level: Literal["yellow", "amber", "red"]
    state: Literal["raised", "acknowledged", "shelved", "cleared", "withdrawn"]
    raised: int
    onset: int
    message: str
    size: float | None
    rate: float | None
    cleared: int | None
    size_error: float | None
    rate_error: float | None
    onset_earliest: int | None
    onset_latest: int | None
    course: Course | None
    failure: int | None
    incident: str
    found_late: bool
    event_size: float | None
    first_onset: int | None
    peak_level: Literal["yellow", "amber", "red"]
    peak_size: float | None
    limit: Literal["value", "departure", "rate", "movement", "change", "peak"] | None
    limit_value: float | None
    ending: Literal["came back", "mended", "accepted", "rezeroed", "taken over", "judged anew", "withdrawn"] | None
    decided_by: str | None
    successor: str | None
    failure_earliest: int | None
    failure_latest: int | None
    acknowledged_by: str | None
    amplitude: float
    family: str
    number: int
    account: str
    together: str
    remark: str


class LastReported(Record):
    called: float
    told: float


class AlarmList(Record):
    site: str
    owner: str
    standing: dict[str, Alarm]
    counts: dict[str, int]
    shelves: dict[str, int]
    location: str
    heard: dict[str, LastReported]


class GroupAlarms(AlarmList):
    group: str


class Troubles(AlarmList):
    subjects: dict[str, tuple[str, str]]


class Incident(Record):
    first: Alarm
    members: dict[str, Alarm]
    caller: str | None
    level: int
    sizes: dict[str, float]
    called: int


class Severity(Record):
    size: int
    rate: int
    approached: int
    acceleration: int


class MovementOnset(Record):
    kind: str
    onset: int
    earliest: int | None
    latest: int | None
    before: float | None
    is_in_first_year: bool


class OpenEvent(Record):
    story: MovementOnset
    peak: float
    height: str


class Movement(Record):
    step: int
    now: Departure
    motion: Motion
    severity: Severity
    standing: OpenEvent | None


class Blindness(Record):
    watched: int
    flags: list[int]


# A channel


class Finding(Record):
    kind: Literal["step", "drift", "response"]
    onset: int
    earliest: int
    latest: int
    before: float
    is_further: bool
    is_in_first_year: bool


class MovementEvent(Record):
    finding: Finding
    called: float
    found: float
    steps: list[tuple[float, float]]


class Tracker(Record):
    pyramid: Pyramid
    stretches: list[DeparturePeriod]
    event: MovementEvent | None
    smooth_since: float
    tested_since: float
    curve: Curve
    day: float
    departure: Departure
    motion: Motion


class Tail(Record):
    departures: Floats
    waiting: Floats
    delay: int


class Batch(Record):
    after: int
    size: int
    deadline: float
    days: Floats
    z: Floats
    roughness: Floats


class DriverTrust(Record):
    calm: float
    level: float
    residuals: list[float]


class Detector(Record):
    healthy: HealthyModel
    estimate: Estimate
    level: float
    zeroes: list[Shift]
    learner: Annotated[KalmanLearner | WindowLearner, Discriminator("name")]
    tracker: Tracker
    tail: Tail
    time: int
    batch: Batch | None
    noise_factor: float
    trust: DriverTrust


class Limiter(Record):
    level: int
    last: int | None
    above: list[tuple[int, int]]
    below: list[int]
    late_above: int


class DriverLeapCheck(Record):
    last: Floats
    time: int
    doubted: str
    since: int
    driver: int
    size: float
    until: int
    missed: int
    agreed: int


class Armed(Record):
    detector: Detector
    movement: Movement
    blindness: Blindness
    departure_limiter: Limiter
    noise: ResponseNoiseCheck
    refit_at: int
    jumps: list[Finding]
    leaps: DriverLeapCheck


class Rezero(Record):
    action: Action
    offsets: list[float]
    seen: int


class Exclusion(Record):
    readings: int
    compared: int
    total: float
    largest: float


class Relearning(Record):
    action: Action
    history: History
    irreversible: float | None
    is_due: bool


class Datum(Record):
    value: float | None
    time: int
    swing: float
    features: Floats
    shift: float
    latest_swing: float | None
    level: float | None
    is_resuming: bool
    step: float
    offset: float


class RunningMedian(Record):
    times: Ints
    rows: Floats


class BaselineWatch(Record):
    movement: Movement
    origin: int
    last: int
    features: Floats
    first: Floats
    recent: Floats
    pyramid: Pyramid | None
    estimated: float
    finding: Finding | None
    called: float


class Triggers(Record):
    datum: Datum
    medians: RunningMedian
    limiters: dict[str, Limiter]
    samples: dict[str, Series]
    peak: float
    early: BaselineWatch | None


class Programme(Record):
    begun: list[str]
    reached: list[float]
    inside_at: int
    excess: Finding | None


class Channel(Record):
    settings: ChannelSettings
    alarms: AlarmList
    value_limiter: Limiter
    queue: list[Aligned]
    actions: list[Action]
    history: History
    period: BaselinePeriod
    fit_due: int | None
    armed: Armed | None
    rezero: Rezero | None
    zero: float
    accepted: float
    flag: int
    failed_at: int
    exclusion: Exclusion
    relearnings: list[Relearning]
    carried: float
    triggers: Triggers
    programme: Programme


# A group


class GroupChannel(Channel):
    alarms: GroupAlarms


class Rounds(Record):
    lasts: list[int]
    intervals: list[int]
    waiting: Aligned | None
    members: Ints
    gaps: Ints
    closed: int


class Terms(Record):
    origin: int
    features: list[Feature]
    means: Floats
    spreads: Floats
    has_seasons: bool


class Shared(Record):
    terms: Terms
    weights: Floats
    is_known: Mask
    covariance: Floats
    scatter: Floats
    wander: Floats
    levels: Floats
    recent: Floats
    strayed: Floats
    settling: Ints
    renewed: Ints


class Group(Record):
    settings: GroupSettings
    whole: GroupChannel
    apart: list[GroupChannel]
    rounds: Rounds
    history: History
    period: BaselinePeriod
    shared: Shared | None


# The parts of a saved state


class Decisions(Record):
    given: list[Action]
    begins: dict[str, int]
    originals: dict[str, float]


class Track(Record):
    medians: RunningMedian
    samples: dict[str, Series]
    latest: Floats
    time: int


class ShapeWatch(Record):
    tracks: list[Track]
    limiters: dict[str, Limiter]


class Site(Record):
    settings: Settings
    drivers: dict[str, Driver]
    inputs: dict[str, Input]
    calculations: dict[str, Calculation]
    driver_alarms: dict[str, AlarmList]
    incidents: dict[str, Incident]
    sequencer: Sequencer
    schedule: list[Action]
    latest: int | None
    clock: int | None
    listening_since: int
    set_aside: dict[str, int]
    decisions: Decisions
    site_alarms: Troubles
    shapes: dict[str, ShapeWatch]


class ChannelPart(Record):
    response: Response
    channel: Channel


# Results


class BatchTest(Record):
    channel: str
    time: int
    statistic: float
    dof: int
    lower: float
    upper: float
    verdict: Literal["pass", "high", "low"]
    outliers: int
    roughness: float


class AlarmChange(Record):
    time: int
    change: Literal["raised", "worsened", "revised", "acknowledged", "shelved", "unshelved", "cleared", "withdrawn"]
    calls: bool
    alarm: Alarm


class Refitted(Record):
    channel: str
    time: int
    message: str


class ActionTaken(Record):
    action: Action
    channel: str
    message: str
    forgiven: float | None
    accepted: float | None
