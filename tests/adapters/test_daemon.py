"""The daemon as a process, against a real Mosquitto and InfluxDB."""

import json
import os
import resource
import signal
import socket
import subprocess
from contextlib import closing
from threading import Timer

import pandas as pd
import pytest
import trustme

from adapters.mqtt.client import Connection
from adapters.site import MqttSection, load_site
from adapters.store import database as store
from scripts import faults
from scripts.servers import DEFORMON, Broker, Daemon, free_port, program, wait_until
from tests.adapters.commands import CHANNEL, deformon
from tests.adapters.live_site import has_read, messages, site_file
from tests.adapters.stand_in import StandIn
from tests.conftest import required


def has_heard(listener, words):
    return any(words in message.payload for message in listener.heard)


def test_readings_in_and_predictions_statistics_and_an_alarm_out(broker, influx, database, tmp_path):
    rows, listener = messages(tmp_path), broker.client("deformon/#")
    site = site_file(tmp_path, broker.port, rest=f'[influx]\nurl = "{influx.url}"\ndatabase = "{database}"')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{database}")
        with Daemon(site, env=os.environ | {"NOTIFY_SOCKET": f"@{database}"}) as daemon:
            daemon.wait_online(broker)
            assert (systemd.recv(99), systemd.recv(99)[:10]) == (b"READY=1", b"WATCHDOG=1")
            broker.publish("bridge/logger", rows)
            daemon.wait_for(lambda now: now["alarms"] and not now["outbox"], "the alarm")
            assert (
                "another deformon is running"
                in subprocess.run([*DEFORMON, "run", site], capture_output=True, text=True).stderr
            )
            assert daemon.stop() == 0
    deformon("replay", tmp_path / "readings.csv", "--config", site, "--out", tmp_path, "--no-report")
    points = influx.query(
        "SELECT * FROM deformation WHERE site = 'bridge' AND channel = 'tip' AND run = 'live'", database
    )
    assert [point["predicted"] for point in points[480:]] == pytest.approx(
        pd.read_csv(tmp_path / "predictions.csv").predicted[480:].tolist()
    )
    assert influx.query("SELECT * FROM compatibility", database)[0]["dof"] == 30  # contrasts of 50 readings
    alarm = influx.query("SELECT * FROM alarm", database)[0]
    assert (alarm["class"], alarm["state"], alarm["size"]) == ("movement", "raised", pytest.approx(6, rel=0.25))
    told = [json.loads(message.payload) for message in listener.heard]
    assert (told[0]["state"], told[1]["id"], told[-1]["state"]) == ("online", "tip-movement-1", "stopped")


def test_formulas_and_a_group_run_live_and_survive_a_kill_as_one_incident(broker, influx, database, tmp_path):
    rows, names = messages(tmp_path), ("a", "b", "c")
    channels = "".join(
        f"{CHANNEL.replace('tip', name).replace('deflection', name)}[signal.{name}]\n"
        f'formula = "deflection + 0.2 * sin({100 + turn} * t_top)"\n'
        for turn, name in enumerate(names)
    )
    rest = f'[[group]]\nname = "all"\nchannels = {list(names)}\n[influx]\nurl = "{influx.url}"\ndatabase = "{database}"'
    site = site_file(tmp_path, broker.port, rest=rest, channel=channels)
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/logger", rows[:600])
        daemon.wait_for(lambda now: now["channels"].get("all", {}).get("state") == "healthy", "the group's baseline")
        daemon.stop(signal.SIGKILL)
        broker.publish("bridge/logger", rows[600:])
        status = daemon.start().wait_for(lambda now: len(now["alarms"]) == 4 and not now["outbox"], "the alarms")
        (incident,) = {alarm["incident"] for alarm in status["alarms"]}
        assert f"Incident {incident}, with one likely cause" in deformon("status", site).out
        assert "4 alarms acknowledged" in deformon("ack", site, incident).out
        deformon("report", site, "--out", tmp_path / "now.html")
        deformon("export", site, "--out", tmp_path / "journal.jsonl")
    raw = influx.query("SELECT value FROM driver WHERE signal = 'deflection' LIMIT 5", database)
    assert [point["value"] for point in raw] == [row["deflection"] for row in rows[:5]]
    deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path / "again", "--no-report")
    assert pd.read_csv(tmp_path / "again/alarms.csv").incident.tolist() == [incident] * 4


