"""The console's speed: 20 sites of 100 channels, a year of one channel, and an alarm while ten people browse.

python -m scripts.benchmarks.console
"""

import json
import re
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.cookiejar import CookieJar
from pathlib import Path
from threading import Event
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import numpy as np

from adapters import cantilever
from adapters.console.users import Users
from adapters.daemon.seeding import seed
from adapters.site import load_site
from monitor import Series
from monitor.times import DAY, HOUR, MINUTE, iso
from scripts.servers import DEFORMON, Broker, Daemon, Process, free_port, wait_until

SITES, CHANNELS, PEOPLE, ALARMS, PASSWORD = 20, 100, 10, 5, "correct horse"


def seeded_site(folder: Path, broker: Broker) -> Path:
    """The first channel has a year of readings every ten minutes, and the others ten days of hourly ones."""
    folder.mkdir()
    now, text = time.time_ns() - HOUR, '[site]\nname = "s0"\n'
    text += f'[mqtt]\nport = {broker.port}\ntopics = ["s0/#"]\nreorder = "0.1s"\n'
    text += '[[channel]]\nresponse = "deflection"\ndrivers = ["t_top", "t_bottom"]\n'
    text += "".join(
        f'[[channel]]\nresponse = "g{number}"\nlearn_for = "7d"\nlimits.peak.red = 50\n'
        for number in range(1, CHANNELS)
    )
    (folder / "site.toml").write_text(text)
    year, days = np.arange(now - 365 * DAY, now, 10 * MINUTE), np.arange(now - 10 * DAY, now, HOUR)
    readings = {name: Series(year, values) for name, values in cantilever.simulate(year).items()}
    readings |= {
        f"g{number}": Series(days, np.random.default_rng(number).normal(size=len(days)))
        for number in range(1, CHANNELS)
    }
    seed(load_site(folder / "site.toml"), readings, {}, int)
    return folder / "site.toml"


def signed_in(address: str, name: str):
    """Gives the seconds that a page takes."""
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    token = re.search(r'csrf_token" value="(.*?)"', opener.open(f"{address}/sign-in").read().decode())[1]
    opener.open(f"{address}/sign-in", urlencode({"csrf_token": token, "name": name, "password": PASSWORD}).encode())

    def seconds(path: str) -> float:
        started = time.perf_counter()
        opener.open(address + path, timeout=300).read()
        return time.perf_counter() - started

    return seconds


def alarm_delays(broker: Broker, numbers: range) -> float:
    """The median, from a reading's publishing to its alarm on the broker."""
    client, delays = broker.client("deformon/#"), []
    for number in numbers:
        started = time.perf_counter()
        client.publish("s0/all", json.dumps({"time": iso(time.time_ns()), f"g{number}": 60}), 1)
        name = f"g{number}-peak".encode()
        wait_until(lambda name=name: any(name in message.payload for message in client.heard), "the alarm", pause=0.005)
        delays.append(time.perf_counter() - started)
        time.sleep(1)
    client.disconnect()
    return statistics.median(delays)


def main(folder: Path, servers: ExitStack) -> None:
    broker, port = servers.enter_context(Broker(folder / "broker")), free_port()
    sites = [seeded_site(folder / "0", broker)]
    for number in range(1, SITES):
        sites.append(shutil.copytree(folder / "0", folder / str(number)) / "site.toml")
        sites[-1].write_text(sites[0].read_text().replace('name = "s0"', f'name = "s{number}"'))
    for number in range(PEOPLE):
        Users(folder / "users").add(f"p{number}", "viewer", (), PASSWORD)
    servers.enter_context(Daemon(sites[0])).wait_online(broker)
    command = [*DEFORMON, "serve", *map(str, sites), "--users", str(folder / "users"), "--port", str(port)]
    servers.enter_context(Process(command, folder / "log", port))
    people = [signed_in(f"http://127.0.0.1:{port}", f"p{number}") for number in range(PEOPLE)]
    pages = {"All sites": "/", "A year of a channel": "/channel?site=s0&channel=deflection", "A site": "/site?site=s0"}
    for title, path in pages.items():
        print(f"{title}: {statistics.median(people[0](path) for _ in range(5)):.2f} s")
    quiet, stop = alarm_delays(broker, range(1, 1 + ALARMS)), Event()

    def browse(seconds) -> None:
        while not stop.is_set():
            for path in pages.values():
                seconds(path)

    with ThreadPoolExecutor(PEOPLE) as pool:
        browsing = [pool.submit(browse, seconds) for seconds in people]
        busy = alarm_delays(broker, range(1 + ALARMS, 1 + 2 * ALARMS))
        stop.set()
    print(
        f"An alarm takes {quiet:.2f} s, and {busy / quiet:.2f} times that while {PEOPLE} people browse without a pause"
    )
    for person in browsing:
        person.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        main(Path(scratch), stack)
