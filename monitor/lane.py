"""A fast lane for readings that come one at a time.

The monitor works on arrays, and for one reading their overhead is ten times the arithmetic. The lane changes nothing:
it only previews what the monitor would say of a reading, for as long as that is a prediction and no more. At the end
of a batch, or at anything unusual, it gives up, and the monitor takes all its readings in one go.
"""

import math

import numpy as np
from scipy.linalg.blas import daxpy

from monitor.arrays import Floats, Ints
from monitor.channel import Armed, Channel
from monitor.detection.hypotheses import CLIP
from monitor.detection.roughness import WINDOW
from monitor.detection.sensor import GOOD, Condition
from monitor.events import DriverReadings, Event, Flag, Predictions
from monitor.flow import Flow
from monitor.model.features import LAGS, PER_DRIVER
from monitor.model.model import FARTHEST
from monitor.readings import Series
from monitor.times import DAY
from monitor.watch import GATE, MEDIAN_SIZE, ROUGH

_FLAGS = np.array([Flag.OK], np.int8), np.array([Flag.NOVEL], np.int8)
_MARGIN = 0.999  # a reading this near to any threshold is left to the monitor, whose rounding may differ
_SMOOTH = _MARGIN * ROUGH * MEDIAN_SIZE * math.sqrt(6)


class Lane:
    def __init__(self, flow: Flow) -> None:
        state, sensors = flow.state, flow.sensors
        self._state, self._until, self._last = state, flow.next_stop(), state.latest or 0
        self._sensors = [(name, sensor.copy()) for name, own in sensors.items() for sensor in own]
        self._sums = np.array([driver.averages.sums for driver in state.drivers.values()]).reshape(-1, 2, len(LAGS))
        self._added, self._rows = np.ones((len(self._sums), 2, 1)), np.zeros((2, len(self._sums), PER_DRIVER))
        self._elapsed, self._keep, self._weight = 0, LAGS, LAGS
        self._responses = flow.responding
        self._previews: list[_Preview] = []
        self.times: list[int] = []
        self._values: dict[str, list[float]] = {name: [] for name in sensors}

    @staticmethod
    def open(flow: Flow) -> "Lane | None":
        state = flow.state
        in_step = all(driver.averages.time == state.latest for driver in state.drivers.values())
        if state.clock is None and in_step and all(map(_is_calm, state.channels.values())):
            return Lane(flow)
        return None

    def add(self, time: int, values: dict[str, float]) -> None:
        self.times.append(time)
        for name, value in values.items():
            self._values[name].append(value)

    def readings(self) -> dict[str, Series]:
        times = np.array(self.times, np.int64)
        return {name: Series(times, np.array(own)) for name, own in self._values.items()}

    def preview(self, time: int, values: dict[str, float]) -> list[Event] | None:
        """After None, the lane is spent."""
        elapsed = time - self._last
        conditions: list[Condition] = []
        if elapsed <= 0 or time >= self._until:
            return None
        for name, sensor in self._sensors:
            verdict, repeats, interval, _ = sensor.take(time, values[name], conditions)
            if (
                verdict != GOOD
                or (repeats and (repeats > 1 or name in self._responses))
                or conditions
                or 2 * elapsed > 3 * interval
            ):
                return None
        drivers, times = self._state.drivers, np.array((time,))
        driving = np.array([values[name] for name in drivers])
        rows = self._features(elapsed, driving)
        self._previews = self._previews or [_Preview(own, list(drivers), time) for own in self._state.channels.values()]
        events: list[Event] = [
            DriverReadings(name, Series(times, driving[i : i + 1])) for i, name in enumerate(drivers)
        ]
        for own in self._previews:
            if not (predictions := own.of(time, times, values[own.channel.settings.response], rows)):
                return None
            events.append(predictions)
        self._last = time
        self.add(time, values)
        return events

    def _features(self, elapsed: int, values: Floats) -> Floats:
        """As `Averages.advance`, for all drivers at once: their features, and then their missing shares."""
        if elapsed != self._elapsed:
            exponents = np.broadcast_to(elapsed / (-DAY * LAGS), self._sums.shape)
            self._elapsed, self._keep, self._weight = elapsed, np.exp(exponents), -np.expm1(exponents)
        self._added[:, 0, 0] = self._rows[0, :, 0] = values
        self._sums *= self._keep
        self._sums += self._added * self._weight
        weights = self._sums[:, 1]
        np.divide(self._sums[:, 0], weights, self._rows[0, :, 1:])
        np.subtract(1.0, weights, self._rows[1, :, 1:])
        return self._rows.reshape(2, -1)


def _is_calm(channel: Channel) -> bool:
    if not (armed := channel.armed) or armed.rezero or armed.watch.held:
        return False
    return not (
        channel.actions or channel.queue or len(channel.waiting) or channel.limiter.level or armed.limiter.level
    )


