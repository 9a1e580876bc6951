"""The console's guards and actions, with a store that a test drives as a daemon would."""

import html
import io
import json
import re
import shutil
from unittest import mock

import pandas as pd
import pytest
from argon2 import PasswordHasher

from adapters.console.app import create_app
from adapters.console.sites import Sites
from adapters.console.users import Users
from adapters.daemon.requests import answer_requests
from monitor.times import DAY
from tests.adapters.commands import deformon
from tests.adapters.gateway import Gateway, channels, days
from tests.monitor.sites import Gauges, on

PASSWORD, SECRET = "correct horse", "hunter2-secret"
HOSTILE = "<script>alert(1)</script>/../&\"'"
PEOPLE = {"viewer": (), "operator": (), "engineer": (), "outsider": ("elsewhere",)}
RANKS = {"viewer": 1, "operator": 2, "engineer": 3}
AT, CHANNEL = "site=bridge", "site=bridge&channel=g0"
PERIOD = "from=2024-04-20&until=2024-04-22"
# Each route, with the least role that it needs.
GETS = {
    "/": "viewer",
    f"/site?{AT}": "viewer",
    f"/state?{AT}": "viewer",
    f"/alarm?{AT}&id=g0-movement-1": "viewer",
    f"/channel?{CHANNEL}": "viewer",
    f"/plot?{CHANNEL}&{PERIOD}": "viewer",
    f"/readings?{CHANNEL}": "viewer",
    f"/report?{AT}": "viewer",
    "/live.js": "viewer",
    "/plots.js": "viewer",
    "/plotly.js": "viewer",
    f"/enter?{AT}": "operator",
    f"/decide?{CHANNEL}&kind=rebaseline": "engineer",
    f"/decide?{CHANNEL}&kind=rezero": "engineer",
    f"/decide?{CHANNEL}&kind=exclude&{PERIOD}": "engineer",
    f"/decide?{AT}&kind=stage&stage=dig": "engineer",
}
POSTS = [
    *(("/act", {"kind": kind, "hours": 8}, "operator") for kind in ("ack", "shelve", "unshelve", "note")),
    *(("/act", {"kind": kind}, "engineer") for kind in ("rezero", "rebaseline")),
    ("/act", {"kind": "exclude", "from": "2024-04-20", "until": "2024-04-22"}, "engineer"),
    ("/act", {"kind": "stage", "target": "dig"}, "engineer"),
    ("/enter", {"value air": "10", "doubted": "air=10@1714608000000000000", "at": "2024-05-02T00:00"}, "operator"),
]


def gauges():
    gauges = Gauges(2, 140)
    gauges.move(5, 110, ["g0"])
    gauges.move(9, 125, ["g0"])
    return gauges.readings()


@pytest.fixture(scope="module", autouse=True)
def quick_hashes():
    with mock.patch("adapters.console.users._HASHER", PasswordHasher(1, 8, 1)):
        yield


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder, more = (
        tmp_path_factory.mktemp("console"),
        "limits.departure.amber = 12\nstages.dig.limits.movement.red = 30",
    )
    watched = channels("g0", more=more) + channels("g1", more=f"name = {json.dumps(HOSTILE)}")
    (folder / "secret").write_text(f"json://user:{SECRET}@127.0.0.1:9")
    rest = '[[stage]]\nname = "dig"\n[[notify]]\nurl_file = "secret"\n[console]\nurl = "https://example.org"\n'
    (folder / "site.toml").write_text(f'[site]\nname = "bridge"\n{watched}{rest}')
    (folder / "other.toml").write_text(f'[site]\nname = "elsewhere"\nstate_dir = "none"\n{watched}{rest}')
    gateway = Gateway(folder / "site.toml").send(days(gauges(), 0, 120)).settle()
    gateway.engine.snapshot()
    gateway.engine.database.close()
    for name, sites in PEOPLE.items():
        Users(folder / "users").add(name, name if name in RANKS else "engineer", sites, PASSWORD)
    return folder


class Console:
    def __init__(self, folder):
        self.users, self.gateway = Users(folder / "users"), Gateway(folder / "site.toml")
        self.app = create_app(Sites([folder / "site.toml", folder / "other.toml"]), self.users)

    def sign_in(self, name, password=PASSWORD, client=None, query=""):
        client = client or self.app.test_client()
        form = fields(client.get("/sign-in").text)
        client.answer = client.post(f"/sign-in{query}", data=form | {"name": name, "password": password})
        return client

    def carry_out(self):
        answer_requests(self.gateway.engine)
        self.gateway.engine.tidy()

    @property
    def requests(self):
        return self.gateway.engine.database.execute("SELECT count(*) FROM requests").fetchone()[0]


@pytest.fixture
def console(prepared, tmp_path):
    return Console(shutil.copytree(prepared, tmp_path / "site"))


