"""Alarms to mail, chat, a pager or a webhook.

Apprise runs in a short-lived process: the daemon is spared its memory, and a service that hangs can be cut off.
"""

import json
import subprocess
import sys
from pathlib import Path

from adapters.errors import InputError, UnavailableError
from adapters.notify.notices import BAD_ADDRESS, NOT_TO_ALL, Notice, by_incident, compose, that_call
from adapters.site import NotifySection, secret

_TIMEOUT = 90


def send(people: NotifySection, site: str, notices: list[Notice], folder: Path | None = None) -> str | None:
    """With no notices, only the address is checked. It is passed on standard input, and is in no message.

    A pager's ids are kept in the `folder`. Returns what went wrong, if only some of the address's recipients took it.
    """
    calling, incidents = that_call(notices), by_incident(notices).items()
    order = {
        "address": secret(people.url_env, people.url_file),
        "digest": compose(site, calling) if calling else None,
        "incidents": {f"{site}/{name}": compose(site, of_the_incident) for name, of_the_incident in incidents},
        "folder": folder and str(folder),
    }
    command = [sys.executable, "-P", "-m", "adapters.notify.delivery"]
    try:
        done = subprocess.run(command, input=json.dumps(order).encode(), capture_output=True, timeout=_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"the service did not answer in {_TIMEOUT} seconds") from None
    if done.returncode == BAD_ADDRESS:
        raise InputError("Apprise does not understand the address. Give one, such as mailtos://... or json://...")
    if done.returncode == NOT_TO_ALL:
        return f"its recipient number {done.stdout.decode().split()[-1]} did not take a message. Check that address"
    if done.returncode:
        raise UnavailableError("the service cannot be reached, or refused the message")
    return None
