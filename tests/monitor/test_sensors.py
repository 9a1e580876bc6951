import numpy as np
import pytest

from monitor import Flag, Monitor
from monitor.times import DAY, HOUR
from tests.monitor.structure import Run, at, record, settings, watch

RNG = np.random.default_rng


@pytest.mark.parametrize(
    ("signal", "kind", "fault"),
    [
        ("deflection", "silent", lambda values: np.nan),
        ("deflection", "stuck", lambda values: values[0]),
        ("deflection", "range", lambda values: -9999),
        ("deflection", "noise", lambda values: values + RNG(0).normal(0, 4, len(values))),
        ("t_top", "silent", lambda values: np.nan),
        ("t_top", "stuck", lambda values: values[0]),
        ("t_top", "range", lambda values: -127),
        ("t_top", "range", lambda values: 85),
        ("t_bottom", "range", lambda values: 6553.6 - np.abs(values)),
        ("t_bottom", "noise", lambda values: values + RNG(0).normal(0, 12, len(values))),
    ],
)
@pytest.mark.parametrize("day", [30, 170])
def test_each_sensor_fault_raises_its_own_alarm_and_no_movement(signal, kind, fault, day):
    def change(days, columns):
        rows = (days >= day) & (days < day + 20)
        columns[signal][rows] = fault(columns[signal][rows])

    run, owner = watch(day + 80, change), signal.replace("deflection", "tip")
    (alarm,) = [alarm for alarm in run.alarms if alarm.channel == owner and alarm.category == "sensor"]
    assert alarm.kind == kind
    # Noise shows only over several readings, and its first may pass for movement.
    assert [alarm for alarm in run.movement if kind != "noise" or alarm.onset > at(day + 2) or not alarm.cleared] == []
    assert at(day) <= alarm.raised < at(day + 20) <= alarm.cleared
    after = run.rows.times > at(day + 23)
    assert np.sqrt(np.nanmean(run.rows.departure[after] ** 2)) < 0.8


def test_one_reading_of_85_at_boot_stays_out_of_the_lags():
    def change(days, columns):
        columns["t_top"][100] = 85

    run = watch(40, change)
    assert (run.rows.flags[100], [alarm.kind for alarm in run.alarms]) == (Flag.DRIVER_IN_DOUBT, ["range"])
    assert np.abs(run.rows.predicted - watch(40).rows.predicted)[104:].max() < 0.3


def test_a_channel_whose_driver_has_failed_is_blind_and_not_healthy():
    def change(days, columns):
        columns["t_top"][days > 20] = np.nan

    run = watch(30, change)
    assert run.monitor.status()[0].state == "blind"
    rows = run.rows[np.flatnonzero(run.rows.times > at(21))]
    assert (rows.flags == Flag.DRIVER_IN_DOUBT).all()
    assert np.mean(np.abs(rows.departure) < 1.96 * rows.sigma) > 0.9
    assert [(alarm.kind, alarm.level) for alarm in run.alarms] == [("silent", "yellow"), ("blind", "amber")]
    assert "one of t_top and t_bottom is silent" in run.alarms[1].message


def test_a_range_from_the_settings_holds():
    run = watch(40, lambda days, _: 500.0 * ((days > 10) & (days < 12)), signals={"deflection": {"range": [-50, 50]}})
    assert [(alarm.category, alarm.kind) for alarm in run.alarms] == [("sensor", "range")]


def test_a_coarse_sensor_that_rightly_repeats_is_not_stuck():
    times = at(-120) + HOUR * np.arange(300 * 24)
    days = (times - at(0)) / DAY
    level = 200 + 3 * np.sin(days / 20)
    columns = {"level": level.round(1), "deflection": (2 * level + RNG(1).normal(0, 0.01, len(days))).round(1)}
    assert np.mean(np.diff(columns["level"]) == 0) > 0.9
    monitor = Monitor(settings(drivers=["level"]))
    assert Run(monitor, monitor.feed(times, columns) + monitor.finish()).alarms == []


