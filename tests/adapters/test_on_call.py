"""An alarm reaches someone, and odd traffic stops nothing."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.daemon.intake import Intake
from adapters.daemon.on_call import told_of_problems
from adapters.daemon.opening import open_engine
from adapters.daemon.requests import decide
from adapters.errors import UnavailableError
from adapters.journal.entries import Entry
from adapters.mqtt.client import Connection, Message
from adapters.mqtt.payloads import Decoder
from adapters.notify import sending
from adapters.notify.notices import compose
from adapters.site import MapSection, MqttSection, NotifySection, load_site
from adapters.store.database import size_of
from adapters.store.outbox import Outbox
from monitor import Action
from monitor.times import HOUR, MINUTE, SECOND, iso, to_datetime
from scripts.servers import Broker, Daemon, wait_until
from tests.adapters.commands import CHANNEL, campaign, deformon
from tests.adapters.live_site import has_read, messages, site_file
from tests.adapters.stand_in import StandIn
from tests.conftest import required

START = 1_742_364_900 * SECOND
LIMITED = """timezone = "Europe/Vienna"
[[channel]]
response = "y"
limits.value = { amber = 10, red = 40 }
location = "Span 3"
instruction = "Close lane 1."
"""
PEOPLE = """
[[notify]]
name = "duty"
url_env = "A"
[[notify]]
name = "chief"
url_env = "B"
after = "30min"
repeat = "4h"
"""


def read(engine, now, values, first=None, signal="y"):
    rows = [(signal, (first or now) + turn, float(value)) for turn, value in enumerate(values)]
    with engine.transaction():
        engine.record(Entry("readings", now), rows)
        engine.record(Entry("tick", now + 6 * SECOND))


def notices(engine, name):
    return [json.loads(parcel.body) for parcel in Outbox(engine.database).next(f"notify {name}", 0, 99)]


def test_red_is_repeated_and_escalated_across_restarts_until_it_is_acknowledged(tmp_path):
    site, counts = load_site(site_file(tmp_path, channel=LIMITED, rest=PEOPLE)), {}
    with open_engine(site) as engine:
        read(engine, START, [51, 52, 53])
    for minutes in (29, 31, 59, 61, 125, 275, 280, 900):
        with open_engine(site) as engine:
            engine.outlet.remind(now := START + minutes * MINUTE)
            if minutes == 280:
                with engine.transaction():
                    decide(engine, Action(kind="ack", target="y-limit-1", time=to_datetime(now), by="me"), now)
            counts[minutes] = [
                sum(notice["class"] == "movement" and notice["state"] == "raised" for notice in notices(engine, name))
                for name in ("duty", "chief")
            ]
            first = notices(engine, "duty")[0]
    assert counts == {
        29: [1, 0],
        31: [1, 1],
        59: [1, 1],
        61: [2, 1],
        125: [3, 1],
        275: [4, 2],
        280: [4, 2],
        900: [4, 2],
    }
    assert compose("bridge", [first])[1:] == (
        "[y-limit-1, red, raised] bridge/y (Span 3): reads 53 mm, past its red limit of 40 mm. Close lane 1.\n"
        "19 March 2025 07:15 CET. Its latest reading is 53.",
        "failure",
    )


def test_amber_is_not_repeated_unasked_and_an_acknowledged_one_is_not_escalated(tmp_path):
    with open_engine(load_site(site_file(tmp_path, channel=LIMITED, rest=PEOPLE))) as engine:
        read(engine, START, [21, 22, 23])
        engine.outlet.remind(START + 2 * MINUTE)
        with engine.transaction():
            decide(
                engine, Action(kind="ack", target="y", time=to_datetime(START + MINUTE), by="me"), START + 3 * MINUTE
            )
        engine.outlet.remind(START + 5 * HOUR)
        raised, acknowledged = notices(engine, "duty")
        assert (raised["change"], notices(engine, "chief")) == ("raised", [])
        assert compose("s", [acknowledged]).body.startswith("[y-limit-1, amber, acknowledged by me]")
    assert "(amber, acknowledged by me, since" in deformon("status", tmp_path / "site.toml").out


def test_red_reaches_people_who_were_added_later_and_calls_though_its_incident_was_acknowledged(tmp_path):
    channels = LIMITED + LIMITED.partition("\n")[2].replace('"y"', '"z"')
    with open_engine(load_site(site_file(tmp_path, channel=channels))) as engine:
        read(engine, START, [51, 52, 53])
    with open_engine(load_site(site_file(tmp_path, channel=channels, rest=PEOPLE))) as engine:
        engine.outlet.remind(START + MINUTE)
        with engine.transaction():
            decide(engine, Action(kind="ack", target="y", time=to_datetime(START), by="me"), START + 2 * MINUTE)
        engine.outlet.remind(START + 3 * MINUTE)
        read(engine, START + 4 * MINUTE, [51, 52, 53], signal="z")
        for minutes in (5, 6):
            engine.outlet.remind(START + minutes * MINUTE)
        assert [notice["id"] for notice in notices(engine, "duty") if notice["calls"]] == [
            "y-limit-1",
            "y-limit-1",
            "z-limit-1",
        ]


def test_a_clock_that_has_stopped_loses_no_value_and_misses_no_limit(tmp_path):
    values = [*(turn / 1000 for turn in range(1100)), 50, 51, 52]
    with open_engine(load_site(site_file(tmp_path, channel=LIMITED))) as engine:
        read(engine, START, [5])
        with engine.transaction():
            engine.record(Entry("readings", START + MINUTE), [("y", START, float(value)) for value in values])
            engine.record(Entry("tick", START + 2 * MINUTE))
        assert engine.notes.counters()["readings"] == 1 + len(values)
        assert [alarm.level for alarm in engine.monitor.alarms()] == ["red"]


def test_a_bad_record_or_a_stray_tag_costs_no_other_readings():
    decoder = Decoder(["a", "m.x"], (), UTC)
    pack = b'[{"n": "dead", "v": null}, {"n": "odd", "v": "?"}, {"n": "a", "v": 1}]'
    assert decoder.decode("t", pack, START).unstamped == [("a", START, 1)]
    metrics = [
        {"name": "m", "fields": {"x": 1}, "tags": {"host": host}, "timestamp": START + turn * MINUTE}
        for turn, host in enumerate("aab" + "a" * 12)
    ]
    taken = [len(decoder.decode("t", json.dumps(metric).encode(), START).readings) for metric in metrics]
    assert taken == [1] * 3 + [0] * 10 + [1] * 2


def test_a_flood_of_alarms_reaches_a_service_that_takes_little(monkeypatch):
    flood = [
        {"id": str(number), "change": "raised", "class": "movement", "level": "yellow", "message": "moved " * 40}
        for number in range(900)
    ]
    with StandIn(lambda text: (400 if len(text) > 1000 else 200, {})) as chat:
        monkeypatch.setenv("CHAT", f"json://{chat.address}")
        sending.send(NotifySection(url_env="CHAT"), "s", flood)
    (sent,) = map(json.loads, chat.accepted)
    assert (sent["title"], sent["type"]) == ("s: yellow movement alarm raised, and 899 more", "warning")


def test_after_a_clock_is_set_back_other_values_are_no_duplicates(tmp_path):
    with open_engine(load_site(site_file(tmp_path, channel=LIMITED))) as engine:
        for later in (0, MINUTE):
            read(engine, START + later, [1, 2, 3], START)
        assert (engine.monitor.alarms(), engine.notes.counters()["duplicates"]) == ([], 3)
        with engine.transaction():
            engine.record(Entry("readings", START + HOUR), [("y", START, value) for value in (4.0, 50.0, 4.0)])
            engine.record(Entry("tick", START + HOUR + 6 * SECOND))
        levels = [alarm.level for alarm in engine.monitor.alarms() if alarm.kind == "limit"]
        assert (levels, engine.notes.counters()["readings"]) == (["red"], 5)


KEYS = st.sampled_from(
    ["y", "time", "date", "ts", "values", "v", "n", "bt", "t", "metrics", "name", "fields", "tags", "deviceInfo"]
) | st.sampled_from(["object", "fCnt", "uplink_message", "value", "head", "data", "vals"])
TEXT = st.text(st.characters(exclude_categories=()), max_size=6) | st.sampled_from(
    ["9999-01-01\ud80000:00:00", iso(START)]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


def test_no_message_stops_the_intake_and_each_is_judged_or_counted(tmp_path):
    with open_engine(load_site(site_file(tmp_path, channel=f'{LIMITED}drivers = ["x"]'))) as engine:
        engine.database.execute("PRAGMA synchronous = OFF")
        decoder = Decoder(["x", "y"], (MapSection(signal="x", value="abs(value)"),), UTC)
        intake = Intake(engine, decoder, ("bridge/#",), set(), "command")

        @settings(max_examples=400)
        @given(
            st.binary(max_size=40) | JSON.map(lambda document: json.dumps(document).encode()),
            st.sampled_from(["bridge/y", "command"]),
        )
        def check(payload, topic):
            before, now = engine.notes.counters(), time.time_ns()
            intake.take([Message(topic, payload, now, False, 1, 1)], now)
            read(engine, now, [])
            grown = {name for name, count in engine.notes.counters().items() if count > before.get(name, 0)}
            assert grown & {"readings", "duplicates", "garbage", "unused", "commands_refused"}

        check()
        surrogate = b'{"y": 1, "time": "9999-01-01\\ud80000:00:00"}'
        intake.take([Message("bridge/y", surrogate, START, False, 1, 1)], START)
        assert "ud800" in engine.notes.last_set_aside()[0][2].lower()


def test_garbage_and_large_models_leave_a_small_store_its_history(tmp_path):
    channels = "".join(CHANNEL.replace("tip", name) for name in "abcd")
    site = site_file(tmp_path, channel=channels, rest="[store]\nmax_size_mb = 1")
    deformon("seed", site, campaign(tmp_path / "a.csv"))
    with open_engine(load_site(site)) as engine:
        for _ in range(40):
            with engine.transaction():
                engine.notes.set_aside(START, [("topic", "garbage", b"x" * 4000)] * 30)
            engine.tidy()
        assert "the store may take" in engine.retention.warnings["size"]
        assert size_of(engine.database) < 3e6
        assert engine.database.execute("SELECT count(*) FROM readings").fetchone()[0] == 3 * 960


def test_a_backup_under_load_works_in_place_and_a_heartbeat_is_fetched(broker, tmp_path):
    rows, site = (
        messages(tmp_path),
        site_file(tmp_path, broker.port, rest='[heartbeat]\nurl_env = "ALIVE"\nevery = "1s"'),
    )
    with StandIn() as watcher, Daemon(site, env=os.environ | {"ALIVE": f"http://{watcher.address}/secret"}) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/logger", rows)
        daemon.wait_for(lambda now: now["counters"].get("readings"), "intake")
        deformon("backup", site, "--out", tmp_path / "early.sqlite")
        daemon.wait_for(lambda now: now["alarms"] and has_read(rows[-1])(now), "the alarm")
        deformon("backup", site, "--out", tmp_path / "whole.sqlite")
        assert wait_until(lambda: watcher.requests[1:], "two heartbeats", 20)[0][0] == "/secret"
    with closing(sqlite3.connect(tmp_path / "early.sqlite")) as early:
        assert early.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    shutil.rmtree(tmp_path / "state")
    (tmp_path / "state").mkdir()
    shutil.copy(tmp_path / "whole.sqlite", tmp_path / "state/deformon.sqlite")
    assert "Problem: the store: it is a backup of" in deformon("status", site).out
    assert "1 alarm acknowledged" in deformon("ack", site, "tip").out
    assert "bridge-restored-1 (amber, raised" in deformon("status", site).out
    deformon("ack", site, "bridge-restored-1")
    assert "backup" not in deformon("status", site).out
    assert "belongs to the store" in deformon("backup", site, "--out", tmp_path / "state", expect=2).err


@pytest.mark.parametrize("is_on", [True, False])
def test_only_a_fresh_command_is_obeyed_once_and_only_if_commands_are_on(broker, tmp_path, is_on):
    def command(kind, age=0, **more):
        return {
            "kind": kind,
            "target": "y",
            "by": "me",
            "time": iso(time.time_ns() // SECOND * SECOND - age),
            "reason": "works",
        } | more

    site, topic = (
        site_file(tmp_path, broker.port, f"commands = {str(is_on).lower()}", channel=LIMITED),
        "deformon/bridge/command",
    )
    listener = broker.client("deformon/bridge/reply")
    broker.publish(topic, [command("shelve", lasting="2h")], retain=True)
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/logger", [{"time": START + turn * MINUTE, "y": 20 + turn} for turn in range(3)])
        daemon.wait_for(lambda now: now["alarms"], "the alarm")
        broker.publish(topic, [command("ack", age=HOUR), command("rebaseline"), ack := command("ack"), ack])
        broker.publish("bridge/logger", [last := {"time": iso(START + 3 * MINUTE), "y": 25}])
        status = daemon.wait_for(lambda now: now["channels"]["y"]["last_reading"] == last["time"], "the commands")
        wait_until(lambda: len(listener.heard) == 5 * is_on, "the replies", 20)
    assert [json.loads(message.payload)["done"] for message in listener.heard] == [
        False,
        False,
        False,
        True,
        False,
    ] * is_on
    assert status["alarms"][0]["state"] == ("acknowledged" if is_on else "raised")


def test_the_example_access_rules_let_only_the_duty_user_command(tmp_path):
    required("mosquitto")
    rules = shutil.copy(Path(__file__).parents[2] / "config/mosquitto/access.acl", tmp_path)
    with Broker(tmp_path / "broker", f"allow_anonymous true\nacl_file {rules}") as broker:

        def command_as(user):
            settings = MqttSection(port=broker.port, username=user, topics=("nothing",))
            with closing(Connection(settings, user)) as connection:
                connection.wait_for()
                connection.wait_for(connection.publish("deformon/bridge/command", "{}"))

        command_as("duty")
        with pytest.raises(UnavailableError, match="refused a message"):
            command_as("logger")


def test_a_broker_that_grants_less_or_loses_the_session_is_told(tmp_path):
    required("mosquitto")
    with Broker(tmp_path / "broker", "allow_anonymous true\nmax_inflight_messages 1", settings="") as broker:
        site = site_file(tmp_path, broker.port, channel=LIMITED)
        with Daemon(site) as daemon:
            daemon.wait_online(broker)
            broker.publish("bridge/logger", [{"time": START + turn * MINUTE, "y": 20 + 9 * turn} for turn in range(9)])
            assert daemon.wait_for(lambda now: now["alarms"] and not now["outbox"], "the alarms", 30)["warnings"] == []
            broker.stop()
            broker.start()
            assert (
                "had lost the daemon's session"
                in daemon.wait_for(lambda now: now["warnings"], "a warning", 30)["warnings"][0]
            )
    with Broker(tmp_path / "plain", "allow_anonymous true\nmax_qos 0") as broker:
        site = site_file(tmp_path, broker.port, 'version = "3.1.1"', channel=LIMITED)
        assert "allows QoS 1" in deformon("check", site, expect=1).out
        with closing(Connection(load_site(site).mqtt, "without-a-will")) as connection:
            connection.wait_for()
            assert "grants only QoS 0" in connection.shortfalls["qos"]


@pytest.mark.parametrize(
    ("people", "told"),
    [
        ({"duty": {}, "chief": {"after": "1h"}, "owner": {"least_level": "red"}}, ["duty"]),
        ({"chief": {"after": "1h"}, "owner": {"least_level": "red"}}, ["chief", "owner"]),
    ],
)
def test_someone_always_hears_of_the_daemons_own_problems(people, told):
    sections = [NotifySection(name=name, url_env="A", **keys) for name, keys in people.items()]
    assert [section.name for section in told_of_problems(sections)] == told
