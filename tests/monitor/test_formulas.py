"""Calculated signals: the arithmetic, the joining of inputs, and recalibration."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from pydantic import ValidationError

from monitor import ActionTaken, Monitor, Series, Settings, StateError
from monitor.formulas.formula import parse
from monitor.times import DAY, HOUR, MINUTE, to_datetime
from tests.monitor.sites import Gauges, live, on, replayed


def value(text, **signals):
    return parse(text).value({name: np.array([value], float) for name, value in signals.items()})[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a ** 2 + b / 2 * 3 - (a - b)", -9 + 6 + 1),
        ("2 ** a ** 2", 512),
        ("hypot(a, b, 12) + sqrt(b) + abs(-a)", 18),
        ("min(a, b) * max(a, b) + mean(a, b, 5) + median(a, b, 100)", 20),
        ("degrees(atan2(b, a)) + log(exp(a))", math.degrees(math.atan2(4, 3)) + 3),
        ("sin(radians(30)) * a + cos(0) + tan(atan(b)) + asin(1) - acos(0)", 6.5),
        (" 1e-3 * a\n + .5 + 007", 7.503),
    ],
)
def test_it_is_arithmetic(text, expected):
    assert value(text, a=3, b=4) == pytest.approx(expected)


def test_any_name_can_be_used_and_none_is_changed():
    assert parse("`P-1 (mm)` + µm + lambda + True + max + Δ_2").names == [
        "P-1 (mm)",
        "µm",
        "lambda",
        "True",
        "max",
        "Δ_2",
    ]


@pytest.mark.parametrize("text", ["1 / a", "min(1 / a, 3)", "log(a)", "sqrt(a - 1) ** 0", "9 ** 9 ** 9 ** 9 + a"])
def test_a_step_without_a_finite_result_gives_none(text):
    assert np.isnan(value(text, a=0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "character 12, .* has no meaning"),
        ("a.real", "character 2, '.' has no meaning"),
        ("open(a)", 'character 1, "open" is no function'),
        ("a + Sqrt(a)", "character 5.*Did you mean sqrt"),
        ("a ^ 2", r"Write \*\* for a power"),
        ("a \N{MINUS SIGN} b", "Write - for minus"),
        ("0,004 * a", "decimals with a point"),
        ("2a", "character 2, a sign is missing"),
        ("raw digits * 2", "no arithmetic"),
        ("`raw digits * 2", "one at each end"),
        ("(a + 1", "missing bracket"),
        ("a // 2", "no arithmetic"),
        ("max(*a, 1)", "no arithmetic"),
        ("sqrt(a, a)", "takes 1, not 2"),
        ("mean(a)", "two values or more"),
        ("", "no arithmetic"),
        ("1 + 2", "at least one signal"),
        ("a+" * 30_000, "20000 characters"),
        ("-" * 3000 + "a", "nested 100 deep"),
        ("a" + "+a" * 1900, "nested 100 deep"),
        ("(" * 1000 + "a" + ")" * 1000, "no arithmetic|nested"),
    ],
    ids=lambda text: text[:12],
)
def test_anything_else_is_refused_with_its_place(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


@hypothesis_settings(max_examples=300)
@given(st.text("ab1.e +-*/(),`_", max_size=14))
def test_no_text_does_worse_than_be_refused(text):
    try:
        formula = parse(text)
    except ValueError:
        return
    assert not np.isinf(formula.value(dict.fromkeys(formula.names, np.array([2.0])))).any()


def site(formula, **signals):
    signals = {name: {"formula": given} if isinstance(given, str) else given for name, given in signals.items()}
    return {"channels": [{"response": "y", "learn_for": "10y"}], "signals": {"y": {"formula": formula}} | signals}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (site("a + 1", a="b", b="y"), "formula: it needs itself: . needs . needs . needs"),
        (site("y + 1"), "signal, y, formula: it needs itself"),
        (site("a", b="a"), 'no channel uses the signal "b"'),
        (site("s0", **{f"s{n}": f"s{n + 1} + s{n + 1}" for n in range(150)}), "may rest on 100 formulas"),
        (site("a", a={"formula": "b", "recalibration": [{"time": "2025-01-01", "formula": "c"}]}), "same signals"),
    ],
)
def test_formulas_that_cannot_work_are_refused_at_the_start(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings.model_validate(settings)


def hourly(count, later=0, seed=0):
    return Series(on(0) + later + HOUR * np.arange(count), np.random.default_rng(seed).normal(20, 1, count))


@pytest.mark.parametrize("later", [0, -4 * MINUTE, 4 * MINUTE])
def test_a_prism_is_joined_to_the_reference_of_its_own_round_or_to_none(later):
    prism, reference = hourly(50), hourly(50, later, seed=1)
    run = replayed(site("prism - reference"), {"prism": prism, "reference": reference[np.arange(50) != 30]})
    rounds = [turn for turn in range(0 if later == 0 else 2, 50) if turn != 30]
    rows = run.rows("y")[-len(rounds) :]
    np.testing.assert_allclose(rows.observed, (prism.values - reference.values)[rounds])
    np.testing.assert_array_equal(rows.times, prism.times[rounds] + max(later, 0))
    missing = run.monitor.set_aside['"y" not calculated: "reference" was missing or faulty']
    assert missing + len(run.rows("y").times) == 50


def test_a_slower_input_serves_while_it_is_fresh():
    gauge, thermometer = hourly(60), hourly(60, seed=1)[:40:6]
    rows = replayed(site("gauge + t"), {"gauge": gauge, "t": thermometer}).rows("y")
    hours = (rows.times - on(0)) // HOUR
    assert hours.tolist() == [0, *range(6, 46)]
    np.testing.assert_allclose(rows.observed, gauge.values[hours] + thermometer.values[np.minimum(hours // 6, 6)])


@pytest.mark.parametrize(("fault", "kind"), [(-127, "range"), (-9999, "range"), (np.nan, "silent")])
def test_a_failed_input_gives_no_reading_and_is_named(fault, kind):
    gauge, thermometer = hourly(200), hourly(200, seed=1)
    thermometer.values[100:] = fault
    run = replayed(
        site("part + gauge", part="0.01 * t"), {"gauge": gauge, "t": thermometer[np.isfinite(thermometer.values)]}
    )
    assert len(run.rows("y").times) == 100
    assert run.calls == [("raised", f"t-{kind}-1")]
    assert {alarm.incident for alarm in run.alarms} == {f"t-{kind}-1"}


def test_a_large_move_of_any_input_is_movement_and_no_sensor_fault():
    gauges = Gauges(2, 430)
    gauges.move(500, 420, ["g1"])
    channels = [
        {"response": "y", "drivers": ["air"], "learn_for": "400d"},
        {"response": "air", "drivers": ["g1"], "learn_for": "9y"},
    ]
    (alarm,) = replayed(site("g0 - g1") | {"channels": channels}, gauges.readings()).movement
    assert (alarm.kind, alarm.size) == ("step", pytest.approx(-500, abs=2))


def test_division_by_zero_is_counted():
    run = replayed(site("1 / a"), {"a": Series(on(0) + HOUR * np.arange(3), np.array([2.0, 0.0, 4.0]))})
    ((reason, count),) = run.monitor.set_aside.items()
    assert (run.rows("y").observed.tolist(), "division by zero" in reason, count) == ([0.5, 0.25], True, 1)


def recalibrated(response=None, driver=None):
    def signal(old, new):
        return {"formula": old, "recalibration": [{"time": to_datetime(on(450.5)), "formula": new}] if new else []}

    channel = {"response": "y", "drivers": ["t"], "learn_for": "400d"}
    return {"channels": [channel], "signals": {"y": signal("3 * g0", response), "t": signal("air", driver)}}


def test_a_recalibration_of_zero_and_scale_is_no_movement_and_hides_none():
    gauges = Gauges(1, 1000)
    gauges.move(2, 950)
    run = replayed(recalibrated(response="3.6 * g0 + 20"), gauges.readings())
    (alarm,) = run.alarms
    assert (alarm.onset, alarm.size) == (on(950), pytest.approx(7.2, rel=0.1))
    assert run.rows("y").observed[[450, 451]] == pytest.approx(gauges.columns["g0"][[450, 451]] * [3, 3.6] + [0, 20])
    assert [event.action.kind for event in run.events if isinstance(event, ActionTaken)] == ["recalibrate"]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_recalibrated_driver_moves_no_channel(is_replaced):
    gauges = Gauges(1)
    gauges.move(-25 * is_replaced, 451, ["air"])
    assert replayed(recalibrated(driver="air + 25"), gauges.readings()).movement == []


@pytest.mark.parametrize("changed", [{"response": "3 * g0 + 9"}, {"driver": "air + 25"}])
def test_a_recalibration_that_is_entered_late_neither_forgives_nor_makes_movement(changed):
    gauges = Gauges(1, 520)
    gauges.move(2, 455)
    halves = {name: series.split(on(460.5)) for name, series in gauges.readings().items()}
    monitor = Monitor(recalibrated())
    monitor.take({name: before for name, (before, _) in halves.items()})
    monitor.reconfigure(Settings.model_validate(recalibrated(**changed)))
    monitor.take({name: after for name, (_, after) in halves.items()})
    assert [(alarm.id, alarm.size) for alarm in monitor.alarms()] == [("y-movement-1", pytest.approx(6, rel=0.25))]


def test_another_formula_never_costs_a_model_unasked_and_a_further_recalibration_costs_none():
    monitor = replayed(recalibrated(), Gauges(1, 420).readings()).monitor
    changed = recalibrated()
    changed["signals"]["t"]["formula"] = "2 * air"
    with pytest.raises(StateError, match="the formula of t changed"):
        monitor.reconfigure(Settings.model_validate(changed))
    monitor.reconfigure(Settings.model_validate(recalibrated(response="g0")))
    assert monitor.learned("y")


def test_a_calculated_signal_takes_no_readings():
    with pytest.raises(ValueError, match="is calculated"):
        Monitor(site("a")).feed(on(0), {"y": 1})


def eventful():
    gauges = Gauges(2, 520)
    gauges.move(5, 480, ["g0"])
    gauges.lose(420, 430, ["g1"])
    gauges.lose(440, 441, ["air"])
    settings = recalibrated(driver="air + 5")
    settings["signals"]["y"] = {
        "formula": "g0 - g1",
        "recalibration": [{"time": "2025-04-02", "formula": "g0 - g1 + 9"}],
    }
    return settings, gauges.readings(apart=3 * MINUTE)


@hypothesis_settings(max_examples=6)
@given(st.sets(st.tuples(st.integers(398, 520), st.integers(0, 8)), min_size=5, max_size=25), st.booleans())
def test_cutting_and_restoring_anywhere_changes_nothing(cuts, restore):
    whole = replayed(*eventful())
    cut = replayed(*eventful(), [on(day) + minute * MINUTE for day, minute in cuts], restore)
    assert (whole.said, whole.monitor.set_aside) == (cut.said, cut.monitor.set_aside)
    assert [alarm.kind for alarm in whole.movement] == ["step"]
    np.testing.assert_allclose(whole.rows("y").predicted, cut.rows("y").predicted, atol=1e-6)


def test_live_readings_give_what_a_replay_does():
    run = live(*eventful(), since=on(410) - DAY // 2, delay=lambda name: MINUTE // 2 * (name == "g1"))
    whole = replayed(*eventful())
    np.testing.assert_array_equal(run.rows("y").observed, whole.rows("y").observed)
    assert [alarm.raised for alarm in run.movement] == [alarm.raised for alarm in whole.movement]


def test_no_calculated_reading_or_prediction_depends_on_a_later_round():
    settings, readings = eventful()
    whole = replayed(settings, readings).rows("y")
    early = replayed(settings, {name: series.split(on(470) + DAY // 2)[0] for name, series in readings.items()}).rows(
        "y"
    )
    assert np.isfinite(early.predicted).sum() > 50
    for figure in ("observed", "predicted"):
        np.testing.assert_allclose(getattr(early, figure), getattr(whole, figure)[: len(early.times)], atol=1e-9)
