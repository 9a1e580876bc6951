"""After the channels: each point's resultant meets its limits, and an alarm says what its whole shape did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.alarms import endings
from monitor.alarms.alarm_list import updated
from monitor.alarms.limiter import AT_ONCE, Limiter
from monitor.alarms.observations import ConditionEnded
from monitor.alarms.shape_words import together
from monitor.alarms.value_limit import RESULTANT, Trigger, of_crossing, resultant_triggers
from monitor.arrays import Floats, Ints, Mask, forward_filled, no_floats
from monitor.channel.channel import Channel
from monitor.events import Alarm, AlarmChange, Event, Flag, Predictions
from monitor.motion.departure import STATED
from monitor.readings import Series
from monitor.settings.shapes import Shape
from monitor.times import HOUR, NEVER
from monitor.triggers.medians import RunningMedian, changes_over

# A track's columns, by the limit that is on each. A change's follow.
_COLUMNS = {"peak": 0, "value": 1, "movement": 2, "departure": 3, "rate": 4}
_STALE = 3  # times the usual age of a channel's latest reading
_UNSOUND = (Flag.SENSOR, Flag.EXCLUDED, Flag.LATE, Flag.FUTURE, Flag.REZERO, Flag.FAILED)


@dataclass
class Track:
    """One channel's latest figures, without spikes. What is not known yet counts as 0."""

    medians: RunningMedian = field(default_factory=RunningMedian)
    samples: dict[str, Series] = field(default_factory=dict)  # by the span of a change
    latest: Floats = field(default_factory=no_floats)
    time: int = -NEVER

    def take(self, parts: Sequence[Predictions], spans: Mapping[str, int], zero: float) -> tuple[Ints, Floats]:
        """The times and the table of its figures, which begin with those that it had. `zero` is the sensor's."""
        width = len(_COLUMNS) + len(spans)
        times, tables = [np.array([self.time])], [np.pad(self.latest, (0, width))[None, :width]]
        for part in parts:
            rows = part[np.flatnonzero(~np.isin(part.flags, _UNSOUND) & (part.times > self.time))]
            if len(rows.times):
                times.append(rows.times)
                tables.append(self._figures(rows, spans, zero))
                self.time = int(rows.times[-1])
        table = np.concatenate(tables)
        self.latest = table[-1].copy()
        return np.concatenate(times), table

    def _figures(self, rows: Predictions, spans: Mapping[str, int], zero: float) -> Floats:
        values = rows.observed - zero
        departures = np.where(rows.flags == Flag.DRIVER_IN_DOUBT, np.nan, rows.departure)
        before = self.medians.rows[-1] if len(self.medians.rows) else np.zeros(3)
        known = np.column_stack([*map(forward_filled, (values, rows.movement, departures), before)])
        medians = np.nan_to_num(self.medians.take(rows.times, known))
        sure_speeds = np.nan_to_num(np.maximum(np.abs(rows.velocity) - STATED * rows.velocity_error, 0))
        columns = [values, medians, np.copysign(sure_speeds, np.nan_to_num(rows.velocity))]
        for span, over in spans.items():
            changes, self.samples[span] = changes_over(self.samples.get(span), Series(rows.times, medians[:, 0]), over)
            columns.append(changes.values)
        return np.column_stack(columns)


def _rows(known: Ints, times: Ints) -> Ints:
    return np.maximum(known.searchsorted(times, "right") - 1, 0)


@dataclass
class Figures:
    """The figures of a shape's channels through some readings."""

    tracks: list[tuple[Ints, Floats]]

    def at(self, times: Ints, column: int) -> Floats:
        """(times, channels): each channel's latest by then."""
        return np.column_stack([table[_rows(known, times), column] for known, table in self.tracks])

    def are_stale(self, time: int, count: int) -> Mask:
        """Which of so many first channels have missed the round that the others had by then."""
        lasts = np.array([float(known[_rows(known, np.array([time]))[0]]) for known, _ in self.tracks[:count]])
        ages = lasts.max() - lasts
        stale: Mask = ages > _STALE * np.quantile(ages, 0.5, method="lower") + HOUR
        return stale

    @property
    def times(self) -> Ints:
        return np.unique(np.concatenate([known[1:] for known, _ in self.tracks]))


