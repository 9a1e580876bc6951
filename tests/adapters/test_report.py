"""What the pages say and show in a real browser, against the result files."""

import json
import re
from dataclasses import replace
from datetime import UTC

import numpy as np
import pandas as pd
import pytest

from adapters.report.page import Report
from adapters.summary.channel_result import Collector
from adapters.summary.period import AskedPeriod, Period
from adapters.summary.site import Summary
from monitor import Predictions
from monitor.times import MINUTE, iso
from tests.adapters.commands import deformon
from tests.adapters.planted import PlantedSite
from tests.monitor.sites import Gauges, on
from tests.monitor.structure import at, watch

NAME = "</script><script>document.title='ran'</script><img src=x>"
WIDTHS = [1280, 360]
TRACES = "plot => plot.data.map(own => [own.name, own.y])"


def site(folder, name, gauges, channels, rest=""):
    folder.mkdir(exist_ok=True)
    pd.DataFrame({"time": [iso(on(day)) for day in gauges.days]} | gauges.columns).to_csv(folder / "a.csv", index=False)
    keys = f'drivers = ["air"]\nlearn_until = {iso(on(100))}\nmodel.hidden_units = 0\n'
    text = "".join(f'[[channel]]\nresponse = "{name}"\n{keys}{more}\n' for name, more in channels.items())
    (folder / f"{folder.name}.toml").write_text(f'[site]\nname = "{name}"\nfiles = ["a.csv"]\n{text}{rest}')
    return folder / f"{folder.name}.toml"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """At the pier, g0 is yellow from day 120. The last channel is yellow from day 150, and red from day 170."""
    folder, gauges = tmp_path_factory.mktemp("fleet"), Gauges(4, 200)
    calm = site(folder / "calm", "calm", gauges, {"g0": ""})
    gauges.move(-4, 120, ["g0"])
    mild = site(folder / "mild", "mild", gauges, {"g0": ""})
    gauges.move(6, 150, ["g3"])
    gauges.move(14, 170, ["g3"])
    channels = {
        "g0": "limits.value.red = 50",
        "g1": f'name = "{NAME}"\nunit = "<b>"',
        "g2": f'name = "{"long" * 20}"',
        "g3": 'limits.departure.red = 12\nlocation = "north bearing"\ninstruction = "Close the lane."',
    }
    actions = (
        f'[[action]]\nkind = "exclude"\ntarget = "g0"\nfrom = {iso(on(105))}\nuntil = {iso(on(110))}\n'
        'by = "me"\nreason = "scaffolding"\n'
        f'[[action]]\nkind = "note"\ntarget = "g0"\ntime = {iso(on(130))}\nby = "me"\nreason = "<i>no crack</i>"\n'
    )
    deformon(
        "replay",
        calm,
        mild,
        site(folder / "pier", "<i>", gauges, channels, actions),
        "--out",
        folder / "out",
        "--jobs",
        1,
    )
    return folder / "out"


def results(fleet, name):
    folder = next(path.parent for path in fleet.glob("*/summary.json") if json.loads(path.read_text())["site"] == "<i>")
    return folder / name if name.endswith("html") else pd.read_csv(folder / name)


def plot_of(page, channel):
    section = page.locator("details.channel").filter(has=page.locator("h2", has_text=channel))
    section.evaluate("own => own.open = true")
    section.locator(".timeline").evaluate("own => own.scrollIntoView()")
    section.locator(".timeline .main-svg").first.wait_for()
    return section, section.locator(".timeline")


def cells_of(page, channel):
    """Of the owner's tables of figures."""
    rows = page.locator(".figures tbody tr").filter(has=page.locator("th", has_text=re.compile(f"^{channel}")))
    return [" ".join(text.split()) for text in rows.locator("td").all_inner_texts()]


def numbers_in(text):
    return [float(number) for number in re.findall(r"([-+]?[\d.]+)(?: mm|%)", text)]


def days_of(milliseconds):
    return (np.array(milliseconds, float) * 1e6 - on(0)) / (on(1) - on(0))


def view_of(plot):
    ends = plot.evaluate("own => own._fullLayout.xaxis.range.map(own._fullLayout.xaxis.r2l)")
    return days_of(ends).round(1).tolist()


