from itertools import product

import numpy as np
import pytest

from adapters.cantilever import follow
from monitor import AlarmChange, Flag, Monitor, Series
from monitor.times import DAY, HOUR, to_datetime
from tests.monitor.sites import on, replayed
from tests.monitor.structure import at, watch

both = pytest.mark.parametrize("learner", ["ekf", "lm"])


@both
def test_a_healthy_structure_raises_nothing_and_fills_its_band(learner):
    run = watch(730, learner=learner)
    assert (run.alarms, run.monitor.status()[0].state) == ([], "healthy")
    assert 0.93 < np.mean(np.abs(run.rows.departure) < 1.96 * run.rows.sigma) < 0.99


@both
def test_a_5_mm_step_is_sized_within_15_percent_and_stands_a_year_later(learner):
    run = watch(400, lambda days, _: 5 * (days >= 30), learner=learner)
    (alarm,) = run.movement
    assert at(30) <= alarm.raised < at(31)
    assert abs(alarm.onset - at(30)) < DAY / 4
    assert (alarm.kind, alarm.cleared, run.calls()) == ("step", None, [("raised", "yellow")])
    assert run.changes[0].alarm.size == pytest.approx(5, rel=0.15)
    assert alarm.size == pytest.approx(5, rel=0.15)
    assert np.abs(run.rows.predicted - watch(400, learner=learner).rows.predicted)[-500:].mean() < 0.25
    assert alarm.message.startswith("bridge/tip: moved +")
    assert "beyond what t_top and t_bottom explain. Not growing: under 0." in alarm.message


@both
def test_a_second_step_is_a_second_alarm_which_takes_over(learner):
    run = watch(150, lambda days, _: 5 * (days >= 30) + 3.5 * (days >= 100), learner=learner)
    first, second = run.movement
    assert (first.cleared, second.cleared, run.calls()) == (second.raised, None, [("raised", "yellow")] * 2)
    assert first.message.endswith("Taken over by tip-movement-2.")
    assert at(100) <= second.raised < at(102)
    assert second.size == pytest.approx(8.5, rel=0.1)
    assert "a further +3." in second.message


@pytest.mark.parametrize("seed", range(6))
def test_a_drift_that_stops_is_no_further_event_but_one_that_begins_again_is(seed):
    days = np.arange(0, 200, 0.5)
    drifts = 12 * np.clip((days - 80) / 30, 0, 1) + 12 * np.clip((days - 170) / 30, 0, 1)
    gauge = Series(on(0) + (days * DAY).astype(int), drifts + np.random.default_rng(seed).normal(0, 0.12, len(days)))
    told = replayed({"channels": [{"response": "gauge", "learn_until": to_datetime(on(60))}]}, {"gauge": gauge})
    assert [(alarm.onset - on(0)) / DAY for alarm in told.movement] == pytest.approx([80, 170], abs=4)


@both
def test_a_step_that_goes_away_clears_and_tells_how_large_it_was(learner):
    run = watch(150, lambda days, _: -5.0 * ((days >= 30) & (days < 70)), learner=learner)
    (alarm,) = run.movement
    assert at(70) < alarm.cleared < at(95)
    assert float(alarm.message.split()[2]) == pytest.approx(-5, rel=0.15)
    assert run.monitor.status()[0].state == "healthy"


def test_a_later_step_may_go_while_the_first_stays():
    _, second = watch(200, lambda days, _: 5 * (days >= 30) + 6 * ((days >= 80) & (days < 120))).movement
    assert (second.cleared, second.size, second.course) == (None, pytest.approx(5, rel=0.15), "still")


@both
def test_slow_drift_is_not_learned_away(learner):
    run = watch(730, lambda days, _: 3 * np.maximum(days - 60, 0) / 365.25, learner=learner)
    (alarm,) = run.movement
    assert alarm.raised < at(240)
    assert (alarm.kind, alarm.cleared) == ("drift", None)
    assert (alarm.size, alarm.rate) == (pytest.approx(5.5, rel=0.15), pytest.approx(3, rel=0.35))


@both
def test_a_changed_response_is_named_as_such(learner):
    run = watch(330, lambda days, columns: 0.2 * (columns["deflection"] + 2) * (days >= 140), learner=learner)
    alarm = run.movement[-1]
    assert (alarm.kind, alarm.cleared, len(run.movement) <= 2) == ("response", None, True)
    assert at(140) < run.movement[0].raised < at(150)
    assert int(alarm.message.split("responded ")[1].split("% more")[0]) == pytest.approx(20, abs=5)


def test_a_response_that_grows_by_a_tenth_is_found_within_a_month():
    run = watch(200, lambda days, columns: 0.1 * (columns["deflection"] + 2) * (days >= 140))
    assert at(140) < run.movement[0].raised < at(170)


