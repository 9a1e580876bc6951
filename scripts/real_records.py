"""Deformon with default settings beside common practice, on real records: false alarms, the band, and real events.

python -m scripts.real_records DATA [--plots DIR]

A stretch with no known event is assumed to be healthy. Common practice is one least-squares fit on the baseline, with
lagged drivers and, after a year of it, the season and a trend. It alarms on three readings in a row beyond 3 sigma.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from adapters import frames

YEAR = pd.Timedelta(days=365.25)
LAGS = pd.to_timedelta(["2h", "8h", "31h", "5D", "20D", "60D"])
FAR_FUTURE = pd.Timestamp("2200", tz="UTC")


class Watched(NamedTuple):
    """`dates` are the baseline's start and end, and the end of the quiet. `event` is its date, and days allowed."""

    structure: str
    file: str
    response: str
    drivers: list[str]
    dates: str
    event: tuple[str, float] | None = None


def channels():
    lake = ["level_m", "temp_b_c"]
    for name in ("cb2_mm", "cb3_mm", "crack_c4c5_mm"):
        yield Watched("Arch dam", "arch_dam", name, lake, "2000 2003 2013")
    for name, event in {"pzcb2_m": None, "pzcb3_m": ("2008-09-10", 45), "seepage_l_min": None}.items():
        yield Watched("Arch dam", "arch_dam", name, [*lake, "rain_mm"], "2000 2003 2008-02-01", event)
    yield Watched(
        "Cracks", "cracks", "crack3_mm", ["temp3_c"], "2025-01-25 2025-03-15 2025-03-15", ("2025-03-17 12:00", 1.1)
    )
    for gauge in (7, 8):
        yield Watched("Cracks", "cracks", f"crack{gauge}_mm", [f"temp{gauge}_c"], "2025-01-25 2025-03-15 2025-07-11")
    rock = ["sensor_c", "rock25_c", "rock75_c"]
    yield Watched(
        "Rock face", "trial/rock_face", "crack_mm", rock, "2021-07-01 2021-09-01 2022-03-12", ("2022-03-13", 3)
    )
    for mode in (1, 3, 4):
        yield Watched("Palace", "trial/palace", f"f{mode}_hz", [], "2017-07-05 2018-07-05 2019-08-25")
    slide = "2011-07-01 2013-07-01 2017-02-05"
    yield Watched("Landslide", "trial/landslide", "toe_e5_c_cm", ["rain_mm"], slide, ("2017-02-08", 10))
    for well in ("davos", "gossau", "kestenholz", "lamone"):
        yield Watched("Wells", "trial/wells", f"{well}_m", [f"{well}_rain_mm", f"{well}_air_c"], "1990 1995 2006")
    for station, end in {"pord": "2012-10-24", "codr": "2018", "mpra": "2018"}.items():
        for axis in ("east", "north", "up"):
            event = ("2012-10-25", 30) if station == "pord" and axis != "up" else None
            yield Watched(
                "GNSS", "trial/gnss_friuli", f"{station}_{axis}_mm", [], f"2007-06-01 2010-06-01 {end}", event
            )
    for station in ("g001", "g019", "g039", "g073", "j260", "j490"):
        yield Watched(
            "GNSS", "trial/gnss_japan", f"{station}_east_mm", [], "2009 2010-03-01 2011-03-10", ("2011-03-11", 7)
        )


def by_deformon(table, own, start, until):
    """Each method gives departures with their sigma, alarms as (raised, cleared), and the times of its forecasts."""
    results = frames.replay(table, own.response, own.drivers, learn_from=start, learn_until=until)
    alarms = results.alarms[results.alarms["class"] == "movement"]
    spells = list(zip(alarms.raised, alarms.cleared.fillna(FAR_FUTURE), strict=True))
    forecasts = results.transitions.dropna(subset="failure").time.tolist()
    return results.predictions.set_index("time")[["departure", "sigma"]].dropna(), spells, forecasts


