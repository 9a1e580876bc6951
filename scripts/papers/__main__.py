"""Regenerate the tables and figures of docs/papers.md.

python -m scripts.papers DATA [--out docs/images]

DATA holds daisy/ (pHdata.dat, ballbeam.dat, flutter.dat) and nist/ (the 27 .dat files).
"""

import argparse
from pathlib import Path

import matplotlib
from threadpoolctl import threadpool_limits

from scripts.papers import baptista, horvath, nist

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    if missing := [name for name in ("daisy", "nist") if not (arguments.data / name).is_dir()]:
        parser.error(f"{arguments.data} has no folder {missing[0]}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    matplotlib.use("agg")
    threadpool_limits(1)
    for table in (horvath.run(arguments.out), baptista.run(arguments.data, arguments.out), nist.run(arguments.data)):
        print(*table, "", sep="\n", flush=True)
