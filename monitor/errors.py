"""What a `Monitor` raises, beside ValueError for bad arguments."""


class StateError(ValueError):
    """A saved state cannot be used as it is. The message says why."""
