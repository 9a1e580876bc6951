"""No mishap deletes a reading or ends a real alarm. The structure moves by 6 mm on day 130."""

import json
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

from adapters.errors import InputError
from adapters.notify.notices import compose, that_call
from adapters.store.archive import aside
from adapters.store.outbox import Outbox
from monitor import Series
from monitor.times import DAY, HOUR, MINUTE, NEVER, YEAR, iso
from tests.adapters.gateway import PEOPLE, Gateway, days
from tests.adapters.live_site import site_file
from tests.monitor.sites import Gauges, on

SIZE, MOVED = 6, 130
GROUP = '[[group]]\nname = "all"\nchannels = {}\n'
MAPPED = '[mqtt]\ntopics = ["s"]\n[[mqtt.map]]\nsignal = "g0"\nscale = 0.5\noffset = {}\n'


def channel(name="g0", drivers=("air",), more=""):
    keys = f'drivers = {list(drivers)}\nlearn_for = "100d"\nmodel.hidden_units = 0\n{more}\n'
    return f'[[channel]]\nresponse = "{name}"\n{keys}'


class Moved(Gateway):
    """With its clock at the time of its readings."""

    def __init__(self, folder, until=190, channels=None, rest="", size=SIZE, seed=0, gauges=None):
        self.folder, self.gauges = folder, gauges or Gauges(2, 300, seed=seed)
        self.gauges.move(size, MOVED, ["g0"])
        super().__init__(site_file(folder, channel=channels or channel(), rest=PEOPLE + rest))
        self.set_clock(on(until)).send(self.readings(0, until)).judge()

    def readings(self, first, last, later=0, added=0):
        readings = days(self.gauges.readings(), first, last, self.engine.monitor.settings.signal_names)
        return {name: Series(one.times + later, one.values + added * (name == "g0")) for name, one in readings.items()}

    def judge(self):
        for _ in range(3):
            self.wait(2 * MINUTE).reviser.run_all()
        return self

    settle = judge

    def go_on(self, first, last, added=0):
        return self.set_clock(on(last)).send(self.readings(first, last, added=added)).judge()

    def configure(self, channels=None, rest="", discard=()):
        site_file(self.folder, channel=channels or channel(), rest=PEOPLE + rest)
        return self.start(*discard).set_clock(self.now).judge()

    def kept(self, name):
        return self.engine.past.archive.between(name, -NEVER, NEVER)

    def thin(self, steps):
        with self.engine.transaction():
            self.engine.past.archive.file_recent()
            for _ in range(steps):
                self.engine.past.archive.thin()
        return self

    @property
    def sizes(self):
        return [alarm.size for alarm in self.movement]

    def assert_it_stands(self):
        assert [(alarm.id, alarm.size) for alarm in self.movement] == [("g0-movement-1", pytest.approx(SIZE, abs=1))]


@pytest.mark.parametrize("behind", [20, 400])
def test_a_gateway_that_boots_in_the_past_loses_no_reading_to_a_message_without_a_time(tmp_path, behind):
    site = Moved(tmp_path)
    site.set_clock(wrong := on(190.3 - behind)).send(site.readings(190, 191, wrong - on(190)), "unstamped").judge()
    assert (len(site.kept("g0")), len(site.kept(aside("g0", "misdated")))) == (190, 1)
    assert "the gateway's clock was wrong" in site.engine.warnings(site.now)["misdated"]
    assert "misdated" in site.engine.warnings(on(191))
    site.go_on(191, 200).send(site.readings(150, 151, HOUR)).judge().assert_it_stands()


def test_readings_of_a_gateway_that_ran_ahead_are_set_aside_and_make_no_later_one_late(tmp_path):
    site = Moved(tmp_path)
    for day in range(190, 200):
        ahead = YEAR * (day < 193)
        site.set_clock(on(day) + ahead).send(site.readings(day, day + 1, ahead), "unstamped").judge()
    assert site.kept(aside("g0", "misdated")).times.tolist() == [on(day) + YEAR for day in range(190, 193)]
    assert site.rows("g0").times[-8:].tolist() == [on(day) for day in (189, *range(193, 200))]
    assert np.isfinite(site.rows("g0").predicted[-7:]).all()
    assert [(alarm.kind, alarm.raised < on(140)) for alarm in site.engine.monitor.alarms()] == [("step", True)]


