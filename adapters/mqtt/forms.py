"""The forms of message that loggers and network servers send, each unpacked to records with a time and named values."""

import json
from collections.abc import Iterable, Iterator, Mapping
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
    source: str | None = None  # what tells its sender from others with the same names: tags, a station or the topic
    uplink: Uplink | None = None
    fault: str | None = None  # why it has no values, which costs the message's other records nothing
    is_aside: bool = False  # its fault counts only if the message has given no reading


def records(message: Any, topic: str, arrival: float) -> Iterator[Record]:
    """`arrival` is in seconds since 1970."""
    if _is_list_of_objects(message):
        if any({"v", "vs", "vb", "vd"} & item.keys() for item in message) and {"n", "bn"} & message[0].keys():
            yield from (record._replace(source=topic) for record in _senml(message, arrival))
        else:
            yield from (record for item in message for record in _of_one(item, topic))
    elif isinstance(message, dict) and isinstance(message.get("metrics"), list):
        yield from (record for item in message["metrics"] for record in _of_one(item, topic))
    else:
        yield from _of_one(message, topic)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _of_one(message: Any, topic: str) -> Iterable[Record]:
    if not isinstance(message, dict):
        return [Record(message, None, _by_topic(topic, message), topic)]
    if "fields" in _inside(message, "head") and "data" in message:
        return _campbell(message, topic)
    if "observationNames" in _inside(message, "properties"):
        return [Record(message, None, {}), *_campbell_geojson(message["properties"], topic)]
    if isinstance(uplink := message.get("uplink_message"), dict):  # The Things Stack, which leaves out a count of 0
        device = _inside(message, "end_device_ids").get("device_id")
        values = _inside(uplink, "decoded_payload")
        frame = [uplink.get(key) for key in ("session_key_id", "f_cnt", "frm_payload")]
        return _uplink(message, message.get("received_at"), device, values, frame)
    if "deviceInfo" in message or ("deviceName" in message and "devEUI" in message):
        return _chirpstack(message)
    if message and all(
        _is_list_of_objects(records) and {"ts", "values"} <= records[0].keys() for records in message.values()
    ):
        return [Record(message, None, {}), *_thingsboard_gateway(message)]
    time = _time_in(message)
    if "name" in message and isinstance(message.get("fields"), dict):  # Telegraf
        tags = json.dumps(message.get("tags", {}), sort_keys=True)
        return [Record(message, time, _prefixed(message["name"], message["fields"]), tags)]
    if "ts" in message and isinstance(message.get("values"), dict):  # ThingsBoard
        return [Record(message, time, message["values"], topic)]
    return [
        Record(message, time, message | _by_topic(topic, message["value"]) if "value" in message else message, topic)
    ]


def _thingsboard_gateway(message: dict[str, Any]) -> Iterator[Record]:
    for device, items in message.items():
        for item in items:
            values = _inside(item, "values")
            yield Record(item | {"device": device}, item.get("ts"), values | _prefixed(device, values), device)


def _chirpstack(message: dict[str, Any]) -> Iterator[Record]:
    """Version 3 has the device's name at the top, and its values as a text of JSON."""
    device = _inside(message, "deviceInfo").get("deviceName", message.get("deviceName"))
    if isinstance(text := message.get("objectJSON"), str) and text:
        message = message | {"object": json.loads(text)}
    time = message.get("time") or message.get("publishedAt")
    frame = [*map(message.get, ("devAddr", "fCnt", "data"))]
    return _uplink(message, time, device, _inside(message, "object"), frame)


def _time_in(message: dict[str, Any]) -> Any:
    times = {key.lower(): value for key, value in message.items() if key.lower() in TIME_KEYS}
    if isinstance(hour := times.get("time"), str) and ":" in hour[:3] and "date" in times:
        return f"{times['date']}T{hour}"
    return next((times[key] for key in TIME_KEYS if times.get(key) is not None), None)


def _uplink(message: Any, time: Any, device: Any, values: dict[str, Any], frame: list[Any]) -> Iterator[Record]:
    """A node may also send a list of the readings that it has stored, each with its own time."""
    uplink = Uplink(str(device), json.dumps([frame, values])) if any(part is not None for part in frame) else None
    yield Record(message, time, _prefixed(device, values), uplink=uplink)
    for key, items in values.items():
        for item in items if _is_list_of_objects(items) else ():
            if (own_time := _time_in(item)) is None:
                yield Record(
                    {},
                    None,
                    {},
                    fault=f'an item of the list "{key[:60]}" has no time',
                    is_aside=not any(map(_time_in, items)),
                )
            else:
                named = {name: value for name, value in item.items() if name.lower() not in TIME_KEYS}
                yield Record(None, own_time, _prefixed(device, named))


def _by_topic(topic: str, value: Any) -> dict[str, Any]:
    return {topic: value, topic.rpartition("/")[2]: value}


def _inside(message: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := message.get(key), dict) else {}


def _prefixed(source: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Many devices send the same field names, so a name alone must not pick one."""
    return {f"{source}.{name}": value for name, value in values.items()}


def _campbell(message: dict[str, Any], topic: str) -> Iterator[Record]:
    head = message["head"]
    names = [field["name"] for field in head["fields"]]
    station = _inside(head, "environment").get("station_name")
    return (_of_a_station(station, topic, names, row.get("time"), row["vals"]) for row in message["data"])


def _campbell_geojson(properties: dict[str, Any], topic: str) -> Iterator[Record]:
    station, names = properties.get("loggerID"), properties["observationNames"]
    return (_of_a_station(station, topic, names, *row) for row in properties["observations"].items())


def _of_a_station(station: Any, topic: str, names: list[Any], time: Any, values: list[Any]) -> Record:
    """A field has its own name, as in the logger's files, and that name after its station's."""
    if len(values) != len(names):
        return Record({}, None, {}, fault=f"a record has {len(values)} values for {len(names)} fields")
    named = dict(zip(map(str, names), values, strict=True))
    return Record(named | {"station_name": station}, time, named | _prefixed(station, named), str(station or topic))


def _senml(pack: list[dict[str, Any]], arrival: float) -> Iterator[Record]:
    base = {"bn": "", "bt": 0, "bv": 0}
    is_timed = any(item.get("t") or item.get("bt") for item in pack)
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
