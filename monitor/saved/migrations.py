"""One migration for each released version of the schema, from its plain data to that of the next release.

A migration moves the keys that it knows and carries the rest along, so that the schema can refuse an unknown one.
It uses no working object and none of their constants, since those change and it must not.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Literal

from monitor.errors import StateError
from monitor.saved import from_1, from_5, old_alarms, old_settings
from monitor.saved.schema import VERSION

_Input = Literal["site", "channel", "group", "settings", "action", "fit", "history"]
Subject = _Input | Literal["alarm change", "batch test", "refit", "ledger entry"]

# A subject that a migration does not name is the same in the next version. But no fit of another method is read.
MIGRATIONS: dict[int, dict[Subject, Callable[[Any], Any]]] = {
    1: {
        "site": from_1.site,
        "channel": from_1.channel,
        "settings": from_1.settings,
        "action": from_1.action,
        "alarm change": from_1.alarm_change,
        "ledger entry": from_1.ledger_entry,
    },
    5: {
        "site": from_5.site,
        "channel": from_5.channel,
        "group": from_5.group,
        "history": from_5.history,
        "alarm change": old_alarms.change,
        "settings": old_settings.settings,
        "action": old_settings.action,
        "ledger entry": old_settings.ledger_entry,
    },
}


def migrated(subject: Subject, plain: Any, version: int) -> Any:
    if version not in (*MIGRATIONS, VERSION):
        raise StateError(f"the stored {subject} has format {version}, which no release wrote")
    steps = [
        by_subject[subject]
        for released, by_subject in MIGRATIONS.items()
        if released >= version and subject in by_subject
    ]
    plain = deepcopy(plain) if steps else plain
    try:
        for step in steps:
            plain = step(plain)
    except KeyError as error:
        raise StateError(f'the stored {subject} is damaged: the key "{error.args[0]}" is missing') from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise StateError(f"the stored {subject} is damaged: {error}") from None
    return plain
