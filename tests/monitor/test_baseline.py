import numpy as np
import pytest

from adapters.cantilever import BENDING, simulate
from monitor import BaselineEnded, Flag, Monitor
from monitor.times import DAY, HOUR, MINUTE
from tests.monitor.structure import Run, action, armed, at, record, settings


def learned(times, columns, actions=(), **channel):
    monitor = Monitor(settings(**channel))
    events = (
        [event for action in actions for event in monitor.act(action)] + monitor.feed(times, columns) + monitor.finish()
    )
    return monitor.learned("tip"), Run(monitor, events)


def test_the_cantilevers_bending_and_lag_are_recovered():
    times = at(-90) + HOUR * np.arange(91 * 24)
    model, _ = learned(times, simulate(times, seed=1))
    assert (model.effects[0].peak, 24 * model.effects[0].lag_days) == pytest.approx((-BENDING, 2.5), rel=0.15)
    assert (model.trend, model.shifts) == (None, [])
    assert model.white_noise == pytest.approx(0.5, rel=0.15)


def test_hidden_units_are_added_for_a_curved_response_and_a_useless_driver_is_pruned():
    times, _, columns = record(-200, 30)
    rng = np.random.default_rng(0)
    columns = {"t_top": columns["t_top"], "wind": rng.normal(size=len(times))}
    columns["deflection"] = 6 * np.tanh((columns["t_top"] - 15) / 5) + rng.normal(0, 0.2, len(times))
    model, run = learned(times, columns, drivers=["t_top", "wind"])
    tests = {(test.subject, test.index): test for test in model.tests}
    assert model.hidden_units >= 1
    assert tests["driver", 0].p < 1e-6 < 0.05 < tests["driver", 1].p
    assert (tests["driver", 0].pruned, tests["driver", 1].pruned) == (False, True)
    assert all(test.p <= 0.05 for test in model.tests if test.subject == "unit" and not test.pruned)
    assert abs(model.effects[1].peak) < 0.005
    watched = run.rows.times >= at(0)
    assert np.std(run.rows.departure[watched]) < 0.25 < np.std((run.rows.observed - run.rows.plain)[watched])


def test_the_papers_plain_network_can_be_asked_for():
    times, _, columns = record(-100, 30)
    columns = {"difference": columns["t_top"] - columns["t_bottom"], "deflection": columns["deflection"]}
    plain = {
        "hidden_units": 3,
        "lags": False,
        "linear_path": False,
        "coloured_noise": False,
        "trend": False,
        "batch": 50,
    }
    model, run = learned(times, columns, drivers=["difference"], model=plain)
    assert (model.weights, model.coloured_noise, model.lags_days) == (10, {}, [])
    assert np.isfinite(run.rows.predicted[-200:]).all()


@pytest.mark.parametrize(("days", "rate"), [(365, -25), (90, -100)])
def test_a_steady_trend_in_the_baseline_is_told_and_then_taken_as_normal(days, rate):
    times, its_days, columns = record(-days, 100)
    columns["deflection"] += rate * its_days / 365.25
    model, run = learned(times, columns)
    assert (model.trend[0], run.alarms) == (pytest.approx(rate, rel=0.1), [])
    assert "mm a year" in model.notes("mm")[0]


def test_a_movement_that_begins_within_the_baseline_is_still_shown_whole():
    times, days, columns = record(-90, 300)
    columns["deflection"] += 0.15 * np.maximum(days + 45, 0)
    irreversible = learned(times, columns)[1].rows.irreversible
    assert irreversible[-1] == pytest.approx(0.15 * 345, rel=0.1)


def test_a_step_in_the_baseline_is_told_and_spikes_do_not_widen_the_noise():
    times, days, columns = record(-120, 30)
    columns["deflection"] += 6 * (days >= -50) + 30 * (np.arange(len(days)) % 83 == 7)
    model, run = learned(times, columns)
    (shift,) = model.shifts
    assert (shift.size, shift.declared, run.alarms) == (pytest.approx(6, abs=3 * shift.error), False, [])
    assert shift.error < 0.4
    assert abs(shift.time - at(-50)) < DAY
    assert model.white_noise < 0.6
    assert learned(times, columns, [action("rezero", -50)])[0].shifts[0].declared


@pytest.mark.parametrize(
    ("first", "constant", "cause"),
    [(-0.5, None, "too short: it holds 4"), (-20, "deflection", "is constant")],
)
def test_a_baseline_that_cannot_be_fitted_says_why_and_goes_on_learning(first, constant, cause):
    times, days, columns = record(first, 80)
    if constant:
        columns[constant][days < 0] = 4.0
    model, run = learned(times, columns)
    failed, *_, fitted = (event for event in run.events if isinstance(event, BaselineEnded))
    assert cause in failed.problem
    assert (fitted.problem, model.last > at(30)) == (None, True)
    assert [(alarm.category, alarm.cleared) for alarm in run.alarms if alarm.kind == "baseline"] == [
        ("system", fitted.time)
    ]


def test_a_channel_that_is_learning_is_never_healthy_and_learns_60_days_by_default():
    times, _, columns = record(-100, -50)
    _, run = learned(times, columns, learn_until=None)
    (status,) = run.monitor.status()
    assert (status.state, status.learn_until) == ("learning", at(-40))
    assert (run.rows.flags == Flag.LEARNING).all()


def test_drivers_at_other_rates_are_joined_on_time_until_they_are_stale():
    fine = at(-20) + 10 * MINUTE * np.arange(30 * 144)
    columns, monitor = simulate(fine, seed=2), Monitor(settings({"t_top": {"stale_after": "2h"}}))
    columns["t_top"][(np.arange(len(fine)) % 3 > 0) | ((fine > at(5)) & (fine < at(6)))] = np.nan
    columns["deflection"][np.arange(len(fine)) % 7 > 0] = np.nan
    rows = Run(monitor, monitor.feed(fine, columns) + monitor.finish()).rows
    stale = (rows.times > at(5) + 2 * HOUR) & (rows.times < at(6))
    np.testing.assert_array_equal(rows.flags == Flag.DRIVER_IN_DOUBT, stale)
    assert np.nanstd(rows.departure[~stale]) < 0.8


def test_a_tolerance_raises_the_smallest_detectable_step():
    assert armed().learned("tip").smallest_step.size < 1.5 < 4 < armed(tolerance=4).learned("tip").smallest_step.size
