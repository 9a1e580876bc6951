"""One SQLite file for each site: its journal, its state, its results and an outbox for each sink."""
