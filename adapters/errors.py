"""The errors that reach a user as a message rather than a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or settings. The message gives the place, the cause and the remedy."""


class NoRowsError(InputError):
    """A file holds nothing yet, or only its headings."""


class NoUsableRowError(InputError):
    """A file has `count` rows of data, and all were set aside."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class UnavailableError(OSError):
    """A server or a disk cannot take the data now. It may have asked for a pause of `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}{'' if str(error).startswith(', ') else ': '}{error}") from None
