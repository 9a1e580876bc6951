"""What each release stored, as `scripts/stored_examples.py` wrote it then. These files are never written again."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from adapters.site import load_site
from scripts.stored_examples import carry_on, standing

HERE = Path(__file__).parent
EXAMPLES = sorted(path.parent for path in HERE.glob("format_*/expected.json.gz"))
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)


def unpacked(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def killed_site(example, folder):
    with tarfile.open(example / "state.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return load_site(Path(shutil.copy(example / "site.toml", folder)))


def assert_rows_equal(found, expected):
    assert found == [[pytest.approx(own) if isinstance(own, float) else own for own in row] for row in expected]


def assert_carries_on(monitor, example):
    expected = unpacked(example / "expected.json.gz")
    assert_rows_equal(standing(monitor), expected["standing"])
    found, then = carry_on(monitor, expected["further"]), expected["then"]
    for key in ("changes", "ledger", "standing"):
        assert_rows_equal(found[key], then[key])
    assert found["rows"].keys() == then["rows"].keys()
    for channel, rows in then["rows"].items():
        assert [row[:2] for row in found["rows"][channel]] == [row[:2] for row in rows]
        np.testing.assert_allclose(np.array(found["rows"][channel])[:, 2:], np.array(rows)[:, 2:], atol=1e-5)
