"""The two methods that are compared.

Common practice is one least-squares fit on the baseline, with lagged drivers and, after a year of it, the season and a
trend. It alarms on three readings in a row beyond 3 sigma.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from adapters import frames

YEAR = pd.Timedelta(days=365.25)
LAGS = pd.to_timedelta(["2h", "8h", "31h", "5D", "20D", "60D"])
FAR_FUTURE = pd.Timestamp("2200", tz="UTC")


class Outcome(NamedTuple):
    rows: pd.DataFrame  # departure and sigma by time, and Deformon's irreversible
    spells: list  # (raised, cleared) of each alarm


def by_deformon(table, channel):
    start, until, _ = channel.times
    results = frames.replay(table, channel.response, channel.drivers, learn_from=start, learn_until=until)
    alarms = results.alarms[results.alarms["class"] == "movement"]
    rows = results.predictions.set_index("time")[["departure", "sigma", "irreversible"]].dropna()
    return Outcome(rows, list(zip(alarms.raised, alarms.cleared.fillna(FAR_FUTURE), strict=True)))


def by_regression(table, channel):
    start, until, _ = channel.times
    terms, years = {"constant": 1.0}, ((table.index - until) / YEAR).to_numpy()
    if until - start >= YEAR:
        waves = {harmonic: np.exp(2j * np.pi * harmonic * years) for harmonic in (1, 2)}
        terms |= {"trend": years} | {
            f"{part} {key}": getattr(wave, part) for key, wave in waves.items() for part in ("real", "imag")
        }
    for name in channel.drivers:
        readings = table[name].dropna()
        usual = np.median(np.diff(readings.index))
        terms[name] = readings.reindex(table.index, method="ffill")
        for lag in LAGS[(usual <= LAGS) & (until - start > 8 * LAGS)]:
            terms[f"{name} {lag}"] = terms[name].ewm(halflife=lag * np.log(2), times=table.index).mean()
    rows = pd.DataFrame(terms, table.index).assign(observed=table[channel.response]).dropna()
    observed, fitted = rows.pop("observed"), (rows.index >= start) & (rows.index < until)
    for _ in range(3):  # each round leaves out the spikes of the last
        departure = observed - rows @ np.linalg.lstsq(rows[fitted], observed[fitted])[0]
        sigma = departure[fitted].std()
        fitted &= departure.abs() < 4 * sigma
    departure, spells = departure[until:], []
    usual = np.median(np.diff(departure.index))
    for time in departure.index[(departure.abs() > 3 * sigma).rolling(3).sum() == 3]:
        if spells and time - spells[-1][1] < max(pd.Timedelta(days=7), 30 * usual):
            spells[-1] = spells[-1][0], time + usual
        else:
            spells.append((time, time + usual))
    return Outcome(pd.DataFrame({"departure": departure, "sigma": sigma}), spells)
