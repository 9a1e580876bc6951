"""From a departure that has called to its one standing alarm. A further event is a new alarm, which takes over."""

from dataclasses import dataclass, field, replace
from typing import Any

from monitor import tuning
from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.endings import End
from monitor.alarms.gravity import Gravity
from monitor.alarms.lifecycle import NEWS, WORSE
from monitor.alarms.story import FORECAST, Story
from monitor.alarms.wording import lead, outlook
from monitor.channel.findings import Review
from monitor.channel.limits import Crossing
from monitor.events import Event
from monitor.motion.departure import Departure, Motion
from monitor.settings import ChannelSettings


@dataclass
class Standing:
    """What is remembered of the alarm that stands."""

    story: Story
    called: float  # the amplitude when a person last heard of it
    told: float  # the size in the last event
    peak: float
    height: str  # what it said at its peak, which is what it says once it is over


@dataclass
class Movement:
    settings: ChannelSettings
    step: int  # usual time between readings
    now: Departure = field(default_factory=Departure)
    motion: Motion = field(default_factory=Motion)
    gravity: Gravity = field(default_factory=Gravity)
    standing: Standing | None = None

    def review(self, review: Review, alarms: AlarmList) -> list[Event]:
        time, standing, finding = review.time, self.standing, review.finding
        if finding or not self.gravity.size:
            self.now = review.departure if finding else Departure()
        if not finding:
            self.gravity = Gravity(self.gravity.size, self.gravity.rate)
        self.motion = review.motion if finding else replace(review.motion, course="unknown", failure=None)
        approaching = self.gravity.judge(self.settings, time, self.step, self.now, self.motion)
        is_of_a_limit = standing is not None and standing.story.kind == "limit"
        if finding and standing and is_of_a_limit and self.gravity.size:  # the limit saw this one first
            standing.story = Story.of(finding, is_further=False)
        elif finding and (review.is_new or is_of_a_limit or not standing):
            return self._raise(Story.of(finding, finding.is_further and bool(standing)), time, alarms)
        if not standing:
            return self._raise(Story.of_limit(time), time, alarms) if self.gravity.rate else []
        if not (finding or self.gravity.is_past_a_limit):
            return self._clear(time, endings.INSIDE_THE_LIMIT if is_of_a_limit else endings.CAME_BACK, alarms)
        return self._revise(standing, time, alarms, approaching)

    def cross(self, crossing: Crossing, alarms: AlarmList) -> list[Event]:
        """The observed departure passed a limit, or came back. That counts whatever the tests say."""
        has_risen, self.gravity.size = crossing.level > self.gravity.size, crossing.level
        if has_risen and abs(crossing.value) > abs(self.now.size):
            self.now = self.now.as_read(crossing.value)
        if not self.standing:
            return self._raise(Story.of_limit(crossing.onset), crossing.time, alarms) if crossing.level else []
        if self.standing.story.kind == "limit" and not self.gravity.is_past_a_limit:
            self.now = Departure()
            return self._clear(crossing.time, endings.INSIDE_THE_LIMIT, alarms)
        return self._revise(self.standing, crossing.time, alarms)

    def _fields(self, story: Story, time: int) -> tuple[str, dict[str, Any]]:
        """The message's first sentence, and all of the alarm that changes."""
        first = lead(self.settings, story, self.now, self.motion)
        text = f"{first} {outlook(self.settings, story, time, self.now, self.motion, self.gravity)}".rstrip()
        text = f"{text} {self.settings.instruction}".rstrip()
        of_its_level = self.gravity.fields(self.settings, self.now, self.motion)
        return first, story.fields(self.now, self.motion) | of_its_level | {"text": text}

    def _raise(self, story: Story, time: int, alarms: AlarmList) -> list[Event]:
        story, earlier = story.judged(time, self.now, self.motion), alarms.of_family("movement")
        first, fields = self._fields(story, time)
        events = alarms.raise_alarm("movement", time, "movement", **fields)
        events += alarms.end(earlier, time, endings.taken_over(alarms.of_family("movement")[-1]))
        amplitude = self.now.amplitude
        self.standing = Standing(story, amplitude, self.now.size, amplitude, first)
        return events

    def _revise(self, standing: Standing, time: int, alarms: AlarmList, approaching: bool = False) -> list[Event]:
        now, alarm = self.now, alarms.of_family("movement")[-1]
        standing.story = standing.story.judged(time, now, self.motion)
        first, fields = self._fields(standing.story, time)
        if now.amplitude > standing.peak:
            standing.peak, standing.height = now.amplitude, first
        error = max(now.level_error, now.swing_error)
        has_grown = now.amplitude > max(WORSE * standing.called, standing.called + tuning.SIGNIFICANT * error)
        has_moved = alarm.kind != "response" and abs(now.size - standing.told) > max(NEWS * abs(standing.told), error)
        is_other = any(getattr(alarm, key) != fields[key] for key in ("kind", "level", "course"))
        if not (approaching or has_grown or has_moved or is_other):
            alarms.refresh(alarm.id, **fields)
            return []
        standing.told = now.size
        if approaching or has_grown:
            self.acknowledged()
        return alarms.change(alarm.id, time, "worsen" if approaching or has_grown else "revise", **fields)

    def _clear(self, time: int, end: End, alarms: AlarmList) -> list[Event]:
        if not (standing := self.standing):
            return []
        self.standing = None
        return alarms.end(alarms.of_family("movement"), time, end, text=standing.height, **dict.fromkeys(FORECAST))

    def forgive(self, time: int, alarms: AlarmList, end: End) -> list[Event]:
        """A person has accepted it all, past a limit or not."""
        self.now, self.motion, self.gravity = Departure(), Motion(), Gravity()
        return self._clear(time, end, alarms)

    def acknowledged(self) -> None:
        if self.standing:
            self.standing.called = max(self.standing.called, self.now.amplitude)

    def adopt(self, settings: ChannelSettings) -> None:
        self.settings = settings
        self.gravity.adopt(settings)

    def uphold(self, alarms: AlarmList) -> None:
        """Follow the alarm that stands in `alarms`, or have none."""
        told = alarms.of_family("movement")
        if self.standing and (not told or self.standing.story.onset != told[-1].onset):
            self.standing = None
        if not told:
            self.gravity = Gravity()
        elif not self.standing:
            size, text = told[-1].size or 0.0, told[-1].message.removeprefix(alarms.say(""))
            self.standing = Standing(Story.of_alarm(told[-1]), abs(size), size, abs(size), text)