@pytest.mark.parametrize("width", WIDTHS)
def test_the_index_ranks_the_sites_and_the_first_screen_has_the_gravest_alarm(opened, fleet, width):
    page = opened(fleet / "index.html", width)
    assert page.locator("tbody th").all_inner_texts() == ["<i>", "mild", "calm"]
    assert page.locator(".item").first.inner_text().startswith("g3, red")
    page.locator("tbody a").first.click()
    page.wait_for_selector("body[data-ready]")
    alarms, first = results(fleet, "alarms.csv"), page.locator(".incident").first
    red = alarms[alarms.cleared.isna() & (alarms.level == "red")].iloc[0]
    assert (first.get_attribute("data-alarm"), first.bounding_box()["y"] < 600) == (red.id, True)
    assert float(re.search(r"How much\s+(\S+) mm", first.inner_text())[1]) == pytest.approx(red["size"], abs=0.5)
    assert all(text in first.inner_text() for text in ("north bearing", "Close the lane.", "30 May 2024"))
    assert all(name in page.locator(".verdict").first.inner_text() for name in ("g0", "g3"))
    assert page.locator("nav a").first.evaluate("own => own.href") == (fleet / "index.html").as_uri()


@pytest.mark.parametrize("width", WIDTHS)
def test_the_plots_show_the_results_at_their_values_and_each_level_in_its_colour(opened, fleet, width):
    page, rows = opened(results(fleet, "report.html"), width), results(fleet, "predictions.csv")
    rows, (section, plot) = rows[rows.channel == "g3"], plot_of(page, "g3")
    drawn = {
        name: np.array([value for value in values if value is not None]) for name, values in plot.evaluate(TRACES)[::-1]
    }
    drawn["observed"] = np.append(drawn["observed"], drawn["odd"])
    for column in ("observed", "predicted", "irreversible"):
        wanted = rows[column].dropna().to_numpy()
        assert np.abs(drawn[column][:, None] - wanted).min(axis=0).max() < 1e-3, column
    levels = page.evaluate("[...CHANNELS.values()].at(-1).levels")
    told = results(fleet, "transitions.csv").query("channel == 'g3' and level == 'red'").iloc[0]
    assert [level["level"] for level in levels][0 :: len(levels) - 1] == ["yellow", "red"]
    assert min(level["from"] for level in levels if level["level"] == "red") == pd.Timestamp(told.time).value // 10**6
    shapes = plot.evaluate("own => own.layout.shapes.filter(one => one.type == 'rect')")
    colours = [
        {shape["fillcolor"] for shape in shapes if shape["x0"] == level["from"]} for level in (levels[0], levels[-1])
    ]
    assert colours == [{"#fff4c7"}, {"#fbcfcb"}]
    box = plot.bounding_box()
    plot.hover(position={"x": box["width"] * 0.9, "y": 80})
    day, predicted = re.search(r"g3, (\S+) .*predicted (\S+) ±", page.locator("output").inner_text()).groups()
    assert float(predicted) == pytest.approx(rows[rows.time.str.startswith(day)].predicted.iloc[0], abs=0.06)
    assert re.search(r"air: [-+][\d.]+ mm per unit", section.locator("figcaption").inner_text())


def test_all_plots_share_one_zoom_which_keeps_the_year_and_goes_to_the_standing_alarm(opened, fleet):
    page = opened(results(fleet, "report.html"))
    section, plot = plot_of(page, "g3")
    section.locator("[data-view=alarm]").click()
    first, last = view_of(plot)
    assert 50 < first < 150 < last
    assert "2024" in "".join(plot.locator(".xtick").all_text_contents())
    plot.hover(position={"x": 400, "y": 80})
    page.mouse.down()
    page.mouse.move(plot.bounding_box()["x"] + 700, plot.bounding_box()["y"] + 80, steps=3)
    page.mouse.up()
    page.wait_for_timeout(200)
    zoomed = view_of(plot)
    assert first < zoomed[0] < zoomed[1] < last
    for other in (page.locator("#overview"), page.locator("#overlay")):
        other.scroll_into_view_if_needed()
        page.wait_for_timeout(300)
        assert view_of(other) == zoomed


@pytest.mark.parametrize("width", WIDTHS)
def test_users_text_stays_text_and_decisions_and_lost_time_are_shown(opened, fleet, width):
    page = opened(results(fleet, "report.html"), width)
    plot_of(page, "script")
    section, _ = plot_of(page, "g0")
    assert page.title() == "<i>: deformation report"
    assert NAME in page.locator("#channels a").all_inner_texts()
    assert page.locator("img[src=x], i").count() == 0
    assert "<i>no crack</i>" in section.locator(".marks").inner_text()
    assert "air is silent" not in page.locator("#ledger").text_content()
    assert re.search(r"For [56] days, .*excluded", page.locator("#availability").inner_text())


