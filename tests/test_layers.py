import ast
import subprocess
import sys
from pathlib import Path

import pytest

import monitor

PURE = {
    "monitor",
    "numpy",
    "scipy",
    "pydantic",
    "base64",
    "collections",
    "copy",
    "dataclasses",
    "datetime",
    "difflib",
    "enum",
}
PURE |= {"ast", "bisect", "graphlib", "functools", "itertools", "math", "re", "statistics", "typing"}


def impurities(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from {name.split(".")[0] for name in names} - PURE
        elif isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in ("open", "print", "datetime.now"):
            yield name


def test_monitor_imports_no_adapter_and_touches_no_file_or_clock():
    files = list(Path(monitor.__file__).parent.rglob("*.py"))
    assert len(files) > 30
    assert {file.name: found for file in files if (found := list(impurities(file.read_text("utf-8"))))} == {}


def test_the_check_finds_what_it_looks_for():
    assert set(impurities("import time\ndef f():\n from adapters.site import Site\n open('x')")) == {
        "time",
        "adapters",
        "open",
    }


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from adapters.cli.main import app; app(['--help'], standalone_mode=False)", {"scipy", "pandas", "numpy"}),
        (
            "import adapters.cli.main, adapters.daemon.loop",
            {"pandas", "apprise", "jinja2", "plotly", "influxdb_client", "scipy.stats", "flask", "adapters.console"},
        ),
    ],
)
def test_only_what_is_needed_is_loaded(code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "typer" in loaded
    assert not loaded & unwanted
