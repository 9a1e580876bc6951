"""From one message to readings, by signal name or through the site's mapping."""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import jmespath
from paho.mqtt.client import topic_matches_sub

from adapters.mqtt.forms import TIME_KEYS, Record, records
from adapters.mqtt.senders import Sources, Uplinks
from adapters.site import MapSection
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.times import SECOND, from_datetime

LARGEST_MESSAGE = 2**20  # bytes
_MOST_REMEMBERED = 50_000  # topics, and names with their sources
_LATEST = 2**63 - 2**56  # leaves room to add a duration to any time
_OF_BAD_INPUT = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class _MixedError(ValueError):
    """Such a reading is kept under its source's name, and not judged."""


class _Found(NamedTuple):
    signal: str
    stamp: Any
    raw: Any
    scale: float = 1.0
    offset: float = 0.0


@dataclass
class Decoded:
    """A message may hold both readings and a `fault`. With neither, it was for someone else."""

    readings: list[tuple[str, int, float]] = field(default_factory=list)
    unstamped: list[tuple[str, int, float]] = field(default_factory=list)  # with the time of arrival
    spare: list[tuple[str, int, float]] = field(default_factory=list)  # of signals that no channel uses
    fault: str | None = None


class Decoder:
    def __init__(self, signals: list[str], mapping: tuple[MapSection, ...], zone: tzinfo) -> None:
        self._by_name, self._zone = set(signals) - {entry.signal for entry in mapping}, zone
        self._used = set(signals)
        self._mapping: list[Any] = [
            (entry, *(text and jmespath.compile(text) for text in (entry.value, entry.when, entry.time)))
            for entry in mapping
        ]
        self._by_topic: dict[str, list[Any]] = {}
        self._uplinks, self._sources = Uplinks(), defaultdict[str, Sources](Sources)

    def decode(self, topic: str, payload: bytes, arrival: int) -> Decoded:
        if len(payload) > LARGEST_MESSAGE:
            return Decoded(fault=f"{len(payload):,} bytes, over the limit of {LARGEST_MESSAGE:,}")
        decoded = Decoded()
        try:
            for record in records(_parsed(payload), topic, arrival / SECOND):
                self._take(record, topic, arrival, decoded)
        except RecursionError:
            decoded.fault = "nested too deeply"
        except _OF_BAD_INPUT as error:
            decoded.fault = f"not understood: {error}"
        return decoded

    def _mapped(self, topic: str) -> list[Any]:
        if topic not in self._by_topic:
            if len(self._by_topic) > _MOST_REMEMBERED:
                self._by_topic.clear()
            self._by_topic[topic] = [mapping for mapping in self._mapping if topic_matches_sub(mapping[0].topic, topic)]
        return self._by_topic[topic]

    def _take(self, record: Record, topic: str, arrival: int, decoded: Decoded) -> None:
        """A bad value, time or expression costs only its own reading."""
        if record.fault:
            if not (record.is_aside and (decoded.readings or decoded.unstamped)):
                decoded.fault = record.fault
            return
        found = [_Found(name, record.time, raw) for name, raw in record.named.items() if name in self._by_name]
        for entry, value, when, own_time in self._mapped(topic) if self._mapping else ():
            try:
                if (not when or when.search(record.document)) and (raw := value.search(record.document)) is not None:
                    stamp = record.time if not own_time else own_time.search(record.document) or "(none found)"
                    are_lists = isinstance(stamp, list) and isinstance(raw, list)
                    pairs = zip(stamp, raw, strict=True) if are_lists else [(stamp, raw)]
                    found += [_Found(entry.signal, *pair, entry.scale, entry.offset) for pair in pairs]
            except _OF_BAD_INPUT as error:
                decoded.fault = f'"{entry.signal}": its mapping fails: {error}'
        self._take_spare(record, arrival, decoded)
        last_stamp, time = None, arrival
        for name, stamp, raw, scale, offset in found:
            try:
                if stamp is not last_stamp:
                    time = arrival if stamp is None else time_of(stamp, self._zone, arrival)
                    last_stamp = stamp
                if record.source is not None and name in self._by_name:
                    self._require_one_source(name, record.source, time, decoded)
                if math.isfinite(number := _number(raw) * scale + offset):
                    uplink = record.uplink if stamp is record.time else None
                    first = self._uplinks.first_time(uplink, time) if uplink else time
                    (decoded.unstamped if stamp is None else decoded.readings).append((name, first, number))
            except _MixedError as error:
                decoded.fault = f'"{name}": {error}'
                self._take_spare(Record(None, stamp, {f"{record.source}.{name}": raw}), arrival, decoded)
            except (ValueError, OverflowError) as error:
                decoded.fault = f'"{name}": {error}'

    def _take_spare(self, record: Record, arrival: int, decoded: Decoded) -> None:
        """What cannot be kept is no fault, since nobody has asked for it."""
        unused = [name for name in record.named if name not in self._used and name.lower() not in TIME_KEYS]
        taken = {_last_word(name) for name in record.named if name in self._used} if unused else set()
        if not (unused := [name for name in unused if _last_word(name) not in taken and name != "value"]):
            return
        with suppress(ValueError, OverflowError):
            time = arrival if record.time is None else time_of(record.time, self._zone, arrival)
            time = self._uplinks.first_time(record.uplink, time) if record.uplink else time
            for name in unused if EARLIEST <= time < arrival + CLOCK_SLACK else ():
                with suppress(ValueError, OverflowError):
                    if record.source is not None:
                        self._require_one_source(name, record.source, time, decoded)
                    if math.isfinite(number := _number(record.named[name])):
                        decoded.spare.append((name, time, number))

    def _require_one_source(self, name: str, source: str, time: int, decoded: Decoded) -> None:
        if len(self._sources) > _MOST_REMEMBERED:
            self._sources = defaultdict(
                Sources, {signal: known for signal, known in self._sources.items() if signal in self._used}
            )
        (known := self._sources[name]).note(source, time)
        if known.are_mixed:
            decoded.readings = [reading for reading in decoded.readings if reading[0] != name]
            decoded.unstamped = [reading for reading in decoded.unstamped if reading[0] != name]
            both = " and ".join(source[:80] for source in known.seen[-2:])
            raise _MixedError(f"it comes from several sources, such as {both}. Choose one with [[mqtt.map]]")


