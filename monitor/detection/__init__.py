"""Layer 3: the one rule by which a departure calls."""
