"""An alarm as an engineer asks about it: where, how much, since when, how fast, and what to do."""

from dataclasses import dataclass

from adapters.channel_summary import ChannelSummary
from adapters.report.clock import Clock
from adapters.summary import Summary
from monitor import Alarm
from monitor.alarms.alarm_list import APART, TAKEN_OVER, family_of
from monitor.alarms.figures import amount, figure
from monitor.times import DAY, DAYS_A_YEAR

_ADVICE = {
    "step": "Ask about works, impacts and the sensor's mounting at the onset. Compare its neighbours, and inspect.",
    "drift": "Compare its neighbours, and inspect before it reaches a limit.",
    "response": "Check bearings, joints and stiffness, and whether a driver's sensor was moved or shaded.",
    "limit": "Follow your plan for that limit.",
    "silent": "Check the power, the logger, the link and the clocks.",
    "stuck": "Check the sensor.",
    "range": "Check the sensor.",
    "noise": "Check the cable, the mounting and for moisture.",
    "patchy": "Check the power, the cable and the connectors.",
    "file": "Mend the file, or say in the site file how it is read.",
    "refit": "Report it to deformon's makers.",
    "failed": "Report it to deformon's makers.",
    "history": "Report it to deformon's makers.",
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
}
_OUTCOMES = {
    TAKEN_OVER: "taken over by a further alarm",
    "Accepted by": "accepted",
    "rezeroed by": "ended by the rezero",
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
    alarm: Alarm
    channel: ChannelSummary | None  # None for a driver's alarm, or the site's
    clock: Clock
    peak: Alarm  # as it was at its gravest
    groups: set[str]

    @staticmethod
    def of(alarm: Alarm, summary: Summary, clock: Clock) -> "Facts":
        groups = {own.name for own in summary.settings.groups}
        return Facts(alarm, summary.channel_named(alarm.channel), clock, summary.at_its_gravest(alarm), groups)

    @property
    def _unit(self) -> str:
        return self.channel.settings.unit if self.channel else ""

    @property
    def kind(self) -> str:
        return _KINDS.get(self.alarm.kind, self.alarm.kind)

    @property
    def among_others(self) -> str:
        """What its group says of where the cause lies."""
        if family_of(self.alarm.id) == APART:
            return "Its neighbours did not move with it, and the size is against them."
        is_group = self.alarm.category == "movement" and self.alarm.channel in self.groups
        return "Its channels moved alike, so the whole body, the reference or the instrument may have moved." * is_group

    @property
    def size(self) -> str:
        """While it stands, the latest; and once it has ended, the largest."""
        alarm = self.alarm if self.alarm.cleared is None else self.peak
        if alarm.category != "movement":
            return ""
        if alarm.size is None:
            last = self.channel.last if self.channel and alarm.cleared is None else None
            return f"reads {last[1]:.6g} {self._unit}" if last else ""
        if not alarm.size and alarm.rate:
            return f"{figure(alarm.rate, '+')} {self._unit} a year"
        return (
            amount(alarm.size, alarm.size_error, self._unit)
            if alarm.size_error
            else f"{figure(alarm.size, '+')} {self._unit}"
        )

    @property
    def since(self) -> str:
        earliest, latest = self.alarm.onset_earliest, self.alarm.onset_latest
        if earliest is None or latest is None or latest - earliest <= _VAGUE:
            return self.clock.moment(self.alarm.onset)
        return f"some time between {self.clock.day(earliest)} and {self.clock.day(latest)}"

    @property
    def pace(self) -> str:
        alarm, now = self.alarm, self.channel.last[0] if self.channel and self.channel.last else self.alarm.raised
        if alarm.category != "movement" or alarm.cleared is not None:
            return ""
        if alarm.course == "still":
            return "Not growing"
        if alarm.course not in _COURSES or alarm.rate is None or alarm.rate_error is None:
            return "Growth not known yet" if alarm.size is not None else "See its velocity"
        days, name = (DAYS_A_YEAR, "day") if now - alarm.onset < _YOUNG or alarm.failure else (1, "year")
        text = (
            f"{_COURSES[alarm.course]} {amount(alarm.rate / days, alarm.rate_error / days, f'{self._unit} a {name}')}"
        )
        return text + (
            f". If it goes on so, it fails about {self.clock.moment(alarm.failure)}" if alarm.failure else ""
        )

    @property
    def outcome(self) -> str:
        """Of one that has ended."""
        if self.alarm.state == "withdrawn":
            return "withdrawn"
        return next((text for sign, text in _OUTCOMES.items() if sign in self.alarm.message), "came back")

    @property
    def advice(self) -> str:
        """The site's own instruction comes first."""
        alarm = self.alarm
        if alarm.category == "movement" and self.channel and self.channel.settings.instruction:
            return self.channel.settings.instruction
        return _URGENT if alarm.course == "accelerating" else _ADVICE.get(alarm.kind, "Mend the cause that it names.")
