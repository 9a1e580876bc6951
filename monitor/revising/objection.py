"""When a revision may not take the live monitor's place.

A model that was fitted on other readings is no evidence that the structure is sound. So a revision may end or shrink a
standing alarm only through the readings that showed it, or by a person's decision; and only `relearn` may move a
baseline's end to a later time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from monitor.alarms.reconciling import RevisionContext, overlap
from monitor.channel.channel import Channel
from monitor.events import Alarm
from monitor.settings import Action
from monitor.times import NEVER, spoken

_SHRUNK = 0.5  # of the amplitude that was told, below which an alarm was not found again


@dataclass(frozen=True)
class Evidence:
    """What one revision rests on, for one channel."""

    context: RevisionContext
    decisions: list[Action]  # about that channel or its sensor, that it is the first to carry out
    elsewhere: list[Action]  # the same, about its drivers and the other members of its group
    ended: list[Alarm]  # that it found, each at its gravest
    reached: int  # the time of its latest reading

    def objections(self, live: Channel, revised: Channel) -> Iterator[str]:
        if any(action.kind == "relearn" for action in self.decisions):
            return
        end = live.period.ended
        end = end if end and end <= self.reached else None  # or it was set by a clock that ran ahead
        if live.armed and end and (not revised.armed or (revised.period.ended or NEVER) > end):
            yield (
                f"too few readings would be left of the baseline that ended on {spoken(end)}. "
                "Choose a new one with relearn"
            )
        found = revised.alarms.of_family("movement")
        left = revised.armed.detector.tracker.departure.amplitude if revised.armed else 0.0
        for told in live.alarms.of_family("movement"):
            if not any(_is_as_large(alarm, told) for alarm in found) and not self._accounts_for(told, left):
                yield (
                    f"{told.id} would not be found again, though the readings that showed it are as they were. "
                    "It stands until the structure comes back, or a person accepts it"
                )

    def _accounts_for(self, told: Alarm, left: float) -> bool:
        """Whether there is a reason, beside another model, why that alarm is gone. So much departure is `left`."""
        context, earliest = self.context, told.onset_earliest or told.onset
        if told.raised > self.reached:  # its readings were dated by a clock that ran ahead
            return True
        if any(self._settles(action, told) for action in self.decisions):
            return True
        if not context.is_faithful:
            return False
        same = (alarm for alarm in self.ended if (alarm.channel, alarm.family) == (told.channel, told.family))
        has_come_back = any(overlap(alarm, told) and _is_as_large(alarm, told) for alarm in same)
        is_merely_blind = left >= _SHRUNK * told.amplitude  # as without a driver, where little calls
        elsewhere = [action for action in self.elsewhere if not (action.kind == "exclude" and is_merely_blind)]
        is_corrected = any(_touches(action, earliest, told.raised) for action in (*self.decisions, *elsewhere))
        return has_come_back or is_corrected or ("late" in context.causes and context.until >= earliest)

    def _settles(self, action: Action, told: Alarm) -> bool:
        """Whatever any model says."""
        if action.kind == "exclude":
            return action.first <= told.raised and action.last >= self.reached
        return action.kind == "rebaseline" and action.due >= told.onset


def _is_as_large(found: Alarm, told: Alarm) -> bool:
    return told.kind == "limit" or max(found.amplitude, abs(found.size or 0.0)) >= _SHRUNK * told.amplitude


def _touches(action: Action, earliest: int, raised: int) -> bool:
    """A new zero changes all later readings, so it must lie before the alarm."""
    return action.last >= earliest if action.corrects else action.due <= raised
