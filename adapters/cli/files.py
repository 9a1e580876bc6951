"""Commands that look at files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from adapters.cli.shared import AsJson, Files, load_site_with_options, output_file, reads_files

if TYPE_CHECKING:
    from adapters.files.account import Signal
    from adapters.files.campaign import Campaign
    from adapters.site import Site


@reads_files
def inspect(
    files: Files,
    as_json: AsJson = False,
    config: Annotated[Path | None, Option(metavar="SITE.toml", help="Read them as that site does.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show how files are read: their layout, signals, spans, gaps and rows set aside."""
    from adapters.files import describe

    _, campaign = _read(files, config, reading)
    print(json.dumps(describe.as_json(campaign), indent=2) if as_json else describe.as_text(campaign))


@reads_files
def init(files: Files, *, reading: dict[str, Any]) -> None:
    """Print a commented site file to start from."""
    from adapters.files.campaign import read_campaign
    from adapters.site import validated
    from adapters.site.reading import ReadOptions
    from adapters.starter.site_file import site_file

    options = validated(ReadOptions, reading)
    print(site_file(read_campaign(files, options), files, options))


@reads_files
def convert(
    files: Files,
    out: Annotated[Path, Option(metavar="FILE", help="Its name ends in .ags, .parquet or .csv.")],
    config: Annotated[Path | None, Option(metavar="SITE.toml", help="Read and name them as that site does.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write the readings of any files as AGS4, Parquet or plain CSV."""
    from adapters.errors import InputError
    from adapters.exports.readings import write_readings
    from adapters.site import AgsSection

    if out.resolve() in map(Path.resolve, files):
        raise InputError(f"--out {out} is an input, and would be overwritten")
    site, campaign = _read(files, config, reading)
    name, ags = (site.site.name, site.ags) if site else (files[0].name.split(".")[0], AgsSection())
    repeats = []

    def signals() -> "Iterator[tuple[str, Signal]]":
        for heading, signal in campaign.signals.one_at_a_time():
            if signal.duplicates:
                others = f"{signal.conflicts:,} with another value"
                repeats.append(f"{heading}: left out {signal.duplicates:,} at times that it had already, {others}")
            yield heading, signal

    count = write_readings(output_file(out, "readings.csv"), signals(), name, ags)
    accounts = [line for account in campaign.accounts for line in account.as_text()]
    print(*accounts, *repeats, f"Wrote {count:,} readings to {out}", sep="\n")


def _read(files: list[Path], config: Path | None, reading: dict[str, Any]) -> "tuple[Site | None, Campaign]":
    from adapters.files.campaign import read_campaign
    from adapters.site import validated
    from adapters.site.reading import ReadOptions

    if not config:
        return None, read_campaign(files, validated(ReadOptions, reading))
    site = load_site_with_options(config, reading)
    return site, read_campaign(files, site.site, site.file)
