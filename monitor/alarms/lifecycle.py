"""The life of an alarm, after ISA-18.2.

An alarm is raised, and calls a person. Acknowledging says that someone has it in hand; it stands on, and calls again
if it worsens. Shelving silences it until a set time, but red stays armed. Only the end of its cause clears it: the
structure came back, the sensor recovered, or a person accepted the movement. Or a further event raises an alarm that
takes over, and only that one calls. An alarm that can no longer be judged, as its channel was discarded, is withdrawn.

Each entry reads: in this state, on this trigger -> the new state, what happened, and whether it calls a person.
A pair that is missing changes nothing.
"""

from typing import Literal

from monitor.events import LEVELS, Change, Level, State

Trigger = Literal["revise", "worsen", "worsen at red", "ack", "shelve", "expire", "clear", "hand over", "withdraw"]
ENDED = ("cleared", "withdrawn")
WORSE = 1.5  # growth since a person was last called that calls them again
NEWS = 0.1  # a change of size that is worth recording

TRANSITIONS: dict[tuple[State, Trigger], tuple[State, Change, bool]] = {
    ("raised", "revise"): ("raised", "revised", False),
    ("raised", "worsen"): ("raised", "worsened", True),
    ("raised", "worsen at red"): ("raised", "worsened", True),
    ("raised", "ack"): ("acknowledged", "acknowledged", False),
    ("raised", "shelve"): ("shelved", "shelved", False),
    ("raised", "clear"): ("cleared", "cleared", True),
    ("raised", "hand over"): ("cleared", "cleared", False),
    ("acknowledged", "hand over"): ("cleared", "cleared", False),
    ("shelved", "hand over"): ("cleared", "cleared", False),
    ("acknowledged", "revise"): ("acknowledged", "revised", False),
    ("acknowledged", "worsen"): ("raised", "worsened", True),
    ("acknowledged", "worsen at red"): ("raised", "worsened", True),
    ("acknowledged", "shelve"): ("shelved", "shelved", False),
    ("acknowledged", "clear"): ("cleared", "cleared", True),
    ("shelved", "revise"): ("shelved", "revised", False),
    ("shelved", "worsen"): ("shelved", "worsened", False),
    ("shelved", "worsen at red"): ("raised", "worsened", True),
    ("shelved", "expire"): ("raised", "unshelved", True),
    ("shelved", "clear"): ("cleared", "cleared", False),
    ("raised", "withdraw"): ("withdrawn", "withdrawn", True),
    ("acknowledged", "withdraw"): ("withdrawn", "withdrawn", True),
    ("shelved", "withdraw"): ("withdrawn", "withdrawn", True),
}


def graveness(level: Level, size: float | None) -> tuple[int, float]:
    """What one state of an alarm is compared with another by."""
    return LEVELS.index(level), abs(size or 0.0)
