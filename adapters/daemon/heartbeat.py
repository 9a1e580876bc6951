"""An address that is fetched while all is well, so that an outside service notices a gateway that has died."""

import time
from http.client import HTTPException
from threading import Thread
from urllib.request import urlopen

from adapters.daemon.problems import Problems
from adapters.errors import InputError, UnavailableError
from adapters.site import HeartbeatSection, secret

_NAME, _TIMEOUT = "heartbeat", 20


def address_of(settings: HeartbeatSection) -> str:
    address = secret(settings.url_env, settings.url_file) or ""
    if not address.startswith(("http://", "https://")):
        raise InputError("heartbeat: the address must begin with https:// or http://")
    return address


def fetch(address: str) -> None:
    """Fetch the heartbeat's address. No error names it, since it is a secret."""
    try:
        urlopen(address, timeout=_TIMEOUT).close()
    except (OSError, HTTPException, ValueError) as error:
        raise UnavailableError(f"it cannot be fetched: {getattr(error, 'code', type(error).__name__)}") from None


class Heartbeat:
    def __init__(self, settings: HeartbeatSection, problems: Problems) -> None:
        self._address = address_of(settings)
        self._every = settings.every.total_seconds()
        self._problems = problems
        self._due = 0.0

    def step(self, is_listening: bool) -> None:
        """Called by the daemon's own loop, so one that hangs falls silent too."""
        if is_listening and time.monotonic() >= self._due and not self._problems.standing.keys() - {_NAME}:
            self._due = time.monotonic() + self._every
            Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        try:
            fetch(self._address)
            self._problems.note(_NAME, None)
        except UnavailableError as error:
            self._problems.note(_NAME, f"{_NAME}: {error}")
