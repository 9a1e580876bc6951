"""The command line, called as a user calls it but without the cost of a new process."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from adapters.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str


def deformon(*arguments, expect=0):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "argv", ["deformon", *map(str, arguments)]):
        try:
            with mock.patch("logging.basicConfig"):
                main()
        except SystemExit as end:
            done = Done(end.code or 0, out.getvalue(), err.getvalue())
    assert expect in (None, done.code), done.err
    return done


def campaign(path, *options):
    """Forty days of the cantilever, damaged on day 30."""
    deformon("simulate", "--out", path, "--start", "2025-03-01", "--length", "40d", "--step", "6", *options)
    return path


WATCH = ("--response", "deflection", "--driver", "t_top", "--driver", "t_bottom")
CHANNEL = (
    '[[channel]]\nname = "tip"\nresponse = "deflection"\ndrivers = ["t_top", "t_bottom"]\nlearn_until = 2025-03-21\n'
)
