"""The examples of the developers' guide work as they stand, with no other file changed."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
A_RELEASED_STATE_OPENS = """
import json, pathlib, monitor

def test_a_released_state_opens_with_the_new_check():
    assert pathlib.Path(monitor.__file__).parents[1] == pathlib.Path.cwd()
    restored = monitor.Monitor.restore(json.loads(pathlib.Path("released.json").read_text()))
    assert restored.save()[1]["response"]["sensor"]["checks"]["saturated"] == {"failed": False, "in_a_row": 0}
"""


def test_a_check_and_a_term_are_one_file_each_and_need_no_migration(tmp_path):
    shutil.copytree(ROOT / "monitor", tmp_path / "monitor")
    files = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S))
    (tmp_path / "released.json").write_bytes(
        gzip.decompress((ROOT / "tests/stored/format_5/monitor.json.gz").read_bytes())
    )
    for path, text in (files | {"tests/test_released.py": A_RELEASED_STATE_OPENS}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, "utf-8")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHONPATH", "PYTEST"))}
    command = [sys.executable, "-m", "pytest", "-q", "tests"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert "3 passed" in run.stdout, run.stdout
