"""What a period comes to, in one sentence and a short table."""

from dataclasses import dataclass

from adapters.summary.channel import STATES, ChannelSummary
from adapters.summary.clock import Clock
from adapters.summary.site import Summary
from monitor.events import LEVELS
from monitor.figures import counted, few, figure

_WELL_WATCHED = 0.9  # of the period, beside any baseline


@dataclass(frozen=True)
class Finding:
    """One row of the table. A channel may stand in several."""

    label: str
    names: list[str]

    @property
    def text(self) -> str:
        return f"{self.label}: {few(self.names)}."


@dataclass(frozen=True)
class Verdict:
    headline: str
    urgency: int  # as a channel's
    findings: list[Finding]  # the gravest first

    @staticmethod
    def of(summary: Summary) -> "Verdict":
        return Verdict(
            _headline(summary), summary.urgency, [finding for finding in _findings(summary) if finding.names]
        )

    @property
    def lines(self) -> list[str]:
        return [self.headline, *(finding.text for finding in self.findings)]


def _headline(summary: Summary) -> str:
    moved = [incident for incident in summary.of_period if incident.is_movement]
    standing = [incident for incident in moved if incident.stands]
    names = {name for incident in standing or moved for name in incident.channels}
    where = few([*names]) if len(summary.channels) == 1 else f"{len(names)} of {len(summary.channels)} channels"
    if standing:
        return f"Unusual movement stands on {where}, in {counted(len(standing), 'incident')}."
    if moved:
        return f"Unusual movement raised an alarm on {where}, and none stands."
    since = Clock(summary.period.zone).day(summary.period.start)
    earlier = sum(incident.is_movement for incident in summary.incidents)
    before = f" {counted(earlier, 'earlier incident')} had ended by then." if earlier else ""
    if not any(channel.review.availability.watched > 0 for channel in summary.channels):
        return f"Nothing was watched from {since} on, so nothing can be said of it.{before}"
    return f"No unusual movement was found from {since} on, in the time that was watched.{before}"


def _findings(summary: Summary) -> list[Finding]:
    channels, last_day = summary.ranked, Clock(summary.period.zone).day(summary.period.end - 1)

    def in_state(state: str) -> list[str]:
        return [channel.name for channel in channels if channel.urgency == STATES.index(state)]

    faulty = [name for incident in summary.attention if not incident.is_movement for name in incident.channels]
    withdrawn = [channel.name for channel in channels if any(alarm.state == "withdrawn" for alarm in channel.movement)]
    patchy = [
        channel.name
        for channel in channels
        if channel.learned and channel.review.availability.since_armed < _WELL_WATCHED
    ]
    return [
        *(Finding(f"{level.title()} alarm", in_state(f"{level} alarm")) for level in reversed(LEVELS)),
        Finding("Not watched, since no baseline could be fitted", in_state("not watched")),
        Finding("Blind, with no alarm of movement as last read", in_state("blind")),
        Finding("A sensor or system alarm stands", list(dict.fromkeys(faulty))),
        Finding(
            f"Not read after {last_day}, though the drivers were",
            [channel.name for channel in channels if channel.falls_silent],
        ),
        Finding("An alarm was withdrawn, and did not clear", withdrawn),
        Finding("An alarm of movement has ended", in_state("alarm cleared")),
        Finding("Still learning, and not yet watched", in_state("learning")),
        Finding(f"Watched for under {_WELL_WATCHED:.0%} of the period", patchy),
        Finding(
            "A departure too small to call anyone", [channel.name for channel in channels if channel.status.noticed]
        ),
        Finding("Steady movement is taken as normal", [trend for channel in channels if (trend := _trend(channel))]),
        Finding("No unusual movement", in_state("healthy")),
    ]


def _trend(channel: ChannelSummary) -> str | None:
    if not (channel.learned and channel.learned.trend):
        return None
    return f"{channel.name} ({figure(channel.learned.trend[0], '+')} {channel.settings.unit} a year)"
