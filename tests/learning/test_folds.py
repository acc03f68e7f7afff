import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hotwash.learning.folds import assign_folds


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 10), st.integers(0, 99))
def test_replicates_never_straddle_folds_and_no_fold_is_empty(scenarios, count, seed):
    groups = np.array(scenarios)
    folds = assign_folds(len(groups), count, seed, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(min(count, len(set(scenarios)))))


def test_each_fold_gets_its_share_of_a_rare_class():
    classes = (np.arange(200) < 10).astype(int)
    folds = assign_folds(200, 5, 0, classes=classes)
    assert np.bincount(folds[:10]).tolist() == [2] * 5
