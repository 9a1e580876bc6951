"""Where the unit that a file states would make a site's figures wrong."""

from collections.abc import Mapping

from adapters.files.units import are_alike
from monitor import Settings
from monitor.settings.limits import METRES

_OF_SHAPES = {*METRES, "mm/m", "deg", "rad", "gon", "µrad", "urad", "arcsec", "%"}
_SAME = {"um": "µm", "mrad": "mm/m", "°": "deg"}


def unit_faults(settings: Settings, stated: Mapping[str, str], source: str) -> dict[str, str]:
    """By signal. `stated` are the units that the `source` gives its signals."""
    faults = {}
    for channel in settings.channels:
        unit = stated.get(channel.response)
        if unit and "unit" not in channel.model_fields_set and not are_alike(unit, channel.unit):
            faults[channel.response] = (
                f'{source} gives "{channel.response}" in {unit}, but its figures are shown as {channel.unit}. '
                f'Give {channel.name} unit = "{unit}"'
            )
    for shape in settings.shapes:
        for signal in (settings.signals[channel].first_signal for channel in shape.channels):
            unit = stated.get(signal, "")
            if (meant := _SAME.get(unit, unit)) in _OF_SHAPES and meant != _SAME.get(shape.unit, shape.unit):
                faults[signal] = f'{source} gives "{signal}" in {unit}, but {shape.name} has unit = "{shape.unit}"'
    return faults
