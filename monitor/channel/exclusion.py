"""What the latest excluded readings would have shown, for the ledger."""

from dataclasses import dataclass

from monitor.arrays import Floats
from monitor.figures import figure
from monitor.settings import Action
from monitor.times import spoken


@dataclass
class Exclusion:
    readings: int = 0
    compared: int = 0  # of those, with the model
    total: float = 0.0  # of their departures
    largest: float = 0.0

    def add(self, readings: int, departures: Floats) -> None:
        self.readings, self.compared = self.readings + readings, self.compared + len(departures)
        self.total += float(departures.sum())
        self.largest = max([self.largest, *departures.tolist()], key=abs)

    def words(self, action: Action, unit: str) -> tuple[str, float | None]:
        """The ledger's sentence, and the departure that was removed."""
        text = f"{self.readings:,} reading(s) from {spoken(action.first)} to {spoken(action.last)} are left out."
        if not self.compared:
            return text, None
        mean, largest = (f"{figure(size, '+')} {unit}" for size in (self.total / self.compared, self.largest))
        return f"{text} That removes a departure of {mean} on average, and up to {largest}.", self.largest
