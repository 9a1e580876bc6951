"""An alarm as an engineer asks about it: where, how much, since when, how fast, and what to do."""

from dataclasses import dataclass

from adapters.summary.channel import ChannelSummary
from adapters.summary.clock import Clock
from adapters.summary.incident import Member
from adapters.summary.projection import Projection
from monitor import Alarm
from monitor.alarms.alarm_list import APART
from monitor.alarms.value_limit import RESULTANT
from monitor.figures import amount, figure
from monitor.times import DAY, DAYS_A_YEAR

_ADVICE = {
    "step": "Ask about works, impacts and the sensor's mounting at the onset. Compare its neighbours, and inspect.",
    "drift": "Compare its neighbours, and inspect before it reaches a limit.",
    "response": "Ask what could make it stiffer, softer or leakier, and whether a driver's sensor was moved.",
    "limit": "Follow your plan for that limit.",
    "silent": "Check the power, the logger, the link and the clocks.",
    "stuck": "Check the sensor.",
    "range": "Check the sensor.",
    "noise": "Check the cable, the mounting and for moisture.",
    "leap": "Check the driver's unit and its logger. Exclude its faulty readings, or relearn.",
    "patchy": "Check the power, the cable and the connectors.",
    "file": "Mend the file, or say in the site file how it is read.",
    "restored": "Seed the missing readings, and then acknowledge this.",
    "refit": "Report it to deformon's makers.",
    "failed": "Report it to deformon's makers.",
    "history": "Check the dates of late readings, or report it to deformon's makers.",
}
DONE = {
    "ack": "acknowledged",
    "shelve": "shelved",
    "unshelve": "unshelved",
    "rezero": "sensor rezeroed",
    "recalibrate": "sensor recalibrated",
    "rebaseline": "movement accepted",
    "relearn": "new baseline",
    "exclude": "readings excluded",
    "include": "readings restored",
    "replace": "reading corrected",
    "note": "note",
    "stage": "stage begun",
    "swap": "logger swapped",
}
_OUTCOMES = {"taken over": "taken over by a further alarm", "rezeroed": "ended by a rezero"}
_LIMITS = {
    "value": "{} on the reading",
    "departure": "{} on the departure",
    "rate": "{} a year on the rate",
    "movement": "{} on the movement",
    "change": "{} on the change",
    "peak": "{} on a peak",
}
_URGENT = "Inspect now, and keep people clear until then."
_KINDS = {"step": "a step", "drift": "a drift", "response": "a changed response", "limit": "past a limit"}
_COURSES = {
    "growing": "Growing at",
    "accelerating": "Accelerating, now at",
    "slowing": "Slowing, now at",
    "returning": "Returning at",
}
_VAGUE, _YOUNG = 2 * DAY, 30 * DAY


