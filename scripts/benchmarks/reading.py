"""`deformon inspect` on a million rows of 50 columns, beside pandas; and how soon oversized files are refused.

python -m scripts.benchmarks.reading
"""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts.servers import DEFORMON

ROWS, COLUMNS, AT_ONCE = 1_000_000, 50, 20_000
PANDAS = "import sys, time, pandas; s = time.monotonic(); pandas.read_csv(sys.argv[1], parse_dates=[0]); "


def _write_table(path):
    import numpy as np
    import pandas as pd

    values = np.random.default_rng(0).normal(0, 20, (AT_ONCE, COLUMNS))
    rests = pd.DataFrame(values).to_csv(index=False, header=False, float_format="%.3f").splitlines(True)
    stamps = pd.date_range("2020-01-01", periods=ROWS, freq="min").strftime("%Y-%m-%d %H:%M:%S")
    with path.open("w") as file:
        file.write(f"time,{','.join(f'gauge{number}' for number in range(COLUMNS))}\n")
        file.writelines(f"{stamp},{rests[row % AT_ONCE]}" for row, stamp in enumerate(stamps))


def _stray_cell(path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["time", "a"])
    book.active.append(["2025-03-19", 1.5])
    book.active["Z1048576"] = "x"
    book.save(path)


def _inspect(path):
    """Under a cap of 1 GB. Its seconds, its peak in MB, and what it complained of."""
    started = time.monotonic()
    process = subprocess.Popen(
        [*DEFORMON, "inspect", path],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    complaint, (_, _, usage) = process.stderr.read().decode(), os.wait4(process.pid, 0)
    return time.monotonic() - started, usage.ru_maxrss / 1024, complaint.replace(str(path), "").strip()[:90]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "file")
        for name, write in {
            "a gzip bomb of one line": lambda: file.write_bytes(gzip.compress(b"0" * 2**22) * 600),
            "a gzip bomb of rows": lambda: file.write_bytes(
                gzip.compress(b"2025-03-19 06:00,1.25,2.5\n" * 2**17) * 900
            ),
            "a stray cell at Z1048576": lambda: _stray_cell(file),
        }.items():
            write()
            print("{}: {:.1f} s, {:.0f} MB: {}".format(name, *_inspect(file)))
        if not (child := os.fork()):  # so that this process stays small, since a child's peak starts from its size
            _write_table(file)
            os._exit(0)
        os.waitpid(child, 0)
        peer = float(subprocess.check_output([sys.executable, "-c", f"{PANDAS}print(time.monotonic() - s)", file]))
        seconds, peak, complaint = _inspect(file)
        assert not complaint, complaint
        print(
            f"{ROWS:,} rows of {COLUMNS}: {seconds:.1f} s and {peak:.0f} MB; pandas {peer:.1f} s; {seconds / peer:.2f}"
        )