@pytest.mark.parametrize("behind", [90, 160, 250])
def test_the_readings_of_a_logger_whose_clock_fell_back_do_not_join_the_baseline(tmp_path, behind):
    site = Moved(tmp_path, 170)
    baseline = site.engine.monitor.learned("g0").readings
    for day in range(170, 200, 10):
        site.set_clock(on(day + 10)).send(site.readings(day, day + 10, HOUR - behind * DAY)).judge()
    site.go_on(200, 210).assert_it_stands()
    assert site.engine.monitor.learned("g0").readings == baseline
    assert len(site.kept("g0")) + len(site.kept(aside("g0", "too_late_for_the_baseline"))) == 210


@pytest.mark.parametrize("by_command", [True, False])
def test_an_exclusion_does_not_let_the_baseline_run_on(tmp_path, by_command):
    site = Moved(tmp_path)
    if by_command:
        site.decide("exclude", "g0", 0, 45)
    else:
        period = f"from = {iso(on(0))}\nuntil = {iso(on(45))}\n"
        site.configure(rest=f'[[action]]\nkind = "exclude"\ntarget = "g0"\n{period}by = "me"\nreason = "works"\n')
    learned = site.engine.monitor.learned("g0")
    assert (learned.first, learned.last) == (on(46), on(99))
    site.assert_it_stands()


def test_an_exclusion_of_the_whole_baseline_changes_no_model_and_the_ledger_says_so(tmp_path):
    site = Moved(tmp_path).decide("exclude", "g0", 0, 110)
    site.go_on(190, 220).assert_it_stands()
    assert "the exclude by me (why) is on record" in site.ledger[-1].message
    assert "Choose a new one with relearn" in site.ledger[-1].message
    assert not site.decide("relearn", "g0", 135, 219).movement


@pytest.mark.parametrize("period", [(20, 21), (128, 132), (150, 151)])
def test_after_thinning_an_exclusion_withdraws_no_alarm_that_other_readings_show(tmp_path, period):
    site = Moved(tmp_path).thin(60)
    assert len(site.kept("g0")) < 150
    site.decide("exclude", "g0", *period).go_on(190, 240).assert_it_stands()


def test_a_revision_that_loses_a_standing_alarm_does_not_take_the_live_monitors_place(tmp_path):
    site = Moved(tmp_path)
    with site.engine.transaction():  # a store whose early readings are those of the damaged structure
        archive, early = site.engine.past.archive, site.readings(0, MOVED, added=SIZE)["g0"]
        archive.move("g0", "elsewhere")
        archive.add("g0", Series.join([early, site.readings(MOVED, 190)["g0"]]))
    predicted = site.rows("g0").predicted
    site.decide("exclude", "g0", 20, 21).assert_it_stands()
    np.testing.assert_array_equal(site.rows("g0").predicted, predicted)
    assert "g0-movement-1 would not be found again" in site.ledger[-1].message


def test_a_changed_offset_of_a_mapping_is_a_recalibration_in_the_ledger(tmp_path):
    site = Moved(tmp_path, rest=MAPPED.format(0)).configure(rest=MAPPED.format(-SIZE))
    site.go_on(190, 260, added=-SIZE).assert_it_stands()
    (entry,) = site.ledger
    assert (entry.action.kind, entry.forgiven) == ("recalibrate", pytest.approx(-SIZE, abs=1))
    assert "from scale 0.5 and offset 0 to scale 0.5 and offset -6" in entry.message
    assert len(site.configure(rest=MAPPED.format(-SIZE)).go_on(260, 270, added=-SIZE).ledger) == 1


def test_a_mapped_channel_that_is_taken_out_and_put_back_has_its_readings_and_no_raw_one(tmp_path):
    site = Moved(tmp_path, channels=channel() + channel("g1"), rest=MAPPED.format(0))
    site.configure(channel("g1"), discard=["g0"])
    with site.engine.transaction():
        site.engine.keep_spare({"g0": Series(np.array([on(189.5)]), np.array([999.0]))})
    site.configure(channel() + channel("g1"), MAPPED.format(0))
    assert (len(site.kept("g0")), site.kept(aside("g0", "raw")).values.tolist()) == (190, [999])
    assert site.sizes == [pytest.approx(SIZE, abs=1)]


