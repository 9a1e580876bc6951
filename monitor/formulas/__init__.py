"""Calculated signals: what a formula may say, and how it is worked out."""
