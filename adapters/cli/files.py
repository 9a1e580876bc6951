"""Commands that look at files."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from adapters.cli.shared import AsJson, Files, reads_files, site_reading_so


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
    from adapters.files.campaign import read_campaign
    from adapters.files.options import ReadOptions
    from adapters.site import validated

    site = site_reading_so(config, reading) if config else None
    campaign = (
        read_campaign(files, site.site, site.file) if site else read_campaign(files, validated(ReadOptions, reading))
    )
    print(json.dumps(describe.as_json(campaign), indent=2) if as_json else describe.as_text(campaign))


@reads_files
def init(files: Files, *, reading: dict[str, Any]) -> None:
    """Print a commented site file to start from."""
    from adapters.files.campaign import read_campaign
    from adapters.files.options import ReadOptions
    from adapters.site import validated
    from adapters.starter.site_file import site_file

    options = validated(ReadOptions, reading)
    print(site_file(read_campaign(files, options), files, options))
