"""Times on the site's own clock."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from monitor.arrays import Floats, Ints
from monitor.times import to_datetime

_MILLISECOND = 10**6


@dataclass(frozen=True)
class Clock:
    zone: tzinfo = UTC

    def day(self, time: int) -> str:
        local = to_datetime(time).astimezone(self.zone)
        return f"{local.day} {local:%B %Y}"

    def short(self, time: int) -> str:
        local = to_datetime(time).astimezone(self.zone)
        return f"{local.day}\u00a0{local:%b}\u00a0{local.year}"

    def moment(self, time: int) -> str:
        return f"{self.day(time)} {to_datetime(time).astimezone(self.zone):%H:%M %Z}"

    def field(self, time: int) -> str:
        """As a form's field takes it."""
        return f"{to_datetime(time).astimezone(self.zone):%Y-%m-%dT%H:%M}"

    def plotted(self, times: Ints) -> Floats:
        """In milliseconds, as if the site's clock were UTC, which is how a plot takes them."""
        index = pd.DatetimeIndex(np.asarray(times, np.int64).view("datetime64[ns]"), tz=UTC)
        local = index.tz_convert(self.zone).tz_localize(None).to_numpy("datetime64[ns]")
        return local.view(np.int64) / _MILLISECOND

    def at(self, time: int) -> float:
        return float(self.plotted(np.array([time]))[0])
