"""System alarms of a whole site, each about one subject outside the monitor, such as a file."""

from dataclasses import dataclass, field

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.observations import AlarmCondition
from monitor.events import Event


@dataclass
class Troubles(AlarmList):
    subjects: dict[str, tuple[str, str]] = field(default_factory=dict)  # with what is said of each, by the alarm's id

    def of_kind(self, kind: str) -> dict[str, str]:
        """What is said of each subject."""
        return dict(self.subjects[alarm.id] for alarm in self.of_family(kind))

    def note(self, kind: str, subject: str, text: str | None, time: int) -> list[Event]:
        """Raise or revise the alarm about that subject. With no `text` it is over."""
        standing = [alarm for alarm in self.of_family(kind) if self.subjects[alarm.id][0] == subject]
        if text is None:
            self.subjects = {
                name: trouble for name, trouble in self.subjects.items() if self.standing[name] not in standing
            }
            return self.end(standing, time, endings.MENDED)
        facts = {"kind": kind, "level": "amber", "account": f"{self.site}: {subject}: {text}"}
        seen = AlarmCondition(kind, time, "system", time, facts)
        events = self._revise(standing[0], seen) if standing else [self.raise_beside(seen)]
        self.subjects[(standing or self.of_family(kind))[-1].id] = subject, text
        return [*events]
