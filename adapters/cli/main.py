"""`deformon`: its commands, and how errors become exit codes."""

import atexit
import gc
import io
import logging
import os
import sqlite3
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from adapters.cli import console, decisions, files, live, predict, replay, simulate
from adapters.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(simulate.demo, replay.replay, predict.predict, files.inspect, files.init, files.convert, simulate.simulate),
    *(live.run, live.check, live.seed, live.status, decisions.ack, decisions.shelve, decisions.unshelve),
    *(decisions.rezero, decisions.rebaseline, decisions.exclude, decisions.replace, decisions.relearn, decisions.note),
    *(decisions.stage, decisions.swap),
    *(live.report, live.export, live.backup, live.grafana, console.serve),
):
    app.command()(command)
app.add_typer(console.user, name="user")
app.command(context_settings={"ignore_unknown_options": True})(decisions.enter)  # or -3.2 would be taken for an option


def _show_version(asked: bool) -> None:
    if asked:
        print(f"deformon {version('deformon')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learns how a structure normally moves, and raises an alarm when it departs from that."""


class _OneLine(logging.Formatter):
    """A name or a payload must not be able to pass for a line of the log."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return "".join(char if char.isprintable() else " " for char in super().formatMessage(record))


def main() -> None:
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"  # threads only slow down matrices this small
    # A short command would spend a fifth of its time in search of garbage among the libraries that it has loaded.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("adapters").setLevel(logging.INFO)
    try:
        app(prog_name="deformon")
    except (InputError, OSError, sqlite3.Error) as error:
        print(f"deformon: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
