"""What holds from a channel's first reading, with or without a model: limits on its movement, and stages of works."""
