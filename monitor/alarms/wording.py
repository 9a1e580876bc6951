"""What a movement alarm says."""

from dataclasses import dataclass

from monitor.alarms.figures import amount, decimals_for, figure, listed
from monitor.channel.fault import INSIGNIFICANT, Departure
from monitor.channel.limits import AMBER, RED, edge_of, level_of
from monitor.settings import ChannelSettings
from monitor.times import DAY, YEAR, spoken, spoken_duration

NAMES = {AMBER: "amber", RED: "red"}
_YOUNG = 30 * DAY  # the rate of a younger departure is told by the day


def is_growing(departure: Departure) -> bool:
    return abs(departure.rate) > INSIGNIFICANT * departure.rate_error and departure.rate * departure.level > 0


def known_rate(departure: Departure) -> float | None:
    """The rate, once it is significant or is known to be under the departure's own size in a year."""
    significant = abs(departure.rate) > INSIGNIFICANT * departure.rate_error
    return departure.rate if significant or 2 * departure.rate_error < departure.amplitude else None


@dataclass(frozen=True)
class Forecast:
    """When a growing departure reaches its next limit, at its present rate. Durations in nanoseconds."""

    level: int
    limit: float
    soonest: float
    likely: float
    latest: float

    @staticmethod
    def of(settings: ChannelSettings, now: Departure) -> "Forecast | None":
        limit = settings.limits.departure
        for level in range(level_of(limit, now.level) + 1, RED + 1) if is_growing(now) else ():
            if (edge := edge_of(limit, level, now.level)) is not None:
                left, rate = abs(edge - now.level), abs(now.rate)
                soonest = max(left - 2 * now.level_error, 0) / (rate + 2 * now.rate_error)
                latest = (left + 2 * now.level_error) / (rate - 2 * now.rate_error)
                return Forecast(level, edge, soonest * YEAR, left / rate * YEAR, latest * YEAR)
        return None


def lead(settings: ChannelSettings, kind: str, onset: int, now: Departure, before: Departure | None) -> str:
    """What happened. `before` is the departure that an earlier alarm already tells of."""
    unit, drivers = settings.unit, listed(settings.drivers)
    since = f"since about {spoken(onset)}"
    explain = "explains" if len(settings.drivers) == 1 else "explain"
    beyond = f", beyond what {drivers} {explain}" if drivers else ""
    if kind == "response":
        shifted = abs(now.level) > INSIGNIFICANT * now.level_error
        shift = f", {amount(now.level, now.level_error, unit)} on average" if shifted else ""
        return (
            f"has responded {abs(now.gain):.0%} {'more' if now.gain > 0 else 'less'} to {drivers} {since}: "
            f"{amount(abs(now.swing), now.swing_error, unit)[1:]} on a usual swing{shift}, "
            f"and {now.size:+.{decimals_for(max(abs(now.size), now.amplitude))}f} {unit} now."
        )
    if before:
        further = amount(now.level - before.level, now.level_error, unit)
        return f"moved a further {further} {since}{beyond}; {figure(now.size, '+')} {unit} in all."
    return f"{'drifted' if kind == 'drift' else 'moved'} {amount(now.size, now.level_error, unit)} {since}{beyond}."


def outlook(settings: ChannelSettings, now: Departure, age: int, passed: tuple[int, int]) -> str:
    """Where it is going. `passed` are the levels that size and rate have reached."""
    span, name = (DAY, "day") if age < _YOUNG else (YEAR, "year")
    if abs(now.rate) > INSIGNIFICANT * now.rate_error:
        rate = amount(now.rate * span / YEAR, now.rate_error * span / YEAR, f"{settings.unit} a {name}")
        growth = f"{'Growing' if is_growing(now) else 'Receding'} at {rate}."
    elif known_rate(now) is not None:
        growth = "Not growing."
    else:
        growth = "Too early to tell whether it grows." if age < _YOUNG else "No clear growth."
    return " ".join([growth, *_limits(settings, now, passed)])


def _limits(settings: ChannelSettings, now: Departure, passed: tuple[int, int]) -> list[str]:
    limits, unit, sentences = settings.limits, settings.unit, []
    if passed[0]:
        sentences.append(
            f"Past the {NAMES[passed[0]]} limit of {edge_of(limits.departure, passed[0], now.size):g} {unit}."
        )
    if passed[1]:
        edge = edge_of(limits.rate, passed[1], now.rate)
        sentences.append(f"Faster than the {NAMES[passed[1]]} limit of {edge:g} {unit} a year.")
    if ahead := Forecast.of(settings, now):
        times = [spoken_duration(time) for time in (ahead.likely, ahead.soonest, ahead.latest)]
        sentences.append(
            f"At this rate it reaches the {NAMES[ahead.level]} limit of {ahead.limit:g} {unit} in about "
            f"{times[0]} ({times[1]} to {times[2]})."
        )
    else:
        edges = [(level, edge_of(limits.departure, level, now.size)) for level in range(passed[0] + 1, RED + 1)]
        sentences += [f"{NAMES[level].title()} limit {edge:g} {unit}." for level, edge in edges if edge is not None][:1]
    return sentences
