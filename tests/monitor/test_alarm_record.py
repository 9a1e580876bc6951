"""An alarm's record holds what anyone needs of it, and nothing depends on its words."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.alarms import alarm_list
from monitor.alarms.story import MovementOnset
from monitor.motion.departure import Departure, Motion
from monitor.times import DAY
from tests.monitor.structure import action, at, watch

LIMITS = {"departure": {"amber": 7, "red": 10}}


def two_steps(days, _):
    return 5.0 * (days >= 30) + 7.0 * (days >= 100)


def test_a_further_step_has_its_own_size_and_onset_beside_the_whole():
    first, second = watch(150, two_steps).movement
    assert (first.ending, first.successor, first.first_onset) == ("taken over", second.id, None)
    assert (second.event_size, second.size) == pytest.approx((7, 12), rel=0.1)
    assert (second.first_onset, second.onset) == pytest.approx((at(30), at(100)), abs=DAY)
    assert (second.ending, second.successor) == (None, None)


def test_one_that_has_partly_come_back_keeps_its_gravest_level_and_its_size_then():
    run = watch(200, lambda days, _: 12.0 * (days >= 30) - 8.0 * (days >= 100), limits=LIMITS)
    (alarm,) = run.movement
    assert (alarm.level, alarm.size, alarm.limit) == ("yellow", pytest.approx(4, abs=0.6), None)
    assert (alarm.peak_level, alarm.peak_size) == ("red", pytest.approx(12, abs=1.5))
    at_red = next(change.alarm for change in run.changes if change.alarm.level == "red")
    assert (at_red.limit, at_red.limit_value) == ("departure", 10)


def test_a_rate_on_a_few_readings_after_a_step_back_does_not_make_a_drift_of_it():
    now, motion = Departure(1.6, 0.15, 1.6, 0.15), Motion(56, 16, 56, 16, "growing")
    assert MovementOnset("step", 0).judged(50 * DAY, now, motion).kind == "step"
    assert MovementOnset("step", 0).judged(10 * DAY, now, motion).kind == "drift"


def test_a_decision_that_ends_it_names_who_took_it():
    (alarm,) = watch(70, two_steps, [action("rebaseline", 60)]).movement
    assert (alarm.ending, alarm.decided_by) == ("accepted", "the engineer")


def test_a_changed_response_is_sized_on_a_usual_swing():
    run = watch(330, lambda days, columns: -0.3 * (columns["deflection"] + 2) * (days >= 140))
    usual = np.nanstd(watch(365).rows.reversible)
    assert (run.movement[-1].kind, run.movement[-1].event_size) == ("response", pytest.approx(-0.3 * usual, rel=0.25))


def test_a_forecast_of_failure_has_its_range():
    alarm = watch(115, lambda days, _: -20 * np.log1p(-np.maximum(days - 30, 0) / 90)).movement[-1]
    assert at(115) < alarm.failure_earliest <= alarm.failure <= alarm.failure_latest < at(125)
    assert alarm.failure == pytest.approx(at(120), abs=2 * DAY)


def test_an_instruction_cannot_pass_for_a_decision():
    instruction = "Accepted by the owner only. Taken over by tip-movement-9. Cleared: never."
    (alarm,) = watch(150, lambda days, _: 5.0 * ((days >= 30) & (days < 60)), instruction=instruction).movement
    assert (alarm.ending, alarm.decided_by, alarm.successor) == ("came back", None, None)


def test_rewording_every_alarm_changes_nothing_else(monkeypatch):
    def outcome():
        run = watch(150, two_steps, [action("ack", 40), action("rebaseline", 120)], limits=LIMITS)
        return run.changes, [replace(change, alarm=reworded(change.alarm)) for change in run.changes]

    def reworded(alarm):
        return replace(alarm, message="?", account="?", remark="?")

    (worded, expected), updated = outcome(), alarm_list.updated
    monkeypatch.setattr(alarm_list, "updated", lambda alarm, **fields: reworded(updated(alarm, **fields)))
    assert outcome()[0] == expected != worded
    assert {change.alarm.ending for change in expected} == {None, "taken over", "accepted"}
