"""Work on another thread, whose result the daemon's loop picks up."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def settle(result: Future[T], work: Callable[[], T]) -> Future[T]:
    try:
        result.set_result(work())
    except Exception as error:
        result.set_exception(error)
    return result


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, the thread does not keep a daemon from stopping."""
    result = Future[T]()
    Thread(target=settle, args=(result, work), daemon=True).start()
    return result
