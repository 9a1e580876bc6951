"""The pages that only show."""

import time
from dataclasses import replace
from threading import Lock

from flask import Flask, abort, jsonify, render_template, request
from werkzeug import Response

from adapters.console.access import person
from adapters.console.site_view import SiteView, asked_site, asked_time, sites, viewing
from adapters.console.sites import Overview
from adapters.daemon.requests import worsened_since
from adapters.replay.tables import csv_line, prediction_heading, prediction_lines
from adapters.report.stored import stored_report
from adapters.summary.period import AskedPeriod
from monitor import Alarm
from monitor.times import DAY, NEVER

_DAYS_OF_A_SITE, _DAYS_OF_A_CHANNEL, _DAYS_BEFORE_AN_ALARM = 30, 365, 14
_REPORTING = Lock()  # an owner's report loads the whole monitor, so one is made at a time
_OF_A_REPORT = "sandbox allow-scripts allow-modals; frame-ancestors 'none'"  # beside the policy in its own head


def all_sites() -> str:
    overviews = [Overview.at(sites()[name]) for name in sites().names if person().user.sees(name)]
    return render_template("sites.html", overviews=sorted(overviews, key=lambda overview: overview.rank, reverse=True))


def site() -> str:
    with viewing() as view:
        names = view.standing.settings.watched
        report = view.report(names, view.period(_DAYS_OF_A_SITE, names))
        return render_template("site.html", **report.context() | view.context())


def state() -> str:
    """What a site's open pages ask for again and again."""
    with viewing() as view:
        seen = min(max(request.args.get("seen", 0, int), 0), NEVER)
        return render_template("state.html", **view.context(), is_worse=worsened_since(view.database, seen, None))


def alarm() -> str:
    with viewing() as view:
        alarms = view.standing.every_alarm
        if not (asked := alarms.get(request.args.get("id", ""))):
            abort(404, "The site has no such alarm.")
        owners = {alarm.channel for alarm in alarms.values() if alarm.incident == asked.incident}
        names = [name for name, its_owners in view.standing.owners.items() if its_owners & owners]
        shown = next((name for name in names if asked.channel in view.standing.owners[name]), "")
        period = view.period(_DAYS_OF_A_CHANNEL, names)
        report = view.report(names, replace(period, start=min(_start_for(asked), period.end - DAY)), [shown])
        context = report.context()
        incidents = (
            incident
            for incident in context["summary"].incidents
            if any(one.alarm.id == asked.id for one in incident.members)
        )
        if not (incident := next(incidents, None)):
            abort(404, "That alarm's channel is no longer watched.")
        member = next(member for member in incident.members if member.alarm.id == asked.id)
        return render_template("alarm.html", **context | view.context(), incident=incident, member=member)


def _start_for(alarm: Alarm) -> int:
    onset = alarm.first_onset or alarm.onset
    return onset - max(_DAYS_BEFORE_AN_ALARM * DAY, alarm.raised - onset)


def _of_a_channel(view: SiteView) -> dict[str, object]:
    name = view.channel
    return view.report([name], view.period(_DAYS_OF_A_CHANNEL, [name]), [name]).context()


def channel() -> str:
    with viewing() as view:
        return render_template("one_channel.html", **_of_a_channel(view) | view.context())


def plot() -> Response:
    """A channel's readings in the time that its plots have been zoomed to."""
    with viewing() as view:
        (section,) = view.report([view.channel], view.period(1, [view.channel]), [view.channel]).context()["sections"]
        return jsonify(section.plots)


def readings() -> Response:
    with viewing() as view:
        start = asked_time(view.site, "from") or -NEVER
        end = asked_time(view.site, "until") or NEVER
        (result,) = view.results([view.channel], start, end)
    drivers = result.settings.drivers
    text = "".join([csv_line(prediction_heading(drivers)), *prediction_lines(result, drivers)])
    return Response(text, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=readings.csv"})


def report() -> Response:
    site = asked_site()
    asked = AskedPeriod(asked_time(site, "from"), asked_time(site, "until"))
    if (asked.start or -NEVER) >= (asked.end or time.time_ns()):
        abort(400, "The period must begin before it ends.")
    if Overview.at(site).fault:
        abort(503, f"{site.site.name} has no store to report on.")
    with _REPORTING:
        return Response(
            stored_report(site, asked).html(), mimetype="text/html", headers={"Content-Security-Policy": _OF_A_REPORT}
        )


def add_pages(app: Flask) -> None:
    app.add_url_rule("/", "sites", all_sites)
    for view in (site, state, alarm, channel, plot, readings, report):
        app.add_url_rule(f"/{view.__name__}", view_func=view)
