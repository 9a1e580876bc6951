"""From a fit's corrected readings to what is healthy: the expected level, the noise and the null.

Only the *settled* past counts: the baseline, and later readings up to the last time that the departure came back.
So movement that has not been seen to reverse, found or not, moves neither the expected level nor the band.
"""

from dataclasses import replace

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Mask, running_sums
from monitor.detection.conditions import Conditions
from monitor.detection.null import null_of
from monitor.learning import shifts
from monitor.learning.contrasts import Contrasts
from monitor.learning.fitted import Baseline, Fitted, HealthyModel
from monitor.learning.history import History
from monitor.learning.learners import gain_evidence
from monitor.learning.past import DeparturePeriod, Shift
from monitor.learning.record import Record
from monitor.learning.training import Reversible
from monitor.model.model import GainChange, Model
from monitor.motion import pyramid
from monitor.motion.expected import PARTS, Expected
from monitor.motion.pyramid import Pyramid
from monitor.motion.spikes import without_spikes
from monitor.readings import FOR_A_MEDIAN
from monitor.settings.channel import ModelSettings
from monitor.times import DAY, DAYS_A_YEAR

_COARSE_STEPS = 1.5  # a coarse sensor that flips to its next value has not shown movement
_ANCHOR = 8  # readings on which two models are compared


