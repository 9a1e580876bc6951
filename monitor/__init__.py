"""The science of deformon: no file, socket, clock or thread. Start from `Monitor`."""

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
from monitor.monitor import Monitor
from monitor.readings import Series
from monitor.settings import Action, ChannelSettings, Settings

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
