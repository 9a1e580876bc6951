"""The alarms of a group as a whole, and of a member against the others. Their sensors are the members' own affair."""

from dataclasses import dataclass
from typing import Any

from monitor.alarms.alarm_list import APART, AlarmList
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

    def raise_alarm(self, family: str, time: int, category: AlarmClass, **fields: Any) -> list[Event]:
        if family != "movement" and not (family in ("baseline", "failed") and self._is_whole):
            return []
        return super().raise_alarm(self._own(family), time, category, **fields)
