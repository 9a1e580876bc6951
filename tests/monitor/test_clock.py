"""Live readings: the clock is an input."""

import numpy as np

from monitor import Flag
from monitor.times import DAY, HOUR, SECOND, YEAR
from tests.monitor.structure import STEP, Run, armed, at, record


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
        for name, own in columns.items()
        for t, v in zip(times.tolist(), own, strict=True)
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


def test_silence_is_found_by_the_clock_but_not_for_the_time_nobody_listened():
    silent = live(arrivals(4), until=at(4) + 6 * STEP)
    assert {(alarm.channel, alarm.kind) for alarm in silent.alarms} == {
        (own, "silent") for own in ("tip", "t_top", "t_bottom")
    }
    monitor = live(arrivals(4)).monitor
    monitor.resume(at(30))
    assert monitor.tick(at(30) + STEP) == []
    assert len(monitor.tick(at(30) + DAY)) == 3
