"""Each term of the model, the errors out of sample and the refit, on simulated truth. Readings are daily."""

import numpy as np
import pytest

from adapters.cantilever import follow, wander
from monitor import Monitor, Refitted
from monitor.times import DAY, to_datetime
from tests.monitor.structure import START, Run, action, record, settings

YEAR = 365.25


class Site:
    def __init__(self, years, seed=0, noise=0.1):
        self.rng, self.days = np.random.default_rng(seed), np.arange(-1000.0, years * YEAR)
        self.air = 10 - 9 * np.cos(2 * np.pi * self.days / YEAR) + wander(self.rng, self.days, 5, 3)
        self.noise = self.rng.normal(0, noise, len(self.days))

    def monitor(self, learn_days, drivers=("air",), **keys):
        until = to_datetime(START + round(learn_days * DAY))
        return Monitor({"channels": [{"response": "tip", "drivers": drivers, "learn_until": until} | keys]})

    def feed(self, monitor, movement, first=-1000, last=np.inf, **drivers):
        columns = (drivers or {"air": self.air}) | {"tip": np.where(self.days >= 0, movement + self.noise, np.nan)}
        rows = (first <= self.days) & (self.days < last)
        return monitor.feed(
            START + DAY * self.days[rows].astype(int), {key: column[rows] for key, column in columns.items()}
        )

    def run(self, movement, learn_days, actions=(), keys=None, **drivers):
        monitor = self.monitor(learn_days, tuple(drivers) or ("air",), **keys or {})
        events = [event for action in actions for event in monitor.act(action)]
        return Run(monitor, events + self.feed(monitor, movement, **drivers) + monitor.finish())


def error_of(run, first_year):
    return np.sqrt(np.mean(run.rows.departure[round(first_year * YEAR) :] ** 2))


def on(day):
    return START + round(day * DAY)


def test_a_season_that_no_driver_explains_is_learned_and_none_is_made_up():
    site = Site(5)
    spring = 2 * np.exp(-(((site.days % YEAR - 130) / 40) ** 2))
    seasonal, plain = site.run(0.2 * site.air + spring, 3 * YEAR), site.run(0.2 * site.air, 3 * YEAR)
    assert (seasonal.alarms, seasonal.monitor.learned("tip").harmonics >= 2) == ([], True)
    assert error_of(seasonal, 3) < 0.12
    assert np.std((plain.rows.predicted - 0.2 * site.air[site.days >= 0])[-365:]) < 0.03


def test_a_lag_of_months_is_recovered():
    site = Site(5)
    run = site.run(0.5 * follow(site.days, site.air, 100), 4 * YEAR, keys={"model": {"season": False}})
    (effect,) = run.monitor.learned("tip").effects
    assert (effect.lasting, effect.lag_days) == (pytest.approx(0.5, rel=0.25), pytest.approx(100, rel=0.3))
    assert (run.alarms, error_of(run, 4) < 0.13) == ([], True)


def test_a_response_to_rain_is_recovered():
    site = Site(5)
    rain = site.rng.exponential(8, len(site.days)) * (site.rng.random(len(site.days)) < 0.3)
    run = site.run(0.4 * follow(site.days, rain, 20), 3 * YEAR, rain=rain)
    (effect,) = run.monitor.learned("tip").effects
    assert (effect.lasting, effect.lag_days) == (pytest.approx(0.4, rel=0.1), pytest.approx(20, rel=0.15))
    assert (run.alarms, error_of(run, 3) < 0.12) == ([], True)


def test_creep_that_slows_is_normal_and_creep_that_starts_again_is_not():
    site = Site(6)
    age = np.maximum(site.days, 0)
    run = site.run(0.2 * site.air - 5 * np.log1p(age / 60) - 3 * np.maximum(age / YEAR - 5, 0), 2 * YEAR)
    (alarm,) = run.alarms
    assert on(5 * YEAR) < alarm.raised < on(5.5 * YEAR)
    assert "It creeps, and slows from" in run.monitor.learned("tip").notes("mm")[0]
    fourth = round(4 * YEAR)
    assert run.rows.velocity[fourth] == pytest.approx(-5 * YEAR / (60 + fourth), abs=0.3)


