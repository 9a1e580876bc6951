"""Points and profiles, against the movement that was planted in their signals."""

import re

import numpy as np
import pytest
from pydantic import ValidationError

from monitor import Series, Settings
from monitor.times import DAY, to_datetime
from tests.monitor.sites import live, on, replayed

DAYS = np.arange(0, 100, 0.5)
TIMES = on(0) + (DAYS * DAY).astype(np.int64)
LEARNS = {"learn_until": to_datetime(on(60))}
GRID = {"e": 2_512_340.2, "n": 5_412_345.7, "h": 231.4}


def point(**keys):
    return {"points": [{"name": "p", "east": "e", "north": "n", "up": "h", "unit": "m"} | LEARNS | keys]}


def prism(*moved, noise=0.2):
    rng = np.random.default_rng(0)
    parts = zip(GRID.items(), moved, strict=True)
    return {name: Series(TIMES, at + (mm + rng.normal(0, noise, len(DAYS))) / 1000) for (name, at), mm in parts}


def step(size, day=80):
    return size * (day <= DAYS)


def test_coordinates_in_the_millions_keep_their_micrometres():
    ramp = 0.013 * np.maximum(DAYS - 5, 0)
    told = replayed(point(learn_until=to_datetime(on(200))), prism(ramp, -ramp, 0, noise=0))
    assert told.rows("p.north").observed == pytest.approx(-ramp, abs=2e-6)
    assert told.monitor.datum_of("p.east") == GRID["e"]


def test_a_blunder_among_the_first_readings_is_not_the_datum():
    readings = prism(0, 0, 0)
    readings["e"].values[0] += 3
    assert abs(np.median(replayed(point(), readings).rows("p.east").observed)) < 0.3


def test_a_datum_that_is_given_is_the_origin_and_the_position():
    told = replayed(point(datum=[GRID["e"] - 0.004, GRID["n"], GRID["h"]]), prism(0, 0, 0))
    assert np.median(told.rows("p.east").movement) == pytest.approx(4, abs=0.1)
    assert told.monitor.settings.channels[2].position == (GRID["e"] - 0.004, GRID["n"])


@pytest.mark.parametrize(
    "limits",
    [
        {"movement": {"amber": 9}},
        {"departure": {"amber": 9}},
        {"value": {"amber": [-9, 8.9]}},
        {"change": [{"over": "7d", "amber": 9}]},
    ],
)
def test_a_limit_that_no_axis_passes_holds_for_the_resultant(limits):
    told = replayed(point(limits=limits), prism(step(6), step(8), 0))
    (amber,) = [alarm for alarm in told.movement if alarm.peak_level == "amber"]
    assert (amber.channel, amber.limit, amber.limit_value) == ("p.north", *limits, 9)
    assert len({alarm.incident for alarm in told.movement}) == 1
    assert [change for change, _ in told.calls].count("raised") == 1
    for change in (change for change in told.changes if change.change == "raised"):
        assert "mm towards the north-east, level." in change.alarm.message
    assert not [
        alarm
        for alarm in replayed(point(limits=limits), prism(step(4), step(6), 0)).movement
        if alarm.level != "yellow"
    ]


def test_the_resultant_is_of_the_movement_without_the_weather():
    air = 10 * np.sin(DAYS / 3) + np.random.default_rng(1).normal(0, 2, len(DAYS))
    stage = {"stages": {"watch": {"limits": {"movement": {"amber": 3}}}}, "drivers": ["air"]}
    settings = point(**stage) | {"stages": [{"name": "watch", "from": to_datetime(on(65))}]}
    assert not replayed(settings, prism(0.3 * air, 0.3 * air, 0) | {"air": Series(TIMES, air)}).movement
    moved = prism(0.3 * air + step(2.5), 0.3 * air + step(2.5), 0) | {"air": Series(TIMES, air)}
    assert [alarm.family for alarm in replayed(settings, moved).movement if alarm.level == "amber"] == [
        "resultant-datum"
    ]


def test_a_later_move_on_another_axis_joins_the_incident_and_still_calls():
    told = replayed(point(), prism(step(9, 70), 0, step(-4, 90)))
    assert told.calls == [("raised", "p.east-movement-1"), ("raised", "p.up-movement-1")]
    assert {alarm.incident for alarm in told.movement} == {"p.east-movement-1"}


def test_a_resultants_alarm_ends_with_its_limit():
    monitor = replayed(point(limits={"movement": {"amber": 9}}), prism(step(6), step(8), 0)).monitor
    monitor.reconfigure(Settings.model_validate(point()))
    assert {alarm.level for alarm in monitor.alarms()} == {"yellow"}


def test_a_point_is_accepted_as_one():
    action = {"kind": "rebaseline", "target": "p", "time": to_datetime(on(90)), "by": "me", "reason": "seen"}
    told = replayed(point() | {"actions": [action]}, prism(step(6), step(8), 0))
    assert [alarm.ending for alarm in told.movement] == ["accepted"] * 2


def string():
    rng, names = np.random.default_rng(0), [f"s{index}" for index in range(6)]
    tilts = {name: rng.uniform(-9, 9) + rng.normal(0, 0.02, len(DAYS)) for name in names}
    tilts["s1"] += step(3, 85)
    tilts["s3"][(DAYS > 70) & (DAYS < 95)] = np.nan
    settings = {"profiles": [{"name": "ipi", "signals": names, "at": [-10, -8, -6, -4, -2, 0], "segment": 2} | LEARNS]}
    return settings, {name: Series(TIMES, column)[np.isfinite(column)] for name, column in tilts.items()}


def test_a_failed_segment_is_told_and_those_above_it_stay_watched():
    told = replayed(*string())
    (failed,) = [alarm for alarm in told.alarms if alarm.channel == "s3"]
    assert "the segment of ipi at -4 m. The stations beyond it go on with its last sound reading" in failed.message
    assert {alarm.incident for alarm in told.alarms if alarm.category != "movement"} == {failed.id}
    (top,) = [
        change.alarm for change in told.changes if change.alarm.id == "ipi.0-movement-1" and change.change == "raised"
    ]
    assert (top.raised < on(88), top.size) == (True, pytest.approx(6, abs=0.3))
    assert re.search(r"a shear zone, with \+(5.9|6.0|6.1) mm between -10 and -8 m", top.message)
    assert np.median(told.rows("ipi.-10").observed[-20:]) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("shape", ["point", "profile"])
def test_cuts_restores_and_a_clock_change_nothing(shape):
    limits = {"movement": {"amber": 9}, "change": [{"over": "3d", "red": 9}]}
    settings, readings = (point(limits=limits), prism(step(6), step(8), 0)) if shape == "point" else string()
    whole, cuts = replayed(settings, readings), [on(day) for day in (0.7, 1.2, 33, 80.2, 81.1, 85.7, 86.2, 96)]
    assert replayed(settings, readings, cuts, restore=True).said == whole.said
    if shape == "point":
        assert live(settings, readings, on(78)).calls == whole.calls


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (point(unit="furlong"), "cannot be turned into mm"),
        (point(north="e"), "a signal of its own"),
        (point(datum=[1, 2]), "one coordinate for each"),
        (point(stages={"dig": {"expected": -7}}), "along which axis"),
        (point(name="e"), "named twice"),
        ({"profiles": [{"name": "a", "signals": ["x", "y"], "at": [1]}]}, "one number for each"),
        ({"profiles": [{"name": "a", "signals": ["x", "y", "z"], "at": [1, 3, 2]}]}, "rise or fall"),
    ],
)
def test_what_is_ambiguous_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings.model_validate(settings)
