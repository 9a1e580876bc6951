"""Operators' decisions whose time has not come."""

from dataclasses import dataclass, field

from monitor.settings import Action, Settings
from monitor.times import NEVER, SECOND, to_datetime


@dataclass
class Schedule:
    actions: list[Action] = field(default_factory=list)  # in order of time

    @property
    def next_time(self) -> int:
        return self.actions[0].due if self.actions else NEVER

    def add(self, actions: list[Action]) -> None:
        self.actions = sorted([*self.actions, *actions], key=lambda action: action.due)

    def pop_until(self, time: int) -> list[Action]:
        due = [action for action in self.actions if action.due <= time]
        self.actions = self.actions[len(due) :]
        return due

    def adopt(self, before: tuple[Action, ...], settings: Settings, latest: int | None, revised: list[Action]) -> None:
        """Follow the settings' own actions, which were `before`, and drop any whose target is gone.

        Readings up to the `latest` were calculated by the old formula. A jump in them is no recalibration's.
        """
        withdrawn = [action for action in before if action not in settings.all_actions]
        for action in (action for action in settings.all_actions if action not in before):
            is_past = latest is not None and action.due <= latest
            if is_past and action in revised:  # the revision of the past takes it
                continue
            if is_past and latest and action not in settings.actions:
                action = action.model_copy(update={"time": to_datetime(latest + SECOND)})
            self.add([action])
        self.actions = [action for action in self.actions if action not in withdrawn and settings.owner_of(action)]
