"""All that a `Monitor` remembers, and its saved form: versioned plain data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor.alarms.board import Board, owner_of
from monitor.alignment import Driver
from monitor.channel import Channel
from monitor.detection.sensor import Sensor
from monitor.learning.baseline import BaselineError, Fitted
from monitor.sequencer import Sequencer
from monitor.settings import Action, ChannelSettings, Settings, SignalSettings
from monitor.times import from_datetime

VERSION = 1
_LEARNED_FROM = ("response", "drivers", "learn_from", "learn_until", "learn_for", "learner", "model")


class StateError(ValueError):
    """A saved state cannot be used as it is. The message says why."""


@dataclass
class State:
    settings: Settings
    drivers: dict[str, Driver] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)
    sequencer: Sequencer = field(default_factory=Sequencer)
    schedule: list[Action] = field(default_factory=list)  # actions whose time has not come
    latest: int | None = None  # the latest time of any reading taken
    clock: int | None = None  # None while readings come without one, as in a replay
    listening_since: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)  # readings, by reason

    @staticmethod
    def new(settings: Settings) -> "State":
        state = State(settings.model_copy(update={"actions": ()}))
        state.adopt(settings, ())
        return state

    def adopt(self, settings: Settings, discard: Iterable[str]) -> None:
        """Go on under other settings. A model or an alarm is lost only on a channel that `discard` names."""
        wanted, discard = {channel.name: channel for channel in settings.channels}, set(discard)
        for name, channel in self.channels.items():
            if name not in discard and (loss := _loss(channel, wanted.get(name))):
                raise StateError(f'channel "{name}": {loss}')
        self.drivers = {
            name: self.drivers.get(name) or Driver(name, Sensor(SignalSettings(), True), Board(settings.site, name))
            for name in settings.driver_names
        }
        self.channels = {name: self._channel(settings.site, own, name in discard) for name, own in wanted.items()}
        owners: list[tuple[str, Driver | Channel]] = [*self.drivers.items()]
        for signal, owner in owners + [(channel.settings.response, channel) for channel in self.channels.values()]:
            owner.sensor.settings, owner.board.site = settings.signals.get(signal, SignalSettings()), settings.site
        withdrawn = [action for action in self.settings.actions if action not in settings.actions]
        added = [action for action in settings.actions if action not in self.settings.actions]
        self.schedule = [action for action in self.schedule if action not in withdrawn] + added
        owners_left, signals = {*self.channels, *self.drivers}, settings.signal_names
        self.schedule = [own for own in self.schedule if {own.target, owner_of(own.target)} & owners_left]
        self.schedule = [own for own in self.schedule if own.kind in ("ack", "shelve") or own.target in self.channels]
        self.sequencer.held = {name: own for name, own in self.sequencer.held.items() if name in signals}
        self.sequencer.ahead = {name: own for name, own in self.sequencer.ahead.items() if name in signals}
        self.schedule.sort(key=lambda action: from_datetime(action.time))
        self.settings = settings

    def rewind(self, time: int) -> None:
        """What was taken after `time` was dated by a clock that ran ahead, and must not make true readings late."""
        owners: list[Driver | Channel] = [*self.drivers.values(), *self.channels.values()]
        for owner in owners:
            owner.rewind(time)
            owner.sensor.pace.last = owner.sensor.pace.last and min(owner.sensor.pace.last, time)
        self.latest = self.latest and min(self.latest, time)

    def _channel(self, site: str, settings: ChannelSettings, anew: bool) -> Channel:
        channel = self.channels.get(settings.name)
        if not channel or anew or _changed(channel.settings, settings, ("response", "drivers")):
            board = Board(site, settings.name, counts=channel.board.counts if channel else {})
            return Channel(settings, Sensor(SignalSettings(), False), board)
        channel.settings = settings
        if armed := channel.armed:
            armed.watch, armed.movement.settings = replace(armed.watch, settings=settings), settings
            armed.movement.tolerance = armed.watch.fitted.tolerance(settings)
        return channel


def _changed(old: ChannelSettings, new: ChannelSettings, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if getattr(old, key) != getattr(new, key)]


def _loss(channel: Channel, new: ChannelSettings | None) -> str | None:
    """What these settings would cost the channel, if anything."""
    if not (channel.armed or channel.baseline.seen or channel.board.standing):
        return None
    held = "its model" if channel.armed else f"the {channel.baseline.seen} readings of its baseline"
    held += f" and {len(channel.board.standing)} standing alarm(s)" if channel.board.standing else ""
    if new is None:
        return f"it is no longer in the settings, which would discard {held}"
    changed = _changed(channel.settings, new, _LEARNED_FROM if channel.armed else _LEARNED_FROM[:3])
    return f"{', '.join(changed)} changed, which would discard {held}" if changed else None


@cache
def _adapters() -> tuple[TypeAdapter[State], TypeAdapter[Channel]]:
    return TypeAdapter(State), TypeAdapter(Channel)


def to_parts(state: State) -> Iterator[dict[str, Any]]:
    """The site first and then each channel, so that a large site need not be held twice."""
    of_site, of_channel = _adapters()
    site = of_site.dump_python(replace(state, channels={}), mode="json")
    yield {"version": VERSION, "site": site}
    for channel in state.channels.values():
        yield of_channel.dump_python(channel, mode="json")


def from_parts(saved: Iterable[Any]) -> State:
    parts, (of_site, of_channel) = iter(saved), _adapters()
    head = next(parts, None)
    version = head.get("version") if isinstance(head, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise StateError(f"the state has format {version}, from a newer deformon; this one reads up to {VERSION}")
    if not head or version != VERSION:
        raise StateError("this is no saved state of deformon")
    try:
        state = of_site.validate_python(head.get("site"))
        state.channels = {channel.settings.name: channel for channel in map(of_channel.validate_python, parts)}
    except ValidationError as error:
        first = error.errors()[0]
        raise StateError(f"the state is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if list(state.channels) != [channel.name for channel in state.settings.channels]:
        raise StateError("the state is damaged: a channel is missing")
    return state


@cache
def _fit_adapter() -> TypeAdapter[Fitted]:
    return TypeAdapter(Fitted)


def fit_to_plain(fit: Fitted | BaselineError) -> Any:
    return str(fit) if isinstance(fit, BaselineError) else _fit_adapter().dump_python(fit, mode="json")


def fit_from_plain(saved: Any) -> Fitted | BaselineError:
    return BaselineError(saved) if isinstance(saved, str) else _fit_adapter().validate_python(saved)
