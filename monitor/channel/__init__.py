"""One channel: each reading is predicted, tested for a departure and against limits, and learned from."""