class _Preview:
    """`Update` and `Scan` of one channel, as a Cholesky factor that grows by a row with each reading.

    A row of `_whitened` is that reading's gain on the state, its signature of each hypothesis, and its innovation.
    """

    def __init__(self, channel: Channel, drivers: list[str], time: int) -> None:
        assert isinstance(channel.armed, Armed)
        self.channel, self._watch = channel, (watch := channel.armed.watch)
        self._model = model = watch.fitted.model
        self._batch = batch = watch.batch or watch.begin_batch(model.day(time))
        known, room = watch.hypotheses, watch.batch_size - len(batch.ratios) - 1
        self._prior = prior = watch.estimate.at(model.day(time))
        errors = known.errors * watch.estimate.transition(prior.day)[:, None]
        self._state = np.concatenate((prior.covariance, errors, np.zeros((len(errors), room)), -prior.mean[:, None]), 1)
        self._whitened, self._count = np.empty((room, self._state.shape[1])), 0
        self._a, _, self._b = np.concatenate((known.sums, np.zeros((3, room))), axis=1)
        self._kinds, self._onsets = np.append(known.kinds, np.zeros(room, int)), np.append(known.onsets, np.zeros(room))
        self._lowest, self._old = watch.thresholds.lowest_squares[self._kinds], len(known.kinds)
        self._columns = np.array(
            [drivers.index(name) * PER_DRIVER + np.arange(PER_DRIVER) for name in channel.settings.drivers], int
        ).ravel()
        self._predictor, self._weights = watch.predictor(batch), batch.start.mean[model.layout.weights]
        self._intercept, self._slopes = float(watch.fitted.plain[0]), watch.fitted.plain[1:]
        limits = channel.settings.limits
        self._value_band, self._departure_band = limits.value.inner, limits.departure.inner
        self._residuals, self._bends = watch.tail[-2:].tolist(), np.abs(np.diff(watch.tail, 2)).tolist()

    def of(self, time: int, times: Ints, value: float, rows: Floats) -> Predictions | None:
        watch, model, layout = self._watch, self._model, self._model.layout
        day, own = model.day(time), rows.take(self._columns, axis=1)
        if self._count == len(self._whitened) or day > self._batch.deadline:
            return None
        z = model.standardise(own[:1])
        regressors, scale, beyond = model.regressors(np.array((day,)), z, own[1:])
        designs, shifts = model.linearise(self._weights, z, regressors)
        design = designs[0]
        target = (value - model.response_mean) / model.response_spread - shifts.item()
        white, loads, start = model.noise.white * scale.item() ** 2, design[layout.noise], design.dot(self._predictor)
        healthy, fault = start[-2:].tolist()
        coloured = loads * model.variances
        variance = float(start[:-2].dot(design[layout.healthy]) + coloured.dot(loads)) + white * watch.factor
        departure = (target - healthy) * model.response_spread
        (low, high), (least, most) = self._value_band, self._departure_band
        inside = low <= value - self.channel.zero <= high and least < departure / _MARGIN < most
        if not inside or beyond.item() > FARTHEST / 2 or self._is_rough(target - healthy - fault, white):
            return None
        innovation = self._innovation(day, design, coloured, target, white * watch.factor)
        if innovation is None:
            return None
        plain = self._intercept + z.dot(self._slopes).item()
        sigma = watch.band * math.sqrt(variance) * model.response_spread
        row = np.array((value, value - departure, sigma, innovation, plain))
        flags = _FLAGS[beyond.item() > 0].copy()
        return Predictions(self.channel.settings.name, times, row[:1], row[1:2], row[2:3], row[3:4], row[4:], flags)

    def _is_rough(self, residual: float, white: float) -> bool:
        """It may be, judged against the white noise's second difference alone."""
        before, last = self._residuals
        self._residuals = [last, residual]
        self._bends.append(abs(before - 2 * last + residual))
        return bool(sorted(self._bends[-WINDOW:])[WINDOW // 2] > _SMOOTH * math.sqrt(white))

    def _innovation(self, day: float, design: Floats, coloured: Floats, target: float, white: float) -> float | None:
        """None if the reading is wild, or if a hypothesis may have passed its threshold."""
        size, noise, count = len(design), self._model.layout.noise, self._count
        ages = (day - self._prior.day) * self._prior.rates
        design[noise] /= np.exp(ages)
        row, earlier = design.dot(self._state), self._whitened[:count]
        row[noise] += (coloured + coloured) * np.sinh(ages)
        row[size + self._old : size + self._old + count + 1] = 1.0
        row[-1] += target
        row -= (earlier[:, :size] @ design).dot(earlier)
        if (variance := float(row[:size].dot(design)) + white) <= 0:
            return None
        row = np.divide(row, math.sqrt(variance), self._whitened[count])
        self._count, self._onsets[self._old + count] = count + 1, day
        innovation, signatures = float(row[-1]), row[size:-1]
        daxpy(signatures, self._a, a=min(max(innovation, -CLIP), CLIP))
        self._b += signatures * signatures
        if len(near := (self._a * self._a > self._b * self._lowest).nonzero()[0]):
            thresholds = self._watch.thresholds
            needed = thresholds.at(day - self._onsets[near] + thresholds.step, self._kinds[near])
            if (np.abs(self._a[near]) > _MARGIN * needed * np.sqrt(self._b[near])).any():
                return None
        return innovation if abs(innovation) < _MARGIN * GATE else None


def untold(event: Event, told: int) -> Event | None:
    """What is left of an event once the readings up to the time `told` are taken out."""
    if isinstance(event, Predictions):
        rest = event[int(event.times.searchsorted(told, "right")) :]
        return rest if len(rest.times) else None
    if isinstance(event, DriverReadings):
        later = event.readings.split(told + 1)[1]
        return DriverReadings(event.signal, later) if len(later) else None
    return event
