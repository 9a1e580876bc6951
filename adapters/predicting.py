"""Asking a site's models what its channels will read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from adapters.errors import InputError
from adapters.files.units import are_alike
from adapters.replay.plan import plan
from adapters.replay.tables import part_name
from adapters.site import Site
from adapters.store.database import NAME, reading
from adapters.store.histories import LATEST, Histories
from adapters.store.reader import load_monitor
from adapters.summary.period import AskedPeriod
from monitor import ChannelSettings, Monitor, Series, Settings
from monitor.arrays import Ints
from monitor.figures import counted, figure, listed
from monitor.forecast import Forecast
from monitor.settings import nearest
from monitor.times import NEVER, spoken

_NOVEL = "the drivers are beyond what it has learned, so the band is wider and may still be too narrow"
_DEPARTED = "an alarm stands, and the prediction holds its departure, which is carried on if it is still moving"


@dataclass(frozen=True)
class Question:
    """`at` are the times to answer for. Without them, those are the times of the drivers `to_come`, or `now`."""

    to_come: Mapping[str, Series]
    held: Mapping[str, float]
    at: Sequence[int]
    now: int
    units: Mapping[str, str] = field(default_factory=dict)  # as the drivers' files state them


@dataclass
class Answer:
    tables: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        table = pd.concat(self.tables, ignore_index=True)
        first, last = ["time", "channel", "predicted", "sigma", "flag"], ["reference", "irreversible", "departure"]
        parts = sorted((name for name in table.columns if name.startswith("from ")), key="from season".__eq__)
        return table[[*first, *parts, *last]]


def monitors_of(site: Site) -> Iterator[Monitor]:
    """That of its store or, with none, those of a replay of its files."""
    if ((folder := site.site.state_dir) / NAME).exists():
        with reading(folder) as database:
            if monitor := load_monitor(database, folder):
                Histories(database).give_back(monitor.histories, LATEST)
        if monitor:
            monitor.flush()
            yield monitor
            return
    if not site.site.files:
        raise InputError('there is no model to ask: the site has no store, and no files = ["campaign.csv"] to replay')
    for task in plan(site, site.site.files, AskedPeriod()).tasks:
        yield task.replayed()


def check(settings: Settings, question: Question) -> None:
    for name, value in question.held.items():
        if name not in settings.driver_names:
            raise InputError(f'no channel has the driver "{name}".{nearest(name, settings.driver_names)}')
        if not np.isfinite(value):
            raise InputError(f"{name} needs a finite value")


def ask(monitors: Iterator[Monitor], question: Question) -> Answer:
    answer = Answer()
    for monitor in monitors:
        _require_like_units(monitor.settings, question)
        for channel in monitor.settings.channels:
            try:
                _ask_one(monitor, channel, question, answer)
            except ValueError as error:
                answer.notes.append(f"{error}.")
    answer.notes = list(dict.fromkeys(answer.notes))
    if not answer.tables:
        raise InputError(" ".join(answer.notes[:5]))
    return answer


def _ask_one(monitor: Monitor, channel: ChannelSettings, question: Question, answer: Answer) -> None:
    given: dict[str, Series | float] = {name: question.held[name] for name in channel.drivers if name in question.held}
    series = {}
    for name in (driver for driver in channel.drivers if driver not in given):
        if readings := _to_come(monitor.settings, name, question.to_come):
            last = monitor.last_reading(name) or -NEVER
            known, series[name] = readings.split(last + 1)
            if not series[name]:
                raise ValueError(f'the model has had "{name}" until {spoken(last)}. Give readings that come after that')
            if known:
                answer.notes.append(f'{counted(len(known), "reading")} of "{name}" until {spoken(last)} were left out.')
    forecast = monitor.predict(channel.name, _times(series, question), given | series)
    answer.tables.append(_table(channel.name, forecast))
    caveats = {_NOVEL: "novel" in forecast.flags, _DEPARTED: forecast.departure.any()}
    answer.notes += [f"{channel.name}: {text}." for text, holds in caveats.items() if holds]
    if missing := [name for name in channel.drivers if name not in given | series]:
        answer.notes.append(
            f"{channel.name}: {listed(missing)} not given, so taken as usual. The band allows for that."
        )
    elif "driver_in_doubt" in forecast.flags:
        answer.notes.append(f"{channel.name}: at some times a driver has no fresh value. The band allows for that.")
    if sample := monitor.sample(channel.name):
        answer.notes += [f"{channel.name}: {pair.words(channel.unit)}" for pair in sample.entangled]
    answer.notes += _limits_passed(channel, forecast)


def _require_like_units(settings: Settings, question: Question) -> None:
    for name, unit in question.units.items():
        if unit and (learned := settings.units.get(name)) and not are_alike(unit, learned):
            raise InputError(f'the file gives "{name}" in {unit}, but the model has had it in {learned}. Convert it')


def _to_come(settings: Settings, driver: str, to_come: Mapping[str, Series]) -> Series | None:
    """A calculated driver may be given itself, or by its inputs at common times."""
    recipe = settings.recipes.get(driver)
    if driver in to_come or not recipe or not to_come.keys() >= {*recipe.inputs}:
        return to_come.get(driver)
    if recipe.steps[-1].is_relative or recipe.steps[-1].blocks:
        raise ValueError(f'give "{driver}" itself: its formula depends on earlier readings')
    table = pd.DataFrame({name: pd.Series(to_come[name].values, to_come[name].times) for name in recipe.inputs})
    times = table.index.to_numpy(np.int64)
    values = recipe.values(times, {name: table[name].to_numpy() for name in recipe.inputs})
    return Series(times, values)[np.isfinite(values)]


def _times(series: Mapping[str, Series], question: Question) -> Ints:
    if question.at or not question.to_come:
        return np.array(question.at or [question.now], np.int64)
    return np.unique(np.concatenate([readings.times for readings in (series or question.to_come).values()]))


def _limits_passed(channel: ChannelSettings, forecast: Forecast) -> list[str]:
    """Those of the present stage."""
    limits = (
        ("reading", forecast.limits.value, forecast.predicted),
        ("peak", forecast.limits.peak, forecast.predicted),
        ("departure", forecast.limits.departure, forecast.departure),
    )
    notes = []
    for of, limit, values in limits:
        for level, band in (("red", limit.red), ("amber", limit.amber)):
            if band and len(rows := np.flatnonzero((values < band[0]) | (values > band[1]))):
                first = spoken(int(forecast.times[rows[0]]))
                value = f"{figure(values[rows[0]], '+')} {channel.unit}"
                notes.append(f"{channel.name}: its {of} would be past the {level} limit on {first}, at {value}.")
                break
    return notes


def _table(channel: str, forecast: Forecast) -> pd.DataFrame:
    columns = {"time": pd.to_datetime(forecast.times, utc=True), "channel": channel, "flag": forecast.flags}
    figures = {
        name: getattr(forecast, name) for name in ("predicted", "sigma", "reference", "irreversible", "departure")
    }
    parts = {part_name(driver): part for driver, part in forecast.parts.items()} | {"from season": forecast.season}
    return pd.DataFrame(columns | figures | parts)
