"""InfluxDB: events as line protocol, and the writing of it."""
