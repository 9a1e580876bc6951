"""Readings for other programs: AGS4, Parquet and CSV."""
