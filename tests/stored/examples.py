"""What each release stored, as `scripts/stored_examples.py` wrote it then. These files are never written again."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from adapters.site import load_site
from monitor.monitor import METHOD
from scripts.stored_examples import carry_on, standing

HERE = Path(__file__).parent
EXAMPLES = sorted(path.parent for path in HERE.glob("format_*/expected.json.gz"))
PLANTED = {"stepped": 13, "windowed": 6, "creeping": 21, "accepted": 6, "replaced": 50, "due": 0}  # mm, at the end
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)


def unpacked(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def killed_site(example, folder):
    with tarfile.open(example / "state.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return load_site(Path(shutil.copy(example / "site.toml", folder)))


def assert_rows_equal(found, expected):
    assert found == [[pytest.approx(cell) if isinstance(cell, float) else cell for cell in row] for row in expected]


def assert_same_alarms(found, expected):
    """Their sizes may be as of another reading."""
    assert [alarm[:5] for alarm in found] == [alarm[:5] for alarm in expected]
    latest = [{alarm[0].rsplit("-", 1)[0]: alarm[5] or 0 for alarm in alarms} for alarms in (found, expected)]
    assert latest[0] == pytest.approx(latest[1], rel=0.15)


def assert_carries_on(monitor, example):
    """Exactly, under the method that wrote the example. A later one tells all that it told, and the true sizes."""
    expected = unpacked(example / "expected.json.gz")
    assert_same_alarms(standing(monitor), expected["standing"])
    found, then = carry_on(monitor, expected["further"]), expected["then"]
    assert {name: [row[0] for row in rows] for name, rows in found["rows"].items()} == {
        name: [row[0] for row in rows] for name, rows in then["rows"].items()
    }
    if expected.get("method", 1) == METHOD:
        for key in ("changes", "ledger", "standing"):
            assert_rows_equal(found[key], then[key])
        for name, rows in then["rows"].items():
            np.testing.assert_allclose(np.array(found["rows"][name])[:, 1:], np.array(rows)[:, 1:], atol=1e-5)
        return

    def decisive(changes):
        return {tuple(row[1:4]) for row in changes if row[1] not in ("revised", "worsened")}

    assert decisive(found["changes"]) >= decisive(then["changes"])
    assert [row[:2] for row in found["ledger"]] == [row[:2] for row in then["ledger"]]
    assert found["ledger"][0][:3] == ["rezero", "replaced", pytest.approx(-80, abs=1.3)]
    assert {row[0] for row in found["standing"]} >= {row[0] for row in then["standing"]}
    departures = {status.channel: status.departure for status in monitor.status() if status.channel in PLANTED}
    assert departures == pytest.approx(PLANTED, abs=4)  # a month of March must predict June
