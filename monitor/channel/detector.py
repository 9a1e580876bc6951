"""The loop over one channel's readings: predict each, test it for a departure, and learn from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.channel import fault as faults
from monitor.channel.band import Band
from monitor.channel.batch import USUAL_SIZE, Batch, batch_size
from monitor.channel.compatibility import Compatibility, reweighted, single_outliers
from monitor.channel.fault import Departure, Fault
from monitor.channel.filter import Filter
from monitor.channel.findings import Finding, Review
from monitor.channel.hypotheses import FaultEstimate
from monitor.channel.jumps import CLOSED, GATE, WildRun, gates, run_length
from monitor.channel.roughness import TAIL, roughened, roughness
from monitor.channel.thresholds import Thresholds, thresholds_for
from monitor.events import BatchTest, Flag
from monitor.learning.baseline import Fitted
from monitor.learning.kalman import LONGEST_RUN, Estimate, Observations, Update
from monitor.learning.learners import KalmanLearner, Learner, aged, learner_for, observations
from monitor.model.model import GAIN, LEVEL, RATE, Inputs, Model
from monitor.settings import ChannelSettings

_AGEING_DAYS = 20.0  # between additions of process noise
_LONG_GAP = 10  # readings missed, over which a tracked fault may have changed unseen
_SUSPICIOUS = 3.5  # a test value at which re-weighting may no longer loosen anything
_REJECTED = 1e6  # times its variance, which leaves a reading no weight


@dataclass
class Judged:
    """What the detector made of a run of readings, in the model's units."""

    predicted: Floats
    sigma: Floats
    innovations: Floats
    flags: Ints
    results: list[BatchTest | Review] = field(default_factory=list)