def test_wander_seldom_earns_a_trend_beyond_its_stated_error():
    def earns(seed):
        site = Site(2.1, seed)
        walk = site.rng.normal(0, 0.03, len(site.days)).cumsum()
        rate, error = site.run(0.2 * site.air + walk, 2 * YEAR).monitor.learned("tip").trend or (0, 0)
        return abs(rate) > 2 * error

    assert sum(map(earns, range(12))) <= 2


def test_the_doubt_about_a_trend_grows_as_it_is_extrapolated():
    site, sigmas = Site(12, noise=0.5), []
    for day in (800, 4000):
        monitor = site.monitor(2 * YEAR)
        site.feed(monitor, 0.2 * site.air + 10 * site.days / YEAR, last=740)
        sigmas.append(
            Run(monitor, site.feed(monitor, 0.2 * site.air + 10 * site.days / YEAR, day, day + 1)).rows.sigma[0]
        )
    assert monitor.learned("tip").trend[0] == pytest.approx(10, abs=0.3)
    assert sigmas[1] > 1.3 * sigmas[0]


def test_slow_errors_of_the_past_widen_the_band_and_the_tolerance():
    site = Site(3.1)
    slow = wander(site.rng, site.days, 150, 1.0)
    calm, wandering = (site.run(0.02 * site.air + added, 3 * YEAR).monitor.learned("tip") for added in (0, slow))
    assert calm.unseen_error == pytest.approx(0.11, rel=0.1)
    assert wandering.unseen_error > wandering.error
    assert wandering.tolerance > 1 > 0.1 > calm.tolerance
    for asked, stated in ((0.01, wandering.tolerance), (100, 100)):
        given = site.run(0.02 * site.air + slow, 3 * YEAR, keys={"tolerance": asked}).monitor.learned("tip")
        assert given.tolerance == pytest.approx(stated, rel=0.01)


def test_a_departure_under_the_tolerance_is_noticed_and_calls_nobody():
    site = Site(3)
    run = site.run(0.2 * site.air + 1.0 * (site.days > 900), 2 * YEAR, keys={"tolerance": 3})
    (status,) = run.monitor.status()
    assert (run.alarms, status.state, status.departure) == ([], "healthy", pytest.approx(1, abs=0.1))
    assert status.noticed.startswith("Noticed, and within what is tolerated: it moved +")


def curved_wall(site):
    return 0.6 * follow(site.days, site.air, 60) + 3 * np.tanh((site.air - 15) / 4)


def test_a_model_of_60_days_is_years_later_as_good_as_one_of_years():
    sites = [Site(5, seed) for seed in range(4)]
    young, old = ([site.run(curved_wall(site), days) for site in sites] for days in (60, 3 * YEAR))
    of_young, of_old = (np.mean([error_of(run, 4) for run in runs]) for runs in (young, old))
    assert of_young < 1.15 * of_old < 0.17
    refits = [round((event.time - START) / DAY) for event in young[0].events if isinstance(event, Refitted)]
    assert refits[:2] == pytest.approx([69, 79], abs=2)


def alarms_of_a_thick_wall(first):
    site = Site(2.2, seed=first)
    tip, rows = 0.8 * follow(site.days, site.air, 70) + 0.1 * site.air + site.noise, site.days >= first
    monitor = site.monitor(first + 60)
    events = monitor.feed(START + DAY * site.days[rows].astype(int), {"air": site.air[rows], "tip": tip[rows]})
    return Run(monitor, events).movement


def test_walls_that_lag_by_months_are_quiet_after_60_days_of_any_season():
    alarms = [alarms_of_a_thick_wall(first) for first in range(0, 365, 46)]
    assert sum(map(bool, alarms)) <= 1