def fields(page, kind=None):
    """The hidden fields of the form for that kind of action, or of the last form."""
    forms = re.findall(r"<form.*?</form>", page, re.S)
    form = next(candidate for candidate in forms if f'value="{kind}"' in candidate) if kind else forms[-1]
    return {name: html.unescape(value) for name, value in re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form)}


def test_no_route_is_left_out_of_these_tests(console):
    tested = {address.split("?")[0] for address in (*GETS, *(post[0] for post in POSTS))}
    assert {rule.rule for rule in console.app.url_map.iter_rules()} - tested == {"/sign-in", "/sign-out", "/style.css"}


@pytest.mark.parametrize("name", [*PEOPLE, "stranger"])
def test_every_route_gives_each_person_only_what_is_theirs(console, name):
    client = console.sign_in(name)

    def expected(address, role, done):
        if name not in RANKS:
            return 303 if name == "stranger" else 404 if "bridge" in address else done
        return done if RANKS[name] >= RANKS[role] else 403

    for address, role in GETS.items():
        answer = client.get(address)
        assert answer.status_code == expected(address, role, 200), address
        assert SECRET not in answer.text
        assert "<script>alert" not in answer.text
        assert (
            name in RANKS
            or "g0" not in re.sub(r'channel%3Dg0|csrf_token" value=".*?"', "", answer.text)
            or answer.status_code == 303
            or ".js" in address
        )
    assert console.requests == 0  # opening a link changes nothing
    token = fields(client.get("/sign-in").text)["csrf_token"]
    for number, (path, form, role) in enumerate(POSTS):
        before, drawn = console.requests, {"csrf_token": token, "key": f"{number:016}", "seen": 10**9}
        answer = client.post(f"{path}?{AT}", data={"target": "g0", "reason": "why"} | drawn | form)
        assert answer.status_code == expected(AT, role, 303), form
        assert console.requests - before == (RANKS.get(name, 0) >= RANKS[role])


def test_a_form_from_another_site_and_a_link_do_nothing(console):
    client = console.sign_in("engineer")
    form = fields(client.get(f"/alarm?{AT}&id=g0-movement-1").text, "ack")
    foreign = fields(console.sign_in("operator").get("/").text)["csrf_token"]
    assert [client.post(f"/act?{AT}", data=form | {"csrf_token": token}).status_code for token in ("", foreign)] == [
        400
    ] * 2
    assert (client.get(f"/act?{AT}", query_string=None).status_code, client.get("/sign-out").status_code) == (405, 405)
    assert client.post(f"/act?{AT}", data=form | {"reason": "x" * 10**6}).status_code == 413
    assert console.requests == 0


