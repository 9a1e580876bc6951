"""Files as a live source."""

import gzip
import io
import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from adapters.daemon.watcher import Watcher
from adapters.files.following import read_on
from adapters.site import load_site
from adapters.site.reading import ReadOptions
from monitor.times import MINUTE, iso
from scripts.servers import Daemon, wait_until
from tests.adapters.commands import deformon
from tests.adapters.live_site import has_read, messages, site_file
from tests.adapters.stand_in import StandIn

WATCH = '[watch]\nfiles = ["incoming/*.dat"]\nevery = "0.2s"\n'
TOA5 = (
    '"TOA5","pier","CR1000X","4711","CR1000X.Std.05","CPU:pier.CR1X","1234","Hourly"\r\n'
    '"TIMESTAMP","RECORD","deflection","t_top","t_bottom"\r\n"TS","RN","mm","degC","degC"\r\n"","","Avg","Avg","Avg"\r\n'
)


def campbell(rows):
    return "".join(
        f'"{row["time"][:19].replace("T", " ")}",{number},{row["deflection"]},{row["t_top"]},{row["t_bottom"]}\r\n'
        for number, row in enumerate(rows)
    )


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


def test_with_no_broker_a_growing_file_is_followed_through_a_rotation_and_a_kill_to_a_notification(tmp_path):
    rows, file = messages(tmp_path), tmp_path / "incoming/pier.dat"
    site = site_file(tmp_path, rest=f'{WATCH}[[notify]]\nurl_env = "CHAT"\ngroup_for = "0s"')
    with (
        StandIn(lambda _: (200, {})) as chat,
        Daemon(site, env=os.environ | {"CHAT": f"json://{chat.address}"}) as daemon,
    ):
        assert (
            "cannot be read" in daemon.wait_for(lambda now: now["alarms"], "the missing folder")["alarms"][0]["message"]
        )
        file.parent.mkdir()
        (file.parent / "junk.dat").write_text("this is no table\n")
        append(file, TOA5 + campbell(rows[:600])[:-4])
        status = daemon.wait_for(has_read(rows[598]), "the whole lines")
        assert [
            (alarm["class"], "junk.dat: no column holds times" in alarm["message"]) for alarm in status["alarms"]
        ] == [("system", True)]
        daemon.stop(signal.SIGKILL)
        append(file, campbell(rows[:600])[-4:] + campbell(rows[600:650]))
        file.rename(file.with_suffix(".dat.1.backup"))
        append(file, TOA5)
        (file.parent / "junk.dat").unlink()
        daemon.start().wait_for(has_read(rows[649]), "the rest of the rotated file")
        append(file, campbell(rows[650:]))
        status = daemon.wait_for(lambda now: has_read(rows[-1])(now) and not now["outbox"], "the new file")
        wait_until(lambda: any("moved +" in text for text in chat.accepted), "the notification")
    assert (status["counters"], [alarm["id"] for alarm in status["alarms"]]) == (
        {"readings": 3 * len(rows)},
        ["tip-movement-1"],
    )


def test_seed_beside_a_running_daemon_arms_it_and_brings_influxdb_up_to_date(broker, influx, database, tmp_path):
    rows = messages(tmp_path)
    site = site_file(tmp_path, broker.port, rest=f'[influx]\nurl = "{influx.url}"\ndatabase = "{database}"')
    pd.DataFrame(rows[:700]).to_csv(tmp_path / "old.csv", index=False)
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/logger", [row | {"battery": 12.5} for row in rows[900:]])
        daemon.wait_for(has_read(rows[-1]), "the live readings")
        assert "tip: alarm" in deformon("seed", site, tmp_path / "old.csv").out
        broker.publish("bridge/logger", rows[700:900][::-1])
        status = daemon.wait_for(
            lambda now: now["counters"].get("judged_late") == 2700 and not now["judging_again"] and not now["outbox"],
            "the backlog",
        )
        assert (
            "withdrawn"
            in deformon("exclude", site, "tip", "--from", "2025-03-31", "--until", "2025-05-01", "--reason", "x").out
        )
        deformon("exclude", site, "tip", "--from", "2025-03-31", "--until", "2025-05-01", "--reason", "x", "--undo")
        daemon.wait_for(lambda now: not now["outbox"], "delivery")
    deformon("replay", tmp_path / "readings.csv", "--config", site, "--out", tmp_path, "--no-report")
    replayed, points = (
        pd.read_csv(tmp_path / "predictions.csv"),
        pd.DataFrame(influx.query("SELECT * FROM deformation", database)),
    )
    assert points.flag.tolist() == replayed.flag.tolist()
    np.testing.assert_allclose(points.predicted.astype(float), replayed.predicted, atol=1e-5)
    assert [alarm["onset"] for alarm in status["alarms"]] == pd.read_csv(tmp_path / "alarms.csv").onset.tolist()


def lines(first, count, width=1):
    return "".join(
        f"{iso((28_000_000 + row) * MINUTE)}{f',{row % 977}.5' * width}\n" for row in range(first, first + count)
    )


