"""Points, profiles and the plan, from files and in a browser, against the results and the planted movement."""

import json
import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.adapters.commands import deformon
from tests.adapters.gateway import Gateway, days
from tests.adapters.survey import EAST, NORTH, place, write_survey
from tests.monitor.sites import on
from tests.monitor.test_shapes import prism, step

CENTRE = "own => { const box = own.getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2]; }"


@pytest.fixture(scope="module")
def slope(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slope")
    deformon("replay", write_survey(folder), "--out", folder, "--jobs", 1)
    return folder


def arrow_of(page, name, view="moved"):
    """Its length in pixels, and its bearing."""
    arrow = page.locator(f'#plan [data-mark="{name}"] .arrow.{view}')
    turn, length = (float(re.search(r"[(H](-?[\d.]+)", arrow.get_attribute(key))[1]) for key in ("transform", "d"))
    return length, (turn + 90) % 360


def test_the_summary_has_each_points_position_and_resultant(slope):
    points = json.loads((slope / "summary.json").read_text())["points"]
    assert points["p3"]["position"] == pytest.approx(place(3, 2), abs=5e-4, rel=0)
    assert points["p0"]["since_datum"]["resultant"] == pytest.approx(10, abs=0.7)
    assert (points["p0"]["moved"]["bearing"], points["p1"]["moved"]["bearing"]) == (pytest.approx(37, abs=4), None)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_plan_is_to_scale_with_true_arrows_and_leads_to_the_plots(slope, opened, width):
    page, moved = opened(slope / "report.html", width), json.loads((slope / "summary.json").read_text())["points"]["p0"]
    dots = {name: page.locator(f'#plan [data-mark="{name}"] circle').last for name in ("p0", "p3", "crack")}
    centres = {name: np.array(dot.evaluate(CENTRE)) for name, dot in dots.items()}
    pixels_a_metre = page.locator("#plan .bar").bounding_box()["width"] / 50
    for name, (east, north) in (("p3", place(3, 2)), ("crack", (EAST + 190, NORTH + 20))):
        assert (centres[name] - centres["p0"]) / pixels_a_metre == pytest.approx([east - EAST, NORTH - north], abs=1.5)
    drawing = page.locator("#plan use").bounding_box()
    assert (centres["p0"][0] - drawing["x"], drawing["width"]) == pytest.approx(
        (30 * pixels_a_metre, 300 * pixels_a_metre), abs=2
    )
    key = page.locator("#plan .key.moved")
    pixels_a_mm = float(re.search(r"H([\d.]+)", key.inner_html())[1]) / float(key.inner_text().split()[0])
    length, bearing = arrow_of(page, "p0")
    assert (length / pixels_a_mm, bearing) == pytest.approx(
        (moved["moved"]["resultant"], moved["moved"]["bearing"]), 0.01
    )
    assert len({dot.evaluate("own => getComputedStyle(own).fill") for dot in dots.values()}) == 2
    page.get_by_label("since the datum").check()
    assert [page.locator(f'#plan [data-mark="p0"] text.{view}').is_visible() for view in ("moved", "total")] == [0, 1]
    dots["p3"].click()
    page.wait_for_selector(":target .timeline .trace", state="attached")
    assert page.locator(":target h2").inner_text().startswith("p3.")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.locator("#owner .plan").is_visible()


def test_a_profile_is_drawn_as_the_results_have_it(slope, opened):
    page, rows = opened(slope / "report.html"), pd.read_csv(slope / "predictions.csv", parse_dates=["time"])
    section = page.locator('.profile[data-profile="ipi"]')
    assert re.search(r"shear zone, with \+12 mm between -14 and -12 m.*-6 m has failed", section.inner_text(), re.S)
    assert re.search(
        r"1 in (9\d\d|1,0\d\d), -[56].\d mm between 6 and 12 m", page.inner_text('.profile[data-profile="wall"]')
    )
    section.scroll_into_view_if_needed()
    section.get_by_label("Date 4").select_option(index=51)
    section.locator(".incremental .trace").first.wait_for(state="attached")
    traces = "plot => plot.data.map(own => [own.name, own.x, own.y])"
    *_, (date, moved, places), _, (limit, edges, _) = section.locator(".cumulative").evaluate(traces)
    stations = rows[rows.channel.str.startswith("ipi.") & (rows.time.dt.date == pd.Timestamp(date).date())]
    read = stations.groupby("channel").movement.agg(list)
    assert (places[0], moved[0], moved[places.index(-6)], limit, edges) == (-20, 0, None, "amber limit", [20, 20])
    assert len(read) == 9
    for name, values in read.items():
        assert np.isclose(moved[places.index(int(name[4:]))], values, atol=1e-3).any()
    _, increments, middles = section.locator(".incremental").evaluate(traces)[-1]
    assert (middles[np.argmax(increments)], sum(increments)) == (-13, pytest.approx(moved[-1]))


def test_late_readings_of_a_point_are_judged_with_its_resultant(tmp_path):
    keys = 'name = "p"\neast = "e"\nnorth = "n"\nunit = "m"\nlearn_for = "60d"\nlimits.movement.amber = 9'
    (tmp_path / "site.toml").write_text(f'[site]\nname = "s"\n[[point]]\n{keys}\n')
    readings, site = prism(step(6), step(8), 0), Gateway(tmp_path / "site.toml")
    site.send(days(readings, 0, 75, "en")).send(days(readings, 75, 100, "e")).send(days(readings, 99.5, 100, "n"))
    site.send(days(readings, 75, 99.5, "n")).settle().start()
    (amber,) = [alarm for alarm in site.movement if alarm.level == "amber"]
    assert on(80) < amber.raised < on(83)
    assert "towards the north-east" in amber.message


def test_init_recognises_points_and_a_stated_unit_must_agree(tmp_path):
    names = {"e": "P 1 East [m]", "n": "P 1 North [m]", "h": "P 1 Height [m]"}
    readings = prism(0, 0, 0)
    table = pd.DataFrame(
        {names[key]: series.values for key, series in readings.items()}, pd.to_datetime(readings["e"].times)
    )
    table.to_csv(tmp_path / "a.csv", index_label="time")
    text = deformon("init", tmp_path / "a.csv").out
    (point,) = tomllib.loads(text)["point"]
    assert [point[key] for key in ("name", "unit", "east", "north", "up")] == ["P 1", "m", *names.values()]
    (tmp_path / "site.toml").write_text(text.replace('unit = "m"', 'unit = "mm"'))
    assert (
        'in m, but P 1 has unit = "mm"' in deformon("replay", tmp_path / "site.toml", "--out", tmp_path, expect=2).err
    )


def test_the_real_stations_of_2011_point_east(data, tmp_path, opened):
    file = data / "trial" / "gnss_japan.csv"
    text = re.sub(
        r'name = "(\w(\d+))"\n', r"\g<0>position = [\2.0, 0]\n".replace(r"\2.0", r"1\2"), deformon("init", file).out
    )
    (tmp_path / "site.toml").write_text(text)
    deformon("replay", tmp_path / "site.toml", "--from", "2011-03-08", "--until", "2011-03-25", "--out", tmp_path)
    raw, page = pd.read_csv(file, index_col="time"), opened(tmp_path / "report.html")
    jump = raw["2011-03-20":"2011-03-25"].median() - raw["2011-02-25":"2011-03-08"].median()
    for name, point in json.loads((tmp_path / "summary.json").read_text())["points"].items():
        planted = [jump[f"{name}_{axis}_mm"] for axis in ("east", "north")]
        assert [point["moved"]["east"], point["moved"]["north"]] == pytest.approx(planted, abs=7)
        assert 45 < arrow_of(page, name)[1] < 105


def test_a_failed_height_is_not_called_level_and_a_failed_segment_keeps_its_shear(tmp_path):
    site = write_survey(tmp_path)
    table = pd.read_csv(tmp_path / "survey.csv")
    table.loc[160:, "h0"] = table.loc[220:, "s3"] = np.nan
    table.to_csv(tmp_path / "survey.csv", index=False)
    said = deformon("replay", site, "--out", tmp_path, "--jobs", 1, "--no-report").out
    of_the_point = re.findall(r"p0 has moved [\d.]+ mm towards the north-east, (.*?)\.", said)
    assert set(of_the_point) == {"with no recent reading of its height"}
    messages = pd.read_csv(tmp_path / "alarms.csv").query("channel == 'ipi.-12' and `class` == 'movement'").message
    assert re.search(r"shear zone, with \+[89]\.\d mm between -14 and -12 m", messages.iloc[-1])
