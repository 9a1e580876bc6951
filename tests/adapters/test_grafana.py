import json
import re
import shutil
import subprocess
from pathlib import Path

from adapters.influx.lines import tag_value
from scripts.servers import Daemon, wait_until
from tests.adapters.commands import CHANNEL, deformon
from tests.adapters.live_site import messages, site_file
from tests.conftest import required

SCHEMA = Path(__file__).parent / "grafana_schema"
SITE, NAME = "St John's $bridge", "pier 2/east (tip)"


def provisioned(site, folder, *options):
    deformon("grafana", site, "--out", folder, *options)
    return {f"{file.parent.name}/{file.name}": json.loads(file.read_text()) for file in folder.rglob("*.*")}


def queries_in(node):
    if isinstance(node, dict) and isinstance(node.get("query"), str):
        yield node["query"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from queries_in(child)


def test_every_query_returns_its_rows_from_a_real_influxdb(broker, influx, database, tmp_path):
    rest = f'[influx]\nurl = "{influx.url}"\ndatabase = "{database}"'
    staged = 'stages.jacking.expected = 0.5\n[[stage]]\nname = "jacking"\nfrom = 2025-03-25\n'
    site = site_file(tmp_path, broker.port, rest=rest, name=SITE, channel=CHANNEL.replace("tip", NAME) + staged)
    with Daemon(site) as daemon:
        daemon.wait_online(broker)
        readings = messages(tmp_path)
        broker.publish("bridge/logger", readings)
        last = readings[-1]["time"]
        daemon.wait_for(lambda now: now["channels"].get(NAME, {}).get("last_reading") == last, "the last reading")
        # A reading that has been taken may still wait for a refit, with nothing in the outbox meanwhile.
        wait_until(lambda: influx.query(f"SELECT * FROM deformation WHERE time = '{last}'", database), "the last point")
        daemon.wait_for(lambda now: now["alarms"] and not now["outbox"], "the alarm")
        wait_until(lambda: influx.query("SELECT * FROM channel_state WHERE movement = 1", database), "the state")
    found = {}
    for query in set(queries_in(provisioned(site, tmp_path / "grafana"))):
        recent = re.search("channel_state|heartbeat", query)
        text = query.replace(
            "$timeFilter", "time > now() - 5m" if recent else "time >= '2025-03-21' AND time < '2025-04-10'"
        )
        text = text.replace("$__interval", "1d").replace(
            "${channel:regex}", re.escape(tag_value(NAME)).replace("/", r"\/").replace("\\ ", " ")
        )
        found[query] = rows = influx.query(text, database)
        assert rows, text
        assert all(value is not None for row in rows for value in row.values()), text

    def rows_of(part):
        (rows,) = [rows for query, rows in found.items() if part in query]
        return rows

    assert len(found) == 20
    assert [row["value"] for row in rows_of("SHOW TAG VALUES")] == [NAME]
    assert [(row["state"], row["level"]) for row in rows_of('last("state")')] == [("alarm", 1)]
    assert (
        rows_of('last("movement")')[-1]["last"],
        rows_of('last("blind")')[-1]["last"],
        rows_of('last("problems")')[0]["last"],
    ) == (1, 0, 0)
    assert [round(row["median"] / 6) for row in rows_of('median("departure")')] == [0] * 10 + [1] * 10
    assert (round(rows_of('median("movement")')[-1]["movement"] / 6), rows_of('last("designed")')[-1]["designed"]) == (
        1,
        0.5,
    )
    assert all(row["lower"] < row["predicted"] < row["upper"] for row in rows_of('mean("predicted")'))
    assert len(rows_of('FROM "driver"')) == 40
    assert "moved +" in rows_of("LIMIT 200")[0]["message"]


def test_the_provisioning_holds_no_secret_and_only_a_dead_daemon_alerts_on_no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    site = site_file(
        tmp_path,
        rest='[influx]\nurl = "http://127.0.0.1:8086"\nbucket = "b"\norg = "o"\ntoken_env = "TOKEN"',
        name=SITE,
    )
    files = {name.split("/")[0]: content for name, content in provisioned(site, tmp_path / "grafana").items()}
    (source,), rules = files["datasources"]["datasources"], files["alerting"]["groups"][0]["rules"]
    assert (source["name"], "hunter2" in json.dumps(files)) == ("deformon St John's $$bridge", False)
    for key in ("noDataState", "execErrState"):
        assert [rule[key] for rule in rules] == ["KeepLast", "KeepLast", "Alerting", "KeepLast"]
    assert {rule["data"][0]["datasourceUid"] for rule in rules} == {source["uid"]}
    assert not any("${" in query for query in queries_in(rules))


def test_a_contact_point_that_grafana_may_lack_is_refused(tmp_path):
    site = site_file(tmp_path, rest='[influx]\nurl = "http://127.0.0.1:8086"\ndatabase = "d"')
    (tmp_path / "alerting").mkdir()
    (tmp_path / "alerting/own.yml").write_text("apiVersion: 1\ncontactPoints:\n  - name: duty\n")
    assert 'Did you mean "duty"' in deformon("grafana", site, "--out", tmp_path, "--contact", "dutty", expect=2).err
    assert not (tmp_path / "dashboards").exists()
    deformon("grafana", site, "--out", tmp_path, "--contact", "duty")
    assert '"receiver": "duty"' in next(tmp_path.glob("alerting/deformon-*")).read_text()


def test_the_rules_reach_a_contact_and_grafana_has_the_authority_and_the_folder(tmp_path):
    (tmp_path / "ca.pem").write_text("an authority")
    site = site_file(tmp_path, rest='[influx]\nurl = "https://127.0.0.1:8086"\ndatabase = "d"\nca_file = "ca.pem"')
    files = provisioned(site, tmp_path / "grafana", "--contact", "duty@example.org")
    files = {name.split("/")[0]: content for name, content in files.items()}
    (point,), (provider,) = files["alerting"]["contactPoints"], files["dashboards"]["providers"]
    assert {rule["notification_settings"]["receiver"] for rule in files["alerting"]["groups"][0]["rules"]} == {
        point["name"]
    }
    assert point["receivers"][0]["settings"]["addresses"] == "duty@example.org"
    assert files["datasources"]["datasources"][0]["secureJsonData"]["tlsCACert"] == "an authority"
    assert json.loads(Path(provider["options"]["path"], "overview.json").read_text())["time"]["from"] == "now-2d"


def test_the_dashboards_pass_grafanas_own_schema(tmp_path):
    shutil.copy(SCHEMA / "package.json", tmp_path)
    subprocess.run(
        [required("npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    site = site_file(tmp_path, rest='[influx]\nurl = "http://127.0.0.1:8086"\ndatabase = "d"')
    dashboards = [
        content for name, content in provisioned(site, tmp_path / "grafana").items() if name.endswith(".json")
    ]

    def compiled(dashboards):
        (tmp_path / "check.ts").write_text(
            f"{(SCHEMA / 'types.ts').read_text()}\nconst all: Checked[] = {json.dumps(dashboards)};"
        )
        command = [
            "node_modules/.bin/tsc",
            "--noEmit",
            "--strict",
            "--skipLibCheck",
            "--moduleResolution",
            "node",
            "check.ts",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert (len(dashboards), compiled(dashboards)) == (2, "")
    dashboards[0]["panels"][0]["gridPos"]["w"] = "wide"
    assert "error TS" in compiled(dashboards)
