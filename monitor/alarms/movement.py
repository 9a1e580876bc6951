"""From the tracked departure to movement alarms: one event is one alarm, whose kind, size and level stay current."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.wording import Forecast, is_growing, known_rate, lead, outlook
from monitor.channel.fault import GONE, INSIGNIFICANT, Departure
from monitor.channel.findings import Finding, Review
from monitor.channel.limits import AMBER, INSIDE, Crossing, edge_of, level_of
from monitor.events import LEVELS, Alarm, Event
from monitor.model.model import LEVEL
from monitor.settings import ChannelSettings
from monitor.times import DAY, YEAR

_KINDS = ("step", "drift", "response")  # by LEVEL, RATE and GAIN
_WORSE = 1.5  # growth since a person was last called that calls them again
_NEWS = 0.1  # a change of size that is worth recording
_UNDER_TOLERANCE = 0.7
_QUIET = (20, 200)  # a sudden step is a new event after a day with no finding, or this few or many readings
_WARNING_DAYS, _WARNING_READINGS = 14, 10  # a limit that may be reached within the longer of these escalates
_RATE_DEADBAND = 0.2


@dataclass
class Episode:
    """One alarm's share of the departure: what came on top of `before`, which is None for the first."""

    alarm: str
    before: Departure | None
    called: float  # the amplitude when a person last heard of it
    told: float  # the size in the last event
    height: str  # what it said at its peak, which is what it says once it is over
    peak: float = 0.0
    calm: int = 0

    def share(self, now: Departure) -> float:
        return abs(now.level - self.before.level) if self.before else now.amplitude


