"""`deformon replay`: one campaign, a site's journal, or a fleet of sites."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from adapters.cli.shared import given, load_site_with_options, period, progress, reads_files
from adapters.errors import InputError

if TYPE_CHECKING:
    from adapters.replay.fleet import Job
    from adapters.replay.output import Send
    from adapters.site import Site
    from adapters.summary.period import AskedPeriod
    from adapters.summary.site import Summary

Time = Annotated[str | None, Option(metavar="TIME", help="Like 2025-03-01 or 2025-03-01T06:00:00Z.")]


@reads_files
def replay(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Readings, a journal, or site files that name theirs.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the results.")],
    config: Annotated[Path | None, Option(metavar="SITE.toml", help="In place of --response and --driver.")] = None,
    response: Annotated[list[str] | None, Option(metavar="NAME", help="A column to watch; repeat for each.")] = None,
    driver: Annotated[list[str] | None, Option(metavar="NAME", help="A column that explains it; repeat.")] = None,
    learn_from: Time = None,
    learn_until: Time = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="The start of the owner's pages.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Stop before this time.")] = None,
    learner: Annotated[str | None, Option(metavar="ekf|lm")] = None,
    tolerance: Annotated[float | None, Option(metavar="X", help="Least movement that calls. Default: derived.")] = None,
    unit: Annotated[str | None, Option(help="Of the responses, if the file states none.")] = None,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    influx: Annotated[str | None, Option(metavar="RUN", help="Also write to the site's InfluxDB, tagged so.")] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Of a Dask cluster to run on.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Replay recorded readings to predictions, alarms and a report."""
    from adapters.journal.entries import is_journal
    from adapters.replay import fleet

    channel = given(learn_from=learn_from, learn_until=learn_until, learner=learner, tolerance=tolerance, unit=unit)
    sender = partial(_sender, influx) if influx is not None else None

    def asked(site: "Site") -> "AskedPeriod":
        return period(start, until, site.site)

    sites = [file for file in files if file.suffix.lower() == ".toml"]
    if sites and (config or len(sites) < len(files)):
        raise InputError("give site files alone, or files of readings with one site file as --config")
    if (config or sites) and (response or driver):
        raise InputError("give a site file, or --response and --driver, not both")
    if sites:
        folders = _folders(sites) if len(sites) > 1 else [""]
        index = "../index.html" if len(sites) > 1 else None
        pairs = zip(sites, folders, strict=True)
        work = [
            fleet.Job(
                str(p),
                partial(load_site_with_options, p, reading, channel),
                [],
                out / subfolder,
                report,
                sender,
                asked,
                index,
            )
            for p, subfolder in pairs
        ]
    else:
        site = load_site_with_options(config, reading, channel) if config else None
        site = site or (_from_options(files[0], response, driver, reading, channel) if response else None)
        if len(files) == 1 and is_journal(files[0]) and not (site := _differing(files[0], site, channel)):
            from adapters.replay.history import replay_journal
            from adapters.site import validated
            from adapters.site.reading import ReadOptions

            described = load_site_with_options(config, reading) if config else None
            options = described.site if described else validated(ReadOptions, reading)
            send, span = sender(described) if sender else None, period(start, until, options)
            return show(replay_journal(files[0], out, report, send, span, options.zone), out, report)
        if not (settled := site):
            raise InputError(
                "say what to watch, with --response NAME or --config SITE.toml. `deformon inspect` lists the names"
            )
        work = [fleet.Job(str(files[0]), lambda: settled, files, out, report, sender, asked)]
    with fleet.Workers(jobs, scheduler) as workers, progress("Replaying") as advance:
        fleet.replay(work, workers, advance)
    if len(work) > 1:
        return _show_fleet(work, out, report)
    if work[0].summary:
        return show(work[0].summary, out, report)
    raise work[0].error if isinstance(work[0].error, InputError | OSError) else Exit(1)


def _from_options(
    file: Path, responses: list[str], drivers: list[str] | None, reading: dict[str, Any], channel: dict[str, Any]
) -> "Site":
    from adapters.site import parse_site

    name = file.name.split(".")[0][:200].strip("-") or "campaign"
    channels = [{"response": response, "drivers": drivers or []} | channel for response in responses]
    return parse_site({"site": {"name": name} | reading, "channel": channels}, Path())


def _differing(journal: Path, site: "Site | None", channel: dict[str, Any]) -> "Site | None":
    """None if the journal is to be replayed as it happened; otherwise the site, with the journal's actions."""
    from adapters.replay.history import recorded

    if not site:
        if channel:
            raise InputError("to replay a journal under other settings, give --config or --response as well")
        return None
    recorded_settings, actions = recorded(journal)
    if (settings := site.settings) == recorded_settings:
        return None
    return site.model_copy(update={"action": (*site.action, *filter(settings.owner_of, actions))})


def _sender(run: str, site: "Site | None") -> "Send":
    from adapters.influx.lines import LIVE, Lines
    from adapters.influx.writer import Writer

    if run.strip() in (LIVE, ""):
        raise InputError(f'--influx needs a name for this run, other than "{LIVE}", which is the daemon\'s')
    if not site or not site.influx:
        raise InputError("--influx needs a site file with an [influx] table")
    return partial(Writer(site.influx).send, Lines(site.site.name, run))


def _folders(sites: list[Path]) -> list[str]:
    """Named after the site files or, where those are named alike, after their folders too."""
    stems = [site.stem.casefold() for site in sites]
    names = [s.stem if stems.count(s.stem.casefold()) == 1 else f"{s.resolve().parent.name}-{s.stem}" for s in sites]
    return [name if names.count(name) == 1 else f"{name}-{index + 1}" for index, name in enumerate(names)]


def _problems(summary: "Summary") -> list[str]:
    return [f"{channel.settings.name}: {channel.problem}" for channel in summary.channels if channel.problem]


def show(summary: "Summary", out: Path, report: bool) -> None:
    from adapters.summary.text import as_text

    if len(problems := _problems(summary)) < len(summary.channels):
        print(as_text(summary), f"\nOpen {out / 'report.html'}" if report else f"\nResults are in {out}", sep="\n")
    if problems:
        raise InputError("\n  ".join(problems))


def _show_fleet(jobs: "list[Job]", out: Path, report: bool) -> None:
    from adapters.report.page import Entry, write_index

    entries = [Entry(job.folder.name, job.summary, str(job.error)) for job in jobs]
    out.mkdir(parents=True, exist_ok=True)
    write_index(out / "index.html", entries, "report.html" if report else "summary.json")
    for entry in sorted(entries, key=lambda entry: entry.rank, reverse=True):
        print(f"{entry.folder}: {entry.state}. {entry.headline}".rstrip())
    print(f"\nOpen {out / 'index.html'}")
    faults = [(job, text) for job in jobs for text in (_problems(job.summary) if job.summary else [str(job.error)])]
    for job, text in faults:
        print(f"deformon: {job.folder.name}: {text}", file=sys.stderr)
    if faults:
        raise Exit(2 if all(job.summary or isinstance(job.error, InputError) for job, _ in faults) else 1)