def judged_until(site):
    with closing(store.connect(load_site(site).site.state_dir, write=False)) as database:
        lasts = database.execute("SELECT last FROM predictions UNION SELECT last FROM recent_predictions")
        return max(lasts)[0]


def test_operators_act_while_it_runs_and_the_export_replays_to_the_same_history(broker, tmp_path):
    rows, site = messages(tmp_path), site_file(tmp_path, broker.port, 'version = "3.1.1"')
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        for name in ("deflection", "t_bottom", "t_top"):
            broker.publish(f"bridge/{name}", [[{"time": row["time"], name: row[name]} for row in rows[:800]]])
        daemon.wait_for(lambda now: now["alarms"], "the alarm")
        assert 'Did you mean "tip"' in deformon("ack", site, "tap", expect=2).err
        assert "1 alarm acknowledged" in deformon("ack", site, "tip-movement-1", "--by", "the owner").out
        assert "red stays armed" in deformon("shelve", site, "tip", "--for", "1h", "--reason", "works").out
        assert "tip-movement-1 (yellow, shelved" in deformon("status", site).out
        assert "accepted" in deformon("rebaseline", site, "tip", "--reason", "jacked").out
        listener = broker.client("deformon/bridge/status")
        daemon.stop(signal.SIGKILL)
        wait_until(lambda: has_heard(listener, b"lost"), "the last will")
        assert "NOT running" in deformon("status", site).out
        assert "Recorded" in deformon("rezero", site, "tip", "--reason", "new gauge", "--at", rows[800]["time"]).out
        broker.publish("bridge/logger", [row | {"deflection": row["deflection"] + 50} for row in rows[800:]])
        status = daemon.start().wait_for(has_read(rows[-1]), "the rest")
        wait_until(lambda: judged_until(site) == pd.Timestamp(rows[-1]["time"]).value, "the last refit")
        assert (status["alarms"], status["channels"]["tip"]["state"]) == ([], "healthy")
        deformon("export", site, "--out", tmp_path / "journal.jsonl")
        deformon("report", site, "--out", tmp_path / "now.html")
        past = deformon(
            "report", site, "--out", tmp_path / "past.html", "--from", "2025-03-25", "--until", "2025-04-02"
        ).out
    assert "Unusual movement stands" in past
    deformon("replay", tmp_path / "journal.jsonl", "--out", tmp_path / "again")
    actions = json.loads((tmp_path / "again/summary.json").read_text())["actions"]
    assert [action["kind"] for action in actions] == ["rezero", "ack", "shelve", "rebaseline"]
    assert (actions[3]["accepted"], actions[0]["forgiven"]) == (
        status["channels"]["tip"]["accepted"],
        pytest.approx(50, abs=1.5),
    )
    plots = [
        page.read_text().split('type="application/json" data-channel')[1].split("</script>")[0]
        for page in (tmp_path / "now.html", tmp_path / "again/report.html")
    ]
    assert plots[0] == plots[1]