def test_a_gauge_that_moves_by_less_than_its_resolution_alarms_only_for_more():
    times, _, columns = record(-90, 200)
    coarse = 0.004 * columns["t_bottom"] + RNG(5).normal(0, 0.005, len(times))
    columns["deflection"], monitor = (
        (coarse + 0.4 * (times > at(170))).round(1),
        Monitor(settings(drivers=["t_top", "t_bottom"])),
    )
    (alarm,) = Run(monitor, monitor.feed(times, columns) + monitor.finish()).movement
    assert at(170) < alarm.raised < at(172)


def test_a_driver_that_slows_down_is_not_held_for_longer_than_in_the_baseline():
    def change(days, columns):
        columns["t_top"][(days > 150) & (np.arange(len(days)) % 3 > 0)] = np.nan

    run = watch(230, change)
    assert (run.rows.flags[-60:] == Flag.DRIVER_IN_DOUBT).all()
    assert run.movement == []


def test_a_storm_is_no_fault_of_the_rain_gauge():
    times, rng = at(-60) + HOUR * np.arange(80 * 24), RNG(4)
    rain = rng.exponential(1.5, len(times)) * (rng.random(len(times)) < 0.1)
    rain[1600:1604] = 45, 60, 55, 50
    monitor = Monitor(settings(drivers=["rain"]))
    run = Run(monitor, monitor.feed(times, {"rain": rain, "deflection": 0.05 * rain + rng.normal(0, 0.1, len(times))}))
    assert (run.alarms, run.rows.flags[1601]) == ([], Flag.NOVEL)