@dataclass
class ShapeWatch:
    """A resultant's alarm is that of the axis which had moved most, so that it is handled as any other."""

    tracks: list[Track]
    limiters: dict[str, Limiter] = field(default_factory=dict)  # by their alarms' families

    def follow(self, shape: Shape, channels: Sequence[Channel], events: Sequence[Event]) -> list[Event]:
        """Returns those events of its channels, with its words in their alarms, and then the resultant's."""
        settings, figures = channels[0].settings, self._figures_of(channels, events)
        triggers = resultant_triggers(settings, shape.name) if len(shape.axes) > 1 else {}
        told = [
            _change_with_words(event, shape, figures) if isinstance(event, AlarmChange) else event for event in events
        ]
        for trigger in triggers.values():
            told += self._check(shape, channels, trigger, figures)
        changed_at = {event.alarm.id: event.time for event in told if isinstance(event, AlarmChange)}
        for alarms in (channel.alarms for channel in channels):
            for alarm in list(alarms.standing.values()):
                # A departure's size is that of the latest reading, and a limit's that of its latest change.
                if time := NEVER if _is_of_the_departure(alarm) else changed_at.get(alarm.id):
                    alarms.standing[alarm.id] = _alarm_with_words(alarm, shape, figures, time)
        return told

    def _figures_of(self, channels: Sequence[Channel], events: Sequence[Event]) -> Figures:
        spans = channels[0].settings.change_spans
        rows = {channel.settings.name: list[Predictions]() for channel in channels}
        for event in events:
            if isinstance(event, Predictions):
                rows[event.channel].append(event)
        pairs = zip(self.tracks, channels, strict=True)
        return Figures([track.take(rows[channel.settings.name], spans, channel.zero) for track, channel in pairs])

    def _check(self, shape: Shape, channels: Sequence[Channel], trigger: Trigger, figures: Figures) -> list[Event]:
        settings, times, events = channels[0].settings, figures.times, list[Event]()
        changes = [f"{RESULTANT}change{span}" for span in settings.change_spans]
        column = len(_COLUMNS) + changes.index(trigger.family) if trigger.on == "change" else _COLUMNS[trigger.on]
        vectors = figures.at(times, column)
        limiter = self.limiters.setdefault(trigger.family, Limiter())
        for crossing in limiter.advance(trigger.limit, Series(times, np.linalg.norm(vectors, axis=1)), AT_ONCE):
            farthest = channels[int(np.abs(vectors[times.searchsorted(crossing.time)]).argmax())]
            owner = next((channel for channel in channels if channel.alarms.of_family(trigger.family)), farthest)
            events += owner.alarms.take([of_crossing(crossing, trigger, settings)])
        return [
            _change_with_words(event, shape, figures) if isinstance(event, AlarmChange) else event for event in events
        ]

    def adopt(self, shape: Shape | None, channels: Sequence[Channel], time: int) -> list[Event]:
        """Take the limits in force. One that is gone, or has lost the level that stood, holds no alarm."""
        triggers = resultant_triggers(channels[0].settings, shape.name) if shape else {}
        events = []
        for family, limiter in list(self.limiters.items()):
            if family not in triggers or not limiter.fits(triggers[family].limit):
                del self.limiters[family]
                over = ConditionEnded(family, time, endings.LIMIT_IS_GONE)
                events += [event for channel in channels for event in channel.alarms.take([over])]
        return events


def _change_with_words(change: AlarmChange, shape: Shape, figures: Figures) -> AlarmChange:
    """One that a revision has found has its words already."""
    if not len(figures.times) and change.alarm.cleared is None:
        return change
    return replace(change, alarm=_alarm_with_words(change.alarm, shape, figures, change.time))


def _is_of_the_departure(alarm: Alarm) -> bool:
    return alarm.kind != "limit" or alarm.limit == "departure"


def _alarm_with_words(alarm: Alarm, shape: Shape, figures: Figures, time: int) -> Alarm:
    """A limit's alarm is of the movement since the datum, and the model's of the departure."""
    if alarm.category != "movement":
        return alarm
    is_departure = _is_of_the_departure(alarm)
    (moved,) = figures.at(np.array([time]), _COLUMNS["departure" if is_departure else "movement"])
    place = shape.channels.index(alarm.channel)
    if is_departure and shape.is_point and alarm.size is not None:
        moved[place] = alarm.size
    # A sum holds only the segments up to its own, and those beyond may still wait for a failed one.
    count = place + 1 if shape.segments else len(moved)
    is_stale = np.ones(len(moved), bool)
    is_stale[:count] = figures.are_stale(time, count)
    if not shape.is_point:
        is_stale[place] = False  # the alarm is of its last sound readings
    words = together(shape, moved, is_stale, is_departure) if alarm.cleared is None else ""
    return alarm if words == alarm.together else updated(alarm, together=words)


def channel_of(event: Event) -> str | None:
    """The channel of an event that a shape follows; None for any other event."""
    if isinstance(event, AlarmChange):
        return event.alarm.channel
    return event.channel if isinstance(event, Predictions) else None
