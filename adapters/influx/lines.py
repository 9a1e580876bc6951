"""Events as line protocol. A field is always written with one type, since its first value fixes that for good."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from monitor import AlarmChange, BatchTest, DriverReadings, Event, Flag, Predictions
from monitor.events import FLAG_NAMES, LEVELS
from monitor.status import Status
from monitor.times import iso

LIVE = "live"
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]|\\(?=\\*(?:[ ,=]|$))")
_FLAGS = FLAG_NAMES.tolist()
_TRANSITIONS_APART = 100
_ALARM_FIGURES = ("size", "rate", "size_error", "rate_error", "event_size", "peak_size", "limit_value")
_ALARM_TIMES = ("onset_earliest", "onset_latest", "failure", "first_onset", "failure_earliest", "failure_latest")
_ALARM_WORDS = ("course", "incident", "message", "peak_level", "limit", "ending", "decided_by", "successor")

Fields = Mapping[str, float | int | str | None]


def tag_value(text: str) -> str:
    r"""As InfluxDB holds it. What line protocol cannot carry in a tag is percent-encoded.

    >>> tag_value("a\nb"), tag_value("pier 2, east\\"), tag_value("a\\b")
    ('a%0Ab', 'pier 2, east%5C', 'a\\b')
    """
    return _UNWRITABLE.sub(lambda match: f"%{ord(match[0]):02X}", text)


@lru_cache(4096)
def _tag(text: str) -> str:
    return re.sub(r"[ ,=]", r"\\\g<0>", tag_value(text))


def _field(value: float | int | str) -> str:
    if isinstance(value, str):
        return '"' + re.sub(r'["\\]', r"\\\g<0>", " ".join(value.splitlines())) + '"'
    return f"{value}i" if isinstance(value, int) else repr(float(value))


def _real(value: float | None) -> float | None:
    return None if value is None else float(value)


def _moment(time: int | None) -> str | None:
    return None if time is None else iso(time)


class Lines:
    """`transitions` counts the alarm points so far: a tag made from it keeps two at one instant apart."""

    def __init__(self, site: str, run: str = LIVE, transitions: int = 0) -> None:
        self._tags, self.transitions = f"run={_tag(run)},site={_tag(site)}", transitions

    def _line(self, measurement: str, channel: str, fields: Fields, time: int, tags: str = "") -> str:
        known = {k: v for k, v in fields.items() if v is not None and (isinstance(v, str) or math.isfinite(v))}
        channel_tag = f"channel={_tag(channel)}," if channel else ""
        values = ",".join(f"{key}={_field(value)}" for key, value in known.items())
        return f"{measurement},{channel_tag}{self._tags}{tags} {values} {time}"

    def of(self, events: Iterable[Event]) -> Iterator[str]:
        for event in events:
            match event:
                case Predictions():
                    yield from self._predictions(event)
                case DriverReadings(signal, readings):
                    key = f"driver,{self._tags},signal={_tag(signal)}"
                    yield from (f"{key} value={value!r} {time}" for time, value in readings.pairs())
                case BatchTest():
                    keys = ("statistic", "dof", "lower", "upper", "verdict", "outliers")
                    yield self._line("compatibility", event.channel, {k: getattr(event, k) for k in keys}, event.time)
                case AlarmChange():
                    yield self._alarm(event)

    def _predictions(self, rows: Predictions) -> Iterator[str]:
        key = f"deformation,channel={_tag(rows.channel)},{self._tags}"
        columns = (rows.times, rows.observed, rows.predicted, rows.sigma, rows.innovation, rows.flags)
        motion = (rows.reversible, rows.irreversible, rows.velocity, rows.velocity_error, rows.movement)
        for row in zip(*(column.tolist() for column in (*columns, *motion)), strict=True):
            time, observed, predicted, sigma, innovation, flag, reversible, irreversible, velocity, error, moved = row
            if flag == Flag.FUTURE:
                continue
            judged = ""
            if math.isfinite(predicted + sigma + innovation):
                judged = f",predicted={predicted!r},sigma={sigma:.7g},innovation={innovation:.7g}"
                judged += f",departure={observed - predicted:.12g}"
            if math.isfinite(reversible + irreversible):
                judged += f",reversible={reversible:.14g},irreversible={irreversible:.7g}"
            if math.isfinite(velocity + error):
                judged += f",velocity={velocity:.7g},velocity_error={error:.7g}"
            if math.isfinite(moved):
                judged += f",movement={moved:.7g}"
            yield f'{key} observed={observed!r}{judged},flag="{_FLAGS[flag]}" {time}'

    def _alarm(self, change: AlarmChange) -> str:
        alarm, self.transitions = change.alarm, self.transitions + 1
        fields: Fields = {
            "id": alarm.id,
            "class": alarm.category,
            "kind": alarm.kind,
            "level": alarm.level,
            "state": alarm.state,
            "change": change.change,
            **{key: _real(getattr(alarm, key)) for key in _ALARM_FIGURES},
            **{key: _moment(getattr(alarm, key)) for key in _ALARM_TIMES},
            **{key: getattr(alarm, key) for key in _ALARM_WORDS},
        }
        return self._line("alarm", alarm.channel, fields, change.time, f",turn={self.transitions % _TRANSITIONS_APART}")

    def state(self, status: Status, time: int) -> str:
        """`level` is that of any alarm, and `movement` that of a movement alarm which is not shelved: 0 to 3."""
        moving = [alarm.level for alarm in status.alarms if alarm.category == "movement" and alarm.state != "shelved"]
        fields: Fields = {
            "state": status.state,
            "level": LEVELS.index(status.level) + 1 if status.level else 0,
            "movement": max((LEVELS.index(level) + 1 for level in moving), default=0),
            "blind": int(status.state == "blind"),
            "alarms": len(status.alarms),
            **{key: _real(getattr(status, key)) for key in ("departure", "velocity", "velocity_error", "designed")},
            "stage": status.stage,
            "course": status.course or "none",
        }
        return self._line("channel_state", status.channel, fields, time)

    def heartbeat(self, counters: Fields, time: int) -> str:
        return self._line("heartbeat", "", counters, time)
