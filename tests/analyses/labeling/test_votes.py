import numpy as np
import pytest

from hotwash.analyses.labeling.forest import grow_extra_trees
from hotwash.analyses.labeling.strategy import Examples


@pytest.mark.parametrize("examples", [40, 3000])
@pytest.mark.parametrize("rows", [1, 300])
def test_swept_and_walked_trees_vote_as_a_plain_descent_does(examples, rows):
    rng = np.random.default_rng(0)
    runs = rng.normal(size=(3000, 5)).astype(np.float32)
    codes = rng.integers(3, size=examples)
    trees = grow_extra_trees(Examples(runs[:examples], codes, 3, np.arange(examples)), rng, 4)
    expected = np.zeros((rows, 3))
    for row, run in enumerate(runs[-rows:]):
        for node in trees.roots:
            while trees.child[node] != node:
                node = trees.child[node] + (run[trees.column[node]] > trees.threshold[node])
            expected[row, trees.vote[node]] += 0.25
    assert (trees(runs[-rows:], 3) == expected).all()
