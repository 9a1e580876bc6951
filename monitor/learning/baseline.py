"""The baseline: the readings that define a healthy structure, and the pure job that fits a model to them."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning.history import RUN, History
from monitor.learning.kalman import Estimate
from monitor.learning.regression import Record, Regression
from monitor.learning.selection import Selection
from monitor.learning.significance import Significance, pruned
from monitor.model.features import Feature
from monitor.model.hinges import SLOPE_SPREAD, Hinges
from monitor.model.model import RATE, Model
from monitor.model.noise import loadings
from monitor.settings import ChannelSettings
from monitor.times import ALL_SEASONS, DAY, DAYS_A_YEAR, spoken

FEWEST_READINGS = 30
_LAGS_IN_A_BASELINE = 8
_VALIDATION_ROWS = 100
_SEASONAL_DOUBT = 0.5  # the share of a trend that may be the seasons', if the baseline saw none of the year


class BaselineError(ValueError):
    """The baseline cannot define a model. The message names the cause."""


@dataclass(frozen=True)
class Shift:
    """A step inside the baseline, in the response's unit."""

    time: int
    size: float
    error: float
    declared: bool  # by a rezero, rather than found


@dataclass(frozen=True)
class Fitted:
    """What a baseline taught. Arrays are in the model's standardised units; scalars in the response's."""

    model: Model
    start: Estimate
    first: int
    last: int
    readings: int
    driver_intervals: Ints
    outliers: int
    resolution: float  # of a sensor so coarse that it mostly repeats its value; otherwise 0
    error: float  # root mean square, on the baseline itself
    trend: tuple[float, float] | None  # a year, and its standard error
    shifts: list[Shift]
    tests: list[Significance]
    largest_jump: float  # of the residuals, that lasted
    sample_z: Floats  # a fixed set of inputs that spans the baseline
    sample_targets: Floats
    plain: Floats  # intercept and slopes of a least-squares line on the same inputs, in the response's unit

    def tolerance(self, settings: ChannelSettings) -> float:
        """A coarse sensor that flips to its next value has not shown movement."""
        return max(settings.tolerance, 1.5 * self.resolution)


@dataclass(frozen=True)
class FitJob:
    """Pure and self-contained: the caller may run it on another thread or machine."""

    settings: ChannelSettings
    history: History

    def run(self) -> Fitted | BaselineError:
        try:
            return _fit(self)
        except BaselineError as error:
            return error
        except np.linalg.LinAlgError:
            return BaselineError("the baseline's readings are too degenerate to fit; learn on another period")


def _fit(job: FitJob) -> Fitted:
    baseline, options = job.history, job.settings.model
    _check(job)
    origin = int(baseline.times[-1])
    days = (baseline.times - origin) / DAY
    step, length = float(np.median(np.diff(days)[np.diff(baseline.numbers) == 1])), float(np.ptp(days))
    names = _features(job, length)
    features = baseline.columns(names)
    means, spreads = features.mean(axis=0), features.std(axis=0)
    centre = float(np.median(baseline.values))
    spread = float(np.std(np.clip(baseline.values, *np.quantile(baseline.values, [0.02, 0.98]))))
    spread = spread or float(np.std(baseline.values))
    z, targets = (features - means) / spreads, (baseline.values - centre) / spread
    spans = 2 * step * 5.0 ** np.arange(12 if options.coloured_noise else 0)
    spans = spans[(spans < length / 2) | (spans == 2 * step)]
    rounding = max(np.diff(np.unique(targets)).min() ** 2 / 12, 1e-8)
    declared = sorted({(time - origin) / DAY for time in baseline.breaks if baseline.times[0] < time <= origin})
    search = Selection(Record(days, z, targets, np.ones(len(days)), spans, rounding), options, list(declared))
    fixed_units = options.hidden_units is not None or not options.linear_path
    fit, tests = pruned(
        search.choose(), np.array([job.settings.drivers.index(name.driver) for name in names], int), fixed_units
    )
    fit = search.settle(fit)
    network, size = fit.network, fit.network.size
    slopes = network.slopes(fit.weights[:size], z)
    exposure = (slopes.T @ slopes) * (z.T @ z) / len(z) ** 2
    hinges = Hinges.around(z, names, length > ALL_SEASONS)
    model = Model(
        origin, step, names, means, spreads, centre, spread, network, exposure, hinges, fit.noise, search.scatter
    )
    sizes, errors = fit.weights[size:] * spread, np.sqrt(fit.covariance.diagonal()[size:]) * spread
    shifts = [
        Shift(origin + round(day * DAY), float(sizes[1 + index]), float(errors[1 + index]), day in declared)
        for index, day in enumerate(search.breaks)
    ]
    residuals = fit.residuals(fit.weights)
    sample = np.unique(np.linspace(0, len(residuals) - 1, _VALIDATION_ROWS).astype(int))
    return Fitted(
        model,
        _start(model, fit, search.trend),
        first=int(baseline.times[0]),
        last=origin,
        readings=baseline.seen,
        driver_intervals=np.array(baseline.driver_intervals, np.int64),
        outliers=int(np.sum(~search.kept)) * baseline.stride,
        resolution=_resolution(baseline.values),
        error=float(np.sqrt(np.mean(residuals**2)) * spread),
        trend=(float(sizes[0]), float(errors[0])) if search.trend else None,
        shifts=sorted(shifts, key=lambda shift: shift.time),
        tests=tests,
        largest_jump=_largest_jump(residuals, baseline.numbers[search.kept]),
        sample_z=fit.record.z[sample],
        sample_targets=(fit.record.targets - fit.terms @ fit.weights[size:])[sample],
        plain=np.linalg.lstsq(np.insert(fit.record.z, 0, 1, axis=1), baseline.values[search.kept])[0].astype(float),
    )


