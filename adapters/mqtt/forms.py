"""The forms of message that loggers and network servers send, each unpacked to records with a time and named values."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

TIME_KEYS = ("time", "timestamp", "ts", "datetime", "last_seen", "date")  # the first that a message has counts
_SENML_RELATIVE = 2**28  # a smaller time counts from now (RFC 8428, 4.5.3)


class Uplink(NamedTuple):
    """A LoRaWAN node that misses its acknowledgement sends the same `frame` again."""

    device: str
    frame: str


class Record(NamedTuple):
    """`document` is what a mapping looks into; `named` is what is taken without one. No `time` means on arrival."""

    document: Any
    time: Any
    named: Mapping[str, Any]
    tags: str | None = None  # of a Telegraf metric, which its names leave out
    uplink: Uplink | None = None
    fault: str | None = None  # why it has no values, which costs the message's other records nothing


def records(message: Any, topic: str, arrival: float) -> Iterator[Record]:
    """`arrival` is in seconds since 1970."""
    if isinstance(message, list) and message and all(isinstance(item, dict) for item in message):
        if any({"v", "vs", "vb", "vd"} & item.keys() for item in message) and {"n", "bn"} & message[0].keys():
            yield from _senml(message, arrival)
        else:
            yield from (_record(item, topic) for item in message)
    elif isinstance(message, dict) and isinstance(message.get("metrics"), list):
        yield from (_record(item, topic) for item in message["metrics"])
    elif isinstance(message, dict) and "fields" in _inside(message, "head") and "data" in message:
        yield from _campbell(message)
    else:
        yield _record(message, topic)


def _record(message: Any, topic: str) -> Record:
    if not isinstance(message, dict):
        return Record(message, None, _by_topic(topic, message))
    if isinstance(uplink := message.get("uplink_message"), dict):  # The Things Stack, which leaves out a count of 0
        device, values = _inside(message, "end_device_ids").get("device_id"), _inside(uplink, "decoded_payload")
        frame = [uplink.get(key) for key in ("session_key_id", "f_cnt", "frm_payload")]
        return _uplink(message, message.get("received_at"), device, values, frame)
    if "deviceInfo" in message:  # ChirpStack
        device, frame = (
            _inside(message, "deviceInfo").get("deviceName"),
            [*map(message.get, ("devAddr", "fCnt", "data"))],
        )
        return _uplink(message, message.get("time"), device, _inside(message, "object"), frame)
    time = _time_in(message)
    if "name" in message and isinstance(message.get("fields"), dict):  # Telegraf
        tags = json.dumps(message.get("tags", {}), sort_keys=True)
        return Record(message, time, _prefixed(message["name"], message["fields"]), tags)
    if "ts" in message and isinstance(message.get("values"), dict):  # ThingsBoard
        return Record(message, time, message["values"])
    return Record(message, time, message | _by_topic(topic, message["value"]) if "value" in message else message)


def _time_in(message: dict[str, Any]) -> Any:
    times = {key.lower(): value for key, value in message.items() if key.lower() in TIME_KEYS}
    if isinstance(hour := times.get("time"), str) and ":" in hour[:3] and "date" in times:
        return f"{times['date']}T{hour}"
    return next((times[key] for key in TIME_KEYS if times.get(key) is not None), None)


def _uplink(message: Any, time: Any, device: Any, values: dict[str, Any], frame: list[Any]) -> Record:
    uplink = Uplink(str(device), json.dumps([frame, values])) if any(own is not None for own in frame) else None
    return Record(message, time, _prefixed(device, values), uplink=uplink)


def _by_topic(topic: str, value: Any) -> dict[str, Any]:
    return {topic: value, topic.rpartition("/")[2]: value}


def _inside(message: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := message.get(key), dict) else {}


def _prefixed(source: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Many devices send the same field names, so a name alone must not pick one."""
    return {f"{source}.{name}": value for name, value in values.items()}


def _campbell(message: dict[str, Any]) -> Iterator[Record]:
    """A field has its own name, as in the logger's files, and that name after its station's."""
    head = message["head"]
    names, station = [str(own["name"]) for own in head["fields"]], _inside(head, "environment").get("station_name")
    for row in message["data"]:
        if len(row["vals"]) != len(names):
            yield Record({}, None, {}, fault=f"a record has {len(row['vals'])} values for {len(names)} fields")
            continue
        named = dict(zip(names, row["vals"], strict=True))
        yield Record(named | {"station_name": station}, row.get("time"), named | _prefixed(station, named))


def _senml(pack: list[dict[str, Any]], arrival: float) -> Iterator[Record]:
    base, is_timed = {"bn": "", "bt": 0, "bv": 0}, any(item.get("t") or item.get("bt") for item in pack)
    for item in pack:
        base |= {key: item[key] for key in base.keys() & item.keys()}
        if item.get("v") is None:
            continue
        try:
            time = float(str(base["bt"])) + float(item.get("t", 0))
            named = {f"{base['bn']}{item.get('n', '')}": float(str(base["bv"])) + float(item["v"])}
        except (ValueError, TypeError, OverflowError) as error:
            yield Record({}, None, {}, fault=f"a record is not understood: {error}")
        else:
            yield Record(named, time if time >= _SENML_RELATIVE else arrival + time if is_timed else None, named)
