"""A logger that was swapped sends a signal's readings under another name."""

from collections.abc import Iterable, Mapping

from monitor import Action, Series
from monitor.times import NEVER


def diverted(swaps: Iterable[Action], spare: Mapping[str, Series]) -> tuple[dict[str, Series], dict[str, Series]]:
    """Of readings that no channel uses: those that swaps give to a signal, by its name; and the rest."""
    taken, rest, ends = dict[str, Series](), dict(spare), dict[str, int]()
    for swap in reversed(list(swaps)):  # each holds until its signal's next
        end, ends[swap.target] = ends.get(swap.target, NEVER), swap.due
        if swap.source and swap.source in rest:
            before, later = rest[swap.source].split(swap.due)
            during, after = later.split(end)
            rest[swap.source] = Series.join([before, after])
            taken |= (
                {swap.target: Series.join([during, taken.get(swap.target, Series())]).in_order()} if len(during) else {}
            )
    return taken, rest


def with_swaps(swaps: Iterable[Action], used: Mapping[str, Series], spare: Mapping[str, Series]) -> dict[str, Series]:
    """Where both loggers have a reading at one time, the old one's counts."""
    taken, _ = diverted(swaps, spare)
    return {**used} | {
        name: Series.join([used.get(name, Series()), swapped_in]).without_repeats()
        for name, swapped_in in taken.items()
    }


def swaps_in(actions: Iterable[Action]) -> list[Action]:
    return sorted((action for action in actions if action.kind == "swap"), key=lambda action: action.due)