@both
def test_creep_that_accelerates_escalates_before_its_limit(learner):
    def creep(days, _):
        return 0.5 * np.expm1(np.maximum(days - 30, 0) / 45)

    run = watch(215, creep, learner=learner, limits={"departure": {"amber": 10, "red": 20}})
    reaches_amber = 30 + 45 * np.log(21)
    (alarm,) = run.movement
    warning = next(change for change in run.changes if change.alarm.level == "amber")
    assert warning.calls
    assert at(reaches_amber - 40) < warning.time < at(reaches_amber - 3)
    assert "reaches the amber limit of 10 mm in about" in warning.alarm.message
    assert (alarm.level, run.calls()[-1]) == ("red", ("worsened", "red"))


@both
def test_a_step_during_a_gap_is_found_when_readings_resume(learner):
    def change(days, columns):
        for column in columns.values():
            column[(days > 30) & (days < 70)] = np.nan
        return 4 * (days >= 50)

    (alarm,) = watch(100, change, learner=learner).movement
    assert at(70) <= alarm.raised < at(73)
    assert alarm.size == pytest.approx(4, rel=0.15)


def test_a_second_step_during_a_gap_calls_again():
    def change(days, columns):
        columns["deflection"][(days > 50) & (days < 200)] = np.nan
        return 5 * (days >= 30) + 4 * (days >= 100)

    run = watch(230, change)
    _, again = (change for change in run.changes if change.calls and change.alarm.category == "movement")
    assert at(200) <= again.time < at(208)
    assert run.movement[-1].size == pytest.approx(9, rel=0.1)


def test_one_or_two_wild_readings_are_outliers():
    run = watch(100, lambda days, _: 40.0 * (np.arange(len(days)) % 61 < 2), limits={"departure": {"red": 10}})
    wild = np.arange(len(run.rows.times)) % 61 < 2
    assert run.alarms == []
    assert (run.rows.flags[wild] == Flag.OUTLIER).all()
    assert np.abs(run.rows.innovation[~wild]).max() < 4.5


@pytest.mark.parametrize("size", [300, -20_000])
def test_a_huge_jump_is_movement_and_no_sensor_fault(size):
    (alarm,) = watch(40, lambda days, _: size * (days >= 20)).alarms
    assert (alarm.category, alarm.size) == ("movement", pytest.approx(size, rel=0.01))


def test_movement_within_the_tolerance_raises_nothing_until_it_adds_up():
    def stairs(days, _):
        return 2.0 * (days >= 20) + 2.0 * (days >= 80) + 2.0 * (days >= 140)

    (alarm,) = watch(200, stairs, tolerance=5).movement
    assert at(140) <= alarm.raised < at(165)
    assert alarm.size == pytest.approx(6, rel=0.15)


def test_weather_beyond_the_baseline_widens_the_band_and_calls_nobody():
    def cold_spell(days, columns):
        cold = -25 * np.exp(-(((days - 40) / 8) ** 2))
        columns["t_top"] += cold
        columns["t_bottom"] += cold
        return follow(days, 0.12 * cold - 0.002 * cold**2, 3)

    run, usual = watch(80, cold_spell), watch(80)
    coldest = np.abs(run.rows.times - at(40)) < 2 * DAY
    assert run.alarms == []
    assert (run.rows.flags[coldest] == Flag.NOVEL).all()
    assert run.rows.sigma[coldest].min() > usual.rows.sigma[coldest].max()
    assert watch(80, lambda days, columns: cold_spell(days, columns) + 8 * (days >= 40)).movement[0].raised < at(42)


@pytest.mark.parametrize("days_left", [0.5, 1, 2])
def test_runaway_creep_is_red_with_a_forecast(days_left):
    alarm = watch(100, lambda days, _: 30 * days_left / (100 + days_left - days)).movement[-1]
    assert (alarm.course, alarm.level, alarm.rate > 300) == ("accelerating", "red", True)
    assert abs(alarm.failure - at(100 + days_left)) < DAY / 2


def test_a_rate_limit_is_passed_only_by_a_rate_surely_beyond_it():
    def drift(days, _):
        return 20 * np.maximum(days - 10, 0) / 365.25

    fast, slow = (watch(200, drift, limits={"rate": {"amber": limit}}).movement[0] for limit in (8, 40))
    assert (fast.level, slow.level) == ("amber", "yellow")
    assert "Faster than the amber limit of 8 mm a year" in fast.message


@pytest.mark.parametrize(("seed", "hour"), product(range(3), range(6)))
def test_a_large_step_in_hourly_readings_is_never_taken_for_a_changed_response(seed, hour):
    rng, days = np.random.default_rng(seed), np.arange(79 * 24) / 24
    air = 5 * np.sin(2 * np.pi * days) + np.interp(days, np.arange(0, 102, 3), rng.normal(0, 3, 34))
    tip = 0.4 * air + rng.normal(0, 0.1, len(days)) + 5 * (days >= 75 + hour / 24)
    tip[days <= 10] = np.nan  # so that the driver's lags have a past
    monitor = Monitor({"channels": [{"response": "tip", "drivers": ["air"]}]})
    events = monitor.feed(at(0) + HOUR * np.arange(len(days)), {"air": air, "tip": tip})
    told = [event.alarm for event in events if isinstance(event, AlarmChange)]
    assert {(alarm.kind, round(alarm.size)) for alarm in told} == {("step", 5)}