def test_a_driver_that_covers_only_recent_weeks_does_not_move_the_baseline_unasked(tmp_path):
    site = Moved(tmp_path, 290, size=0)
    with site.engine.transaction():
        site.engine.keep_spare(days(site.gauges.readings(), 150, 290, ["g1"]))
    with pytest.raises(InputError, match="would discard its model"):
        site.configure(channel(drivers=("air", "g1")))
    assert site.configure(channel(drivers=("air", "g1")), discard=["g0"]).engine.monitor.learned("g0").first == on(150)


def test_a_dead_logger_is_silent_though_the_gateway_restarts_each_night(tmp_path):
    site, kinds = Moved(tmp_path, 120), []
    for day in range(120, 127):
        site.start().set_clock(on(day) + 10 * MINUTE).wait(23 * HOUR)
        kinds.append({alarm.kind for alarm in site.engine.monitor.alarms()})
    assert kinds == [set()] * 5 + [{"silent"}] * 2


def test_an_acknowledged_drift_that_comes_by_seed_calls_again_as_it_grows(tmp_path):
    site = Moved(tmp_path, 135)
    site.gauges.columns["g0"] += 0.15 * np.maximum(site.gauges.days - 135, 0)
    site.decide("ack", "g0")
    for day in range(135, 240, 7):
        site.set_clock(on(day + 7)).seed(site.readings(day, day + 7)).judge()
    calls = [change.alarm.size for change in site.changes if change.calls]
    assert (len(calls) >= 3, max(np.divide(calls[1:], calls[:-1])) < 1.8) == (True, True)


def test_a_backlog_with_a_day_past_a_red_limit_is_told_as_red(tmp_path):
    site = Moved(tmp_path, 120, channel(more="limits.departure = { amber = 8, red = 12 }"), size=0)
    site.gauges.columns["g0"][150:153] += 20
    site.go_on(120, 260)
    title, body, kind = compose("s", that_call(site.notices))
    assert (site.movement, title, kind) == ([], "s: red movement alarm raised", "failure")
    assert "It has since ended" in body


def test_a_pager_hears_that_an_incident_was_taken_over_and_other_people_are_not_called_for_that(tmp_path):
    site = Moved(tmp_path, 150)
    site.gauges.move(8, 170, ["g0"])
    site.go_on(150, 190)
    notices = [json.loads(parcel.body) for parcel in Outbox(site.engine.database).next("notify people", 0, 99)]
    ended = [notice for notice in notices if notice["id"] == "g0-movement-1"]
    assert (compose("s", ended).kind, that_call(ended[1:])) == ("success", [])


def test_one_late_spike_leaves_no_red_standing(tmp_path):
    site = Moved(tmp_path, 120, channel(more="limits.value.red = 20"), size=0)
    site.send({"g0": Series(np.array([on(110) + HOUR]), np.array([30.0]))})
    assert [alarm.level for alarm in site.movement] == ["red"]
    assert site.judge().movement == []


def test_a_back_dated_rezero_is_judged_again_and_the_old_sensors_late_readings_pass_no_limit(tmp_path):
    site = Moved(tmp_path, 160, channel(more="limits.value.red = 20"), size=-30)
    assert {alarm.level for alarm in site.movement} == {"yellow", "red"}
    site.decide("rezero", "g0", day=MOVED - 0.5)
    assert (site.movement, np.abs(site.rows("g0").departure[-20:]).max() < 1.5) == ([], True)
    assert site.ledger[-1].forgiven == pytest.approx(-30, abs=1)
    assert site.send({"g0": site.readings(120, 123, HOUR)["g0"]}).movement == []


def test_a_rezero_under_a_drift_does_not_depend_on_how_the_readings_are_cut(tmp_path_factory):
    zeros = []
    for cuts in ([140, 200], [140, *range(165, 201)]):
        site = Moved(tmp_path_factory.mktemp("site"), 140)
        site.gauges.columns["g0"] += 0.2 * np.maximum(site.gauges.days - 140, 0)
        site.decide("rezero", "g0", day=170.5)
        for first, last in pairwise(cuts):
            site.go_on(first, last)
        zeros.append(site.ledger[-1].forgiven)
    assert zeros[0] == pytest.approx(zeros[1], abs=1e-9)


