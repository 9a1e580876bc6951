"""Formulas, groups and incidents, from files to results and from a broker to people."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from adapters.notify.notices import compose, that_call
from scripts import viaduct
from tests.adapters.commands import deformon
from tests.monitor.sites import Gauges

VIADUCT = Path(__file__).parents[2] / "config/sites/viaduct.toml"


def written(gauges, path):
    pd.DataFrame(gauges.columns, pd.date_range("2024-01-01", periods=len(gauges.days), name="time")).to_csv(path)
    return path


def test_the_example_site_goes_from_raw_digits_and_prisms_to_alarms(tmp_path):
    viaduct.readings().round(5).to_csv(tmp_path / "raw.csv")
    done = deformon("replay", tmp_path / "raw.csv", "--config", VIADUCT, "--out", tmp_path / "out")
    changes = pd.read_csv(tmp_path / "out/transitions.csv")
    calls = changes[changes.calls]
    assert list(zip(calls.id, calls.onset.str[:10], strict=True)) == [
        ("span2-apart-1", "2025-04-01"),
        ("prisms-movement-1", "2025-06-01"),
    ]
    assert calls["size"].tolist() == pytest.approx([-2, -15], rel=0.2)
    assert '2 readings of "span1" not calculated: "reference" was missing' in done.out
    attention = (tmp_path / "out/report.html").read_text().partition('id="attention"')[2].partition("</section>")[0]
    text = " ".join(re.sub("<[^>]*>", "", attention).split())
    assert re.search(r"the reference or the instrument .* same likely cause: (span\d [^,]*, ){2}span\d", text)
    assert "Its neighbours did not move with it" in text


def test_a_name_that_the_files_lack_is_refused_with_its_formula(tmp_path):
    viaduct.readings()[:100].rename(columns={"reference": "Reference 1"}).to_csv(tmp_path / "raw.csv")
    done = deformon("replay", tmp_path / "raw.csv", "--config", VIADUCT, "--out", tmp_path / "out", expect=2)
    assert re.search(r'signal, span\d, formula: .*no column of numbers is named "reference"', done.err)


def test_an_incident_spans_the_tasks_of_a_replay_and_is_acknowledged_as_one(tmp_path):
    gauges = Gauges(3, 480)
    gauges.move(4, 450)
    channels = "".join(
        f'[[channel]]\nresponse = "{name}"\ndrivers = ["air"]\nlearn_for = "400d"\n' for name in gauges.names
    )
    site, text = (
        tmp_path / "site.toml",
        f'[site]\nname = "s"\nfiles = ["{written(gauges, tmp_path / "a.csv").name}"]\n{channels}',
    )

    def changes(more=""):
        site.write_text(text + more)
        deformon("replay", site, "--out", tmp_path / "out", "--no-report", "--jobs", 1)
        return pd.read_csv(tmp_path / "out/transitions.csv")

    (incident,) = (plain := changes()).incident.unique()
    assert (plain.id.nunique(), plain.calls.sum()) == (3, 1)
    assert json.loads((tmp_path / "out/summary.json").read_text())["incidents"] == {incident: sorted(plain.id.unique())}
    acked = changes(f'[[action]]\nkind = "ack"\ntarget = "{incident}"\ntime = 2025-04-10\nby = "me"\n')
    assert (acked.change == "acknowledged").sum() == 3


@pytest.mark.parametrize(("shared", "expected"), [(1, ['["g0", "g1", "g2"]']), (0, [])])
def test_init_suggests_a_group_only_where_noise_is_shared(tmp_path, shared, expected):
    gauges = Gauges(3, 300, shared=shared)
    gauges.columns = {"temp": gauges.columns.pop("air"), "other": Gauges(1, 300, seed=1).columns["g0"]} | gauges.columns
    assert re.findall(r"# channels = (.*)", deformon("init", written(gauges, tmp_path / "a.csv")).out) == expected


def test_an_incident_is_one_paragraph_and_its_later_members_call_nobody():
    def notice(channel, calls, incident="a-1"):
        given = {
            "id": f"{channel}-1",
            "channel": channel,
            "calls": calls,
            "incident": incident,
            "message": f"{channel} moved.",
        }
        return given | {"level": "yellow", "class": "movement", "change": "raised", "size": 3.14}

    assert that_call([notice("b", False)]) == []
    title, body, _ = compose("s", that_call([notice("b", False), notice("a", True), notice("c", False, "x-1")]))
    assert title == "s: yellow movement alarm raised"
    assert body == "[a-1, yellow, raised] a moved.\nWith the same likely cause, as incident a-1: b (+3.1)."
