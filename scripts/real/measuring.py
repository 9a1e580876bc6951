"""One channel's figures: as it was measured, and with a fault planted in its quiet stretch.

A step is three times common practice's error, and has 30 readings to be found. A drift grows to six times that error
by the stretch's end, and has three quarters of that time.
"""

from functools import cache

import numpy as np
import pandas as pd

from adapters import frames
from scripts.real.methods import YEAR

FEWEST_LEARNED, FEWEST_QUIET = 50, 30  # readings, without which only its alarms are counted

_read = cache(frames.read)


def table_of(channel, folder):
    start, _, end = channel.times
    if channel.event:
        end = pd.Timestamp(channel.event[0], tz="UTC") + pd.Timedelta(days=channel.event[1] + 1)
    return _read(folder / f"{channel.file}.csv")[[channel.response, *channel.drivers]].dropna(how="all")[
        start - YEAR : end
    ]


def quiet_rows(channel, outcome):
    return outcome.rows[outcome.rows.index < channel.times[2]]


def is_ample(channel, table, outcome):
    start, until, _ = channel.times
    return (
        table[channel.response][start:until].count() >= FEWEST_LEARNED
        and len(quiet_rows(channel, outcome)) >= FEWEST_QUIET
    )


def error_of(channel, outcome):
    """The standard deviation that the quiet departures' 90th percentile implies."""
    return quiet_rows(channel, outcome).departure.abs().quantile(0.9) / 1.645


def as_measured(channel, table, outcome):
    quiet, figures = quiet_rows(channel, outcome), {}
    if channel.event:
        event = pd.Timestamp(channel.event[0], tz="UTC")
        figures["event"] = float(_is_raised(outcome.spells, event, event + pd.Timedelta(days=channel.event[1])))
    if len(quiet):
        alarmed = sum(((quiet.index >= raised) & (quiet.index < cleared)).sum() for raised, cleared in outcome.spells)
        figures["years"], figures["alarmed"] = (quiet.index[-1] - quiet.index[0]) / YEAR, alarmed / len(quiet)
        figures["false"] = sum(raised <= quiet.index[-1] for raised, _ in outcome.spells)
    if is_ample(channel, table, outcome):
        figures["inside"] = (quiet.departure.abs() < 1.96 * quiet.sigma).mean()
        figures["log error"] = np.log(error_of(channel, outcome))
    return figures


def _is_raised(spells, first, last):
    return any(first <= raised <= last for raised, _ in spells)


def with_a_fault(channel, table, method, healthy, kind, error, rng):
    times = quiet_rows(channel, healthy).index
    row, size = int(len(times) * rng.uniform(0.15, 0.5)), error * rng.choice([-1, 1])
    onset, end = times[row], times[-1]
    passed = pd.Series((table.index - onset) / (end - onset), table.index)
    if kind == "step":
        added, deadline = 3 * size * (passed >= 0), times[row + min(30, (len(times) - row) // 4)]
    else:
        added, deadline = 6 * size * passed.clip(0, 1), onset + 0.75 * (end - onset)
    damaged = method(table.assign(**{channel.response: table[channel.response] + added})[:end], channel)
    news = [spell for spell in damaged.spells if spell[0] not in dict(healthy.spells)]
    late = times[times >= end - (end - onset) / 4]
    shown = (damaged.rows - healthy.rows).loc[late].mean() / added[late].mean()
    return {
        kind: float(_is_raised(news, onset, deadline)),
        "stands": float(any(raised <= end < cleared for raised, cleared in damaged.spells)),
        "learned": abs(1 - shown.departure),
        "misstated": abs(1 - shown.get("irreversible", np.nan)),
    }


def totals(rows):
    """Of a table with a row for each call of the functions above."""
    figures = rows.mean(numeric_only=True)
    figures["years"], figures["false"] = rows.years.sum(), rows["false"].sum()
    figures["events"], figures["found"] = rows.event.count(), rows.event.sum()
    return figures
