"""Arguments that several commands take, and the progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from adapters.errors import InputError

if TYPE_CHECKING:
    from adapters.files.options import ReadOptions

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Text, gzip or workbook files; - is standard input.")]
SiteFile = Annotated[Path, Argument(metavar="SITE.toml")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="Of times that state none. Default: UTC.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="Where the dates do not settle it.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="Where the numbers do not settle it.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def read_options(**options: str | None) -> "ReadOptions":
    from adapters.files.options import ReadOptions
    from adapters.site import validated

    return validated(ReadOptions, given(**options))


def moment(text: str, options: "ReadOptions", option: str) -> datetime:
    from adapters.site import local, validated
    from monitor.settings import Moment

    return local(validated(Moment, text, option), options)


def nanoseconds(text: str, option: str) -> int:
    from adapters.site import validated
    from monitor import times
    from monitor.settings import Duration

    return times.nanoseconds(validated(Duration, text, option))


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with more work done, and more to do."""
    from rich.console import Console
    from rich.progress import Progress

    console, total = Console(stderr=True), 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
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
