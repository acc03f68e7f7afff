import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from hotwash.analyses.screening.extra_trees import grow_extra_trees
from hotwash.learning.trees.predictor import Trees


@pytest.mark.parametrize("least_rows", [1, 3])
def test_the_forest_predicts_as_scikit_learns_does(least_rows):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(500, 7)), np.eye(3)[rng.integers(3, size=500)]])
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 7]
    ours = grow_extra_trees(x[:200], y[:200], 300, least_rows, 0)
    theirs = ExtraTreesRegressor(300, max_features=0.6, min_samples_leaf=least_rows, random_state=0)
    wanted = theirs.fit(x[:200], y[:200]).predict(x)
    assert np.std(Trees.restore(ours.arrays(), 10)(x) - wanted) < 0.1 * wanted.std()


def test_rows_that_no_column_parts_share_a_leaf():
    x = np.array([[0.0], [0.0], [1.0]])
    np.testing.assert_allclose(grow_extra_trees(x, np.array([1, 3, 7]), 4, 1, 0)(x), [2, 2, 7])
