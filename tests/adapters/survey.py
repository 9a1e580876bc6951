"""A surveyed slope: prisms in grid coordinates, an inclinometer, a line of settlement points and a crack."""

import numpy as np
import pandas as pd

from monitor.times import iso
from tests.monitor.sites import on

EAST, NORTH = 2_512_340.2, 5_412_345.7
DRAWING = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 150"><path d="M0 110Q150 40 300 90" fill="none" '
    'stroke="#89a" stroke-width="9"/><rect x="130" y="20" width="50" height="30" fill="#ccb"/></svg>'
)


def place(number, columns):
    return EAST + 250 * (number % columns) / columns, NORTH + 120 * (number // columns) / columns


def write_survey(folder, prisms=4, length=120, seed=0):
    """On day 100 p0 moves 6 mm east and 8 north, and p1 sinks 5. The fourth segment shears, and the seventh fails."""
    rng, days, columns = np.random.default_rng(seed), np.arange(0, length, 0.5), int(np.ceil(prisms**0.5))
    keys, table = f"learn_until = {iso(on(60))}\n", {"time": [iso(on(day)) for day in days]}
    text = '[site]\nname = "slope"\nfiles = ["survey.csv"]\n'
    for number in range(prisms):
        moved = {0: (6, 8, 0), 1: (0, 0, -5)}.get(number, (0, 0, 0))
        for axis, datum, size in zip("enh", (*place(number, columns), 231.4), moved, strict=True):
            table[f"{axis}{number}"] = (datum + (size * (days >= 100) + rng.normal(0, 0.3, len(days))) / 1000).round(5)
        text += f'[[point]]\nname = "p{number}"\neast = "e{number}"\nnorth = "n{number}"\nup = "h{number}"\n'
        text += f'unit = "m"\n{keys}limits.movement.amber = 9\n'
    tilts, levels = [f"s{index}" for index in range(10)], [f"l{index}" for index in range(5)]
    table |= {name: rng.uniform(-9, 9) + rng.normal(0, 0.03, len(days)) for name in tilts}
    table["s3"] += 6 * np.clip((days - 80) / 40, 0, 1)
    table["s6"][days > 90] = np.nan
    for name, size in zip(levels, (0, -1, -7, -8, -8), strict=True):
        table[name] = 100 + (size * (days >= 70) + rng.normal(0, 0.1, len(days))) / 1000
    table["crack"] = rng.normal(2, 0.05, len(days))
    text += f'[[profile]]\nname = "ipi"\nsignals = {tilts}\nat = {list(range(-18, 2, 2))}\nsegment = 2\n{keys}'
    text += f"limits.movement.amber = 20\nposition = [{EAST + 60}, {NORTH + 90}]\n"
    text += f'[[profile]]\nname = "wall"\nsignals = {levels}\nat = [0, 6, 12, 18, 24]\nunit = "m"\n{keys}'
    text += f'[[channel]]\nresponse = "crack"\n{keys}position = [{EAST + 190}, {NORTH + 20}]\n'
    text += f'[plan]\ndrawing = "site.svg"\nsouth_west = [{EAST - 30}, {NORTH - 20}]\n'
    folder.mkdir(exist_ok=True)
    pd.DataFrame(table).to_csv(folder / "survey.csv", index=False)
    (folder / "site.svg").write_text(DRAWING)
    (folder / "site.toml").write_text(f"{text}north_east = [{EAST + 270}, {NORTH + 130}]\n")
    return folder / "site.toml"
