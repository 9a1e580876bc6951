import os
from pathlib import Path

import pytest
import scipy.linalg  # noqa: F401  # its BLAS must be loaded before its threads can be limited
from hypothesis import settings
from threadpoolctl import threadpool_limits

from scripts.servers import Broker, Influx, program

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)


def required(name):
    if not (path := program(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@pytest.fixture(scope="session")
def data():
    """Real series that carry no licence to be copied. DEFORMON_DATA names their folder."""
    if not (folder := os.environ.get("DEFORMON_DATA")):
        pytest.skip("the real data is not here; set DEFORMON_DATA to its folder")
    return Path(folder)


@pytest.fixture
def broker(tmp_path):
    required("mosquitto")
    with Broker(tmp_path / "broker") as server:
        yield server


@pytest.fixture(scope="session")
def influx(tmp_path_factory):
    required("influxd")
    with Influx(tmp_path_factory.mktemp("influx")) as server:
        yield server


@pytest.fixture
def database(influx):
    name = f"test{os.urandom(4).hex()}"
    influx.query(f"CREATE DATABASE {name}")
    return name
