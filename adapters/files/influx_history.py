"""Past readings from InfluxDB, a window of time at a time. A small file says where they are."""

import hashlib
import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import urllib3
from pydantic import Field, ValidationError

from adapters.errors import InputError, UnavailableError
from adapters.files.account import Account
from adapters.influx.access import Access
from adapters.site import InfluxSection, explain
from monitor import Series
from monitor.sensors.codes import LARGEST_VALUE
from monitor.settings import Duration, Moment, Name
from monitor.times import NEVER, from_datetime, nanoseconds

_MOST_READINGS, _MOST_SIGNALS = 200_000_000, 5000
_SECONDS = 120


class History(InfluxSection):
    """`where` gives tags their values. `tags` name the signals; by default, all others do."""

    measurement: Name
    where: dict[str, str] = Field(default_factory=dict)
    tags: tuple[str, ...] | None = None
    start: Moment | None = Field(None, alias="from")
    until: Moment | None = None
    window: Duration = Field(timedelta(days=2), ge=timedelta(minutes=1))


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, f"\\{mark}").replace("\n", "\\n") + mark


class _Queries:
    def __init__(self, history: History) -> None:
        self._history, self._access = history, Access.of(history)
        self._pool = urllib3.PoolManager(ca_certs=self._access.authority, retries=False, timeout=_SECONDS)

    def select(self, start: int, end: int, rest: str) -> list[dict[str, Any]]:
        history = self._history
        conditions = [f"{_quoted(tag, chr(34))} = {_quoted(value, chr(39))}" for tag, value in history.where.items()]
        conditions += [f"time >= {start}"] * (start > -NEVER) + [f"time < {end}"] * (end < NEVER)
        where = f"WHERE {' AND '.join(conditions)}" if conditions else ""
        query = f"SELECT * FROM {_quoted(history.measurement, chr(34))} {where} {rest}"
        fields = {"db": history.database or history.bucket or "", "q": query, "epoch": "ns"}
        try:
            answer = self._pool.request("GET", f"{history.url}/query", fields=fields, headers=self._access.headers)
            (result,) = json.loads(answer.data).get("results") or [json.loads(answer.data)]
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(f"{history.url} cannot be reached: {error}") from None
        except (ValueError, AttributeError):
            raise InputError(f"{history.url} answered {answer.status}, and not as InfluxDB does") from None
        if answer.status != 200 or "error" in result:
            raise InputError(self._access.hidden(f"{history.url} answered {answer.status}: {result.get('error', '')}"))
        found: list[dict[str, Any]] = result.get("series", [])
        if result.get("partial") or any(series.get("partial") for series in found):
            raise InputError(f"{history.url} limits the rows of an answer. Give a shorter window")
        return found

    def windows(self) -> Iterator[dict[str, Any]]:
        """An empty one is followed by a look for the next reading, so a long gap costs one query."""
        history = self._history
        start = from_datetime(history.start) if history.start else -NEVER
        end = from_datetime(history.until) if history.until else NEVER
        found = list[dict[str, Any]]()
        while start < end:
            if not found:
                if not (following := self.select(start, end, "LIMIT 1")):
                    return
                start = following[0]["values"][0][0]
            stop = min(start + nanoseconds(history.window), end)
            yield from (found := self.select(start, stop, "GROUP BY *"))
            start = stop


def read_history(path: Path) -> tuple[Account, dict[str, Series]]:
    """A signal is named by its tags' values and then its field, unless that is "value"."""
    history, checksum = _described(path), hashlib.sha256()
    account = Account(str(path), "", f'InfluxDB\'s "{history.measurement}"')
    parts = defaultdict(list)
    sources: dict[str, tuple[object, str]] = {}
    for found in _Queries(history).windows():
        tags = {
            tag: value for tag, value in sorted(found.get("tags", {}).items()) if value and tag not in history.where
        }
        times, *columns = zip(*found["values"], strict=True)
        stamps, is_used = np.array(times, np.int64), np.zeros(len(times), bool)
        for field, cells in zip(found["columns"][1:], columns, strict=True):
            values = np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells], float)
            if (is_read := np.abs(values) <= LARGEST_VALUE).any():
                words = [tags.get(tag, "") for tag in (tags if history.tags is None else history.tags)]
                name = " ".join(filter(None, [*words, field * (field != "value")])) or history.measurement
                if sources.setdefault(name, (tags, field)) != (tags, field) and history.tags is None:
                    raise InputError(f'two series would both be named "{name}". Choose one with where')
                parts[name].append(Series(stamps[is_read], values[is_read]))
                checksum.update(name.encode() + stamps[is_read].tobytes() + values[is_read].tobytes())
                is_used |= is_read
        account.set_aside.add("no field is a number", account.rows + 1 + np.flatnonzero(~is_used))
        account.rows, account.used = account.rows + len(times), account.used + int(is_used.sum())
        if len(parts) > _MOST_SIGNALS or account.rows * len(columns) > _MOST_READINGS:
            raise InputError(
                f"it has over {_MOST_SIGNALS:,} signals or {_MOST_READINGS:,} readings. Give where or from"
            )
    if not parts:
        raise InputError(f'"{history.measurement}" has no readings there. Check it, and where, from and until')
    account.sha256 = checksum.hexdigest()
    return account, {name: Series.join(part) for name, part in parts.items()}


def _described(path: Path) -> History:
    try:
        return History.model_validate(tomllib.loads(path.read_text("utf-8-sig")), context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read as TOML: {getattr(error, 'strerror', error)}") from None
