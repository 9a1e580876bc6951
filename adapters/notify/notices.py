"""What people are told of any number of alarms' changes. A notice is one of those, as on the alarm topic."""

from itertools import accumulate
from typing import Any, NamedTuple

Notice = dict[str, Any]

BAD_ADDRESS, NOT_TO_ALL = 3, 4  # how their delivery may end, as an exit code
_LISTED = 12  # members of an incident
_LONGEST_BODY = 1800  # characters
_RANKS = {"red": 0, "amber": 1, "yellow": 2}


class Message(NamedTuple):
    title: str
    body: str
    kind: str  # Apprise's type. A pager opens an incident for a warning or a failure, and closes it for a success


def by_incident(notices: list[Notice]) -> dict[str, list[Notice]]:
    """One of the daemon's own problems is an incident of its own."""
    incidents: dict[str, list[Notice]] = {}
    for notice in notices:
        incidents.setdefault(notice.get("incident") or notice.get("id") or notice["message"][:200], []).append(notice)
    return incidents


def that_call(notices: list[Notice]) -> list[Notice]:
    """An alarm that only joins an incident, or ends quietly, is told if that incident calls now anyway."""
    incidents = by_incident(notices).values()
    return [notice for incident in incidents if any(one.get("calls", True) for one in incident) for notice in incident]


def compose(site: str, notices: list[Notice]) -> Message:
    """The gravest incident comes first."""
    changes: dict[object, list[Notice]] = {}
    for index, notice in enumerate(notices):
        changes.setdefault(notice.get("id", index), []).append(notice)
    incidents = list(by_incident(sorted(map(_news, changes.values()), key=_severity)).values())
    first, paragraphs = incidents[0][0], [_paragraph(incident) for incident in incidents]
    title = f"{site}: {first['level']} {first['class']} alarm {first['change']}"
    if len(incidents) > 1:
        title += f", and {len(incidents) - 1} more"
    listed = max(sum(length < _LONGEST_BODY for length in accumulate(map(len, paragraphs))), 1)
    if len(paragraphs) > listed:
        paragraphs[listed:] = [f"And {len(paragraphs) - listed} more: see `deformon status`."]
    of_a_call = "failure" if first["level"] == "red" else "warning"
    kind = {"cleared": "success", "acknowledged": "info"}.get(first["change"], of_a_call)
    return Message(" ".join(title.split()), "\n\n".join(paragraphs), kind)


def _news(changes: list[Notice]) -> Notice:
    """One alarm's latest. But movement that nobody has heard of is news at its gravest, though it has gone."""
    last = changes[-1]
    unheard = [
        change for change in changes if change["class"] == "movement" and change["change"] in ("raised", "worsened")
    ]
    if not unheard or last.get("successor"):
        return last
    worst = min(reversed(unheard), key=lambda notice: _RANKS[notice["level"]])
    if last["change"] == "cleared":
        return worst | {"since": f"It has since ended, on {last['local_time']}."}
    return worst | {"since": f"It is now {last['level']}."} if worst["level"] != last["level"] else last


def _severity(notice: Notice) -> tuple[bool, bool, int, bool, bool]:
    change, is_quiet = notice["change"], not notice.get("calls", True)
    return (
        change == "cleared",
        change == "acknowledged",
        _RANKS[notice["level"]],
        notice["class"] != "movement",
        is_quiet,
    )


def _paragraph(incident: list[Notice]) -> str:
    """The id and any link come first, since an SMS is cut short."""
    first, *others = incident
    by = f" by {first['acknowledged_by']}" if first["change"] == "acknowledged" else ""
    heading = ", ".join(filter(None, [first.get("id"), first["level"], first["change"] + by]))
    lines = (
        [f"[{heading}] {first['link']}", first["message"]] if "link" in first else [f"[{heading}] {first['message']}"]
    )
    if "local_time" in first:
        value = "" if first["value"] is None else f" Its latest reading is {first['value']:.10g}."
        lines.append(f"{first['local_time']}.{value} {first.get('since', '')}".rstrip())
    if others:
        names = [notice["channel"] + (f" ({notice['size']:+.2g})" if notice.get("size") else "") for notice in others]
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        lines.append(
            f"With the same likely cause, as incident {first['incident']}: {', '.join(names[:_LISTED])}{more}."
        )
    return "\n".join(lines)