@pytest.mark.parametrize("address", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example"])
def test_signing_in_leads_only_within_the_console(console, address):
    assert console.sign_in("viewer", query=f"?next={address.replace(chr(9), '%09')}").answer.location == "/"


@pytest.mark.parametrize("ending", ["sign out", "new password", "removed"])
def test_a_sign_in_ends_even_for_a_copy_of_its_cookie(console, ending):
    client, thief = console.sign_in("viewer"), console.app.test_client()
    cookie = client.get_cookie("deformon")
    thief.set_cookie("deformon", cookie.value)
    assert (thief.get("/").status_code, cookie.http_only, cookie.same_site) == (200, True, "Lax")
    if ending == "sign out":
        client.post("/sign-out", data=fields(client.get("/").text))
    elif ending == "removed":
        deformon("user", "remove", "viewer", "--users", console.users.path)
    else:
        with mock.patch("sys.stdin", io.StringIO("another password\n")):
            deformon("user", "add", "viewer", "--users", console.users.path, "--role", "viewer")
    assert thief.get("/").status_code == 303


def test_guesses_are_slowed_and_the_file_holds_no_password(console):
    client = console.app.test_client()
    assert [console.sign_in("viewer", "wrong", client).answer.status_code for _ in range(6)] == [401] * 5 + [429]
    assert [console.sign_in(name).answer.status_code for name in ("viewer", "operator")] == [429, 303]
    assert (PASSWORD in console.users.path.read_text(), console.users.path.stat().st_mode & 0o77) == (False, 0)


def test_it_does_not_start_without_users(prepared, tmp_path):
    assert "has no user" in deformon("serve", prepared / "site.toml", "--users", tmp_path / "none", expect=2).err
    assert "--users" in deformon("serve", prepared / "site.toml", expect=2).err


def test_a_double_tap_counts_once_and_waits_in_sight_for_a_daemon(console):
    client = console.sign_in("operator")
    form = fields(client.get(f"/alarm?{AT}&id=g0-movement-1").text, "note") | {"reason": HOSTILE}
    pages = [client.post(f"/act?{AT}", data=form, follow_redirects=True) for _ in range(2)]
    assert pages[1].text.count("No daemon has carried this out yet") == 1
    console.carry_out()
    page = client.post(f"/act?{AT}", data=form, follow_redirects=True).text
    assert ("Done." in page, "No daemon has" in page, "<script>alert" in page) == (True, False, False)
    assert [(entry.action.by, entry.action.reason) for entry in console.gateway.ledger] == [("operator", HOSTILE)]


@pytest.mark.parametrize("is_queued", [False, True])
@pytest.mark.parametrize(
    ("address", "kind"),
    [(f"/alarm?{AT}&id=g0-movement-1", "ack"), (f"/decide?{CHANNEL}&kind=rebaseline", "rebaseline")],
)
def test_an_action_on_what_has_worsened_is_refused_with_the_new_state(console, address, kind, is_queued):
    client = console.sign_in("engineer")
    form = fields(client.get(address).text, kind) | {"reason": "seen"}
    if is_queued:
        client.post(f"/act?{AT}", data=form)
    console.gateway.send(days(gauges(), 120, 135))
    console.carry_out()
    page = client.post(f"/act?{AT}", data=form, follow_redirects=True).text
    assert ("Not done." in page, "amber" in page, console.gateway.ledger) == (True, True, [])
    assert [alarm.state for alarm in console.gateway.movement] == ["raised"]


def test_an_engineer_sees_the_millimetres_that_are_then_accepted(console):
    client = console.sign_in("engineer")
    page = client.get(f"/decide?{CHANNEL}&kind=rebaseline").text
    shown = float(re.search(r"([-+][\d.]+) mm becomes the new normal", page)[1])
    client.post(f"/act?{AT}", data=fields(page, "rebaseline") | {"reason": "jacked"})
    console.carry_out()
    (entry,) = console.gateway.ledger
    assert (entry.action.by, entry.forgiven) == ("engineer", pytest.approx(shown, abs=0.2))
    assert shown == pytest.approx(5, abs=0.5)


def test_a_round_by_hand_is_checked_as_the_command_checks_it(console):
    client, readings = console.sign_in("operator"), days(gauges(), 120, 121)
    page = client.get(f"/enter?{AT}").text
    assert f"{days(gauges(), 119, 120)['g0'].values[0]:.10g} on 29" in page
    typed = {f"value {name}": f"{series.values[0]:.2f}".replace(".", ",") for name, series in readings.items()}

    def post(page, **changed):
        return client.post(f"/enter?{AT}", data=fields(page) | typed | {"at": "2024-04-30T00:00"} | changed)

    assert "could be 1234 or 1.234" in post(page, **{"value g1": "1,234"}).text
    doubted = post(page, **{"value g1": "77"})
    assert (doubted.status_code, doubted.text.count("far from what was expected"), console.requests) == (422, 1, 0)
    assert post(doubted.text, **{"value g1": "88"}).status_code == 422
    assert [post(doubted.text, **{"value g1": "77"}).status_code for _ in range(2)] == [303, 303]
    console.carry_out()
    rows = console.gateway.rows(HOSTILE)
    assert (rows.times[-1], rows.observed[-1], console.requests) == (on(120), 77, 1)
    assert "note by operator" in console.gateway.ledger[0].message
    assert "An engineer can correct it" in post(client.get(f"/enter?{AT}").text).text


def test_a_dead_daemons_state_is_never_shown_as_the_present_one(console):
    client = console.sign_in("viewer")
    first = client.get("/").text
    assert (first.count('<span class="chip">not watched'), first.index("bridge") < first.index("elsewhere")) == (
        2,
        True,
    )
    assert "the daemon is not running" in client.get(f"/site?{AT}").text
    with mock.patch("adapters.daemon.status.is_locked", return_value=True):
        assert "the daemon does not answer" in client.get("/").text
        console.gateway.wait(pd.Timestamp.now("UTC").value - console.gateway.now + DAY // 10**5)
        assert '<span class="chip">yellow alarm' in client.get("/").text


def test_the_readings_and_a_zoomed_plot_are_the_stores(console):
    client, stored = console.sign_in("viewer"), console.gateway.rows("g0")
    table = pd.read_csv(io.StringIO(client.get(f"/readings?{CHANNEL}&{PERIOD}").text))
    assert table.observed.tolist() == pytest.approx(stored.observed[110:112])
    assert "is no time" in client.get(f"/channel?{CHANNEL}&from=yesterday").text


def test_status_takes_several_sites(prepared):
    done = deformon("status", prepared / "site.toml", prepared / "other.toml", "--json", expect=2)
    assert ([site_status["site"] for site_status in json.loads(done.out)], "there is no store" in done.err) == (
        ["bridge"],
        True,
    )
