"""The loop over one channel's readings: predict each and test it; at a batch's end, learn and review the departure."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high
from typing import NamedTuple

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Mask, clipped, some
from monitor.channel.batch import SOONEST, Batch, Inputs, Tail
from monitor.channel.context import Context
from monitor.channel.doubt import DriverTrust
from monitor.channel.teaching import BatchContrasts
from monitor.channel.tracker import Tracker
from monitor.detection.rule import Detection, Rule
from monitor.events import BatchTest, Flag, Predictions
from monitor.learning.compatibility import bounds, reweighted, screened
from monitor.learning.fitted import Fitted, HealthyModel
from monitor.learning.kalman import Estimate
from monitor.learning.learners import Learner, learner_for
from monitor.learning.past import Shift
from monitor.learning.record import REGAUGED
from monitor.model.model import GainChange
from monitor.model.parts import Parts
from monitor.motion.findings import DepartureUpdate, Finding
from monitor.motion.pyramid import DAY, DEPARTURE, DESIGN, DOUBT, ROUGHNESS, SCALE, SWING, UNSEEN, correct
from monitor.settings import ChannelSettings

_OF_ITS_AGE, _OF_THE_TIME_LEFT = 1 / 3, 1 / 20  # a young change, and a failure that nears, are looked at again so soon
_LARGEST = 1e6  # times the noise: a larger departure would cost the others' digits


class _Taken(NamedTuple):
    readings: int
    is_outrun: bool  # the last lies far from the estimate, which is then made anew
    detection: Detection | None


@dataclass
class Detector:
    settings: ChannelSettings
    healthy: HealthyModel
    estimate: Estimate
    level: float  # what a healthy structure reads beside the model's output, with the baseline's zero
    zeroes: list[Shift]  # the changes of that zero since
    learner: Learner
    tracker: Tracker
    tail: Tail
    time: int  # of the latest reading
    batch: Batch | None = None
    noise_factor: float = 1.0  # on the contrasts' variances
    trust: DriverTrust = field(default_factory=DriverTrust)

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted, before: "Detector | None" = None) -> "Detector":
        """A detector for that fit. After a refit it goes on from the one `before`, with the same event."""
        assert fitted.pyramid
        healthy, columns = fitted.healthy, fitted.pyramid.rows.shape[1]
        if before:
            tracker = replace(before.tracker, pyramid=fitted.pyramid, stretches=fitted.stretches)
            time = before.time
        else:
            time = healthy.baseline.last
            tracker = Tracker(fitted.pyramid)
        tail = Tail.at(float(fitted.pyramid.rows[-1, DEPARTURE]), columns, healthy.model.step)
        detector = Detector(
            settings, healthy, fitted.estimate, fitted.level, fitted.zeroes, learner_for(settings), tracker, tail, time
        )
        detector.trust = before.trust if before else detector.trust
        tracker.estimate(detector.context)
        return detector

    @property
    def fitted(self) -> Fitted:
        """As it is now, for a refit."""
        return Fitted(self.healthy, self.estimate, self.level, self.zeroes, self.tracker.stretches)

    @cached_property
    def rule(self) -> Rule:
        return self.healthy.rule(self.settings)

    @cached_property
    def parts(self) -> Parts:
        return self.healthy.parts(self.settings.drivers)

    @property
    def context(self) -> Context:
        return Context(self.healthy, self.rule, self.estimate.covariance, self.time)

    @property
    def resting(self) -> float:
        """The reversible part at average weather and load."""
        return (
            self.healthy.middle
            + sum(zero.size for zero in self.zeroes if zero.declared)
            - self.healthy.baseline.stepped
        )

    @property
    def swing(self) -> float:
        """The reversible part about that, at the latest reading."""
        return float((self.tail.waiting if len(self.tail.waiting) else self.tracker.pyramid.rows)[-1, SWING])

    @property
    def irreversible(self) -> float:
        return float(self.tracker.normal(self.healthy, np.array(self.context.day))) + self.tracker.departure.level

    def judge(self, inputs: Inputs, is_frozen: Mask, rows: Predictions) -> list[BatchTest | DepartureUpdate]:
        """Fills `rows`. A frozen sensor's readings are predicted, and no more."""
        results, done = list[BatchTest | DepartureUpdate](), 0
        changes = [*((is_frozen[1:] != is_frozen[:-1]).nonzero()[0] + 1).tolist(), len(inputs)]
        while done < len(inputs):
            end = changes[bisect_right(changes, done)]
            if self.batch and inputs.days[done] > self.batch.deadline:
                results += self.end_batch()
            batch = self.batch = self.batch or self._open_batch(float(inputs.days[done]))
            end = min(end, done + batch.size - len(batch), int(inputs.days.searchsorted(batch.deadline, "right")))
            part, its_rows = (inputs, rows) if end - done == len(inputs) else (inputs[done:end], rows[done:end])
            table = self.predict(part, its_rows)
            if is_frozen[done]:
                its_rows.flags[:], self.time, done = Flag.SENSOR, int(part.times[-1]), end
                continue
            count, is_outrun, detection = self._take(batch, part, table, its_rows)
            done += count
            if detection or is_outrun or len(batch) >= batch.size:
                results += self.end_batch(detection, is_outrun)
        return results

    def _open_batch(self, day: float) -> Batch:
        tracker, model, within = self.tracker, self.healthy.model, math.inf
        if tracker.event or tracker.smooth_since:
            within = _OF_ITS_AGE * (day - max(tracker.smooth_since, tracker.day - tracker.curve.window))
        if tracker.curve.left:
            within = min(within, _OF_THE_TIME_LEFT * tracker.curve.left[0])
        return Batch.open(
            tracker.pyramid.readings, day, model.step, self.settings.model.batch, within, model.network.inputs
        )

    def _table(self, part: Inputs) -> tuple[Floats, Floats, Mask]:
        """The pyramid's rows for those readings, what a healthy structure would read, and which conditions are new."""
        healthy, days = self.healthy, part.days
        output, design = healthy.model.linearise(self.estimate.mean, days, part.z)
        zero, beyond = sum(zero.size for zero in self.zeroes), healthy.conditions.beyond(part.z)
        predicted = output + healthy.expected.moved(days) + (self.level + zero + self.tracker.accepted)
        table = np.zeros((len(part), DESIGN.start + design.shape[1]))
        largest = _LARGEST * healthy.model.unit
        table[:, DAY], table[:, DEPARTURE] = days, clipped(part.values - predicted, -largest, largest)
        table[:, SWING] = swings = output + (self.level - healthy.middle)
        table[:, SCALE], table[:, DESIGN] = healthy.conditions.scale(days, swings, part.z), design - healthy.centre
        of_present_doubt = part.outages * part.is_in_doubt
        table[:, UNSEEN] = np.hypot(healthy.unseen(days, beyond, self.zeroes), part.outages - of_present_doubt)
        table[:, DOUBT] = of_present_doubt * ~part.is_repeating if self.trust.stands_still else of_present_doubt
        return table, predicted, beyond > 0

    def predict(self, part: Inputs, rows: Predictions) -> Floats:
        """Fills `rows`, and returns the pyramid's. It changes nothing."""
        healthy, tracker = self.healthy, self.tracker
        table, rows.predicted[:], is_novel = self._table(part)
        design, noise = table[:, DESIGN], healthy.null.band * table[:, SCALE]
        of_weights = tuning.OVERSURE**2 * np.vecdot(design @ self.estimate.covariance, design)
        rows.sigma[:] = np.sqrt(noise**2 + of_weights + table[:, UNSEEN] ** 2 + table[:, DOUBT] ** 2)
        rows.parts[:] = self.parts.of(healthy.model, self.estimate.mean, part.days, part.z)
        rows.plain[:] = healthy.plain[0] + part.z @ healthy.plain[1:]
        normal = tracker.normal(healthy, part.days)
        levels = tracker.levels(part.days, table[:, SWING])
        rows.reversible[:], rows.irreversible[:] = rows.predicted - normal, normal + levels
        rows.innovation[:] = (table[:, DEPARTURE] - levels) / np.hypot(noise, table[:, DOUBT])
        rows.velocity[:], rows.velocity_error[:] = tracker.motion.velocity, tracker.motion.velocity_error
        rows.flags[:] = np.where(is_novel, Flag.NOVEL.value, Flag.OK.value)
        return table

    def _take(self, batch: Batch, part: Inputs, table: Floats, rows: Predictions) -> _Taken:
        """Add readings to the batch and the pyramid, until one calls or outruns the estimate.

        A reading joins the pyramid only once its successors have come, so that is `behind` by a few.
        """
        tracker, gain = self.tracker, self.tracker.departure.gain
        screened = self.tail.screen(table, gain, self._noise, self.healthy.null.band)
        if some(screened.is_spike):
            rows.flags[screened.is_spike & (np.abs(rows.innovation) > tuning.WILD)] = Flag.OUTLIER
        if some(part.is_in_doubt):
            rows.flags[part.is_in_doubt & (table[:, DOUBT] > 0)] = Flag.DRIVER_IN_DOUBT
        ready, behind = screened.ready, len(part) - len(screened.ready)
        first_outrun = self._first_outrun(ready, SOONEST - len(batch) - behind)
        count = min(len(part), first_outrun + behind + 1)
        pyramid, detection = tracker.pyramid.then(ready[: count - behind]), None
        if count > behind:
            followed = tracker.followed(self.rule.step)
            detection = self.rule.first_detection(
                pyramid, count - behind, tracker.tested_since, self.estimate.covariance, followed
            )
        if detection:
            count, pyramid = count - (len(pyramid) - detection.end), pyramid.first(detection.end)
        taken = part if count == len(part) else part[:count]
        batch.add(taken, screened.roughness[:count])
        if some(taken.is_repeating):
            self.trust.note((table[:count, DEPARTURE] / self.healthy.null.band)[taken.is_repeating])
        tracker.pyramid, self.tail, self.time = pyramid, self.tail.then(table[:count], gain), int(taken.times[-1])
        return _Taken(count, first_outrun < len(ready), detection)

    def _first_outrun(self, ready: Floats, soonest: int) -> int:
        """The first of those rows, from the `soonest` on, that lies far from the estimate; or how many they are."""
        misses = np.abs(ready[:, DEPARTURE] - self.tracker.levels(ready[:, DAY], ready[:, SWING]))
        variances = (self.healthy.null.band * ready[:, SCALE]) ** 2 + ready[:, DOUBT] ** 2 + ready[:, ROUGHNESS]
        is_wild = misses > tuning.WILD * np.sqrt(variances)
        is_wild[: max(soonest - 1, 0)] = False
        return int(is_wild.argmax()) if some(is_wild) else len(ready)

    def end_batch(
        self, detection: Detection | None = None, is_outrun: bool = True
    ) -> list[BatchTest | DepartureUpdate]:
        batch, self.batch = self.batch, None
        if not batch:
            return []
        self.trust.end_batch(self.healthy.model.step)
        tests = self._learn(batch, detection)
        self.tracker.pyramid = self.tracker.pyramid.thinned()
        review = self.tracker.review(self.context, detection, is_outrun)
        if self.tracker.gain and self._learned.any():
            self._unlearn()
        return [*tests, review]

    def _learn(self, batch: Batch, detection: Detection | None) -> list[BatchTest]:
        """A changed response is measured, and never learned."""
        if not (completed := BatchContrasts(self.healthy, self.tracker.pyramid, batch)):
            return []
        steps = (self.tracker.smooth_since, detection.day) if detection else (self.tracker.smooth_since,)
        completed.note_gain(self._learned, self.tracker.departure.gain, steps)
        material = completed.material(self.estimate.mean, self.noise_factor, len(self.tail.waiting))
        test, kept, update = screened(self.estimate, material.observed)
        if update and not self.tracker.gain:
            self._adopt(self.learner.learn(self.healthy.model, self.estimate, update, material[kept]))
            self.noise_factor = reweighted(self.noise_factor, update.innovations)
        roughness, outliers = median_high(batch.roughness.tolist()), int(np.count_nonzero(~kept))
        name, (low, high) = self.settings.name, bounds(test.dof)
        return [BatchTest(name, self.time, test.statistic, test.dof, low, high, test.verdict, outliers, roughness)]

    def _adopt(self, estimate: Estimate) -> None:
        """Other weights correct the past too, and leave the healthy past's mean where it is."""
        change, self.estimate = estimate.mean - self.estimate.mean, estimate
        self.level -= float(self.healthy.centre @ change)
        correct(self.tracker.pyramid.rows, change)
        correct(self.tail.waiting, change)

    @property
    def _learned(self) -> Floats:
        """How the weights have changed since the fit. A regauging's gain is there to be learned, and does not count."""
        fitted, change = self.healthy.weights, np.zeros(len(self.estimate.mean))
        change[: len(fitted)] = self.estimate.mean[: len(fitted)] - fitted
        return change

    def _unlearn(self) -> None:
        """What was learned since the fit holds some of a changed response."""
        fitted = self.healthy.weights
        self._adopt(replace(self.estimate, mean=np.append(fitted, self.estimate.mean[len(fitted) :])))
        self.learner = learner_for(self.settings)

    def unexplained(self, inputs: Inputs) -> Floats:
        """What the readings show beyond the model and the departure, with nothing learned from them."""
        table, predicted, _ = self._table(inputs)
        return inputs.values - predicted - self.tracker.levels(inputs.days, table[:, SWING])

    @property
    def wandered(self) -> float:
        """How far the latest readings plainly lie from an estimate that is at rest. The next are likely to, too."""
        latest = self.tail.departures
        apart = float(np.median(latest)) - self.tracker.departure.level
        is_plain = abs(apart) > tuning.SIGNIFICANT * self._noise / math.sqrt(len(latest))
        return apart if is_plain and not self.tracker.event else 0.0

    @property
    def _stands_out(self) -> bool:
        return bool(self.tracker.event) or self.is_noticed

    @property
    def acceptable(self) -> float:
        """What `accept` would return, by the latest estimate."""
        return self.tracker.departure.level if self._stands_out else 0.0

    def accept(self) -> float:
        """Make the departure the new normal, and return its size. Mere wander is left as it is."""
        self._interrupt()
        now = self.tracker.departure
        if not self._stands_out:
            return 0.0
        self.tracker.accept(self.context)
        if now.gain:
            self.regauge(self.time + 1, now.gain, 0.0)
        self._clear_tail()
        return now.level

    def shift_zero(self, time: int, offset: float, error: float, jump: Finding | None) -> float:
        """From `time` on, take `offset` and any `jump` as the sensor's zero. Returns their sum."""
        self._interrupt()
        if jump:
            offset += self.tracker.departure.level - jump.before * jump.is_further
            self.tracker.forgive(self.context, jump, offset)
        self.zeroes = [*self.zeroes, Shift(time, offset, error, declared=True)]
        self._clear_tail()
        return offset

    def regauge(self, time: int, gain: float, swing: float) -> None:
        """From `time` on, the movement about that swing is larger by `gain`, which is learned anew."""
        healthy, pyramid = self.healthy, self.tracker.pyramid
        regauging = GainChange(healthy.model.day(time), swing + healthy.middle - self.level)
        model = replace(healthy.model, regaugings=(*healthy.model.regaugings, regauging))
        self.healthy = replace(healthy, model=model, centre=np.append(healthy.centre, 0.0))
        self.estimate, self.learner = self.estimate.with_weight(gain, REGAUGED), learner_for(self.settings)
        self.tracker.pyramid = replace(pyramid, rows=np.pad(pyramid.rows, ((0, 0), (0, 1))))
        self._clear_tail()

    @property
    def ends_wildly(self) -> bool:
        return self.tail.ends_wildly(self._noise)

    @property
    def _noise(self) -> float:
        """Of a contrast of single readings."""
        return math.sqrt(self.healthy.contrast_noise.variances[0])

    @property
    def is_noticed(self) -> bool:
        """Whether the departure is beyond the healthy past's wander, even if it has not called."""
        wander = replace(self.rule, least=0.0).tolerance(self.tracker.pyramid.rows[-1, SCALE], 0.0)
        return abs(self.tracker.departure.level) > wander

    def _interrupt(self) -> None:
        """Drop the open batch, which then teaches nothing, and estimate the departure anew."""
        self.batch, self.tracker.pyramid = None, self.tracker.pyramid.thinned()
        self.tracker.estimate(self.context)

    def _clear_tail(self) -> None:
        self.tail = Tail.at(self.tracker.departure.level, self.tracker.pyramid.rows.shape[1], self.healthy.model.step)

    def recover(self) -> None:
        """Drop the batch, which a failure may have left half done."""
        self.batch, self.tracker.pyramid = None, self.tracker.pyramid.thinned()
        self._clear_tail()
