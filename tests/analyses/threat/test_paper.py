import numpy as np
import polars as pl
import pytest
import xgboost
from sklearn.linear_model import LinearRegression

from hotwash import HotwashError, ThreatModel
from hotwash.analyses.threat.fitting.coded_rows import code_attributes
from hotwash.analyses.threat.fitting.ridge import base_margin
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.paper import TREES, nine_level_code, prior_weights
from hotwash.demo import tracks
from hotwash.schemas.threat import TrainParams
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def training_set(frame, units=None, **options):
    params = TrainParams(target="threat", **options)
    return TrainingSet.of(select(Table(frame, units=units or {}), params), params)


def coded_of(data):
    return code_attributes(data, nine_level_code, prior_weights(data))


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("type", {"large": 3, "small": 5, "helicopter": 8}),
        ("speed", {0: 9, 199: 9, 200: 8, 450: 7, 1799: 1, 1800: 1, 5000: 1}),
        ("heading", {0: 9, 8: 7, 36: 1}),
        ("jamming", {"strong": 2, "medium": 4, "weak": 6, "none": 8}),
        ("height", {"very low": 2, "low": 4, "medium": 6, "high": 8}),
        ("distance", {-5: 9, 49: 9, 120: 7, 450: 1}),
    ],
)
def test_attributes_get_the_papers_nine_levels(name, levels):
    data = training_set(tracks.generate())
    coded = coded_of(data)
    rows = pl.DataFrame([tracks.EXAMPLE | {name: value} for value in levels])
    column = [feature.name for feature in coded.features].index(name)
    assert coded.coding(to_matrix(rows, data.features))[:, column].tolist() == [*levels.values()]


def test_type_and_speed_are_favoured_unless_the_user_says_otherwise():
    weights = prior_weights(training_set(tracks.generate(), weights={"speed": 0.5}))
    assert (weights["type"], weights["speed"], weights["distance"]) == (2, 0.5, 1)


def test_the_base_margin_splits_twin_columns_by_their_squared_weights():
    x = np.linspace(0, 1, 40)
    data = training_set(pl.DataFrame({"a": x, "b": x, "threat": x}), weights={"a": 2})
    a, b = base_margin(coded_of(data), x, np.arange(40)).slopes
    assert a / b == pytest.approx(4)


def test_a_slope_against_its_monotone_sign_is_zero_and_the_other_is_refitted():
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 300))
    b = a + noise
    frame = pl.DataFrame({"a": a, "b": b, "threat": 3 * a - b + rng.normal(0, 0.01, 300)})
    data = training_set(frame, monotone={"b": "increasing"})
    slopes = base_margin(coded_of(data), data.target, np.arange(300)).slopes
    alone = LinearRegression().fit(a[:, None] / a.std(), data.target).coef_[0]
    assert slopes == pytest.approx([alone, 0], abs=0.01)


def test_the_papers_model_is_xgboost_on_all_rows_and_columns_from_the_base_margin():
    frame = tracks.generate(rows=200)
    data = training_set(frame)
    coded = coded_of(data)
    model = ThreatModel("paper").fit(frame, "threat").model_
    target = model.link.values(data.target)
    base = base_margin(coded, target, np.arange(len(target)))(coded.matrix)
    rows = xgboost.DMatrix(coded.matrix, target, base_margin=base)
    booster = xgboost.train({"max_depth": 4, "eta": 0.1}, rows, len(model.blend.trees))
    assert len(model.blend.trees) > 20
    assert model.blend(coded.matrix) == pytest.approx(booster.predict(rows), abs=1e-3)


def test_cross_validation_gives_noise_few_trees_and_a_curve_many():
    rng = np.random.default_rng(0)
    x = rng.random(100)

    def trees(target):
        return len(ThreatModel("paper").fit(x[:, None], target).model_.blend.trees)

    assert trees(rng.normal(size=100)) < 10 < 30 < trees(np.sin(12 * x)) < TREES.max_trees


def test_the_profile_adds_its_units_ranges_and_missing_words():
    frame = tracks.generate().filter(pl.col("jamming") != "weak").rename({"speed": "Speed"})
    features = {feature.name: feature for feature in training_set(frame).features}
    assert (features["Speed"].unit, features["Speed"].limits) == ("m/s", (0, 1800))
    assert features["Speed"].max == frame["Speed"].max()
    assert "weak" in features["jamming"].words
    rows = [tracks.EXAMPLE | {"Speed": 450, "jamming": w} for w in ("none", "weak", "medium")]
    assert (np.diff(ThreatModel().fit(frame, "threat").predict(rows)) > 0).all()


@pytest.mark.parametrize(
    "change",
    [
        pl.col("speed") / 340,
        pl.col("speed") * 3.6,
        pl.col("heading") * 10,
        pl.col("heading").radians(),
        pl.col("distance") * 1000,
        pl.col("type").replace("large", "tanker"),
        pl.col("height").rank("dense") * 1000,
    ],
    ids=["Mach", "km/h", "bearing", "radians", "metres", "other words", "altitude"],
)
def test_a_table_that_only_looks_like_air_tracks_gets_no_profile(change):
    data = training_set(tracks.generate().with_columns(change))
    assert not data.profile
    assert all(feature.unit is None for feature in data.features)


def test_a_declared_unit_rules_the_profile_out():
    assert not training_set(tracks.generate(), {"speed": "kn"}).profile
    with pytest.raises(HotwashError, match="'speed' that runs from 0 to 1800 m/s"):
        training_set(tracks.generate(), {"speed": "kn"}, profile="air-track")


def test_the_profile_can_be_forced_on_slow_tracks_or_turned_off():
    slow = tracks.generate().with_columns(pl.col("speed") / 5)
    assert training_set(slow, profile="air-track").profile
    assert not training_set(tracks.generate(), profile="none").profile
