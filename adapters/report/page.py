"""The report of one site, and the index of many."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from adapters.channel_result import ChannelResult
from adapters.report.series import plot_data
from adapters.summary import STATES, ChannelSummary, Summary, counted
from monitor.alarms.figures import figure, listed
from monitor.times import DAY, from_datetime, spoken, spoken_duration, to_datetime

_ROWS_IN_ALL = 160_000  # 34 bytes each in the page
_FEWEST_ROWS, _MOST_ROWS = 400, 60_000


def _render(template: str, path: Path, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "figure": figure,
        "listed": listed,
        "counted": counted,
        "spoken": spoken,
        "moment": lambda moment: spoken(from_datetime(moment)),
        "day": lambda time: f"{to_datetime(time):%d %B %Y}".lstrip("0"),
        "days": lambda days: spoken_duration(days * DAY),
        "driver_unit": lambda unit: "K" if unit.lower().strip("°o").removeprefix("deg").strip() == "c" else unit,
    }
    pages.tests["standing"] = lambda incident: any(alarm.cleared is None for alarm in incident)
    path.write_text(pages.get_template(template).render(version=version("deformon"), **values), "utf-8")


class Report:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._rows = min(max(_ROWS_IN_ALL // len(summary.settings.channels), _FEWEST_ROWS), _MOST_ROWS)
        self._sections: list[tuple[ChannelSummary, dict[str, Any]]] = []

    def add(self, channel: ChannelSummary, result: ChannelResult) -> None:
        self._sections.append((channel, plot_data(result, self._rows)))

    def write(self, path: Path) -> None:
        sections = sorted(self._sections, key=lambda section: -section[0].urgency)
        settings = self._summary.settings.model_dump_json(indent=2, exclude_none=True)
        _render("report.html", path, summary=self._summary, sections=sections, settings=settings)


@dataclass(frozen=True)
class Entry:
    """One site of a fleet. One that failed ranks with those that are not watched."""

    folder: str
    summary: Summary | None
    error: str

    @property
    def urgency(self) -> int:
        return self.summary.urgency if self.summary else STATES.index("not watched")

    @property
    def state(self) -> str:
        return STATES[self.urgency] if self.summary else "failed"


def write_index(path: Path, entries: list[Entry], page: str) -> None:
    """`page` is the file in each site's folder that its name links to."""
    ranked = sorted(entries, key=lambda entry: -entry.urgency)
    _render("index.html", path, entries=[(entry, f"{quote(entry.folder)}/{page}") for entry in ranked])
