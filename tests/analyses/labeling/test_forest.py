import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from hotwash.analyses.labeling.forest import grow_extra_trees, grow_forest, grow_tree
from hotwash.analyses.labeling.strategy import Examples


def examples(runs, codes):
    return Examples(runs, codes, int(codes.max()) + 1, np.arange(len(codes)))


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_makes_scikit_learns_first_cut_and_fits_its_rows(seed):
    rng = np.random.default_rng(seed)
    runs = rng.normal(size=(150, 4)).round(1 + seed).astype(np.float32)
    codes = np.digitize(runs @ rng.normal(size=4), [-0.5, 0.5])
    tree = grow_tree(examples(runs, codes), rng)
    theirs = DecisionTreeClassifier(max_depth=1, random_state=0).fit(runs, codes).tree_
    assert tree.column[0] == theirs.feature[0]
    assert tree.threshold[0] == pytest.approx(theirs.threshold[0], abs=1e-6)
    assert (tree(runs, 3).argmax(axis=1) == codes).all()


def test_forests_vote_as_scikit_learns_do():
    runs, codes = load_wine(return_X_y=True)
    runs = runs.astype(np.float32)
    rng = np.random.default_rng(0)
    train = runs[::2], codes[::2]
    forest = grow_forest(examples(*train), rng, trees=1000)
    random = RandomForestClassifier(1000, oob_score=True, random_state=0).fit(*train)
    extra = ExtraTreesClassifier(1000, max_features=0.5, random_state=0).fit(*train)
    assert np.abs(forest.trees(runs, 3) - random.predict_proba(runs)).mean() < 0.012
    assert np.abs(forest.out_of_bag - random.oob_decision_function_).mean() < 0.018
    votes = grow_extra_trees(examples(*train), rng, 1000)(runs, 3)
    assert np.abs(votes - extra.predict_proba(runs)).mean() < 0.012


def test_equal_rows_with_different_labels_end_in_a_leaf():
    runs = np.ones((3, 2), np.float32)
    codes = np.array([1, 0, 1])
    trees = grow_extra_trees(examples(runs, codes), np.random.default_rng(0), 3)
    assert trees(runs, 2).tolist() == [[0, 1]] * 3


def test_columns_that_are_constant_in_a_node_do_not_count_as_tried():
    runs = np.zeros((40, 60), np.float32)
    codes = np.arange(40) % 2
    runs[:, 17] = codes
    rng = np.random.default_rng(0)
    for trees in (
        grow_extra_trees(examples(runs, codes), rng, 9),
        grow_forest(examples(runs, codes), rng, 100).trees,
    ):
        assert (trees.column[trees.roots] == 17).all()
