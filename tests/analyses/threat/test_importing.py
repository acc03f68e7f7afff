import numpy as np
import pandas as pd
import pytest
import xgboost

import hotwash
from hotwash import HotwashError, ThreatModel
from hotwash.analyses.threat.importing import from_learner, learner_of

RNG = np.random.default_rng(0)
X = np.where(RNG.random((600, 3)) < 0.1, np.nan, RNG.random((600, 3)))
Y = 0.1 + 0.25 * np.nan_to_num(X).sum(axis=1) + RNG.uniform(0, 0.1, 600)


def trained(data=None, **settings):
    return xgboost.train({"nthread": 1, **settings}, data or xgboost.DMatrix(X, Y), 8)


def with_words(words):
    frame = pd.DataFrame({"speed": X[:, 0], "size": pd.Categorical(RNG.choice([30, 10, 20], 600))})
    codes = RNG.integers(-1, len(words), 600)
    frame["kind"] = pd.Categorical.from_codes(codes, words)
    target = Y + codes % 3 + (frame["size"] == 20)
    return frame, xgboost.XGBRegressor(n_estimators=8, enable_categorical=True).fit(frame, target)


@pytest.mark.parametrize(
    "settings",
    [
        *({"objective": name} for name in ("reg:absoluteerror", "reg:logistic", "count:poisson")),
        *({"objective": name} for name in ("reg:gamma", "reg:tweedie", "reg:squaredlogerror")),
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"booster": "dart", "rate_drop": 0.5},
        {"num_parallel_tree": 3, "subsample": 0.5},
        {"tree_method": "exact", "gamma": 0.2},
    ],
    ids=str,
)
def test_scores_are_xgboosts_own(settings):
    booster = trained(**settings)
    expected = booster.predict(xgboost.DMatrix(X))
    assert ThreatModel.from_xgboost(booster).predict(X) == pytest.approx(expected, rel=1e-5)


def test_dropout_weights_are_found_where_newer_releases_keep_them():
    booster = trained(booster="dart", rate_drop=0.5)
    learner = learner_of(booster)
    if "gbtree" in (older := learner["gradient_booster"]):
        older["gbtree"]["model"]["weight_drop"] = older["weight_drop"]
        learner["gradient_booster"] = older["gbtree"]
    scores = from_learner(learner, ["a", "b", "c"], {}, "threat").scores(X)
    assert scores == pytest.approx(booster.predict(xgboost.DMatrix(X)), rel=1e-5)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_categories_and_blanks_survive_both_kinds_of_file(tmp_path, suffix):
    frame, regressor = with_words(["zulu", "Alpha", "07", "mike", "NA", "null", "kilo"])
    regressor.save_model(tmp_path / f"model.{suffix}")
    ThreatModel.from_xgboost(tmp_path / f"model.{suffix}").save(tmp_path / "model.hw")
    model, expected = hotwash.load(tmp_path / "model.hw"), regressor.predict(frame)
    assert np.array_equal(model.predict(frame[frame.columns[::-1]]), expected)
    assert model.explain(frame).sum_horizontal().to_numpy() == pytest.approx(expected)


def test_categories_without_words_take_their_codes():
    x = np.column_stack([RNG.integers(0, 9, 600), X[:, 0]])
    data = xgboost.DMatrix(x, Y + x[:, 0] % 3, feature_types=["c", "q"], enable_categorical=True)
    booster = trained(data)
    assert np.array_equal(ThreatModel.from_xgboost(booster).predict(x), booster.predict(data))


def test_words_that_xgboost_cuts_short_must_be_given():
    words = ["大型机", "小型机", "直升机"]
    frame, regressor = with_words(words)
    with pytest.raises(HotwashError, match=r"non-ASCII words.*'kind'"):
        ThreatModel.from_xgboost(regressor)
    model = ThreatModel.from_xgboost(regressor, words={"kind": words})
    assert np.array_equal(model.predict(frame), regressor.predict(frame))


def test_a_regressor_that_stopped_early_serves_its_best_round(tmp_path):
    regressor = xgboost.XGBRegressor(early_stopping_rounds=5)
    regressor.fit(X[:50], Y[:50], eval_set=[(X[50:], Y[50:])], verbose=False)
    regressor.save_model(tmp_path / "model.json")
    for source in (regressor, tmp_path / "model.json"):
        assert np.array_equal(ThreatModel.from_xgboost(source).predict(X), regressor.predict(X))


def test_intervals_come_from_calibration():
    model = ThreatModel.from_xgboost(trained(xgboost.DMatrix(X[:150], Y[:150])))
    assert np.isnan(model.model_.outputs(X)["low"]).all()
    with pytest.raises(HotwashError, match="call calibrate"):
        model.predict_interval(X)
    low, high = model.calibrate(X[150:350], Y[150:350]).predict_interval(X[350:]).T
    assert 0.84 < ((low <= Y[350:]) & (Y[350:] <= high)).mean() < 0.96


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (lambda: trained(booster="gblinear"), "gblinear"),
        (lambda: trained(objective="binary:logistic"), "binary:logistic"),
        (lambda: trained(xgboost.DMatrix(X, np.column_stack([Y, Y]))), "multi-target"),
        (lambda: xgboost.XGBRegressor(n_estimators=2, missing=-9).fit(X, Y), "missing=-9"),
        (lambda: with_words(["big", "BIG"])[1], "only in case"),
        (lambda: with_words(["big", ""])[1], "'kind' has an empty word"),
        (xgboost.XGBRegressor, "not a trained"),
        (lambda: __file__, "not a trained"),
        (lambda: "absent.json", "no model file"),
        (dict, "Give from_xgboost"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(source, name):
    with pytest.raises(HotwashError, match=name):
        ThreatModel.from_xgboost(source())


def test_calibration_names_the_target_for_evaluate():
    frame = pd.DataFrame(X, columns=["x0", "x1", "x2"]).assign(rating=Y)
    for y, name in [("rating", "rating"), (frame["rating"], "rating"), (Y, "threat")]:
        assert ThreatModel.from_xgboost(trained()).calibrate(frame, y).model_.targets == [name]


def test_infinity_in_an_array_is_scored_as_xgboost_scores_it():
    booster, x = trained(), np.array([[np.inf, -np.inf, 0.5]])
    assert ThreatModel.from_xgboost(booster).predict(x) == booster.inplace_predict(x)
