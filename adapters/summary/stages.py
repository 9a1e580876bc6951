"""A channel's record, cut where its stages began: the limits in force, and what the design allowed."""

from dataclasses import dataclass

from adapters.summary.channel_result import ChannelResult
from monitor import ChannelSettings
from monitor.times import NEVER
from monitor.triggers.stages import Envelope, Programme


@dataclass(frozen=True)
class Phase:
    """The first is the time before any stage, and has no name."""

    name: str
    start: int
    end: int
    settings: ChannelSettings
    envelope: Envelope | None  # from the last stage's total to its own


def phases_of(result: ChannelResult) -> list[Phase]:
    """A stage whose date was changed is in the ledger twice, and the later entry holds."""
    settings, phases = result.settings, []
    begun = (entry.action for entry in result.ledger if entry.action.kind == "stage" and entry.channel == settings.name)
    dates = {action.target: action.due for action in begun if action.target in settings.stages}
    names = sorted(dates, key=dates.__getitem__)
    edges = [-NEVER, *map(dates.__getitem__, names), NEVER]
    for count, name in enumerate(["", *names]):
        envelope = Programme(names[:count]).envelope(settings)
        phases.append(Phase(name, edges[count], edges[count + 1], settings.after(names[:count]), envelope))
    return phases
