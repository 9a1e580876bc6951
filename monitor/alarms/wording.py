"""What a movement alarm says."""

from monitor import tuning
from monitor.alarms.limiter import AMBER, RED, edge_of
from monitor.alarms.severity import Approach, Severity
from monitor.alarms.story import MovementOnset
from monitor.figures import amount, decimals_for, figure, listed
from monitor.motion.departure import Departure, Motion
from monitor.settings import ChannelSettings
from monitor.times import DAY, DAYS_A_YEAR, spoken, spoken_duration

NAMES = {AMBER: "amber", RED: "red"}
_YOUNG = 30 * DAY  # the rate of a younger departure is told by the day
_VAGUE = 2 * DAY  # an onset that is known no better than this is told as a range
_SEIZED = -0.5  # a response that has lost more is told by what is left of it
_PASSED = {
    "departure": "Past the {level} limit of {edge:g} {unit}.",
    "rate": "Faster than the {level} limit of {edge:g} {unit} a year.",
}
_VERBS = {
    "growing": "Growing",
    "accelerating": "Accelerating, now",
    "slowing": "Slowing, now",
    "returning": "Returning",
}


def _since(story: MovementOnset) -> str:
    if story.earliest is None or story.latest is None or story.latest - story.earliest <= _VAGUE:
        return f"since about {spoken(story.onset)}"
    return f"since some time between {spoken(story.earliest)} and {spoken(story.latest)}"


def lead(settings: ChannelSettings, story: MovementOnset, now: Departure, motion: Motion) -> str:
    """What happened."""
    unit, since = settings.unit, _since(story)
    causes = [*settings.drivers, *["the design"] * settings.has_a_design]
    beyond = f", beyond what {listed(causes)} {'explains' if len(causes) == 1 else 'explain'}" if causes else ""
    if story.kind == "limit" and not now.size and motion.velocity and motion.velocity_error:
        return f"moves steadily by {amount(motion.velocity, motion.velocity_error, f'{unit} a year')}."
    if story.kind == "response":
        return _changed_response(settings, since, now)
    if story.kind == "limit" and now.size_error:
        return f"lies {amount(now.size, now.size_error, unit)} from what was expected {since}."
    if not now.size_error:
        return f"reads {figure(now.size, '+')} {unit} from what was expected {since}."
    if story.before is not None:
        further = amount(now.level - story.before, now.level_error, unit)
        return f"moved a further {further} {since}{beyond}; {figure(now.size, '+')} {unit} in all."
    return (
        f"{'drifted' if story.kind == 'drift' else 'moved'} {amount(now.size, now.size_error, unit)} {since}{beyond}."
    )


def _changed_response(settings: ChannelSettings, since: str, now: Departure) -> str:
    unit, drivers = settings.unit, listed(settings.drivers)
    if now.gain < _SEIZED:
        change = f"moves {max(1 + now.gain, 0):.0%} as much as it did with {drivers}, {since}"
    else:
        change = f"has responded {abs(now.gain):.0%} {'more' if now.gain > 0 else 'less'} to {drivers} {since}"
    is_shifted = abs(now.level) > tuning.SIGNIFICANT * now.level_error
    shift = f", {amount(now.level, now.level_error, unit)} on average" if is_shifted else ""
    return (
        f"{change}: {amount(abs(now.swing), now.swing_error, unit)[1:]} on a usual swing{shift}, "
        f"and {now.size:+.{decimals_for(max(abs(now.size), now.amplitude))}f} {unit} now."
    )


def outlook(
    settings: ChannelSettings, story: MovementOnset, time: int, now: Departure, motion: Motion, severity: Severity
) -> str:
    """The words for where a departure is going."""
    sentences = [] if story.kind == "limit" else [_course(settings.unit, time - story.onset, motion)]
    if story.is_in_first_year and story.kind == "drift" and motion.course != "accelerating":
        sentences.append("It began before a whole year had been seen, so it may be the season.")
    if motion.failure:
        earliest, likeliest, latest = motion.failure
        sentences.append(
            f"If it goes on so, it fails about {spoken(likeliest)} (in {spoken_duration(max(earliest - time, 0))} to "
            f"{spoken_duration(max(latest - time, 0))})."
        )
    return " ".join([*sentences, *_limits(settings, now, motion, severity)])


def _course(unit: str, age: int, motion: Motion) -> str:
    if motion.course == "unknown" or motion.rate is None or motion.rate_error is None:
        return "Too early to tell whether it grows." if age < _YOUNG else "It cannot be told whether it grows."
    if motion.course == "still":
        return f"Not growing: under {figure(abs(motion.rate) + 2 * motion.rate_error)} {unit} a year."
    days, name = (DAYS_A_YEAR, "day") if age < _YOUNG or motion.failure else (1, "year")
    return f"{_VERBS[motion.course]} at {amount(motion.rate / days, motion.rate_error / days, f'{unit} a {name}')}."


def _limits(settings: ChannelSettings, now: Departure, motion: Motion, severity: Severity) -> list[str]:
    limit, unit = settings.limits.departure, settings.unit
    sentences = [
        _PASSED[on].format(level=NAMES[level], edge=edge, unit=unit)
        for on, (level, edge) in severity.passed(settings, now, motion).items()
    ]
    if ahead := Approach.of(settings, now, motion):
        times = [spoken_duration(time) for time in (ahead.likely, ahead.soonest, ahead.latest)]
        sentences.append(
            f"At this rate it reaches the {NAMES[ahead.level]} limit of {ahead.limit:g} {unit} in about "
            f"{times[0]} ({times[1]} to {times[2]})."
        )
    else:
        edges = [(level, edge_of(limit, level, now.size)) for level in range(severity.size + 1, RED + 1)]
        sentences += [f"{NAMES[level].title()} limit {edge:g} {unit}." for level, edge in edges if edge is not None][:1]
    return sentences


def notice(settings: ChannelSettings, now: Departure) -> str:
    """The words for a departure that is beyond the healthy past's wander, and calls nobody."""
    is_tolerated = abs(now.level) < (settings.tolerance or 0)
    why = "within what is tolerated" if is_tolerated else "no alarm while it may be the season or the model's own error"
    return f"Noticed, and {why}: it moved {amount(now.level, now.level_error, settings.unit)}."