def _last_word(name: str) -> str:
    """A value may have two names: one with its topic or station, and one without."""
    return re.split(r"[/.]", name)[-1]


def _parsed(payload: bytes) -> Any:
    try:
        return json.loads(payload)
    except json.JSONDecodeError as error:
        try:
            return float(payload)  # +1.5, .5 and nan are numbers, though not JSON
        except ValueError:
            raise ValueError(f"neither JSON nor a number ({error.msg})") from None


def _number(raw: Any) -> float:
    """NaN for a value that says that there is none."""
    if raw is None or raw == "":
        return math.nan
    try:
        if isinstance(raw, bool):
            raise TypeError
        return float(raw)
    except (TypeError, ValueError):
        raise ValueError(f"{json.dumps(raw)[:40]} is no number") from None


def time_of(stamp: Any, zone: tzinfo, arrival: int) -> int:
    """ISO 8601, or an epoch whose size tells its unit. Of a local time that occurs twice, the nearer to `arrival`.

    >>> from datetime import UTC
    >>> {time_of(stamp, UTC, 0) for stamp in (1742364900.5, "1742364900500", "2025-03-19T07:15:00.5+01:00")}
    {1742364900500000000}
    """
    text = str(stamp).strip().upper()[:60]
    try:
        if ":" in text or text[4:5] == "-" or "T" in text:
            moment = datetime.fromisoformat(text)
            moments = [moment] if moment.tzinfo else [moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
            time = min(map(from_datetime, moments), key=lambda time: abs(time - arrival))
        else:
            number = Decimal(text)
            if not abs(number) < _LATEST:
                raise InvalidOperation
            time = int(number * next(10**power for power in (9, 6, 3, 0) if abs(number) < 10 ** (20 - power)))
    except (ValueError, ArithmeticError):
        raise ValueError(f"{json.dumps(stamp)[:40]} is no time: send ISO 8601 or an epoch") from None
    if abs(time) > _LATEST:
        raise ValueError(f"the time {text} is out of all range")
    return time
