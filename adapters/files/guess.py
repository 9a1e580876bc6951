"""What `init` writes: a commented site file, with a guess at which signals respond and which drive them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Signal
from adapters.files.campaign import Campaign
from adapters.files.options import ReadOptions
from adapters.replay.tasks import chosen_baseline
from monitor import ChannelSettings, Series
from monitor.times import SECOND, iso

_HOUSEKEEPING = re.compile(r"batt|volt|rssi|snr|record|status|diag|count|^(?:#|id|no\.?|index|table|column \d+)$", re.I)
_TEMPERATURE = re.compile(r"temp|therm|^t(?:[_\d]|[a-z]?$)|\d+T[A-Z]_|[°o]C$|deg ?C|^C$", re.I)
_LOAD = re.compile(
    r"level|load|water|reservoir|rain|wind|humid|solar|radiat|press(?:ure)?\b|pressure_|baro|traffic", re.I
)
_MOST_GUESSED = 3
_WORTHWHILE = 0.95  # a further driver must cut the unexplained spread to this share


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _is_driver(name: str, signal: Signal) -> bool:
    return bool(_TEMPERATURE.search(name) or _TEMPERATURE.search(signal.unit) or _LOAD.search(name))


def _drivers_for(name: str, response: Series, candidates: dict[str, Signal]) -> list[str]:
    """Forward selection on a straight line. A gauge that has a thermometer with its own number takes that."""
    sample = response[:: max(len(response) // 3000, 1)]
    target = np.clip(sample.values, *np.quantile(sample.values, [0.01, 0.99]))
    columns = {key: np.interp(sample.times, own.readings.times, own.readings.values) for key, own in candidates.items()}

    def unexplained(names: list[str]) -> float:
        design = np.column_stack([np.ones(len(target)), *(columns[key] for key in names)])
        return float(np.std(target - design @ np.linalg.lstsq(design, target)[0]))

    def number(text: str) -> list[str]:
        return re.findall(r"\d+", text)[:1]

    own = [key for key in candidates if number(key) == number(name) != []]
    chosen = own if len(own) == 1 else []
    rest = [] if chosen else list(candidates)
    while rest and len(chosen) < _MOST_GUESSED:
        best = min(rest, key=lambda key: unexplained([*chosen, key]))
        if chosen and unexplained([*chosen, best]) > _WORTHWHILE * unexplained(chosen):
            break
        chosen.append(best)
        rest.remove(best)
    return chosen


def site_file(campaign: Campaign, files: Sequence[Path], options: ReadOptions) -> str:
    varying = {name: own for name, own in campaign.signals.items() if len(own.readings) and np.ptp(own.readings.values)}
    useful = {name: own for name, own in varying.items() if not _HOUSEKEEPING.search(name)} or varying
    drivers = {name: own for name, own in useful.items() if _is_driver(name, own)}
    if not useful:
        raise InputError("no signal varies, so there is nothing to watch")
    if len(drivers) == len(useful):
        drivers.popitem()
    paths = [str(file.resolve()) for file in files if str(file) != "-"]
    site = re.sub(r"[^\w-]+", "-", Path(paths[0]).name.split(".")[0]).strip("-") if paths else "site"
    lines = [
        "# The responses and drivers below are a guess, from names, units and correlation. Check each one.",
        "",
        "[site]",
        f"name = {_quoted(site or 'site')}",
        'state_dir = "state"  # the daemon\'s store, relative to this file',
        f"files = [{', '.join(map(_quoted, paths))}]  # what `deformon replay` reads when given only this file",
        *(f"{key} = {_quoted(value)}" for key, value in options.model_dump(exclude_none=True).items()),
    ]
    used = set()
    for name in [name for name in useful if name not in drivers]:
        own = _drivers_for(name, useful[name].readings, drivers)
        used |= {name, *own}
        lines += ["", *_channel(name, own, campaign)]
    if unused := [name for name in campaign.signals if name not in used]:
        lines += ["", f"# Not used: {', '.join(map(_quoted, unused))}"]
    lines += ["", "# For `deformon run`:", "# [mqtt]", '# host = "127.0.0.1"', f"# topics = [{_quoted(f'{site}/#')}]"]
    return "\n".join([*lines, "# [influx]", '# url = "http://127.0.0.1:8086"', '# database = "monitoring"'])


def _channel(name: str, drivers: list[str], campaign: Campaign) -> list[str]:
    unit, readings = campaign.signals[name].unit, {key: own.readings for key, own in campaign.signals.items()}
    try:
        until = chosen_baseline(ChannelSettings(name=name, response=name, drivers=tuple(drivers)), readings)
        baseline = f"learn_until = {iso(until - until % SECOND)}  # a guess: the structure must be healthy until then"
    except InputError:
        baseline = 'learn_for = "60d"  # the files hold too few readings for a baseline'
    return [
        "[[channel]]",
        f"response = {_quoted(name)}  # a guess",
        f"drivers = [{', '.join(map(_quoted, drivers))}]  # a guess",
        f"unit = {_quoted(unit)}" if unit else 'unit = "mm"  # a guess: the files state none',
        baseline,
        "# tolerance = 0.5  # movement below this is of no interest",
        "# limits.departure = { amber = 8, red = 15 }",
    ]
