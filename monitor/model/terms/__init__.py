"""Reversible movement that follows the date. Each module here defines one `Term`, and every fit then tries it."""
