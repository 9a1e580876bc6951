"""The real dam, predicted a year ahead from its drivers, beside common practice.

python -m scripts.year_ahead DATA_FOLDER [YEAR...]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from adapters import frames

RESPONSES, DRIVERS = ["cb2_mm", "cb3_mm", "crack_c4c5_mm"], ["level_m", "temp_b_c"]


def hydrostatic_season_time(table: pd.DataFrame) -> np.ndarray:
    """The regression of dam engineering: a quartic in the level, two harmonics of the year, and time."""
    years, level = (table.index - table.index[0]) / pd.Timedelta(days=365.25), (table.level_m - 215) / 20
    season = [wave(2 * np.pi * order * years) for order in (1, 2) for wave in (np.sin, np.cos)]
    return np.column_stack([*(level**power for power in range(5)), *season, years])


def year_ahead(table: pd.DataFrame, year: int) -> pd.DataFrame:
    """For each reading of that year: both errors, and both sigmas."""
    is_past, is_ahead = table.index.year < year, table.index.year == year
    results = frames.replay(table[is_past], RESPONSES, DRIVERS)
    forecast, design, rows = results.predict(table[is_ahead][DRIVERS]), hydrostatic_season_time(table), []
    for name in RESPONSES:
        is_read, predicted = table[name].notna().to_numpy(), forecast[forecast.channel == name].set_index("time")
        fitted, observed = is_read & is_past, table[name][is_read & is_ahead]
        weights = np.linalg.lstsq(design[fitted], table[name][fitted])[0]
        ours = {"error": observed - predicted.predicted[observed.index], "sigma": predicted.sigma[observed.index]}
        theirs = {
            "peer_error": observed - design[is_read & is_ahead] @ weights,
            "peer_sigma": np.std(table[name][fitted] - design[fitted] @ weights, ddof=len(weights)),
        }
        rows.append(pd.DataFrame(ours | theirs | {"channel": name, "year": year}))
    return pd.concat(rows)


def scores(rows: pd.DataFrame) -> pd.Series:
    figures = {"readings": len(rows)}
    for prefix in ("", "peer_"):
        errors, sigmas = rows[f"{prefix}error"], rows[f"{prefix}sigma"]
        figures[f"{prefix}inside"] = np.mean(errors.abs() < 1.96 * sigmas)
        figures |= {f"{prefix}rms": np.sqrt(np.mean(errors**2)), f"{prefix}band": 1.96 * sigmas.mean()}
    return pd.Series(figures)


def dam(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "arch_dam.csv", index_col="time", parse_dates=True)


if __name__ == "__main__":
    table = dam(Path(sys.argv[1]))
    rows = pd.concat([year_ahead(table, int(year)) for year in sys.argv[2:] or range(2004, 2013)])
    for key in ("channel", "year"):
        print(rows.groupby(key).apply(scores).round(2), end="\n\n")
    print(f"In all: {scores(rows).inside:.1%} inside the band, and {scores(rows).peer_inside:.1%} inside the peer's.")
