"""One suite of promises, crossed with both learners."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from monitor import BatchTest, Flag, Monitor, Refitted, StateError
from monitor.times import DAY, HOUR, to_datetime
from tests.monitor.structure import Run, action, armed, at, record, settings

pytestmark = pytest.mark.parametrize("learner", ["ekf", "lm"])


def eventful(first, last):
    """Spikes, a gap, thermometers that fail and stick, and a step that comes and goes."""
    times, days, columns = record(first, last)
    columns["deflection"] += 6 * ((days > 12) & (days < 30)) + 25 * (np.arange(len(days)) % 97 == 50)
    columns["deflection"][(days > 6) & (days < 8)] = np.nan
    columns["t_top"][((days > 20) & (days < 21)) | ((days > 24) & (days < 27))] = -127
    columns["t_bottom"][(days > 45) & (days < 55)] = 3.5
    return times, columns


def fed(monitor, times, columns, cuts=(), restore=False):
    events = []
    for rows in np.split(np.arange(len(times)), sorted(cuts)):
        events += monitor.feed(times[rows], {name: column[rows] for name, column in columns.items()})
        monitor = Monitor.restore(json.loads(json.dumps(monitor.save(), allow_nan=False))) if restore else monitor
    return Run(monitor, events + monitor.finish())


def assert_same(one, other):
    def told(run):
        return sorted((change.time, change.alarm.id, change.change, change.alarm.message) for change in run.changes)

    def tested(run):
        return [(event.time, event.verdict, event.dof) for event in run.events if isinstance(event, BatchTest)]

    np.testing.assert_array_equal(one.rows.flags, other.rows.flags)
    for name in ("predicted", "sigma", "innovation", "reversible", "irreversible", "velocity", "velocity_error"):
        np.testing.assert_allclose(getattr(one.rows, name), getattr(other.rows, name), rtol=1e-5, atol=1e-6)
    assert (told(one), tested(one)) == (told(other), tested(other))


@hypothesis_settings(max_examples=8)
@given(cuts=st.sets(st.integers(1, 470), min_size=1, max_size=12), restore=st.booleans())
def test_cutting_and_restoring_anywhere_changes_nothing(learner, cuts, restore):
    runs = []
    for way in (((), False), (cuts, restore)):
        monitor = armed(learner, limits={"departure": {"amber": 4}, "value": {"red": [-30, 9]}})
        monitor.act(action("ack", 15))
        runs.append(fed(monitor, *eventful(1, 60), *way))
    assert {"raised", "acknowledged", "cleared"} <= {change.change for change in runs[0].changes}
    assert_same(*runs)


def test_one_by_one_equals_all_at_once_through_the_baseline_too(learner):
    times, columns = eventful(-30, 40)
    whole = fed(Monitor(settings(learner=learner)), times, columns)
    assert whole.movement
    assert_same(whole, fed(Monitor(settings(learner=learner)), times, columns, range(1, len(times))))
    assert_same(whole, fed(Monitor(settings(learner=learner)), times, columns, [100, 239, 240, 241], restore=True))


@pytest.mark.parametrize("row", [0, 17, 49, 50, 130])
def test_a_prediction_never_depends_on_a_later_reading_or_its_own(learner, row):
    times, columns = eventful(1, 40)
    columns["deflection"] = np.nan_to_num(columns["deflection"])
    original = fed(armed(learner), times, columns).rows
    columns["deflection"][row:] += 50
    columns["t_top"][row + 1 :] += 5
    changed = fed(armed(learner), times, columns).rows
    for name in ("predicted", "sigma", "irreversible", "velocity"):
        np.testing.assert_allclose(getattr(changed, name)[: row + 1], getattr(original, name)[: row + 1], atol=1e-9)
    assert abs(changed.predicted[row + 1] - original.predicted[row + 1]) > 0.1


def test_a_fit_done_elsewhere_and_later_gives_the_same(learner):
    times, columns = eventful(-30, 40)
    monitor = Monitor(settings(learner=learner), defer_fits=True)
    events = monitor.feed(times, columns)
    assert monitor.status()[0].state == "learning"
    while job := monitor.jobs.get("tip"):
        events += monitor.install("tip", job.run())
    assert any(isinstance(event, Refitted) for event in events)
    assert_same(fed(Monitor(settings(learner=learner)), times, columns), Run(monitor, events + monitor.finish()))


@hypothesis_settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["deflection", "t_top"]),
            st.integers(0, 200),
            st.integers(1, 40),
            st.sampled_from([np.nan, np.inf, 1e308, -1e14, 1e9, 1e5, 0.0, 1e-300]),
            st.booleans(),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([None, {"t_top": {"range": [-1e300, 1e300]}, "deflection": {"range": [-1.7e308, 1.7e308]}}]),
)
def test_no_value_can_break_the_state(learner, spells, signals):
    times, _, columns = record(1, 40)
    for name, start, length, value, noisy in spells:
        rows = columns[name][start : start + length]
        rows[:] = value * (1 - noisy * np.random.default_rng(start).random(len(rows)))
    run = fed(armed(learner, signals), times, columns, [150], restore=True)
    assert np.isfinite(run.rows.predicted[run.rows.flags == Flag.OK]).all()
    assert Flag.FAILED not in run.rows.flags
    assert Monitor.restore(json.loads(json.dumps(run.monitor.save(), allow_nan=False))).status() == run.monitor.status()


def test_years_of_constant_input_leave_the_covariance_positive_and_the_memory_bounded(learner):
    monitor = armed(learner, {name: {"may_repeat": True} for name in ("t_top", "t_bottom")})
    times, rng, sizes = at(1) + 6 * HOUR * np.arange(20 * 1461), np.random.default_rng(0), []
    for rows in np.split(times, 4):
        monitor.feed(
            rows, {"t_top": rows * 0 + 10.0, "t_bottom": rows * 0 + 10.0, "deflection": rng.normal(0, 0.5, len(rows))}
        )
        sizes.append(len(json.dumps(monitor.save())))
    assert np.linalg.eigvalsh(monitor._pipeline.channels["tip"].armed.detector.estimate.covariance).min() > 0
    assert sizes[-1] < 2 * sizes[0]  # the history fills up, and is then halved


def test_any_unit_and_zero_give_the_same_alarms(learner):
    times, columns = eventful(-30, 40)
    plain = fed(Monitor(settings(learner=learner)), times, columns)
    columns["deflection"] = 5_400_000 + columns["deflection"] / 1000
    shifted = fed(Monitor(settings(learner=learner)), times, columns)
    assert [alarm.raised for alarm in shifted.movement] == [alarm.raised for alarm in plain.movement] != []
    np.testing.assert_allclose(1000 * shifted.rows.departure, plain.rows.departure, atol=0.02)


def test_a_damaged_or_newer_state_is_refused(learner):
    head, channel = armed(learner).save()
    for saved, cause in (
        ([head | {"version": 99}, channel], "newer deformon"),
        ([head], "a channel is missing"),
        ([head, channel | {"response": 1}], "damaged at response"),
        ({"a": 1}, "no saved state"),
    ):
        with pytest.raises(StateError, match=cause):
            Monitor.restore(saved)


def test_other_settings_never_cost_a_model_unasked(learner):
    monitor = armed(learner)
    for other in (
        settings(learner=learner, drivers=["t_top"]),
        settings(name="other"),
        settings(learn_until=to_datetime(at(9) + DAY)),
    ):
        with pytest.raises(StateError, match="would discard its model"):
            monitor.reconfigure(other)
    assert monitor.learned("tip")
    monitor.reconfigure(settings(drivers=["t_top"]), discard=["tip"])
    assert monitor.status()[0].state == "learning"
