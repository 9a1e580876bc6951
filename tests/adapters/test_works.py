"""The manual's worked examples, with its own site files and commands."""

import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from adapters.store.database import reading
from adapters.store.results import Results
from scripts.servers import Daemon
from tests.adapters.commands import deformon

MANUAL = (Path(__file__).parents[2] / "docs/works.md").read_text("utf-8")


class Example:
    def __init__(self, folder, title):
        text = MANUAL.split(f"## {title}\n")[1].split("\n## ")[0]
        self.folder, self.site = folder, folder / "site.toml"
        self.site.write_text(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
        self.command = re.findall(r"^    deformon (.*)", text, re.MULTILINE)

    def run(self):
        (command,) = self.command
        return deformon(*(self.site if word == "SITE.toml" else word for word in shlex.split(command)))

    def file(self, name, start, every, **columns):
        table = pd.DataFrame(columns).round(4)
        (self.folder / name).parent.mkdir(exist_ok=True)
        table.set_index(pd.date_range(start, periods=len(table), freq=every, name="time")).to_csv(self.folder / name)
        return self.folder / name

    @property
    def status(self):
        return json.loads(deformon("status", self.site, "--json").out)

    @property
    def movement(self):
        return [alarm for alarm in self.status["alarms"] if alarm["class"] == "movement"]


def test_an_excavation(tmp_path):
    pit, days, rng = Example(tmp_path, "An excavation"), np.arange(420) / 6, np.random.default_rng(0)
    air = 8 + 0.1 * days + 4 * np.sin(2 * np.pi * days) + np.interp(days, np.arange(0, 72, 2), rng.normal(0, 2, 36))
    prism = 0.08 * air + rng.normal(0, 0.3, 420) + np.interp(days, [20, 26, 45, 52], [0, -2.7, -2.7, -6.5])
    deformon("seed", pit.site, pit.file("pit.csv", "2026-03-01", "4h", prism=prism, air=air))
    assert {incident["limit"] for incident in pit.movement} >= {"movement"}
    assert "dig-2 begins" in pit.run().out
    channel = pit.status["channels"]["prism"]
    assert (pit.movement, channel["stage"], channel["movement"]) == ([], "dig-2", pytest.approx(-6.5, abs=0.7))
    assert "in the stage dig-2; the design allows -7 mm" in deformon("status", pit.site).out
    deformon("report", pit.site, "--out", tmp_path / "report.html")
    plots = json.loads(re.search(r'data-channel="\d+">(.*?)</script>', (tmp_path / "report.html").read_text())[1])
    drawn = [(phase["envelope"], max(edge for _, edge in phase["limits"]["movement"])) for phase in plots["phases"]]
    assert drawn == [(None, 8), ([-3, 0], 8), ([-7, -3], 12)]


def test_readings_by_hand(tmp_path, monkeypatch):
    wall, values = Example(tmp_path, "Readings by hand"), np.random.default_rng(0).normal(5.7, 0.03, 11).round(2)
    for day, value in zip(pd.date_range(end="2026-05-04T09:00", periods=11, freq="7D"), values, strict=True):
        deformon("enter", wall.site, "crack", value, "--at", day.isoformat(), "--yes")
    assert wall.status["channels"]["crack"]["state"] == "healthy"
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    refused = deformon("enter", wall.site, "crack", 56.9, "--at", "2026-05-11T09:00", expect=2)
    assert ("It would call, as red" in refused.out, wall.status["counters"]["readings"]) == (True, 11)
    assert re.search(
        rf"4 May 2026 09:00 UTC  {values[-1]}\n.*5\.69  \(this one\)\nPredicted for crack: 5\.", wall.run().out
    )
    assert "raised" in deformon("enter", wall.site, "crack", -58, "--at", "2026-05-18T09:00", "--yes").out
    assert (
        "read -58 on 18 May 2026 09:00 UTC, and 5.7 is taken"
        in deformon("enter", wall.site, "crack", 5.7, "--at", "2026-05-18T09:00").out
    )
    assert wall.movement == []
    with Daemon(wall.site) as daemon:
        daemon.wait_for(lambda now: now["running"], "its start")
        deformon("enter", wall.site, "crack", 9.5, "--at", "2026-05-25T09:00", "--yes")
        daemon.wait_for(lambda now: [alarm for alarm in now["alarms"] if alarm["level"] == "red"], "the alarm")


def test_traffic_peaks(tmp_path):
    deck, rng, hours = Example(tmp_path, "Traffic peaks"), np.random.default_rng(0), np.arange(64 * 360) / 360
    lorries = (rng.random(len(hours)) < 0.3) * rng.uniform(3, 8, len(hours)) * np.where(hours >= 60, 1.5, 1)
    file = deck.file(
        "deck.csv", "2026-03-01", "10s", tip=lorries + rng.normal(0, 0.05, len(hours)) + 30 * (hours == 20)
    )
    deformon("replay", file, "--config", deck.site, "--out", tmp_path / "out", "--no-report", "--jobs", 1)
    alarms = pd.read_csv(tmp_path / "out/alarms.csv").set_index("id")
    assert alarms.loc["tip-peak-1", ["raised", "peak_level"]].tolist() == ["2026-03-01T20:00:00Z", "red"]
    assert alarms.raised["swing-movement-1"].startswith("2026-03-03T12:")


def test_a_logger_is_swapped(tmp_path):
    pier, tilt = Example(tmp_path, "A logger is swapped"), np.random.default_rng(0).normal(3, 0.1, 300)
    tilt[280:] += 2
    old = pier.file("incoming/old.csv", "2026-03-01", "6h", tilt=tilt[:200])
    new = pier.file("incoming/new.csv", "2026-04-20", "6h", **{"CR6.tilt": tilt[200:240]})
    with Daemon(pier.site) as daemon:
        daemon.wait_for(lambda now: now["counters"].get("readings") == 200, "the old logger's readings")
        assert "the readings of CR6.tilt are those of tilt" in pier.run().out
        later = pier.file("incoming/later.csv", "2026-04-30", "6h", **{"CR6.tilt": tilt[240:]})
        daemon.wait_for(lambda now: now["channels"]["tilt"]["state"] == "alarm", "the step")
    with reading(tmp_path / "state") as database:
        judged = [
            event.observed for event in Results(database).of_channel("tilt", 0, 2**62) if hasattr(event, "observed")
        ]
    np.testing.assert_allclose(np.concatenate(judged), tilt, atol=1e-4)
    action = (
        '[[action]]\nkind = "swap"\ntarget = "tilt"\nsource = "CR6.tilt"\ntime = 2026-04-19\nby = "me"\nreason = "new"'
    )
    pier.site.write_text(f"{pier.site.read_text()}{action}")
    deformon("replay", old, new, later, "--config", pier.site, "--out", tmp_path / "out", "--no-report")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out/predictions.csv").observed, tilt, atol=1e-4)


def test_a_swap_to_the_wrong_name_is_put_right_by_another_and_needs_no_daemon(tmp_path):
    pier, tilt = Example(tmp_path, "A logger is swapped"), np.random.default_rng(0).normal(3, 0.1, 260)
    deformon("seed", pier.site, pier.file("old.csv", "2026-03-01", "6h", tilt=tilt[:200]))
    assert 'No reading has come as "spare"' in deformon("swap", pier.site, "tilt", "spare", "--reason", "new").out
    deformon("seed", pier.site, pier.file("new.csv", "2026-04-20", "6h", **{"CR6.tilt": tilt[200:230] + 2}))
    pier.run()
    assert [round(incident["size"]) for incident in pier.movement] == [2]
    deformon(
        "seed", pier.site, pier.file("more.csv", "2026-04-28", "6h", spare=tilt[230:], **{"CR6.tilt": tilt[230:] + 2})
    )
    assert [round(incident["size"]) for incident in pier.movement] == [2]


def test_init_recognises_a_rain_gauges_running_total(tmp_path):
    example, rng = Example(tmp_path, "Traffic peaks"), np.random.default_rng(0)
    rain = (rng.random(600) < 0.2) * rng.exponential(5, 600).round(1)
    head = pd.Series(rain).ewm(span=20).mean() + rng.normal(0, 0.02, 600)
    file = example.file(
        "well.csv", "2025-01-01", "12h", head=head, rain=pd.Series(rain).groupby(np.arange(600) // 250).cumsum()
    )
    written = deformon("init", file).out
    assert ('drivers = ["rain"]' in written, '[signal."rain"]\ncumulative = true' in written) == (True, True)
