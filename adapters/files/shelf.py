"""Where columns wait while a file is read: in memory, and past some size in a temporary file."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from weakref import finalize

import numpy as np

from monitor.arrays import Floats

_IN_MEMORY = 2**25  # bytes

Shelved = Callable[[], Floats]


class Shelf:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._end = 0
        finalize(self, self._file.close)

    def put(self, values: Floats) -> Shelved:
        """Returns what gives a copy of them back."""
        start, count = self._end, len(values)
        self._file.seek(start)
        self._end += self._file.write(np.ascontiguousarray(values, float).data)

        def get() -> Floats:
            self._file.seek(start)
            self._file.readinto((copy := np.empty(count)).data)
            return copy

        return get
