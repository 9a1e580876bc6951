"""From the tracked departure to its one standing alarm. A further event is a new alarm, which takes over."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.gravity import Gravity
from monitor.alarms.lifecycle import NEWS, WORSE
from monitor.alarms.story import Story
from monitor.alarms.wording import lead, notice, outlook
from monitor.channel.fault import INSIGNIFICANT, STATED, Departure, calm_days
from monitor.channel.findings import Finding, Review
from monitor.channel.limits import Crossing
from monitor.channel.motion import Motion
from monitor.events import LEVELS, Event
from monitor.learning.least_call import LeastCall
from monitor.settings import ChannelSettings
from monitor.times import DAY

_UNDER_TOLERANCE, _OF_ITS_PEAK = 0.7, 0.5  # under both, a departure is harmless
_CALM_REVIEWS = 2
_DWARFS = 3.0


@dataclass
class Standing:
    """What is remembered of the alarm that stands."""

    story: Story
    called: float  # the amplitude when a person last heard of it
    told: float  # the size in the last event
    peak: float
    height: str  # what it said at its peak, which is what it says once it is over
    plain_at: int  # when it was last seen not to be harmless
    calm: int = 0  # reviews since


@dataclass
class Movement:
    settings: ChannelSettings
    step: int  # usual time between readings
    least: LeastCall
    now: Departure = field(default_factory=Departure)
    motion: Motion = field(default_factory=Motion)
    gravity: Gravity = field(default_factory=Gravity)
    standing: Standing | None = None
    noticed: Story | None = None  # a change that has been found, and is not yet worth a call

    def review(self, review: Review, alarms: AlarmList) -> list[Event]:
        time, standing = review.time, self.standing
        if review.finding:
            self._notice(review.finding, review.departure or Departure())
        if not review.departure:
            self.noticed, self.gravity = None, Gravity(self.gravity.size, self.gravity.rate)
        if review.departure or not self.gravity.size:
            self.now = review.departure or Departure()
        self.motion = review.motion
        approaching = self.gravity.judge(self.settings, time, self.step, self.now, self.motion)
        if self.noticed:
            self.noticed = self.noticed.judged(time, self.now, self.motion)
        if self.noticed and self._is_worth_a_call(self.noticed, review):
            return self._raise(self.noticed, time, alarms)
        if not standing:
            return self._raise(self.noticed or Story.of_limit(time), time, alarms) if self.gravity.rate else []
        if note := self._why_over(standing, review, alarms):
            return self._clear(time, note, alarms)
        return self._revise(standing, time, alarms, approaching)

    def cross(self, crossing: Crossing, alarms: AlarmList) -> list[Event]:
        """The observed departure passed a limit, or came back. That counts whatever the tests say."""
        has_risen, self.gravity.size = crossing.level > self.gravity.size, crossing.level
        if has_risen and abs(crossing.value) > abs(self.now.size):
            self.now = self.now.as_read(crossing.value)
        if not self.standing:
            story = self.noticed or Story.of_limit(crossing.onset)
            return self._raise(story, crossing.time, alarms) if crossing.level else []
        if self.standing.story.kind == "limit" and not self.gravity.is_past_a_limit:
            self.now = Departure()
            return self._clear(crossing.time, "The readings are back inside the limit.", alarms)
        return self._revise(self.standing, crossing.time, alarms)

    def _notice(self, finding: Finding, after: Departure) -> None:
        standing = self.standing
        if standing and standing.story.kind == "limit" and self.gravity.size:  # the limit saw this one first
            standing.story = Story.of(finding, None)
        elif self._is_an_event(finding, after):
            is_further = standing and standing.story.kind != "limit"
            self.noticed = Story.of(finding, finding.before if is_further else None)

    def _is_an_event(self, finding: Finding, after: Departure) -> bool:
        """A step always is. Another change is if nothing was going on, or it dwarfs what was only noticed."""
        was_calm = finding.after_quiet and self.motion.course in ("still", "unknown", "returning")
        if self.standing or not self.noticed:
            return finding.is_step or was_calm or not self.standing
        dwarfs = finding.is_abrupt and after.amplitude > _DWARFS * finding.before.amplitude
        return finding.is_step or dwarfs or (was_calm and self.noticed.is_within_error(self.now))

    def _is_worth_a_call(self, story: Story, review: Review) -> bool:
        now, base, least, age = self.now, story.before or Departure(), self.least, review.age
        level, swing = abs(now.level - base.level), abs(now.swing - base.swing)
        errors = STATED if review.finding else INSIGNIFICANT
        is_large = level - now.level_error > least.level(age) or min(level, review.sudden) > least.step(age)
        is_sure = min(level, abs(now.level)) > errors * now.level_error and abs(now.size) > errors * now.size_error
        responds = story.kind == "response" and swing - now.swing_error > least.swing(age)
        is_outward = now.level * base.level <= 0 or abs(now.level) > abs(base.level)
        return (is_large and is_sure and is_outward) or (responds and abs(now.swing) > abs(base.swing))

    def _why_over(self, standing: Standing, review: Review, alarms: AlarmList) -> str | None:
        now, is_within_error = self.now, standing.story.is_within_error(self.now)
        if self.gravity.is_past_a_limit:
            is_harmless = False
        elif not review.departure:
            return "It is back inside the limit." if standing.story.kind == "limit" else "The structure has come back."
        else:
            is_small = math.hypot(now.level, 2 * now.swing) < _UNDER_TOLERANCE * self.least.tolerance
            is_harmless = is_within_error or (is_small and now.amplitude < _OF_ITS_PEAK * standing.peak)
        standing.calm = standing.calm + 1 if is_harmless else 0
        if not is_harmless:
            standing.plain_at = review.time
        stood = 0 if abs(now.size) < now.size_error else standing.plain_at - alarms.of_family("movement")[-1].raised
        has_stayed = review.time - standing.plain_at >= calm_days(stood / DAY, self.step / DAY) * DAY
        if standing.calm < _CALM_REVIEWS or not has_stayed:
            return None
        return "What is left lies within its own error." if is_within_error else "Back within tolerance."

    def _fields(self, story: Story, time: int, alarms: AlarmList) -> tuple[str, dict[str, Any]]:
        """The message's first sentence, and all of the alarm that changes."""
        first = lead(self.settings, story, self.now, self.motion)
        text = f"{first} {outlook(self.settings, story, time, self.now, self.motion, self.gravity)}".rstrip()
        text = f"{text} {self.settings.instruction}".rstrip()
        return first, story.fields(self.now, self.motion) | {
            "level": LEVELS[self.gravity.level],
            "message": alarms.say(text),
        }

    def _raise(self, story: Story, time: int, alarms: AlarmList) -> list[Event]:
        story, earlier = story.judged(time, self.now, self.motion), alarms.of_family("movement")
        first, fields = self._fields(story, time, alarms)
        events = alarms.raise_alarm("movement", time, "movement", **fields)
        events += alarms.hand_over(earlier, time, alarms.of_family("movement")[-1])
        amplitude = self.now.amplitude
        self.standing, self.noticed = Standing(story, amplitude, self.now.size, amplitude, first, time), None
        return events

    def _revise(self, standing: Standing, time: int, alarms: AlarmList, approaching: bool = False) -> list[Event]:
        now, alarm = self.now, alarms.of_family("movement")[-1]
        standing.story = standing.story.judged(time, now, self.motion)
        first, fields = self._fields(standing.story, time, alarms)
        if now.amplitude > standing.peak and not now.is_within_error:
            standing.peak, standing.height = now.amplitude, first
        error = max(now.level_error, now.swing_error)
        has_grown = now.amplitude > max(WORSE * standing.called, standing.called + INSIGNIFICANT * error)
        has_moved = alarm.kind != "response" and abs(now.size - standing.told) > max(NEWS * abs(standing.told), error)
        is_other = any(getattr(alarm, key) != fields[key] for key in ("kind", "level", "course"))
        if not (approaching or has_grown or has_moved or is_other):
            alarms.refresh(alarm.id, **fields)
            return []
        standing.told = now.size
        if approaching or has_grown:
            self.acknowledged()
        return alarms.change(alarm.id, time, "worsen" if approaching or has_grown else "revise", **fields)

    def _clear(self, time: int, note: str, alarms: AlarmList) -> list[Event]:
        if not (standing := self.standing):
            return []
        if self.now.amplitude:  # it is still tracked, and may grow again
            self.noticed = replace(standing.story, before=None)
        self.standing, message = None, alarms.say(f"{standing.height} Cleared: {note}")
        names = [alarm.id for alarm in alarms.of_family("movement")]
        return [event for name in names for event in alarms.change(name, time, "clear", message=message, failure=None)]

    @property
    def notice(self) -> str | None:
        if not self.noticed or self.standing or self.noticed.is_within_error(self.now):
            return None
        return notice(self.settings, self.noticed, self.now, self.motion)

    def forgive(self, time: int, alarms: AlarmList, note: str) -> list[Event]:
        """A person has accepted it all, past a limit or not."""
        self.now, self.motion, self.gravity, self.noticed = Departure(), Motion(), Gravity(), None
        return self._clear(time, note, alarms)

    def acknowledged(self) -> None:
        if self.standing:
            self.standing.called = max(self.standing.called, self.now.amplitude)

    def adopt(self, settings: ChannelSettings, least: LeastCall) -> None:
        self.settings, self.least = settings, least
        self.gravity.adopt(settings)

    def uphold(self, alarms: AlarmList, time: int) -> None:
        """Follow the alarm that stands in `alarms`, or have none."""
        told = alarms.of_family("movement")
        if self.standing and (not told or self.standing.story.onset != told[-1].onset):
            self.noticed, self.standing = replace(self.standing.story, before=None), None
        if not told:
            self.gravity = Gravity()
        elif not self.standing:
            size, text = told[-1].size or 0.0, told[-1].message.removeprefix(alarms.say(""))
            self.standing, self.noticed = (
                Standing(Story.of_alarm(told[-1]), abs(size), size, abs(size), text, time),
                None,
            )