def test_garbage_duplicates_and_retained_messages_are_counted_and_block_nothing(broker, tmp_path):
    rows, site = messages(tmp_path), site_file(tmp_path, broker.port)
    broker.publish("bridge/old", [rows[100]], retain=True)
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/noise", [b"\xff" * 2**21, *[b"{oops"] * 1500, {"other": 1}])
        broker.publish(
            "bridge/logger", [rows[0], rows[0], rows[1] | {"time": 0}, rows[1] | {"time": "2150-01-01"}, rows[1]]
        )
        status = daemon.wait_for(has_read(rows[1]), "the good readings")
        assert daemon.stop() == 0
    assert status["counters"] == {
        "messages": 1508,
        "retained": 1,
        "garbage": 1501,
        "unused": 1,
        "duplicates": 3,
        "readings": 12,
    }
    assert status["readings_set_aside"] == {"stamped before 1980": 3, "stamped in the future": 3}
    assert len(daemon.log.read_text().splitlines()) < 6
    assert status["store_mb"] < 1


def test_sinks_that_are_down_stall_nothing_and_get_everything_later_grouped(broker, tmp_path):
    rows, up = messages(tmp_path), []
    with StandIn(lambda _: (200 if up else 503, {})) as chat, StandIn(lambda _: (204 if up else 503, {})) as database:
        sinks = f'[influx]\nurl = "http://{database.address}"\ndatabase = "d"\n'
        sinks += '[[notify]]\nurl_env = "CHAT"\ngroup_for = "1s"'
        channels = "".join(
            f'[[channel]]\nname = "{name}"\nresponse = "deflection"\nlimits.value.red = 40\n'
            for name in ("tip", "b", "c")
        )
        site = site_file(tmp_path, broker.port, rest=sinks, channel=channels)
        with Daemon(site, env=os.environ | {"CHAT": f"json://me:hunter2@{chat.address}"}) as daemon:
            daemon.wait_online(broker)
            broker.publish("bridge/logger", [row | {"deflection": 50 + number} for number, row in enumerate(rows[:10])])
            daemon.wait_for(
                lambda now: len(now["alarms"]) == 3 and len(now["problems"]) == 2, "alarms, with both sinks down"
            )
            daemon.stop(signal.SIGKILL)
            up.append(True)
            daemon.start().wait_for(lambda now: not now["outbox"], "delivery")
    (notice,) = map(json.loads, chat.accepted)
    assert notice["title"] == "bridge: red movement alarm raised"
    assert notice["message"].endswith("With the same likely cause, as incident b-limit-1: tip, c.")
    assert "\n".join(database.accepted).count("deformation,") == 30
    assert not any(b"hunter2" in file.read_bytes() for file in (daemon.log, *tmp_path.glob("state/*")))


def test_on_a_full_disk_it_stops_acknowledging_says_so_and_recovers(broker, tmp_path):
    rows, site, listener = messages(tmp_path), site_file(tmp_path, broker.port), broker.client("deformon/bridge/status")
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        broker.publish("bridge/logger", rows[:100])
        daemon.wait_for(has_read(rows[99]), "the first readings")
        # No file of the daemon's may grow, which is how a full disk looks to it.
        size = (tmp_path / "state/deformon.sqlite-wal").stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        broker.publish("bridge/logger", rows[100:])
        wait_until(lambda: has_heard(listener, b"cannot store"), "the complaint")
        assert "is the disk full?" in daemon.log.read_text()
        assert daemon.status()["counters"]["readings"] < 3 * len(rows)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        status = daemon.wait_for(lambda now: has_read(rows[-1])(now) and now["alarms"], "recovery")
    assert (status["counters"]["readings"], status["problems"]) == (3 * len(rows), [])


def test_tls_with_a_client_certificate_and_a_password(tmp_path, monkeypatch):
    required("mosquitto")
    authority, stranger = trustme.CA(), trustme.CA()
    for name, pem in {
        "right.pem": authority.cert_pem,
        "wrong.pem": stranger.cert_pem,
        "server.pem": authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem,
        "client.pem": authority.issue_cert("gateway.test").private_key_and_cert_chain_pem,
    }.items():
        pem.write_to_path(tmp_path / name)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "passwords", "me", "right"], check=True)
    files = {"cafile": "right.pem", "certfile": "server.pem", "keyfile": "server.pem", "password_file": "passwords"}
    with Broker(
        tmp_path / "broker",
        "".join(f"{key} {tmp_path / file}\n" for key, file in files.items()) + "require_certificate true",
    ) as broker:

        def site(ca="right.pem", password="right", certificate='cert_file = "client.pem"'):
            monkeypatch.setenv("SECRET", password)
            return site_file(
                tmp_path, broker.port, f'ca_file = "{ca}"\n{certificate}\nusername = "me"\npassword_env = "SECRET"'
            )

        assert "certificate verify failed" in deformon("check", site(ca="wrong.pem"), expect=1).out
        assert "Not authorized" in deformon("check", site(password="wrong"), expect=1).out
        assert "FAILED mqtt" in deformon("check", site(certificate=""), expect=1).out
        assert "ok     mqtt" in deformon("check", site()).out
        with Daemon(site(ca="wrong.pem")) as daemon:
            assert (
                "certificate verify failed" in daemon.wait_for(lambda now: now["problems"], "the cause")["problems"][0]
            )
            (tmp_path / "wrong.pem").write_bytes((tmp_path / "right.pem").read_bytes())
            daemon.wait_for(lambda now: not now["problems"], "a connection")
            deformon("simulate", "--mqtt", site(), "--length", "10d")
            daemon.wait_for(lambda now: now["counters"].get("readings") == 720, "the readings")