def test_a_slope_that_accelerates_shows_its_inverse_velocity_down_to_the_forecast(opened, tmp_path):
    gauges = Gauges(1, 195)
    gauges.columns["g0"] += -40 * np.log(1 - np.maximum(gauges.days - 120, 0) / 80)
    deformon("replay", site(tmp_path / "slope", "slope", gauges, {"g0": ""}), "--out", tmp_path, "--jobs", 1)
    page, alarm = (
        opened(tmp_path / "report.html"),
        pd.read_csv(tmp_path / "alarms.csv").dropna(subset="failure").iloc[-1],
    )
    assert "Accelerating" in page.locator(".incident").first.inner_text()
    forecast = plot_of(page, "g0")[1].evaluate("own => own.data.find(one => one.name == 'forecast')")
    assert (forecast["x"][1], forecast["y"][1]) == (pytest.approx(pd.Timestamp(alarm.failure).value / 1e6, abs=1000), 0)
    assert days_of(forecast["x"][1]) == pytest.approx(200, abs=5)


def test_the_keys_read_each_reading_and_a_double_click_does_no_harm(opened, fleet):
    page, rows = opened(results(fleet, "report.html")), results(fleet, "predictions.csv")
    rows, (_, plot) = rows[rows.channel == "g3"], plot_of(page, "g3")
    for key, row in (("End", -1), ("ArrowLeft", -2), ("Home", 0), ("ArrowRight", 1)):
        plot.press(key)
        assert rows.time.iloc[row][:10] in page.locator("output").inner_text()
    plot.dblclick()
    assert np.ptp(view_of(plot)) > 190


def test_a_finger_zooms_to_what_it_drags_across(opened, fleet):
    _, plot = plot_of(opened(results(fleet, "report.html"), 360), "g3")
    box, whole = plot.bounding_box(), np.ptp(view_of(plot))
    for kind, across in (("pointerdown", 0.5), ("pointerup", 0.75)):
        place = {"clientX": box["x"] + across * box["width"], "clientY": box["y"] + 100}
        plot.dispatch_event(kind, {"pointerType": "touch"} | place)
    assert np.ptp(view_of(plot)) == pytest.approx(whole * box["width"] / 4 / (box["width"] - 68), rel=0.02)


def test_the_owner_gets_a_few_pages_with_the_periods_figures(opened, fleet, tmp_path):
    dates = ("--from", iso(on(112)), "--until", iso(on(160)))
    deformon("replay", fleet.parent / "pier/pier.toml", *dates, "--out", tmp_path, "--jobs", 1)
    page, rows = opened(tmp_path / "report.html"), pd.read_csv(tmp_path / "predictions.csv")
    rows = rows[(rows.channel == "g0") & (rows.time >= iso(on(112)))]
    assert rows.time.max() == iso(on(159))
    change, _, watched, lowest, highest, _, margin = (re.match(r"[-+\d.]*", cell)[0] for cell in cells_of(page, "g0"))
    assert [float(lowest), float(highest)] == pytest.approx([rows.observed.min(), rows.observed.max()], abs=0.06)
    assert (float(change), watched) == (pytest.approx(-4, abs=0.6), "100")
    assert float(margin) == pytest.approx(50 - rows.observed.abs().max(), abs=0.6)
    assert page.locator("#handled .chip").all_inner_texts() == ["yellow", "yellow"]
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3
    page.emulate_media(media="print")
    printed = page.locator("body").inner_text()
    assert ("Signature" in printed, "no crack" in printed, "{" in printed) == (True, True, False)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return PlantedSite(11, tmp_path_factory.mktemp("planted"), "--report")


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 700)])
def test_the_owners_tables_show_the_model_of_the_period(opened, planted, media, width):
    page = opened(planted.folder / "report.html", width)
    page.emulate_media(media=media)
    for name, channel in planted.summary["channels"].items():
        model = channel["period"]
        change, before, watched, lowest, highest, range_before, margin = cells_of(page, name)
        assert numbers_in(f"{lowest} {highest}") == pytest.approx(
            [extreme["value"] for extreme in model["extremes"]], abs=0.006
        )
        assert f"{pd.Timestamp(model['extremes'][1]['time']):%-d %b %Y}" in highest
        assert numbers_in(range_before) == pytest.approx([model["extremes_before"][1]["value"]], abs=0.006)
        assert numbers_in(margin) == pytest.approx([abs(margin["margin"]) for margin in model["margins"]], rel=0.05)
        assert numbers_in(watched) == pytest.approx([100 * model["watched"]], abs=0.5)
        for text, stated in ((change, model["change"]), (before, model["change_before"])):
            is_small = abs(stated["size"]) < stated["noise"]
            figures = [stated["noise"]] if is_small else [stated["size"], stated["rate"]]
            figures += [model["unconfirmed"]] if text is change else []
            assert numbers_in(text) == pytest.approx([*filter(None, figures)], rel=0.05), name
            assert text.startswith("under") == is_small


