"""Live readings: the clock is an input."""

import json

import numpy as np
import pytest

from monitor import Flag, Monitor
from monitor.readings import as_series
from monitor.times import DAY, HOUR, SECOND, YEAR
from tests.monitor.structure import STEP, Run, action, armed, at, record, settings


def live(arrivals, until=None, **options):
    """`arrivals` are (clock, time, signal, value). The clock ticks whenever something is due."""
    monitor, events = armed(**options), []
    for now, time, signal, value in [*sorted(arrivals), (until or max(arrivals)[0] + 100 * SECOND, 0, None, 0)]:
        while (due := monitor.next_due) <= now:
            events += monitor.tick(due)
        events += monitor.feed(time, {signal: value}, now) if signal else monitor.tick(now)
    return Run(monitor, events)


def arrivals(last, delay=lambda time, signal: 0):
    times, days, columns = record(1, last)
    columns["deflection"] += 5 * (days > 6)
    return [
        (t + delay(t, name), t, name, v)
        for name, column in columns.items()
        for t, v in zip(times.tolist(), column, strict=True)
    ]


def assert_like_in_order(run, last):
    expected = live(arrivals(last))
    np.testing.assert_allclose(run.rows.predicted[run.rows.flags != Flag.FUTURE], expected.rows.predicted, atol=1e-8)
    assert (
        [(alarm.id, alarm.raised) for alarm in run.alarms]
        == [(alarm.id, alarm.raised) for alarm in expected.alarms]
        != []
    )


def test_drivers_that_come_a_little_after_the_response_give_the_same_result():
    rng = np.random.default_rng(0)
    assert_like_in_order(live(arrivals(10, lambda time, signal: int(rng.uniform(0, 45) * SECOND))), 10)


def test_a_backlog_that_comes_shuffled_gives_the_same_result():
    rng = np.random.default_rng(1)
    assert_like_in_order(live(arrivals(10, lambda time, signal: at(400) - time + int(rng.uniform(0, 4) * SECOND))), 10)


def test_times_in_1970_or_the_future_block_nothing():
    odd = [(at(2) + 1, 5 * SECOND, "deflection", 9.0), (at(2) + 2, at(2) + 50 * YEAR, "deflection", 9.0)]
    run = live(arrivals(10) + odd)
    assert run.monitor.set_aside == {"stamped before 1980": 1, "stamped in the future": 1}
    assert_like_in_order(run, 10)


def test_a_gateway_that_boots_with_its_clock_in_the_past_loses_nothing():
    assert_like_in_order(live(arrivals(10, lambda time, signal: -50 * YEAR * (time < at(4)))), 10)


def test_a_late_reading_is_kept_flagged_and_checked_against_limits():
    run = live([*arrivals(4), (at(4), at(2) + HOUR, "deflection", 70.0)], limits={"value": {"red": 50}})
    assert (run.rows.flags[-1], run.rows.observed[-1]) == (Flag.LATE, 70)
    assert [(alarm.kind, alarm.level) for alarm in run.alarms] == [("limit", "red")]


@pytest.mark.parametrize("code", [-9999, -999999])
def test_a_late_code_of_a_logger_passes_no_limit(code):
    assert live([*arrivals(4), (at(4), at(2) + HOUR, "deflection", code)], limits={"value": {"red": 50}}).alarms == []


def test_another_value_at_the_latest_time_is_checked_against_limits():
    last = max(arrivals(4))[1]
    run = live([*arrivals(4), (last + HOUR, last, "deflection", 70.0)], limits={"value": {"red": 50}})
    assert [(alarm.kind, alarm.level) for alarm in run.alarms] == [("limit", "red")]


def test_a_first_reading_from_a_clock_that_was_not_set_does_not_end_the_baseline():
    monitor, (times, _, columns) = Monitor(settings(learn_until=None, learn_for="30d")), record(1, 20)
    monitor.feed(times[0] - 10 * YEAR, {name: column[0] for name, column in columns.items()})
    monitor.feed(times, columns)
    assert (monitor.status()[0].state, monitor.status()[0].learn_until) == ("learning", times[0] + 30 * DAY)


def test_drivers_that_always_come_much_later_are_waited_for():
    run = live(arrivals(10, lambda time, signal: 0 if signal == "deflection" else 4 * HOUR))
    assert np.isin(run.rows.flags[3:-2], [Flag.OK, Flag.NOVEL, Flag.OUTLIER]).all()


def test_a_limit_on_the_value_does_not_wait_for_drivers_and_the_model_does():
    def daily(time, signal):
        return 0 if signal == "deflection" else DAY - time % DAY

    sent = [
        (*arrival[:3], arrival[3] + 100 * (arrival[1] > at(12) and arrival[2] == "deflection"))
        for arrival in arrivals(14, daily)
    ]
    limits = {"value": {"red": 50}}
    assert np.isin(live(sent, limits=limits).rows.flags[32:-10], [Flag.OK, Flag.NOVEL, Flag.OUTLIER]).all()
    assert live([arrival for arrival in sent if arrival[0] < at(12.6)], limits=limits).calls()[-1] == ("raised", "red")


def test_a_channel_that_cannot_learn_for_want_of_a_driver_and_a_signal_that_is_never_heard_are_alarms():
    monitor, (times, _, columns) = Monitor(settings(learn_until=None)), record(1, 10)
    for time, value in zip(times.tolist(), columns["deflection"], strict=True):
        monitor.feed(time, {"deflection": value, "t_top": value}, time)
        monitor.tick(time + 6 * SECOND)
        monitor.tick(time + 70 * SECOND)
    assert [alarm.id for alarm in monitor.alarms()] == ["tip-undriven-1", "t_bottom-silent-1"]


