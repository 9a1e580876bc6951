"""Limits from the first reading, and stages of works."""

import json

import numpy as np
import pytest

from monitor import Action, ActionTaken, Monitor, Series, Settings
from monitor.times import DAY, HOUR, to_datetime
from tests.monitor.sites import live, on, replayed

ALL = {
    "movement": {"amber": 5, "red": 15},
    "change": [{"over": "1d", "red": 5}, {"over": "7d", "amber": 5}],
    "departure": {"red": 5},
    "rate": {"red": "2 mm/d"},
}
STAGES = {"one": {"expected": -3}, "two": {"expected": -7, "limits": {"movement": {"red": 9.5}}}}


class Point:
    """Noise of 0.3 mm on a level of 200, and `thermal` mm a kelvin."""

    def __init__(self, length, hours=4, thermal=0.0, seed=0):
        rng, self.days = np.random.default_rng(seed), np.arange(0, length, hours / 24)
        weather = np.interp(self.days, np.arange(0, length + 3, 3), rng.normal(0, 3, len(np.arange(0, length + 3, 3))))
        self.air = 8 + 0.1 * self.days + 4 * np.sin(2 * np.pi * self.days) + weather
        self.tip, self.drivers = 200 + thermal * self.air + rng.normal(0, 0.3, len(self.days)), ["air"] * bool(thermal)

    def ramp(self, size, first, last):
        self.tip += size * np.clip((self.days - first) / (last - first), 0, 1)
        return self

    def given(self, learn="60d", actions=(), dates=None, **keys):
        channel = {"response": "tip", "drivers": self.drivers, "learn_for": learn, "model": {"hidden_units": 0}} | keys
        stages = [{"name": name, "from": day and to_datetime(on(day))} for name, day in (dates or {}).items()]
        times, columns = on(0) + np.round(self.days * 24).astype(int) * HOUR, {"tip": self.tip, "air": self.air}
        readings = {name: Series(times, columns[name]) for name in ("tip", *self.drivers)}
        return {"channels": [channel], "stages": stages, "actions": actions}, readings

    def run(self, **keys):
        return replayed(*self.given(**keys))


def did(kind, day, target="tip"):
    return Action(kind=kind, target=target, time=to_datetime(on(day)), by="me", reason="why")


def day_of(time):
    return (time - on(0)) / DAY


@pytest.mark.parametrize("thermal", [0, 0.5])
@pytest.mark.parametrize("kind", ALL)
def test_a_slide_from_the_first_reading_is_red_within_four_days(kind, thermal):
    told = Point(6, thermal=thermal).ramp(100, 0, 10).run(limits={kind: ALL[kind]})
    red = next(change for change in told.changes if change.alarm.level == "red")
    assert (red.alarm.limit, red.calls, day_of(red.time) < 4) == (kind, True, True)


def test_the_rate_that_is_told_while_learning_is_the_true_one():
    (alarm,) = Point(20, thermal=0.5).ramp(60, 0, 20).run(limits={"rate": ALL["rate"]}).movement
    assert alarm.rate / 365.25 == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("hours", [1, 24, 168])
@pytest.mark.parametrize("row", [0, 2, 7, 80])
def test_one_spike_passes_only_the_peak(hours, row):
    point = Point(100 * hours / 24, hours)
    point.tip[row] += 50
    (alarm,) = point.run(learn=f"{40 * hours}h", limits=ALL | {"peak": {"red": [0, 225]}}).movement
    assert (alarm.limit, alarm.level, alarm.raised) == ("peak", "red", on(0) + row * hours * HOUR)


@pytest.mark.parametrize("seed", range(4))
def test_weather_passes_no_limit_on_the_departure_or_the_rate_while_it_learns(seed):
    limits = {"departure": {"amber": 3}, "rate": {"amber": 20}}
    assert Point(59, thermal=1.5, seed=seed).run(limits=limits).movement == []


def test_a_step_in_the_baseline_past_the_limit_stands_until_it_is_accepted():
    point, keys = Point(60, thermal=1.0).ramp(10, 12, 12.01), {"learn": "30d", "limits": {"departure": {"red": 5}}}
    (alarm,) = point.run(**keys).movement
    assert (alarm.level, alarm.cleared, 12 < day_of(alarm.raised) < 14) == ("red", None, True)
    assert alarm.size == pytest.approx(10, abs=min(2 * alarm.size_error, 3))
    assert [alarm.ending for alarm in point.run(actions=[did("rebaseline", 45)], **keys).movement] == ["accepted"]


def test_a_failure_is_forecast_while_it_learns():
    point = Point(39.5, hours=2)
    point.tip += -30 * np.log(1 - point.days / 40)
    told = point.run()
    forecasts = [change for change in told.changes if change.alarm.failure]
    assert day_of(forecasts[0].time) < 37
    assert (told.movement[0].level, day_of(told.movement[0].failure)) == ("red", pytest.approx(40, abs=0.5))


