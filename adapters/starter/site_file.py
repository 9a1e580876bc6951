"""What `init` writes: a commented site file, with a guess at which signals respond and which drive them."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Signal
from adapters.files.campaign import Campaign
from adapters.replay.baselines import chosen_baseline, narrow_drivers
from adapters.site.reading import ReadOptions
from adapters.starter import kinds
from adapters.starter.drivers import Choice, as_driver, choose_drivers
from adapters.starter.groups import Suggestion, suggest_groups
from monitor import BaselineEnded, ChannelSettings, Monitor, Series, Settings
from monitor.figures import counted
from monitor.sensors.sensor import Sensor
from monitor.settings import SignalSettings
from monitor.times import SECOND, YEAR, iso, to_datetime

_MOST_FITTED = 40  # channels whose baselines are fitted here, at about a second each
_BASELINES = 3  # so many times its baseline's length is replayed, to say what a channel's drivers earn


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _increments(totals: Series) -> Series:
    sensor = Sensor(SignalSettings(cumulative=True), "driver")
    return sensor.converted(totals, np.zeros(len(totals), bool))


def site_file(campaign: Campaign, files: Sequence[Path], options: ReadOptions) -> str:
    varying = {
        name: signal
        for name, signal in campaign.signals.items()
        if len(signal.readings) and np.ptp(signal.readings.values)
    }
    totals = {name: signal for name, signal in varying.items() if kinds.is_a_total(name, signal.readings.values)}
    varying |= {name: replace(signal, readings=_increments(signal.readings)) for name, signal in totals.items()}
    useful = {
        name: signal
        for name, signal in varying.items()
        if name in totals or not kinds.is_housekeeping(name, signal.readings)
    }
    useful = useful or varying
    points = kinds.points_in(useful)
    axes = {name for point in points for name in point.signals.values()}
    responses = [name for name, signal in useful.items() if name not in axes and not kinds.is_driver(name, signal)]
    if not (responses or points):
        responses = [name for name in useful if not kinds.is_counted(name)][-1:]
    if not (responses or points):
        raise InputError("no signal varies, beside any rain or traffic, so there is nothing to watch")
    drivers = {
        name: as_driver(name, signal.readings) for name, signal in useful.items() if name not in {*axes, *responses}
    }
    paths = [str(file.resolve()) for file in files if str(file) != "-"]
    site = re.sub(r"[^\w-]+", "-", Path(paths[0]).name.split(".")[0]).strip("-") if paths else "site"
    lines = [
        "# The responses and drivers below are a guess, from names, units and what they explain. Check each one.",
        "",
        "[site]",
        f"name = {_quoted(site or 'site')}",
        'state_dir = "state"  # the daemon\'s store, relative to this file',
        f"files = [{', '.join(map(_quoted, paths))}]  # what `deformon replay` reads when given only this file",
        *(
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in options.model_dump(mode="json", exclude_none=True).items()
        ),
    ]
    used, residuals = set(axes), defaultdict[str, dict[str, Series]](dict)  # those by unit
    for point in points:
        choices = [choose_drivers(name, useful[name].readings, drivers) for name in point.signals.values()]
        chosen_drivers = tuple(dict.fromkeys(name for choice in choices for name in choice.drivers))
        used |= {*chosen_drivers}
        lines += ["", *_point(point, chosen_drivers, useful)]
    for name in responses:
        choice = choose_drivers(name, useful[name].readings, drivers)
        used |= {name, *choice.drivers}
        lines += ["", *_channel(name, choice, useful, is_fitted=len(responses) <= _MOST_FITTED)]
        residuals[useful[name].unit][name] = choice.unexplained
    for name in (name for name in totals if name in used):
        lines += ["", f"[signal.{_quoted(name)}]", "cumulative = true  # a guess: it only rises, but for resets"]
    suggestions = [suggestion for of_one_unit in residuals.values() for suggestion in suggest_groups(of_one_unit)]
    lines += [
        line for number, suggestion in enumerate(suggestions, 1) for line in _group(f"group-{number}", suggestion)
    ]
    if unused := [name for name in campaign.signals if name not in used]:
        lines += ["", f"# Not used: {', '.join(map(_quoted, unused))}"]
    lines += ["", "# For `deformon run`:", "# [mqtt]", '# host = "127.0.0.1"', f"# topics = [{_quoted(f'{site}/#')}]"]
    return "\n".join([*lines, "# [influx]", '# url = "http://127.0.0.1:8086"', '# database = "monitoring"'])


def _point(point: kinds.Point, drivers: tuple[str, ...], signals: dict[str, Signal]) -> list[str]:
    east = point.signals["east"]
    readings = {key: signals[key].readings for key in (east, *drivers)}
    return [
        "[[point]]",
        f"name = {_quoted(point.name)}",
        *(f"{axis} = {_quoted(name)}" for axis, name in point.signals.items()),
        f"unit = {_quoted(point.unit)}" + ("" if point.is_unit_stated else "  # a guess: the files state none"),
        f"drivers = [{', '.join(map(_quoted, drivers))}]",
        *_baseline(ChannelSettings(name=east, response=east, drivers=drivers), readings, is_fitted=False),
        "# limits.movement = { amber = 8, red = 15 }  # in mm, for each axis and for the resultant",
    ]


def _channel(name: str, choice: Choice, signals: dict[str, Signal], is_fitted: bool) -> list[str]:
    unit, drivers = signals[name].unit, choice.drivers
    readings = {key: signals[key].readings for key in (name, *drivers)}
    reasons = [f"{choice.own_thermometer} has the gauge's own number."] if choice.own_thermometer else []
    return [
        "[[channel]]",
        f"response = {_quoted(name)}  # a guess",
        f"drivers = [{', '.join(map(_quoted, drivers))}]",
        *map(_comment, reasons if drivers else ["No other signal explains much of its movement."]),
        f"unit = {_quoted(unit)}" if unit else 'unit = "mm"  # a guess: the files state none',
        *_baseline(
            ChannelSettings(name=name, response=name, drivers=drivers, unit=unit[:20] or "mm"),
            readings,
            is_fitted,
        ),
        "# limits.departure = { amber = 8, red = 15 }",
    ]


def _group(name: str, suggestion: Suggestion) -> list[str]:
    return [
        "",
        f"# These share noise (a correlation of {suggestion.correlation:.2f}). If they are on one body or instrument:",
        "# [[group]]",
        f"# name = {_quoted(name)}",
        f"# channels = [{', '.join(map(_quoted, suggestion.channels))}]",
    ]


def _comment(text: str) -> str:
    """On one line, whatever a name in it holds."""
    return f"#   {_quoted(text)[1:-1]}"


def _baseline(channel: ChannelSettings, readings: dict[str, Series], is_fitted: bool) -> list[str]:
    try:
        until = chosen_baseline(channel, readings)
    except InputError:
        return ['learn_for = "60d"  # the files hold too few readings for a baseline']
    until -= until % SECOND
    notes = _what_it_holds(channel, readings, until) if is_fitted else ["A replay's summary says what it holds."]
    return [f"learn_until = {iso(until)}  # the structure must be healthy until then", *map(_comment, notes)]


def _what_it_holds(channel: ChannelSettings, readings: dict[str, Series], until: int) -> list[str]:
    channel = channel.model_copy(update={"learn_until": to_datetime(until)})
    after = int(readings[channel.response].split(until)[1].times[0])
    monitor = Monitor(Settings(channels=(channel,)))
    halves = {name: series.split(after + 1) for name, series in readings.items()}
    events = monitor.take({name: before for name, (before, _) in halves.items()}) + monitor.flush()
    if not (learned := monitor.learned(channel.name)):
        return [f"Warning: {event.problem}." for event in events if isinstance(event, BaselineEnded)][:1]
    end = learned.first + _BASELINES * (until - learned.first)
    if channel.drivers:
        monitor.take({name: rest.split(end)[0] for name, (_, rest) in halves.items()})
    earnings = monitor.earnings(channel.name)
    years = round((until - learned.first) / YEAR, 1)
    why = "the record is too short to spare whole years"
    if years >= 1 and years.is_integer():
        why = f"{counted(int(years), 'whole year')}, so that each season counts alike"
    return [
        f"It holds {counted(learned.readings, 'reading')}: {why}.",
        *(f"Warning: {text}" for text in (*learned.notes(channel.unit), *narrow_drivers(channel, readings))),
        f"{learned.sensitivity(channel.unit)} Set `tolerance` to have a larger one.",
        *(earnings.words(channel.unit) if earnings else ()),
    ]
