"""Everything that touches the world. It imports `monitor`, never the reverse."""
