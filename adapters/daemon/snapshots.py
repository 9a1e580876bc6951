"""When the next snapshot is due: once a restart would have much to redo, and the flash is worn little by it."""

from dataclasses import dataclass

from adapters.store.notes import Notes

_LEAST_WORK, _WORK_TO_SNAPSHOT = 3.0, 10  # seconds that a restart may have to redo; or this many snapshots' time
SNAPSHOT_BYTES_A_READING, _MOST_WORK = 400, 300.0  # a snapshot waits until it wears the flash no more; or for so much


@dataclass
class SnapshotSchedule:
    cost: float = 0.0  # seconds that the last snapshot took
    work: float = 0.0  # seconds of judging since
    readings: int = 0  # since

    def is_due(self, notes: Notes) -> bool:
        if self.work <= max(_LEAST_WORK, _WORK_TO_SNAPSHOT * self.cost):
            return False
        is_cheap = self.readings * SNAPSHOT_BYTES_A_READING >= (notes.fact("snapshot size") or 0)
        return is_cheap or self.work > _MOST_WORK
