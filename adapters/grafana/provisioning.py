"""The files for Grafana's provisioning folder. The YAML ones are written as JSON, which YAML includes."""

import hashlib
import json
from pathlib import Path

import yaml

from adapters.errors import InputError
from adapters.grafana.dashboards import Dashboards, Json, target
from adapters.grafana.queries import queries
from adapters.site import InfluxSection
from monitor.settings import nearest

SECRET = "DEFORMON_INFLUX_READ_SECRET"
_WINDOW = 300  # seconds: ten heartbeats
_RULES = (
    ("movement", "a channel has moved", "gt", 0, "0s", "A movement alarm stands. `deformon status` gives its size."),
    ("blind", "a channel cannot be judged", "gt", 0, "30m", "Its sensor or one of its drivers has failed."),
    ("dead", "the daemon is silent", "lt", 1, "2m", "No heartbeat has come, so the structure may be unwatched."),
    ("problem", "the daemon has a problem", "gt", 0, "10m", "`deformon status` on the gateway says which."),
)


def _plain(text: str) -> str:
    """Grafana would expand $NAME in a provisioning file."""
    return text.replace("$", "$$")


def _source(site: str, uid: str, influx: InfluxSection, url: str | None, user: str | None) -> Json:
    source: Json = {"name": _plain(f"deformon {site}"), "uid": uid, "type": "influxdb", "access": "proxy"}
    source |= {"url": _plain(url or influx.url), "jsonData": {"dbName": _plain(influx.database or influx.bucket or "")}}
    if influx.bucket:
        source["jsonData"]["httpHeaderName1"] = "Authorization"
        source["secureJsonData"] = {"httpHeaderValue1": f"Token ${SECRET}"}
    elif user or influx.username or influx.token_env or influx.token_file:
        source |= {"user": _plain(user or "grafana"), "secureJsonData": {"password": f"${SECRET}"}}
    if influx.ca_file:
        source["jsonData"]["tlsAuthWithCACert"] = True
        source.setdefault("secureJsonData", {})["tlsCACert"] = _plain(influx.ca_file.read_text("utf-8"))
    return source


def _rules(site: str, uid: str, source: Json, receiver: str | None) -> list[Json]:
    """Without data, only the dead daemon's rule alerts. The others neither resolve nor say that all has moved."""
    rules = []
    for name, title, comparison, limit, lasting, text in _RULES:
        threshold = {
            "type": "threshold",
            "expression": "B",
            "conditions": [{"evaluator": {"type": comparison, "params": [limit]}}],
        }
        models = {
            "A": target(queries(site)[f"{name} rule"], source, alias=""),
            "B": {"type": "reduce", "expression": "A", "reducer": "last", "settings": {"mode": "dropNN"}},
            "C": threshold,
        }
        data = [
            {
                "refId": key,
                "datasourceUid": uid if key == "A" else "__expr__",
                "relativeTimeRange": {"from": _WINDOW, "to": 0},
                "model": model | {"refId": key},
            }
            for key, model in models.items()
        ]
        rule: Json = {"uid": f"{uid}-{name}", "title": _plain(f"{site}: {title}"), "condition": "C", "data": data}
        unknown = "Alerting" if name == "dead" else "KeepLast"
        rule |= {"for": lasting, "noDataState": unknown, "execErrState": unknown, "annotations": {"summary": text}}
        rules.append(rule | ({"notification_settings": {"receiver": _plain(receiver)}} if receiver else {}))
    return rules


def _provisioned_contacts(folder: Path) -> set[str]:
    names = set()
    for path in (file for file in folder.glob("alerting/*") if file.suffix in (".yaml", ".yml", ".json")):
        try:
            names |= {point["name"] for point in (yaml.safe_load(path.read_bytes()) or {}).get("contactPoints") or ()}
        except (yaml.YAMLError, AttributeError, KeyError, TypeError):
            raise InputError(f"{path} is no provisioning that Grafana could read") from None
    return names


def write_provisioning(
    site: str, influx: InfluxSection, folder: Path, url: str | None, user: str | None, contact: str | None
) -> list[Path]:
    """Files are named after the site, so that many sites share one folder.

    `contact` is a contact point that the folder has or, with an @, mail addresses for a new one. The rules name it
    themselves, since a provisioned policy would replace all that Grafana has.
    """
    if contact and "@" not in contact and contact not in (known := _provisioned_contacts(folder)):
        raise InputError(
            f'--contact: no file in {folder / "alerting"} has the contact point "{contact}", and without it Grafana '
            f"would not start.{nearest(contact, sorted(known))} Export it there, or give mail addresses"
        )
    uid = f"deformon-{hashlib.sha256(site.encode()).hexdigest()[:10]}"
    source = {"type": "influxdb", "uid": uid}
    dashboards = Dashboards(site, uid, source)
    provider = {
        "name": uid,
        "folder": "Deformon",
        "type": "file",
        "options": {"path": _plain(str(folder.resolve() / "dashboards" / uid))},
    }
    mail = [{"uid": f"{uid}-mail", "type": "email", "settings": {"addresses": _plain(contact or "")}}]
    points = [{"orgId": 1, "name": uid, "receivers": mail}] if contact and "@" in contact else []
    rules = _rules(site, uid, source, uid if points else contact)
    group = {"orgId": 1, "name": uid, "folder": "Deformon", "interval": "1m", "rules": rules}
    files = {
        f"datasources/{uid}.yaml": {"apiVersion": 1, "datasources": [_source(site, uid, influx, url, user)]},
        f"dashboards/{uid}.yaml": {"apiVersion": 1, "providers": [provider]},
        f"dashboards/{uid}/overview.json": dashboards.overview(),
        f"dashboards/{uid}/channel.json": dashboards.channel(),
        f"alerting/{uid}.yaml": {"apiVersion": 1, "contactPoints": points, "groups": [group]},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return [folder / name for name in files]
