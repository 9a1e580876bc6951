"""What the commands, the console and the report state is what the monitor did, and no reading goes unseen."""

import time

import numpy as np
import pandas as pd
import pytest

from adapters import frames
from adapters.daemon import offline, operator
from adapters.daemon.by_hand import previews
from adapters.daemon.folder import Folder
from adapters.daemon.problems import Problems
from adapters.daemon.requests import Entered
from adapters.site import load_site
from adapters.summary.projection import Projection
from monitor import Action, Monitor, Settings
from monitor.times import DAY, HOUR, MINUTE, iso, to_datetime
from tests.adapters.commands import deformon
from tests.adapters.gateway import Gateway

START = 1_704_067_200 * 10**9
CRACK = '[site]\nname = "wall"\n[[channel]]\nresponse = "crack"\nlimits.value.red = 10\n'


def look(folder, gateway):
    folder._due = 0
    folder.step(gateway.now)
    while folder._look:
        time.sleep(0.01)
        folder.step(gateway.now)
    gateway.settle()


@pytest.mark.parametrize("rows_before", [300, 6000], ids=["read whole", "read on"])
def test_rows_that_a_watched_file_repeats_with_other_values_meet_the_limits(tmp_path, rows_before):
    (tmp_path / "site.toml").write_text(f'{CRACK}[watch]\nfiles = ["*.csv"]\nevery = "1s"\n')
    gateway = Gateway(tmp_path / "site.toml")
    folder, times = Folder(gateway.engine, gateway.engine.site.watch, Problems()), gateway.now // MINUTE * MINUTE

    def append(count, level, heading=""):
        with (tmp_path / "logger.csv").open("a") as file:
            file.write(
                heading
                + "".join(f"{iso(times - age * MINUTE)},{level + age % 7 / 100}\n" for age in range(count, 0, -1))
            )
        look(folder, gateway)

    append(rows_before, 1, "time,crack\n")
    assert gateway.movement == []
    append(6, 50)  # the logger's clock was set back
    assert [(alarm.kind, alarm.level) for alarm in gateway.movement] == [("limit", "red")]
    assert gateway.engine.notes.counters()["other_value"] == 6


def test_of_many_values_that_a_stopped_clock_gives_one_time_the_worst_meets_the_limits(tmp_path):
    (tmp_path / "site.toml").write_text(f'{CRACK}[watch]\nfiles = ["*.csv"]\n')
    gateway = Gateway(tmp_path / "site.toml")
    rows = [(age, 1 + age / 1000) for age in range(50, 0, -1)] + [(1, 20), (1, 24), (1, 1.5)]
    stamped = (f"{iso((gateway.now // MINUTE - age) * MINUTE)},{value}\n" for age, value in rows)
    (tmp_path / "logger.csv").write_text("time,crack\n" + "".join(stamped))
    look(Folder(gateway.engine, gateway.engine.site.watch, Problems()), gateway)
    assert [alarm.level for alarm in gateway.movement] == ["red"]


def test_a_reading_by_hand_is_compared_with_its_corrected_value(tmp_path):
    (tmp_path / "site.toml").write_text(CRACK)
    site, now = load_site(tmp_path / "site.toml"), time.time_ns()
    entered = Entered(signal="crack", at=(now // MINUTE - 5) * MINUTE, value=1.2)
    offline.make_the_store(site)
    operator.enter(site, entered)
    correction = {"kind": "replace", "target": "crack", "time": to_datetime(now), "from": to_datetime(entered.at)}
    operator.act(site, Action.model_validate(correction | {"value": 2.1, "by": "me", "reason": "mistyped"}))
    assert previews(site, [entered], now)[0].known == 2.1


def test_a_test_alarm_that_nobody_would_hear_fails(tmp_path):
    (tmp_path / "site.toml").write_text(CRACK)
    assert "nobody would hear" in deformon("check", tmp_path / "site.toml", "--test-alarm", expect=2).out


@pytest.fixture(scope="module")
def works():
    """It drifts from day 90. The first stage has tightened its limit, and the second has left that alone."""
    days = np.arange(0, 130, 0.25)
    values = np.random.default_rng(0).normal(0, 0.1, len(days)) + 0.1 * np.maximum(days - 90, 0)
    stages = [{"name": name, "from": to_datetime(START + day * DAY)} for name, day in (("a", 70), ("b", 80))]
    of_stages = {"a": {"limits": {"departure": {"amber": 6}}}, "b": {"limits": {"peak": {"red": 99}}}}
    channel = {"response": "y", "learn_for": "60d", "limits": {"departure": {"amber": 50}}, "stages": of_stages}
    table = pd.DataFrame({"y": values}, pd.to_datetime(START + 6 * HOUR * np.arange(len(days)), utc=True))
    return frames.replay_site(table, Settings.model_validate({"stages": stages, "channels": [channel]}))


def test_a_projection_is_towards_the_limit_in_force(works):
    (channel,) = works._whole.channels
    assert Projection.of(channel.standing[0], channel).approaches["departure"].limit == 6


def test_a_result_that_is_cut_before_an_alarm_has_nothing_of_it(works):
    status = works._channels[0][0].until(START + 75 * DAY).status
    assert (status.state, status.level, status.alarms, status.departure, status.stage) == (
        "healthy",
        None,
        [],
        None,
        "a",
    )


def test_a_resultants_message_has_one_size():
    days, rng = np.arange(40), np.random.default_rng(0)
    point = {"name": "p", "east": "e", "north": "n", "unit": "mm", "limits": {"movement": {"amber": 9}}}
    monitor = Monitor({"points": [point]})
    moved = {
        axis: share * np.maximum(days - 20, 0) + rng.normal(0, 0.01, 40) for axis, share in (("e", 0.6), ("n", 0.8))
    }
    monitor.feed(START + DAY * days, moved)
    (alarm,) = (alarm for alarm in monitor.alarms() if "resultant" in alarm.message)
    of_the_limit, of_the_point = (float(text.split()[0]) for text in alarm.message.split("has moved ")[1:])
    assert of_the_point == pytest.approx(of_the_limit, abs=0.5)


@pytest.mark.parametrize(("unit", "turn"), [("Grad", 360), ("grad", 400), ("GON", 400)])
def test_an_angle_wraps_at_the_turn_of_its_unit(unit, turn):
    monitor = Monitor({"channels": [{"response": "bearing", "unit": unit}]})
    monitor.feed(START + HOUR * np.arange(2), {"bearing": [0.01, turn - 0.01]})
    assert monitor.last_value("bearing") == pytest.approx(-0.01)
