"""A unit that a file states is never taken for another, on any way in."""

import pandas as pd
import pytest

from scripts.servers import Daemon
from tests.adapters.commands import deformon

PROFILE = '[[profile]]\nname = "ipi"\nsignals = ["a", "b"]\nat = [-4, -2]\nsegment = 2\n'
POINT = '[[point]]\nname = "p"\neast = "a"\nunit = "mm"\n'
CHANNEL = '[[channel]]\nresponse = "a"\n'


def site_with(folder, watched, unit):
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("h"), periods=40, freq="h", name="time")
    pd.DataFrame({f"{name} [{unit}]": [row % 7 / 10 for row in range(40)] for name in "ab"}, times).to_csv(
        folder / "a.csv"
    )
    site = folder / "site.toml"
    site.write_text(f'[site]\nname = "s"\nfiles = ["a.csv"]\n[watch]\nfiles = ["a.csv"]\nevery = "0.2s"\n{watched}')
    return site


@pytest.mark.parametrize(("watched", "unit"), [(PROFILE, "deg"), (PROFILE, "rad"), (POINT, "m")])
def test_a_shape_in_another_unit_is_neither_replayed_nor_seeded(tmp_path, watched, unit):
    site = site_with(tmp_path, watched, unit)
    assert f'"a" in {unit}, but' in deformon("replay", site, "--out", tmp_path, expect=2).err
    assert f'"a" in {unit}, but' in deformon("seed", site, tmp_path / "a.csv", expect=2).err


@pytest.mark.parametrize(("watched", "unit"), [(PROFILE, "mrad"), (CHANNEL, "mm"), (f'{CHANNEL}unit = "m"\n', "m")])
def test_the_same_unit_is_seeded(tmp_path, watched, unit):
    assert "40 used" in deformon("seed", site_with(tmp_path, watched, unit), tmp_path / "a.csv").out


def test_a_watched_file_in_another_unit_is_judged_and_raises_an_alarm_with_the_remedy(tmp_path):
    with Daemon(site_with(tmp_path, CHANNEL, "m")) as daemon:
        status = daemon.wait_for(lambda now: now["alarms"], "the alarm")
    (alarm,) = status["alarms"]
    assert alarm["message"].endswith('Give a unit = "m".')
    assert status["counters"]["readings"] == 40
