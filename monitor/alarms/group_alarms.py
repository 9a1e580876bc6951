"""The alarms of a group as a whole, and of a member against the others. Their sensors are the members' own affair."""

from dataclasses import dataclass
from typing import Any

from monitor.alarms.alarm_list import APART, AlarmList, family_of
from monitor.alarms.lifecycle import Trigger
from monitor.events import Alarm, AlarmClass, Event


@dataclass
class GroupAlarms(AlarmList):
    group: str = ""

    @property
    def _is_whole(self) -> bool:
        return self.owner == self.group

    def _own(self, family: str) -> str:
        return APART if family == "movement" and not self._is_whole else family

    def _explained(self, message: str) -> str:
        lead = self.say(
            "its channels moved alike, so the whole body, the reference or the instrument may have moved. The group "
            if self._is_whole
            else f"its neighbours in {self.group} did not move with it. Against them it "
        )
        return message if message.startswith(lead) else lead + message.removeprefix(self.say(""))

    def owns(self, alarm: Alarm) -> bool:
        return alarm.channel == self.owner and (self._is_whole or family_of(alarm.id) == APART)

    def of_family(self, family: str) -> list[Alarm]:
        return super().of_family(self._own(family))

    def raise_alarm(self, family: str, time: int, category: AlarmClass, **fields: Any) -> list[Event]:
        if family == "movement":
            fields["message"] = self._explained(fields["message"])
        elif not (family in ("baseline", "failed") and self._is_whole):
            return []
        return super().raise_alarm(self._own(family), time, category, **fields)

    def _worded(self, name: str, fields: dict[str, Any]) -> dict[str, Any]:
        is_movement = name in self.standing and self.standing[name].category == "movement"
        return (
            fields | {"message": self._explained(fields["message"])} if is_movement and "message" in fields else fields
        )

    def change(self, name: str, time: int, trigger: Trigger, **fields: Any) -> list[Event]:
        return super().change(name, time, trigger, **self._worded(name, fields))

    def refresh(self, name: str, **fields: Any) -> None:
        super().refresh(name, **self._worded(name, fields))
