"""Channels that are judged together, and alarms that share a cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from pydantic import ValidationError

from monitor import Action, Monitor, Settings, StateError
from monitor.times import DAY, MINUTE, to_datetime
from tests.monitor.sites import Gauges, Told, live, on, replayed


def action(kind, target, day):
    return Action(kind=kind, target=target, time=to_datetime(on(day)), by="the engineer", reason="inspected")


@pytest.mark.parametrize("count", [3, 8])
def test_shared_noise_hides_one_that_moves_only_while_it_is_alone(count):
    gauges = Gauges(count, shared=2)
    gauges.move(2, 500, ["g1"])
    (alarm,) = gauges.run().alarms
    assert (alarm.id, alarm.onset, alarm.size) == ("g1-apart-1", on(500), pytest.approx(2, abs=0.2))
    assert alarm.message.startswith("site/g1: its neighbours in all did not move with it. Against them it moved +")
    assert gauges.run(grouped=False).alarms == []


def test_a_small_move_of_all_is_found_before_any_shows_it():
    gauges = Gauges(12, 515)
    gauges.move(0.35, 500)
    first, *others = gauges.run().alarms
    assert (first.id, first.raised < min([on(508), *(alarm.raised for alarm in others)])) == ("all-movement-1", True)


def test_a_jump_of_all_is_one_call_that_suspects_the_reference():
    gauges = Gauges(5, 520, shared=1)
    gauges.move(15, 500)
    run = gauges.run()
    assert {alarm.channel: alarm.incident for alarm in run.alarms} == dict.fromkeys(
        [*gauges.names, "all"], "all-movement-1"
    )
    assert run.calls == [("raised", "all-movement-1")]
    assert "the reference or the instrument may have moved" in run.alarms[0].message


def test_a_minority_that_jumps_far_moves_neither_the_others_nor_the_whole():
    gauges = Gauges(7, shared=1)
    gauges.move(300, 500, ["g0", "g1", "g2"])
    assert {alarm.channel for alarm in gauges.run().alarms} == {"g0", "g1", "g2"}


def test_members_that_are_missing_failed_or_never_read_blind_no_other():
    gauges = Gauges(6, shared=2)
    gauges.lose(0, 600, ["g0"])
    gauges.lose(450, 600, ["g1"])
    gauges.columns["g2"][470:520] = -9999
    gauges.move(2, 500, ["g3"])
    (alarm,) = gauges.run().movement
    assert (alarm.id, alarm.raised < on(506)) == ("g3-apart-1", True)


def test_a_drift_of_one_member_is_not_learned_away():
    gauges = Gauges(6, 1500, shared=2)
    gauges.columns["g4"] += np.maximum(gauges.days - 450, 0) / 365.25
    (alarm,) = [alarm for alarm in gauges.run().movement if alarm.cleared is None and alarm.id.startswith("g4-apart")]
    assert (alarm.size, alarm.course) == (pytest.approx(1050 / 365.25, rel=0.2), "growing")


@pytest.mark.parametrize("replaced", [["g0"], ["g0", "g1", "g2", "g3"]])
def test_new_sensors_move_no_part_of_the_group(replaced):
    gauges = Gauges(4)
    gauges.move(40, 500, replaced)
    assert gauges.run(actions=[action("rezero", name, 499.5) for name in replaced]).movement == []


def test_accepting_a_members_or_the_groups_movement_clears_its_alarms():
    gauges = Gauges(4)
    gauges.move(5, 450, ["g0"])
    gauges.move(0.9, 500, gauges.names)
    accepted = [action("rebaseline", "g0", 480), action("rebaseline", "all", 560)]
    alarms = {alarm.id: alarm.cleared for alarm in gauges.run(actions=accepted).alarms}
    assert (alarms["g0-apart-1"], alarms["all-movement-1"], None in alarms.values()) == (on(480), on(560), False)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([{"name": "all", "channels": ["g0", "G1"]}], 'no channel is named "G1". Did you mean "g1"'),
        ([{"name": "air", "channels": ["g0", "g1"]}], '"air" is named twice'),
        ([{"name": "all", "channels": ["g0"]}], "at least 2"),
        ([{"name": name, "channels": ["g0", "g1"]} for name in "ab"], "can be in only one"),
    ],
)
def test_a_group_that_cannot_work_is_refused(groups, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings.model_validate(Gauges(2, 10).settings(groups=groups))


def test_a_group_can_be_added_to_a_running_site_and_is_not_lost_unasked():
    gauges = Gauges(4, 700, shared=2)
    gauges.move(3, 650, ["g2"])
    halves = {name: series.split(on(450)) for name, series in gauges.readings().items()}
    monitor = Monitor(gauges.settings(grouped=False))
    monitor.take({name: before for name, (before, _) in halves.items()})
    monitor.reconfigure(Settings.model_validate(gauges.settings()))
    assert "g2-apart-1" in [
        alarm.id for alarm in Told(monitor, monitor.take({name: pair[1] for name, pair in halves.items()})).alarms
    ]
    alone = Settings.model_validate(gauges.settings(grouped=False))
    with pytest.raises(StateError, match='group "all"'):
        monitor.reconfigure(alone)
    monitor.reconfigure(alone, discard=["all"])
    assert not [alarm for alarm in monitor.alarms() if "apart" in alarm.id]


def eventful():
    gauges = Gauges(4, 520, shared=1)
    gauges.lose(420, 435, gauges.names)
    gauges.lose(445, 448, ["g3"])
    gauges.move(2.5, 460, ["g1"])
    gauges.move(12, 490)
    return gauges.settings(actions=[action("ack", "g1", 470)]), gauges.readings(apart=2 * MINUTE)


@hypothesis_settings(max_examples=5)
@given(st.sets(st.tuples(st.integers(395, 520), st.integers(0, 10)), min_size=5, max_size=20), st.booleans())
def test_cutting_and_restoring_anywhere_changes_nothing(cuts, restore):
    whole = replayed(*eventful())
    cut = replayed(*eventful(), [on(day) + minute * MINUTE for day, minute in cuts], restore)
    assert {"g1-apart-1", "all-movement-1"} <= {alarm.id for alarm in whole.alarms}
    assert whole.said == cut.said
    np.testing.assert_allclose(whole.rows("all").predicted, cut.rows("all").predicted, atol=1e-6)


def test_no_verdict_of_a_group_depends_on_a_later_reading():
    settings, readings = eventful()
    whole, early = (
        replayed(settings, readings),
        replayed(settings, {name: series.split(on(475))[0] for name, series in readings.items()}),
    )
    count = len(early.rows("all").times)
    np.testing.assert_allclose(early.rows("all").predicted, whole.rows("all").predicted[:count], atol=1e-9)
    assert early.movement[0].raised == whole.movement[0].raised


def test_fits_done_elsewhere_and_live_readings_give_the_same_movement():
    settings, readings = eventful()
    monitor = Monitor(settings, defer_fits=True)
    events = monitor.take({name: series.split(on(465))[0] for name, series in readings.items()})
    while jobs := monitor.jobs:
        events += [event for name, job in jobs.items() for event in monitor.install(name, job.run())]
    expected = [(alarm.id, alarm.raised) for alarm in replayed(settings, readings).movement]
    assert [(alarm.id, alarm.raised) for alarm in Told(monitor, events).movement] == expected[:1]
    run = live(settings, readings, since=on(410) - DAY // 2, delay=lambda name: MINUTE // 2 * (name == "g2"))
    assert [(alarm.id, alarm.raised) for alarm in run.movement] == expected


# Incidents


def test_a_loggers_outage_is_one_incident_that_calls_again_only_when_it_is_worse_and_when_it_ends():
    gauges = Gauges(6, 470)
    gauges.lose(420, 440, gauges.names)
    run = gauges.run(grouped=False)
    assert (len(run.alarms), {alarm.incident for alarm in run.alarms}) == (12, {"g0-silent-1"})
    assert [change for change, _ in run.calls] == ["raised", "raised", "cleared"]
    assert run.calls[1] == ("raised", "g0-blind-1")


def test_a_failed_driver_and_the_blindness_that_it_causes_are_one_incident():
    gauges = Gauges(3, 450)
    gauges.columns["air"][420:] = -127
    run = gauges.run(grouped=False)
    assert (len(run.alarms), {alarm.incident for alarm in run.alarms}) == (4, {"air-range-1"})


def test_events_at_other_times_are_other_incidents_and_a_worse_member_calls():
    gauges = Gauges(4, 500)
    gauges.move(4, 450, ["g0", "g1"])
    gauges.lose(450, 453, ["g2"])
    gauges.move(40, 450, ["g2"])
    gauges.move(4, 490, ["g3", "g0"])
    run = gauges.run(grouped=False)
    first, second = (
        {alarm.id for alarm in run.movement if alarm.incident == member.incident}
        for member in (run.movement[0], run.movement[-1])
    )
    assert (first, second) == ({"g0-movement-1", "g1-movement-1", "g2-movement-1"}, {"g0-movement-2", "g3-movement-1"})
    assert (len(run.calls), run.calls[1]) == (3, ("raised", "g2-movement-1"))


def test_a_member_that_grows_calls_though_the_incident_was_once_told_as_worse():
    gauges = Gauges(2, 560)
    gauges.move(20, 450, ["g0"])
    gauges.columns["g1"] += np.where(gauges.days >= 450, 2 + 0.15 * (gauges.days - 450), 0)
    settings = gauges.settings(grouped=False, actions=[action("ack", "g0-movement-1", 455)])
    settings["channels"] = [channel | {"limits": {"departure": {"red": 10}}} for channel in settings["channels"]]
    changes = replayed(settings, gauges.readings()).changes
    assert len({change.alarm.incident for change in changes if change.alarm.id.endswith("movement-1")}) == 1
    assert any(change.calls and change.alarm.level == "red" for change in changes if change.alarm.channel == "g1")


@pytest.mark.parametrize("target", ["site", "all"])
def test_the_site_or_a_group_is_shelved_for_works_and_unshelved(target):
    gauges = Gauges(3, 480)
    gauges.move(4, 450, ["g0"])
    shelve = action("ack", target, 440).model_copy(update={"kind": "shelve", "until": to_datetime(on(500))})
    run = gauges.run(actions=[shelve, action("unshelve", target, 470)])
    assert {(change.change, change.time) for change in run.changes if change.calls} == {("unshelved", on(470))}


def test_one_acknowledgement_is_for_the_whole_incident():
    gauges = Gauges(4, 480)
    gauges.move(4, 450, ["g0", "g1", "g2"])
    gauges.move(4, 460, ["g3"])
    incident = gauges.run(grouped=False).alarms[0].incident
    run = gauges.run(grouped=False, actions=[action("ack", incident, 470)])
    assert [alarm.state for alarm in run.alarms] == ["acknowledged"] * 3 + ["raised"]
