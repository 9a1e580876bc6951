"""Channels on one body or instrument, judged together: all as a whole, and each apart from the others.

Both are needed. The second alone would take a move of the whole body for shared noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.alarms.group_alarms import GroupAlarms
from monitor.arrays import Floats, Mask
from monitor.channel.channel import Channel
from monitor.errors import FAILURES
from monitor.events import AlarmChange, Event
from monitor.intake.alignment import Aligned
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.learning.period import BaselinePeriod
from monitor.settings import Action, ChannelSettings, GroupSettings, Limits, Settings
from monitor.site.rounds import Rounds
from monitor.site.shared import Shared
from monitor.times import NEVER, from_datetime, to_datetime

_UNREAD = 1e300  # stands in the history for a member without a reading, since no state holds NaN


def _members(group: GroupSettings, settings: Settings) -> list[ChannelSettings]:
    channels = {channel.name: channel for channel in settings.channels}
    return [channels[name] for name in group.channels]


def whole_settings(group: GroupSettings, settings: Settings) -> ChannelSettings:
    """Those of the group's mean. It has the drivers that all members have, and learns only while all of them may."""
    members = _members(group, settings)
    starts, ends, lengths, tolerances = (
        [value for member in members if (value := getattr(member, key)) is not None]
        for key in ("learn_from", "learn_until", "learn_for", "tolerance")
    )
    keys: dict[str, object] = {
        "name": group.name,
        "response": group.name,
        "drivers": tuple(name for name in members[0].drivers if all(name in member.drivers for member in members)),
        "learn_from": max(starts, key=from_datetime, default=None),
        "learn_until": min(ends, key=from_datetime, default=None),
        "learn_for": None if ends else min(lengths, default=None),
        "tolerance": min(tolerances) if len(tolerances) == len(members) else None,
        "false_alarms_per_year": min(member.false_alarms_per_year for member in members),
        "datum": None,
        "limits": Limits(),
        "stages": {},
        "location": "",
        "instruction": "",
    }
    return members[0].model_copy(update=keys)


def _apart_settings(group: GroupSettings, member: ChannelSettings, whole: ChannelSettings) -> ChannelSettings:
    """Members bend alike, so their differences need no hidden units. That halves the cost of a fit."""
    name = group.apart(member.name)
    model = member.model.model_copy(update={"hidden_units": 0, "linear_path": True})
    of_the_member = {
        "tolerance": member.tolerance,
        "false_alarms_per_year": member.false_alarms_per_year,
        "model": model,
    }
    words = {"name": name, "response": name, "location": member.location, "instruction": member.instruction}
    return whole.model_copy(update={**words, **of_the_member})


