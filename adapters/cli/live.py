"""The daemon, and the commands that work on its site."""

import json
import signal
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from adapters.cli.shared import (
    AsJson,
    Files,
    SiteFile,
    load_site_with_options,
    nanoseconds,
    output_file,
    period,
    progress,
    reads_files,
)
from adapters.errors import InputError

if TYPE_CHECKING:
    from adapters.site import Site

Out = Annotated[Path, Option(metavar="PATH")]


def _site(path: Path) -> "Site":
    from adapters.site import load_site

    return load_site(path)


def run(
    site: SiteFile,
    discard: Annotated[list[str] | None, Option(metavar="CHANNEL", help="Give up its model and alarms.")] = None,
    rename: Annotated[bool, Option("--rename", help="The store is this site's, under its earlier name.")] = False,
) -> None:
    """Run the daemon: MQTT and files in; InfluxDB, MQTT and notifications out."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    from adapters.daemon.loop import Daemon
    from adapters.daemon.opening import open_engine, wait_for_room
    from adapters.store.database import NAME

    if not (settings := _site(site)).mqtt and not settings.watch and not (settings.site.state_dir / NAME).exists():
        raise InputError(
            f'{site}: the daemon needs an [mqtt] table, with topics = ["{settings.site.name}/#"], '
            'or a [watch] table, with files = ["incoming/*.dat"]. For readings by hand, enter the first before this'
        )
    wait_for_room(settings, stop)
    with open_engine(settings, discard or (), rename) as engine:
        Daemon(engine, stop).run()


def check(
    site: SiteFile,
    test_alarm: Annotated[bool, Option("--test-alarm", help="Send one to the alarm topic and to people.")] = False,
    listen: Annotated[str, Option(metavar="DURATION", help="Wait this long to hear every signal.")] = "0s",
) -> None:
    """Try the settings, the store, the broker, the files, the database and notifications."""
    from adapters.daemon.check import check

    errors = []
    for part, found in check(_site(site), test_alarm, nanoseconds(listen, "--listen") / 1e9):
        print(f"{'ok    ' if isinstance(found, str) else 'FAILED'} {part}: {found}", flush=True)
        errors += [] if isinstance(found, str) else [found]
    if errors:
        raise Exit(2 if any(isinstance(error, InputError) for error in errors) else 1)


@reads_files
def seed(site: SiteFile, files: Files, *, reading: dict[str, Any]) -> None:
    """Give a site readings from files, at any time. A new site is then armed on day one."""
    from adapters.daemon import seeding
    from adapters.files.campaign import read_campaign
    from adapters.files.unit_faults import unit_faults
    from adapters.store.database import NAME

    settings, reader = _site(site), load_site_with_options(site, reading)
    campaign = read_campaign(files, reader.site, reader.file)
    used, spare = campaign.sorted_by_use(names := settings.settings.signal_names)
    if not used and not (settings.site.state_dir / NAME).exists():
        campaign.find(names[0])
    if faults := unit_faults(settings.settings, campaign.units_of(names), "The file"):
        raise InputError(f"nothing was seeded. {next(iter(faults.values()))}")
    with progress("Seeding") as advance:
        advance(0, sum(map(len, (*used.values(), *spare.values()))))
        seeding.seed(settings, used, spare, lambda done: advance(done, 0))
    print(*(line for account in campaign.accounts for line in account.as_text()), sep="\n")
    for title, listed in (("Not in these files", sorted(set(names) - used.keys())), ("Kept, and not used", [*spare])):
        print(f"{title}: {', '.join(listed[:30])}\n" if listed else "", end="")
    print()
    status([site])


def status(sites: Annotated[list[Path], Argument(metavar="SITE.toml...")], as_json: AsJson = False) -> None:
    """Show each channel's state, the standing alarms and the daemon's counters."""
    from adapters.daemon.status import site_status
    from adapters.daemon.status_text import status_text

    found, faults = [], []
    for path in sites:
        try:
            found.append(site_status(_site(path).site.state_dir))
        except InputError as error:
            faults.append(str(error))
    if found and as_json:
        print(json.dumps(found if len(sites) > 1 else found[0], indent=2))
    elif found:
        print(*map(status_text, found), sep="\n\n\n")
    if faults:
        raise InputError("\n  ".join(faults))


def report(
    site: SiteFile,
    out: Out,
    start: Annotated[str | None, Option("--from", metavar="TIME")] = None,
    until: Annotated[str | None, Option(metavar="TIME")] = None,
) -> None:
    """Write the report of any period, from the daemon's store. Printed, it is the owner's."""
    from adapters.report.stored import stored_report
    from adapters.summary.verdict import Verdict

    settings, path = _site(site), output_file(out, "report.html")
    (made := stored_report(settings, period(start, until, settings.site))).write(path)
    print(*Verdict.of(made.summary).lines, f"Open {path}", sep="\n")


def export(
    site: SiteFile,
    out: Out,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Of readings.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Of readings.")] = None,
) -> None:
    """Write the site's journal, from which `replay` repeats its history; or its readings, to .ags, .parquet or .csv."""
    from adapters.journal.entries import write_journal
    from adapters.store.database import reading
    from adapters.store.inputs import Inputs

    settings, path = _site(site), output_file(out, "journal.jsonl")
    with reading(settings.site.state_dir) as database:
        if path.suffix.lower() in (".ags", ".parquet", ".csv"):
            from adapters.exports.readings import stored_signals, write_readings

            signals = stored_signals(database, settings.settings, period(start, until, settings.site))
            count = write_readings(path, signals, settings.site.name, settings.ags)
        elif start or until:
            raise InputError("a journal is exported whole. --from and --until are for .ags, .parquet and .csv")
        else:
            count = write_journal(path, Inputs(database).whole())
    print(f"Wrote {count:,} readings to {path}")


def backup(site: SiteFile, out: Out) -> None:
    """Copy the whole store, also while the daemon runs. The copy works in its place."""
    from adapters.store.backup import back_up

    print(f"Wrote {back_up(_site(site).site.state_dir, out)}")


def grafana(
    site: SiteFile,
    out: Out,
    url: Annotated[str | None, Option(help="InfluxDB's address as Grafana sees it. Default: the site's.")] = None,
    user: Annotated[str | None, Option(help="Grafana's own user in InfluxDB 1. Default: grafana.")] = None,
    contact: Annotated[str | None, Option(help="For its alerts: mail addresses, or a provisioned contact.")] = None,
) -> None:
    """Write Grafana's provisioning: a data source, dashboards and alert rules."""
    from adapters.grafana.provisioning import write_provisioning

    if not (settings := _site(site)).influx:
        raise InputError(f"{site}: Grafana reads from InfluxDB, so the site needs an [influx] table")
    print(*write_provisioning(settings.site.name, settings.influx, out, url, user, contact), sep="\n")
    if not contact:
        print("Its alert rules go to Grafana's default policy, which reaches nobody at first. Give --contact.")
    elif "@" in contact:
        print("Grafana sends no mail until [smtp] is set in its own settings.")