@pytest.mark.parametrize("error", [-20 * YEAR, YEAR])
def test_a_logger_whose_clock_goes_wrong_is_not_taken_for_alive(error):
    run = live([(now, time + error * (time > at(3)), *rest) for now, time, *rest in arrivals(6)], until=at(6))
    assert (run.monitor.status()[0].state, len(run.alarms), len(run.calls("sensor"))) == ("blind", 3, 1)
    assert "check the logger's and the gateway's clocks" in run.alarms[0].message


def test_bare_numbers_are_joined_in_any_order_and_a_backlog_of_them_is_not_judged():
    monitor, events, (times, days, columns) = armed(), [], record(1, 20)
    for row, time in enumerate(times.tolist()):
        now = at(12) - 10**9 + row * 10**5 if 8 <= days[row] < 12 else time
        for offset, name in enumerate(("deflection", "t_top", "t_bottom")):
            events += monitor.take_unstamped(as_series(now + offset * 10**4, {name: columns[name][row]}), now + 10**5)
        events += monitor.tick(now + 6 * SECOND) if now == time else []
    run = Run(monitor, events)
    assert (run.movement, np.count_nonzero(run.rows.flags == Flag.LATE)) == ([], 32)
    np.testing.assert_allclose(run.rows.predicted[:40], live(arrivals(10)).rows.predicted[:40], atol=1e-8)


def test_a_logger_that_uploads_in_bursts_is_silent_only_until_that_is_a_habit_and_its_drivers_are_waited_for():
    rng = np.random.default_rng(2)

    def daily(time, signal):
        return (
            0
            if signal == "deflection"
            else DAY - time % DAY + time % DAY // STEP * SECOND + int(rng.uniform(0, SECOND))
        )

    run = live(arrivals(20, daily))
    assert max(sum(alarm.channel == name for alarm in run.alarms) for name in ("t_top", "t_bottom")) == 2
    assert Flag.NO_DRIVER not in run.rows.flags[32:]


def test_a_rezero_takes_no_zero_from_older_readings_still_on_their_way():
    monitor, (times, days, columns) = armed(), record(1, 10)
    columns["deflection"] += 12 * (days >= 5)
    events = monitor.tick(at(10)) + monitor.act(action("rezero", 5)) + monitor.feed(times, columns, at(10))
    run = Run(monitor, events + monitor.flush())
    assert (run.movement, abs(run.rows.departure[-20:].mean()) < 1) == ([], True)


def test_a_removed_drivers_readings_and_a_removed_channels_actions_go_with_them():
    monitor = armed()
    monitor.feed(at(2), {"t_bottom": 5.0}, at(2))
    monitor.act(action("rezero", 3))
    monitor.reconfigure(settings(name="other", drivers=["t_top"]), discard=["tip"])
    monitor.feed(at(4), {"t_top": 5.0, "deflection": 1.0}, at(4))
    assert Run(monitor, monitor.tick(at(4) + 5 * SECOND)).rows.observed.tolist() == [1]


def test_silence_is_found_by_the_clock_but_not_for_the_time_nobody_listened():
    silent = live(arrivals(4), until=at(4) + 6 * STEP)
    assert {(alarm.channel, alarm.kind) for alarm in silent.alarms} == {
        (name, "silent") for name in ("tip", "t_top", "t_bottom")
    }
    monitor = live(arrivals(4)).monitor
    monitor.resume(at(30))
    assert monitor.tick(at(30) + STEP) == []
    assert [change.alarm.kind for change in monitor.tick(at(30) + DAY)] == ["silent"] * 3 + ["blind"]


def disorder(learner, seed):
    """Gaps, bursts, jumps of the clock, wild values and actions in any order. Returns the monitor and its events."""
    monitor, rng, events = (
        armed(learner, limits={"value": {"red": 60}, "departure": {"amber": 5}}),
        np.random.default_rng(seed),
        [],
    )
    (_, _, columns), time, offset = record(1, 100), at(1), 0.0
    for row in range(250):
        time += int(rng.choice([STEP, 10**6, 12 * STEP, 200 * DAY, -40 * DAY], p=[0.86, 0.08, 0.03, 0.015, 0.015]))
        offset = rng.choice([offset, 0, 2.5, -7, 1e4], p=[0.88, 0.05, 0.03, 0.03, 0.01])
        values = {name: column[row] for name, column in columns.items() if rng.random() < 0.97}
        values["deflection"] = values.get("deflection", 0) + offset + rng.standard_cauchy() * 0.1
        take = monitor.take_unstamped if rng.random() < 0.3 else monitor.take
        events += take(as_series(time, values), time) + monitor.tick(time + int(rng.choice([0, 6, 70])) * SECOND)
        if rng.random() < 0.03:
            events += monitor.act(
                action(rng.choice(["ack", "rezero", "rebaseline"]), (time - at(0)) / DAY - rng.random())
            )
        if rng.random() < 0.02:
            monitor = Monitor.restore(json.loads(json.dumps(monitor.save(), allow_nan=False)))
    return monitor, events


@pytest.mark.parametrize("learner", ["ekf", "lm"])
@pytest.mark.parametrize("seed", range(4))
def test_no_disorder_of_inputs_breaks_the_monitor(learner, seed):
    run = Run(*disorder(learner, seed))
    judged = np.isin(run.rows.flags, [Flag.OK, Flag.NOVEL, Flag.OUTLIER])
    assert judged.any()
    assert Flag.FAILED not in run.rows.flags
    assert np.isfinite([run.rows.predicted[judged], run.rows.sigma[judged], run.rows.innovation[judged]]).all()
