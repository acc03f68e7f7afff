import pickle

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from hotwash import ThreatModel
from hotwash.errors import DamagedModel, InvalidInput
from hotwash.learning.trees.predictor import Trees


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    words, whole = rng.integers(0, [12, 3], (count, 2)), rng.integers(0, 5, count)
    matrix = np.column_stack([rng.normal(size=count), words, whole])
    target = np.sin(3 * matrix[:, 0]) * (words[:, 0] % 3) + words[:, 1] * whole
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    return matrix, target + rng.normal(size=count)


def to_dmatrix(matrix, target=None):
    return xgboost.DMatrix(matrix, target, feature_types=[*"qccq"], enable_categorical=True)


def to_trees(booster):
    return ThreatModel.from_xgboost(booster).model_.blend.trees


def fitted(rounds=10, **settings):
    matrix, target = rows(3000)
    return xgboost.train({"nthread": 1, **settings}, to_dmatrix(matrix, target), rounds)


@pytest.fixture(scope="module")
def trees():
    return to_trees(fitted(max_depth=5))


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 1},
        {"max_depth": 6},
        {"max_depth": 8, "max_bin": 2048, "rounds": 30},
        {"max_depth": 20, "reg_lambda": 0},
        {"max_depth": 0, "max_leaves": 40, "grow_policy": "lossguide"},
        {"gamma": 1e9},
    ],
    ids=["stumps", "usual", "over 255 cuts", "over 256 leaves", "lopsided", "no splits"],
)
def test_sums_equal_xgboosts_bit_for_bit(settings):
    booster = fitted(**settings)
    trees = Trees.restore(to_trees(booster).arrays(), 4)
    # Training rows lie exactly on the cuts.
    matrix = np.vstack([rows(3000)[0][:300], rows(300, seed=1)[0]])
    expected = booster.predict(to_dmatrix(matrix))
    for count in (1, 11, 12, 257, 600):
        assert np.array_equal(trees(matrix[:count]), expected[:count])


def test_any_layout_and_type_of_matrix_gives_the_same_sums(trees):
    matrix = np.nan_to_num(rows(40)[0]).round()
    frozen = np.frombuffer(matrix.tobytes()).reshape(matrix.shape)
    strided = np.repeat(matrix, 2, axis=0)[::2]
    others = (frozen, strided, np.asfortranarray(matrix), matrix.astype("f4"), matrix.astype(">f8"))
    for other in (*others, matrix.astype(int)):
        assert np.array_equal(trees(other), trees(matrix))
    assert trees(matrix[:0]).shape == (0,)


def test_a_code_outside_every_set_goes_left(trees):
    sums = trees(np.array([[0, code, 0, 0] for code in (-1, 12, 1e30, np.inf)]))
    assert np.ptp(sums) == 0


def test_a_matrix_that_is_too_narrow_is_refused(trees):
    with pytest.raises(InvalidInput, match="rows of 4 values"):
        trees(np.zeros((2, 3)))


def test_joined_and_scaled_trees_add_up(trees):
    matrix = rows(50)[0]
    joined = Trees.joined([trees.scaled(0.5), trees.scaled(-2)], base=3)
    assert joined(matrix) == pytest.approx(3 - 1.5 * trees(matrix), abs=1e-4)
    assert Trees.joined([], base=3)(matrix).tolist() == [3] * 50


def test_trees_that_have_run_can_be_pickled(trees):
    expected = trees(rows(5)[0])
    assert np.array_equal(pickle.loads(pickle.dumps(trees))(rows(5)[0]), expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [("left", 0), ("right", 10**6), ("feature", 4), ("roots", -1), ("words", -1), ("base", np.nan)],
)
def test_loops_and_indices_out_of_bounds_are_refused(trees, name, value):
    arrays = trees.arrays()
    arrays[name][0] = value
    with pytest.raises(DamagedModel):
        Trees.restore(arrays, 4)


@given(st.data())
def test_trees_with_any_one_number_changed_are_refused_or_still_run(trees, data):
    arrays = trees.arrays()
    array = arrays[data.draw(st.sampled_from(sorted(arrays)))]
    array[data.draw(st.integers(0, len(array) - 1))] = data.draw(st.integers(-2, 700))
    try:
        restored = Trees.restore(arrays, 4)
    except DamagedModel:
        return
    sums = restored(rows(20)[0])
    assert np.isfinite(sums).all()
    assert sums[0] == restored(rows(20)[0][:1])[0]


@pytest.mark.parametrize("words", [62, 63, 64, 200])
def test_sets_of_many_words_give_xgboosts_sums(words):
    rng = np.random.default_rng(words)
    matrix, _ = rows(3000)
    matrix[:, 1] = codes = rng.integers(words, size=3000)
    matrix[::9, 1] = np.nan
    booster = xgboost.train({"nthread": 1}, to_dmatrix(matrix, rng.normal(size=words)[codes]), 5)
    matrix[:4, 1] = words + np.array([0, 1, 64, 1000])
    for count in (11, 600):
        expected = booster.predict(to_dmatrix(matrix[:count]))
        assert np.array_equal(to_trees(booster)(matrix[:count]), expected)
