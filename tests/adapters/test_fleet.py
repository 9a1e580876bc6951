import os
import re
import signal
import threading

import pytest
from distributed import Client, LocalCluster

from scripts.servers import wait_until
from tests.adapters.commands import CHANNEL, campaign, deformon

FILES = ("predictions.csv", "batches.csv", "alarms.csv", "transitions.csv", "summary.json")
ACROSS = """
[signal.d]
formula = "deflection + 0.1 * sin(100 * t_top)"
[[channel]]
response = "d"
drivers = ["t_top", "t_bottom"]
learn_until = 2025-03-21
[[group]]
name = "pair"
channels = ["c", "d"]
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Four sites of four channels, with a formula and a group, and their results from one process."""
    folder = tmp_path_factory.mktemp("fleet")
    for seed, (name, step) in enumerate({"quiet": 0, "moved": 6, "grave": 30, "calm": 0}.items()):
        campaign(folder / f"{name}.csv", "--seed", seed, "--step", step)
        channels = "".join(f"{CHANNEL.replace('tip', name)}limits.departure = {{ red = 20 }}\n" for name in "abc")
        (folder / f"{name}.toml").write_text(f'[site]\nname = "{name}"\nfiles = ["{name}.csv"]\n{channels}{ACROSS}')
    sites = sorted(folder.glob("*.toml"))
    deformon("replay", *sites, "--out", folder / "serial", "--jobs", 1)
    return sites, folder / "serial"


def results(folder):
    return {
        (site.name, name): (site / name).read_text() for site in folder.iterdir() if site.is_dir() for name in FILES
    }


def test_one_bad_site_stops_no_other_and_the_index_ranks_them_by_urgency(fleet, tmp_path):
    sites, serial = fleet
    (tmp_path / "broken.toml").write_text(f'[site]\nname = "broken"\nfiles = ["<gone>.csv"]\n{CHANNEL}')
    done = deformon("replay", tmp_path / "broken.toml", *sites, "--out", tmp_path / "out", "--jobs", 2, expect=2)
    assert "broken: " in done.err
    assert results(tmp_path / "out") == results(serial)
    page = (tmp_path / "out/index.html").read_text()
    assert re.findall(r'class="chip[^>]*>([^<]*)', page) == [
        "red alarm",
        "yellow alarm",
        "failed",
        "healthy",
        "healthy",
    ]
    assert 'href="grave/report.html"' in page
    assert "&lt;gone&gt;.csv: cannot be read" in page


def test_a_dask_cluster_gives_the_serial_results_though_a_worker_is_killed(fleet, tmp_path):
    sites, serial = fleet
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_port": 0,
    }
    with LocalCluster(local_directory=str(tmp_path / "dask"), **options) as cluster, Client(cluster) as client:
        pids, killed = client.run(os.getpid), []

        def kill_one_at_work():
            wait_until(lambda: any(tmp_path.glob("out/*/alarms.csv")), "the first site", pause=0.01)
            busy = wait_until(
                lambda: [worker for worker, tasks in client.processing().items() if tasks], "work", pause=0.01
            )
            os.kill(pids[busy[0]], signal.SIGKILL)
            killed.append(busy[0])

        killer = threading.Thread(target=kill_one_at_work)
        killer.start()
        deformon("replay", *sites, "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address)
        killer.join()
        assert killed[0] not in client.nthreads()
    assert results(tmp_path / "out") == results(serial)
