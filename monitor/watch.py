"""One channel after its baseline: each reading is predicted, judged, tested for a departure and learned from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.detection import fault as faults
from monitor.detection.compatibility import Compatibility, bounds, calibrated_band, reweighted, single_outliers
from monitor.detection.fault import Departure, Fault
from monitor.detection.findings import Finding, Review
from monitor.detection.hypotheses import Found, Hypotheses, Scan
from monitor.detection.roughness import TAIL, roughness
from monitor.detection.thresholds import Thresholds
from monitor.events import BatchTest, Flag
from monitor.learning.baseline import Fitted
from monitor.learning.kalman import LONGEST_RUN, Estimate, Observations, Update
from monitor.learning.learners import KalmanLearner, Learner, WindowLearner, aged, observations
from monitor.model.model import GAIN, LEVEL, RATE, Inputs
from monitor.settings import ChannelSettings

GATE = 4.0  # an innovation beyond this is not learned from
_GATES = np.array([GATE, 3.5, 2.0])  # by how often the value came just before: the sensor may have frozen
_AGEING_DAYS = 20.0  # between additions of process noise
_LONG_GAP = 10  # readings missed, over which a tracked fault may have changed unseen
_ERRATIC = 8  # readings within which a wild one on the other side casts doubt on a run
_BATCH, _SMALLEST_BATCH, _BATCH_DAYS = 50, 5, 30.0
_LONGEST_BATCH = 2.5  # a batch ends early once it has taken this many times its usual time
ROUGH = 2.2  # scatter above this multiple of the baseline's weighs the reading down at once
_SUSPICIOUS = 3.5  # a test value at which re-weighting may no longer loosen anything
# A fault is left untracked only if it is under this share of the tolerance and this multiple of the noise.
_NEGLIGIBLE, _PLAIN = 0.5, 2.0
MEDIAN_SIZE = 0.6745  # of a standard normal variable


@dataclass
class Judged:
    """What `Watch.judge` made of a run of readings, in the model's units."""

    predicted: Floats
    sigma: Floats
    innovations: Floats
    flags: np.ndarray
    results: list[BatchTest | Review] = field(default_factory=list)


@dataclass
class Batch:
    """Readings that share one linearisation, at `start`, and one compatibility test."""

    start: Estimate
    deadline: float
    ratios: list[float] = field(default_factory=list)  # the roughness at each reading, learned from or not
    learned: list[Inputs] = field(default_factory=list)
    innovations: list[float] = field(default_factory=list)
    missed: int = 0  # readings outside the band
    pruned: bool = False  # the hypotheses, which is cheapest with the last reading


