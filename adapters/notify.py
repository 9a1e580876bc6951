"""Alarms to mail, chat or a webhook, through Apprise.

Apprise runs in a short-lived process: the daemon is spared its memory, and a service that hangs can be cut off.
"""

import json
import subprocess
import sys
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from adapters.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from adapters.site import NotifySection

_LISTED = 12  # members of an incident
_LONGEST_BODY, _SHORT_BODY = 1800, 450  # characters
_TIMEOUT = 90
_BAD_ADDRESS = 3
_RANKS = {"red": 0, "amber": 1, "yellow": 2}


def that_call(notices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An alarm that only joins an incident is told if that incident calls now anyway."""
    calling = {notice.get("incident") for notice in notices if notice.get("calls", True)}
    return [notice for notice in notices if notice.get("incident") in calling]


def compose(site: str, notices: list[dict[str, Any]]) -> tuple[str, str, str]:
    """A title, a body and Apprise's type for any number of incidents, the gravest first, by their latest news.

    Movement that was found late is news though it has gone.
    """
    latest = {notice.get("id", index): notice for index, notice in enumerate(notices)}
    raised = {notice.get("id") for notice in notices if notice["change"] == "raised" and notice.get("found_late")}
    latest |= {name: latest[name] | {"change": "raised"} for name in raised if latest[name]["change"] == "cleared"}
    incidents: dict[str, list[dict[str, Any]]] = {}
    for name, notice in sorted(latest.items(), key=lambda item: _gravity(item[1])):
        incidents.setdefault(notice.get("incident", name), []).append(notice)
    first, paragraphs = next(iter(incidents.values()))[0], [_paragraph(own) for own in incidents.values()]
    title = f"{site}: {first['level']} {first['class']} alarm {first['change']}"
    if len(incidents) > 1:
        title += f", and {len(incidents) - 1} more"
    listed = max(sum(length < _LONGEST_BODY for length in accumulate(map(len, paragraphs))), 1)
    if len(paragraphs) > listed:
        paragraphs[listed:] = [f"And {len(paragraphs) - listed} more: see `deformon status`."]
    # Opsgenie and Jira open an alert for a warning or a failure, and close it for a success.
    kind = "success" if first["change"] == "cleared" else "failure" if first["level"] == "red" else "warning"
    return " ".join(title.split()), "\n\n".join(paragraphs), kind


def _gravity(notice: dict[str, Any]) -> tuple[bool, int, bool, bool]:
    is_over, is_quiet = notice["change"] == "cleared", not notice.get("calls", True)
    return is_over, _RANKS[notice["level"]], notice["class"] != "movement", is_quiet


def _paragraph(incident: list[dict[str, Any]]) -> str:
    first, *others = incident
    lines = [f"[{first['level']}, {first['change']}] {first['message']}"]
    if "local_time" in first:
        value = "" if first["value"] is None else f" Its latest reading is {first['value']:.10g}."
        lines.append(f"Alarm {first['id']}, {first['local_time']}.{value}")
    if others:
        names = [own["channel"] + (f" ({own['size']:+.2g})" if own.get("size") else "") for own in others]
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        lines.append(
            f"With the same likely cause, as incident {first['incident']}: {', '.join(names[:_LISTED])}{more}."
        )
    return "\n".join(lines)


def send(settings: "NotifySection", title: str = "", body: str = "", kind: str = "info") -> None:
    """With no `body`, only the address is checked. It is passed on standard input, and is in no message."""
    from adapters.site import secret

    order = json.dumps([secret(settings.url_env, settings.url_file), title, body, kind]).encode()
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=order, capture_output=True, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"the service did not answer in {_TIMEOUT} seconds") from None
    if done.returncode == _BAD_ADDRESS:
        raise InputError("Apprise does not understand the address. Give one, such as mailtos://... or json://...")
    if done.returncode:
        raise UnavailableError("the service cannot be reached, or refused the message")


def _deliver() -> int:
    import apprise

    address, title, body, kind = json.load(sys.stdin)
    service = apprise.Apprise()
    if not service.add(address) or len(service) > 1:  # one that failed would have the others sent again and again
        return _BAD_ADDRESS
    service[0].overflow_mode = apprise.OverflowMode.TRUNCATE  # to what that service is known to take
    # One whose limit Apprise does not know must not refuse a notice for ever, and hold up all the later ones.
    bodies = dict.fromkeys([body, body[:_SHORT_BODY]])
    sent = (service.notify(own, title, apprise.NotifyType(kind), apprise.NotifyFormat.TEXT) for own in bodies)
    return int(bool(body) and not any(sent))


if __name__ == "__main__":
    sys.exit(_deliver())
