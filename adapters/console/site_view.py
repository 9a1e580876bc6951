"""One request's look at one site: its store at one moment, and the report's model of any part of it."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection
from typing import Any

from flask import abort, current_app, request, url_for

from adapters.console.access import person
from adapters.console.sites import Overview, Sites
from adapters.daemon.requests import Submission, asked_in
from adapters.daemon.standing import StoredStatus
from adapters.errors import InputError
from adapters.report.page import Report
from adapters.site import Site, local, validated
from adapters.store.database import reading
from adapters.store.inputs import Inputs
from adapters.store.notes import Notes
from adapters.store.reader import results_of
from adapters.summary.channel_result import ChannelResult
from adapters.summary.period import Period
from adapters.summary.site import Summary
from monitor.settings import Moment
from monitor.times import DAY, NEVER, from_datetime

_ROWS_IN_A_PLOT = 4000


def sites() -> Sites:
    served: Sites = current_app.extensions["sites"]
    return served


def asked_site() -> Site:
    """One that the person may not see is not there."""
    name = request.args.get("site", "")
    if name not in sites().names or not person().user.sees(name):
        abort(404, "There is no such site.")
    return sites()[name]


def asked_time(site: Site, key: str) -> int | None:
    """One without a zone is on the site's clock."""
    text = request.values.get(key, "").strip()
    return from_datetime(local(validated(Moment, text, key), site.site)) if text else None


@dataclass
class SiteView:
    site: Site
    database: Connection

    @cached_property
    def standing(self) -> StoredStatus:
        return StoredStatus(self.database)

    @property
    def channel(self) -> str:
        """The one that was asked for."""
        if (name := request.args.get("channel", "")) not in self.standing.settings.watched:
            abort(404, "The site has no such channel.")
        return name

    def link(self, endpoint: str, **values: Any) -> str:
        return url_for(endpoint, site=self.site.site.name, **values)

    def period(self, days: float, names: Collection[str]) -> Period:
        """That which was asked for, or else so many days up to those channels' last reading."""
        lasts = [
            status.last_reading for status in self.standing.status() if status.channel in names and status.last_reading
        ]
        end = asked_time(self.site, "until") or max(lasts, default=time.time_ns()) + 1
        start = asked_time(self.site, "from") or end - int(days * DAY)
        if start >= end:
            raise InputError("the period must begin before it ends")
        return Period(start, end, start, self.site.site.zone)

    def results(self, names: Collection[str], start: int, end: int = NEVER) -> Iterator[ChannelResult]:
        return results_of(self.database, self.standing, names, start, end)

    def report(self, names: Collection[str], period: Period, plotted: Collection[str] = ()) -> Report:
        """Of those channels, with the alarms as they stand now."""
        summary = Summary(self.standing.settings, period)
        report = Report(summary, plan=self.site.plan, rows=_ROWS_IN_A_PLOT)
        for result in self.results(names, period.start, period.end):
            channel = summary.add(result, [])
            if channel.name in plotted:
                report.add(channel, result)
        return report

    def context(self) -> dict[str, Any]:
        """What each of a site's pages needs."""
        waiting = (asked_in(text) for _, text in Notes(self.database).open_requests())
        overview = Overview.at(self.site)
        return {
            "view": self,
            "overview": overview,
            "clock": overview.clock,
            "seen": Inputs(self.database).last,
            "waiting": [body for body in waiting if isinstance(body, Submission)],
            "outcome": self._outcome(request.args.get("request", "")),
            "link": lambda name: self.link("channel", channel=name),
            "alarm_link": lambda alarm: self.link("alarm", id=alarm.id),
        }

    def _outcome(self, key: str) -> tuple[bool, str] | None:
        return Notes(self.database).reply_to(key) if key else None


@contextmanager
def viewing() -> Iterator[SiteView]:
    site = asked_site()
    if fault := Overview.at(site).fault:
        abort(503, f"{site.site.name} is not watched. {fault}")
    with reading(site.site.state_dir) as database:
        if not StoredStatus.is_in(database):
            abort(503, f"{site.site.name} is not watched. Its daemon has not yet been run with this release.")
        yield SiteView(site, database)
