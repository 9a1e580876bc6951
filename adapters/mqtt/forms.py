"""The forms of message that loggers and network servers send, each unpacked to records with a time and named values."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_TIME_KEYS = ("time", "timestamp", "ts")
_SENML_RELATIVE = 2**28  # a smaller time counts from now (RFC 8428, 4.5.3)


class Record(NamedTuple):
    """`document` is what a mapping looks into; `named` is what is taken without one. No `time` means on arrival."""

    document: Any
    time: Any
    named: Mapping[str, Any]


def records(message: Any, topic: str, arrival: float) -> Iterator[Record]:
    """`arrival` is in seconds since 1970."""
    if isinstance(message, list) and message and all(isinstance(item, dict) for item in message):
        if any({"v", "vs", "vb", "vd"} & item.keys() for item in message) and {"n", "bn"} & message[0].keys():
            yield from _senml(message, arrival)
        else:
            yield from (_record(item, topic) for item in message)
    elif isinstance(message, dict) and isinstance(message.get("metrics"), list):
        yield from (_record(item, topic) for item in message["metrics"])
    else:
        yield _record(message, topic)


def _record(message: Any, topic: str) -> Record:
    if not isinstance(message, dict):
        return Record(message, None, _by_topic(topic, message))
    if isinstance(uplink := message.get("uplink_message"), dict):  # The Things Stack
        device = _inside(message, "end_device_ids").get("device_id")
        return Record(message, message.get("received_at"), _prefixed(device, _inside(uplink, "decoded_payload")))
    if "deviceInfo" in message:  # ChirpStack
        device = _inside(message, "deviceInfo").get("deviceName")
        return Record(message, message.get("time"), _prefixed(device, _inside(message, "object")))
    time = next((message[key] for key in _TIME_KEYS if key in message), None)
    if "name" in message and isinstance(message.get("fields"), dict):  # Telegraf
        return Record(message, time, _prefixed(message["name"], message["fields"]))
    if time is None:
        time = next((value for key, value in message.items() if key.lower() in (*_TIME_KEYS, "datetime")), None)
    return Record(message, time, message | _by_topic(topic, message["value"]) if "value" in message else message)


def _by_topic(topic: str, value: Any) -> dict[str, Any]:
    return {topic: value, topic.rpartition("/")[2]: value}


def _inside(message: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := message.get(key), dict) else {}


def _prefixed(source: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Many devices send the same field names, so a name alone must not pick one."""
    return {f"{source}.{name}": value for name, value in values.items()}


def _senml(pack: list[dict[str, Any]], arrival: float) -> Iterator[Record]:
    base = {"bn": "", "bt": 0, "bv": 0}
    for item in pack:
        base |= {key: item[key] for key in base.keys() & item.keys()}
        if "v" in item:
            time = float(str(base["bt"])) + float(item.get("t", 0))
            named = {f"{base['bn']}{item.get('n', '')}": float(str(base["bv"])) + float(item["v"])}
            yield Record(named, time if time >= _SENML_RELATIVE else arrival + time, named)
