"""The science of deformon: no file, socket, clock or thread. Start from `Monitor`."""

from typing import TYPE_CHECKING

from monitor.errors import StateError
from monitor.events import (
    ActionTaken,
    Alarm,
    AlarmChange,
    BaselineEnded,
    BatchTest,
    DriverReadings,
    Event,
    Flag,
    Predictions,
    Refitted,
)
from monitor.readings import Series
from monitor.settings import Action, ChannelSettings, Settings

if TYPE_CHECKING:
    from monitor.monitor import Monitor
else:

    def __getattr__(name: str) -> type:
        """`Monitor` brings all the science with it, which a command that only looks into a store need not wait for."""
        if name != "Monitor":
            raise AttributeError(f"module 'monitor' has no attribute {name!r}")
        from monitor.monitor import Monitor

        return Monitor


__all__ = [
    "Action",
    "ActionTaken",
    "Alarm",
    "AlarmChange",
    "BaselineEnded",
    "BatchTest",
    "ChannelSettings",
    "DriverReadings",
    "Event",
    "Flag",
    "Monitor",
    "Predictions",
    "Refitted",
    "Series",
    "Settings",
    "StateError",
]
