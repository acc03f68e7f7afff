from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xgboost

from hotwash.learning.boosting import BoostedClassifier, BoostedRegression, Columns, TreeSettings
from hotwash.learning.trees.predictor import Trees

SAMPLED = TreeSettings(max_depth=4, learning_rate=0.2, subsample=0.8, colsample_bynode=0.6)
MIXED = Columns(categorical=[2, 3])


def mixed_table(rows, seed=0):
    """Two numbers, a column of 4 categories and one of 30, all with blanks."""
    rng = np.random.default_rng(seed)
    matrix = np.column_stack([rng.random((rows, 2)), rng.integers(0, [4, 30], (rows, 2))])
    target = np.sin(6 * matrix[:, 0]) + (matrix[:, 2] == 1) + matrix[:, 3] % 3
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    return matrix, target + 2 * np.isnan(matrix[:, 1])


def test_served_trees_predict_what_xgboost_does_for_training_rows():
    matrix, target = mixed_table(300)
    trees = BoostedRegression(matrix, target, TreeSettings(4, 0.1), columns=MIXED).grow(20).trees()
    rows = xgboost.DMatrix(matrix, target, feature_types=list("qqcc"))
    settings = {"max_depth": 4, "eta": 0.1, "max_cat_to_onehot": 9, "nthread": 1}
    assert trees(matrix) == pytest.approx(xgboost.train(settings, rows, 20).predict(rows), abs=1e-4)


@pytest.mark.parametrize("rows", [40, 2000])
def test_validation_predictions_are_those_of_the_served_trees_after_each_round(rows):
    matrix, target = mixed_table(rows)
    new = mixed_table(500, seed=1)[0] * [1.5, 1.5, 1, 1] - [0.25, 0.25, 0, 0]
    regression = BoostedRegression(matrix, target, SAMPLED, columns=MIXED, validation=new)
    stages = {rounds: regression.grow(10).predict_validation() for rounds in (10, 20, 30)}
    for rounds, predicted in stages.items():
        trees = Trees.restore(regression.trees(rounds).arrays(), 4)
        assert len(trees) == rounds
        assert trees(new) == pytest.approx(predicted, abs=1e-4)


def test_a_threshold_lies_midway_between_two_training_values():
    matrix = np.repeat([[0.0], [10.0]], 5, axis=0)
    trees = BoostedRegression(matrix, matrix[:, 0], TreeSettings()).grow(50).trees()
    assert trees(np.array([[4.9], [5.1]])) == pytest.approx([0, 10], abs=0.01)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (1e9, 1), (0, 1e30)])
def test_the_targets_offset_and_unit_change_nothing(offset, unit):
    matrix, target = mixed_table(200)

    def predicted(values):
        regression = BoostedRegression(matrix, values, SAMPLED, validation=matrix)
        return regression.grow(10).predict_validation()

    moved = (predicted(offset + unit * target) - offset) / unit
    assert moved == pytest.approx(predicted(target), abs=1e-3)


def test_inputs_beyond_float32_and_columns_of_blanks_are_learned_from():
    matrix = np.repeat([[-1e300, np.nan], [0.0, np.nan], [1e300, np.nan]], 5, axis=0)
    target = np.repeat([1.0, 5.0, 2.0], 5)
    trees = BoostedRegression(matrix, target, TreeSettings()).grow(50).trees()
    assert trees(matrix) == pytest.approx(target, abs=0.01)


def test_a_seed_gives_the_same_trees_whichever_threads_grow_them():
    matrix, target = mixed_table(200)
    alone = BoostedRegression(matrix, target, SAMPLED, 7).grow(12).trees()(matrix)
    shared = [BoostedRegression(matrix, target, SAMPLED, seed) for seed in (7, 8, 7)]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(4):
            list(pool.map(lambda regression: regression.grow(3), shared))
    same = [np.array_equal(regression.trees()(matrix), alone) for regression in shared]
    assert same == [True, False, True]


def test_a_monotone_column_never_lowers_the_prediction():
    matrix, target = mixed_table(300)
    columns = Columns(categorical=[2, 3], monotone=np.array([1, 0, 0, 0]))
    trees = BoostedRegression(matrix, target, SAMPLED, columns=columns).grow(40).trees()
    sweep = np.repeat(matrix[:30], 50, axis=0)
    sweep[:, 0] = np.tile(np.linspace(-1, 2, 50), 30)
    assert np.diff(trees(sweep).reshape(30, 50)).min() >= 0


@pytest.mark.parametrize("favoured", [0, 1])
def test_of_two_equal_columns_the_heavier_gets_most_of_the_gain(favoured):
    values = np.random.default_rng(0).random(200)
    columns = Columns(weights=np.where(np.arange(2) == favoured, 20.0, 1.0))
    regression = BoostedRegression(np.column_stack([values] * 2), values, SAMPLED, columns=columns)
    gains = regression.grow(30).total_gain()
    assert gains[favoured] > 2 * gains[1 - favoured]


@pytest.mark.parametrize(("present", "classes"), [(1, 1), (1, 2), (2, 2), (3, 3), (3, 5)])
def test_the_classifier_learns_classes_even_if_some_have_no_row(present, classes):
    codes = np.arange(300) % 12
    matrix = codes[:, None].astype(float)
    classifier = BoostedClassifier(
        matrix, codes % present, TreeSettings(), classes=classes, columns=Columns(categorical=[0])
    )
    assert (classifier.grow(10).predict(matrix) == codes % present).all()


def test_sample_weights_outvote_a_majority():
    labels = np.array([0, 0, 0, 1] * 5)
    matrix = np.zeros((20, 1))
    classifier = BoostedClassifier(
        matrix, labels, TreeSettings(), classes=2, sample_weights=1 + 9.0 * labels
    )
    assert classifier.grow(10).predict(matrix).all()
