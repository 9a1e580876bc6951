"""What a user may say about a site's channels and sensors. Only the names are required."""

from monitor.settings.action import Action
from monitor.settings.channel import ChannelSettings, ModelSettings
from monitor.settings.fields import Duration, Moment, Name, Section, nearest, parse_duration
from monitor.settings.limits import ChangeLimit, Limit, Limits
from monitor.settings.shapes import PointSettings, ProfileSettings, Shape
from monitor.settings.signal import SignalSettings
from monitor.settings.site import GroupSettings, Settings, StageSettings, redefined

__all__ = [
    "Action",
    "ChangeLimit",
    "ChannelSettings",
    "Duration",
    "GroupSettings",
    "Limit",
    "Limits",
    "ModelSettings",
    "Moment",
    "Name",
    "PointSettings",
    "ProfileSettings",
    "Section",
    "Settings",
    "Shape",
    "SignalSettings",
    "StageSettings",
    "nearest",
    "parse_duration",
    "redefined",
]
