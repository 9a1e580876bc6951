"""Readings are put in order, checked by their sensors, and joined to their drivers."""