def test_an_alarm_that_the_broker_refuses_is_kept_and_an_old_subscription_is_ignored(tmp_path):
    required("mosquitto")
    (tmp_path / "rules").write_text(
        "".join(f"topic readwrite {topic}\n" for topic in ("bridge/#", "old/#", "deformon/+/status"))
    )
    rows, channel = (
        messages(tmp_path),
        '[[channel]]\nname = "tip"\nresponse = "deflection"\nlimits.value.red = [90, 99]',
    )
    with Broker(tmp_path / "broker", f"allow_anonymous true\nacl_file {tmp_path / 'rules'}") as broker:
        site = site_file(tmp_path, broker.port, channel=channel)
        site.write_text(site.read_text().replace("bridge/#", "old/#"))
        with Daemon(site) as daemon:
            daemon.wait_online(broker).stop()
            site_file(tmp_path, broker.port, channel=channel)
            daemon.start().wait_online(broker)
            broker.publish("old/logger", rows[5:9])
            broker.publish("bridge/logger", rows[:5])
            status = daemon.wait_for(lambda now: now["problems"], "the refusal")
        assert "Let this user write" in deformon("check", site, "--test-alarm", expect=1).out
    assert "refuses alarms" in status["problems"][0]
    assert (status["outbox"], status["counters"]["readings"]) == ({"mqtt": 1}, 5)


def test_check_tries_every_connection_and_sends_a_test_alarm(broker, influx, database, tmp_path, monkeypatch):
    listener = broker.client("deformon/+/alarm")
    with StandIn(lambda _: (200, {})) as chat:
        monkeypatch.setenv("CHAT", f"json://{chat.address}")
        rest = f'[influx]\nurl = "{influx.url}"\ndatabase = "{database}"\n[[notify]]\nurl_env = "CHAT"'
        assert (
            deformon("check", site_file(tmp_path, broker.port, rest=rest, name="a/b #1"), "--test-alarm").out.count(
                "ok  "
            )
            == 5
        )
    assert "this is a test" in chat.accepted[0]
    assert wait_until(lambda: listener.heard, "the test alarm")[0].topic == "deformon/a%2Fb %231/alarm"
    assert (
        "none with deflection" in deformon("check", site_file(tmp_path, broker.port), "--listen", "0.2s", expect=1).out
    )
    monkeypatch.setenv("CHAT", "hunter2")
    out = deformon("check", site_file(tmp_path, free_port(), rest=rest.replace(database, "none")), expect=2).out
    assert (out.count("FAILED"), "hunter2" in out) == (3, False)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_kills_restarts_and_an_outage_lose_nothing(tmp_path, version):
    required("mosquitto")
    required("influxd")
    assert faults.run(tmp_path, 3000, kills=4, restarts=1, version=version)["points in InfluxDB"] == 3000


def test_leaving_amid_a_stream_of_messages_is_not_taken_for_a_crash(broker):
    listener = broker.client("status")
    connection = Connection(MqttSection(port=broker.port, topics=("stream",)), "leaver", ("status", "lost"))
    connection.wait_for()
    broker.publish("stream", [b"unread"] * 5)
    # The broker is held, so that it has something to write before it reads the farewell.
    broker.process.send_signal(signal.SIGSTOP)
    os.waitpid(broker.process.pid, os.WUNTRACED)
    connection.publish("status", "leaving")
    Timer(0.2, broker.process.send_signal, [signal.SIGCONT]).start()
    connection.close()
    broker.publish("status", [b"end"])
    wait_until(lambda: has_heard(listener, b"end"), "the last message")
    assert [message.payload for message in listener.heard] == [b"leaving", b"end"]
