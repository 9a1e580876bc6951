"""From a departure that has called, or passed a limit, to what is observed of its event."""

from dataclasses import dataclass, field, replace

from monitor.alarms import endings
from monitor.alarms.endings import End
from monitor.alarms.limiter import Crossing
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation
from monitor.alarms.severity import Severity
from monitor.alarms.story import FORECAST, MovementOnset
from monitor.alarms.wording import lead, outlook
from monitor.events import Alarm
from monitor.motion.departure import Departure, Motion
from monitor.motion.findings import DepartureUpdate
from monitor.settings import ChannelSettings


@dataclass
class OpenEvent:
    """The event that stands."""

    story: MovementOnset
    peak: float = 0.0  # of its amplitude
    height: str = ""  # what was said of it then, which is what is said once it is over


@dataclass
class Movement:
    settings: ChannelSettings
    step: int  # usual time between readings
    now: Departure = field(default_factory=Departure)
    motion: Motion = field(default_factory=Motion)
    severity: Severity = field(default_factory=Severity)
    standing: OpenEvent | None = None

    def review(self, review: DepartureUpdate) -> list[Observation]:
        time, standing, finding = review.time, self.standing, review.finding
        if finding or not self.severity.size:
            self.now = review.departure if finding else Departure()
        if not finding:
            self.severity = Severity(self.severity.size, self.severity.rate)
        self.motion = review.motion if finding else replace(review.motion, course="unknown", failure=None)
        approaching = self.severity.judge(self.settings, time, self.step, self.now, self.motion)
        is_of_a_limit = standing is not None and standing.story.kind == "limit"
        if finding and standing and is_of_a_limit and self.severity.size:  # the limit saw this one first
            standing.story = MovementOnset.of(finding, is_further=False)
        elif finding and (review.is_new or is_of_a_limit or not standing):
            return self._raise(MovementOnset.of(finding, finding.is_further and bool(standing)), time)
        if not standing:
            return self._raise(MovementOnset.of_limit(time), time) if self.severity.rate else []
        if not (finding or self.severity.is_past_a_limit):
            back = endings.AS_DESIGNED if self.settings.has_a_design else endings.CAME_BACK
            return self._clear(time, endings.INSIDE_THE_LIMIT if is_of_a_limit else back)
        return self._seen(standing, time, nears_a_limit=approaching)

    def cross(self, crossing: Crossing) -> list[Observation]:
        """The observed departure passed a limit, or came back. That counts whatever the tests say."""
        has_risen, self.severity.size = crossing.level > self.severity.size, crossing.level
        if has_risen and abs(crossing.value) > abs(self.now.size):
            self.now = self.now.as_read(crossing.value)
        if not self.standing:
            return self._raise(MovementOnset.of_limit(crossing.onset), crossing.time) if crossing.level else []
        if self.standing.story.kind == "limit" and not self.severity.is_past_a_limit:
            self.now = Departure()
            return self._clear(crossing.time, endings.INSIDE_THE_LIMIT)
        return self._seen(self.standing, crossing.time)

    def _raise(self, story: MovementOnset, time: int) -> list[Observation]:
        self.standing = OpenEvent(story)
        return self._seen(self.standing, time, is_further=True)

    def _seen(
        self, standing: OpenEvent, time: int, is_further: bool = False, nears_a_limit: bool = False
    ) -> list[Observation]:
        settings, now, motion = self.settings, self.now, self.motion
        story = standing.story = standing.story.judged(time, now, motion)
        first = lead(settings, story, now, motion)
        if is_further or now.amplitude > standing.peak:
            standing.peak, standing.height = now.amplitude, first
        sentences = first, outlook(settings, story, time, now, motion, self.severity), settings.instruction
        facts = story.fields(now, motion) | self.severity.fields(settings, now, motion)
        facts["text"] = " ".join(filter(None, sentences))
        seen = AlarmCondition("movement", time, "movement", story.onset, facts, max(now.level_error, now.swing_error))
        return [replace(seen, is_further=is_further, nears_a_limit=nears_a_limit)]

    def _clear(self, time: int, end: End) -> list[Observation]:
        if not (standing := self.standing):
            return []
        self.standing = None
        return [ConditionEnded("movement", time, end, {"text": standing.height} | dict.fromkeys(FORECAST))]

    def forgive(self, time: int, end: End) -> list[Observation]:
        """End the standing event, since a person has accepted it all, past a limit or not."""
        self.now, self.motion, self.severity = Departure(), Motion(), Severity()
        return self._clear(time, end)

    def adopt(self, settings: ChannelSettings) -> None:
        self.settings = settings
        self.severity.adopt(settings)

    def reinstate(self, told: Alarm | None) -> None:
        """Follow the alarm that stands, or have none."""
        if not told:
            self.standing, self.severity = None, Severity()
        elif not self.standing or self.standing.story.onset != told.onset:
            self.standing = OpenEvent(MovementOnset.of_alarm(told), told.amplitude)
