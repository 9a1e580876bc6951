"""The sites that the console serves, and how each stands at a glance."""

import logging
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from adapters.daemon.status import site_status
from adapters.errors import InputError
from adapters.site import Site, load_site
from adapters.summary.channel import STATES
from adapters.summary.clock import Clock
from monitor.events import LEVELS
from monitor.times import from_datetime

log = logging.getLogger(__name__)

_NOT_WATCHED = STATES.index("not watched")


class Sites:
    """A site file is read again when it changes. While it is faulty, or names another site, the last one holds."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._loaded: dict[str, tuple[Path, float, Site]] = {}
        for path in paths:
            site = load_site(path)
            if site.site.name in self._loaded:
                raise InputError(f'{path} and {self._loaded[site.site.name][0]} are both named "{site.site.name}"')
            self._loaded[site.site.name] = path, path.stat().st_mtime, site

    @property
    def names(self) -> list[str]:
        return list(self._loaded)

    def __getitem__(self, name: str) -> Site:
        path, changed, site = self._loaded[name]
        try:
            if (now := path.stat().st_mtime) != changed:
                self._loaded[name] = path, now, site
                if (new := load_site(path)).site.name == name:
                    self._loaded[name] = path, now, new
        except (InputError, OSError) as error:
            log.warning("%s", error)
        return self._loaded[name][2]


@dataclass(frozen=True)
class Overview:
    """`status` is that of `deformon status`. Without one, `fault` says why."""

    site: Site
    status: dict[str, Any] = field(default_factory=dict)
    fault: str = ""

    @staticmethod
    def at(site: Site) -> "Overview":
        try:
            return Overview(site, site_status(site.site.state_dir))
        except (InputError, OSError, sqlite3.Error) as error:
            log.debug("%s: %s", site.site.name, error)
            return Overview(site, fault="Its store is missing, or cannot be read. `deformon check` says why.")

    @property
    def name(self) -> str:
        return self.site.site.name

    @property
    def clock(self) -> Clock:
        return Clock(self.site.site.zone)

    @property
    def is_alive(self) -> bool:
        return bool(self.status.get("alive"))

    @property
    def last_worked(self) -> int:
        moment = self.status.get("last_worked")
        return from_datetime(datetime.fromisoformat(moment)) if moment else time.time_ns()

    @property
    def incidents(self) -> list[list[dict[str, Any]]]:
        """The gravest first, and the gravest alarm of each."""
        incidents: dict[str, list[dict[str, Any]]] = {}
        for alarm in sorted(self.status.get("alarms", ()), key=_severity, reverse=True):
            incidents.setdefault(alarm.get("incident") or alarm["id"], []).append(alarm)
        return list(incidents.values())

    @property
    def unacknowledged(self) -> int:
        return sum(any(alarm["state"] == "raised" for alarm in incident) for incident in self.incidents)

    def channels_that_are(self, state: str) -> list[str]:
        return [name for name, channel in self.status.get("channels", {}).items() if channel["state"] == state]

    @property
    def last_urgency(self) -> int:
        """As a channel's, by what its daemon last knew."""
        if levels := [
            LEVELS.index(alarm["level"]) for alarm in self.status.get("alarms", ()) if alarm["class"] == "movement"
        ]:
            return STATES.index("yellow alarm") + max(levels)
        states = (state for state in ("blind", "learning") if self.channels_that_are(state))
        return STATES.index(next(states, "healthy"))

    @property
    def urgency(self) -> int:
        return self.last_urgency if self.is_alive else _NOT_WATCHED

    @property
    def rank(self) -> tuple[int, int, int]:
        troubles = len(self.incidents) + len(self.status.get("problems", ()))
        return max(self.urgency, self.last_urgency), self.unacknowledged, troubles


def _severity(alarm: dict[str, Any]) -> tuple[bool, int, float]:
    return alarm["class"] == "movement", LEVELS.index(alarm["level"]), abs(alarm.get("size") or 0)