@dataclass
class Group:
    settings: GroupSettings
    whole: Channel
    apart: list[Channel]  # in the members' order
    rounds: Rounds
    history: History = field(default_factory=History)  # of the baseline's rounds, with a column for each member
    period: BaselinePeriod = field(default_factory=BaselinePeriod)
    shared: Shared | None = None

    @staticmethod
    def new(group: GroupSettings, settings: Settings) -> "Group":
        whole, members = whole_settings(group, settings), _members(group, settings)

        def channel(its_settings: ChannelSettings, owner: str) -> Channel:
            return Channel(its_settings, GroupAlarms(settings.site, owner, group=group.name))

        apart = [channel(_apart_settings(group, member, whole), member.name) for member in members]
        return Group(group, channel(whole, group.name), apart, Rounds.of(len(members)))

    @property
    def channels(self) -> list[Channel]:
        return [self.whole, *self.apart]

    def adopt(self, settings: Settings, time: int) -> None:
        for channel, new in zip(self.channels, Group.new(self.settings, settings).channels, strict=True):
            channel.alarms.site = settings.site
            channel.adopt(new.settings, time)

    def receive(self, parts: dict[str, Aligned], drivers_of: dict[str, Sequence[str]]) -> None:
        """`parts` are by channel, of any channels."""
        members, common = enumerate(self.settings.channels), self.whole.settings.drivers
        if present := {index: parts[name].only(common, drivers_of[name]) for index, name in members if name in parts}:
            self.rounds.add(present)

    def receive_action(self, action: Action) -> None:
        """Pass a decision on. A member's new zero, or accepted movement, also holds for its difference."""
        time, members = action.due, self.settings.channels
        if action.target not in (self.settings.name, *members):
            return
        if action.kind == "relearn":  # the shared noise stays as it was learned
            action = Action(
                **action.model_dump(include={"target", "by", "reason"}), kind="rebaseline", time=to_datetime(time)
            )
        if not self.shared:
            self.history.breaks.append(time)
        if action.target == self.settings.name:
            self.whole.receive_action(action)
            return
        self.apart[members.index(action.target)].receive_action(action)
        if self.shared and action.kind != "rebaseline":
            self.shared.renewed[members.index(action.target)] = time
            if (
                np.sum(self.shared.renewed < NEVER) == (len(members) + 1) // 2
            ):  # too few are left to carry the mean over
                self.whole.receive_action(action.model_copy(update={"target": self.settings.name}))

    def advance(self, horizon: int) -> list[Event]:
        """Pass on the rounds that are over, now that all readings before `horizon` have come."""
        try:
            if closed := self.rounds.close(horizon):
                self._take(*closed)
        except FAILURES as error:
            return self.whole.note_failure(self.rounds.closed, error)
        return []

    def _take(self, rounds: Aligned, table: Floats) -> None:
        while len(rounds) and not self.shared:
            count = self._learn(rounds, table)
            rounds, table = rounds[count:], table[count:]
        if len(rounds) and self.shared:
            features = rounds.select(self.shared.terms.features)[0]
            columns = np.column_stack(self.shared.split(rounds.responses.times, features, table))
            for channel, values in zip(self.channels, columns.T, strict=True):
                if (is_read := np.isfinite(values)).any():
                    channel.receive(rounds.with_values(values)[is_read])

    def filter_events(self, channel: Channel, events: list[Event]) -> list[Event]:
        """Of a member's difference, only the alarms are told: the member has its own predictions and ledger."""
        return events if channel is self.whole else [event for event in events if isinstance(event, AlarmChange)]

    def _learn(self, rounds: Aligned, table: Floats) -> int:
        """Says how many of the rounds it took."""
        settings, times = self.whole.settings, rounds.responses.times
        usable: Mask = times >= (from_datetime(settings.learn_from) if settings.learn_from else times[0])
        if self.period.was_misdated(settings, self.history, int(times[0])):
            self.history = History()
        count, is_over = self.period.within(settings, self.history, times, usable)
        if usable[:count].any():
            self.history.add(rounds.with_values(np.nan_to_num(table, nan=_UNREAD))[:count][usable[:count]])
        if is_over:
            self._begin(int(times[count]))
        return count

    def _begin(self, time: int) -> None:
        """A group that was added to a running site, or has too few rounds, goes on learning."""
        history = self.history
        table = np.where(history.values == _UNREAD, np.nan, history.values).reshape(-1, len(self.apart))
        try:
            self.shared, *signals = Shared.fit(history, table)
        except BaselineError:
            self.period.postpone(self.whole.settings, history, time)
            return
        self.period.close(int(history.times[-1]), time)
        for channel, values in zip(self.channels, np.column_stack(signals).T, strict=True):
            if (is_read := np.isfinite(values)).any():
                channel.history, channel.fit_due = history.of_column(values, is_read), time
                channel.period.ended = self.period.ended
        self.history = History()

    def with_leak_floor(self, channel: Channel, fit: Fitted | BaselineError) -> Fitted | BaselineError:
        """The fit, with no departure calling that one member's own movement could leak into this channel."""
        if isinstance(fit, BaselineError) or not self.shared:
            return fit
        place = [candidate is channel for candidate in self.channels].index(True)
        return replace(fit, healthy=replace(fit.healthy, least=float(self.shared.leaks[place])))