def test_a_precise_gauge_owes_no_step_or_creep_to_the_first_hours_of_its_lags():
    times, days, columns = record(-365, 2)
    tip = 0.6 * follow(days, columns["t_bottom"], 8 / 24) + np.random.default_rng(0).normal(0, 0.02, len(days))
    monitor = Monitor(settings(drivers=["t_bottom"]))
    monitor.feed(times, {"deflection": tip, "t_bottom": columns["t_bottom"]})
    learned = monitor.learned("tip")
    assert (learned.shifts, learned.creep, learned.error < 0.035) == ([], None, True)


def test_frost_that_a_whole_year_did_not_bring_widens_the_band_and_is_no_alarm():
    site = Site(3)
    air = site.air - 14 * np.exp(-(((site.days - 740) / 12) ** 2))
    stiffening = 0.12 * np.maximum(site.air[(site.days >= 0) & (site.days < 2 * YEAR)].min() - air, 0)
    assert stiffening.max() > 0.9
    run, frosty = site.run(0.3 * air + stiffening, 2 * YEAR, air=air), stiffening[site.days >= 0] > 0.3
    assert run.movement == []
    assert np.nanmin(run.rows.sigma[frosty]) > 2 * np.nanmedian(run.rows.sigma)


@pytest.mark.parametrize("day", range(800, 824, 3))
def test_a_step_in_changing_weather_is_no_changed_response(day):
    site = Site(2.5, noise=0.3)
    run = site.run(0.3 * site.air + 4 * (site.days >= day), 2 * YEAR)
    assert {change.alarm.kind for change in run.changes} == {"step"}


def alarms_after_an_outage(first):
    site = Site(5)
    air = np.where((first <= site.days) & (site.days < first + 20), np.nan, site.air)
    return site.run(0.6 * follow(site.days, site.air, 60), 3 * YEAR, air=air).movement


def test_weeks_without_its_thermometer_are_no_movement_of_a_slow_wall_when_it_is_back():
    outages = range(1150, 1500, 45)
    assert [
        alarm for first in outages for alarm in alarms_after_an_outage(first) if alarm.raised < on(first + 120)
    ] == []


def test_it_matures_under_a_standing_alarm_and_does_not_learn_the_fault():
    site = Site(4)
    run = site.run(0.3 * site.air + 2 * np.tanh((site.air - 18) / 3) + 6 * (site.days >= 130), 120)
    assert (run.movement[-1].cleared, run.movement[-1].size) == (None, pytest.approx(6, abs=0.5))
    last_year = run.rows.departure[-365:]
    assert (last_year.mean(), last_year.std() < 0.15) == (pytest.approx(6, abs=0.5), True)
    assert np.median(run.rows.sigma[-365:]) < 0.5
    assert "The departure is +" in [event for event in run.events if isinstance(event, Refitted)][-1].message


def test_a_drift_too_slow_to_be_found_between_refits_is_found_across_them():
    site = Site(9, noise=0.3)
    run = site.run(0.05 * site.air + 0.07 * np.maximum(site.days / YEAR - 2, 0), 2 * YEAR)
    refits = [event.time for event in run.events if isinstance(event, Refitted)]
    assert refits[1] < run.movement[0].raised
    assert (run.movement[-1].cleared, run.movement[-1].size) == (None, pytest.approx(0.49, abs=0.12))


def test_accepted_movement_and_a_new_zero_survive_refits():
    site = Site(5)
    decisions = [
        action(kind, 0).model_copy(update={"time": to_datetime(on(day))})
        for kind, day in (("rebaseline", 600), ("rezero", 900))
    ]
    run = site.run(0.2 * site.air + 4 * (site.days >= 500) - 300 * (site.days >= 900), YEAR, decisions)
    assert [alarm.cleared for alarm in run.alarms] == [on(600)]
    assert error_of(run, 3) < 0.14
    assert run.rows.irreversible[-1] == pytest.approx(4, abs=0.2)


def test_a_shift_that_takes_days_is_reported_from_the_baseline():
    site = Site(3.1)
    run = site.run(0.2 * site.air + 3 * np.clip((site.days - 500) / 14, 0, 1), 3 * YEAR)
    shifts = run.monitor.learned("tip").shifts
    assert sum(shift.size for shift in shifts) == pytest.approx(3, rel=0.25)
    assert all(on(495) < shift.time < on(520) for shift in shifts)
