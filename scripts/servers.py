"""A real Mosquitto, InfluxDB and daemon on free loopback ports, for tests, the fault run and benchmarks."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import paho.mqtt.client as paho

from adapters.daemon.status import site_status
from adapters.errors import InputError

DEFORMON = [sys.executable, "-m", "adapters.cli.main"]
LASTING = "persistence true\nmax_queued_messages 1000000\nset_tcp_nodelay true"


def program(name):
    """Its path, or None. The variables MOSQUITTO, INFLUXD and CHROMIUM name another build."""
    return os.environ.get(name.upper()) or shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause)
    return result


class Process:
    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self.options, self.process = command, log, port, options, None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        if self.port:
            wait_until(self._listens, f"{self.command[0]} to listen; see {self.log}", 30, 0.02)
        return self

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)


class Broker(Process):
    def __init__(self, folder, extra="allow_anonymous true", settings=LASTING):
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        (folder / "mosquitto.conf").write_text(
            f"{'user root' if os.geteuid() == 0 else ''}\npersistence_location {folder}/\n{settings}\n"
            f"listener {port} 127.0.0.1\n{extra}\n"
        )
        super().__init__([program("mosquitto"), "-c", str(folder / "mosquitto.conf")], folder / "log", port)

    def client(self, topic=None):
        """A connected client. With a topic, its `heard` are the messages that came on it."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.heard, subscribed = [], []
        client.on_message = lambda listener, _, message: listener.heard.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_connect = lambda listener, *_: topic and listener.subscribe(topic, 1)
        client.reconnect_delay_set(0.1, 0.5)
        client.max_inflight_messages_set(100)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_until(lambda: subscribed if topic else client.is_connected(), "the test's client", pause=0.01)
        return client

    def publish(self, topic, messages, retain=False):
        client = self.client()
        for count, message in enumerate(messages, 1):
            sent = client.publish(topic, message if isinstance(message, bytes) else json.dumps(message), 1, retain)
            if not count % 1000:
                sent.wait_for_publish(60)
        sent.wait_for_publish(60)
        client.disconnect()
        client.loop_stop()


class Influx(Process):
    def __init__(self, folder, extra=""):
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        (folder / "influxdb.conf").write_text(
            f'reporting-enabled = false\nreporting-disabled = true\nbind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
            f"[monitor]\nstore-enabled = false\n"
            f'[http]\nbind-address = "127.0.0.1:{port}"\nlog-enabled = false\n{extra}\n'
        )
        super().__init__([program("influxd"), "run", "-config", str(folder / "influxdb.conf")], folder / "log", port)
        self.url = f"http://127.0.0.1:{port}"

    def query(self, text, database="", **credentials):
        """Rows as dictionaries, with their tags."""
        form = urlencode({"q": text, "db": database, "epoch": "ns"}).encode()
        with build_opener(ProxyHandler({})).open(f"{self.url}/query?{urlencode(credentials)}", form, 60) as answer:
            (result,) = json.load(answer)["results"]
        if "error" in result:
            raise RuntimeError(f"{text}: {result['error']}")
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for series in result.get("series", ())
            for row in series.get("values", ())
        ]


class Daemon(Process):
    def __init__(self, site, *arguments, **options):
        super().__init__([*DEFORMON, "run", str(site), *arguments], site.parent / "daemon.log", **options)
        self.site = site

    def status(self):
        with suppress(InputError):
            return site_status(self.site.parent / "state")
        return {"counters": {}, "channels": {}, "alarms": [], "outbox": {}, "problems": [], "warnings": []}

    def wait_for(self, condition, what, seconds=90):
        """The first status that meets the condition."""

        def met():
            if self.process.poll() is not None:
                raise RuntimeError(f"the daemon ended: {self.log.read_text()[-3000:]}")
            return status if condition(status := self.status()) else None

        return wait_until(met, f"{what}; see {self.log}", seconds)

    def wait_online(self, broker, seconds=90):
        client = broker.client("deformon/+/status")
        wait_until(
            lambda: any(b"online" in message.payload for message in client.heard),
            f"the daemon; see {self.log}",
            seconds,
        )
        client.disconnect()
        client.loop_stop()
        return self
