import numpy as np
import polars as pl
import pytest

import hotwash
from hotwash.analyses.rulebase.model import RuleBase
from hotwash.schemas.rulebase import RuleFile
from hotwash.store.database import Database
from hotwash.store.migrate import migrate
from tests.scorer.rig import running_scorer, store


@pytest.fixture(scope="session")
def tracks():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "kind": rng.choice(["large", "small", "Cruise Missile"], 80),
            "speed": rng.integers(100, 900, 80),
            "range_km": rng.uniform(10, 400, 80),
        }
    )


@pytest.fixture(scope="session")
def threat(tracks):
    rating = pl.col("speed") / 2000 - pl.col("range_km") / 1000 + (pl.col("kind") == "large") / 5
    noise = np.random.default_rng(1).normal(0.4, 0.01, len(tracks))
    return hotwash.ThreatModel().fit(tracks, tracks.select(rating).to_series().to_numpy() + noise)


@pytest.fixture(scope="session")
def rules(threat):
    """Makes a rule base that calls a track High if it is faster than `cut`."""

    def make(cut=500.0):
        fast = {"conditions": [{"column": "speed", "op": ">", "value": cut}], "label": "High"}
        listed = [fast, {"conditions": [], "label": "Low"}]
        columns = threat.model_.features
        return RuleBase(
            RuleFile(target="level", classes=["High", "Low"], rules=listed, columns=columns)
        )

    return make


@pytest.fixture(scope="session")
def shared_db(tmp_path_factory, threat, rules):
    db = Database(f"sqlite:///{tmp_path_factory.mktemp('scorer')}/hotwash.db")
    migrate(db)
    store(db, "air", threat.model_)
    store(db, "levels", rules())
    yield db
    db.close()


@pytest.fixture(scope="module")
def scorer(shared_db, tmp_path_factory):
    """Serves the threat model `air` and the rule base `levels`."""
    with running_scorer(str(shared_db.engine.url), tmp_path_factory.mktemp("cache")) as client:
        yield client