def test_the_movement_is_from_the_datum_and_loses_the_weather_once_there_is_a_model():
    point = Point(60, thermal=1.0).ramp(-4, 40, 45)
    told = point.run(learn="30d")
    moved, datum = told.rows("tip").movement, np.median(point.tip[:5])
    np.testing.assert_allclose(moved[4:180], point.tip[4:180] - datum)
    assert (moved[190:230].mean(), moved[-50:].mean()) == (pytest.approx(0, abs=0.5), pytest.approx(-4, abs=0.5))
    assert told.monitor.status()[0].movement == pytest.approx(-4, abs=0.8)
    assert Point(2).run(datum=190).rows("tip").movement[0] == pytest.approx(10, abs=1)


@pytest.mark.parametrize("day", [10, 45])
def test_a_new_sensor_passes_no_limit_and_keeps_the_movement(day):
    point = Point(60).ramp(3, 5, 8).ramp(-80, day - 0.02, day - 0.01)
    told = point.run(learn="30d", limits=ALL, model={"trend": False}, actions=[did("rezero", day - 0.05)])
    assert (told.movement, told.rows("tip").movement[-50:].mean()) == ([], pytest.approx(3, abs=0.8))


def test_movement_that_was_accepted_in_the_baseline_still_counts_from_the_datum():
    point = Point(50).ramp(10, 12, 12.01)
    told = point.run(learn="30d", limits={"movement": {"red": 5}}, actions=[did("rebaseline", 12.1)])
    assert [alarm.cleared for alarm in told.movement] == [None]
    np.testing.assert_allclose(told.rows("tip").movement[100:], 10, atol=1.5)


def test_the_early_limits_go_on_after_movement_is_accepted():
    told = Point(25).ramp(15, 20, 25).run(limits={"departure": {"red": 5}}, actions=[did("rebaseline", 15)])
    assert 21 < day_of(told.movement[0].raised) < 23


@pytest.mark.parametrize(
    "keys",
    [
        {"learn_from": to_datetime(on(40))},
        {"actions": [did("relearn", 75).model_copy(update={"start": to_datetime(on(50))})]},
        {"datum": 210},
    ],
)
def test_a_fit_on_warmer_weather_leaves_the_movement_as_it_is(keys):
    moved = Point(120, thermal=1.0).run(learn="30d", **keys).rows("tip").movement
    assert moved[-60:].mean() == pytest.approx(moved[190:230].mean() if "datum" in keys else 0, abs=1)


def test_a_new_sensor_loses_none_of_a_slide():
    weekly = Point(140, hours=168).ramp(40, 0, 140).ramp(50, 60, 61).run(learn="2y", actions=[did("rezero", 60)])
    assert weekly.rows("tip").movement[-1] == pytest.approx(2 * 18, abs=2)
    told = Point(60).ramp(25, 35, 60).run(learn="30d", limits={"change": ALL["change"]}, actions=[did("rezero", 52)])
    assert [alarm.cleared for alarm in told.movement if alarm.limit] == [None]


def test_a_reading_by_hand_is_borne_out_by_one_that_is_taken_again_at_once():
    times, values = on(0) + np.append(7 * DAY * np.arange(6), 35 * DAY + HOUR), np.array([5.7] * 5 + [8, 8])
    told = replayed(
        {"channels": [{"response": "tip", "limits": {"movement": {"red": 1}}}]}, {"tip": Series(times, values)}
    )
    assert [alarm.raised for alarm in told.movement] == [times[-1]]


def test_a_far_larger_peak_calls_again():
    point = Point(5)
    point.tip[[10, 12, 14]] = 230, 226, 300
    told = point.run(limits={"peak": {"red": [0, 225]}})
    assert [(change.change, "300" in change.alarm.message) for change in told.changes][:2] == [
        ("raised", False),
        ("worsened", True),
    ]


def staged(*ramps, **keys):
    point = Point(80, thermal=0.1)
    for ramp in ramps:
        point.ramp(*ramp)
    return point.given(**{"learn": "14d", "stages": STAGES, "dates": {"one": 20, "two": 40}} | keys)


def test_designed_movement_calls_nobody_is_predicted_and_stays_irreversible():
    told = replayed(*staged((-2.6, 20, 26), (-4, 47, 53), limits={"movement": {"red": 5}, "departure": {"amber": 2}}))
    rows, (status,) = told.rows("tip")[-30:], told.monitor.status()
    assert (told.movement, status.stage, status.designed) == ([], "two", -7)
    assert (rows.irreversible.mean(), rows.departure.mean()) == (
        pytest.approx(-6.6, abs=0.4),
        pytest.approx(0, abs=0.3),
    )
    assert status.departure == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize(("further", "excess"), [(-9, -5), (6, 6)])
