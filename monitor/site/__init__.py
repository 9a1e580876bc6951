"""Across channels: the order of the stages, the clock, operators' actions and changes of settings."""
