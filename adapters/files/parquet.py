"""A Parquet file as text, so that its layout is found as any table's is."""

from os import SEEK_END
from tempfile import TemporaryFile
from typing import IO

from arro3.core import Table
from arro3.io import read_parquet, write_csv

from adapters.errors import InputError
from adapters.files.source import PARQUET

_PANDAS_INDEX = "__index_level_0__"


def as_text(file: IO[bytes], most: int) -> IO[bytes]:
    """It is cut off once it has over `most` bytes."""
    file.seek(-len(PARQUET), SEEK_END)
    if file.read() != PARQUET:
        raise InputError("the Parquet file cannot be read: it is cut off. Copy it again")
    file.seek(0)
    text = TemporaryFile()  # noqa: SIM115
    try:
        for number, batch in enumerate(read_parquet(file, batch_size=20_000)):
            table = Table.from_batches([batch])
            names = ["index" if name == _PANDAS_INDEX else name for name in table.column_names]
            write_csv(table.rename_columns(names), text, header=not number)
            if text.tell() > most:
                break
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the library panics at a damaged file, and that has no class to import
        raise InputError(f"the Parquet file cannot be read as a table ({str(error)[:200]})") from None
    text.seek(0)
    return text
