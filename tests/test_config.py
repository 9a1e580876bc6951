from pathlib import Path

from adapters.site import load_site
from scripts.servers import Broker, Daemon
from tests.adapters.commands import deformon
from tests.conftest import required

CONFIG = Path(__file__).parents[1] / "config"


def test_the_example_site_files_are_valid():
    assert [load_site(path).channel[0].name for path in sorted(CONFIG.glob("*/*.toml"))] == [
        "tip",
        "crown",
        "tip",
        "joint",
    ]


def test_the_brokers_settings_keep_a_backlog_for_the_example_site(tmp_path):
    required("mosquitto")
    site = tmp_path / "site.toml"
    with Broker(tmp_path / "broker", settings=(CONFIG / "mosquitto/deformon.conf").read_text()) as broker:
        site.write_text(f"{(CONFIG / 'sites/minimal.toml').read_text()}port = {broker.port}\n")
        with Daemon(site) as daemon:
            assert daemon.wait_online(broker).stop() == 0
            deformon("simulate", "--mqtt", site, "--step", 5)
            status = daemon.start().wait_for(lambda now: now["alarms"], "the alarm")
    assert (status["counters"]["messages"], status["alarms"][0]["class"]) == (2880, "movement")
