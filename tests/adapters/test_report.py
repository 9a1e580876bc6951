import base64
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from adapters.channel_result import Collector
from adapters.report.page import Report
from adapters.report.series import plot_data
from adapters.summary import Summary
from monitor import BatchTest, Predictions
from monitor.times import MINUTE
from tests.adapters.commands import CHANNEL, campaign, deformon
from tests.conftest import required
from tests.monitor.structure import at, watch

NAME = "</script><script>document.title='ran'</script><img src=x>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=required("chromium"), args=QUIET)


def opened(browser, path, width):
    page, trouble = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    return page, trouble


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_opens_offline_draws_zooms_and_keeps_names_as_text(browser, tmp_path, width):
    campaign(tmp_path / "a.csv")
    channels = "".join(CHANNEL.replace("tip", name) + 'unit = "<b>"\n' for name in ("<script>", NAME))
    learning = CHANNEL.replace("2025", "2026")
    (tmp_path / "site.toml").write_text(f'[site]\nname = "<i>"\nfiles = ["a.csv"]\n{channels}{learning}')
    deformon("replay", tmp_path / "site.toml", "--out", tmp_path, "--jobs", 1)
    page, trouble = opened(browser, tmp_path / "report.html", width)
    assert page.title() == "<i>: deformation report"
    assert page.locator("table a").all_inner_texts() == ["<script>", NAME, "tip"]
    assert (page.locator("svg").count(), page.locator("img, i").count()) == (9, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    line = page.locator("path.observed").first
    whole = line.get_attribute("d")
    assert whole.count("L") > 300
    assert "NaN" not in "".join(page.locator("figure").evaluate_all("all => all.map(own => own.innerHTML)"))
    page.locator("svg").first.scroll_into_view_if_needed()
    box = page.locator("svg").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + 50)
    page.mouse.up()
    assert line.get_attribute("d") != whole
    assert page.locator("output").first.inner_text().startswith("2025-03-2")
    for button in page.locator("#channel-1 button").all():
        button.click()
    assert (line.get_attribute("d"), trouble) == (whole, [])


def test_a_million_readings_give_a_small_report_that_keeps_the_extremes(browser, tmp_path):
    run, collector = watch(10), Collector()
    result = collector.result(run.monitor, run.monitor.status()[0], {"tip"})
    times, noise = at(0) + MINUTE * np.arange(10**6), np.random.default_rng(0).normal(size=(2, 10**6))
    noise[0, [123_457, 876_543]] = 77, -55
    rows = Predictions(
        "tip", times, noise[0], 0 * noise[0], 1 + 0 * noise[0], noise[1], noise[1], 0 * times, *[noise[1]] * 4
    )
    batches = [BatchTest("tip", time, 50.0, 50, 32.4, 71.4, "pass", 0, 1.0) for time in times[::50].tolist()]
    result, summary = replace(result, predictions=rows, batches=batches), Summary(run.monitor.settings)
    report = Report(summary)
    report.add(summary.add(result, []), result)
    report.write(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 10**7
    kept = np.frombuffer(base64.b64decode(plot_data(result, 1000)["figures"]["departure"]), "<f4")
    assert (len(kept) <= 1002, kept.max(), kept.min()) == (True, 77, -55)
    page, trouble = opened(browser, tmp_path / "report.html", 1280)
    assert (page.locator("path.observed").count(), trouble) == (3, [])
