"""The one rule: what is stated is what calls, from eight readings on."""

import numpy as np
import pytest

from monitor import Monitor, Refitted
from monitor.learning.contrasts import Contrasts
from monitor.motion.pyramid import DAY as DAY_COLUMN
from monitor.motion.pyramid import DEPARTURE, DESIGN, Pyramid
from monitor.times import DAY, MINUTE, SECOND, to_datetime
from tests.monitor.structure import START, Run, armed, watch


def undriven(values, learned, interval=DAY, **keys):
    monitor = Monitor(
        {"channels": [{"response": "tip", "learn_until": to_datetime(START + learned * interval)} | keys]}
    )
    return Run(monitor, monitor.feed(START + interval * np.arange(len(values)), {"tip": values}) + monitor.finish())


def test_no_contrast_sees_a_line_at_uneven_times_and_two_of_an_octave_see_a_step():
    days = np.random.default_rng(0).exponential(1, 384).cumsum()
    contrasts = Contrasts.completed(np.arange(385), days, 0)
    np.testing.assert_allclose(contrasts.of(7 - 3 * days), 0, atol=1e-8)
    touched = np.abs(contrasts.of(1.0 * (np.arange(384) > 100))) > 1e-9
    assert 0 < np.bincount(contrasts.octaves[touched]).max() <= 2


def test_the_blocks_are_the_means_of_their_readings_and_stay_few():
    rows = np.zeros((5000, DESIGN.start))
    rows[:, DAY_COLUMN], rows[:, DEPARTURE] = np.arange(5000), np.random.default_rng(0).normal(size=5000)
    pyramid = Pyramid.of(rows[:10])
    for part in np.array_split(rows[10:], 100):
        pyramid = pyramid.then(part).thinned()
    means = [block.mean() for block in np.split(rows[:, DEPARTURE], pyramid.numbers[1:-1])]
    np.testing.assert_allclose(pyramid.rows[:, DEPARTURE], means)
    assert len(pyramid) < 80


@pytest.mark.parametrize(("share", "calls"), [(0.6, False), (1.5, True)])
def test_the_stated_tolerance_is_the_size_that_calls(share, calls):
    noise = np.random.default_rng(1).normal(0, 1, 1400)
    tolerance = undriven(noise[:1010], 1000).monitor.learned("tip").tolerance
    assert (
        bool(undriven(noise + share * tolerance * np.clip((np.arange(1400) - 1000) / 100, 0, 1), 1000).movement)
        == calls
    )


def test_a_larger_budget_lowers_every_stated_size():
    strict, loose = (armed(false_alarms_per_year=budget).learned("tip") for budget in (0.001, 10))
    assert loose.tolerance < 0.7 * strict.tolerance
    assert loose.smallest_step.size < 0.8 * strict.smallest_step.size


def test_eight_readings_are_enough_to_watch_with_a_wider_tolerance():
    noise = np.random.default_rng(2).normal(0, 1, 320)
    (alarm,) = undriven(noise[:20] + 40 * (np.arange(20) >= 12), 8).movement
    assert (alarm.raised <= START + 15 * DAY, alarm.size) == (True, pytest.approx(40, rel=0.1))
    few, many = (undriven(noise[: count + 1], count).monitor.learned("tip").tolerance for count in (8, 300))
    assert few > 2 * many


def test_passing_lorries_are_no_movement():
    rng = np.random.default_rng(3)
    lorries = -rng.exponential(4, 20_000) * (rng.random(20_000) < 0.01)
    run = undriven(rng.normal(0, 0.2, 20_000) + lorries, 5000, 10 * MINUTE)
    assert (run.movement, np.nanmax(np.abs(run.rows.irreversible)) < 0.2) == ([], True)


def test_lorries_that_take_several_readings_to_pass_are_no_movement():
    rng = np.random.default_rng(4)
    lorries = np.convolve(-rng.exponential(4, 30_000) * (rng.random(30_000) < 0.001), np.ones(8), "same")
    assert undriven(rng.normal(0, 0.2, 30_000) + lorries, 8000, SECOND).movement == []


@pytest.mark.parametrize("before", [1, 2, 3])
def test_two_wild_readings_just_before_a_refit_are_no_movement(before):
    values = np.random.default_rng(5).normal(0, 1, 200)
    refit = next(event.time for event in undriven(values, 100).events if isinstance(event, Refitted))
    first = (refit - START) // DAY - before
    values[first : first + 2] += 40
    run = undriven(values, 100)
    assert (run.movement, any(isinstance(event, Refitted) for event in run.events)) == ([], True)


def test_a_band_is_as_narrow_under_a_standing_alarm_as_without():
    moved, healthy = (watch(400, lambda days, _, size=size: size * (days >= 30)).rows.sigma for size in (20, 0))
    assert np.median(moved[-1000:]) == pytest.approx(np.median(healthy[-1000:]), rel=0.2)
