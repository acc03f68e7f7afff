import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from hotwash.analyses.screening.default.members import forest_trees
from hotwash.learning.trees.predictor import Trees


def test_a_saved_forest_predicts_as_scikit_learn_does_even_at_its_thresholds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3)).astype(np.float32)
    forest = ExtraTreesRegressor(8, max_features=0.6, random_state=0).fit(x, x[:, 0] * x[:, 1])
    tree = forest.estimators_[0].tree_
    inner = np.flatnonzero(tree.children_left >= 0)
    # A row that reaches each node is moved to the float32 nearest that node's threshold.
    rows = x[forest.estimators_[0].decision_path(x).toarray().argmax(axis=0)[inner]]
    rows[np.arange(len(inner)), tree.feature[inner]] = tree.threshold[inner]
    trees = Trees.restore(forest_trees(forest).arrays(), 3)
    np.testing.assert_allclose(trees(rows), forest.predict(rows), atol=1e-5)
