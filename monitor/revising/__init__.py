"""Judging a channel's past again, and putting the outcome in the live monitor's place."""
