"""Late readings, corrections and changed settings: a channel ends where a replay of its sorted readings would."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from adapters.daemon.folder import less_thinned
from adapters.errors import InputError
from adapters.notify.notices import compose
from adapters.store.histories import Histories
from adapters.store.inputs import Inputs
from monitor import Flag, Monitor, Predictions, Series
from monitor.alarms import alarm_list
from monitor.learning.baseline import FitJob
from monitor.revising.revision import Revision
from monitor.times import DAY, MINUTE, NEVER, iso
from tests.adapters.commands import deformon
from tests.adapters.gateway import PEOPLE, Gateway, channels, days
from tests.adapters.live_site import site_file
from tests.monitor.sites import Gauges, on


@pytest.fixture(autouse=True)
def fits_are_remembered(monkeypatch, fits={}):  # noqa: B006
    """They are pure, and these tests repeat them often."""
    run = FitJob.run

    def remembered(job):
        key = job.history.values.tobytes(), job.history.features.tobytes(), tuple(job.history.breaks)
        if job.since:
            return run(job)
        return fits[key] if key in fits else fits.setdefault(key, run(job))

    monkeypatch.setattr(FitJob, "run", remembered)


def essence(alarms):
    moving = sorted((alarm for alarm in alarms if alarm.category == "movement"), key=lambda alarm: alarm.id)
    return [(one.channel, one.kind, one.level, one.onset, one.size and round(one.size, 6)) for one in moving]


def assert_as_replayed(gateway, readings, actions=()):
    settings = gateway.engine.monitor.settings
    assert [entry.message for entry in gateway.ledger if "is on record" in entry.message] == []
    monitor = Monitor(settings.model_copy(update={"actions": (*settings.actions, *actions)}))
    events = monitor.take({name: readings[name] for name in settings.signal_names}) + monitor.flush()
    for name in settings.watched:
        rows, expected = (
            gateway.rows(name),
            Predictions.join(name, [e for e in events if isinstance(e, Predictions) and e.channel == name]),
        )
        assert (rows.times.tolist(), rows.flags.tolist()) == (expected.times.tolist(), expected.flags.tolist()), name
        np.testing.assert_allclose([rows.predicted, rows.sigma], [expected.predicted, expected.sigma], atol=1e-8)
    assert essence(gateway.movement) == essence(monitor.alarms())


def assert_the_journal_replays(gateway, folder):
    deformon("export", gateway.path, "--out", folder / "journal.jsonl")
    deformon("replay", folder / "journal.jsonl", "--out", folder / "again", "--no-report")
    table, alarms = (pd.read_csv(folder / f"again/{name}.csv") for name in ("predictions", "alarms"))
    for name in gateway.engine.monitor.settings.watched:
        np.testing.assert_allclose(table[table.channel == name].predicted, gateway.rows(name).predicted, atol=1e-5)
    assert set(alarms.id[alarms.cleared.isna()]) == {alarm.id for alarm in gateway.engine.monitor.alarms()}


SITES = {
    "two channels with one driver": channels("g0", "g1", more="limits.value.red = 9"),
    "a formula": channels("g0", "d") + '[signal.d]\nformula = "g1 - 0.5 * g2"\n',
    "a group": channels("g0", "g1", "g2") + '[[group]]\nname = "all"\nchannels = ["g0", "g1", "g2"]\n',
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("site", SITES)
def test_any_order_of_arrival_with_kills_ends_as_a_replay_of_the_sorted_readings(tmp_path, site, seed, monkeypatch):
    monkeypatch.setattr("adapters.store.readings._WORTH_PACKING", 100)
    gauges, rng, gateway = (
        Gauges(3, 190),
        np.random.default_rng(seed),
        Gateway(site_file(tmp_path, channel=SITES[site])),
    )
    gauges.move(8, 150, ["g0"])
    gauges.move(4, 120, ["g1"])
    gauges.move(-4, 135, ["g1"])
    readings, parts = gauges.readings(), []
    for name in gateway.engine.monitor.settings.signal_names:
        order = rng.permutation(190) if seed == 2 else np.argsort(np.arange(190) + rng.normal(0, 4 * seed, 190))
        parts += [
            (rows.mean(), {name: readings[name][rows]})
            for rows in np.split(order, np.sort(rng.choice(190, 5)))
            if len(rows)
        ]
    for _, part in sorted(parts, key=lambda part: part[0] + rng.normal(0, 40)):
        gateway.send(part)
        step = rng.choice(["kill", "snapshot", "wait", "revise", "revise meanwhile", "on"])
        if step == "kill":
            gateway.start()
        elif step == "snapshot":
            gateway.engine.snapshot()
        elif step == "wait":
            gateway.wait(5 * MINUTE)
        elif step == "revise":
            gateway.reviser.run_all()
        elif step == "revise meanwhile":
            gateway.reviser.step(is_patient=False)
    if "too_late_for_the_baseline" in gateway.settle().engine.notes.counters():
        gateway.seed(readings).settle()
    assert_as_replayed(gateway, readings)
    assert "g0" in {alarm.channel for alarm in gateway.movement}
    assert_as_replayed(gateway.start(), readings)
    assert_the_journal_replays(gateway, tmp_path)


@pytest.fixture
def gauges():
    return Gauges(2, 190)


def watching(folder, gauges, until=190, more="", names=("g0",)):
    gateway = Gateway(site_file(folder, channel=channels(*names, more=more), rest=PEOPLE))
    return gateway.send(days(gauges.readings(), 0, until, ("air", *names))).settle()


@pytest.mark.parametrize("has_gone", [False, True])
def test_a_backlog_behind_a_fresh_reading_is_raised_with_its_true_onset_even_if_it_has_gone(tmp_path, gauges, has_gone):
    gauges.move(8, 130)
    gauges.move(-8 * has_gone, 138)
    gateway, readings = watching(tmp_path, gauges, 120), days(gauges.readings(), 0, 181, ("air", "g0"))
    gateway.send(days(readings, 180, 181)).send(days(readings, 120, 180)).settle()
    assert_as_replayed(gateway, readings)
    raised, *rest = gateway.changes
    assert (raised.calls, raised.time, raised.alarm.onset) == (True, on(180), on(130))
    assert [change.change for change in rest] == ["cleared"] * has_gone
    title, body, kind = compose("s", gateway.notices)
    assert (title, kind, "found late" in body, "since ended" in body) == (
        "s: yellow movement alarm raised",
        "warning",
        True,
        has_gone,
    )
    gateway.send(days(gauges.readings(), 181, 190, readings)).send(days(readings, 125, 126)).settle()
    assert sum(change.change == "raised" for change in gateway.changes) == 1
    assert all("found late" in alarm.message for alarm in gateway.movement)


def test_a_red_limit_in_a_backlog_calls_as_red_and_an_acknowledgement_stays(tmp_path, gauges):
    gauges.move(20, 130)
    gauges.move(-16, 138)
    gateway = watching(tmp_path, gauges, 120, "limits.value.red = 15")
    readings = days(gauges.readings(), 0, 190, ("air", "g0"))
    gateway.send(days(readings, 170, 190)).settle().decide("ack", "g0")
    (told,) = gateway.movement
    gateway.send(days(readings, 120, 170)).settle()
    assert compose("s", gateway.notices)[::2] == ("s: red movement alarm raised, and 1 more", "failure")
    assert [(alarm.id, alarm.state, alarm.onset <= on(138)) for alarm in gateway.movement] == [
        (told.id, "acknowledged", True)
    ]


def test_rewording_every_alarm_changes_nothing_that_a_revision_does(tmp_path_factory, gauges, monkeypatch):
    def outcome():
        gateway = watching(tmp_path_factory.mktemp("site"), gauges, 120, "limits.value.red = 15")
        gateway.send(days(readings, 170, 190)).settle().decide("ack", "g0").send(days(readings, 120, 170)).settle()
        changes = gateway.decide("exclude", "g0", 125, 190).changes
        return [(change.change, change.calls, reworded(change.alarm)) for change in changes]

    def reworded(alarm):
        return replace(alarm, message="Accepted by nobody.", account="Taken over by g0-movement-1.", remark="?")

    gauges.move(20, 130)
    gauges.move(-16, 138)
    readings, updated = days(gauges.readings(), 0, 190, ("air", "g0")), alarm_list.updated
    worded = outcome()
    monkeypatch.setattr(alarm_list, "updated", lambda alarm, **fields: reworded(updated(alarm, **fields)))
    assert outcome() == worded
    assert {"raised", "acknowledged", "cleared", "withdrawn"} <= {change for change, *_ in worded}


def test_a_logger_that_is_always_behind_costs_no_rework_and_one_out_of_order_little(tmp_path, gauges, monkeypatch):
    gateway, readings, judged = watching(tmp_path, gauges, 120), gauges.readings(), []
    for day in range(120, 130):
        gateway.send(days(readings, day + 1, day + 2, ["air"]) | days(readings, day, day + 1, ["g0"]))
        gateway.send(days(readings, 120, 121, ["air"])) if day == 120 else None
        gateway.reviser.run_all() if day == 120 else None
        assert not gateway.engine.past.wanted()
    take = Revision.take
    monkeypatch.setattr(Revision, "take", lambda revision, part: judged.append(len(part["g0"])) or take(revision, part))
    for day in range(130, 180, 5):
        for late_day in reversed(range(day, day + 5)):
            gateway.send(days(readings, late_day, late_day + 1, ("air", "g0")))
        judged.clear()
        gateway.settle()
        assert day == 130 or sum(judged) <= 15
    assert_as_replayed(gateway, days(readings, 0, 180))


def test_a_revisions_entry_leaves_out_the_history_that_it_did_not_change(tmp_path):
    readings, gateway = Gauges(3, 500).readings(), Gateway(site_file(tmp_path, channel=SITES["a group"]))
    late = np.isin(np.arange(500), [380, 440, 470])
    gateway.send({name: series[~late] for name, series in readings.items()}).settle().engine.snapshot()
    for turn, row in enumerate(np.flatnonzero(late)[[1, 0, 2]]):
        gateway.send({name: series[row : row + 1] for name, series in readings.items()}).settle()
        gateway.engine.snapshot() if turn == 1 else gateway.start()
    states = [entry.body["state"] for entry in Inputs(gateway.engine.database).entries(0) if entry.kind == "revision"]
    assert [state[1]["channel"]["history"]["away"] for state in states] == [439, 380, 470]
    replayed = Monitor(gateway.engine.monitor.settings)
    replayed.take({name: readings[name] for name in replayed.settings.signal_names})
    for name, history in gateway.engine.monitor.histories.items():
        whole, expected = Histories(gateway.engine.database).whole(name, history), replayed.histories[name]
        np.testing.assert_array_equal(whole.times, expected.times)
        np.testing.assert_allclose(whole.features, expected.features, atol=1e-5)
    assert_the_journal_replays(gateway, tmp_path)


def test_a_part_that_is_always_outdated_is_judged_again_ever_more_rarely(tmp_path, gauges, monkeypatch):
    gateway, clock, started = watching(tmp_path, gauges, 20), [0.0], []
    monkeypatch.setattr("adapters.daemon.reviser.time.monotonic", lambda: clock[0])
    for clock[0] in np.arange(0.0, 3 * 86400, 30):
        if gateway.reviser._is_ripe("g0"):
            gateway.reviser._ended["g0"].append(clock[0])
            started.append(clock[0])
    assert 24 <= sum(moment > 2 * 86400 for moment in started) <= 40


def test_readings_from_a_reset_clock_or_behind_thinned_history_are_counted_and_checked_against_limits(tmp_path, gauges):
    gateway = watching(tmp_path, gauges, more="limits.value.red = 30")
    before = gateway.rows("g0").predicted
    gateway.send({"g0": Series(np.array([on(-4000)]), np.array([5.0]))})
    with gateway.engine.transaction():
        Inputs(gateway.engine.database).file_recent()
        gateway.engine.past.archive.lacks_before("air", on(50))
    gateway.send({"g0": Series(np.array([on(40.5)]), np.array([35.0]))})
    assert (gateway.engine.past.wanted(), gateway.engine.notes.counters()["too_old_to_judge"]) == ({}, 2)
    assert [(alarm.level, alarm.found_late) for alarm in gateway.movement] == [("red", True)]
    assert "too late to be judged" in gateway.engine.warnings(gateway.now)["too_old_to_judge"]
    np.testing.assert_array_equal(gateway.rows("g0").predicted[:190], before)


def test_a_clock_that_was_set_back_does_not_have_its_red_limit_withdrawn(tmp_path, gauges):
    gateway = watching(tmp_path, gauges, more="limits.value.red = 30")
    gateway.send({"g0": Series(np.array([on(150.01), on(151.01)]), np.array([35.0, 35.5]))}).settle()
    assert [alarm.level for alarm in gateway.movement if alarm.kind == "limit"] == ["red"]
    assert "limit" in {alarm.kind for alarm in gateway.decide("exclude", "air", 20, 21).movement}
    assert not gateway.decide("exclude", "g0", 150, 152).movement


@pytest.mark.parametrize("decision", ["ack", "rebaseline"])
def test_a_backlogs_peak_calls_once_though_a_smaller_movement_was_known(tmp_path, gauges, decision):
    for size, day in ((4, 115), (15, 160), (-15, 168)):
        gauges.move(size, day)
    gateway, readings = watching(tmp_path, gauges, 150), days(gauges.readings(), 0, 190, ("air", "g0"))
    gateway.send(days(readings, 175, 190)).settle().decide(decision, "g0")
    gateway.send(days(readings, 151, 175)).settle().send(days(readings, 150, 151)).settle()
    calls = [change.alarm.size for change in gateway.changes if change.calls and change.change == "raised"]
    assert [size for size in calls if size > 10] == [pytest.approx(19, abs=1)]


def test_a_past_action_added_to_the_site_file_or_taken_from_it_holds_from_its_own_time(tmp_path, gauges):
    gauges.move(4, 120)
    gauges.move(5, 160)
    gateway = watching(tmp_path, gauges)
    action = f'[[action]]\nkind = "rebaseline"\ntarget = "g0"\ntime = {iso(on(140))}\nby = "me"\nreason = "seen"\n'
    for actions, size in ((action, 5), ("", 9)):
        site_file(tmp_path, channel=channels("g0"), rest=PEOPLE + actions)
        assert [alarm.size for alarm in gateway.start().settle().movement] == [pytest.approx(size, abs=0.5)]
        assert_as_replayed(gateway, gauges.readings())


@pytest.mark.parametrize("kind", ["rebaseline", "relearn"])
def test_a_decision_about_a_group_holds_for_each_member_and_under_other_names(tmp_path, kind):
    gauges, gateway = Gauges(3, 200), Gateway(site_file(tmp_path, channel=SITES["a group"]))
    gauges.move(6, 120)
    assert len(gateway.send(gauges.readings()).settle().movement) == 4
    assert not gateway.decide(kind, "all", *(125, 195) * (kind == "relearn")).movement
    site_file(tmp_path, channel=channels("g0", more='name = "east"'))
    assert not gateway.start("g0", "g1", "g2", "all").settle().movement


def test_a_correction_withdraws_no_alarm_whose_readings_were_only_thinned_away(tmp_path, gauges):
    gauges.move(8, 130)
    gauges.move(-8, 138)
    gateway = watching(tmp_path, gauges)
    with gateway.engine.transaction():
        archive = gateway.engine.past.archive
        Inputs(gateway.engine.database).file_recent()
        readings = archive.between("g0", -NEVER, NEVER)
        archive.move("g0", "elsewhere")
        archive.add("g0", readings[(readings.times < on(130)) | (readings.times >= on(138))])
        Inputs(gateway.engine.database).file_recent()
        archive.lacks_before("g0", on(160))
    assert gateway.decide("exclude", "g0", 105, 106).changes[-1].alarm.state == "cleared"
    assert gateway.decide("exclude", "g0", 128, 140).changes[-1].alarm.state == "withdrawn"


def test_no_result_outlives_the_excluded_input_that_it_was_calculated_from(tmp_path, gauges):
    gauges.move(8, 170, ["g1"])
    gateway = Gateway(site_file(tmp_path, channel=channels("d") + '[signal.d]\nformula = "g1 - g0"\n'))
    rows = gateway.send(gauges.readings()).settle().decide("exclude", "g1", 170, 190).rows("d")
    assert rows.times.max() == on(169)


def test_another_value_at_a_known_time_is_counted_and_warned_of(tmp_path, gauges):
    gateway = watching(tmp_path, gauges)
    known = days(gauges.readings(), 150, 160)["g0"]
    gateway.send({"g0": Series(known.times, known.values + 8 * (known.times >= on(157)))})
    assert gateway.engine.notes.counters()["other_value"] == 3
    assert "deformon replace" in gateway.engine.warnings(gateway.now)["other_value"]


def test_of_a_files_readings_in_the_thinned_past_only_new_ones_are_passed_on(tmp_path, gauges):
    archive, known = watching(tmp_path, gauges).engine.past.archive, gauges.readings()["g0"]
    archive.file_recent()
    archive.lacks_before("g0", on(50))
    new = Series(np.array([on(40.5)]), np.array([35.0]))
    assert [len(less_thinned(archive, "g0", series)) for series in (known, new)] == [140, 1]


@pytest.mark.parametrize("until", [147, 190])
def test_an_exclusion_withdraws_the_alarm_that_rested_on_it_and_can_be_undone(tmp_path, gauges, until):
    gauges.move(6, 140)
    gauges.move(-6, until)
    gateway = watching(tmp_path, gauges)
    before, told = gateway.rows("g0"), gateway.changes[0].alarm.id
    gateway.decide("exclude", "g0", 140, until - 1)
    last, (entry,) = gateway.changes[-1], gateway.ledger
    assert (last.alarm.id, last.change, "come back" in last.alarm.message, gateway.movement) == (
        told,
        "withdrawn",
        False,
        [],
    )
    assert (entry.forgiven, entry.message.partition(" from ")[0]) == (
        pytest.approx(6.6, abs=0.8),
        f"bridge/g0: exclude by me (why): {until - 140} reading(s)",
    )
    assert (gateway.rows("g0").flags == Flag.EXCLUDED).sum() == until - 140
    np.testing.assert_array_equal(gateway.rows("g0").observed, before.observed)
    assert_as_replayed(gateway.start(), gauges.readings(), [entry.action])
    assert_the_journal_replays(gateway, tmp_path)
    gateway.decide("include", "g0", 140, until)
    assert_as_replayed(gateway, gauges.readings())
    assert (len(gateway.movement), len(gateway.ledger)) == (until == 190, 2)


def test_a_period_to_come_and_a_drivers_period_can_be_excluded(tmp_path, gauges):
    gauges.move(6, 150, ["g0"])
    gauges.move(-6, 156, ["g0"])
    gauges.columns["air"] += 25 * np.clip((gauges.days - 169) / 5, 0, 1)
    gateway, readings = watching(tmp_path, gauges, 140, names=("g0", "g1")), gauges.readings()
    gateway.decide("exclude", "g0", 150, 155).send(days(readings, 140, 190)).settle()
    assert [change.alarm.onset >= on(165) for change in gateway.changes if change.change == "raised"] == [True, True]
    assert gateway.ledger[-1].forgiven == pytest.approx(6.3, abs=0.8)
    gateway.decide("exclude", "air", 170, 190)
    assert (gateway.movement, [entry.channel for entry in gateway.ledger[-2:] if entry.forgiven < -1]) == (
        [],
        ["g0", "g1"],
    )


def test_a_mistyped_value_is_replaced(tmp_path, gauges):
    right = gauges.readings()
    gauges.columns["g0"][189] += 100
    gateway = watching(tmp_path, gauges, more="limits.value.red = 30")
    assert gateway.movement
    gateway.decide("replace", "g0", 189, value=right["g0"].values[189])
    assert_as_replayed(gateway, right)
    assert (gateway.changes[-1].change, gateway.ledger[-1].forgiven) == ("withdrawn", pytest.approx(100))
    with pytest.raises(AssertionError, match="no measured reading"):
        gateway.decide("replace", "g0", 100.5, value=1)


@pytest.mark.parametrize(("first", "last", "accepted"), [(125, 175, 6), (125, None, 6), (None, 105, 0)])
def test_relearning_accepts_what_lies_before_its_end_and_nothing_later(tmp_path, gauges, first, last, accepted):
    gauges.move(6, 115)
    gateway = watching(tmp_path, gauges).decide("relearn", "g0", first, last)
    (entry,), rows = gateway.ledger, gateway.rows("g0")
    assert (entry.forgiven, entry.accepted) == pytest.approx((accepted, accepted), abs=1.5)
    assert [alarm.id for alarm in gateway.movement] == ([] if accepted else ["g0-movement-1"])
    assert ("Accepted by me" in gateway.changes[-1].alarm.message) == bool(accepted)
    assert gateway.engine.monitor.learned("g0").first == on(first or 0)
    assert rows.irreversible[-1] == pytest.approx(6, abs=1.5)
    if last:
        assert_as_replayed(gateway, gauges.readings(), [entry.action])
    assert_the_journal_replays(gateway.start(), tmp_path)


def test_a_baseline_that_is_too_short_changes_nothing(tmp_path, gauges):
    gauges.move(6, 115)
    gateway = watching(tmp_path, gauges).decide("relearn", "g0", 170, 175)
    assert ("nothing changes" in gateway.ledger[0].message, len(gateway.movement)) == (True, 1)


def test_what_a_person_accepted_does_not_cover_movement_that_comes_to_light_later(tmp_path, gauges):
    gauges.move(4, 115)
    gauges.move(5, 160)
    gateway, readings = watching(tmp_path, gauges, 150).decide("rebaseline", "g0"), gauges.readings()
    gateway.send(days(readings, 189, 190, ("air", "g0"))).send(days(readings, 150, 189, ("air", "g0"))).settle()
    assert [alarm.size for alarm in gateway.movement] == [pytest.approx(5, abs=1.2)]
    assert len(gateway.ledger) == 1


def with_spare(folder, gauges):
    gauges.columns["Sun [W/m2]"] = np.random.default_rng(1).normal(size=190)
    readings = gauges.readings()
    gateway = watching(folder, gauges)
    with gateway.engine.transaction():
        gateway.engine.keep_spare({name: readings[name] for name in ("g1", "Sun [W/m2]")})
    return gateway, readings | {"sun": readings["Sun [W/m2]"]}


@pytest.mark.parametrize(
    "changed",
    [
        channels("g0", "g1"),
        channels("g0", drivers=("air", "sun")),
        channels("g0", "d") + '[signal.d]\nformula = "g1 - g0"\n',
        channels("g0", "g1") + '[[group]]\nname = "all"\nchannels = ["g0", "g1"]\n',
    ],
)
def test_a_new_channel_driver_formula_or_group_is_armed_from_the_store(tmp_path, gauges, changed):
    gauges.move(6, 150, ["g1"])
    gateway, readings = with_spare(tmp_path, gauges)
    site_file(tmp_path, channel=changed, rest=PEOPLE)
    assert_as_replayed(gateway.start().settle(), readings)
    assert "learning" not in {status.state for status in gateway.engine.monitor.status()}
    assert_the_journal_replays(gateway, tmp_path)


def test_a_standing_alarm_or_a_driver_with_no_history_needs_a_persons_decision(tmp_path, gauges):
    gateway, _ = with_spare(tmp_path, gauges)
    site_file(tmp_path, channel=channels("g0", drivers=("air", "snu")))
    with pytest.raises(InputError, match="would discard its model"):
        gateway.start()
    site_file(tmp_path, channel=channels("g0"))
    gateway.start().send(
        {
            "g0": Series(on(190) + DAY * np.arange(9), 20 + np.arange(9) / 9),
            "air": Series(on(190) + DAY * np.arange(9), 18 + np.arange(9.0) % 2),
        }
    )
    site_file(tmp_path, channel=channels("g0", drivers=("air", "sun")))
    with pytest.raises(InputError, match="standing alarm"):
        gateway.start()
    site_file(tmp_path, channel=channels("g0"))
    assert gateway.start("g0").settle().engine.monitor.status()[0].state == "learning"
    assert len(gateway.rows("g0").times) == 199


def test_retention_warns_first_and_keeps_thinned_readings_that_arm_a_channel(tmp_path):
    site = site_file(
        tmp_path, channel='[[channel]]\nresponse = "x"\nlearn_for = "900d"', rest="[store]\nmax_size_mb = 2"
    )
    gateway, rng, warned = Gateway(site), np.random.default_rng(0), set()
    for day in range(0, 200, 4):
        times = on(day) + 10 * MINUTE * np.arange(576)
        gateway.send({"x": Series(times, rng.normal(size=576))})
        with gateway.engine.transaction():
            gateway.engine.keep_spare({"y": Series(times, rng.normal(size=576))})
        gateway.engine.snapshot()
        if not gateway.engine.notes.fact("thinned"):
            warned |= gateway.engine.warnings(0).keys() - (
                {"pruning"} if gateway.engine.notes.fact("horizon") else set()
            )
        for _ in range(9):
            gateway.engine.tidy()
    kept = gateway.engine.past.archive.between("y", -NEVER, NEVER)
    assert ("thinning" in warned, gateway.engine.past.archive.size <= 5e5) == (True, True)
    assert (kept.times[0], set(np.diff(kept.times[:99])), set(np.diff(kept.times[-99:]))) == (
        on(0),
        {60 * MINUTE},
        {10 * MINUTE},
    )
    site.write_text(site.read_text().replace("[store]", '[[channel]]\nresponse = "y"\n[store]'))
    assert gateway.start().settle().engine.monitor.learned("y").first == on(0)


def test_the_commands_correct_a_site_with_no_daemon_and_are_kinds_of_action_in_a_replay(tmp_path, gauges):
    gauges.move(6, 150)
    table = pd.DataFrame({"time": [iso(on(day)) for day in gauges.days]} | gauges.columns)
    site = site_file(tmp_path, channel=channels("g0"))
    for name, rows in (("new", table[60:]), ("old", table[:60]), ("all", table)):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    deformon("seed", site, tmp_path / "new.csv")
    assert "g0: alarm" in deformon("seed", site, tmp_path / "old.csv").out
    period = ("--from", iso(on(150)), "--until", iso(on(200)))
    assert 'Did you mean "g0"' in deformon("exclude", site, "g00", *period, "--reason", "x", expect=2).err
    out = deformon("exclude", site, "g0", *period, "--reason", "scaffolding", "--by", "me").out
    assert ("exclude by me (scaffolding): 40 reading(s)" in out, "withdrawn" in out) == (True, True)
    assert "found late" in deformon("exclude", site, "g0", *period, "--reason", "it was real", "--undo").out
    assert "mm accepted" in deformon("relearn", site, "g0", "--from", iso(on(152)), "--reason", "jacked").out
    assert "note by me: Joint cleaned" in deformon("note", site, "bridge", "Joint cleaned", "--by", "me").out
    assert (
        "That removes" in deformon("replace", site, "air", "--at", iso(on(3)), "--value", "2", "--reason", "typo").out
    )
    site.write_text(
        f'{site.read_text()}[[action]]\nkind = "exclude"\ntarget = "g0"\ntime = {period[1]}\nuntil = {period[3]}\n'
        f'by = "me"\nreason = "x"\n[[action]]\nkind = "note"\ntarget = "air"\ntime = {period[1]}\n'
        'by = "me"\nreason = "y"\n'
    )
    assert (
        "raised"
        not in deformon("replay", tmp_path / "all.csv", "--config", site, "--out", tmp_path, "--no-report").out.lower()
    )
    actions = json.loads((tmp_path / "summary.json").read_text())["actions"]
    assert {action["kind"]: action["forgiven"] for action in actions} == {
        "exclude": pytest.approx(6.6, abs=1),
        "note": None,
    }
