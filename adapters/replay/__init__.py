"""Recorded campaigns, run through the same `Monitor` as the daemon's."""
