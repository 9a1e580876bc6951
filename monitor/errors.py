"""What a `Monitor` raises, beside ValueError for bad arguments."""


class StateError(ValueError):
    """A saved state cannot be used as it is. The message says why."""


# What a fault in the arithmetic of one channel or group raises. It must stop no other. LinAlgError is a ValueError.
FAILURES = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class RefusedError(Exception):
    """A revision may not take the live monitor's place. The message says why."""
