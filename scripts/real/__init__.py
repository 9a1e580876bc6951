"""Deformon beside common practice on real records."""
