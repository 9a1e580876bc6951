"""Synchronous writes to InfluxDB. Each line comes back accepted or rejected, or the write fails and all are kept."""

import gzip
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from adapters.errors import UnavailableError
from adapters.influx.access import Access
from adapters.influx.lines import Lines
from adapters.site import InfluxSection
from monitor import Event

LINES_AT_ONCE = 5000
_TIMEOUT_MS = 30_000
_WRITTEN, _BAD_REQUEST, _TOO_LARGE, _BAD_LINES = 204, 400, 413, 422
_OF_THE_LINES = re.compile(r"unable to parse|partial write|parsing failed|line protocol|field type conflict", re.I)
_EXPIRED = re.compile(r"beyond retention policy dropped=(\d+)|dropped (\d+) points? outside retention policy")
_REMEDIES = {
    401: "Check the username and password, or the token",
    403: "Check that this user or token may write there",
    404: "Create the database or bucket; InfluxDB before 1.8 needs `database`, not `bucket`",
}


class Writer:
    def __init__(self, settings: InfluxSection) -> None:
        self._url, self._access = settings.url, Access.of(settings)
        self._headers = {"Content-Type": "text/plain; charset=utf-8", "Content-Encoding": "gzip"} | self._access.headers
        if settings.database:
            self._path, self._query = "/write", [("db", settings.database)]
        else:
            self._path, self._query = "/api/v2/write", [("org", settings.org or ""), ("bucket", settings.bucket or "")]
        self._client = InfluxDBClient(
            settings.url, timeout=_TIMEOUT_MS, ssl_ca_cert=self._access.authority, retries=False
        )

    def write(self, lines: list[str]) -> list[tuple[str, str]]:
        """The lines that the server will never take, each with its reason. Writing a line twice does no harm."""
        try:
            status = self._post("\n".join(lines))
        except ApiException as error:
            reason = self._reason(error)
            if error.status in (_BAD_REQUEST, _BAD_LINES) and (expired := _EXPIRED.search(reason)):
                oldest = sorted(lines, key=lambda line: int(line.rpartition(" ")[2]))  # the rest were written
                return [(line, reason) for line in oldest[: int(expired[1] or expired[2])]]
            # A proxy, a port that wants TLS and InfluxDB 3's own limits give these too, and say nothing of the points.
            is_refusal = error.status in (_BAD_REQUEST, _BAD_LINES) and _OF_THE_LINES.search(reason)
            if not (is_refusal or error.status == _TOO_LARGE):
                remedy = _REMEDIES.get(error.status, "")
                raise UnavailableError(
                    f"{self._url} answered {reason}. {remedy}".strip(), _retry_after(error)
                ) from None
            if len(lines) == 1:
                return [(lines[0], reason)]
            return self.write(lines[: len(lines) // 2]) + self.write(lines[len(lines) // 2 :])
        except (HTTPError, OSError) as error:
            raise UnavailableError(f"{self._url} cannot be reached: {error}") from None
        if status != _WRITTEN:  # InfluxDB 2 has its own web page at any path that it does not know
            raise UnavailableError(f"{self._url} answered {status}, so nothing was written. Give the address no path")
        return []

    def _post(self, text: str) -> int:
        _, status, _ = self._client.api_client.call_api(
            self._path,
            "POST",
            query_params=[*self._query, ("precision", "ns")],
            header_params=dict(self._headers),
            body=gzip.compress(text.encode(), 1),
        )
        return int(status)

    def _reason(self, error: Any) -> str:
        body = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body or error.reason
        return self._access.hidden(" ".join(f"{error.status} {body}".split()))

    def send(self, lines: Lines, events: Iterable[Event]) -> None:
        """A replay's results."""
        pending = lines.of(events)
        while part := list(islice(pending, LINES_AT_ONCE)):
            if rejected := self.write(part):
                raise UnavailableError(f"{self._url} refused {len(rejected)} points: {rejected[0][1]}")


def _retry_after(error: Any) -> float:
    seconds = (error.headers or {}).get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0
