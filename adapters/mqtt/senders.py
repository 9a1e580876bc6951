"""What only earlier messages can tell: that an uplink is sent again, or that two sources share one name."""

from dataclasses import dataclass, field

from adapters.mqtt.forms import Uplink
from monitor.times import HOUR

_RESENT_WITHIN = HOUR
_MOST_DEVICES, _MOST_SOURCES = 10_000, 16
_ALONE = 10  # readings in a row from one source, after which another is taken to be gone


class Uplinks:
    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, int]] = {}  # by device: its frame's hash, and that frame's first time

    def first_time(self, uplink: Uplink, time: int) -> int:
        """With the time of its first sending, one that is sent again is a duplicate like any other."""
        frame, first = self._latest.pop(uplink.device, (None, 0))
        if frame != hash(uplink.frame) or abs(time - first) > _RESENT_WITHIN:
            first = time
        if len(self._latest) >= _MOST_DEVICES:
            del self._latest[next(iter(self._latest))]
        self._latest[uplink.device] = hash(uplink.frame), first
        return first


@dataclass
class Sources:
    """Those that one signal has come from. One may give way to another, as when a host is renamed, but not return."""

    seen: list[str] = field(default_factory=list)
    time: int = 0
    doubted: int = 0  # readings that one source must still send alone

    @property
    def are_mixed(self) -> bool:
        return self.doubted > 0

    def note(self, source: str, time: int) -> None:
        self.doubted = max(self.doubted - 1, 0)
        if self.seen[-1:] != [source]:
            if self.are_mixed or source in self.seen or (self.seen and time == self.time):
                self.doubted = _ALONE
            self.seen = [*self.seen, source][-_MOST_SOURCES:]
        self.time = time