def test_movement_beyond_the_design_or_against_it_calls_with_the_excess(further, excess):
    first, *_ = alarms = [
        alarm for alarm in replayed(*staged((-3, 20, 26), (further, 47, 53))).movement if alarm.family == "movement"
    ]
    alarm = alarms[-1]
    assert day_of(first.raised) > 47
    assert (alarm.size, alarm.cleared) == (pytest.approx(excess, abs=0.6), None)
    assert "the design" in alarm.message


def test_works_that_begin_in_the_baseline_end_it():
    stages = {"one": {"expected": -10}}
    told = replayed(*staged((-10, 5, 12), (-5, 40, 42), learn="20d", stages=stages, dates={"one": 5}))
    assert (day_of(told.movement[0].raised) > 40, told.movement[-1].size) == (True, pytest.approx(-5, abs=1))


def test_a_stage_without_a_date_waits_for_a_person():
    dates, ramps = {"one": 20, "two": None}, ((-3, 20, 26), (-4, 47, 53))
    assert replayed(*staged(*ramps, dates=dates)).movement
    told = replayed(*staged(*ramps, dates=dates, actions=[did("stage", 45, "two")]))
    assert told.movement == []
    assert (
        "two begins. The design allows -7 mm in all"
        in [event for event in told.events if isinstance(event, ActionTaken)][-1].message
    )
    with pytest.raises(ValueError, match="has begun already"):
        told.monitor.act(did("stage", 81, "two"))


def test_an_excess_that_was_accepted_calls_again_only_if_it_grows():
    told = replayed(
        *staged((-8, 20, 26), (-4, 60, 62), dates={"one": 20, "two": None}, actions=[did("rebaseline", 35)])
    )
    assert [(alarm.ending, round(alarm.size)) for alarm in told.movement] == [("accepted", -5), (None, -4)]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"stages": {"on": {}}}, 'no \\[\\[stage\\]\\] is named "on". Did you mean "one"'),
        ({"limits": {"change": [{"over": "1d", "red": 1}, {"over": "24h", "red": 2}]}}, "a time of its own"),
        ({"actions": [did("stage", 3, "three")]}, 'no stage is named "three"'),
    ],
)
def test_wrong_stages_and_limits_are_refused_by_name(keys, words):
    with pytest.raises(ValueError, match=words):
        Settings.model_validate(staged(**keys)[0])


def eventful():
    settings, readings = staged(
        (8, 5, 5.1), (-8, 9, 9.1), (-6, 20, 26), (-14, 47, 50), limits=ALL | {"peak": {"red": 230}}
    )
    readings["tip"].values[50::97] += 40
    return settings | {"actions": [did("rezero", 11), did("rebaseline", 60)]}, readings


@pytest.mark.parametrize("seed", range(3))
def test_cutting_and_restoring_anywhere_changes_nothing(seed):
    whole, days = replayed(*eventful()), np.random.default_rng(seed).uniform(0, [2] * 4 + [15] * 4 + [80] * 8)
    cut = replayed(*eventful(), map(on, days), restore=True)
    assert {alarm.family for alarm in whole.movement} == {"peak", "datum", "change1d", "change7d", "movement"}
    assert cut.said == whole.said
    for name in ("movement", "predicted", "irreversible"):
        np.testing.assert_allclose(getattr(cut.rows("tip"), name), getattr(whole.rows("tip"), name), atol=1e-6)


def test_on_a_clock_it_raises_what_a_replay_does():
    def raised(told):
        return sorted((alarm.id, alarm.raised, alarm.peak_level) for alarm in told.movement)

    assert raised(live(*eventful(), since=on(0))) == raised(replayed(*eventful()))


def test_no_verdict_depends_on_a_later_reading():
    settings, readings = eventful()
    said = replayed(settings, readings).said
    for day in (5.5, 23, 49):
        changed = readings | {
            "tip": Series(readings["tip"].times, readings["tip"].values + 30 * (readings["tip"].times > on(day)))
        }
        assert [said for said in replayed(settings, changed).said if said[0] <= on(day)] == [
            item for item in said if item[0] <= on(day)
        ]


def test_the_state_of_limits_is_bounded_while_it_learns():
    def size(length):
        saved = Point(length, hours=1).run(learn="2y", limits=ALL).monitor.save()[1]["channel"]
        return len(json.dumps(saved["triggers"]))

    assert size(400) < 1.3 * size(50)


def test_a_limit_that_is_taken_away_ends_its_alarm():
    point = Point(10).ramp(20, 2, 3)
    monitor = point.run(limits={"movement": ALL["movement"]}).monitor
    assert len(monitor.alarms()) == 1
    monitor.reconfigure(Monitor(point.given()[0]).settings)
    assert monitor.alarms() == []
