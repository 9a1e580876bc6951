"""What pagers, mail servers, disks and other people's software really do."""

import json
import shutil
import smtplib
import sqlite3
from contextlib import closing
from threading import Event
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from adapters.daemon.opening import open_engine, wait_for_room
from adapters.errors import InputError
from adapters.notify.delivery import deliver
from adapters.notify.notices import NOT_TO_ALL, by_incident, compose
from adapters.site import load_site
from adapters.store import database as store
from adapters.store import lock
from tests.adapters.commands import deformon
from tests.adapters.live_site import site_file
from tests.adapters.stand_in import StandIn


def notice(name, change, level="yellow"):
    known = {"class": "movement", "message": f"bridge: {'moved ' * 40}", "acknowledged_by": "Ada"}
    return known | {"id": name, "incident": name, "change": change, "level": level}


@pytest.fixture
def posted(monkeypatch):
    """A pager's address is fixed, so no request is let out."""
    requests = []

    def post(url, data, **_):
        requests.append((url, json.loads(data)))
        content = json.dumps({"requestId": f"request-{len(requests)}"}).encode()
        return SimpleNamespace(status_code=202 if "victorops" not in url else 200, content=content, headers={})

    monkeypatch.setattr("requests.post", post)
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    return requests


def page(address, folder, *notices):
    incidents = {name: compose("s", members) for name, members in by_incident(notices).items()}
    assert deliver(address, compose("s", notices), incidents, str(folder)) == 0


def tell_a_story(address, folder):
    page(address, folder, notice("a-1", "raised", "red"), notice("b-1", "raised"))
    page(address, folder, notice("a-1", "unacknowledged", "red"))
    page(address, folder, notice("a-1", "acknowledged", "red"))
    page(address, folder, notice("b-1", "cleared"))


def test_on_splunk_a_cleared_yellow_closes_only_itself(posted, tmp_path):
    tell_a_story("splunk://route@key", tmp_path)
    red, yellow = (body["entity_id"] for _, body in posted[:2])
    assert [(body["entity_id"], body["message_type"]) for _, body in posted[2:]] == [
        (red, "CRITICAL"),
        (red, "ACKNOWLEDGEMENT"),
        (yellow, "RECOVERY"),
    ]
    assert red != yellow


def test_on_pagerduty_a_repeat_opens_no_further_incident(posted, tmp_path):
    tell_a_story("pagerduty://integration@key", tmp_path)
    red, yellow = (body["dedup_key"] for _, body in posted[:2])
    assert [(body["dedup_key"], body["event_action"]) for _, body in posted[2:]] == [
        (red, "trigger"),
        (yellow, "resolve"),
    ]
    assert red != yellow


@pytest.mark.parametrize("address", ["opsgenie://key?entity=bridge", "jira://key"])
def test_opsgenie_and_jira_close_the_alert_that_an_earlier_process_opened(posted, tmp_path, address):
    tell_a_story(address, tmp_path)
    assert posted[0][1]["alias"] == posted[2][1]["alias"] != posted[1][1]["alias"]
    assert [url.split("/")[-2:] for url, _ in posted[3:]] == [["request-3", "acknowledge"], ["request-2", "close"]]


def test_an_sms_has_the_alarms_id():
    title, body, _ = compose("north-bridge", [notice("pier-2-tilt-movement-1", "raised", "red")])
    assert "pier-2-tilt-movement-1, red" in f"{title}\r\n{body}"[:160]


def test_one_dead_mail_address_costs_the_others_no_copy_and_is_named(monkeypatch, capsys):
    def sendmail(_, recipients, __):
        if "dead@example.org" in recipients:
            raise smtplib.SMTPRecipientsRefused({})
        taken.extend(recipients)
        return {}

    taken = []
    monkeypatch.setattr("smtplib.SMTP", lambda *_, **__: Mock(sendmail=sendmail))
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    address = "mailto://127.0.0.1:9?from=d@example.org&to=a@example.org,b@example.org,dead@example.org"
    assert deliver(address, compose("s", [notice("a-1", "raised")]), {}, None) == NOT_TO_ALL
    assert (taken, capsys.readouterr().out) == (["a@example.org", "b@example.org"], "3\n")


def test_a_start_on_a_full_disk_tells_people_once_and_waits_for_room(tmp_path, monkeypatch):
    site, free = load_site(site_file(tmp_path, rest='[[notify]]\nurl_env = "CHAT"')), iter([0, 0, 0, 10**9])
    site.site.state_dir.mkdir()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    monkeypatch.setattr("adapters.daemon.opening._RETRY", 0)
    with StandIn(lambda _: (200, {})) as chat:
        monkeypatch.setenv("CHAT", f"json://{chat.address}")
        wait_for_room(site, Event())
    assert ["is full" in text for text in chat.accepted] == [True]
    assert next(free, None) is None


def test_a_store_is_refused_on_a_network_folder_or_under_an_old_sqlite(tmp_path, monkeypatch):
    site = site_file(tmp_path)
    (tmp_path / "mounts").write_text(f"a / ext4 rw 0 0\nb {tmp_path} nfs4 rw 0 0\nc {tmp_path}/other ext4 rw 0 0\n")
    monkeypatch.setattr(lock, "_MOUNTS", tmp_path / "mounts")
    assert "is on a network (nfs4)" in deformon("check", site, expect=2).out
    lock.require_fit_place(tmp_path / "other/state")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs SQLite 3\.35"), open_engine(load_site(site)):
        pass


def test_only_the_stores_writer_checkpoints(tmp_path):
    site = load_site(site_file(tmp_path))
    with open_engine(site) as engine, closing(store.connect(site.site.state_dir, write=True)) as other:
        assert [
            bool(database.execute("PRAGMA wal_autocheckpoint").fetchone()[0]) for database in (engine.database, other)
        ] == [
            True,
            False,
        ]
