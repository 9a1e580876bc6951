"""Operators' decisions whose time has not come."""

from dataclasses import dataclass, field

from monitor.settings import Action, Settings
from monitor.times import NEVER, from_datetime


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

    def adopt(self, before: tuple[Action, ...], settings: Settings) -> None:
        """Follow the settings' own actions, which were `before`, and drop any whose target is gone."""
        withdrawn = [action for action in before if action not in settings.all_actions]
        self.add([action for action in settings.all_actions if action not in before])
        self.actions = [own for own in self.actions if own not in withdrawn and settings.owner_of(own)]
