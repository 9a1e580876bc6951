"""Alarms to mail, chat or a webhook, through Apprise.

Apprise runs in a short-lived process: the daemon is spared its memory, and a service that hangs can be cut off.
"""

import json
import subprocess
import sys
from typing import TYPE_CHECKING, Any

from adapters.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from adapters.site import NotifySection

_LISTED = 25
_TIMEOUT = 90
_BAD_ADDRESS = 3
_RANKS = {"red": 0, "amber": 1, "yellow": 2}


def that_call(notices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An alarm that only joins an incident is told if that incident calls now anyway."""
    calling = {notice.get("incident") for notice in notices if notice.get("calls", True)}
    return [notice for notice in notices if notice.get("incident") in calling]


def compose(site: str, notices: list[dict[str, Any]]) -> tuple[str, str]:
    """One title and body for any number of incidents, the gravest first. Of each alarm, the latest news counts."""
    latest = {notice.get("id", index): notice for index, notice in enumerate(notices)}
    incidents: dict[str, list[dict[str, Any]]] = {}
    for name, notice in sorted(latest.items(), key=lambda item: _gravity(item[1])):
        incidents.setdefault(notice.get("incident", name), []).append(notice)
    first, lines = next(iter(incidents.values()))[0], [_paragraph(own) for own in list(incidents.values())[:_LISTED]]
    title = f"{site}: {first['level']} {first['class']} alarm {first['change']}"
    if len(incidents) > 1:
        title += f", and {len(incidents) - 1} more"
    if len(incidents) > _LISTED:
        lines.append(f"And {len(incidents) - _LISTED} more: see `deformon status`.")
    return " ".join(title.split()), "\n\n".join(lines)


def _gravity(notice: dict[str, Any]) -> tuple[bool, bool, int, bool]:
    is_over, is_quiet = notice["change"] == "cleared", not notice.get("calls", True)
    return is_over, notice["class"] != "movement", _RANKS[notice["level"]], is_quiet


def _paragraph(incident: list[dict[str, Any]]) -> str:
    first, *others = incident
    text = f"[{first['level']}, {first['change']}] {first['message']}"
    if not others:
        return text
    names = [own["channel"] + (f" ({own['size']:+.2g})" if own.get("size") else "") for own in others]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return f"{text}\nWith the same likely cause, as incident {first['incident']}: {', '.join(names[:_LISTED])}{more}."


def send(settings: "NotifySection", title: str, body: str) -> None:
    """With no `body`, only the address is checked. It is passed on standard input, and is in no message."""
    from adapters.site import secret

    order = json.dumps([secret(settings.url_env, settings.url_file), title, body]).encode()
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

    address, title, body = json.load(sys.stdin)
    service = apprise.Apprise()
    if not service.add(address) or len(service) > 1:  # one that failed would have the others sent again and again
        return _BAD_ADDRESS
    return int(bool(body) and not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT))


if __name__ == "__main__":
    sys.exit(_deliver())
