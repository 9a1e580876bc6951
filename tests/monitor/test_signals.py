"""Signals as they come: angles, totals, blocks, changes of rate and of unit, and drivers that report on change."""

import json

import numpy as np
import pandas as pd
import pytest

from monitor import Flag, Monitor, Refitted, Series
from monitor.formulas.blocks import MOST_FOR_A_MEDIAN
from monitor.times import DAY, HOUR, MINUTE, SECOND
from tests.monitor.sites import live, on, replayed


def site(signals=None, learn="60d", **keys):
    return {
        "channels": [{"response": "y", "learn_for": learn, "model": {"hidden_units": 0}} | keys],
        "signals": signals or {},
    }


def weather(length, seed=0):
    """Hourly: the times, their days, the air, and noise."""
    rng, days = np.random.default_rng(seed), np.arange(length * 24) / 24
    slow = np.interp(days, np.arange(0, length + 3, 3), rng.normal(0, 3, len(np.arange(0, length + 3, 3))))
    air = 10 - 9 * np.cos(2 * np.pi * days / 365.25) - 4 * np.cos(2 * np.pi * (days - 0.12)) + slow
    return on(0) + HOUR * np.arange(len(days)), days, air, rng.normal(0, 0.1, len(days))


def lagged(values, hours):
    return pd.Series(values).ewm(alpha=-np.expm1(-1 / hours), adjust=False).mean().to_numpy()


def observed(settings, values, cuts=()):
    readings = {"y": Series(on(0) + HOUR * np.arange(len(values)), np.array(values, float))}
    return replayed(settings, readings, [on(0) + HOUR * hours for hours in cuts], restore=True).rows("y").observed


@pytest.mark.parametrize(("unit", "turn"), [("gon", 400), ("°", 360), ("rad", 2 * np.pi)])
def test_an_angle_is_taken_within_half_a_turn_of_its_first_reading(unit, turn):
    angles = np.array([0.01, -0.02, 0.03, -0.5])
    np.testing.assert_allclose(observed(site(unit=unit), angles % turn, [1, 3]), angles)
    np.testing.assert_allclose(observed(site({"y": {"wraps": 0}}, unit=unit), angles % turn), angles % turn)
    assert observed(site(unit=unit, datum=0.01), [turn - 1]) == pytest.approx([-1])
    assert observed(site(unit=unit), [-9999, 0.01, -9999, turn - 1]).tolist() == [-9999, 0.01, -9999, -1]


def test_a_running_total_gives_its_increments_through_a_reset_a_dropout_and_a_code():
    totals, increments = [50, 52, 0, 0, 53, -9999, 55, 40, 56, 1, 4, 0, 6], [0, 2, 0, 0, 1, -9999, 2, 0, 1, 1, 3, 0, 6]
    assert observed(site({"y": {"cumulative": True}}), totals, [3, 9]).tolist() == increments


def blocks(take):
    return site({"y": {"formula": "x", "every": "1min", "take": take}})


