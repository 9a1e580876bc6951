"""`deformon predict`."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from adapters.cli.shared import SiteFile, load_site_with_options, moment, reads_files
from adapters.errors import InputError


@reads_files
def predict(
    site: SiteFile,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="The drivers to come.")] = None,
    held: Annotated[
        list[str] | None, Option("--set", metavar="DRIVER=VALUE", help="Hold it until its lags have settled; repeat.")
    ] = None,
    at: Annotated[list[str] | None, Option(metavar="TIME", help="Default: the files' times, or now; repeat.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Print what each channel will read under given drivers, and each driver's part. It changes nothing."""
    from adapters import predicting
    from adapters.files.campaign import read_campaign
    from adapters.replay.tables import as_text, stamps
    from adapters.site import load_site
    from monitor import Series
    from monitor.times import SECOND, from_datetime

    described, reader = load_site(site), load_site_with_options(site, reading)
    settings, to_come = described.settings, dict[str, Series]()
    units: dict[str, str] = {}
    if files:
        campaign = read_campaign(files, reader.site, reader.file)
        to_come, _ = campaign.sorted_by_use([*settings.driver_names, *settings.input_names])
        if settings.driver_names and not to_come:
            campaign.find(settings.driver_names[0])
        to_come = to_come or {name: signal.readings for name, signal in campaign.signals.items()}
        units = campaign.units_of(settings.driver_names)
        unused = [line for account in campaign.accounts if account.set_aside.total for line in account.as_text()]
        print(*unused, sep="\n", end="\n" * bool(unused), file=sys.stderr)
    times = sorted(from_datetime(moment(text, described.site, "--at")) for text in at or ())
    now = time.time_ns() // SECOND * SECOND
    question = predicting.Question(to_come, dict(map(_setting, held or ())), times, now, units)
    predicting.check(settings, question)
    answer = predicting.ask(predicting.monitors_of(described), question)
    table = answer.table
    table = table.assign(
        time=stamps(table.time.to_numpy("datetime64[ns]").view("int64")), channel=table.channel.map(as_text)
    )
    table.to_csv(sys.stdout, index=False, float_format="%.14g", lineterminator="\n")
    for note in answer.notes:
        print(note, file=sys.stderr)


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise InputError(f'--set {text}: write it like "level=235.5", with a decimal point') from None
