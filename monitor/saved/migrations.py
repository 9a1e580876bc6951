"""One migration for each version of the schema, from its plain data to that of the next.

A migration moves the keys that it knows and carries the rest along, so that the schema can refuse an unknown one.
It uses no working object and none of their constants, since those change and it must not.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Literal

from monitor.errors import StateError
from monitor.saved import from_1, from_2, from_3, from_4
from monitor.saved.schema import VERSION

_Input = Literal["site", "channel", "group", "settings", "action", "fit", "history"]
Subject = _Input | Literal["alarm change", "batch test", "refit", "ledger entry"]

# A subject that a migration does not name is the same in the next version.
MIGRATIONS: dict[int, dict[Subject, Callable[[Any], Any]]] = {
    1: {"site": from_1.site, "channel": from_1.channel, "fit": from_1.fit},
    2: {
        "site": from_2.site,
        "channel": from_2.channel,
        "settings": from_2.settings,
        "fit": from_2.fit,
        "alarm change": from_2.alarm_change,
    },
    3: {
        "site": from_3.site,
        "channel": from_3.channel,
        "settings": from_3.settings,
        "fit": from_3.fit,
        "alarm change": from_3.alarm_change,
    },
    4: {
        "site": from_4.site,
        "channel": from_4.channel,
        "group": from_4.group,
        "settings": from_4.settings,
        "action": from_4.action,
        "alarm change": from_4.alarm_change,
        "ledger entry": from_4.ledger_entry,
    },
}


def migrated(subject: Subject, plain: Any, version: int) -> Any:
    steps = [MIGRATIONS[own][subject] for own in range(version, VERSION) if subject in MIGRATIONS[own]]
    plain = deepcopy(plain) if steps else plain
    try:
        for step in steps:
            plain = step(plain)
    except KeyError as error:
        raise StateError(f'the stored {subject} is damaged: the key "{error.args[0]}" is missing') from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise StateError(f"the stored {subject} is damaged: {error}") from None
    return plain
