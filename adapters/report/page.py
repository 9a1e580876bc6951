"""The report of one site, and the index of many."""

import gzip
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from adapters.report.plan import VIEWS, Arrows, Plan, read_drawing
from adapters.report.profiles import profile_data
from adapters.report.series import plot_data
from adapters.site import PlanSection
from adapters.summary.channel import STATES, ChannelSummary
from adapters.summary.channel_result import ChannelResult
from adapters.summary.clock import Clock
from adapters.summary.facts import DONE, Facts
from adapters.summary.site import Summary
from adapters.summary.verdict import Verdict
from monitor import ActionTaken
from monitor.events import FLAG_NAMES
from monitor.figures import counted, few, figure, listed
from monitor.times import DAY, NEVER, from_datetime, spoken_duration

_ROWS_IN_ALL = 140_000  # about 55 bytes each in the page
_FEWEST_ROWS, _MOST_ROWS = 300, 20_000
_MOST_MARKS = 60  # of a channel's decisions and notes, the latest


@cache
def packed_plotly() -> bytes:
    """Packed, it takes two fifths of the room."""
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 6, mtime=0)


def environment(*packages: str) -> Environment:
    """With the report's templates, after those of any other `packages`."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(name, "templates") for name in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"Facts": Facts, "profile_data": profile_data, "version": version("deformon"), "done": DONE}
    pages.filters |= {
        "figure": figure,
        "listed": listed,
        "few": few,
        "counted": counted,
        "time": from_datetime,
        "lasting": spoken_duration,
        "days": lambda days: spoken_duration(days * DAY),
        "percent": lambda share: f"{share:.0%}" if not 0.99 < share < 0.9995 else f"{share:.1%}",
    }
    return pages


@dataclass(frozen=True)
class Section:
    """All that the page has of one channel."""

    number: int  # in the site file's order
    channel: ChannelSummary
    plots: dict[str, Any]


class Report:
    """`index` is the address of its fleet's. `rows` is the most that a plot holds, if that is not left to it."""

    def __init__(
        self, summary: Summary, index: str | None = None, plan: PlanSection | None = None, rows: int = 0
    ) -> None:
        self._drawing = read_drawing(plan)
        self.summary, self._index, self._clock = summary, index, Clock(summary.period.zone)
        self._rows = rows or min(max(_ROWS_IN_ALL // len(summary.settings.watched), _FEWEST_ROWS), _MOST_ROWS)
        self._sections: dict[str, Section] = {}

    def add(self, channel: ChannelSummary, result: ChannelResult) -> None:
        """The `result` may begin a period earlier than the `channel`'s summary, for the owner's comparison."""
        plots = plot_data(result, channel, self._rows, self._clock)
        self._sections[channel.name] = Section(len(self._sections) + 1, channel, plots)

    def _marks(self, section: Section) -> list[ActionTaken]:
        """The decisions and notes that bear on a channel."""
        if not self.summary.ledger:
            return []
        settings, (first, _) = self.summary.settings, section.channel.span or (NEVER, 0)
        channel_settings = section.channel.settings
        groups = [group.name for group in settings.joints if channel_settings.name in group.channels]
        inputs = settings.only([channel_settings]).input_names if channel_settings in settings.channels else []
        names = {
            channel_settings.name,
            channel_settings.response,
            *channel_settings.drivers,
            *inputs,
            *groups,
            settings.site,
        }
        entries = (entry for entry in self.summary.ledger if entry.channel in names and entry.action.due >= first)
        return sorted(entries, key=_place)[-_MOST_MARKS:]

    def write(self, path: Path) -> None:
        path.write_text(self.html(), "utf-8")

    def html(self) -> str:
        return (
            environment()
            .get_template("report.html")
            .render(self.context() | {"plotly": b64encode(packed_plotly()).decode()})
        )

    def context(self) -> dict[str, Any]:
        """What the templates are given."""
        summary, clock, period = self.summary, self._clock, self.summary.period
        sections = list(self._sections.values())
        marks = {section.number: self._marks(section) for section in sections}
        for section in sections:
            alarms = [member.alarm for member in summary.movement[section.channel.name]]
            section.plots["alarms"] = [[clock.at(alarm.onset), clock.at(alarm.raised)] for alarm in alarms]
            section.plots["marks"] = [
                [clock.at(_place(entry)), clock.at(entry.action.last) if entry.action.until else None]
                for entry in marks[section.number]
            ]
        numbers = {name: section.number for name, section in self._sections.items()}
        return {
            "summary": summary,
            "verdict": Verdict.of(summary),
            "sections": [self._sections[channel.name] for channel in summary.ranked if channel.name in numbers],
            "in_order": sections,
            "numbers": numbers,
            "link": lambda name: f"#channel-{numbers[name]}",
            "alarm_link": None,
            "marks": marks,
            "place": _place,
            "clock": clock,
            "page": {
                "flags": FLAG_NAMES.tolist(),
                "period": [clock.at(time) for time in (max(period.before, 0), period.start, period.end)],
            },
            "plan": Plan.of(summary, self._drawing),
            "arrows": {view: Arrows.of(summary.points, view) for view in VIEWS},
            "index": self._index,
            "settings": summary.settings.model_dump_json(indent=None if sections[100:] else 2, exclude_none=True),
        }


def _place(entry: ActionTaken) -> int:
    """On the time axis: at the start of its period, if it has one."""
    action = entry.action
    return action.first if action.has_period and action.first > -NEVER else action.due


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
    def rank(self) -> tuple[object, ...]:
        """Sites of one level, by their gravest alarms and then by how many they have."""
        standing = self.summary.attention if self.summary else []
        return self.urgency, standing[0].lead.severity if standing else (), len(standing)

    @property
    def state(self) -> str:
        return STATES[self.urgency] if self.summary else "failed"

    @property
    def clock(self) -> Clock:
        return Clock(self.summary.period.zone) if self.summary else Clock()

    @property
    def headline(self) -> str:
        return Verdict.of(self.summary).headline if self.summary else ""


def write_index(path: Path, entries: list[Entry], page: str) -> None:
    """`page` is the file in each site's folder that its name links to."""
    ranked = sorted(entries, key=lambda entry: entry.rank, reverse=True)
    linked = [(entry, f"{quote(entry.folder)}/{page}") for entry in ranked]
    path.write_text(environment().get_template("index.html").render(entries=linked), "utf-8")
