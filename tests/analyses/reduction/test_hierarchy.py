import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import hotwash
from benchmarks.indicator_tables import independent
from hotwash.analyses.reduction.hierarchy import leaf_weights
from hotwash.schemas.reduction import ReduceParams

TREE = {"left": ["a", "b"], "right": ["c", "d"]}


@pytest.fixture(scope="module")
def table():
    table = independent(400, 4).rename(lambda name: "abcd"[int(name[-1])])
    return table.with_columns(d=pl.col("a") + 0.1 * pl.col("d"), left=pl.col("a") + pl.col("b"))


@pytest.mark.parametrize(
    ("weights", "shares"),
    [
        ({}, [0.25] * 4),
        ({"left": 3, "right": 1, "a": 2, "b": 1}, [0.5, 0.25, 0.125, 0.125]),
        ({"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4}, [0.1, 0.2, 0.3, 0.4]),
    ],
)
def test_weights_multiply_down_the_hierarchy(weights, shares):
    found = leaf_weights(ReduceParams(hierarchy=TREE, weights=weights))
    assert list(found.values()) == pytest.approx(shares)


def test_a_parent_that_sums_its_children_is_derived_and_goes_before_them(table):
    report = hotwash.reduce(table, hierarchy=TREE, costs={"b": 100, "d": 2})
    assert [parent.formula for parent in report.derived] == ["left = a + b"]
    assert {d.name: d.reason for d in report.dropped} == {"left": "derived", "d": "explained"}


def test_a_parent_measured_for_itself_is_not_derived(table):
    assert not hotwash.reduce(table, hierarchy={"c": ["a", "b"]}).derived


def test_a_dropped_weight_passes_on_and_the_score_moves_as_reported(table):
    score = hotwash.reduce(table, hierarchy=TREE, costs={"d": 2}).score
    assert score.weights_after == pytest.approx({"a": 0.5, "b": 0.25, "c": 0.25}, abs=0.005)
    before = table["a", "b", "c", "d"].mean_horizontal().to_numpy()
    after = table["a", "b", "c"].to_numpy() @ [*score.weights_after.values()] + score.offset
    assert score.max_change == pytest.approx(np.abs(after - before).max())
    assert 0.99 < score.rank_correlation == pytest.approx(spearmanr(before, after)[0])


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"hierarchy": {"p": ["q"], "q": ["p"]}}, "its own ancestor"),
        ({"hierarchy": {"p": ["lefft"]}}, "did you mean 'left'"),
        ({"weights": {"a": 0}}, "every indicator at zero"),
        ({"costs": {"a": -1}}, "costs.a"),
        ({"protect": "z*"}, "no column"),
    ],
)
def test_a_mistake_gets_advice(table, options, advice):
    with pytest.raises(hotwash.HotwashError, match=advice):
        hotwash.reduce(table, **options)
