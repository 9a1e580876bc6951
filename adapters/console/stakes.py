"""What an engineer is shown before a decision that changes what counts as movement."""

from dataclasses import dataclass

import numpy as np

from adapters.console.site_view import SiteView
from monitor import Predictions
from monitor.figures import counted, figure
from monitor.readings import FOR_A_SPARSE_MEDIAN
from monitor.settings import Limit
from monitor.status import Status
from monitor.times import YEAR


@dataclass(frozen=True)
class Stake:
    title: str
    lines: list[str]
    departure: float | None = None  # as it was shown, where the decision is about that


def of_accepting(status: Status) -> Stake:
    unit, title = status.unit, f"Accept the movement of {status.channel}"
    if (amount := status.acceptable) is None:
        return Stake(title, ["It is still learning. Its baseline will allow for a step now, whatever its size."])
    if not amount:
        return Stake(title, [f"Nothing stands out of its noise, so 0 {unit} would be accepted."], status.departure)
    lines = [
        f"{figure(amount, '+')} {unit} becomes the new normal, and no longer raises an alarm.",
        f"With what was accepted before, that is {figure(status.accepted + amount, '+')} {unit} in all.",
        "Limits on the movement since the datum still count it.",
    ]
    return Stake(title, lines, status.departure)


def of_rezeroing(view: SiteView, status: Status) -> Stake:
    (result,) = view.results([status.channel], (status.last_reading or 0) - YEAR)
    latest = _departures(result.ordered)[-FOR_A_SPARSE_MEDIAN:]
    lines = [
        "Do this only if the sensor was replaced or moved. Its jump, as its next three readings show it, is taken as "
        "the new zero. That counts as no movement, and against no limit."
    ]
    if len(latest):
        apart = f"{figure(float(np.median(latest)), '+')} {status.unit}"
        lines.insert(0, f"Its latest readings lie {apart} from what was expected. As much as that may be written off.")
    return Stake(f"Rezero {status.channel}", lines, status.departure)


def of_excluding(view: SiteView, status: Status, start: int, end: int) -> Stake:
    (result,) = view.results([status.channel], start, end + 1)
    rows, unit = result.ordered, status.unit
    lines = [f"{counted(len(rows.times), 'reading')} would be left out, and the channel judged again without them."]
    if len(departures := _departures(rows)):
        usual = float(np.median(departures))
        largest = float(departures[np.abs(departures).argmax()])
        lines.append(
            f"They lie {figure(usual, '+')} {unit} from what was expected, and up to {figure(largest, '+')} {unit}."
        )
    if ended := [alarm.id for alarm in status.alarms if alarm.category == "movement" and start <= alarm.raised <= end]:
        lines.append(f"They raised {', '.join(ended)}, which may end with them.")
    return Stake(f"Exclude readings of {status.channel}", lines)


def of_a_stage(view: SiteView, name: str) -> Stake:
    statuses, lines = {status.channel: status for status in view.standing.status()}, []
    for channel in (channel for channel in view.standing.settings.channels if name in channel.stages):
        stage, moved = channel.stages[name], statuses[channel.name].movement
        line = f"{channel.name} has moved {'an unknown amount' if moved is None else f'{moved:+.3g} {channel.unit}'}."
        if stage.expected is not None:
            line += f" Up to {stage.expected:+g} {channel.unit} in all will raise no alarm."
        for kind, given in stage.limits.given.items():
            line += f" Limits on the {kind}: {'; '.join(map(_limit_words, given if kind == 'change' else [given]))}."
        lines.append(line)
    return Stake(f"Begin the stage {name}", lines or ["No channel has a design or limits for it."])


def _limit_words(limit: Limit) -> str:
    bands = {"amber": limit.amber, "red": limit.red}
    return ", ".join(f"{level} {band[0]:g} to {band[1]:g}" for level, band in bands.items() if band)


def _departures(rows: Predictions) -> np.ndarray:
    departures: np.ndarray = rows.departure[np.isfinite(rows.departure)]
    return departures
