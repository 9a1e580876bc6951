"""Each signal's scale and offset, as its mappings give them. A change of either is a recalibration."""

from collections.abc import Iterator

from adapters.site import Site
from adapters.store.archive import Archive
from adapters.store.notes import Notes
from monitor import Action, Monitor
from monitor.figures import listed
from monitor.times import SECOND, to_datetime

_AS_SENT = [[1.0, 0.0]]


class Scales:
    """The store has those that each mapped signal last had. Of one that an earlier release wrote, none is known."""

    def __init__(self, notes: Notes, site: Site) -> None:
        self._notes, self._known = notes, notes.fact("scales")
        self._now: dict[str, list[list[float]]] = {name: [] for name in site.settings.signal_names}
        for entry in site.mqtt.map if site.mqtt else ():
            if entry.recasts and [entry.scale, entry.offset] not in self._now[entry.signal]:
                self._now[entry.signal].append([entry.scale, entry.offset])

    def was_mapped(self, signal: str) -> bool:
        return bool((self._known or {}).get(signal))

    def recalibrations(self, monitor: Monitor, archive: Archive) -> Iterator[Action]:
        """For each channel that needs a changed signal, from just after that signal's last reading."""
        known, kept = self._known or {}, archive.kept()
        changes = {
            name: f"{name} from {_spoken(known[name])} to {_spoken(now)}"
            for name, now in self._now.items()
            if name in known and name in kept and _spoken(known[name]) != _spoken(now)
        }
        for channel in monitor.settings.channels:
            if rescaled := [name for name in changes if channel.name in monitor.users_of(name)]:
                time = to_datetime(max(kept[name].last for name in rescaled) + SECOND)
                reason = f"the mapping changed: {listed([changes[name] for name in rescaled])}"[:1000]
                yield Action(kind="recalibrate", target=channel.name, time=time, by="the settings", reason=reason)

    def remember(self) -> None:
        if (known := (self._known or {}) | self._now) != self._known:
            self._notes.state("scales", known)


def _spoken(pairs: list[list[float]]) -> str:
    return " or ".join(f"scale {scale:.15g} and offset {offset:.15g}" for scale, offset in sorted(pairs or _AS_SENT))
