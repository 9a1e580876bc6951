import json
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.mqtt.payloads import LARGEST_MESSAGE, Decoder
from adapters.site import MapSection

SECONDS, ISO = 1742364900, "2025-03-19T06:15:00Z"
TIME, NOW = SECONDS * 10**9, (SECONDS + 7) * 10**9


def decode(message, signals=("a", "b"), mapping=(), topic="site/logger", zone=UTC):
    decoder = Decoder(list(signals), tuple(MapSection(**entry) for entry in mapping), zone)
    return decoder.decode(topic, message if isinstance(message, bytes) else json.dumps(message).encode(), NOW)


@pytest.mark.parametrize(
    "stamp",
    [
        ISO,
        "2025-03-19 07:15+01:00",
        "2025-03-19T06:15:00",
        SECONDS,
        f"{SECONDS}.0",
        SECONDS * 10**3,
        str(SECONDS * 10**6),
        TIME,
    ],
)
def test_flat_json_with_any_kind_of_time_and_numbers_as_text(stamp):
    assert decode({"time": stamp, "a": "1.5", "b": 2, "other": "x"}).readings == [("a", TIME, 1.5), ("b", TIME, 2)]


def test_a_list_a_missing_value_and_a_missing_time():
    decoded = decode([{"time": ISO, "a": 1, "b": None}, {"a": "NaN", "b": 2}])
    assert (decoded.readings, decoded.unstamped, decoded.fault) == ([("a", TIME, 1)], [("b", NOW, 2)], None)


def test_a_time_without_a_zone_is_the_sites():
    assert decode({"time": "2025-03-19 15:15", "a": 1}, zone=ZoneInfo("Asia/Tokyo")).readings == [("a", TIME, 1)]


def test_a_bare_number_is_named_by_its_topic_or_by_the_mapping():
    assert decode(b" +1.5\n", topic="site/a").unstamped == [("a", NOW, 1.5)]
    mapping = [{"signal": "b", "topic": "site/+/raw", "scale": 0.1, "offset": -2}]
    assert decode(b"30", mapping=mapping, topic="site/7/raw").unstamped == [("b", NOW, 1)]
    assert decode(b"30", mapping=mapping, topic="site/7/b").unstamped == []


def test_senml():
    pack = [
        {"bn": "pier:", "bt": SECONDS, "bv": 10, "n": "a", "v": 1},
        {"n": "a", "t": -5, "v": 2},
        {"n": "door", "vb": True},
    ]
    assert decode(pack, ["pier:a"]).readings == [("pier:a", TIME, 11), ("pier:a", TIME - 5 * 10**9, 12)]
    assert decode([{"n": "a", "t": -7, "v": 1}]).readings == [("a", TIME, 1)]


def test_telegraf():
    metrics = [
        {"name": "gauge", "tags": {"pier": pier}, "fields": {"mm": int(pier)}, "timestamp": SECONDS} for pier in "12"
    ]
    assert decode(metrics[0], ["gauge.mm"]).readings == [("gauge.mm", TIME, 1)]
    mapping = [{"signal": "a", "when": "tags.pier == '2'", "value": "fields.mm"}]
    assert decode({"metrics": metrics}, mapping=mapping).readings == [("a", TIME, 2)]


def test_telegraf_metrics_that_differ_only_in_tags_are_never_merged_but_a_host_may_be_renamed():
    def metric(host, second):
        return json.dumps({"name": "g", "tags": {"host": host}, "fields": {"mm": 1}, "timestamp": SECONDS + second})

    decoder = Decoder(["g.mm"], (), UTC)
    decoded = [decoder.decode("t", metric(host, turn).encode(), NOW) for turn, host in enumerate("abbab")]
    assert ([len(message.readings) for message in decoded], "[[mqtt.map]]" in decoded[-1].fault) == (
        [1, 1, 1, 0, 0],
        True,
    )
    assert decode(f'{{"metrics": [{metric("a", 0)}, {metric("b", 0)}]}}'.encode(), ["g.mm"]).readings == []


@pytest.mark.parametrize(
    "message",
    [
        [{"ts": SECONDS * 1000, "values": {"a": 1}}],
        {"a": 1, "last_seen": ISO},
        {"a": 1, "Date": ISO},
        {"a": 1, "date": "2025-03-19", "time": "06:15:00"},
        {"head": {"fields": [{"name": "batt"}, {"name": "a"}]}, "data": [{"time": ISO[:-1], "vals": [12.6, 1]}]},
    ],
)
def test_thingsboard_zigbee_and_campbell(message):
    assert decode(message).readings == [("a", TIME, 1)]


def test_senml_without_a_time_is_unstamped():
    assert decode([{"n": "a", "v": 1}]).unstamped == [("a", NOW, 1)]


def test_an_uplink_that_is_sent_again_keeps_its_first_time():
    def uplink(count, second):
        return {"deviceInfo": {"deviceName": "n"}, "fCnt": count, "time": SECONDS + second, "object": {"a": 900}}

    decoder = Decoder(["n.a"], (), UTC)
    sent = [
        decoder.decode("t", json.dumps(uplink(*frame)).encode(), NOW) for frame in ((5, 0), (5, 9), (5, 20), (6, 600))
    ]
    assert [message.readings[0][1] - TIME for message in sent] == [0, 0, 0, 600 * 10**9]


def test_a_mapping_that_fails_costs_no_other_signal():
    decoded = decode({"time": ISO, "x": "text", "b": 2}, mapping=[{"signal": "a", "value": "abs(x)"}])
    assert (decoded.readings, "its mapping fails" in decoded.fault) == ([("b", TIME, 2)], True)


