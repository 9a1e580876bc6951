"""The ways in which an alarm ends, each with the words that its message then closes with."""

from dataclasses import dataclass

from monitor.events import Alarm, Ending
from monitor.times import spoken


@dataclass(frozen=True)
class End:
    """The fields of an `Alarm` that say how it ended."""

    ending: Ending
    remark: str
    decided_by: str | None = None
    successor: str | None = None


CAME_BACK = End("came back", "Cleared: The structure has come back.")
INSIDE_THE_LIMIT = End("came back", "Cleared: It is back inside the limit.")
AS_DESIGNED = End("came back", "Cleared: It is within what the design allows.")
LIMIT_IS_GONE = End("judged anew", "Cleared: That limit no longer applies.")
WORKS_AGAIN = End("mended", "Cleared: It works again.")
WATCHED_AGAIN = End("mended", "Cleared: It is judged again.")
MENDED = End("mended", "Cleared.")
NOT_FOUND_AGAIN = End("judged anew", "Cleared: It does not hold now that the past was judged again.")
NOT_IN_THE_DAEMON = End("judged anew", "Cleared: It did not stand when the daemon was upgraded.")


def accepted(by: str) -> End:
    return End("accepted", f"Cleared: Accepted by {by}.", decided_by=by)


def rezeroed(by: str) -> End:
    return End("rezeroed", f"Cleared: The sensor was rezeroed by {by}.", decided_by=by)


def taken_over(successor: Alarm) -> End:
    return End("taken over", f"Taken over by {successor.id}.", successor=successor.id)


def withdrawn(why: str) -> End:
    """The end of an alarm whose structure is not known to have come back."""
    return End("withdrawn", f"Withdrawn, and not cleared: {why}")


def as_it_was(gone: Alarm) -> End:
    """Of an alarm that was found only after it had ended. People have not heard of any that took it over."""
    when = f"{'That was on' if gone.decided_by else 'It has gone since'} {spoken(gone.cleared or 0)}."
    if not gone.ending or gone.successor:
        return End("came back", when)
    return End(gone.ending, f"{gone.remark} {when}", gone.decided_by)