def by_regression(table, own, start, until):
    terms, years = {"constant": 1.0}, ((table.index - until) / YEAR).to_numpy()
    if until - start >= YEAR:
        waves = {harmonic: np.exp(2j * np.pi * harmonic * years) for harmonic in (1, 2)}
        terms |= {"trend": years} | {
            f"{part} {key}": getattr(wave, part) for key, wave in waves.items() for part in ("real", "imag")
        }
    for name in own.drivers:
        readings = table[name].dropna()
        usual = np.median(np.diff(readings.index))
        terms[name] = readings.reindex(table.index, method="ffill")
        for lag in LAGS[(usual <= LAGS) & (until - start > 8 * LAGS)]:
            terms[f"{name} {lag}"] = terms[name].ewm(halflife=lag * np.log(2), times=table.index).mean()
    rows = pd.DataFrame(terms, table.index).assign(observed=table[own.response]).dropna()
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
    return pd.DataFrame({"departure": departure, "sigma": sigma}), spells, []


def measured(own, folder, plots):
    start, until, quiet_until = (pd.Timestamp(date, tz="UTC") for date in own.dates.split())
    event = pd.Timestamp(own.event[0], tz="UTC") if own.event else None
    deadline = event + pd.Timedelta(days=own.event[1]) if own.event else quiet_until
    table = frames.read(folder / f"{own.file}.csv")[[own.response, *own.drivers]].dropna(how="all")
    table, figures = table[start - YEAR : deadline + pd.Timedelta(days=1)], []
    for name, method in {"deformon": by_deformon, "practice": by_regression}.items():
        rows, spells, forecasts = method(table, own, start, until)
        quiet = rows[rows.index < quiet_until]
        alarmed = np.any([np.zeros(len(quiet)), *((quiet.index >= a) & (quiet.index < b) for a, b in spells)], axis=0)
        figures.append(
            {
                "method": name,
                "structure": own.structure,
                "years": (quiet.index[-1] - quiet.index[0]) / YEAR if len(quiet) else 0,
                "false": sum(raised < quiet_until for raised, _ in spells),
                "alarmed": alarmed.mean() if len(quiet) else np.nan,
                "inside": (quiet.departure.abs() < 1.96 * quiet.sigma).mean(),
                "error": np.log(quiet.departure.abs().quantile(0.9)),
                "found": float(any(event <= raised <= deadline for raised, _ in spells)) if own.event else np.nan,
                "forecasts": sum(time < quiet_until for time in forecasts),
            }
        )
        if plots and name == "deformon":
            plot(rows, spells, plots / f"{own.response}.png")
    return figures


def plot(rows, spells, path):
    from matplotlib.figure import Figure

    figure = Figure((11, 3), layout="tight")
    axes = figure.subplots()
    axes.fill_between(rows.index, -1.96 * rows.sigma, 1.96 * rows.sigma, color="0.85")
    axes.plot(rows.departure, ".", markersize=2)
    for raised, cleared in spells:
        axes.axvspan(raised, min(cleared, rows.index[-1]), color="orange", alpha=0.25)
    axes.set_title(f"{path.stem}: departure, 95% band and alarms")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def line(title, rows):
    ours, theirs = (rows[rows.method == name] for name in ("deformon", "practice"))

    def both(figure):
        return f"{figure(ours)} ({figure(theirs)})"

    cells = [
        f"{ours.years.sum():.1f}",
        both(lambda own: own["false"].sum()),
        both(lambda own: f"{own.alarmed.mean():.0%}"),
        both(lambda own: f"{own.inside.mean():.0%}"),
        f"{np.exp(ours.error.mean() - theirs.error.mean()):.2f}",
        f"{both(lambda own: int(own.found.sum()))} of {ours.found.count()}" if ours.found.count() else "",
    ]
    return f"| {title} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plots", type=Path)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(measured, own, arguments.data, arguments.plots) for own in channels()]
        table = pd.DataFrame([row for job in jobs for row in job.result()])
    print(
        "| Records | Years | False alarms | Under alarm | Inside the band | Error | Events found |",
        "|---" * 7 + "|",
        sep="\n",
    )
    print(*(line(*own) for own in table.groupby("structure", sort=False)), line("All", table), sep="\n")
    totals = table.groupby("method")[["false", "years", "forecasts"]].sum()
    print(
        "",
        *(f"{name}: {own['false'] / own.years:.2f} false alarms a year" for name, own in totals.iterrows()),
        sep="\n",
    )
    print(f"Failures forecast in the quiet stretches: {totals.forecasts['deformon']}")


if __name__ == "__main__":
    main()
