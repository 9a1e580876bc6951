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
PURE |= {
    "ast",
    "bisect",
    "graphlib",
    "functools",
    "importlib",
    "itertools",
    "pkgutil",
    "math",
    "re",
    "statistics",
    "typing",
}

# Each folder or module may import only those before it.
ORDER = {
    "monitor": """errors discovery arrays times tuning figures readings formulas settings events model sensors
        intake motion detection learning alarms triggers channel forecast learned sample status site saved revising
        monitor""",
    "adapters": """errors cantilever site journal mqtt influx grafana notify files summary store report replay starter
        exports predicting frames daemon console cli""",
}


def imported(source, package):
    """The folders and modules of that package."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (path[1] for path in paths if path[0] == package and len(path) > 1)


@pytest.mark.parametrize("package", ORDER)
def test_folders_depend_one_way(package):
    root, order, backwards = Path(monitor.__file__).parents[1] / package, ORDER[package].split(), []
    for file in set(root.rglob("*.py")) - {root / "__init__.py"}:
        part = file.relative_to(root).parts[0].removesuffix(".py")
        allowed = order[: order.index(part) + 1]
        backwards += [
            (part, file.name, name) for name in imported(file.read_text("utf-8"), package) if name not in allowed
        ]
    assert backwards == []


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


def test_the_checks_find_what_they_look_for():
    source = "import monitor.site\ndef f():\n from monitor import tuning\n from monitor.saved.state import x"
    assert set(imported(source, "monitor")) == {"site", "tuning", "saved"}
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
            "import adapters.cli.main, adapters.daemon.status, adapters.daemon.operator",
            {"scipy.linalg", "monitor.monitor", "monitor.saved"},
        ),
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
