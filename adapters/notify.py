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


def compose(site: str, notices: list[dict[str, Any]]) -> tuple[str, str]:
    """One title and body for any number of alarms, the gravest first. Of each alarm, the latest news counts."""
    latest = list({notice.get("id", index): notice for index, notice in enumerate(notices)}.values())
    ordered = sorted(
        latest, key=lambda own: (own["change"] == "cleared", own["class"] != "movement", _RANKS[own["level"]])
    )
    first, lines = ordered[0], [f"[{own['level']}, {own['change']}] {own['message']}" for own in ordered[:_LISTED]]
    title = f"{site}: {first['level']} {first['class']} alarm {first['change']}"
    if len(ordered) > 1:
        title += f", and {len(ordered) - 1} more"
    if len(ordered) > _LISTED:
        lines.append(f"And {len(ordered) - _LISTED} more: see `deformon status`.")
    if len({own.get("channel") for own in ordered if own["class"] == "movement" and own["change"] == "raised"}) > 2:
        lines.append("Several channels moved at once. Look for a common cause: the structure, the logger or a driver.")
    return " ".join(title.split()), "\n\n".join(lines)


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