@dataclass
class Movement:
    settings: ChannelSettings
    step: int  # usual time between readings
    tolerance: float
    now: Departure = field(default_factory=Departure)
    kind: str = "limit"
    onset: int | None = None
    found: int = 0  # time of the latest finding
    reviewed: int = 0
    trail: list[float] = field(default_factory=list)  # the level at the last few reviews
    episodes: list[Episode] = field(default_factory=list)
    size_level: int = INSIDE
    rate_level: int = INSIDE
    warned: int = INSIDE  # the limit whose approach has been announced

    def review(self, review: Review, alarms: AlarmList) -> list[Event]:
        if review.gone:
            return self.settle(review.time, alarms)
        time, finding, events = review.time, review.finding, []
        if review.resumed and self.episodes and (jump := self._jump_in_gap(review, review.resumed)):
            finding = jump
        self.now, self.reviewed = self._with_observed_rate(review), time
        further = bool(finding and self.episodes and self._is_further(finding, time))
        if finding:
            if further or (not self.episodes and (finding.abrupt or self.onset is None)):
                self.kind, self.onset = _KINDS[finding.kind], finding.onset
            self.found = time
        else:
            events += self._clear_what_returned(time, alarms)
        if not further:
            self._judge_kind(time)
        self._judge_rate()
        if finding and further:
            return events + self._raise(time, alarms, finding.before)
        if self.episodes:
            return events + self._revise(time, alarms)
        return events + (self._raise(time, alarms, None) if self._matters(finding) else [])

    def cross(self, crossing: Crossing, alarms: AlarmList) -> list[Event]:
        """The observed departure passed a limit, or came back. That counts whatever the tests say."""
        if crossing.level > self.size_level:
            self.found = crossing.time  # a step that is found next is this same event
        self.size_level = crossing.level
        if self.onset is None or self.kind == "limit":
            if not crossing.level:
                return self.settle(crossing.time, alarms)
            self.now, self.onset = Departure(crossing.value, crossing.value), self.onset or crossing.onset
        elif crossing.level > level_of(self.settings.limits.departure, self.now.size):
            self.now = replace(self.now, size=crossing.value, level=self.now.level + crossing.value - self.now.size)
        if self.episodes:
            return self._revise(crossing.time, alarms)
        return self._raise(crossing.time, alarms, None) if crossing.level else []

    def settle(self, time: int, alarms: AlarmList, note: str = "The structure has come back.") -> list[Event]:
        """The fault is no more. A departure that is past its limit all the same keeps its alarm."""
        self.kind, self.rate_level, self.warned = "limit", INSIDE, INSIDE
        if self.size_level:
            return []
        self.now, self.onset, self.trail = Departure(), None, []
        return [event for _ in list(self.episodes) for event in self._clear(time, alarms, note)]

    def forgive(self, time: int, alarms: AlarmList, note: str) -> list[Event]:
        """A person has accepted it all, past a limit or not."""
        self.size_level = INSIDE
        return self.settle(time, alarms, note)

    def adopt(self, settings: ChannelSettings, tolerance: float) -> None:
        self.settings, self.tolerance = settings, tolerance
        if edge_of(settings.limits.rate, self.rate_level, 0) is None:
            self.rate_level = INSIDE

    def with_size(self, alarms: list[Alarm], size: float) -> list[Alarm]:
        """Those alarms, with the figures of its own brought up to the latest reading."""
        own = {episode.alarm for episode in self.episodes}
        return [replace(alarm, size=size, rate=known_rate(self.now)) if alarm.id in own else alarm for alarm in alarms]

    def uphold(self, alarms: AlarmList) -> None:
        """Have an episode for each movement alarm that stands, and for no other."""
        known, self.episodes = {episode.alarm: episode for episode in self.episodes}, []
        for alarm in alarms.of_family("movement"):
            size, text = alarm.size or 0.0, alarm.message.removeprefix(alarms.say(""))
            before = Departure(self.episodes[-1].told, self.episodes[-1].told) if self.episodes else None
            self.episodes.append(known.get(alarm.id) or Episode(alarm.id, before, abs(size), size, text))
            self.kind, self.onset = alarm.kind, alarm.onset
        if not self.episodes:
            self.size_level = INSIDE

    def acknowledged(self) -> None:
        for episode in self.episodes:
            episode.called = max(episode.called, self.now.amplitude)

    def _matters(self, finding: Finding | None) -> bool:
        now = self.now
        plain = abs(now.level) > INSIGNIFICANT * now.level_error or abs(now.swing) > INSIGNIFICANT * now.swing_error
        grew = finding is not None and now.amplitude > finding.before.amplitude
        return bool(self.rate_level) or (now.amplitude > self.tolerance and (plain or grew))

    def _with_observed_rate(self, review: Review) -> Departure:
        """Runaway creep outpaces the tracked rate, and is found as change after change: take the rate from those."""
        now, self.trail = review.departure, [*self.trail[-3:], review.departure.level]
        rises = [(after - before) * math.copysign(1, now.level) for before, after in pairwise(self.trail)]
        if is_growing(now) or len(rises) < 3 or min(rises) < now.level_error or review.time <= self.reviewed:
            return now
        rate = math.copysign(rises[-1], now.level) * YEAR / (review.time - self.reviewed)
        return replace(now, rate=rate, rate_error=abs(rate) / (INSIGNIFICANT + 1))

    def _jump_in_gap(self, review: Review, resumed: int) -> Finding | None:
        """Over a gap the tracked fault is free to move, so the tests would take a second step for more of the first."""
        before, after = self.now, review.departure
        grown = before.rate * (review.time - self.reviewed) / YEAR * is_growing(before)
        unexpected = abs(after.level - before.level - grown)
        plain = unexpected > max(INSIGNIFICANT * max(before.level_error, after.level_error), before.amplitude / 4)
        return Finding(LEVEL, resumed, before, abrupt=True) if plain else None

    def _is_further(self, finding: Finding, time: int) -> bool:
        """A sudden step after a quiet spell, which is neither a return nor the old fault's own growth."""
        before, after = finding.before.level, self.now.level
        outward = abs(after) > abs(before) if after * before > 0 else abs(after) > GONE * abs(before)
        least = max(self.tolerance, abs(before) / 4 if is_growing(finding.before) else 0)
        quiet = min(max(DAY, _QUIET[0] * self.step), _QUIET[1] * self.step)
        return finding.abrupt and outward and abs(after - before) > least and time - self.found > quiet

    def _judge_kind(self, time: int) -> None:
        now, base = self.now, (self.episodes and self.episodes[-1].before) or Departure()
        level, swing = abs(now.level - base.level), abs(now.swing - base.swing)
        years, plain = (time - (self.onset or time)) / YEAR, 2 if self.kind == "response" else 4
        steady = max((abs(now.rate) + 2 * now.rate_error) * years, swing + 2 * now.swing_error) < level / 2
        credible = abs(now.gain) < 1  # over a few readings, a step can pass for a huge change of response
        if credible and swing > max(plain * now.swing_error, level / 2):
            self.kind = "response"
        elif is_growing(now) and abs(now.rate) * years > level / 3:
            self.kind = "drift"
        elif steady or (self.kind == "response" and (level > 2 * swing or not credible)):
            self.kind = "step"

    def _judge_rate(self) -> None:
        """A level is reached by a significant rate that is a standard error past it, and left when it is well back."""
        limit, rate, error = self.settings.limits.rate, self.now.rate, self.now.rate_error
        surely = rate - math.copysign(error, rate) if abs(rate) > INSIGNIFICANT * error else 0
        self.rate_level = max(level_of(limit, surely), min(self.rate_level, level_of(limit, rate, _RATE_DEADBAND)))

    def _approaching(self) -> bool:
        """Whether a limit has newly come within the warning time."""
        ahead, before = Forecast.of(self.settings, self.now), self.warned
        if ahead and ahead.soonest < max(_WARNING_DAYS * DAY, _WARNING_READINGS * self.step):
            self.warned = max(self.warned, ahead.level)
        elif not is_growing(self.now):
            self.warned = INSIDE
        return self.warned > before

    def _figures(self, time: int, before: Departure | None) -> tuple[str, str, dict[str, float | None]]:
        """The message's first sentence, the whole of it, and the alarm's figures."""
        settings, now, onset = self.settings, self.now, self.onset or time
        first = lead(settings, self.kind, onset, now, before)
        text = f"{first} {outlook(settings, now, time - onset, (self.size_level, self.rate_level))}"
        return first, text, {"size": now.size, "rate": known_rate(now)}

    @property
    def _level(self) -> int:
        return max(self.size_level, self.rate_level, min(self.warned, AMBER))

    def _raise(self, time: int, alarms: AlarmList, before: Departure | None) -> list[Event]:
        self._approaching()
        first, text, sizes = self._figures(time, before)
        onset = min(time, self.onset or time)
        events = alarms.raise_alarm("movement", time, onset, "movement", self.kind, LEVELS[self._level], text, **sizes)
        self.episodes.append(
            Episode(alarms.of_family("movement")[-1].id, before, self.now.amplitude, self.now.size, first)
        )
        self.episodes[-1].peak = self.episodes[-1].share(self.now)
        return events

    def _revise(self, time: int, alarms: AlarmList) -> list[Event]:
        now, approaching = self.now, self._approaching()
        *earlier, episode = self.episodes
        for other in earlier:
            alarms.refresh(other.alarm, size=now.size)
        first, text, sizes = self._figures(time, episode.before)
        if episode.share(now) > episode.peak:
            episode.peak, episode.height = episode.share(now), first
        alarm, error = alarms.standing[episode.alarm], max(now.level_error, now.swing_error)
        fields = {"kind": self.kind, "level": LEVELS[self._level], "message": alarms.say(text), **sizes}
        worse = approaching or now.amplitude > max(_WORSE * episode.called, episode.called + INSIGNIFICANT * error)
        news = self.kind != "response" and abs(now.size - episode.told) > max(_NEWS * abs(episode.told), error)
        if not (worse or news or (alarm.kind, alarm.level) != (fields["kind"], fields["level"])):
            alarms.refresh(episode.alarm, **fields)
            return []
        episode.told, episode.called = now.size, max(now.amplitude, episode.called) if worse else episode.called
        return alarms.change(episode.alarm, time, "worsen" if worse else "revise", **fields)

    def _clear_what_returned(self, time: int, alarms: AlarmList) -> list[Event]:
        """Once a batch: later steps may go while the first stays, or everything may sink under the tolerance."""
        now, limited = self.now, self.size_level or self.rate_level
        harmless = now.amplitude < _UNDER_TOLERANCE * self.tolerance and not limited
        for episode in self.episodes:
            returned = episode.before and episode.share(now) < GONE * episode.peak
            episode.calm = episode.calm + 1 if harmless or returned else 0
        kept = next((index for index, episode in enumerate(self.episodes) if episode.calm >= 2), len(self.episodes))
        note = "Back within tolerance." if harmless else "This step has gone again."
        events = [event for _ in self.episodes[kept:] for event in self._clear(time, alarms, note)]
        if events and self.episodes:
            first = alarms.standing[self.episodes[-1].alarm]
            self.kind, self.onset = first.kind, first.onset
        return events

    def _clear(self, time: int, alarms: AlarmList, note: str) -> list[Event]:
        episode = self.episodes.pop()
        return alarms.change(episode.alarm, time, "clear", message=alarms.say(f"{episode.height} Cleared: {note}"))
