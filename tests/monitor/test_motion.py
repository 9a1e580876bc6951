"""What is said of how a structure moves: its parts, velocity, course, onset and time of failure."""

import numpy as np
import pytest
from pydantic import ValidationError

from monitor import ChannelSettings, Monitor
from monitor.times import DAY, HOUR
from tests.monitor.structure import Run, at, record, settings, watch

YEAR = 365.25


def test_each_reading_is_split_and_two_errors_hold_the_true_velocity():
    run = watch(300, lambda days, _: 30 * np.maximum(days - 100, 0) / YEAR)
    rows, days = run.rows, (run.rows.times - at(0)) / DAY
    truth, calm, moving = 30 * np.maximum(days - 100, 0) / YEAR, days < 100, days > 150
    assert np.abs(rows.irreversible - truth)[calm | moving].max() < 1
    assert np.std(rows.observed - rows.reversible - rows.irreversible) < 0.65
    assert (np.abs(rows.velocity[calm]) < 2 * rows.velocity_error[calm]).all()
    assert np.mean(np.abs(rows.velocity[moving] - 30) < 2 * rows.velocity_error[moving]) > 0.9
    assert rows.velocity_error[-1] < 1.5
    assert (run.movement[0].course, abs(run.movement[0].onset - at(100)) < 10 * DAY) == ("growing", True)


def test_a_first_call_does_not_know_the_course_and_makes_up_no_rate():
    alarm = watch(40, lambda days, _: 5 * (days >= 30)).changes[0].alarm
    assert (alarm.course, alarm.rate, alarm.rate_error) == ("unknown", None, None)
    assert abs(alarm.size - 5) < 2 * alarm.size_error < 3
    assert alarm.onset_earliest < at(30) <= alarm.onset_latest < at(30.5)


def test_a_step_in_a_gap_has_the_gap_as_its_onset():
    def change(days, columns):
        columns["deflection"][(days > 30) & (days < 51)] = np.nan
        return 5 * (days >= 40)

    (alarm,) = watch(80, change).movement
    assert (alarm.onset_earliest, alarm.onset_latest) == (at(30), at(51))
    assert "since some time between 30 January 2025 00:00 UTC and 20 February" in alarm.message


def test_slips_that_keep_coming_are_one_standing_alarm_that_grows():
    run = watch(190, lambda days, _: 4 * np.clip(days // 30, 0, 6))
    assert [alarm.cleared is None for alarm in run.movement] == [False] * 5 + [True]
    last = run.movement[-1]
    assert (last.course, last.size, last.rate) == ("growing", pytest.approx(24, abs=1.5), pytest.approx(48.7, abs=8))


def test_a_run_to_failure_is_amber_and_then_red_with_a_forecast_whose_range_holds_the_truth():
    def slope(days, _):
        return -40 * np.log(np.clip(120 - days, 0.01, 90) / 90)

    early, late = (watch(120 - left, slope).movement[-1] for left in (15, 3))
    assert (early.course, early.level, late.level) == ("accelerating", "amber", "red")
    assert abs(early.failure - at(120)) < 3 * DAY
    assert abs(late.failure - at(120)) < 12 * HOUR
    assert "If it goes on so, it fails about" in late.message


def test_neither_a_surge_that_dies_away_nor_a_change_of_rate_gets_a_forecast():
    surge = watch(70, lambda days, _: -60 * np.expm1(-np.maximum(days - 30, 0) / 25))
    faster = watch(200, lambda days, _: np.maximum(days - 30, 0) / 10 + np.maximum(days - 120, 0) / 2)
    assert (surge.movement[-1].course, faster.movement[-1].course) == ("slowing", "growing")
    assert faster.movement[-1].rate == pytest.approx(0.6 * YEAR, rel=0.05)
    assert {(change.alarm.failure, change.alarm.level) for change in surge.changes + faster.changes} == {
        (None, "yellow")
    }


def test_a_limit_on_the_rate_sees_the_trend_that_the_baseline_took_as_normal():
    times, days, columns = record(-365, 30)
    columns["deflection"] += 80 * days / YEAR + 10 * (days > 20)
    monitor = Monitor(settings(limits={"rate": {"amber": "1 cm a year", "red": "0.5 cm/month"}}))
    steady, step = Run(monitor, monitor.feed(times, columns)).movement
    assert (steady.kind, steady.level, steady.rate) == ("limit", "red", pytest.approx(80, abs=2))
    assert steady.raised < at(10)
    assert float(steady.message.split("moves steadily by ")[1].split()[0]) == pytest.approx(80, abs=1)
    assert "Faster than the red limit of 60 mm a year" in steady.message
    assert (step.kind, step.level, step.raised) == ("step", "red", steady.cleared)


@pytest.mark.parametrize(
    ("rate", "unit", "yearly"),
    [
        (5, "mm", (-5, 5)),
        ("2 mm/d", "mm", (-730.5, 730.5)),
        ("2mm per day", "m", (-0.7305, 0.7305)),
        (["-1 Hz/y", "2 Hz/y"], "Hz", (-1, 2)),
    ],
)
def test_a_rate_may_be_written_as_it_is_thought_of(rate, unit, yearly):
    assert ChannelSettings(response="x", unit=unit, limits={"rate": {"red": rate}}).rate_limit.red == pytest.approx(
        yearly
    )


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"red": "2 mm"}, "is no rate"),
        ({"red": "2 Hz/d"}, "cannot be converted"),
        ({"amber": 1, "red": "2 mm/d"}, "same unit"),
    ],
)
def test_a_rate_that_is_unclear_is_refused(limit, cause):
    with pytest.raises(ValidationError, match=cause):
        ChannelSettings(response="x", unit="mm", limits={"rate": limit})


def test_a_joint_that_seizes_is_one_alarm_for_a_changed_response():
    def seize(days, columns):
        columns["deflection"][days >= 150] = np.random.default_rng(0).normal(-2, 0.5, (days >= 150).sum())

    alarm = watch(200, seize).movement[-1]
    assert (alarm.kind, alarm.cleared) == ("response", None)
    assert any(f"moves {share}% as much as it did" in alarm.message for share in range(4))


def test_a_mistyped_manual_reading_passes_no_limit_on_the_departure():
    times = at(-1400) + 7 * DAY * np.arange(230)
    values = np.random.default_rng(1).normal(0, 0.3, 230) + 50 * (np.arange(230) == 210)
    monitor = Monitor(settings(drivers=[], limits={"departure": {"red": 10}}))
    assert Run(monitor, monitor.feed(times, {"deflection": values})).movement == []


@pytest.mark.parametrize("rate", [0, 3])
def test_scatter_is_blamed_on_the_sensor_alone_only_if_nothing_moves(rate):
    def change(days, _):
        scatter = np.random.default_rng(0).normal(0, 1, len(days)) * np.clip(days - 40, 0, 4)
        return rate * np.maximum(days - 30, 0) + scatter

    noisy = next(told.alarm for told in watch(60, change).changes if told.alarm.kind == "noise")
    assert ("or the movement is jerky" in noisy.message) == bool(rate)
