from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.analyses.rulebase.default.conditions import EXTRA_TERM_COST
from hotwash.analyses.rulebase.default.ordered import Classes, Outcome
from hotwash.analyses.rulebase.default.search import BeamSearch
from hotwash.analyses.rulebase.rounding import cut_between
from hotwash.learning.packing import pack

finite = st.floats(-3e38, 3e38)


@pytest.mark.parametrize("is_category", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_one_condition_is_the_best_of_all(seed, is_category):
    rng = np.random.default_rng(seed)
    codes, gains = rng.integers(0, 6, (60, 1), dtype=np.uint8), rng.normal(size=60)
    search = BeamSearch(codes, np.array([6]), np.array([is_category]), 1)
    worths = []
    for mask in map(np.array, product([False, True], repeat=6)):
        named = (mask[2:] != mask[1]).sum() if is_category else np.diff(mask[1:]).sum()
        if mask.any() and not mask.all() and (is_category or named <= 1):
            cost = 1 + EXTRA_TERM_COST * max(named + mask[0] - 1, 0)
            worths.append(gains[mask[codes[:, 0]]].sum() - 0.7 * cost)
    found = search.best(gains, 0.7)
    worth = gains[search.cover(found)].sum() - 0.7 * found["cost"].sum()
    assert max(worth, 0) == pytest.approx(max(*worths, 0))


@pytest.mark.parametrize("seed", range(5))
def test_bitsets_agree_with_applying_the_list_row_by_row(seed):
    rng = np.random.default_rng(seed)
    truth, weights = rng.integers(0, 3, 150), rng.uniform(0.5, 2, 3)
    *covers, new = rng.random((5, 150)) < 0.3
    labels = rng.integers(0, 3, 4).tolist()

    def errors(covers, labels):
        return weights[truth] @ (np.select(covers, labels, 0) != truth)

    classes = Classes(pack(truth == np.arange(3)[:, None]), weights, truth)
    outcome = Outcome(classes, [*map(pack, covers)], labels, 0)
    gains = [
        errors(covers, labels)
        - errors([*covers[:p], new, *covers[p:]], [*labels[:p], 1, *labels[p:]])
        for p in range(5)
    ]
    assert outcome.errors() == pytest.approx(errors(covers, labels))
    assert [outcome.gains(p, 1)[new].sum() for p in range(5)] == pytest.approx(gains)
    position, gain = outcome.best_position(pack(new), 1)
    assert gain == pytest.approx(max(gains)) == gains[position]


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [
        (3, 4, 3),
        (40.0, 40.1, 40),
        (0, 1000, 500),
        (0.4937, 0.5102, 0.5),
        (-3, 4, 0),
        (92, 113, 100),
    ],
)
def test_cuts_are_round(below, above, cut):
    assert cut_between(below, above) == cut


@given(finite, finite)
def test_a_cut_separates_its_neighbours(one, other):
    below = min(one, other)
    for above in {max(one, other), np.nextafter(below, np.inf)} - {below}:
        assert below <= cut_between(below, above) < above