def _check(job: FitJob) -> None:
    baseline, settings = job.history, job.settings
    if baseline.seen < FEWEST_READINGS:
        period = f" ({spoken(baseline.times[0])} to {spoken(baseline.times[-1])})" if baseline.seen else ""
        raise BaselineError(
            f'the baseline is too short: it holds {baseline.seen} readings of "{settings.response}" with all '
            f"drivers present{period}, and needs at least {FEWEST_READINGS}. Learn for longer"
        )
    for driver in settings.drivers:
        if not np.ptp(values := baseline.columns([Feature(driver, 0.0)])):
            raise BaselineError(
                f'the driver "{driver}" is constant ({values[0, 0]:g}) throughout the '
                "baseline, so its effect cannot be learned. Leave it out, or learn on a period in which it varies"
            )
    if not np.ptp(baseline.values):
        raise BaselineError(
            f'"{settings.response}" is constant ({baseline.values[0]:g}) throughout the baseline. Check the sensor'
        )


def _features(job: FitJob, length: float) -> list[Feature]:
    """Each driver, with the lags that its rate resolves and that the baseline is long enough to show."""
    intervals = dict(zip(job.settings.drivers, job.history.driver_intervals, strict=True))

    def is_useful(driver: str, lag: float) -> bool:
        return job.settings.model.lags and intervals[driver] <= lag * DAY and length > _LAGS_IN_A_BASELINE * lag

    return [feature for feature in job.history.names if not feature.lag or is_useful(*feature)]


def _start(model: Model, fit: Regression, trend: bool) -> Estimate:
    """The filter's state at the end of the baseline, with the noise states and their ties to the weights."""
    layout, record, noise = model.layout, fit.record, fit.noise
    with_end = fit.whiten(
        loadings(noise.spans, record.scale) * noise.variances * np.exp(record.days[:, None] / noise.spans)
    )
    ties = -with_end.T @ fit.white_jacobian()
    place = np.zeros((layout.size, len(fit.weights)))
    place[layout.weights, : model.network.size] = np.eye(model.network.size)
    place[layout.accepted.start + RATE, model.network.size] = trend
    mean = place @ fit.weights
    terms = slice(layout.noise.start, -1)
    place[terms], mean[terms] = ties, with_end.T @ fit.innovations
    covariance = place @ fit.covariance @ place.T
    covariance[terms, terms] += np.diag(noise.variances) - with_end.T @ with_end
    covariance[layout.hinges, layout.hinges] = np.eye(len(model.hinges.knots)) * SLOPE_SPREAD**2
    covariance[-1, -1] = 1
    rate = layout.accepted.start + RATE
    covariance[rate, rate] += (_SEASONAL_DOUBT * mean[rate] * max(1 + record.days[0] / DAYS_A_YEAR, 0)) ** 2
    return Estimate(0.0, mean, covariance, 1 / model.spans, model.variances)


def _resolution(values: Floats) -> float:
    changes = np.abs(np.diff(values))
    return float(np.quantile(changes[changes > 0], 0.25)) if np.mean(changes == 0) > 0.5 else 0.0


def _largest_jump(residuals: Floats, numbers: Ints) -> float:
    """From one reading to the median of the next three, where thinning has left them together."""
    after = np.median(np.lib.stride_tricks.sliding_window_view(residuals[1:], 3), axis=1)
    together = numbers[3:] - numbers[:-3] <= RUN
    return float(np.abs(after - residuals[:-3])[together].max(initial=0))