class HealthyModelFit:
    def __init__(
        self, options: ModelSettings, history: History, record: Record, reversible: Reversible, earlier: Fitted | None
    ) -> None:
        self._options, self._history, self._record = options, history, record
        self._reversible, self._earlier, self._weights = reversible, earlier, reversible.estimate.mean
        self._z = reversible.z
        self._model = self._pivoted(reversible.model)
        self._output, self._design = self._model.linearise(self._weights, record.days, self._z)
        self._in_baseline: Mask = record.times <= record.baseline_end

    def _pivoted(self, model: Model) -> Model:
        """Each regauging leaves the output as it was at its own time."""
        days = self._record.days
        for index, regauging in enumerate(model.regaugings):
            row = slice(first := min(int(days.searchsorted(regauging.day)), len(days) - 1), first + 1)
            before = replace(model, regaugings=model.regaugings[:index])
            pivot = before.predict(self._weights[: index - len(model.regaugings)], days[row], self._z[row])[0]
            regaugings = (*before.regaugings, GainChange(regauging.day, float(pivot)), *model.regaugings[index + 1 :])
            model = replace(model, regaugings=regaugings)
        return model

    def suspected_steps(self) -> list[int]:
        """Those that this fit finds in the baseline, and the most sudden change that is left."""
        times, corrected = self._record.times, self._reversible.values - self._output
        steps = self._baseline(corrected).shifts
        sudden = shifts.most_sudden(times, corrected - shifts.levels(times, steps))
        return [step.time for step in steps if not step.declared] + ([] if sudden is None else [sudden])

    def fitted(self) -> Fitted:
        """Takes the steps, the sensor's zeroes, accepted movement and the trend off the readings, in that order."""
        record, days, times = self._record, self._record.days, self._record.times
        residuals = self._reversible.values - self._output
        baseline = self._baseline(residuals)
        stepless = residuals + (sum(shift.size for shift in baseline.shifts) - shifts.levels(times, baseline.shifts))
        zeroes, corrected = self._with_one_zero(stepless)

        # What was settled at the last fit says what was accepted, and how much further the settled past now reaches.
        was_settled = record.is_healthy & (np.arange(len(days)) < record.settled)
        earlier = self._earlier.stretches if self._earlier else []
        expected_so_far = self._expected(corrected - shifts.levels(times, _accepted(earlier)), was_settled)
        stretches = self._anchored(expected_so_far)
        accepted = _accepted(stretches)
        unmoved = corrected - shifts.levels(times, accepted)
        is_settled = record.is_healthy & (days <= self._last_return(unmoved, expected_so_far, was_settled))

        expected = self._expected(unmoved, is_settled)
        rows, conditions = self._rows(unmoved - expected.level - expected.moved(days), is_settled)
        healthy = self._healthy(baseline, expected, conditions, rows, is_settled)
        rows[record.slow, pyramid.DOUBT] = healthy.slow_error or 0.0
        rows[record.slow, pyramid.GAIN_SUM : pyramid.GAIN_WEIGHT + 1] = 0.0  # the lags know no such rate
        rows[:, pyramid.UNSEEN] = healthy.unseen(days, conditions.beyond(self._z), zeroes)
        rows[:, pyramid.DEPARTURE] += corrected - unmoved - sum(shift.size for shift in accepted)
        level = record.centre + expected.level
        return Fitted(healthy, self._reversible.estimate, level, zeroes, stretches, Pyramid.of(rows).thinned())

    def _with_one_zero(self, values: Floats) -> tuple[list[Shift], Floats]:
        """The changes of zero since the baseline, from a new sensor or a new rate of logging; and `values` without."""
        times, zeroes = self._record.times, self._zeroes(values)
        zeroes += self._of_pace(values - shifts.levels(times, zeroes))
        values = values - shifts.levels(times, zeroes)
        if self._history.breaks:  # the last readings before a declared change may already be the new sensor's
            values = without_spikes(values, float(np.sqrt(self._reversible.noise.variances[0])), self._model.step)
        return zeroes, values

    def _baseline(self, corrected: Floats) -> Baseline:
        """Only the first fit looks for steps. A later one measures them anew."""
        history, times, in_baseline = self._history, self._record.times[self._in_baseline], corrected[self._in_baseline]
        if self._earlier:
            baseline = self._earlier.healthy.baseline
            steps = {shift.time: shift.declared for shift in baseline.shifts}
            return replace(baseline, shifts=shifts.sized(times, in_baseline, steps))
        known = dict.fromkeys(history.accepted_steps, False) | dict.fromkeys(history.breaks, True)
        steps = shifts.found(times, in_baseline, known)
        spikes = ~np.isclose(self._reversible.values, self._record.values, rtol=0, atol=self._record.least_noise)
        outliers = int(spikes.sum()) * history.stride
        return Baseline(int(times[0]), int(times[-1]), history.seen, outliers, shifts.sized(times, in_baseline, steps))

    def _zeroes(self, corrected: Floats) -> list[Shift]:
        """Each as it was measured. Only one of which no measure was kept is measured here."""
        earlier = self._earlier.zeroes if self._earlier else []
        times = self._record.times
        measured = {shift.time: shift for shift in earlier if shift.declared}
        later = {time: True for time in self._history.breaks if time > self._record.baseline_end}
        if later.keys() <= measured.keys():
            return list(measured.values())
        return [measured.get(shift.time, shift) for shift in shifts.sized(times, corrected, later)]

    def _of_pace(self, corrected: Floats) -> list[Shift]:
        """No more of a step is taken for the model's than the drivers' change between readings could explain."""
        if not self._earlier or not (healthy := self._earlier.healthy).model.features:
            return []
        record = self._record
        most = float(healthy.outage_error(healthy.between_readings(record.drivers, DAY)))
        changes = {time: False for time in shifts.of_pace(record.times) if time > record.baseline_end}
        sizes = ((shift, min(max(shift.size, -most), most)) for shift in shifts.sized(record.times, corrected, changes))
        return [replace(shift, size=size, error=max(shift.error, abs(size) / 2)) for shift, size in sizes]

    def _slow_error(self, departures: Floats) -> float | None:
        """From their changes, to which movement adds little. Few readings may have been calm by chance."""
        changes = np.diff(departures[self._record.slow])
        return float(np.sqrt(np.mean(changes**2) / 2 * (1 + _ANCHOR / len(changes)))) if len(changes) > 3 else None

    def _expected(self, corrected: Floats, is_settled: Mask) -> Expected:
        """A trend must stand out of the noise, and of what the weights' errors could make of the drivers' own trend."""
        days, noise = self._record.days[is_settled], self._reversible.noise
        parts = np.array(
            [part.mean(axis=0) for part in np.array_split(self._design[is_settled], min(PARTS, len(days)))]
        )
        parts -= parts.mean(axis=0)
        variance = np.interp(days[-1] / PARTS, noise.spans, noise.variances) / 2
        variance += np.mean(np.vecdot(parts @ self._reversible.estimate.covariance, parts))
        return Expected.fit(
            days, corrected[is_settled], float(np.sqrt(variance)), self._options.trend, bool(self._z.size)
        )

    def _anchored(self, expected: Expected) -> list[DeparturePeriod]:
        """What a person accepted was a position. A better model may say that more or less of it was movement."""
        if not (earlier := self._earlier):
            return []
        record, stretches, moved_so_far = self._record, [], 0.0
        for stretch in earlier.stretches:
            if stretch.accepted is not None and not earlier.healthy.is_inherited:
                row = int(record.times.searchsorted(stretch.end))
                rows = slice(min(row, len(record.days) - 1), row + _ANCHOR)
                days = np.maximum(record.days[rows], self._model.day(stretch.end))
                before = earlier.normal(days, record.features(earlier.healthy.model.features)[rows])
                now = self._model.predict(self._weights, days, self._z[rows]) + expected.moved(days)
                moved = float(np.mean(before - now)) - record.centre - expected.level
                stretch = replace(stretch, accepted=stretch.accepted + moved - moved_so_far)
                moved_so_far = moved
            stretches.append(stretch)
        return stretches

    def _last_return(self, corrected: Floats, expected: Expected, is_settled: Mask) -> float:
        """The day on which the last window began whose mean departure was back among the healthy ones."""
        days, size = self._record.days, max(len(corrected) // PARTS, 1)
        sums = running_sums(corrected - expected.level - expected.moved(days))
        means = (sums[size:] - sums[:-size]) / size
        unhealthy = running_sums((~self._record.is_healthy).astype(float))
        is_usual = is_settled[size - 1 :] & is_settled[: len(means)]
        usual = np.sqrt(np.mean((means[is_usual] if is_usual.any() else means[:1]) ** 2))
        # A young trend is too doubtful to excuse anything.
        of_the_trend = expected.doubt(days[size - 1 :]) * min(expected.until / DAYS_A_YEAR, 1)
        usual = np.hypot(usual, self._cold_doubt(is_settled)[size - 1 :])
        is_back = np.abs(means) < np.hypot(tuning.RETURNED * usual, tuning.TREND_EXCUSE * of_the_trend)
        is_back &= unhealthy[size:] == unhealthy[:-size]
        return float(days[: len(means)][is_back].max(initial=expected.until))

    def _cold_doubt(self, is_settled: Mask) -> Floats:
        """The error of each row's departure that comes of not knowing the weather before the record."""
        cold_starts = self._model.cold_starts
        design = self._design[:, cold_starts] - self._design[is_settled, cold_starts].mean(axis=0)
        errors: Floats = np.sqrt(
            np.vecdot(design @ self._reversible.estimate.covariance[cold_starts, cold_starts], design)
        )
        return errors

    def _out_of_sample(self, departures: Floats, is_settled: Mask) -> tuple[Floats, Floats]:
        """Each departure as it would be, had its fold taught nothing. Then the same, but joined up between folds."""
        folds, rows = self._record.folds, np.arange(len(departures))
        errors = departures[:, None] - self._design @ self._reversible.without_folds.T
        others = is_settled[:, None] & (folds[:, None] != np.arange(errors.shape[1]))
        levels = np.sum(errors * others, axis=0) / np.maximum(others.sum(axis=0), 1)
        return errors[rows, folds] - levels[folds], running_sums(np.diff(errors, axis=0)[rows[:-1], folds[1:]])

    def _rows(self, departures: Floats, is_settled: Mask) -> tuple[Floats, Conditions]:
        """The pyramid's rows for single readings."""
        days, noise = self._record.days, self._reversible.noise
        swings = self._output - self._output[is_settled].mean()
        conditions = Conditions.of(days[is_settled], self._z[is_settled], swings[is_settled], departures[is_settled])
        rows = np.zeros((len(days), pyramid.DESIGN.start + len(self._weights)))
        rows[:, pyramid.DAY], rows[:, pyramid.DEPARTURE], rows[:, pyramid.SWING] = days, departures, swings
        rows[:, pyramid.SCALE] = conditions.scale(days, swings, self._z)
        rows[:, pyramid.DESIGN] = self._design - self._design[is_settled].mean(axis=0)
        contrasts = Contrasts.completed(np.arange(len(days) + 1), days, 0)
        has_moved = self._record.has_moved
        spans_an_onset = has_moved[contrasts.edges[:, 0]] != has_moved[contrasts.edges[:, -1] - 1]
        contrasts = contrasts[noise.teaches(contrasts) & ~spans_an_onset]
        last = contrasts.edges[:, -1] - 1
        evidence = gain_evidence(
            contrasts.of(departures), contrasts.of(swings), noise.of(contrasts), self._record.changed_by[last]
        )
        np.add.at(rows[:, pyramid.GAIN_SUM : pyramid.GAIN_WEIGHT + 1], last, evidence)
        return rows, conditions

    def _healthy(
        self, baseline: Baseline, expected: Expected, conditions: Conditions, rows: Floats, is_settled: Mask
    ) -> HealthyModel:
        record, model, z, departures = self._record, self._model, self._z, rows[:, pyramid.DEPARTURE]
        levels, changes = (column[is_settled] for column in self._out_of_sample(departures, is_settled))
        settled = rows[is_settled, : pyramid.DESIGN.start]
        null, noise = null_of(settled, levels, changes, model.step, record.least_noise, self._options.coloured_noise)
        intervals = np.array(self._history.driver_intervals, np.int64)
        slopes = model.network.slopes(self._weights[: model.network.size], z) * model.unit
        return HealthyModel(
            baseline=baseline,
            fitted_until=int(record.times[-1]),
            model=model,
            weights=self._weights[: len(self._weights) - len(model.regaugings)],
            middle=record.centre + expected.level + float(self._output[is_settled].mean()),
            centre=self._design[is_settled].mean(axis=0),
            expected=expected,
            conditions=conditions,
            null=null,
            noise=noise,
            contrast_noise=self._reversible.noise,
            slopes=slopes.mean(axis=0) / model.spreads,
            exposure=(slopes.T @ slopes) * (z.T @ z) / len(z) ** 2,
            driver_intervals=self._earlier.healthy.driver_intervals if self._earlier else intervals,
            latest_intervals=intervals,
            slow_error=self._slow_error(departures),
            driver_leaps=np.abs(np.diff(record.driver_values, axis=0)).max(axis=0) * record.varied,
            reference=self._reference(),
            first_swing=float(np.median(self._output[:FOR_A_MEDIAN]) - self._output[is_settled].mean()),
            least=_COARSE_STEPS * _resolution(record.values[is_settled]),
            error=float(np.sqrt(np.mean(departures[is_settled] ** 2))),
            tests=self._reversible.tests,
            plain=self._plain_regression(),
        )

    def _reference(self) -> Floats:
        """It stays as the first fit had it, or a refit would move the corrected readings."""
        if self._earlier and len(known := self._earlier.healthy.reference):
            return known
        means: Floats = self._record.driver_values[self._in_baseline].mean(axis=0)
        return means

    def _plain_regression(self) -> Floats:
        """Common practice, for comparison: one least-squares line on the baseline, with the lags that it shows."""
        lags = np.array([0, *(feature.lag for feature in self._model.features)])
        used, weights = 8 * lags < self._record.baseline_days, np.zeros(len(lags))
        design = np.insert(self._z[self._in_baseline], 0, 1, axis=1)[:, used]
        weights[used] = np.linalg.lstsq(design, self._reversible.values[self._in_baseline])[0]
        weights[0] += self._record.centre
        return weights


def _accepted(stretches: list[DeparturePeriod]) -> list[Shift]:
    return [Shift(stretch.end, stretch.accepted, 0.0, declared=True) for stretch in stretches if stretch.accepted]


def _resolution(values: Floats) -> float:
    """Of a sensor so coarse that it mostly repeats its value; otherwise 0."""
    changes = np.abs(np.diff(values))
    return float(np.quantile(changes[changes > 0], 0.25)) if np.mean(changes == 0) > 0.5 and changes.any() else 0.0