def test_a_removed_channels_revision_waits_no_longer(tmp_path):
    site = Moved(tmp_path, 20)
    site_file(tmp_path, channel=channel() + channel("g1"))
    assert site.start().engine.notes.waiting_revisions()
    site_file(tmp_path, channel=channel())
    assert site.start().engine.notes.waiting_revisions() == []


def test_after_a_refused_correction_a_backlog_is_judged_and_a_clock_is_put_right(tmp_path):
    site = Moved(tmp_path, 150, channel(more="limits.departure = { amber = 8, red = 12 }"), size=0)
    site.gauges.columns["g0"][153:158] += 20
    site.decide("exclude", "g0", 0, 95).go_on(160, 170).send(site.readings(150, 160)).judge()
    assert "red" in {notice["level"] for notice in site.notices}
    for day, ahead in ((170, YEAR), (171, 0)):
        site.set_clock(on(day) + ahead).send(site.readings(day, day + 1, ahead), "unstamped").judge()
    assert site.engine.monitor.status()[0].last_reading == on(171)
    assert site.decide("relearn", "g0", 50, 150).engine.monitor.learned("g0").first == on(96)


def test_a_new_baseline_of_one_member_does_not_end_anothers_alarm(tmp_path):
    site = Moved(tmp_path, channels=channel() + channel("g1") + GROUP.format(["g0", "g1"]))
    site.decide("exclude", "g0", 0, 140).decide("relearn", "g1", 0, 185)
    assert "g0-movement-1" in {alarm.id for alarm in site.movement}


def test_a_clock_that_is_behind_by_part_of_one_sensors_outage_sets_none_of_its_readings_aside(tmp_path):
    site = Moved(tmp_path, 105, channel() + channel("g1"))
    site.set_clock(on(160)).send(days(site.readings(105, 160), 105, 160, ["air", "g1"])).judge().go_on(160, 175)
    site.set_clock(wrong := on(155.3)).send(site.readings(175, 176, wrong - on(175)), "unstamped").judge()
    site.assert_it_stands()
    assert len(site.kept("g0")) == 120


@pytest.mark.parametrize("wrong_on", [0, 60])
def test_a_clock_that_runs_ahead_once_while_it_learns_costs_a_few_readings(tmp_path, wrong_on):
    site = Moved(tmp_path, wrong_on)
    for day in range(wrong_on, wrong_on + 6):
        ahead = YEAR * (day == wrong_on)
        site.set_clock(on(day) + ahead).send(site.readings(day, day + 1, ahead), "unstamped").judge()
    (status,) = site.engine.monitor.status()
    assert (status.state, status.last_reading) == ("learning", on(wrong_on + 5))
    site.go_on(wrong_on + 6, 190).assert_it_stands()


def test_a_logger_whose_clock_fell_back_teaches_a_group_nothing(tmp_path):
    names = ["g0", "g1", "g2", "g3"]
    gauges = Gauges(4, 300, shared=1.5)
    site = Moved(tmp_path, channels="".join(map(channel, names)) + GROUP.format(names), size=2, gauges=gauges)
    assert [alarm.id for alarm in site.movement] == ["g0-apart-1"]
    site.set_clock(on(220)).send(site.readings(190, 220, HOUR - 150 * DAY)).judge()
    assert site.engine.monitor.learned("g0 in all").readings == 100


def test_a_baseline_that_a_person_chose_is_as_fixed_as_the_first(tmp_path):
    site = Moved(tmp_path, 220, size=0).decide("relearn", "g0", 120, 219)
    site.gauges.move(SIZE, 230, ["g0"])
    site.go_on(220, 250).set_clock(on(280)).send(site.readings(250, 280, HOUR - 80 * DAY)).judge().assert_it_stands()
    assert site.engine.monitor.learned("g0").readings == 99


def test_a_driver_that_is_excluded_until_now_leaves_nothing_to_end_an_alarm_on(tmp_path):
    Moved(tmp_path).decide("exclude", "air", 125, 190).go_on(190, 200).assert_it_stands()


