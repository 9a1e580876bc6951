"""What people decide about a site's alarms, readings and models. Each is entered in its ledger."""

import getpass
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from adapters.cli.shared import SiteFile, given, moment, nanoseconds

Channel = Annotated[str, Argument(metavar="CHANNEL")]
Signal = Annotated[str, Argument(metavar="SIGNAL")]
Target = Annotated[
    str, Argument(metavar="TARGET", help="An alarm or incident; or a channel, driver, group or the site.")
]
By = Annotated[str | None, Option(metavar="NAME", help="Who decides. Default: the user's login.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why, for the ledger.")]


def _act(path: Path, by: str | None, times: dict[str, str | None] | None = None, span: int = 0, **fields: Any) -> None:
    """`times` are by their options, as typed. `--at` dates the action itself."""
    from adapters.daemon.operator import act
    from adapters.site import load_site, validated
    from monitor import Action
    from monitor.times import to_datetime

    site, now = load_site(path), to_datetime(time.time_ns())
    dated = {name: moment(text, site.site, f"--{name}") for name, text in given(**times or {}).items()}
    if fields["kind"] == "shelve":
        dated["until"] = now + timedelta(microseconds=span // 1000)
    if fields["kind"] == "replace":
        dated["from"] = dated.pop("at")
    fields |= {"time": dated.pop("at", now), "by": by or getpass.getuser()}
    print(act(site, validated(Action, fields | dated)))


def ack(site: SiteFile, target: Target, by: By = None, reason: Reason = "") -> None:
    """Say that an alarm is in hand. It calls again if it worsens."""
    _act(site, by, kind="ack", target=target, reason=reason)


def shelve(
    site: SiteFile,
    target: Target,
    span: Annotated[str, Option("--for", metavar="DURATION", help="Such as 8h or 7d.")],
    reason: Reason,
    by: By = None,
) -> None:
    """Silence alarms for a time. Red stays armed."""
    _act(site, by, span=nanoseconds(span, "--for"), kind="shelve", target=target, reason=reason)


def unshelve(site: SiteFile, target: Target, by: By = None, reason: Reason = "") -> None:
    """End a shelving early. What stands calls again."""
    _act(site, by, kind="unshelve", target=target, reason=reason)


def rezero(
    site: SiteFile,
    channel: Channel,
    reason: Reason,
    by: By = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When the sensor was changed. Default: now.")] = None,
) -> None:
    """Say that a sensor was replaced, so that its new zero is no movement."""
    _act(site, by, {"at": at}, kind="rezero", target=channel, reason=reason)


def rebaseline(site: SiteFile, channel: Channel, reason: Reason, by: By = None) -> None:
    """Accept a channel's movement as the new normal. The ledger keeps the amount."""
    _act(site, by, kind="rebaseline", target=channel, reason=reason)


def exclude(
    site: SiteFile,
    signal: Signal,
    start: Annotated[str, Option("--from", metavar="TIME")],
    until: Annotated[str, Option(metavar="TIME", help="A reading at this time is left out too.")],
    reason: Reason,
    by: By = None,
    undo: Annotated[bool, Option("--undo", help="Let the period's readings count again, as measured.")] = False,
) -> None:
    """Leave a period of a signal out, and judge its channels again. The readings are kept."""
    _act(site, by, {"from": start, "until": until}, kind="include" if undo else "exclude", target=signal, reason=reason)


def replace(
    site: SiteFile,
    signal: Signal,
    at: Annotated[str, Option(metavar="TIME", help="Of the reading.")],
    value: Annotated[float, Option(metavar="X", help="The right one.")],
    reason: Reason,
    by: By = None,
) -> None:
    """Put a wrong value right, and judge its channels again. The reading is kept."""
    _act(site, by, {"at": at}, kind="replace", target=signal, value=value, reason=reason)


def relearn(
    site: SiteFile,
    channel: Channel,
    reason: Reason,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Default: the first reading.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Default: now.")] = None,
    by: By = None,
) -> None:
    """Fit a new baseline on a period. The ledger keeps the movement that this accepts."""
    _act(site, by, {"from": start, "until": until}, kind="relearn", target=channel, reason=reason)


def note(
    site: SiteFile,
    target: Annotated[str, Argument(metavar="TARGET", help="A channel, driver, group or the site.")],
    text: Annotated[str, Argument(metavar="TEXT")],
    at: Annotated[str | None, Option(metavar="TIME", help="What it is about. Default: now.")] = None,
    by: By = None,
) -> None:
    """Write a note into the ledger. Reports show it."""
    _act(site, by, {"at": at}, kind="note", target=target, reason=text)