def test_nights_and_weekends_without_readings_become_a_habit():
    hours = np.arange(120 * 24)
    times = at(-200) + HOUR * hours[(hours % 24 < 9) & (hours // 24 % 7 < 5)]
    monitor = Monitor(settings(drivers=[]))
    assert 1 <= len(Run(monitor, monitor.feed(times, {"deflection": RNG(2).normal(size=len(times))})).alarms) <= 5


@pytest.mark.parametrize("seed", range(8))
def test_dropouts_at_any_hour_are_no_habit_so_the_sensor_stays_patchy(seed):
    rng, hours = RNG(seed), np.arange(200 * 24)
    for start in rng.uniform(10 * 24, 200 * 24, 80):
        hours = hours[(hours < start) | (hours > start + min(rng.exponential(12), 48))]
    monitor = Monitor(settings(drivers=[]))
    alarms = Run(monitor, monitor.feed(at(-300) + HOUR * hours, {"deflection": rng.normal(size=len(hours))})).alarms
    assert [(alarm.kind, alarm.cleared is None) for alarm in alarms] == [("silent", False), ("patchy", True)]


def test_weekly_readings_after_a_spell_of_daily_ones_are_no_silence():
    times = at(-900) + DAY * np.cumsum([7] * 40 + [1] * 40 + [7] * 10)
    monitor = Monitor(settings(drivers=[]))
    assert Run(monitor, monitor.feed(times, {"deflection": RNG(2).normal(size=90)})).alarms == []


def test_a_limit_on_the_value_works_while_learning_and_without_drivers():
    times, days, columns = record(-30, -10)
    columns["deflection"] += 40 * (days > -25) + 40 * (days > -22) - 80 * (days > -18)
    monitor = Monitor(settings(limits={"value": {"amber": [-30, 25], "red": [-60, 60]}}))
    run = Run(monitor, monitor.feed(times, {"deflection": columns["deflection"]}) + monitor.finish())
    assert run.calls() == [("raised", "amber"), ("worsened", "red"), ("cleared", "red")]
    assert run.movement[0].kind == "limit"


def test_a_value_that_hovers_at_its_limit_is_one_alarm():
    times = at(-40) + HOUR * np.arange(600)
    monitor = Monitor(settings(drivers=[], limits={"value": {"amber": 10}}))
    run = Run(monitor, monitor.feed(times, {"deflection": 10 + RNG(3).normal(0, 0.2, 600)}))
    assert run.calls() == [("raised", "amber")]


@pytest.mark.parametrize(("slip", "found_by"), [(910, 914), (853, 905)], ids=["once it is believed", "before that"])
def test_a_reservoir_that_really_stands_still_does_not_blind_the_watch(slip, found_by):
    days, rng = np.arange(1000.0), RNG(0)
    level = (225 + 8 * np.sin(days / 40) + rng.normal(0, 0.3, 1000)).round(2)
    level[850:950] = level[850]
    times, monitor = at(-730) + DAY * np.arange(1000), Monitor(settings(drivers=["level"]))
    columns = {"level": level, "deflection": 0.9 * level + rng.normal(0, 0.2, 1000) + 4 * (days >= slip)}
    assert times[slip] <= Run(monitor, monitor.feed(times, columns)).movement[0].raised <= times[found_by]


@pytest.mark.parametrize("day", range(100, 160, 10))
def test_a_thermometer_that_sticks_on_a_calm_night_is_not_believed(day):
    def change(days, columns):
        columns["t_top"][days >= day - 0.2] = columns["t_top"][days >= day - 0.2][0]

    assert watch(day + 20, change).movement == []


def test_a_large_movement_is_found_while_a_driver_is_missing():
    def change(days, columns):
        columns["t_top"][days > 20] = np.nan
        return 400 * (days > 25)

    assert at(25) < watch(30, change).movement[0].raised < at(26)


@pytest.mark.parametrize(("signal", "value"), [("deflection", np.nan), ("t_top", -127)])
def test_a_patchy_sensor_is_one_alarm_and_its_death_is_told(signal, value):
    lost = [10, 17, 30, 36, 45, 62, 75, 90]

    def change(days, columns):
        columns[signal][np.isin(days // 1, lost) | (days > 100)] = value

    def sensor_alarms(last):
        return [alarm for alarm in watch(last, change).alarms if alarm.category == "sensor"]

    _, patchy, dead = sensor_alarms(106)
    assert (patchy.kind, patchy.cleared, dead.cleared, len(sensor_alarms(100))) == ("patchy", None, None, 2)
    assert f"it has failed {len(lost) + 1} times since" in patchy.message
    assert at(102) < dead.raised < at(104)


def test_a_patchy_sensor_that_has_been_mended_clears():
    def change(days, columns):
        columns["deflection"][(days > 10) & (days < 30) & (days % 4 < 1)] = np.nan

    assert [(alarm.kind, alarm.cleared is None) for alarm in watch(70, change).alarms] == [
        ("silent", False),
        ("patchy", False),
    ]


@pytest.mark.parametrize(("step", "expected"), [(0, [("amber", 7)]), (6, [("amber", 1), ("red", 7)])])
def test_blindness_that_lasts_rises_in_level_and_sooner_under_a_movement_alarm(step, expected):
    def change(days, columns):
        columns["deflection"][days > 30] = np.nan
        return step * (days > 10)

    changes = [change for change in watch(60, change).changes if change.alarm.kind == "blind" and change.calls]
    assert [(change.alarm.level, (change.time - at(30)) / DAY) for change in changes] == expected
    assert "its sensor gives no readings" in changes[0].alarm.message


def test_a_channel_whose_drivers_come_too_rarely_has_an_alarm_that_says_so():
    def change(days, columns):
        columns["t_top"][(days > 20) & (np.arange(len(days)) % 6 > 0)] = np.nan

    run = watch(60, change)
    assert [alarm.kind for alarm in run.alarms if alarm.cleared is None] == ["blind"]
    assert (run.movement, len(run.alarms) <= 2, np.isfinite(run.rows.predicted).all()) == ([], True, True)