class Unlucky(Moved):
    """It keeps its own account of what was sent, and of what retention has thinned away."""

    def __init__(self, folder, seed):
        self.rng, self.day, self.sent, self.thinned, self.withheld = np.random.default_rng(seed), 105, set(), set(), []
        super().__init__(folder, self.day, seed=seed)

    def send(self, readings, kind="readings"):
        self.sent |= {(name, *row) for name, series in readings.items() for row in series.pairs()}
        return super().send(readings, kind)

    def next_days(self, later=0):
        self.day += 2
        self.set_clock(on(self.day))
        return self.readings(self.day - 2, self.day, later)

    def with_the_gateways_clock_off(self):
        error = int(self.rng.choice([-400, -30, 365])) * DAY + HOUR
        self.day += 1
        self.set_clock(on(self.day - 1) + error).send(self.readings(self.day - 1, self.day, error), "unstamped")
        self.judge().set_clock(on(self.day))

    def with_the_loggers_clock_off(self):
        self.send(self.next_days(int(self.rng.choice([-4000, -200, -90, -30, 365])) * DAY + HOUR))

    def with_a_backlog(self):
        self.withheld.append(self.next_days())

    def with_late_readings(self):
        self.send(self.withheld.pop()) if self.withheld else None

    def with_an_exclusion(self):
        first = int(self.rng.integers(0, self.day - 12))
        last = min(first + int(self.rng.choice([1, 10, 60])), self.day - 10)
        self.decide("exclude", self.rng.choice(["g0", "air"]), first, last)

    def with_a_replacement(self):
        time = self.rng.choice(self.kept("g0").times[:50])
        self.decide("replace", "g0", (time - on(0)) / DAY, value=3.0)

    def with_thinning(self):
        before = self.in_the_archive()
        self.thinned |= before - self.thin(int(self.rng.integers(5, 40))).in_the_archive()

    def with_other_settings(self):
        more = self.rng.choice(["", "limits.value.red = 40", "learner = 'lm'", "tolerance = 0.5"])
        with suppress(InputError):
            self.configure(channel(more=more) + channel("g1") * int(self.rng.integers(2)))
            return
        site_file(self.folder, channel=self.accepted_channels, rest=PEOPLE)
        self.start()

    def with_a_restart(self):
        self.engine.snapshot() if self.rng.integers(2) else None
        self.start().set_clock(self.now)

    def with_a_persons_acceptance(self):
        if self.rng.random() < 0.2:
            self.decide("rebaseline", "g0")

    def start(self, *discard):
        super().start(*discard)
        self.accepted_channels = self.path.read_text().split("\n", 2)[2].removesuffix(f"{PEOPLE}\n")
        return self

    def in_the_archive(self):
        self.engine.past.archive.file_recent()
        names = self.engine.past.archive.kept()
        return {(name.partition("\x1f")[0], *row) for name in names for row in self.kept(name).pairs()}

    def assert_nothing_is_lost(self):
        counted = self.engine.monitor.set_aside.get("stamped in the future", 0)
        counted += self.engine.notes.counters().get("other_value", 0)
        assert len(self.sent - self.in_the_archive() - self.thinned) <= counted
        assert self.engine.notes.counters()["readings"] == len(self.sent)

    @property
    def is_accounted_for(self):
        accepted = sum(entry.forgiven or 0 for entry in self.ledger if entry.action.kind == "rebaseline")
        standing = max((alarm.amplitude for alarm in self.movement if alarm.channel == "g0"), default=0)
        return accepted + standing > SIZE / 2


@pytest.mark.parametrize("seed", range(6))
def test_through_any_mishaps_each_reading_is_there_or_counted_and_the_movement_stands_or_is_accepted(tmp_path, seed):
    site, story, has_called = Unlucky(tmp_path, seed), [], False
    mishaps = sorted(name for name in vars(Unlucky) if name.startswith("with_"))
    while site.day < 220:
        story.append((site.day, str(site.rng.choice(mishaps))))
        getattr(site, story[-1][1])()
        site.judge().assert_nothing_is_lost()
        assert site.is_accounted_for or not has_called, story
        site.send(site.next_days()).judge()
        has_called = has_called or (site.day > MOVED and site.is_accounted_for)
    assert (has_called, site.is_accounted_for) == (True, True), story
    assert site.engine.monitor.status()[0].last_reading == on(site.day - 1), story
