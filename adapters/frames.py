"""From a pandas DataFrame to results, for notebooks."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adapters import predicting
from adapters.errors import InputError
from adapters.files.campaign import read_campaign
from adapters.files.units import without_unit
from adapters.replay.baselines import with_baselines
from adapters.replay.output import Output
from adapters.replay.plan import period_of, signals_for, with_units
from adapters.replay.tables import (
    ALARMS,
    BATCHES,
    PREDICTIONS,
    TIMES,
    TRANSITIONS,
    alarm_fields,
    parts_of,
    prediction_heading,
    transition_fields,
)
from adapters.replay.tasks import tasks_for
from adapters.site import validated
from adapters.site.reading import ReadOptions
from adapters.site.swaps import swaps_in, with_swaps
from adapters.summary.channel_result import ChannelResult
from adapters.summary.period import AskedPeriod
from adapters.summary.plain import as_json
from adapters.summary.site import Summary
from adapters.summary.text import as_text
from monitor import Monitor, Series, Settings
from monitor.arrays import Ints
from monitor.events import FLAG_NAMES
from monitor.settings import nearest


@dataclass(frozen=True, repr=False)
class Results:
    """The tables have the columns of the files of the same names, with times in UTC."""

    predictions: pd.DataFrame
    batches: pd.DataFrame
    alarms: pd.DataFrame
    transitions: pd.DataFrame
    summary: dict[str, Any]
    _whole: Summary
    _channels: list[tuple[ChannelResult, list[str]]]
    _monitors: list[Monitor]

    def __repr__(self) -> str:
        return as_text(self._whole)

    def save(self, folder: str | Path) -> None:
        """Write what `deformon replay` writes, the report included."""
        output = Output(
            Path(folder), Summary(self._whole.settings, self._whole.period, notes=self._whole.notes), True, None
        )
        monitors = {name: monitor for monitor in self._monitors for name in monitor.settings.watched}
        for result, notes in self._channels:
            name = result.settings.name
            output.add(replace(result, earnings=monitors[name].earnings(name)), notes)
        output.finish()

    def predict(
        self, drivers: pd.DataFrame | None = None, held: Mapping[str, float] | None = None, at: Any = ()
    ) -> pd.DataFrame:
        """What `deformon predict` prints, for the `drivers` to come or those `held`. Its notes are in `attrs`."""
        settings, to_come = self._whole.settings, {}
        if drivers is not None:
            names = [name for name in (*settings.driver_names, *settings.input_names) if name in drivers.columns]
            to_come = {name: _series(drivers, name, _times_of(drivers))[0] for name in names}
            if not to_come:
                raise InputError(f"no column is named as a driver: {', '.join(settings.driver_names) or 'it has none'}")
        times = pd.DatetimeIndex(pd.to_datetime(np.atleast_1d(at), utc=True)).as_unit("ns").astype("int64").tolist()
        question = predicting.Question(to_come, held or {}, sorted(times), time.time_ns())
        predicting.check(settings, question)
        answer = predicting.ask(iter(self._monitors), question)
        table = answer.table
        table.attrs["notes"] = answer.notes
        return table


def read(*files: str | Path, **options: Any) -> pd.DataFrame:
    """Logger files as one table, indexed by time. Options are the reader's keys of a site file."""
    signals = read_campaign([Path(file) for file in files], validated(ReadOptions, options)).signals
    columns = {
        name: pd.Series(signal.readings.values, _times(signal.readings.times)) for name, signal in signals.items()
    }
    return pd.DataFrame(columns).rename_axis("time")


def replay(
    frame: pd.DataFrame, response: str | Sequence[str], drivers: str | Sequence[str] = (), **channel: Any
) -> Results:
    """`frame` has times as its index or in a column "time". Further keywords are those of a site file's channel."""
    responses, drivers = ([names] if isinstance(names, str) else list(names) for names in (response, drivers))
    settings = validated(
        Settings,
        {"channels": [{"response": response_name, "drivers": drivers} | channel for response_name in responses]},
    )
    return replay_site(frame, settings)


def replay_site(frame: pd.DataFrame, settings: Settings) -> Results:
    """The same for full settings, with signals, groups and actions."""
    index, times = frame["time"] if "time" in frame.columns else frame.index, _times_of(frame)
    readings = {}
    notes = [] if pd.DatetimeIndex(index).tz else ["Times without a zone were read in UTC."]
    for name, (series, repeated) in signals_for(settings, lambda name: _series(frame, name, times)).items():
        readings[name] = series
        notes += [f'"{name}": {repeated} readings at a time already read were left out.'] if repeated else []
    swaps = swaps_in(settings.actions)
    readings = with_swaps(
        swaps, readings, {swap.source: _series(frame, swap.source, times)[0] for swap in swaps if swap.source}
    )
    settings, units = with_units(settings, lambda name: without_unit(name)[1], "Its name")
    settings, chosen = with_baselines(settings, readings)
    runs, channel_results = [task.run_keeping() for task in tasks_for(settings, readings)], []
    monitors = [monitor for monitor, _ in runs]
    summary = Summary(
        settings, period_of(settings, readings, AskedPeriod(), pd.DatetimeIndex(index).tz or UTC), notes=notes
    )
    for result in (result for _, results in runs for result in results):
        if result.problem:
            raise InputError(f"{result.settings.name}: {result.problem}")
        channel_results.append((result, chosen.get(result.settings.name, []) + units.get(result.settings.name, [])))
        summary.add(*channel_results[-1])
    summary.gather_incidents()
    return Results(
        pd.concat([_predictions(result) for result, _ in channel_results], ignore_index=True)[
            prediction_heading(settings.driver_names)
        ],
        _table([asdict(batch) for result, _ in channel_results for batch in result.batches], BATCHES),
        _table([alarm_fields(alarm) for alarm in summary.alarms], ALARMS),
        _table([transition_fields(change) for change in summary.changes], TRANSITIONS),
        as_json(summary),
        summary,
        channel_results,
        monitors,
    )


def _times_of(frame: pd.DataFrame) -> Ints:
    index = frame["time"] if "time" in frame.columns else frame.index
    if not pd.api.types.is_datetime64_any_dtype(index) or index.hasnans:
        raise InputError('the index, or a column "time", must hold datetimes with none missing: see pandas.to_datetime')
    return pd.DatetimeIndex(pd.to_datetime(index, utc=True)).to_numpy("datetime64[ns]").view(np.int64)


def _series(frame: pd.DataFrame, name: str, times: np.ndarray) -> tuple[Series, int]:
    names = [str(column) for column in frame.columns]
    if names.count(name) != 1:
        raise InputError(f'{names.count(name)} columns are named "{name}", and one must be.{nearest(name, names)}')
    try:
        values = frame.iloc[:, names.index(name)].to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f'"{name}" holds something other than numbers ({error}): see pandas.to_numeric') from None
    valid = Series(times, values)[np.isfinite(values)]
    kept = valid.without_repeats()
    return kept, len(valid) - len(kept)


def _times(times: Any) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.array(times, "datetime64[ns]"), tz="UTC")


def _predictions(result: ChannelResult) -> pd.DataFrame:
    rows = result.predictions
    named = {"time": _times(rows.times), "flag": FLAG_NAMES[rows.flags]}
    return pd.DataFrame(
        {name: named[name] if name in named else getattr(rows, name) for name in PREDICTIONS} | parts_of(result)
    )


def _table(rows: list[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    table = {name: [row[name] for row in rows] for name in columns}
    return pd.DataFrame(table | {name: _times(table[name]) for name in TIMES if name in table})
