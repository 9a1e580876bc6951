"""The console in a real browser, with a real daemon."""

import json
import re
import time
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

from adapters.console.users import Users
from scripts.servers import DEFORMON, Daemon, Process, free_port, wait_until
from tests.adapters.commands import deformon
from tests.adapters.stand_in import StandIn

PASSWORD = "correct horse"
SITE = """
[site]
name = "Pont & 橋 / 2"
[[channel]]
name = "tip"
response = "deflection"
drivers = ["t_top", "t_bottom"]
instruction = "Close lane 1."
learn_for = "20d"
[[notify]]
name = "duty"
url_file = "duty"
group_for = "0s"
[[notify]]
name = "chief"
url_file = "chief"
group_for = "0s"
after = "1s"
repeat = "1s"
[console]
url = "http://127.0.0.1:{port}"
"""


def sign_in(page, name="ana", password=PASSWORD):
    """By the keyboard alone."""
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.type(f"{password}\n")


def tab_to(page, locator):
    for _ in range(40):
        page.keyboard.press("Tab")
        if locator.evaluate("own => own === document.activeElement"):
            return
    pytest.fail("the keyboard never reaches it")


@pytest.mark.parametrize("width", [360, 1280])
def test_from_a_notifications_link_to_an_acknowledgement_that_stops_the_escalation(tmp_path, browser, width):
    site, port, trouble = tmp_path / "site.toml", free_port(), []
    site.write_text(SITE.format(port=port), "utf-8")
    Users(tmp_path / "users").add("ana", "operator", (), PASSWORD)
    serve = [*DEFORMON, "serve", str(site), "--users", str(tmp_path / "users"), "--port", str(port)]
    with StandIn() as duty, StandIn() as chief:
        for name, people in (("duty", duty), ("chief", chief)):
            (tmp_path / name).write_text(f"json://{people.address}")
        deformon("simulate", "--out", tmp_path / "a.csv", "--length", "40d", "--every", "10min", "--step", "6")
        deformon("seed", site, tmp_path / "a.csv")
        with Daemon(site) as daemon, Process(serve, tmp_path / "console.log", port) as console:
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.on("pageerror", trouble.append)
            page.on("console", lambda message: trouble.append(message.text))
            wait_until(lambda: duty.accepted and chief.accepted, "the call and its escalation")
            page.goto(re.search(r"http://\S+", json.loads(duty.accepted[0])["message"])[0])
            assert "Close lane" not in page.content()
            sign_in(page)
            expect(page.locator(".incident")).to_contain_text(re.compile("not acknowledged.*Close lane 1", re.S))
            page.wait_for_selector("body[data-ready]")
            assert page.evaluate("document.documentElement.scrollWidth - innerWidth") == 0
            tab_to(page, page.get_by_role("button", name="Acknowledge"))
            page.keyboard.press("Enter")
            expect(page.locator(".outcome")).to_contain_text("1 alarm acknowledged", timeout=20_000)
            expect(page.locator(".history")).to_contain_text("ack by ana")
            wait_until(lambda: "acknowledged by ana" in chief.accepted[-1], "the chief to hear of it")
            told = len(chief.accepted)
            check_the_zoom(page)
            time.sleep(3)  # it would have been repeated by now
            assert (len(chief.accepted), daemon.status()["outbox"], trouble) == (told, {}, [])

            page.get_by_role("link", name="All sites").click()
            expect(page.locator("article")).to_contain_text("The daemon is running")
            daemon.stop()
            page.evaluate("dispatchEvent(new Event('online'))")
            expect(page.locator("article")).to_contain_text("Nothing is watched")
            console.stop()
            page.evaluate("dispatchEvent(new Event('online'))")
            expect(page.locator("#lost")).to_be_visible()
            page.close()
    assert PASSWORD not in (tmp_path / "console.log").read_text()


def check_the_zoom(page):
    page.get_by_role("link", name="all its plots").click()
    page.wait_for_selector("body[data-ready]")
    assert page.evaluate("CHANNELS.get('1').thinned")
    with page.expect_response(re.compile("/plot\\?")):
        page.get_by_role("button", name="Zoom in").click()
    gaps = "(own => [...new Set(own.slice(1).map((time, row) => time - own[row]))])([...CHANNELS.get('1').time])"
    wait_until(lambda: page.evaluate(gaps) == [600_000], "every reading", 10)


def test_the_demo_starts_with_a_standing_alarm_and_a_sign_in(tmp_path, browser):
    port, log = free_port(), tmp_path / "log"
    with Process([*DEFORMON, "serve", "--demo", "--port", str(port)], log, port) as console:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/") as answer:
            assert "/sign-in" in answer.url
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        sign_in(page, *re.search(r"Sign in as (\w+), with the password (\S+)", log.read_text()).groups())
        page.get_by_role("link", name="North bridge").click()
        expect(page.locator(".incident")).to_contain_text("amber")
        with page.expect_navigation():
            page.get_by_role("button", name="Open the report").click()
        page.wait_for_selector("body[data-ready] #owner .plan")
        page.close()
        assert console.stop() == 0
