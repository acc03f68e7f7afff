import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble, Plan
from hotwash.learning.trees.predictor import Trees

ROWS, NONE = np.arange(600), np.arange(0)
XGBOOST = {"eta": 0.3, "max_depth": 3, "base_score": 0.0, "nthread": 1, "max_cat_to_onehot": 9}


def table(words, blanks=0.15):
    """Three numbers with few enough values that no bin holds two, and a column of words."""
    rng = np.random.default_rng(0)
    x = rng.integers([40, 100, 7, words], size=(600, 4)).astype(float)
    y = np.sin(x[:, 0] / 6) + x[:, 1] * x[:, 2] / 300 + rng.normal(size=words)[x[:, 3].astype(int)]
    x[rng.random(x.shape) < blanks] = np.nan
    return x, y + rng.normal(0, 0.1, 600)


def xgboost_sums(x, y, rounds, **settings):
    data = xgboost.DMatrix(x, y, feature_types=[*"qqqc"], enable_categorical=True)
    return xgboost.train(XGBOOST | settings, data, rounds).predict(data, output_margin=True)


@pytest.mark.parametrize("blanks", [0.0, 0.15])
def test_boosting_equals_xgboosts(blanks):
    x, y = table(5, blanks)
    ensemble = Ensemble(Bins.of(x, [3]), y, ROWS, NONE, Plan(3, 0.3, least_rows=4))
    ensemble.grow(10)
    assert ensemble.sums == pytest.approx(xgboost_sums(x, y, 10, min_child_weight=4), abs=1e-4)


def test_many_words_are_split_into_the_best_of_all_two_sets():
    x, y = table(11)
    ensemble = Ensemble(Bins.of(x[:, 3:], [0]), y, ROWS, NONE, Plan(1, 1.0, penalty=0))
    ensemble.grow(1)
    codes = np.nan_to_num(x[:, 3], nan=11).astype(int)
    sides = (chosen >> codes & 1 > 0 for chosen in range(1, 2**11))
    least = min(y[side].var() * side.sum() + y[~side].var() * (~side).sum() for side in sides)
    assert ((ensemble.sums - y) ** 2).sum() == pytest.approx(least)
    assert ensemble.gains() == pytest.approx([y.var() * len(y) - least])


def test_steps_on_the_logistic_loss_equal_xgboosts():
    x, y = table(5)
    y = (y + np.random.default_rng(1).normal(size=600) > 0.5).astype(float)
    ensemble = Ensemble(Bins.of(x, [3]), y, ROWS, NONE, Plan(3, 0.3))
    for _ in range(8):
        chance = 1 / (1 + np.exp(-ensemble.sums))
        ensemble.descend(chance - y, chance * (1 - chance))
    theirs = xgboost_sums(x, y, 8, objective="binary:logistic", base_score=0.5)
    assert ensemble.sums == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("words", [5, 30, 400])
@pytest.mark.parametrize("most_bins", [8, 256])
def test_the_saved_trees_give_what_was_traced(words, most_bins):
    x, y = table(words)
    x[:, 0] = 1 + x[:, 0] * np.finfo(np.float32).eps / 3
    x[:, 1] *= 1e36
    bins, test = Bins.of(x, [3], most_bins), ROWS[400:]
    ensemble = Ensemble(bins, y, ROWS[:400], test, Plan(6, 0.2, 0.7, 0.6))
    trace = np.vstack([ensemble.grow(7), ensemble.grow(13)])
    for count in (1, 7, 12, 20):
        trees = Trees.restore(ensemble.trees(count).arrays(), 4)
        assert trees(x[test]) == pytest.approx(trace[count - 1], abs=1e-5)


def test_test_rows_teach_nothing():
    x, y = table(5)
    spoilt = np.where(ROWS < 400, y, 1e6)
    plan, bins = Plan(4, 0.2, 0.7, 0.6), Bins.of(x, [3])
    one, other = (Ensemble(bins, each, ROWS[:400], ROWS[400:], plan) for each in (y, spoilt))
    assert np.array_equal(one.grow(10), other.grow(10))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sign_holds_against_the_data(sign):
    x, y = table(5)
    signs = np.array([sign, 0, 0, 0])
    ensemble = Ensemble(Bins.of(x, [3]), y, ROWS, NONE, Plan(6, 0.3), signs=signs)
    ensemble.grow(30)
    trees = ensemble.trees()
    steps = np.diff([trees(np.where(signs, value, x)) for value in range(40)], axis=0)
    assert (sign * steps).min() >= 0 < (sign * steps).max()


def test_a_forest_is_as_accurate_as_scikit_learns():
    x, y = make_friedman1(1500, 8, noise=0.5, random_state=0)
    train, test = np.split(np.arange(1500), [500])
    plan = Plan(60, 1 / 100, penalty=0, forest=True)
    ours = Ensemble(Bins.of(x), y, train, test, plan).grow(100)[-1]
    theirs = RandomForestRegressor(random_state=0).fit(x[train], y[train]).predict(x[test])
    assert np.abs(ours - y[test]).mean() == pytest.approx(np.abs(theirs - y[test]).mean(), rel=0.03)


def test_a_common_value_leaves_bins_for_the_others():
    values = np.append(np.zeros(9000), np.arange(1000))
    assert Bins.of(values[:, None], most=64).counts[0] > 32
