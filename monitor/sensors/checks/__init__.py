"""The checks of a sensor's values. Each module here defines one `ValueCheck`, and every sensor then has it."""
