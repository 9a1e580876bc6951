"""The process that hands one order of `sending.send` to Apprise."""

import hashlib
import json
import sys
from typing import Any

import apprise

from adapters.notify.notices import BAD_ADDRESS, NOT_TO_ALL, Message

_SHORT_BODY = 450  # characters
# By pager: the attribute that names an incident, and the action that acknowledges one, if it has such.
_PAGERS = {
    "NotifySplunk": ("entity_id", "acknowledgement"),
    "NotifyPagerDuty": ("dedup", None),
    "NotifyOpsgenie": ("alias", "acknowledge"),
    "NotifyJira": ("alias", "acknowledge"),
}


def deliver(address: str, digest: Any, incidents: dict[str, Any], folder: str | None) -> int:
    """A pager gets a message for each incident, and any other service the digest of all."""
    kept = apprise.AppriseAsset(storage_path=folder, storage_mode=apprise.PersistentStoreMode.FLUSH)
    services = apprise.Apprise(asset=kept if folder else None)
    if not services.add(address) or len(services) > 1:  # one that failed would have the others sent again and again
        return BAD_ADDRESS
    service: Any = services[0]
    service.overflow_mode = apprise.OverflowMode.TRUNCATE  # to what that service is known to take
    if type(service).__name__ in _PAGERS:
        taken = [_page(service, name, Message(*incident)) for name, incident in incidents.items()]
        return int(not all(taken))
    return _to_each_recipient(service, Message(*digest)) if digest else 0


def _page(service: Any, incident: str, message: Message) -> bool:
    attribute, acknowledging = _PAGERS[type(service).__name__]
    if message.kind == "info" and not acknowledging:
        return True
    setattr(service, attribute, f"deformon-{hashlib.sha256(incident.encode()).hexdigest()[:24]}")
    service.entity = None  # Opsgenie and Jira would file their ids under it, whatever the alias
    service.action = acknowledging if message.kind == "info" else "map"
    return _is_taken(service, message)


def _to_each_recipient(service: Any, message: Message) -> int:
    """Apprise fails if any one does, and a retry would send to all again."""
    recipients = getattr(service, "targets", None)
    if not isinstance(recipients, list) or len(recipients) < 2:
        return int(not _is_taken(service, message))
    failed = []
    for number, recipient in enumerate(recipients, 1):
        service.targets = [recipient]
        if not _is_taken(service, message):
            failed.append(number)
    print(",".join(map(str, failed)))
    return 1 if len(failed) == len(recipients) else NOT_TO_ALL if failed else 0


def _is_taken(service: Any, message: Message) -> bool:
    """One whose limit Apprise does not know must not refuse a notice for ever, and hold up all the later ones."""
    kind = apprise.NotifyType(message.kind)
    bodies = dict.fromkeys([message.body, message.body[:_SHORT_BODY]])
    return any(service.notify(body, message.title, kind, apprise.NotifyFormat.TEXT) for body in bodies)


if __name__ == "__main__":
    sys.exit(deliver(**json.load(sys.stdin)))
