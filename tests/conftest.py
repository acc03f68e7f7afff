import numpy as np
import polars as pl
import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from hotwash.store.database import Database
from hotwash.store.migrate import migrate
from tests.servers import Postgres

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.register_profile("long", max_examples=2000, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    # Hypothesis also draws constants from whichever of our modules a process has imported, which
    # would make a seeded test depend on the tests that ran before it.
    if config.getoption("hypothesis_profile") is None:
        providers._get_local_constants = lambda: providers._local_constants


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def testbed_runs():
    """Synthetic runs as a testbed writes them: 40 scenarios of 5 replicates, all roles mixed.

    `losses` depends on `range_km` and `jamming` alone, and `cost` all but copies `losses`.
    """
    rng = np.random.default_rng(0)
    scenario = np.repeat(np.arange(40), 5)
    range_km = rng.uniform(20, 200, 40).round(1)[scenario]
    jamming = rng.choice(["None", "weak", "strong"], 40)[scenario]
    losses = range_km / 20 + 4 * (jamming == "strong") + rng.normal(0, 0.3, 200)
    delay = np.where(rng.random(200) < 0.15, np.nan, rng.gamma(3, 2, 200))
    return pl.DataFrame(
        {
            "run_id": [f"R{row:04}" for row in range(200)],
            "scenario": scenario + 1,
            "seed": rng.integers(1, 10**6, 200),
            "range_km": range_km,
            "jamming": jamming,
            "decoys": rng.integers(0, 8, 40)[scenario],
            "doctrine": ["layered"] * 200,
            "status": np.where(np.arange(200) % 25 == 24, "crashed", "ok"),
            "delay_s": delay,
            "cost": 3 * losses + rng.normal(0, 0.05, 200),
            "losses": losses,
            "verdict": np.where(losses < 6, "satisfied", "unsatisfied"),
        }
    ).fill_nan(None)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/hotwash.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def db(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()
