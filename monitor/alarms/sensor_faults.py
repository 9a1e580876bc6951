"""What a sensor's checks have found, as observations."""

from monitor.alarms import endings
from monitor.alarms.observations import Observation, Over, Seen
from monitor.sensors.verdicts import Condition


def of_sensor(condition: Condition) -> Observation:
    if condition.text is None:
        return Over(condition.kind, condition.time, endings.WORKS_AGAIN)
    facts = {"kind": condition.kind, "level": "yellow", "text": f"the sensor {condition.text}."}
    return Seen(condition.kind, condition.time, "sensor", condition.onset, facts)
