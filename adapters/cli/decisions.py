"""What people decide about a site's alarms, readings and models. Each is entered in its ledger."""

import getpass
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Abort, Argument, Option, confirm

from adapters.cli.shared import SiteFile, given, moment, nanoseconds
from adapters.errors import InputError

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


def stage(
    site: SiteFile,
    name: Annotated[str, Argument(metavar="NAME")],
    reason: Reason,
    at: Annotated[str | None, Option(metavar="TIME", help="When it began, or will. Default: now.")] = None,
    by: By = None,
) -> None:
    """Begin a stage of the works, with its expected movement and its limits."""
    _act(site, by, {"at": at}, kind="stage", target=name, reason=reason)


def swap(
    site: SiteFile,
    signal: Signal,
    source: Annotated[str, Argument(metavar="NEW", help="The name under which its readings now come.")],
    reason: Reason,
    at: Annotated[str | None, Option(metavar="TIME", help="Default: just after the signal's last reading.")] = None,
    by: By = None,
) -> None:
    """Go on with a signal under another name, as when its logger was replaced."""
    from adapters.daemon.operator import after_last_reading
    from adapters.site import load_site

    at = at or after_last_reading(load_site(site), signal)
    _act(site, by, {"at": at}, kind="swap", target=signal, source=source, reason=reason)


def enter(
    site: SiteFile,
    signal: Signal,
    value: Annotated[float, Argument(metavar="VALUE")],
    at: Annotated[str | None, Option(metavar="TIME", help="When it was read. Default: now.")] = None,
    yes: Annotated[bool, Option("--yes", help="Take it even if it is far out.")] = False,
    by: By = None,
) -> None:
    """Take one reading by hand. Another value for a known time corrects that reading."""
    from adapters.daemon import offline, operator
    from adapters.daemon.by_hand import previews, require_enterable
    from adapters.daemon.requests import Entered
    from adapters.site import load_site
    from monitor.times import SECOND, from_datetime, iso

    settings, now = load_site(site), time.time_ns()
    read_at = from_datetime(moment(at, settings.site, "--at")) if at else now - now % SECOND
    require_enterable(settings, [entered := Entered(signal=signal, at=read_at, value=value)], now)
    offline.make_the_store(settings)
    (found,) = previews(settings, [entered], now)
    print(*found.lines, sep="\n")
    if found.is_far_out and not yes and not _confirmed("That is far from what was expected. Take it?"):
        raise InputError("it was not taken. If it is right, enter it again with --yes")
    if found.known is None:
        print(operator.enter(settings, entered))
    else:
        _act(site, by, {"at": iso(read_at)}, kind="replace", target=signal, value=value, reason="entered again")


def _confirmed(question: str) -> bool:
    with suppress(Abort):
        return confirm(question)
    return False
