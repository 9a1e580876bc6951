"""A summary for the terminal."""

from adapters.summary.channel import ChannelSummary
from adapters.summary.incident import Incident, Member
from adapters.summary.site import Summary
from adapters.summary.verdict import Verdict
from monitor.figures import counted, few
from monitor.times import spoken

_MOST_ALARMS, _MOST_LINES = 5, 10  # of a channel, and of faults or decisions


def as_text(summary: Summary) -> str:
    headline, *findings = Verdict.of(summary).lines
    paragraphs = [
        [headline, *(f"  {line}" for line in findings)],
        [line for channel in summary.ranked for line in _channel(channel, summary.movement[channel.name])],
        _together([incident for incident in summary.incidents if incident.is_movement and incident.others]),
        _shapes(summary),
        _faults(summary),
        [entry.message for entry in summary.ledger[-_MOST_LINES:]],
        _sources(summary),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _channel(channel: ChannelSummary, alarms: list[Member]) -> list[str]:
    lines = [f"Raised {spoken(alarm.alarm.raised)}: {alarm.alarm.message}" for alarm in alarms[:_MOST_ALARMS]]
    if lesser := alarms[_MOST_ALARMS:]:
        lines.append(f"And {counted(len(lesser), 'lesser alarm')}.")
    if channel.status.noticed:
        lines.append(channel.status.noticed)
    if learned := channel.learned:
        span = f"{spoken(learned.first)} to {spoken(learned.last)}"
        lines += [f"Learned on {counted(learned.readings, 'reading')}, {span}.", learned.sensitivity(channel.unit)]
    elif until := channel.status.learn_until:
        lines.append(f"Its baseline ends on {spoken(until)} at the earliest.")
    return [f"{channel.name}: {channel.state}", *(f"  {line}" for line in lines + channel.notes)]


def _together(incidents: list[Incident]) -> list[str]:
    return [
        f"Moved together, about {spoken(_onset(incident))}: {few(incident.channels)}."
        for incident in incidents[-_MOST_ALARMS:]
    ]


def _onset(incident: Incident) -> int:
    """A limit's alarm knows only when the limit was passed, so one of the model's says it better."""
    alarms = (member.alarm for member in incident.members)
    return next((alarm for alarm in alarms if alarm.kind != "limit"), incident.lead.alarm).onset


def _shapes(summary: Summary) -> list[str]:
    lines = [
        f"Since its datum, {point.name} has moved {point.total.words}."
        for point in summary.points[:_MOST_LINES]
        if point.gravest.standing
    ]
    return lines + [
        f"Since its datum, {profile.name} has {profile.zone.words}." for profile in summary.profiles if profile.zone
    ]


def _faults(summary: Summary) -> list[str]:
    if not (
        count := sum(not incident.is_movement for incident in summary.incidents if incident.raised < summary.period.end)
    ):
        return []
    standing = [incident for incident in summary.attention if not incident.is_movement]
    lines = [f"{counted(count, 'sensor or system incident')}, of which {len(standing)} still stand."]
    for incident in standing[:_MOST_LINES]:
        also = f" With it: {few(incident.channels[1:])}." if incident.others else ""
        lines.append(f"  {incident.lead.alarm.message}{also}")
    return lines


def _sources(summary: Summary) -> list[str]:
    lines = [line for account in summary.accounts for line in account.as_text()]
    lines += [f'"{name}": {signal.faults}.' for name, signal in summary.signals.items() if signal.faults]
    lines += [f"{counted(count, 'reading')} of {reason}." for reason, count in summary.uncalculated.items()]
    return lines + summary.notes
