import json
import time
from contextlib import nullcontext
from unittest import mock

import pytest

from adapters.errors import UnavailableError
from adapters.influx.lines import Lines, tag_value
from adapters.influx.writer import Writer
from adapters.site import InfluxSection
from monitor import Alarm, AlarmChange, Flag, Predictions
from monitor.readings import as_series
from scripts.servers import Influx, free_port
from tests.adapters.commands import CHANNEL, campaign, deformon
from tests.adapters.stand_in import StandIn
from tests.conftest import required

LINES = [f"m value={number} {number}" for number in range(1, 41)]


def stored(influx, database, **credentials):
    return [row["value"] for row in influx.query("SELECT value FROM m", database, **credentials)]


@pytest.mark.parametrize(
    "name", ["pier 2, east", 'the "tip"', "a=b", "a\\b", "end\\", "a\\ b\\,c\\\\=", "two\nlines\r", "'; DROP", "µ°"]
)
def test_any_name_stays_text_and_two_alarms_at_one_instant_both_survive(influx, database, name):
    alarm = Alarm(name, name, "movement", "step", "red", "raised", 5, 5, f'{name} \\ "moved"', 1, None)
    rows = Predictions.unjudged(name, as_series([5], {"x": 2.0})["x"], Flag.LEARNING)
    lines = list(Lines(name).of([rows, AlarmChange(5, "raised", True, alarm), AlarmChange(5, "revised", False, alarm)]))
    assert Writer(InfluxSection(url=influx.url, database=database)).write(lines) == []
    (point,), changes = (
        influx.query(f"SELECT * FROM {measurement}", database) for measurement in ("deformation", "alarm")
    )
    assert (point["site"], point["channel"], point["observed"]) == (tag_value(name), tag_value(name), 2)
    assert [change["message"].split() for change in changes] == [alarm.message.split()] * 2


def test_400_sets_aside_only_the_bad_lines(influx, database):
    bad = ["m value= 99", 'm value="text" 98']
    rejected = Writer(InfluxSection(url=influx.url, database=database)).write([*LINES[:9], bad[0], *LINES[9:], bad[1]])
    assert ([line for line, _ in rejected], stored(influx, database)) == (bad, list(range(1, 41)))


def test_404_and_no_server_keep_the_data(influx):
    with pytest.raises(UnavailableError, match=r"404.*Create the database"):
        Writer(InfluxSection(url=influx.url, database="none")).write(LINES)
    with pytest.raises(UnavailableError, match="cannot be reached"):
        Writer(InfluxSection(url=f"http://127.0.0.1:{free_port()}", database="none")).write(LINES)


def test_401_keeps_the_data_and_413_splits_it(tmp_path, monkeypatch):
    required("influxd")
    with Influx(tmp_path, "auth-enabled = true\nmax-body-size = 120") as influx:
        influx.query("CREATE USER me WITH PASSWORD 'right' WITH ALL PRIVILEGES")
        influx.query("CREATE DATABASE d", u="me", p="right")
        settings = InfluxSection(url=influx.url, database="d", username="me", password_env="SECRET")
        monkeypatch.setenv("SECRET", "wrong")
        with pytest.raises(UnavailableError, match=r"401.*Check the username"):
            Writer(settings).write(LINES)
        monkeypatch.setenv("SECRET", "right")
        assert (Writer(settings).write(LINES), stored(influx, "d", u="me", p="right")) == ([], list(range(1, 41)))


def test_the_2x_api_and_its_422(monkeypatch):
    monkeypatch.setenv("SECRET", "token")
    with StandIn(
        lambda text: (422, {"body": "partial write: field type conflict"}) if "=7 " in text else (204, {})
    ) as server:
        writer = Writer(InfluxSection(url=f"http://{server.address}", bucket="a b", org="us", token_env="SECRET"))
        assert [line for line, _ in writer.write(LINES)] == ["m value=7 7"]
    path, headers, _, _ = server.requests[0]
    assert (path, headers["Authorization"]) == ("/api/v2/write?org=us&bucket=a+b&precision=ns", "Token token")
    assert "\n".join(server.accepted).split("\n") == LINES[:6] + LINES[7:]


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (429, {"Retry-After": "7"}, 7),
        (503, {"Retry-After": "30"}, 30),
        (500, {}, 0),
        (200, {"Content-Type": "text/html", "body": "<html>InfluxDB</html>"}, 0),
        (422, {"body": '{"error": "Adding a new database would exceed limit of 5 databases"}'}, 0),
        (400, {"Content-Type": "text/html"}, 0),
    ],
)
def test_overload_and_a_proxys_errors_keep_the_data(status, headers, pause):
    with StandIn(lambda _: (status, headers)) as server, pytest.raises(UnavailableError, match=str(status)) as caught:
        Writer(InfluxSection(url=f"http://{server.address}", database="d")).write(LINES)
    assert (caught.value.retry_after, len(server.requests)) == (pause, 1)


@pytest.mark.parametrize(
    ("error", "is_of_the_line"),
    [
        ("partial write of line protocol occurred", True),
        ("parsing failed for write_lp endpoint", True),
        ("write buffer error: wal op limit reached", False),
    ],
)
def test_influxdb_3_is_believed_only_where_it_speaks_of_the_lines(error, is_of_the_line):
    refusal = 400, {"Content-Type": "", "body": json.dumps({"error": error})}
    with StandIn(lambda text: refusal if "=7 " in text else (204, {})) as server:
        writer = Writer(InfluxSection(url=f"http://{server.address}", bucket="b", org="o"))
        with nullcontext() if is_of_the_line else pytest.raises(UnavailableError, match="wal op"):
            assert [line for line, _ in writer.write(LINES)] == ["m value=7 7"]


def test_points_past_retention_cost_one_request(influx):
    influx.query("CREATE DATABASE brief WITH DURATION 1d")
    writer = Writer(InfluxSection(url=influx.url, database="brief"))
    with mock.patch.object(writer, "_post", wraps=writer._post) as post:
        rejected = writer.write([f"m value=0 {time.time_ns()}", *LINES])
    assert ([line for line, _ in rejected], post.call_count, stored(influx, "brief")) == (LINES, 1, [0])


def test_a_replay_writes_under_its_own_run(influx, database, tmp_path):
    (tmp_path / "site.toml").write_text(
        f'[site]\nname = "b"\n{CHANNEL}[influx]\nurl = "{influx.url}"\ndatabase = "{database}"'
    )
    deformon(
        "replay",
        campaign(tmp_path / "a.csv"),
        "--config",
        tmp_path / "site.toml",
        "--out",
        tmp_path,
        "--influx",
        "trial",
    )
    (row,) = influx.query(
        "SELECT count(observed) AS seen, count(predicted) AS judged FROM deformation GROUP BY run", database
    )
    assert (row["run"], row["seen"], row["judged"]) == ("trial", 960, 480)
    assert influx.query("SELECT count(value) FROM driver", database)[0]["count"] == 1920