@dataclass
class Watch:
    settings: ChannelSettings
    fitted: Fitted
    estimate: Estimate
    hypotheses: Hypotheses
    learner: Learner
    time: int  # of the latest reading
    batch: Batch | None = None
    opened: float = 0.0  # the day on which the latest batch began
    aged_on: float = 0.0  # and on which the weights last had their process noise
    factor: float = 1.0  # on the white noise's variance
    band: float = 1.0  # the factor on sigma, which no test uses
    fault: Fault | None = None
    resumed: int | None = None
    held: list[Inputs] = field(default_factory=list)  # wild readings in a row, all on one side
    held_residuals: list[float] = field(default_factory=list)
    last_wild: list[float] = field(default_factory=lambda: [-1e9, -1e9])  # days: below, and above
    tail: Floats = field(default_factory=lambda: np.zeros(TAIL))  # the latest residuals
    output: float = 0.0  # the network's, at the latest reading

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Watch":
        options = settings.model
        learner = KalmanLearner() if settings.learner == "ekf" else WindowLearner(options.window, options.damping)
        return Watch(settings, fitted, fitted.start, Hypotheses.none(len(fitted.start.mean)), learner, fitted.last)

    @cached_property
    def thresholds(self) -> Thresholds:
        model, settings = self.fitted.model, self.settings
        least = min(
            _NEGLIGIBLE * self.fitted.tolerance(settings) / model.response_spread, _PLAIN * model.noise.deviation
        )
        return Thresholds(settings.false_alarms_per_year, model.step, -model.day(self.fitted.first), least)

    @cached_property
    def batch_size(self) -> int:
        return self.settings.model.batch or int(np.clip(_BATCH_DAYS / self.fitted.model.step, _SMALLEST_BATCH, _BATCH))

    @cached_property
    def _fastest(self) -> float:
        return float(self.estimate.rates.max())

    @property
    def run_length(self) -> int:
        """Wild readings in a row that are no longer outliers. One more is asked for where it comes soon."""
        return 4 if self.fitted.model.step <= 1.5 / 24 else 3

    @property
    def departure(self) -> Departure:
        return faults.departure_of(self.fitted.model, self.estimate, self.output) if self.fault else Departure()

    def judge(self, inputs: Inputs, repeats: np.ndarray, frozen: Mask) -> Judged:
        """`repeats` counts how often each value came just before; `frozen` marks those that did so improbably."""
        count = len(inputs)
        predicted, sigma, innovations = np.empty((3, count))
        judged = Judged(predicted, sigma, innovations, np.where(inputs.novel, Flag.NOVEL.value, Flag.OK.value))
        gates = np.where(frozen, -1, _GATES[np.minimum(repeats, 0 if self.fitted.resolution else 2)])
        done = 0
        while done < count:
            if self.batch and inputs.days[done] > self.batch.deadline:
                self.end_batch(judged.results)
            batch = self.batch or self.begin_batch(float(inputs.days[done]))
            end = min(
                done + self.batch_size - len(batch.ratios), int(inputs.days.searchsorted(batch.deadline, "right"))
            )
            done += self._judge_part(batch, inputs[done:end], gates[done:end], judged, done)
            if self.batch and len(batch.ratios) >= self.batch_size:
                self.end_batch(judged.results)
        if self.batch and self.batch.learned and count > self.batch_size:  # a view would keep all of `inputs` alive
            self.batch.learned = [Inputs.join(self.batch.learned).copy()]
        return judged

    def begin_batch(self, day: float) -> Batch:
        model, elapsed = self.fitted.model, day - self.opened
        if day - self.aged_on >= _AGEING_DAYS:
            self.estimate, self.aged_on = aged(self.fitted, self.estimate, day - self.aged_on), day
        if self.fault:
            self.estimate = self.fault.aged(model, self.estimate, elapsed)
            if day - model.day(self.time) > _LONG_GAP * model.step:
                self.resumed = model.time(day)
        self.hypotheses.add([RATE, GAIN], day, faults.directions(model, day)[RATE:].T)
        self.opened, self.batch = day, Batch(self.estimate, day + _LONGEST_BATCH * self.batch_size * model.step)
        return self.batch

    def _judge_part(self, batch: Batch, part: Inputs, gates: Floats, judged: Judged, offset: int) -> int:
        """Judge readings of one batch until they end or a departure is found, and say how many that was."""
        layout, mean, rows = self.fitted.model.layout, batch.start.mean, slice(offset, offset + len(part))
        observed = observations(self.fitted.model, mean[layout.weights], part)
        white, against_start = part.white * self.factor, observed.design.dot(self.predictor(batch))
        departures = observed.targets - against_start[:, -2]
        doubt = np.vecdot(against_start[:, layout.healthy], observed.design[:, layout.healthy])
        sigma = self.band * np.sqrt(doubt + white + part.coloured)
        judged.predicted[rows], judged.sigma[rows] = part.targets - departures, sigma
        residuals = np.concatenate((self.tail, departures - against_start[:, -1]))
        if (ratios := roughness(residuals, MEDIAN_SIZE * part.bend, ROUGH)) is not None:
            # A second difference of white noise has six times its variance. Twice that allows for so short a window.
            white = np.where(ratios > 1, np.maximum(white, part.white + (ratios**2 - 1) * part.bend**2 / 3), white)
        part.white = observed.variances = white
        done, found = 0, None
        while done < len(part) and not found:
            end = done + 1 if self.held or gates[done] < 0 else len(part)
            update = self._run(observed if end - done == len(part) else observed[done:end])
            judged.innovations[offset + done : offset + end] = update.innovations
            wild = np.abs(update.innovations) > gates[done:end]
            if count := int(wild.argmax()) if np.count_nonzero(wild) else len(wild):
                self.held, self.held_residuals = [], []
                count, found = self._learn(batch, update, part if count == len(part) else part[done : done + count])
                done += count
            else:
                judged.flags[offset + done] = Flag.SENSOR if gates[done] < 0 else Flag.OUTLIER
                found = self._hold(batch, part[done : done + 1], float(update.residuals[0]), gates[done] < GATE)
                done += 1
        batch.ratios += [1.0] * done if ratios is None else ratios[:done].tolist()
        batch.missed += int(np.count_nonzero(np.abs(departures[:done]) > 1.96 * sigma[:done]))
        self.time, self.tail = int(part.times[done - 1]), residuals[done : done + TAIL]
        self.output = float(observed.design[done - 1, layout.fault.start + GAIN])
        if found:
            self._take_up(found, judged.results)
        return done

    def predictor(self, batch: Batch) -> Floats:
        """The design times this is: the covariance of a prediction's error with the healthy states; then, in the last
        two columns, the healthy structure's part of the reading and the fault's.

        That error is tied to the slow noise, since both explained the same readings, and such ties count twice.
        """
        layout, start = self.fitted.model.layout, batch.start
        matrix = start.covariance[:, : layout.healthy.stop + 2].copy()
        matrix[layout.noise] *= 2 * np.exp((start.day - self.opened) * start.rates)[:, None]
        matrix[layout.fault] = matrix[:, -2:] = 0
        matrix[layout.healthy, -2], matrix[layout.fault, -1] = start.mean[layout.healthy], start.mean[layout.fault]
        return matrix

    def _learn(self, batch: Batch, update: Update, inputs: Inputs) -> tuple[int, Found | None]:
        layout = self.fitted.model.layout
        scan = Scan(self.hypotheses, update, len(inputs), self.thresholds)
        self.estimate, gain = update.after(scan.count)
        batch.pruned = len(batch.innovations) + scan.count == self.batch_size
        self.hypotheses, found = scan.after(gain, layout.fault.start + LEVEL, batch.pruned)
        batch.learned.append(inputs if scan.count == len(inputs) else inputs[: scan.count])
        batch.innovations += update.innovations[: scan.count].tolist()
        return scan.count, found

    def _update(self, batch: Batch, reading: Inputs) -> Update:
        observed = observations(self.fitted.model, batch.start.mean[self.fitted.model.layout.weights], reading)
        return self._run(observed)

    def _run(self, observed: Observations) -> Update:
        """Over a long gap the state is first carried to the readings, so that no exponential overflows."""
        if (observed.days[-1] - self.estimate.day) * self._fastest > LONGEST_RUN / 4:
            day = float(observed.days[0])
            self.hypotheses.errors = self.hypotheses.errors * self.estimate.transition(day)[:, None]
            self.estimate = self.estimate.at(day)
        try:
            return Update(self.estimate, observed)
        except np.linalg.LinAlgError:
            self.estimate = self.estimate.mended()
            return Update(self.estimate, observed)

    def _hold(self, batch: Batch, reading: Inputs, residual: float, repeated: bool) -> Found | None:
        """One or two wild readings are outliers. A run of them is a jump or, if modest, evidence like any other."""
        if self.held and residual * self.held_residuals[0] < 0:
            self.held, self.held_residuals = [], []
        if not repeated:
            self.last_wild[residual > 0] = float(reading.days[0])
        if repeated and not self.held:
            return None
        self.held.append(reading)
        self.held_residuals.append(residual)
        # Wild readings on both sides are noise, in which short runs come by chance.
        erratic = self.held[0].days[0] - self.last_wild[residual <= 0] < _ERRATIC * self.fitted.model.step
        if len(self.held) < self.run_length * (1 + erratic):
            return None
        held, sizes = self.held, np.abs(self.held_residuals)
        update = self._update(batch, reading)
        scatter = float(reading.white[0] + reading.coloured[0])
        threshold, spread = self.thresholds.of(self.fitted.model.step, LEVEL), 1 / float(update.whiten[0, 0])
        far = max(threshold, self.fitted.excursion) * max(np.sqrt(scatter), spread)
        sudden = max(threshold * spread, self.thresholds.beyond_record * self.fitted.largest_jump)
        if np.median(sizes) > max(min(far, sudden), self.thresholds.least):
            steady = np.median(np.abs(np.diff(sizes))) < max(1.2 * float(reading.bend[0]), np.median(sizes) / 8)
            if not steady and len(held) < 2 * self.run_length:
                return None
            self.held, self.held_residuals = [], []
            # The reading's own test of a step; its size is that of the last few, of which one may be a spike.
            jump = float(np.sign(residual) * np.median(sizes[-3:]))
            error = self.fitted.model.layout.unit(self.fitted.model.layout.fault, LEVEL)
            variance = min(4 * max(scatter, spread**2), (faults.WIDEST * self.fitted.model.noise.deviation) ** 2)
            return Found(LEVEL, float(held[0].days[0]), error, jump, variance)
        self.held, self.held_residuals = [], []
        for earlier in (own for own in held if own.days[0] >= self.estimate.day):  # others lie before a long gap
            if found := self._learn(batch, self._update(batch, earlier), earlier)[1]:
                return found
        return None

    def _take_up(self, found: Found, results: list[BatchTest | Review]) -> None:
        """Take what the filter absorbed of the fault back out of the healthy state, and give it to the fault's own."""
        model, before = self.fitted.model, self.departure
        if self.batch:
            self._report(self.batch, Compatibility.of(np.array(self.batch.innovations)), results)
        self.fault = Fault(found.onset, self.fault.peak if self.fault else 0.0)
        self.restart(self.fault.opened(model, self.estimate.moved(found.error, found.size, found.variance), found.kind))
        self.fault.peak = max(self.fault.peak, self.departure.amplitude)
        if before.amplitude and found.kind == LEVEL:  # the earlier fault had begun to follow this step
            before = replace(before, level=self.departure.level - found.size * model.response_spread)
        abrupt = found.kind == LEVEL and model.day(self.time) - found.onset <= _BATCH * model.step
        finding = Finding(found.kind, model.time(found.onset), before, abrupt)
        results.append(Review(self.time, self.departure, finding, resumed=self.resumed))
        self.resumed = None

    def restart(self, estimate: Estimate) -> None:
        """Go on from a state that has explained the evidence so far."""
        self.estimate, self.hypotheses, self.batch = estimate, Hypotheses.none(len(estimate.mean)), None
        self.held, self.held_residuals = [], []
        self.learner.forget()

    def rewind(self, time: int) -> None:
        """The latest readings were dated by a clock that ran ahead."""
        if self.time > time:
            day = self.fitted.model.day(time)
            self.restart(replace(self.estimate, day=day))
            self.time, self.opened, self.aged_on, self.last_wild = time, day, day, [-1e9, -1e9]

    def _report(self, batch: Batch, test: Compatibility, results: list[BatchTest | Review], rejected: int = 0) -> None:
        name = self.settings.name
        if dof := test.dof:
            outliers, rough = max(len(batch.ratios) - dof, 0) + rejected, median_high(batch.ratios)
            results.append(BatchTest(name, self.time, test.statistic, dof, *bounds(dof), test.verdict, outliers, rough))

    def end_batch(self, results: list[BatchTest | Review]) -> None:
        """Test the batch, reject and re-weight as the test says, and let the learner have what is left."""
        batch, self.batch = self.batch, None
        if batch and not batch.pruned:
            self.hypotheses.prune(self.estimate.day, self.fitted.model.step)
        if not batch or not batch.learned:
            return
        inputs, innovations, filtered = Inputs.join(batch.learned), np.array(batch.innovations), self.estimate
        test, days = Compatibility.of(innovations), float(inputs.days[-1] - inputs.days[0])
        verdict = test.verdict
        rejected = single_outliers(innovations) if verdict == "high" else np.zeros(len(innovations), bool)
        self._report(batch, test, results, int(np.count_nonzero(rejected)))
        if not self.fault:
            self.band = calibrated_band(self.band, batch.missed / len(batch.ratios), days + self.fitted.model.step)
        if verdict != "pass":
            calm = not self.fault and self.hypotheses.values.max() < _SUSPICIOUS
            factor = reweighted(self.factor, Compatibility.of(innovations[~rejected]), calm)
            weights = np.where(rejected, 1e6, factor / self.factor)
            inputs, self.factor = replace(inputs, white=inputs.white * weights), factor
        whole = days * self._fastest < LONGEST_RUN
        learner = self.learner
        if self.fault or not whole:  # the fault's process noise lies between the batches, so no window can span them
            learner.forget()
            learner = KalmanLearner()
        if whole:
            try:
                self.estimate = learner.learn(self.fitted, batch.start, inputs, filtered if verdict == "pass" else None)
            except np.linalg.LinAlgError:  # the filter's own estimate stands
                learner.forget()
        if self.fault:
            results.append(self._review(self.fault))

    def _review(self, fault: Fault) -> Review:
        departure, resumed, self.resumed = self.departure, self.resumed, None
        if not fault.has_gone(departure, self.thresholds.least * self.fitted.model.response_spread):
            return Review(self.time, departure, resumed=resumed)
        estimate, error, evidence, information = faults.closed(self.fitted.model, self.estimate)
        self.restart(estimate)
        self.hypotheses.add([LEVEL], fault.changed, error[:, None], evidence, information)
        self.fault = None
        return Review(self.time, departure, gone=True)
