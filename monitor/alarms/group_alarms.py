"""The alarms of a group as a whole, and of a member against the others. Their sensors are the members' own affair."""

from dataclasses import dataclass, replace

from monitor.alarms.alarm_list import APART, AlarmList
from monitor.alarms.observations import AlarmCondition
from monitor.events import Alarm, AlarmClass, Event


@dataclass
class GroupAlarms(AlarmList):
    group: str = ""

    @property
    def _is_whole(self) -> bool:
        return self.owner == self.group

    def _own(self, family: str) -> str:
        return APART if family == "movement" and not self._is_whole else family

    def _introduced(self, category: AlarmClass, text: str) -> str:
        if category != "movement":
            return self.say(text)
        return self.say(
            "its channels moved alike, so the whole body, the reference or the instrument may have moved. "
            f"The group {text}"
            if self._is_whole
            else f"its neighbours in {self.group} did not move with it. Against them it {text}"
        )

    def owns(self, alarm: Alarm) -> bool:
        return alarm.channel == self.owner and (self._is_whole or alarm.family == APART)

    def of_family(self, family: str) -> list[Alarm]:
        return super().of_family(self._own(family))

    def _add(self, seen: AlarmCondition) -> list[Event]:
        if seen.category != "movement" and not (seen.family in ("baseline", "failed") and self._is_whole):
            return []
        return super()._add(replace(seen, family=self._own(seen.family)))