@dataclass(frozen=True)
class Facts:
    member: Member
    clock: Clock

    @property
    def alarm(self) -> Alarm:
        return self.member.alarm

    @property
    def channel(self) -> ChannelSummary | None:
        return self.member.channel

    @property
    def _unit(self) -> str:
        return self.channel.settings.unit if self.channel else ""

    @property
    def kind(self) -> str:
        return _KINDS.get(self.alarm.kind, self.alarm.kind)

    @property
    def among_others(self) -> str:
        """What its group says of where the cause lies, or what its whole point or profile did."""
        if self.alarm.together and self.alarm.family != APART:
            return self.alarm.together
        if self.alarm.family == APART:
            return "Its neighbours did not move with it, and the size is against them."
        is_group = self.alarm.category == "movement" and self.member.is_of_a_group
        return "Its channels moved alike, so the whole body, the reference or the instrument may have moved." * is_group

    @property
    def size(self) -> str:
        """While it stands, the latest; and once it has ended, the largest."""
        alarm = self.member.shown
        if alarm.category != "movement" or alarm.limit in ("peak", "change") or self._is_of_a_resultant:
            return ""
        if alarm.limit == "movement":
            moved = self.channel.status.movement if self.channel and self.member.stands else None
            return "" if moved is None else f"{figure(moved, '+')} {self._unit} from its datum"
        if alarm.size is None:
            last = self.channel.last if self.channel and self.member.stands else None
            return f"reads {self.channel.reading(last[1])} {self._unit}" if self.channel and last else ""
        if alarm.kind == "response" and alarm.event_size:
            more = "more" if alarm.event_size > 0 else "less"
            return f"{figure(abs(alarm.event_size))} {self._unit} {more} on a usual swing"
        if not alarm.size and alarm.rate:
            return f"{figure(alarm.rate, '+')} {self._unit} a year"
        return (
            amount(alarm.size, alarm.size_error, self._unit)
            if alarm.size_error
            else f"{figure(alarm.size, '+')} {self._unit}"
        )

    @property
    def parts(self) -> str:
        """Of an alarm that has taken over from others, how much of the size is its own; of a response, all of it."""
        alarm = self.alarm
        if not self.member.stands or alarm.size is None or alarm.event_size is None:
            return ""
        if alarm.kind == "response":
            return f"and {figure(alarm.size, '+')} {self._unit} from what is expected now"
        if alarm.event_size == alarm.size:
            return ""
        since = f" since {self.clock.day(alarm.first_onset)}" if alarm.first_onset else ""
        return f"in all{since}; {figure(alarm.event_size, '+')} {self._unit} of it in this event"

    @property
    def limit(self) -> str:
        """The one that set its level."""
        alarm = self.alarm
        if not alarm.limit:
            return ""
        passed = _LIMITS[alarm.limit].format(f"{alarm.limit_value:g} {self._unit}")
        return f"{'Its resultant is past' if self._is_of_a_resultant else 'Past'} the {alarm.level} limit of {passed}"

    @property
    def _is_of_a_resultant(self) -> bool:
        return self.alarm.family.startswith(RESULTANT)

    @property
    def heading(self) -> Projection | None:
        return Projection.of(self.alarm, self.channel) if self.channel else None

    @property
    def was_graver(self) -> str:
        """Of one that stands at a lower level than it has had."""
        peak = self.member.peak
        if not self.member.stands or peak.level == self.alarm.level:
            return ""
        return f"was {peak.level}" + ("" if peak.size is None else f" at {figure(peak.size, '+')} {self._unit}")

    @property
    def since(self) -> str:
        earliest, latest = self.alarm.onset_earliest, self.alarm.onset_latest
        if earliest is None or latest is None or latest - earliest <= _VAGUE:
            return self.clock.moment(self.alarm.onset)
        likeliest, first, last = map(self.clock.day, (self.alarm.onset, earliest, latest))
        return f"about {likeliest} (between {first} and {last})"

    @property
    def pace(self) -> str:
        alarm = self.alarm
        now = self.channel.last[0] if self.channel and self.channel.last else self.alarm.raised
        if alarm.category != "movement" or alarm.cleared is not None:
            return ""
        if alarm.course == "still":
            return "Not growing"
        if alarm.course not in _COURSES or alarm.rate is None or alarm.rate_error is None:
            return "Growth not known yet" if alarm.size is not None else "Not estimated by this alarm"
        days, name = (DAYS_A_YEAR, "day") if now - alarm.onset < _YOUNG or alarm.failure else (1, "year")
        text = (
            f"{_COURSES[alarm.course]} {amount(alarm.rate / days, alarm.rate_error / days, f'{self._unit} a {name}')}"
        )
        if alarm.failure:
            text += f". If it goes on so, it fails about {self.clock.moment(alarm.failure)}"
        if alarm.failure_earliest and alarm.failure_latest:
            text += f" (from {self.clock.moment(alarm.failure_earliest)} to {self.clock.moment(alarm.failure_latest)})"
        return text

    @property
    def outcome(self) -> str:
        """Of one that has ended."""
        ending, by = self.alarm.ending or "", self.alarm.decided_by
        return _OUTCOMES.get(ending, ending) + (f" by {by}" if by else "")

    @property
    def advice(self) -> str:
        """The site's own instruction comes first."""
        alarm = self.alarm
        if alarm.category == "movement" and self.channel and self.channel.settings.instruction:
            return self.channel.settings.instruction
        if alarm.course == "accelerating":
            return _URGENT
        return _ADVICE.get("limit" if alarm.limit else alarm.kind, "Mend the cause that it names.")
