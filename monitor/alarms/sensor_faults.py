"""What a sensor's checks have found, as observations."""

from monitor.alarms import endings
from monitor.alarms.observations import AlarmCondition, ConditionEnded, Observation
from monitor.sensors.verdicts import SensorFault


def of_sensor(condition: SensorFault) -> Observation:
    if condition.text is None:
        return ConditionEnded(condition.kind, condition.time, endings.WORKS_AGAIN)
    facts = {"kind": condition.kind, "level": "yellow", "text": f"the sensor {condition.text}."}
    return AlarmCondition(condition.kind, condition.time, "sensor", condition.onset, facts)
