"""A sensor's own faults, from its readings alone. Each check has a file, and `sensor.py` runs them."""
