"""What a `Monitor` raises, beside ValueError for bad arguments."""

from collections.abc import Collection


class StateError(ValueError):
    """A saved state cannot be used as it is. The message says why."""


# What a fault in the arithmetic of one channel or group raises. It must stop no other. LinAlgError is a ValueError.
FAILURES = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class RefusedError(Exception):
    """A revision may not take the live monitor's place. The message says why."""


def require_keys(what: str, given: Collection[str], required: set[str], optional: Collection[str] = ()) -> None:
    """Refuse stored data that has an unknown key or lacks one, and name that key."""
    if unknown := set(given) - required - set(optional):
        raise StateError(f'{what} is damaged: the key "{min(unknown)}" is unknown')
    if missing := required - set(given):
        raise StateError(f'{what} is damaged: the key "{min(missing)}" is missing')
