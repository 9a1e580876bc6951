"""MQTT: the connection, and what its messages hold."""
