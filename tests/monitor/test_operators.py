import numpy as np
import pytest
from pydantic import ValidationError

from monitor import Action, ActionTaken
from monitor.times import to_datetime
from tests.monitor.structure import Run, action, armed, at, record, watch

LIMITS = {"departure": {"amber": 8, "red": 15}}


def ledger(run):
    return [event for event in run.events if isinstance(event, ActionTaken)]


def test_an_acknowledged_alarm_stands_quietly_and_calls_again_when_it_worsens():
    quiet = watch(100, lambda days, _: 5 * (days >= 20), [action("ack", 25)])
    assert (quiet.movement[0].state, quiet.calls()) == ("acknowledged", [("raised", "yellow")])
    growing = watch(150, lambda days, _: (days >= 20) * (3 + days / 20), [action("ack", 25)], limits=LIMITS)
    assert (growing.movement[0].state, growing.calls()[-1]) == ("raised", ("worsened", "amber"))


def test_a_shelved_alarm_calls_when_the_shelving_ends():
    run = watch(60, lambda days, _: 5 * (days >= 20), [action("shelve", 10, until=to_datetime(at(40)))])
    assert run.calls() == [("unshelved", "yellow")]
    assert next(change.time for change in run.changes if change.calls) == at(40)


def test_red_stays_armed_while_shelved():
    shelve = action("shelve", 10, until=to_datetime(at(90)))
    run = watch(60, lambda days, _: 5 * (days >= 20) + 20 * (days >= 40), [shelve], limits=LIMITS)
    assert run.calls() == [("worsened", "red"), ("raised", "red")]  # the limit, and then the step as a new event


def test_a_rebaseline_records_what_it_forgives_and_keeps_the_total():
    def steps(days, _):
        return 5 * (days >= 20) + 4 * (days >= 80)

    run = watch(160, steps, [action("rebaseline", 50), action("rebaseline", 120)])
    first, second = ledger(run)
    assert (first.forgiven, second.forgiven, second.accepted) == pytest.approx((5, 4, 9), rel=0.12)
    assert [alarm.cleared for alarm in run.movement] == [at(50), at(120)]
    assert "Accepted by the engineer" in run.movement[0].message
    assert abs(run.rows.departure[-200:].mean()) < 0.4
    assert run.monitor.status()[0].accepted == second.accepted


def test_a_rebaseline_does_not_accept_further_growth():
    run = watch(300, lambda days, _: (days > 10) * (days - 10) / 20, [action("rebaseline", 120)])
    assert [alarm.cleared for alarm in run.movement] == [at(120), None]


def test_a_replaced_sensor_raises_nothing_and_hides_no_earlier_movement():
    run = watch(120, lambda days, _: -40 * (days >= 60), [action("rezero", 60)])
    assert (run.movement, ledger(run)[0].forgiven) == ([], pytest.approx(-40, abs=1))
    run = watch(120, lambda days, _: 5 * (days >= 20) - 40 * (days >= 60), [action("rezero", 60)])
    (alarm,) = run.movement
    assert (alarm.cleared, alarm.size) == (None, pytest.approx(5, abs=1))


@pytest.mark.parametrize(("stated", "forgiven"), [(59.9, 30), (62, 0)])
def test_a_rezero_given_later_forgives_only_a_jump_after_its_stated_time(stated, forgiven):
    monitor, (times, days, columns) = armed(), record(1, 80)
    columns["deflection"] += 30 * (days >= 60)
    first, rest = (
        (times[rows], {name: column[rows] for name, column in columns.items()}) for rows in (days < 62, days >= 62)
    )
    run = Run(monitor, monitor.feed(*first) + monitor.act(action("rezero", stated)) + monitor.feed(*rest))
    assert ledger(run)[0].forgiven == pytest.approx(forgiven, abs=1.2)
    assert [alarm.cleared is not None for alarm in run.movement] == [bool(forgiven)]


def test_a_rezero_that_waits_for_a_driver_does_not_switch_off_the_limits():
    def change(days, columns):
        columns["t_top"][days > 19] = np.nan
        return 100 * (days > 25)

    assert watch(30, change, [action("rezero", 20)], limits={"value": {"red": 50}}).calls() == [("raised", "red")]


def test_limits_on_the_value_follow_a_new_zero():
    run = watch(90, lambda days, _: 100 * (days >= 60), [action("rezero", 60)], limits={"value": {"red": 40}})
    assert run.alarms == []


def test_an_action_needs_a_name_a_reason_and_a_target():
    with pytest.raises(ValidationError, match="rebaseline needs a reason"):
        Action(kind="rebaseline", target="tip", time="2025-01-01", by="the engineer")
    with pytest.raises(ValueError, match='Did you mean "tip"'):
        armed().act(action("rezero", 5, target="tipp"))
