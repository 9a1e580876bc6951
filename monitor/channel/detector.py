"""The loop over one channel's readings: predict each, test it for a departure, and learn from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.channel import fault as faults
from monitor.channel.band import Band
from monitor.channel.batch import Batch, batch_size
from monitor.channel.compatibility import Compatibility, reweighted, single_outliers
from monitor.channel.doubt import Doubts, DriverTrust
from monitor.channel.fault import Departure, Fault
from monitor.channel.filter import Filter
from monitor.channel.findings import Review
from monitor.channel.hypotheses import FaultEstimate, Hypotheses
from monitor.channel.jumps import CLOSED, GATE, WildRun, gates, run_length
from monitor.channel.motion import untracked
from monitor.channel.roughness import TAIL, roughened, roughness
from monitor.channel.sensitivity import drift_days
from monitor.channel.thresholds import Thresholds, thresholds_for
from monitor.channel.track import Track
from monitor.channel.tracker import Tracker
from monitor.events import BatchTest, Flag
from monitor.learning.fitted import Fitted
from monitor.learning.kalman import LONGEST_RUN, Estimate, Observations, Update
from monitor.learning.learners import KalmanLearner, Learner, aged, learner_for, observations
from monitor.learning.least_call import LeastCall
from monitor.learning.terms import REGAUGED
from monitor.model.model import GAIN, LEVEL, RATE, Inputs, Model
from monitor.settings import ChannelSettings

_AGEING_DAYS = 20.0  # between additions of process noise
_LOOSE_PARTS = 4  # of a batch; a single reading takes several times the memory alone that it does among others
_SUSPICIOUS = 3.5  # a test value at which re-weighting may no longer loosen anything
_REJECTED = 1e6  # times its variance, which leaves a reading no weight


@dataclass
class Judged:
    """What the detector made of a run of readings. The velocity is in the response's unit, the rest in the model's."""

    predicted: Floats
    sigma: Floats
    innovations: Floats
    normal_course: Floats  # of the trend or creep, since the baseline began
    tracked_level: Floats
    velocity: Floats
    velocity_error: Floats
    flags: Ints
    results: list[BatchTest | Review] = field(default_factory=list)


@dataclass
class Detector:
    settings: ChannelSettings
    fitted: Fitted
    filter: Filter
    learner: Learner
    tracker: Tracker
    time: int  # of the latest reading
    batch: Batch | None = None
    opened: float = 0.0  # the day on which the latest batch began
    aged_on: float = 0.0  # and on which the weights last had their process noise
    white_factor: float = 1.0  # on the white noise's variance
    band: Band = field(default_factory=Band)
    trust: DriverTrust = field(default_factory=DriverTrust)
    wild: WildRun = field(default_factory=WildRun)
    residuals: Floats = field(default_factory=lambda: np.zeros(TAIL))  # the latest

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Detector":
        tracker = Tracker(Track.empty(fitted.model.layout.size))
        detector = Detector(settings, fitted, Filter.at(fitted.start), learner_for(settings), tracker, fitted.last)
        detector._note_untracked()
        return detector

    def refitted(self, fitted: Fitted) -> "Detector":
        """Go on with a model that was fitted to the whole history, and has the same fault and the same evidence."""
        refiltered = Filter(fitted.start, Hypotheses(**vars(fitted.evidence)))
        tracker = self.tracker.refitted(self._model, self.filter.estimate, fitted.model, fitted.start)
        return Detector(self.settings, fitted, refiltered, learner_for(self.settings), tracker, self.time)

    def suspicions(self) -> tuple[Ints, Ints]:
        """The kind and onset of each fault that is being tested for, the likeliest first."""
        hypotheses = self.filter.hypotheses
        order = np.argsort(-hypotheses.values, kind="stable")
        return hypotheses.kinds[order], np.array([self._model.time(day) for day in hypotheses.onsets[order]], np.int64)

    @property
    def _model(self) -> Model:
        return self.fitted.model

    @cached_property
    def thresholds(self) -> Thresholds:
        return thresholds_for(self.fitted, self.settings)

    @cached_property
    def _own_errors(self) -> LeastCall:
        """What may be the model's own error, whatever the user tolerates."""
        return LeastCall.of(self.fitted, self.settings.model_copy(update={"tolerance": None}))

    @property
    def fault(self) -> Fault | None:
        return self.tracker.fault

    @property
    def departure(self) -> Departure:
        return self.tracker.departure(self._model, self.filter.estimate)

    def judge(self, inputs: Inputs, repeats: Ints, frozen: Mask, doubts: Doubts | None) -> Judged:
        predicted, sigma, innovations, course, level, velocity, error = np.empty((7, len(inputs)))
        flags = np.where(inputs.novel, Flag.NOVEL.value, Flag.OK.value)
        judged = Judged(predicted, sigma, innovations, course, level, velocity, error, flags)
        limits, done = gates(repeats, frozen, is_coarse=bool(self.fitted.resolution)), 0
        while done < len(inputs):
            if self.batch and inputs.days[done] > self.batch.deadline:
                judged.results += self.end_batch()
            batch = self.batch or self._begin_batch(float(inputs.days[done]))
            end = min(done + batch.size - batch.count, int(inputs.days.searchsorted(batch.deadline, "right")))
            part_doubts = doubts and doubts[done:end]
            done += self._judge_part(batch, inputs[done:end], limits[done:end], part_doubts, judged, done)
            if self.batch and batch.count >= batch.size:
                judged.results += self.end_batch()
        if self.batch and (len(inputs) > self.batch.size or len(self.batch.learned) > _LOOSE_PARTS):
            self.batch.compact()
        return judged

    def _begin_batch(self, day: float) -> Batch:
        model, estimate = self._model, self.filter.estimate
        if day - self.aged_on >= _AGEING_DAYS:
            estimate, self.aged_on = aged(self.fitted, estimate, day - self.aged_on), day
        if self.fault:
            estimate = self.fault.aged(model, estimate, day - self.opened)
        self.filter.estimate = estimate
        self.filter.hypotheses.add([RATE, GAIN], day, model.fault_directions(day)[RATE:].T)
        size = batch_size(self.settings.model.batch, model.step, self.tracker.next_look(model, estimate, day))
        self.opened, self.batch = day, Batch.open(estimate, day, size, model.step)
        return self.batch

    def _judge_part(
        self, batch: Batch, part: Inputs, limits: Floats, doubts: Doubts | None, judged: Judged, offset: int
    ) -> int:
        """Judge readings of one batch until they end or a fault is found, and say how many that was."""
        layout, rows = self._model.layout, slice(offset, offset + len(part))
        observed, white = self._observe(batch, part), part.white * self.white_factor
        healthy, tracked, doubt = batch.predict(layout, self.opened, observed)
        departures, variances = observed.targets - healthy, doubt + white + part.coloured
        sigma, misfits = self.band.sigma(variances), None
        if doubts:
            misfits, errors = (departures - tracked) / np.sqrt(variances), self.trust.errors(doubts)
            self.trust.loosen(part, doubts)
            observed, white, sigma = self._observe(batch, part), part.white * self.white_factor, np.hypot(sigma, errors)
        judged.predicted[rows], judged.sigma[rows] = part.targets - departures, sigma
        self._state_motion(batch, part, judged, rows)
        gain = layout.fault.start + GAIN  # the tracked level moves in jerks, a batch at a time, which is no scatter
        residuals = np.concatenate((self.residuals, departures - observed.design[:, gain] * batch.start.mean[gain]))
        ratios = roughness(residuals, part)
        part.white = observed.variances = white if ratios is None else roughened(white, ratios, part)
        done, fault = self._filter(batch, part, observed, limits, judged.innovations[rows], judged.flags[rows])
        if doubts and misfits is not None:
            self.trust.note(doubts[:done], misfits[:done])
            flags = judged.flags[offset : offset + done]
            flags[(self.trust.errors(doubts[:done]) > 0) & (flags != Flag.SENSOR)] = Flag.DRIVER_IN_DOUBT
        # The band covers what may be the model's own error, but a fault must not widen it.
        errors = departures if self.tracker.may_be_own_error(self._own_errors) else departures - tracked
        rough = [1.0] * done if ratios is None else ratios[:done].tolist()
        batch.add_judged(rough, self.band.missed(errors[:done], sigma[:done]))
        self.time, self.residuals = int(part.times[done - 1]), residuals[done : done + TAIL]
        self.tracker.output = float(observed.design[done - 1, gain])
        if fault:
            test, readings = Compatibility.of(np.array(batch.innovations)), [*batch.learned, *self.wild.readings]
            self.tracker.add(self._model, self._observe(batch, Inputs.join(readings)), fault.onset)
            judged.results += [*batch.report(self.settings.name, self.time, test), self._take_up(fault)]
        return done

    def _state_motion(self, batch: Batch, part: Inputs, judged: Judged, rows: slice) -> None:
        """As it was known when the batch began."""
        model, mean, motion = self._model, batch.start.mean, self.tracker.motion
        judged.normal_course[rows] = model.normal_course(mean, part.days, model.day(self.fitted.first))
        judged.tracked_level[rows] = (
            part.design[:, model.layout.fault].dot(mean[model.layout.fault]) if self.fault else 0
        )
        judged.velocity[rows], judged.velocity_error[rows] = motion.velocity, motion.velocity_error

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
        level_state, room = self._model.layout.fault.start + LEVEL, batch.size - len(batch.innovations)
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
        if found.kind != GAIN and (resumed := self.tracker.track.resumed(found.earliest, self._model.step)):
            found = self.filter.hypotheses.step_in_gap(found, resumed) or found
        found = replace(found, earliest=max(found.earliest, min(found.onset, self._model.day(self.fitted.last))))
        estimate, review = self.tracker.take_up(self._model, self.filter.estimate, found, self.time, self._own_errors)
        self._restart(estimate)
        return review

    def _restart(self, estimate: Estimate) -> None:
        self.filter, self.batch, self.wild = Filter.at(estimate), None, WildRun()
        self.learner.forget()

    def end_batch(self) -> list[BatchTest | Review]:
        """Test the batch, reject and re-weight as the test says, and let the learner have what is left."""
        batch, self.batch = self.batch, None
        if batch and len(batch.innovations) != batch.size:
            self.filter.hypotheses.prune(self.filter.estimate.day, self._model.step)
        if not batch or not batch.learned:
            return []
        inputs, innovations = Inputs.join(batch.learned), np.array(batch.innovations)
        test = Compatibility.of(innovations)
        verdict, days = test.verdict, float(inputs.days[-1] - inputs.days[0])
        rejected = single_outliers(innovations) if verdict == "high" else np.zeros(len(innovations), bool)
        shows_noise = not self.trust.end_batch(self._model.step)
        if shows_noise:
            self.band.calibrate(batch.missed / batch.count, days + self._model.step, self.thresholds.baseline)
        if verdict != "pass":
            calm = not self.fault and self.filter.hypotheses.values.max() < _SUSPICIOUS
            kept = Compatibility.of(innovations[~rejected])
            factor = reweighted(self.white_factor, kept, calm) if shows_noise else self.white_factor
            weights = np.where(rejected, _REJECTED, factor / self.white_factor)
            inputs, self.white_factor = replace(inputs, white=inputs.white * weights), factor
        self.tracker.add(
            self._model,
            self._observe(batch, inputs if verdict != "high" else inputs[~rejected] if not rejected.all() else inputs),
        )
        self._teach(batch.start, inputs, unchanged=verdict == "pass")
        report = batch.report(self.settings.name, self.time, test, int(np.count_nonzero(rejected)))
        return [*report, self.review()]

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

    def review(self) -> Review:
        """How the departure stands. One that has gone is a hypothesis again."""
        model, fault = self._model, self.fault
        if fault and not fault.has_gone(
            self.departure, self.thresholds.least * model.response_spread, model.day(self.time), model.step
        ):
            return self.tracker.review(model, self.filter.estimate, fault, self.time, self._own_errors)
        if fault:
            estimate, error, evidence, information = faults.closed(model, self.filter.estimate)
            self._restart(estimate)
            self.filter.hypotheses.add([LEVEL], fault.changed, error[:, None], evidence, information)
            self.tracker.fault = None
        self._note_untracked()
        return Review(self.time, None, self.tracker.motion)

    def _note_untracked(self) -> None:
        model, window = self._model, drift_days(self.thresholds)
        self.tracker.motion = untracked(
            model, self.filter.estimate, self.filter.hypotheses, window, model.noise.deviation
        )

    def accept(self) -> float:
        """Make the tracked departure the new normal, and return its size."""
        forgiven = self.departure.level
        if self.fault:
            self._restart(faults.accepted(self._model, self.filter.estimate))
            self.tracker = Tracker(Track.empty(self._model.layout.size))
            self._note_untracked()
        return forgiven

    def offsets(self, inputs: Inputs) -> list[float]:
        """What the readings show beyond all that the filter expects, with nothing learned from them."""
        mean = self.filter.estimate.at(float(inputs.days[0])).mean
        observed = observations(self._model, mean[self._model.layout.weights], inputs)
        self.time = int(inputs.times[-1])
        self.tracker.output = float(observed.design[-1, self._model.layout.fault.start + GAIN])
        return [float(offset) for offset in observed.targets - observed.design @ mean]

    def unexplained(self, inputs: Inputs) -> Floats:
        """What the readings show beyond the model and the tracked departure, in the response's unit."""
        mean, lasting = self.filter.estimate.mean, slice(self._model.layout.noise.start)
        observed = observations(self._model, mean[self._model.layout.weights], inputs)
        return (observed.targets - observed.design[:, lasting] @ mean[lasting]) * self._model.response_spread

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
        self.tracker.track = Track.empty(layout.size)
        return taken + offset * model.response_spread

    def doubt_scale(self) -> None:
        """The sensor was recalibrated, so its scale is learned anew, about the level that it has now."""
        layout = self._model.layout
        scale = layout.unit(layout.accepted, GAIN) - self.tracker.output * layout.unit(layout.accepted, LEVEL)
        self._restart(self.filter.estimate.moved(scale, 0, REGAUGED**2))

    def assume_fault(self, onset: int, size: float) -> None:
        """Track a fault that these tests have not found. The readings then say how large it is."""
        if not self.fault:
            model, step = self._model, size / self._model.response_spread
            likeliest = self.filter.hypotheses.likeliest(model.day(self.time), model.step)
            self._take_up(likeliest or faults.step_of(model, model.day(onset), step, abs(step)))

    def recover(self) -> None:
        self._restart(self.batch.start if self.batch else self.filter.estimate)

    def rewind(self, time: int) -> None:
        """The latest readings were dated by a clock that ran ahead."""
        if self.time > time:
            day = self._model.day(time)
            self._restart(replace(self.filter.estimate, day=day))
            self.tracker.track = Track.empty(self._model.layout.size)
            self.time, self.opened, self.aged_on = time, day, day
