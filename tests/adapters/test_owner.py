"""The owner's figures against a plain calculation from the readings and from what was planted in them."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from tests.adapters.commands import deformon

DAYS, FIRST = np.arange(600), 500  # the period runs from that day to the end
TIMES = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(DAYS, "D")
SETTINGS = {
    "peak": "limits.value = { amber = 8, red = 12 }",
    "back": "limits.departure = { amber = 3, red = 5 }",
    "last": "limits.departure = { amber = 3, red = 5 }",
}


class Site:
    def __init__(self, seed, folder):
        rng = np.random.default_rng(seed)
        self.day, self.size = int(rng.integers(520, 550)), rng.uniform(6, 9)
        after, weather = DAYS - self.day, 8 * np.sin(DAYS / 58.1) + rng.normal(0, 3, len(DAYS))
        planted = {
            "peak": 15.0 * np.isin(after, (0, 1)),
            "spike": 15.0 * (after == 0),
            "steps": -2.0 * (DAYS >= 430) - self.size * (after >= 12),
            "back": self.size * (after >= 0) - (self.size - 1.5) * (after >= 25),
            "last": self.size * (DAYS >= 598),
            "slide": self.size * np.maximum(DAYS - 420, 0) / 100,
            "changed": 30.0 * (after >= 0),
            "unread": np.where((after >= 0) & (after < 30), np.nan, 0),
        }
        self.readings = pd.DataFrame(planted).add(0.15 * weather, axis=0) + rng.normal(0, 0.1, (len(DAYS), 8))
        self.readings.assign(air=weather, time=TIMES).to_csv(folder / "site.csv", index=False)
        channels = [
            f"[[channel]]\nresponse = '{name}'\ndrivers = ['air']\nlearn_for = '380d'\n{SETTINGS.get(name, '')}"
            for name in planted
        ]
        rezero = f"kind = 'rezero'\ntarget = 'changed'\ntime = {TIMES[self.day].isoformat()}\nby = 'us'\nreason = 'new'"
        parts = ["[site]\nname = 'site'\nfiles = ['site.csv']", *channels, "[[action]]", rezero]
        (folder / "site.toml").write_text("\n".join(parts))
        deformon("replay", folder / "site.toml", "--from", TIMES[FIRST].isoformat(), "--out", folder, "--jobs", 1)
        self.page = BeautifulSoup((folder / "report.html").read_text(), "html.parser")

    def cell(self, channel, label, table="figures"):
        row = [own for own in self.page.select(f"#{table} tbody tr") if own.th.text.split()[0] == channel][-1]
        return " ".join(row.find("td", {"data-label": label}).get_text(" ").split())

    def figures(self, channel, label, table="figures"):
        return [float(own) for own in re.findall(r"([-+]?[\d.]+)(?: mm|%)", self.cell(channel, label, table))]


@pytest.fixture(scope="module", params=range(3))
def site(request, tmp_path_factory):
    return Site(request.param, tmp_path_factory.mktemp("site"))


def test_the_extremes_hold_every_sound_reading_on_one_zero_and_no_spike(site):
    sound = site.readings[FIRST:].copy()
    sound.loc[site.day, "spike"] = np.nan
    sound.loc[site.day :, "changed"] -= 30
    for name, own in sound.items():
        shown = site.figures(name, "Lowest") + site.figures(name, "Highest")
        assert shown == pytest.approx([own.min(), own.max()], abs=0.3 if name == "changed" else 0.011), name


def test_a_peak_that_raised_its_alarm_has_passed_its_limit(site):
    assert site.cell("peak", "Least margin to a limit").startswith("red passed by")
    assert site.figures("peak", "Least margin to a limit") == pytest.approx([site.readings.peak.max() - 12], abs=0.06)


def test_a_slide_has_a_rate_and_a_step_has_none(site):
    assert site.figures("slide", "Irreversible change") == pytest.approx([site.size, site.size * 3.65], rel=0.06)
    assert site.figures("steps", "Irreversible change") == pytest.approx([-site.size], abs=0.25)
    assert site.cell("spike", "Irreversible change").startswith("under 0.")


def test_a_jump_in_the_last_readings_is_shown_as_not_yet_confirmed(site):
    assert site.cell("last", "Irreversible change").endswith("not yet confirmed")
    assert site.figures("last", "Irreversible change")[-1] == pytest.approx(site.size, abs=0.4)


def test_a_further_step_has_its_own_size_and_the_first_ones_date(site):
    assert site.figures("steps", "What", "handled") == pytest.approx([-site.size - 2, -site.size], abs=0.25)
    assert f"in all since {TIMES[430].day} {TIMES[430]:%B %Y}" in site.cell("steps", "What", "handled")


def test_an_alarm_that_has_partly_come_back_has_both_its_levels(site):
    assert re.match("yellow .*; was red at", site.cell("back", "What", "handled"))
    assert site.figures("back", "What", "handled") == pytest.approx([1.5, site.size], abs=0.5)


def test_days_without_readings_were_not_watched(site):
    assert site.figures("unread", "Watched") == pytest.approx([70], abs=1.5)


def test_an_earlier_period_has_the_baseline_of_the_whole_record(tmp_path):
    pd.DataFrame({"time": TIMES, "tip": np.random.default_rng(0).normal(size=600)}).to_csv(tmp_path / "a.csv")
    learned = []
    for name, options in (("whole", ()), ("earlier", ("--until", TIMES[300].isoformat()))):
        deformon("replay", tmp_path / "a.csv", "--response", "tip", "--out", tmp_path / name, "--no-report", *options)
        learned.append((pd.read_csv(tmp_path / name / "predictions.csv").flag == "learning").sum())
    assert learned[0] == learned[1] == pytest.approx(200, abs=1)