def test_lorawan_uplinks():
    things = {
        "end_device_ids": {"device_id": "n1"},
        "received_at": ISO,
        "uplink_message": {"decoded_payload": {"a": 1}},
    }
    chirp = {"deviceInfo": {"deviceName": "n1"}, "time": ISO, "object": {"a": 1, "at": SECONDS - 60}}
    for uplink in (things, chirp):
        assert decode(uplink, ["n1.a", "a", "n2.a"]).readings == [("n1.a", TIME, 1)]
    mapping = [{"signal": "b", "value": "object.a", "time": "object.at", "scale": 1000}]
    assert decode(chirp, mapping=mapping).readings == [("b", TIME - 60 * 10**9, 1000)]


def test_the_vendors_own_examples(data):
    def sample(name, **options):
        return decode((data / "payloads" / f"{name}.json").read_bytes(), **options).readings

    assert [value for _, _, value in sample("senml", signals=["urn:dev:ow:10e2073a0108006:current"])] == [
        1.2,
        1.3,
        1.4,
        1.5,
        1.6,
        1.7,
    ]
    assert sample("telegraf_batch", signals=["docker.field_2"])[0] == ("docker.field_2", 1458229140 * 10**9, 4)
    assert sample("things_stack", mapping=[{"signal": "a", "value": "uplink_message.f_cnt"}]) == [
        ("a", 1580982365447941000, 101)
    ]
    assert sample("chirpstack", mapping=[{"signal": "a", "value": "fCnt"}])[0][1] // 10**9 == 1731243110


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff\xfe\xfd", "not understood"),
        (b"{oops", "neither JSON nor a number"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * (LARGEST_MESSAGE + 1), "over the limit"),
        (b'{"time": "soon", "a": 1}', "is no time"),
        (b'{"time": 1e400, "a": 1}', "is no time"),
        (b'{"time": "9999-01-01", "a": 1}', "out of all range"),
        (b'{"a": true}', "true is no number"),
    ],
    ids=range(8),
)
def test_garbage_has_a_cause_and_no_readings(payload, cause):
    decoded = decode(payload)
    assert (cause in decoded.fault, decoded.readings) == (True, [])


def test_one_bad_value_costs_no_other():
    decoded = decode({"time": ISO, "a": "1,5", "b": 2})
    assert (decoded.readings, decoded.fault) == ([("b", TIME, 2)], '"a": "1,5" is no number')


KEYS = st.sampled_from(
    ["a", "time", "v", "n", "bt", "t", "metrics", "name", "fields", "deviceInfo", "object", "uplink_message", "value"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5)))
def test_any_json_gives_only_storable_readings(message):
    for _, time, value in decode(message, mapping=[{"signal": "b", "value": "abs(value)"}]).readings:
        assert abs(time) < 2**63
        assert abs(value) < float("inf")


def station(name, value, minute):
    head = {"environment": {"station_name": name}, "fields": [{"name": "a"}]}
    return "site/loggers", {"head": head, "data": [{"time": SECONDS + 60 * minute, "vals": [value]}]}


@pytest.mark.parametrize(
    "message",
    [
        lambda name, value, minute: (f"zigbee2mqtt/{name}", {"a": value, "last_seen": SECONDS + 60 * minute}),
        lambda name, value, _: (f"site/{name}/a", value),
        station,
    ],
)
def test_two_topics_or_stations_do_not_feed_one_signal(message):
    decoder = Decoder(["a"], (), UTC)
    sent = [message(("deck", "office")[turn % 2], turn, turn) for turn in range(8)]
    decoded = [decoder.decode(topic, json.dumps(body).encode(), NOW) for topic, body in sent]
    assert [len(message.readings + message.unstamped) for message in decoded[2:]] == [0] * 6
    assert all(word in decoded[-1].fault for word in ("several sources", "deck", "office"))


STORED = {"history": [{"timestamp": SECONDS - 60, "a": 1}, {"timestamp": SECONDS, "a": 2}]}
GEOJSON = {
    "loggerID": "pier",
    "observationNames": ["b", "a"],
    "observations": {"2025-03-19T06:14Z": [0, 1], ISO: [0, 2]},
}
VERSION_3 = {"deviceName": "pier", "devEUI": "AQ==", "fCnt": 4, "publishedAt": ISO}


@pytest.mark.parametrize(
    "message",
    [
        {"type": "Feature", "geometry": {"type": "Point"}, "properties": GEOJSON},
        {"pier": [{"ts": (SECONDS - 60) * 1000, "values": {"a": 1}}, {"ts": SECONDS * 1000, "values": {"a": 2}}]},
        VERSION_3 | {"objectJSON": json.dumps({"history": STORED["history"][:1], "a": 2})},
        {"time": ISO, "deviceInfo": {"deviceName": "pier"}, "object": STORED},
        {"end_device_ids": {"device_id": "pier"}, "received_at": ISO, "uplink_message": {"decoded_payload": STORED}},
    ],
)
def test_geojson_a_gateways_devices_chirpstack_3_and_a_nodes_stored_readings(message):
    decoded = decode(message, ["pier.a"])
    assert (sorted(decoded.readings), decoded.fault) == ([("pier.a", TIME - 60 * 10**9, 1), ("pier.a", TIME, 2)], None)


def test_a_mapping_may_give_a_list_of_values_with_a_list_of_times():
    mapping = [{"signal": "a", "value": "history[].a", "time": "history[].timestamp"}]
    assert decode(STORED, mapping=mapping).readings == [("a", TIME - 60 * 10**9, 1), ("a", TIME, 2)]
    assert "its mapping fails" in decode({"history": [*STORED["history"], {"a": 3}]}, mapping=mapping).fault
