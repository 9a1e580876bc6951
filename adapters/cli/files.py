"""Commands that look at files."""

import json

from adapters.cli.shared import AsJson, DateOrder, Decimal, Encoding, Files, Timezone, read_options


def inspect(
    files: Files,
    as_json: AsJson = False,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Show how files are read: signals, spans, gaps and rows set aside."""
    from adapters.files import describe
    from adapters.files.campaign import read_campaign

    options = read_options(timezone=timezone, date_order=date_order, decimal=decimal, encoding=encoding)
    campaign = read_campaign(files, options)
    print(json.dumps(describe.as_json(campaign), indent=2) if as_json else describe.as_text(campaign))


def init(
    files: Files,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Print a commented site file to start from."""
    from adapters.files.campaign import read_campaign
    from adapters.files.starter import site_file

    options = read_options(timezone=timezone, date_order=date_order, decimal=decimal, encoding=encoding)
    print(site_file(read_campaign(files, options), files, options))
