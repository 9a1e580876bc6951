"""Operators' decisions whose time has not come."""

from dataclasses import dataclass, field

from monitor.settings import Action, Settings
from monitor.times import NEVER, SECOND, from_datetime, to_datetime


@dataclass
class Schedule:
    actions: list[Action] = field(default_factory=list)  # in order of time

    @property
    def next_time(self) -> int:
        return from_datetime(self.actions[0].time) if self.actions else NEVER

    def add(self, actions: list[Action]) -> None:
        self.actions = sorted([*self.actions, *actions], key=lambda action: from_datetime(action.time))

    def pop_until(self, time: int) -> list[Action]:
        due = [action for action in self.actions if from_datetime(action.time) <= time]
        self.actions = self.actions[len(due) :]
        return due

    def adopt(self, before: tuple[Action, ...], settings: Settings, latest: int | None) -> None:
        """Follow the settings' own actions, which were `before`, and drop any whose target is gone.

        Readings up to the `latest` were calculated by the old formula. A jump in them is no recalibration's.
        """
        withdrawn = [action for action in before if action not in settings.all_actions]
        for action in (own for own in settings.all_actions if own not in before):
            if action not in settings.actions and latest and from_datetime(action.time) <= latest:
                action = action.model_copy(update={"time": to_datetime(latest + SECOND)})
            self.add([action])
        self.actions = [own for own in self.actions if own not in withdrawn and settings.owner_of(own)]