def test_an_incident_has_one_leader_and_one_level_on_every_page(opened, planted):
    page, incidents = opened(planted.folder / "report.html"), planted.movement
    standing = {incident["lead"]: incident["level"] for incident in incidents if not incident["ended"]}

    def levels(selector):
        found = page.locator(selector).evaluate_all(
            "all => all.map(own => [own.dataset.alarm, own.querySelector('.chip')?.textContent ?? own.classList[1]])"
        )
        return {name: level for name, level in found if planted.alarms["class"][name] == "movement"}

    assert levels("#attention .incident") == levels("#owner .item") == standing
    assert levels("#handled tbody") == {incident["lead"]: incident["level"] for incident in incidents}
    assert levels("#handled tbody").items() <= levels("#ledger tr[data-alarm]").items()
    headline = planted.printed.splitlines()[0]
    assert page.locator(".verdict .lead").all_inner_texts() == [headline] * 2
    assert headline.endswith(f"in {len(standing)} incidents.")
    decided = page.locator("#handled tr", has_text="movement accepted")
    assert [text.split()[-1] for text in decided.locator("th").all_inner_texts()] == ["jacked"]


def test_the_table_of_readings_follows_the_zoom(opened, fleet):
    page, rows = opened(results(fleet, "report.html"), 360), results(fleet, "predictions.csv")
    rows, (section, _) = rows[rows.channel == "g3"][::-1], plot_of(page, "g3")
    section.locator(".readings summary").press("Enter")
    page.locator("[data-view=month]").click()
    table = pd.DataFrame([text.split("\t") for text in section.locator(".readings tbody tr").all_inner_texts()])
    assert 28 <= len(table) <= 31
    assert table[0].str[:10].tolist() == rows.time.str[:10].tolist()[: len(table)]
    assert table[1].astype(float).tolist() == pytest.approx(rows.observed.tolist()[: len(table)], abs=1e-3)


def test_each_plot_has_dates_and_in_the_dark_the_readings_are_light(opened, fleet):
    page = opened(results(fleet, "report.html"))
    _, plot = plot_of(page, "g3")
    assert all(plot.locator(f".x{axis}tick").count() for axis in ("", 2, 3, 4, 5))
    page.emulate_media(color_scheme="dark")
    plot.locator(".main-svg[style*='rgb(20, 24, 30)']").first.wait_for()
    assert plot.evaluate("own => own.data.find(one => one.name == 'observed').line.color") > "#c"
    assert page.locator("#owner").evaluate("own => getComputedStyle(own).backgroundColor") == "rgb(255, 255, 255)"


def test_thirty_channels_and_a_million_readings_fit_in_12_mb_and_keep_their_steps_and_spikes(opened, tmp_path):
    run, count = watch(10), 10**6 // 30 + 1
    result = Collector().result(run.monitor, run.monitor.status()[0], {"tip"})
    times, rng = at(0) + MINUTE * np.arange(count), np.random.default_rng(0)
    channels = [result.settings.model_copy(update={"name": f"c{number}"}) for number in range(30)]
    summary = Summary(
        run.monitor.settings.model_copy(update={"channels": tuple(channels)}),
        Period.of(AskedPeriod(), times[0], times[-1], UTC),
    )
    report = Report(summary)
    for settings in channels:
        values, noise = rng.normal(size=(2, count))
        values[20_011:] += 30
        values[[1234, 8765]] = 77, -55
        rows = Predictions(
            settings.name,
            times,
            values,
            0 * values,
            1 + 0 * values,
            noise,
            noise,
            0 * times,
            *[noise] * 5,
            np.zeros((count, 3)),
        )
        channel = replace(result, settings=settings, predictions=rows)
        report.add(summary.add(channel, []), channel)
    report.write(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size <= 12 * 10**6
    page = opened(tmp_path / "report.html")
    kept = np.array(
        page.evaluate("(own => [...own.time].map((time, row) => [time, own.observed(row)]))(CHANNELS.get('1'))")
    )
    assert (len(kept) < count / 3, kept[:, 1].max(), kept[:, 1].min()) == (True, pytest.approx(77), pytest.approx(-55))
    assert {times[20_010] // 10**6, times[20_011] // 10**6} <= set(kept[:, 0])
