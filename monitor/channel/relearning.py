"""A new baseline that a person has asked for. Until it ends, the old model goes on judging."""

from dataclasses import dataclass, field

import numpy as np

from monitor.events import Predictions
from monitor.intake.alignment import Aligned
from monitor.learning.history import History
from monitor.sensors.verdicts import GOOD
from monitor.settings import Action


@dataclass
class Relearning:
    action: Action
    history: History = field(default_factory=History)
    irreversible: float | None = None  # at its start, by the old model
    is_due: bool = False  # it has ended, and its fit is awaited

    def add(self, part: Aligned, rows: Predictions) -> None:
        inside = (self.action.first <= rows.times) & (rows.times < self.action.last)
        if not (usable := inside & part.driven & (part.responses.verdicts == GOOD)).any():
            return
        if not self.history.seen and np.isfinite(first := rows.irreversible[usable][0]):
            self.irreversible = float(first)
        self.history.add(part[usable])
