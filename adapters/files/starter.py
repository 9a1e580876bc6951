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
from adapters.files.drivers import Choice, choose_drivers, unexplained
from adapters.files.groups import Suggestion, suggest_groups
from adapters.files.options import ReadOptions
from adapters.replay.baselines import chosen_baseline, narrow_drivers
from adapters.replay.tasks import tasks_for
from monitor import ChannelSettings, Series, Settings
from monitor.alarms.figures import counted
from monitor.arrays import Floats
from monitor.sensors.sensor import Sensor
from monitor.settings import SignalSettings
from monitor.times import SECOND, YEAR, iso, to_datetime

_HOUSEKEEPING = re.compile(r"batt|volt|rssi|snr|record|status|diag|count|^(?:#|id|no\.?|index|table|column \d+)$", re.I)
_TEMPERATURE = re.compile(r"temp|therm|^t(?:[_\d]|[a-z]?$)|\d+T[A-Z]_|[°o]C$|deg ?C|^C$", re.I)
_LOAD = re.compile(
    r"level|load|water|reservoir|rain|precip|wind|humid|solar|radiat|press(?:ure)?\b|pressure_|baro|traffic", re.I
)
_COUNTED = re.compile(r"rain|precip|traffic|vehicles", re.I)
_FEWEST_RISES, _RISES, _RESETS = (
    10,
    2,
    0.9,
)  # of a running total; its rises for each fall; the share of those that reset it
_MOST_FITTED = 40  # channels whose baselines are fitted here, at about two seconds each


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _is_driver(name: str, signal: Signal) -> bool:
    return bool(_TEMPERATURE.search(name) or _TEMPERATURE.search(signal.unit) or _LOAD.search(name))


def _is_a_total(name: str, values: Floats) -> bool:
    """Of rain or a load: it often rests, and its few falls each take most of it."""
    changes = np.diff(values)
    falls, rises = np.flatnonzero(changes < 0), np.count_nonzero(changes > 0)
    are_resets = np.mean(values[falls + 1] < values[falls] / 2) > _RESETS if len(falls) else True
    counts_up = values.min() >= 0 and rises >= max(_RISES * len(falls), _FEWEST_RISES) and (changes == 0).any()
    return bool(_COUNTED.search(name) and counts_up and are_resets)


def _increments(totals: Series) -> Series:
    sensor = Sensor(SignalSettings(cumulative=True), "driver")
    return sensor.converted(totals, np.zeros(len(totals), bool))


def site_file(campaign: Campaign, files: Sequence[Path], options: ReadOptions) -> str:
    varying = {name: own for name, own in campaign.signals.items() if len(own.readings) and np.ptp(own.readings.values)}
    totals = {name: own for name, own in varying.items() if _is_a_total(name, own.readings.values)}
    varying |= {name: replace(own, readings=_increments(own.readings)) for name, own in totals.items()}
    useful = {name: own for name, own in varying.items() if name in totals or not _HOUSEKEEPING.search(name)} or varying
    drivers = {name: own for name, own in useful.items() if _is_driver(name, own)}
    if not useful:
        raise InputError("no signal varies, so there is nothing to watch")
    if len(drivers) == len(useful):
        drivers.popitem()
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
            for key, value in options.model_dump(exclude_none=True).items()
        ),
    ]
    used, residuals = set(), defaultdict[str, dict[str, Series]](dict)  # those by unit
    for name in [name for name in useful if name not in drivers]:
        own = choose_drivers(name, useful[name].readings, {key: signal.readings for key, signal in drivers.items()})
        used |= {name, *(choice.driver for choice in own)}
        lines += ["", *_channel(name, own, useful, is_fitted=len(useful) - len(drivers) <= _MOST_FITTED)]
        residuals[useful[name].unit][name] = unexplained(
            useful[name].readings, [drivers[one.driver].readings for one in own]
        )
    for name in (own for own in totals if own in used):
        lines += ["", f"[signal.{_quoted(name)}]", "cumulative = true  # a guess: it only rises, but for resets"]
    suggestions = [suggestion for own in residuals.values() for suggestion in suggest_groups(own)]
    lines += [line for number, own in enumerate(suggestions, 1) for line in _group(f"group-{number}", own)]
    if unused := [name for name in campaign.signals if name not in used]:
        lines += ["", f"# Not used: {', '.join(map(_quoted, unused))}"]
    lines += ["", "# For `deformon run`:", "# [mqtt]", '# host = "127.0.0.1"', f"# topics = [{_quoted(f'{site}/#')}]"]
    return "\n".join([*lines, "# [influx]", '# url = "http://127.0.0.1:8086"', '# database = "monitoring"'])


def _channel(name: str, choices: list[Choice], signals: dict[str, Signal], is_fitted: bool) -> list[str]:
    unit, drivers = signals[name].unit, [choice.driver for choice in choices]
    readings = {key: signals[key].readings for key in (name, *drivers)}
    return [
        "[[channel]]",
        f"response = {_quoted(name)}  # a guess",
        f"drivers = [{', '.join(map(_quoted, drivers))}]",
        *(_comment(text) for text in _reasons(choices)),
        f"unit = {_quoted(unit)}" if unit else 'unit = "mm"  # a guess: the files state none',
        *_baseline(
            ChannelSettings(name=name, response=name, drivers=tuple(drivers), unit=unit[:20] or "mm"),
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


def _reasons(choices: list[Choice]) -> list[str]:
    reasons: list[str] = []
    for choice in choices:
        explains = f"with {choice.driver}, they explain" if reasons else f"{choice.driver} explains"
        own = " It has the gauge's own number." if choice.is_its_own else ""
        reasons.append(f"{explains} {choice.explained:.0%} of the movement in readings that were not fitted.{own}")
    return reasons or ["No other signal explains much of its movement."]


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
    learning = {name: own.split(after + 1)[0] for name, own in readings.items()}
    (result,) = tasks_for(Settings(channels=(channel,)), learning)[0].run()
    if not (learned := result.learned):
        return [f"Warning: {result.problem}."]
    years = round((until - learned.first) / YEAR, 1)
    why = "the record is too short to spare whole years"
    if years >= 1 and years.is_integer():
        why = f"{counted(int(years), 'whole year')}, so that each season counts alike"
    return [
        f"It holds {counted(learned.readings, 'reading')}: {why}.",
        *(f"Warning: {text}" for text in (*learned.notes(channel.unit), *narrow_drivers(channel, readings))),
        f"{learned.sensitivity(channel.unit)} Set `tolerance` to have a larger one.",
    ]
