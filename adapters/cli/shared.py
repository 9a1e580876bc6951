"""Arguments that several commands take, and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from adapters.errors import InputError, at

if TYPE_CHECKING:
    from adapters.site import Site
    from adapters.site.reading import ReadOptions
    from adapters.summary.period import AskedPeriod

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="Text, workbooks, AGS4, Parquet or .influx; - is standard input.")
]
SiteFile = Annotated[Path, Argument(metavar="SITE.toml")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="Of times that state none. Default: UTC.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="Where the dates do not settle it.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="Where the numbers do not settle it.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252.")]
Separator = Annotated[str | None, Option(metavar="CHARACTER", help='Between cells; or "tab" or "space".')]
HeaderRow = Annotated[int | None, Option(metavar="LINE", help="The line of the headings; 0 if there is none.")]
ColumnNames = Annotated[str | None, Option(metavar="A,B,...", help="In place of the file's headings.")]
TimeColumns = Annotated[list[str] | None, Option(metavar="COLUMN", help="A heading, or a number from 1; repeat.")]
TimeFormat = Annotated[
    str | None,
    Option(metavar="FORMAT", help='Like "%Y %j %H%M"; or epoch, spreadsheet, mjd, jd, gps, decimal-year, matlab.'),
]
SensorColumns = Annotated[list[str] | None, Option(metavar="COLUMN", help="What names each row's sensor; repeat.")]
TimeStart = Annotated[str | None, Option(metavar="TIME", help="From which times in seconds count.")]
Blocks = Annotated[bool, Option("--blocks", help="Another sensor begins wherever the time runs back.")]
ShortRows = Annotated[str | None, Option(metavar="keep|skip", help="Rows with fewer cells than headings.")]
Missing = Annotated[list[str] | None, Option(metavar="CODE", help="A further code for no value; repeat.")]


def _reading(
    timezone: Timezone = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    header_row: HeaderRow = None,
    column_names: ColumnNames = None,
    time_column: TimeColumns = None,
    time_format: TimeFormat = None,
    sensor_column: SensorColumns = None,
    time_start: TimeStart = None,
    blocks: Blocks = False,
    short_rows: ShortRows = None,
    missing: Missing = None,
) -> dict[str, Any]:
    """By the keys of the site file."""
    names = column_names and [name.strip() for name in column_names.split(",")]
    return given(
        timezone=timezone,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        header_row=header_row,
        column_names=names,
        time_columns=time_column,
        time_format=time_format,
        sensor_columns=sensor_column,
        time_start=time_start,
        blocks=blocks or None,
        short_rows=short_rows,
        missing=missing,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets the reader's options, and is given them together as `reading`."""
    declared, shared = signature(command), signature(_reading).parameters

    @wraps(command)
    def with_options(**options: Any) -> None:
        command(reading=_reading(**{name: options.pop(name, None) for name in shared}), **options)

    parameters = [*(one for one in declared.parameters.values() if one.name != "reading"), *shared.values()]
    with_options.__signature__ = declared.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_options


def load_site_with_options(path: Path, reading: dict[str, Any], channel: dict[str, Any] | None = None) -> "Site":
    """Options on the command line win over the file's."""
    from adapters.site import parse_site, read_site

    with at(str(path)):
        tables = read_site(path)
        parse_site(tables, path.parent)
    replaced = {"learn_for"} if "learn_until" in (channel or {}) else set()
    watched = {
        kind: [{key: table[key] for key in table.keys() - replaced} | (channel or {}) for table in tables.get(kind, ())]
        for kind in ("channel", "point", "profile")
    }
    files = [pattern | reading for pattern in tables.get("file", ())]
    return parse_site(tables | {"site": tables["site"] | reading, "file": files} | watched, path.parent)


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def moment(text: str, options: "ReadOptions", option: str) -> datetime:
    from adapters.site import local, validated
    from monitor.settings import Moment

    return local(validated(Moment, text, option), options)


def period(start: str | None, until: str | None, options: "ReadOptions") -> "AskedPeriod":
    from adapters.summary.period import AskedPeriod
    from monitor.times import from_datetime

    first = from_datetime(moment(start, options, "--from")) if start else None
    end = from_datetime(moment(until, options, "--until")) if until else None
    if first is not None and end is not None and first >= end:
        raise InputError("--from must be before --until")
    return AskedPeriod(first, end)


def nanoseconds(text: str, option: str) -> int:
    from adapters.site import validated
    from monitor import times
    from monitor.settings import Duration

    return times.nanoseconds(validated(Duration, text, option))


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with more work done, and more to do."""
    if not sys.stderr.isatty():
        yield lambda done, more: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console, total = Console(stderr=True), 0
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)

        def advance(done: int, more: int) -> None:
            nonlocal total
            total += more
            bar.update(task, advance=done, total=total)

        yield advance


def output_file(path: Path, default_name: str) -> Path:
    """A folder stands for a file of the usual name in it."""
    path = path / default_name if path.is_dir() else path
    if path.suffix in (".toml", ".sqlite"):
        raise InputError(f"--out {path} would write over a site file or a store. Choose another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another --out") from None
    return path
