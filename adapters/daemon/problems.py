"""What is wrong with the daemon itself. Each problem is logged when it begins and ends, not on every retry."""

import logging
import time
from threading import Lock

log = logging.getLogger(__name__)

_WORTH_A_CALL = 15 * 60  # seconds that a problem must last before people hear of it


class Problems:
    def __init__(self) -> None:
        self._lock = Lock()
        self._texts: dict[str, str] = {}
        self._call_at: dict[str, float] = {}

    def note(self, name: str, text: str | None, urgent: bool = False) -> None:
        """Record a problem of the daemon's own. With no `text` it is over."""
        with self._lock:
            if text and name not in self._texts:
                log.error("%s", text)
                self._call_at[name] = time.monotonic() + (0 if urgent else _WORTH_A_CALL)
            if text:
                self._texts[name] = text
            elif self._texts.pop(name, None):
                log.info("%s: working again", name)
                self._call_at.pop(name, None)

    @property
    def standing(self) -> dict[str, str]:
        with self._lock:
            return dict(self._texts)

    def to_tell(self) -> list[str]:
        """The problems that have lasted long enough for people to hear of them. Each is returned only once."""
        with self._lock:
            due = [name for name, moment in self._call_at.items() if moment <= time.monotonic()]
            self._call_at = {name: moment for name, moment in self._call_at.items() if name not in due}
            return [self._texts[name] for name in due]
