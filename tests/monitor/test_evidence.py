"""What counts as evidence of a fault: each rule, on the case that it is for."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.channel import hypotheses, thresholds
from monitor.channel.hypotheses import Hypotheses, Scan
from monitor.channel.thresholds import Thresholds
from monitor.learning.kalman import Estimate, Observations, Update
from monitor.model.model import GAIN, LEVEL
from tests.monitor.structure import at, watch

HOURLY = Thresholds(budget=0.1, step=1 / 24, baseline=365, least=0, largest_jump=0.2)


def test_a_burst_of_garbage_on_one_side_is_no_jump_but_a_new_level_as_short_is():
    def burst(values):
        def change(days, _):
            added = np.zeros(len(days))
            added[100 : 100 + len(values)] = values
            return added

        return watch(30, change).movement

    assert burst([30, 90, 15, 60]) == []
    assert at(13) < burst([30, 30, 30, 30])[0].raised < at(14)


def test_a_jump_far_more_sudden_than_any_in_the_baseline_counts_though_slow_noise_is_larger():
    assert HOURLY.of_jump(surprise=0.05, scatter=1.0) < 0.5 < 4 < replace(HOURLY, largest_jump=3).of_jump(0.05, 1.0)


def test_jumps_like_the_baselines_own_do_not_count_however_smooth_the_readings_between():
    assert HOURLY.of_jump(surprise=0.001, scatter=1.0) > 1.5 * HOURLY.largest_jump


def finds_gain(gain):
    """In a response that is measured almost without noise, by a model that has no doubt of its own."""
    count, estimate = 50, Estimate(0.0, np.zeros(2), np.diag([0.0, 1e-12]), np.ones(1), np.full(1, 1e-12))
    swing, known = np.tile([1.0, -1.0], count // 2), Hypotheses.none(2)
    known.add([GAIN], 0.0, np.array([[1.0], [0.0]]))
    design = np.column_stack([swing, np.ones(count)])
    update = Update(estimate, Observations(np.arange(count) / 24, design, gain * swing, np.full(count, 0.002**2)))
    return Scan(known, update, count, HOURLY).count < count


def test_a_response_that_is_off_by_less_than_any_model_is_right_is_no_fault(monkeypatch):
    assert not finds_gain(0.003)
    monkeypatch.setattr(hypotheses, "GAIN_DOUBT", 0)
    assert finds_gain(0.003)


def test_a_step_that_was_not_seen_when_young_needs_more_evidence(monkeypatch):
    young, old = HOURLY.of(3, LEVEL), HOURLY.of(30, LEVEL)
    monkeypatch.setattr(thresholds, "_OLD_SHARE", 1)
    assert (HOURLY.of(3, LEVEL), HOURLY.of(30, LEVEL)) == (young, pytest.approx(old - 0.26, abs=0.03))