class Counting(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        self.taken += len(data := super().read(size))
        return data


def test_a_large_file_is_not_read_again_even_under_later_headings():
    text = "time,a\n" + lines(0, 150_000) + "time,b,a\n" + lines(150_000, 50_000, 2)
    place = read_on(io.BytesIO(text.encode()), None, ReadOptions(), False).place
    file = Counting((text + lines(200_000, 1, 2).replace(".5,", ".25,") + "2023-").encode())
    news = read_on(file, place, ReadOptions(), False)
    assert {name: series.values.tolist() for name, series in news.readings.items()} == {"a": [692.5], "b": [692.25]}
    assert file.taken < len(text) / 8


@pytest.fixture
def look(tmp_path):
    (tmp_path / "incoming").mkdir()
    site = load_site(site_file(tmp_path, channel='[[channel]]\nresponse = "a"', rest=WATCH))
    watcher = Watcher(site, site.watch.files, {})

    def look(**files):
        for name, content in files.items():
            (tmp_path / f"incoming/{name}.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return watcher.look()

    return look


def test_a_longer_download_under_any_name_gives_only_what_is_new(look):
    assert look(a1="time,a\n" + lines(0, 9000)).size == 9000
    assert look(a1="time,a\n" + lines(0, 9005)).size == 5
    assert look(a2="time,a\n" + lines(0, 9007)).size == 2
    assert look().size == 0


@pytest.mark.parametrize("saved", [lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")])
def test_other_containers_are_read_whole_and_one_half_copied_is_no_alarm(look, saved):
    whole = saved("time,a\n" + lines(0, 50))
    assert not any(look(a=whole[:-9]).faults.values())
    found = look(a=whole)
    assert (found.size, any(found.faults.values())) == (50, False)


def test_a_last_line_with_no_end_is_read_once_the_file_has_long_been_still(look, monkeypatch):
    assert look(a="time,a\n" + lines(0, 3).rstrip()).size == 2
    monkeypatch.setattr("adapters.daemon.watcher._FINISHED", -1)
    assert look().readings["a"][0].values.tolist()[-1] == 2.5


def test_dates_are_settled_by_the_other_files_and_rows_set_aside_are_counted(look):
    look(a="time,a\n30/03/2025,1\n")
    found = look(b="time,A [mm]\n01/04/2025,2\nsoon,3\n02/04/2025,4\n")
    assert (iso(int(found.readings["a"][0].times[0])), found.set_aside[0][1:]) == (
        "2025-04-01T00:00:00Z",
        ("no readable time", 1),
    )
    assert json.dumps([vars(place) for place in found.places.values()])


def test_a_day_whose_number_is_the_months_proves_no_order_and_the_order_outlasts_its_files(look, tmp_path):
    found = []
    for day in ("02/28", "03/03", "03/04"):
        for path in tmp_path.glob("incoming/*"):
            path.unlink()
        found.append(iso(int(look(**{day[3:]: f"time,a\n{day}/2025 06:00,1\n"}).readings["a"][0].times[0]))[5:10])
    assert found == ["02-28", "03-03", "03-04"]


def test_a_file_all_of_whose_rows_are_set_aside_is_counted_once_and_is_a_fault(tmp_path):
    (tmp_path / "incoming").mkdir()
    site = load_site(site_file(tmp_path, channel='timezone = "Europe/Berlin"\n[[channel]]\nresponse = "a"', rest=WATCH))
    (file := tmp_path / "incoming/02.dat").write_text("time,a\n2025-10-26 02:00,1\n2025-10-26 02:30,2\n")
    watcher = Watcher(site, site.watch.files, {})
    first, second = watcher.look(), watcher.look()
    assert [count for *_, count in first.set_aside + second.set_aside] == [2]
    assert "change of the clocks" in second.faults[str(file)]
    assert Watcher(site, site.watch.files, first.places).look().set_aside == []


def test_hourly_files_on_local_time_lose_no_row_when_the_clocks_go_back(tmp_path):
    (tmp_path / "incoming").mkdir()
    site = load_site(site_file(tmp_path, channel='timezone = "Europe/Berlin"\n[[channel]]\nresponse = "a"', rest=WATCH))
    watcher, read = Watcher(site, site.watch.files, {}), {}
    times = pd.date_range("2025-10-25 23:00", periods=24, freq="10min", tz="UTC")
    for number, time in enumerate(times):
        file, local = tmp_path / f"incoming/{time:%d%H}.dat", time.tz_convert("Europe/Berlin")
        append(file, "time,a\n" * (not file.exists()) + f"{local:%Y-%m-%d %H:%M},{number}\n")
        read |= {time: value for part in watcher.look().readings["a"] for time, value in part.pairs()}
    assert read == {time.value: number for number, time in enumerate(times)}


def test_a_folder_is_listed_once_however_many_files_are_moved_away(look, tmp_path, monkeypatch):
    look(**{f"f{number}": "time,a\n" + lines(number, 1) for number in range(12)})
    for path in tmp_path.glob("incoming/*"):
        path.rename(tmp_path / path.name)
    listings, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listings.append(folder) or iterdir(folder))
    assert (list(look().places.values()), len(listings)) == ([None] * 12, 1)


def test_a_pattern_that_covers_the_store_opens_none_of_its_files(tmp_path):
    site = site_file(tmp_path, channel='[[channel]]\nresponse = "a"', rest='[watch]\nfiles = ["**/*"]\nevery = "0.2s"')
    (tmp_path / "a.csv").write_text("time,a\n" + lines(0, 3))
    with Daemon(site) as daemon:
        status = daemon.wait_for(lambda now: now["alarms"], "the site file's own fault")
    assert (status["running"], any("deformon." in alarm["message"] for alarm in status["alarms"])) == (True, False)
