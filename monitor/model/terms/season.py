"""The season, for what follows the year and no measured driver, such as snowmelt."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.model.term import Term
from monitor.settings.channel import ModelSettings
from monitor.times import DAYS_A_YEAR


class Season(Term):
    """A sine and a cosine for each harmonic of the year."""

    name = "season"
    seen_after = DAYS_A_YEAR

    def __init__(self) -> None:
        self.groups = np.arange(tuning.HARMONICS).repeat(2)

    def columns(self, days: Floats, count: int) -> Floats:
        turns = np.exp(days * (2j * np.pi / DAYS_A_YEAR))[None].repeat(count // 2, axis=0).cumprod(axis=0)
        columns = np.empty((count, len(days)))
        columns[::2], columns[1::2] = turns.imag, turns.real
        return columns.T

    def is_wanted(self, options: ModelSettings, step: float) -> bool:
        return options.season
