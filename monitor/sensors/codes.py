"""What loggers write in place of a value: for overrange, an open circuit or no reading. Files and messages share it."""

_NINES = (999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999, 99999, 99999.9, 99999.99, 999999, 999999.9, 9999999)
_CAMPBELL = (6999, 7999)  # the ends of its two-byte numbers
_INTEGER_ENDS = (32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 2**32 - 1)

LOGGER_CODES = frozenset(
    {-999.0, *map(float, _INTEGER_ENDS)} | {sign * code for code in (*_NINES, *_CAMPBELL) for sign in (-1.0, 1.0)}
)
LARGEST_VALUE = 1e15  # beyond it lie SCPI's 9.9e37, the largest float and their like, and no measurement
