"""A known table, with steps and spikes, is read back from each layout, or refused with an option that works."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.adapters.commands import deformon


def known(rng):
    """Its sensors have like values or unlike ones, by chance."""
    names = rng.choice([["101", "102", "103"], ["MP-A", "MP-B", "MP-C"]])[: rng.integers(2, 4)].tolist()
    times = pd.date_range("2025-03-13 08:00", periods=rng.integers(8, 30), freq=rng.choice(["1h", "6h", "1D"]))
    values = rng.normal(0, 0.1, (len(times), len(names))) + rng.choice([0, 9]) * np.arange(len(names))
    values[rng.integers(len(times)) :, 0] += rng.choice([0, 9, -40])
    values[rng.integers(len(times), size=2), -1] += 300
    return pd.DataFrame(values.round(2), times.rename("time"), names)


def long(table, rng, apart):
    rows = table.stack().rename("dz").rename_axis(["time", rng.choice(["Qué", "Sensor"])]).reset_index()
    rows["time"] += np.tile(np.arange(table.shape[1]), len(table)) * apart
    return rows


def one_by_one(table, titled):
    head = "time,dz\n"
    parts = [(f"Sensor {name}\n{head}" if titled else "") + table[name].to_csv(header=False) for name in table]
    return "".join(parts) if titled else head + "".join(parts)


LAYOUTS = {
    "wide": lambda table, _: table.add_prefix("g").to_csv(),
    "newest first": lambda table, _: table.add_prefix("g")[::-1].to_csv(),
    "long": lambda table, rng: long(table, rng, pd.Timedelta(0)).to_csv(index=False),
    "in rounds": lambda table, rng: long(table, rng, pd.Timedelta("2min")).to_csv(index=False),
    "in turn on an even clock": lambda table, rng: long(table, rng, table.index.diff()[1] / table.shape[1]).to_csv(
        index=False
    ),
    "sorted by sensor": lambda table, rng: (
        (rows := long(table, rng, pd.Timedelta("2min"))).sort_values([rows.columns[1], "time"]).to_csv(index=False)
    ),
    "titled blocks": lambda table, _: one_by_one(table, titled=True),
    "bare blocks": lambda table, _: one_by_one(table, titled=False),
    "dates as columns": lambda table, _: table.T.rename_axis("Point").to_csv(),
    "a time beside each": lambda table, _: pd.concat(
        [table[name].rename(f"g{name}").reset_index() for name in table], axis=1
    ).to_csv(index=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_is_read_back_or_refused_with_an_option_that_works(tmp_path, layout):
    file, out = tmp_path / "a.csv", tmp_path / "out.csv"
    for seed in range(12):
        table = known(rng := np.random.default_rng(seed))
        file.write_text(LAYOUTS[layout](table, rng), "utf-8")
        done = deformon("convert", file, "--out", out, expect=None)
        if done.code:
            deformon(
                "convert",
                file,
                "--out",
                out,
                *shlex.split(re.search(r'pass (--blocks|--sensor-column ".+?")', done.err)[1]),
            )
        read = pd.read_csv(out).groupby("signal", sort=False).value.agg(list)
        assert sorted(read) == sorted(table.T.to_numpy().tolist()), seed


@pytest.mark.parametrize("hours", [1, 3, 6, 12])
@pytest.mark.parametrize(
    "midnight", ["0:00 under the old date", "24:00 under the old date", "24:00 under the new date"]
)
def test_a_midnight_is_placed_in_a_file_of_any_length(tmp_path, hours, midnight):
    for first, count in ((row, rows) for rows in range(3, 7) for row in range(1, min(rows, 5))):
        times = pd.date_range(
            pd.Timestamp("2025-03-20") - pd.Timedelta(hours=first * hours), periods=count, freq=f"{hours}h"
        )
        if not times[0].hour:
            continue
        dates = times - pd.to_timedelta((times.hour == 0) * int("old" in midnight), "D")
        clocks = [f"{time.hour}:00" if time.hour else midnight.split()[0] for time in times]
        rows = (
            f"{date:%Y-%m-%d} {clock},1.{row}\n" for row, (date, clock) in enumerate(zip(dates, clocks, strict=True))
        )
        (tmp_path / "a.csv").write_text("time,a\n" + "".join(rows))
        read = json.loads(deformon("inspect", tmp_path / "a.csv", "--json").out)["signals"]["a"]
        assert (read["count"], pd.Timestamp(read["first"][:-1]), pd.Timestamp(read["last"][:-1])) == (
            count,
            times[0],
            times[-1],
        ), (first, count)
