"""How soon the report of 300 points can be used: until a click on its plan has drawn that point's plots.

python -m scripts.benchmarks.survey
"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.servers import program
from tests.adapters.commands import deformon
from tests.adapters.survey import write_survey

_CLICK_AND_WAIT = """async () => {
  document.querySelector('[data-mark="p150"] a').dispatchEvent(new MouseEvent("click"));
  while (!document.querySelector(":target .timeline .trace")) await new Promise(requestAnimationFrame);
  return performance.now();
}"""


def seconds_to_use(report: Path) -> list[float]:
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-background-networking"]
        )
        for _ in range(3):
            page = browser.new_page()
            page.goto(report.as_uri())
            times.append(page.evaluate(_CLICK_AND_WAIT) / 1000)
            page.close()
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        deformon("replay", write_survey(Path(scratch), prisms=300), "--out", scratch)
        report = Path(scratch, "report.html")
        print(
            f"{report.stat().st_size / 1e6:.0f} MB; usable after",
            *(f"{seconds:.1f} s" for seconds in seconds_to_use(report)),
        )