@pytest.mark.parametrize("take", ["mean", "median", "min", "max", "range", "std"])
def test_blocks_are_what_pandas_makes_of_the_readings_however_those_are_cut(take):
    rng = np.random.default_rng(0)
    fast = Series(on(0) + SECOND * np.arange(1201), 1e6 + rng.normal(size=1201))[np.r_[:290, 500:1201]]
    groups = pd.Series(fast.values - 1e6).groupby((fast.times // MINUTE + 1) * MINUTE)
    truth = (groups.max() - groups.min() if take == "range" else groups.agg(take) + 1e6 * (take != "std"))[:-1]
    cuts = rng.choice(fast.times, 12)
    for told in (replayed(blocks(take), {"x": fast}, cuts, restore=True), live(blocks(take), {"x": fast}, on(0))):
        assert told.rows("y").times.tolist() == truth.index.tolist()
        np.testing.assert_allclose(told.rows("y").observed, truth, atol=1e-8, rtol=0)


def test_a_block_of_a_hundred_readings_a_second_takes_bounded_room():
    monitor, rng = Monitor(site({"y": {"formula": "x", "every": "1h", "take": "median"}})), np.random.default_rng(0)
    for part in np.split(np.arange(300_000), 30):
        monitor.feed(on(0) + part * (SECOND // 100), {"x": rng.normal(5, 1, len(part))})
    assert len(json.dumps(monitor.save())) < 15 * MOST_FOR_A_MEDIAN
    assert monitor.feed(on(0) + HOUR, {"x": 0.0})[-1].observed == pytest.approx([5], abs=0.1)


def test_a_driver_that_changes_its_unit_is_blamed_until_it_is_put_right():
    times, days, air, noise = weather(130)
    readings = {"y": Series(times, 0.3 * air + noise + 3 * (days > 120))}
    readings["air"] = Series(times, np.where((days >= 90) & (days < 100), 1.8 * air + 32, air))
    told = replayed(site(drivers=["air"]), readings)
    leap = next(alarm for alarm in told.alarms if alarm.kind == "leap")
    assert (leap.category, leap.onset, leap.cleared < on(110)) == ("sensor", on(90), True)
    assert [(alarm.raised > on(120), round(alarm.size)) for alarm in told.movement] == [(True, 3)]
    assert replayed(site(drivers=["air"]), readings, map(on, (90, 90.05, 95, 100.2)), restore=True).said == told.said


def test_what_moved_while_a_driver_had_leapt_is_found_once_that_is_back():
    times, days, air, noise = weather(100)
    readings = {
        "y": Series(times, 0.3 * air + noise + 3 * (days > 90.5)),
        "air": Series(times, air + 25 * (days // 1 == 90)),
    }
    assert [alarm.kind for alarm in replayed(site(drivers=["air"]), readings).alarms if not alarm.cleared] == ["step"]


def test_a_driver_that_leaps_with_the_structure_is_not():
    times, days, air, noise = weather(100)
    air += 8 * (days >= 90)
    assert (
        replayed(site(drivers=["air"]), {"y": Series(times, 0.3 * air + noise), "air": Series(times, air)}).alarms == []
    )


@pytest.mark.parametrize("step", [0, 8])
@pytest.mark.parametrize(("before", "after", "length"), [(1, 4, 120), (1, 24, 120), (24, 1, 420)])
def test_a_change_of_rate_is_no_movement_and_hides_none_that_comes_later(before, after, length, step):
    times, days, air, noise = weather(length + 40)
    kept = (np.arange(len(days)) - 14) % np.where(days < length, before, after) == 0
    moved = 0.4 * lagged(air, 6) + noise + step * (days >= length + 25)
    given = (
        site(drivers=["air"], learn=f"{length - 30}d"),
        {"y": Series(times, moved)[kept], "air": Series(times, air)[kept]},
    )
    told = replayed(*given)
    assert [(alarm.raised > on(length + 25), alarm.size) for alarm in told.movement] == [
        (True, pytest.approx(8, abs=1))
    ] * bool(step)
    assert "blind" not in {alarm.kind for alarm in told.alarms}
    assert any(on(length) < event.time < on(length + 30) for event in told.events if isinstance(event, Refitted))
    if step:
        assert replayed(*given, [on(length + later) for later in (0.1, 1, 3, 7.2, 9)]).said == told.said


def test_a_driver_that_reports_on_change_holds_its_value_and_hides_no_step():
    times, days, air, noise = weather(200)
    level, kept = lagged(lagged(air, 48), 48), [0]
    for row in range(len(level)):
        kept += [row] if abs(level[row] - level[kept[-1]]) >= 0.1 else []
    readings = {
        "y": Series(times, 0.5 * level + noise + 2 * (days >= 180)),
        "level": Series(times, level)[np.array(kept)],
    }
    told = replayed(site(drivers=["level"], learn="120d"), readings)
    assert [(alarm.category, alarm.raised - on(180) < DAY) for alarm in told.alarms if alarm.raised > on(30)] == [
        ("movement", True)
    ]
    assert np.mean(told.rows("y").flags[24 * 120 :] == Flag.DRIVER_IN_DOUBT) < 0.01
    assert (
        replayed(site(drivers=["level"], learn="120d"), readings, map(on, (3, 9.5, 150)), restore=True).said
        == told.said
    )


def test_a_driver_that_was_constant_in_the_baseline_explains_nothing_away():
    times, days, air, noise = weather(120)
    depth = np.clip(days - 70, 0, 10)
    readings = {
        "y": Series(times, 0.3 * air - 0.5 * depth + noise),
        "air": Series(times, air),
        "depth": Series(times, depth),
    }
    told = replayed(site(drivers=["depth", "air"]), readings)
    assert told.movement[-1].size == pytest.approx(-5, abs=0.5)
    assert any("depth was constant" in note for note in told.monitor.learned("y").notes("mm"))