@dataclass
class Detector:
    settings: ChannelSettings
    fitted: Fitted
    filter: Filter
    learner: Learner
    time: int  # of the latest reading
    batch: Batch | None = None
    opened: float = 0.0  # the day on which the latest batch began
    aged_on: float = 0.0  # and on which the weights last had their process noise
    white_factor: float = 1.0  # on the white noise's variance
    band: Band = field(default_factory=Band)
    wild: WildRun = field(default_factory=WildRun)
    fault: Fault | None = None
    resumed: int | None = None  # when readings came again, if a long gap has passed since the last review
    residuals: Floats = field(default_factory=lambda: np.zeros(TAIL))  # the latest
    output: float = 0.0  # the network's, at the latest reading

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Detector":
        return Detector(settings, fitted, Filter.at(fitted.start), learner_for(settings), fitted.last)

    @property
    def _model(self) -> Model:
        return self.fitted.model

    @cached_property
    def thresholds(self) -> Thresholds:
        return thresholds_for(self.fitted, self.settings)

    @cached_property
    def _batch_size(self) -> int:
        return batch_size(self.settings.model.batch, self._model.step)

    @property
    def departure(self) -> Departure:
        return faults.departure_of(self._model, self.filter.estimate, self.output) if self.fault else Departure()

    def judge(self, inputs: Inputs, repeats: Ints, frozen: Mask) -> Judged:
        predicted, sigma, innovations = np.empty((3, len(inputs)))
        judged = Judged(predicted, sigma, innovations, np.where(inputs.novel, Flag.NOVEL.value, Flag.OK.value))
        limits, done = gates(repeats, frozen, is_coarse=bool(self.fitted.resolution)), 0
        while done < len(inputs):
            if self.batch and inputs.days[done] > self.batch.deadline:
                judged.results += self.end_batch()
            batch = self.batch or self._begin_batch(float(inputs.days[done]))
            end = min(done + self._batch_size - batch.count, int(inputs.days.searchsorted(batch.deadline, "right")))
            done += self._judge_part(batch, inputs[done:end], limits[done:end], judged, done)
            if self.batch and batch.count >= self._batch_size:
                judged.results += self.end_batch()
        if self.batch and len(inputs) > self._batch_size:
            self.batch.compact()
        return judged

    def _begin_batch(self, day: float) -> Batch:
        model, estimate = self._model, self.filter.estimate
        if day - self.aged_on >= _AGEING_DAYS:
            estimate, self.aged_on = aged(self.fitted, estimate, day - self.aged_on), day
        if self.fault:
            estimate = self.fault.aged(model, estimate, day - self.opened)
            if day - model.day(self.time) > _LONG_GAP * model.step:
                self.resumed = model.time(day)
        self.filter.estimate = estimate
        self.filter.hypotheses.add([RATE, GAIN], day, faults.directions(model, day)[RATE:].T)
        self.opened, self.batch = day, Batch.open(estimate, day, self._batch_size * model.step)
        return self.batch

    def _judge_part(self, batch: Batch, part: Inputs, limits: Floats, judged: Judged, offset: int) -> int:
        """Judge readings of one batch until they end or a fault is found, and say how many that was."""
        layout, rows = self._model.layout, slice(offset, offset + len(part))
        observed, white = self._observe(batch, part), part.white * self.white_factor
        healthy, tracked, doubt = batch.predict(layout, self.opened, observed)
        departures, sigma = observed.targets - healthy, self.band.sigma(doubt + white + part.coloured)
        judged.predicted[rows], judged.sigma[rows] = part.targets - departures, sigma
        residuals = np.concatenate((self.residuals, departures - tracked))
        ratios = roughness(residuals, part)
        part.white = observed.variances = white if ratios is None else roughened(white, ratios, part)
        done, fault = self._filter(batch, part, observed, limits, judged.innovations[rows], judged.flags[rows])
        rough = [1.0] * done if ratios is None else ratios[:done].tolist()
        batch.add_judged(rough, self.band.missed(departures[:done], sigma[:done]))
        self.time, self.residuals = int(part.times[done - 1]), residuals[done : done + TAIL]
        self.output = float(observed.design[done - 1, layout.fault.start + GAIN])
        if fault:
            test = Compatibility.of(np.array(batch.innovations))
            judged.results += [*batch.report(self.settings.name, self.time, test), self._take_up(fault)]
        return done

    def _observe(self, batch: Batch, part: Inputs) -> Observations:
        return observations(self._model, batch.start.mean[self._model.layout.weights], part)

    def _filter(
        self, batch: Batch, part: Inputs, observed: Observations, limits: Floats, innovations: Floats, flags: Ints
    ) -> tuple[int, FaultEstimate | None]:
        """Learn from tame readings in runs, and hold wild ones, until a fault is found. Fills the last two arrays."""
        done, fault = 0, None
        while done < len(part) and not fault:
            end = done + 1 if self.wild or limits[done] == CLOSED else len(part)
            update = self.filter.update(observed if end - done == len(part) else observed[done:end])
            innovations[done:end] = update.innovations
            wild = np.abs(update.innovations) > limits[done:end]
            if tame := int(wild.argmax()) if np.count_nonzero(wild) else len(wild):
                self.wild = WildRun()
                tame, fault = self._learn(batch, update, part if tame == len(part) else part[done : done + tame])
                done += tame
            else:
                flags[done] = Flag.SENSOR if limits[done] == CLOSED else Flag.OUTLIER
                self.wild = self.wild.then(part[done : done + 1], float(update.residuals[0]), limits[done] < GATE)
                fault = self._weigh_wild(batch) if len(self.wild) >= run_length(self._model.step) else None
                done += 1
        return done, fault

    def _learn(self, batch: Batch, update: Update, inputs: Inputs) -> tuple[int, FaultEstimate | None]:
        level_state, room = self._model.layout.fault.start + LEVEL, self._batch_size - len(batch.innovations)
        count, fault = self.filter.learn(update, len(inputs), self.thresholds, level_state, room)
        batch.add_learned(inputs if count == len(inputs) else inputs[:count], update.innovations[:count])
        return count, fault

    def _weigh_wild(self, batch: Batch) -> FaultEstimate | None:
        run, latest = self.wild, self.wild.readings[-1]
        surprise = 1 / float(self.filter.update(self._observe(batch, latest)).whiten[0, 0])
        scatter = max(float(np.sqrt(latest.white[0] + latest.coloured[0])), surprise)
        if run.height > self.thresholds.of_jump(surprise, scatter):
            if run.is_steady or len(run) >= 2 * run_length(self._model.step):
                return faults.step_of(self._model, run.onset, run.latest_size, 2 * scatter)
            return None
        self.wild = WildRun()
        for reading in run.readings:
            if reading.days[0] < self.filter.estimate.day:  # it lies before a long gap
                continue
            if fault := self._learn(batch, self.filter.update(self._observe(batch, reading)), reading)[1]:
                return fault
        return None

    def _take_up(self, found: FaultEstimate) -> Review:
        """Take what the filter absorbed of the fault back out of the healthy state, and give it to the fault's own."""
        model, before = self._model, self.departure
        self.fault = Fault(found.onset, self.fault.peak if self.fault else 0.0)
        separated = self.filter.estimate.moved(found.error, found.size, found.variance)
        self._restart(self.fault.opened(model, separated, found.kind))
        now, resumed, self.resumed = self.departure, self.resumed, None
        self.fault.reach(now.amplitude)
        if before.amplitude and found.kind == LEVEL:  # the earlier fault had begun to follow this step
            before = replace(before, level=now.level - found.size * model.response_spread)
        abrupt = found.kind == LEVEL and model.day(self.time) - found.onset <= USUAL_SIZE * model.step
        return Review(self.time, now, Finding(found.kind, model.time(found.onset), before, abrupt), resumed=resumed)

    def _restart(self, estimate: Estimate) -> None:
        self.filter, self.batch, self.wild = Filter.at(estimate), None, WildRun()
        self.learner.forget()

    def end_batch(self) -> list[BatchTest | Review]:
        """Test the batch, reject and re-weight as the test says, and let the learner have what is left."""
        batch, self.batch = self.batch, None
        if batch and len(batch.innovations) != self._batch_size:
            self.filter.hypotheses.prune(self.filter.estimate.day, self._model.step)
        if not batch or not batch.learned:
            return []
        inputs, innovations = Inputs.join(batch.learned), np.array(batch.innovations)
        test = Compatibility.of(innovations)
        verdict = test.verdict
        rejected = single_outliers(innovations) if verdict == "high" else np.zeros(len(innovations), bool)
        if not self.fault:
            self.band.calibrate(batch.missed / batch.count, float(inputs.days[-1] - inputs.days[0]) + self._model.step)
        if verdict != "pass":
            calm = not self.fault and self.filter.hypotheses.values.max() < _SUSPICIOUS
            factor = reweighted(self.white_factor, Compatibility.of(innovations[~rejected]), calm)
            weights = np.where(rejected, _REJECTED, factor / self.white_factor)
            inputs, self.white_factor = replace(inputs, white=inputs.white * weights), factor
        self._teach(batch.start, inputs, unchanged=verdict == "pass")
        report = batch.report(self.settings.name, self.time, test, int(np.count_nonzero(rejected)))
        return [*report, self._review(self.fault)] if self.fault else [*report]

    def _teach(self, start: Estimate, inputs: Inputs, unchanged: bool) -> None:
        learner, is_one_run = self.learner, start.time_constants(inputs.days[-1] - inputs.days[0]) < LONGEST_RUN
        if self.fault or not is_one_run:  # the fault's process noise lies between batches, so no window can span them
            learner.forget()
            learner = KalmanLearner()
        if is_one_run:
            filtered = self.filter.estimate if unchanged else None
            try:
                self.filter.estimate = learner.learn(self.fitted, start, inputs, filtered)
            except np.linalg.LinAlgError:  # the filter's own estimate stands
                learner.forget()

    def _review(self, fault: Fault) -> Review:
        departure, resumed, self.resumed = self.departure, self.resumed, None
        if not fault.has_gone(departure, self.thresholds.least * self._model.response_spread):
            return Review(self.time, departure, resumed=resumed)
        estimate, error, evidence, information = faults.closed(self._model, self.filter.estimate)
        self._restart(estimate)
        self.filter.hypotheses.add([LEVEL], fault.changed, error[:, None], evidence, information)
        self.fault = None
        return Review(self.time, departure, gone=True)

    def accept(self) -> float:
        """Make the tracked departure the new normal, and return its size."""
        forgiven = self.departure.level
        if self.fault:
            self._restart(faults.accepted(self._model, self.filter.estimate))
            self.fault = None
        return forgiven

    def offsets(self, inputs: Inputs) -> list[float]:
        """What the readings show beyond all that the filter expects, with nothing learned from them."""
        mean = self.filter.estimate.at(float(inputs.days[0])).mean
        observed = observations(self._model, mean[self._model.layout.weights], inputs)
        self.time = int(inputs.times[-1])
        return [float(offset) for offset in observed.targets - observed.design @ mean]

    def shift_zero(self, offset: float, before: Departure | None) -> float:
        """Take `offset`, and all departure that came on top of `before`, as a new zero. Returns their sum."""
        model, layout, taken = self._model, self._model.layout, 0.0
        level = layout.unit(layout.accepted, LEVEL)
        if before and not before.amplitude:
            taken = self.accept()
        estimate = self.filter.estimate
        if before and before.amplitude:
            taken = self.departure.level - before.level
            estimate = estimate.moved(level - layout.unit(layout.fault, LEVEL), taken / model.response_spread, 0)
        self._restart(estimate.moved(level, offset, model.noise.deviation**2))
        return taken + offset * model.response_spread

    def assume_fault(self, onset: int, size: float) -> None:
        """Track a fault that these tests have not found. The readings then say how large it is."""
        if not self.fault:
            model, self.fault = self._model, Fault(self._model.day(onset), abs(size))
            step = size / model.response_spread
            self._take_up(
                self.filter.hypotheses.likeliest() or faults.step_of(model, model.day(onset), step, abs(step))
            )

    def rewind(self, time: int) -> None:
        """The latest readings were dated by a clock that ran ahead."""
        if self.time > time:
            day = self._model.day(time)
            self._restart(replace(self.filter.estimate, day=day))
            self.time, self.opened, self.aged_on = time, day, day
