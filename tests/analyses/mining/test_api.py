import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori, association_rules

import hotwash
from hotwash.analyses.mining import itemsets

FLAGS = np.random.default_rng(0).random((301, 10)) < np.linspace(0.1, 0.9, 10)
NAMES = list("jihgfedcba")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(FLAGS, columns=NAMES),
        pd.DataFrame(FLAGS, columns=NAMES, copy=False),
        pd.DataFrame(FLAGS.astype(int), columns=NAMES),
        pl.DataFrame(FLAGS, schema=NAMES, orient="row"),
        pl.DataFrame(FLAGS, schema=NAMES, orient="row").select(pl.all().replace(False, None)),
    ],
)
@pytest.mark.parametrize("length", [1, 4, None])
def test_frequent_itemsets_equal_mlxtends(table, length):
    theirs = apriori(pd.DataFrame(FLAGS, columns=NAMES), 0.05, use_colnames=True, max_len=length)
    ours = hotwash.frequent_itemsets(table, min_support=0.05, max_items=length)
    assert {frozenset(items): support for items, support in ours.rows()} == dict(
        zip(theirs["itemsets"], theirs["support"], strict=True)
    )


@pytest.mark.parametrize("rows", [slice(None), slice(128), slice(99), slice(3, 200), slice(8, 99)])
def test_flags_taken_through_arrow_give_the_same_itemsets(rows, monkeypatch):
    table = pl.DataFrame(FLAGS, schema=NAMES, orient="row")[rows]
    tables = table, pl.concat([table, table.select(pl.all().replace(False, None))], rechunk=False)
    expected = hotwash.frequent_itemsets(table)
    monkeypatch.setattr(itemsets, "_MIN_CELLS_FOR_ARROW", 0)
    assert all(hotwash.frequent_itemsets(t).equals(expected) for t in tables)


def test_no_frequent_itemsets_make_an_empty_table():
    found = hotwash.frequent_itemsets(pl.DataFrame({"a": [True, False]}), min_support=1)
    assert (found.columns, found.height) == (["items", "support"], 0)


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"a": [0, 1, 2]}, "must hold true and false"),
        ({"a": ["x", "y"]}, "must hold true and false"),
        ({"a": []}, "no rows"),
        ({f"c{index}": [True] * 9 for index in range(60)}, "cap of 2,000,000 itemsets"),
    ],
)
def test_frequent_itemsets_refuses_with_advice(columns, advice):
    with pytest.raises(hotwash.HotwashError, match=advice):
        hotwash.frequent_itemsets(pl.DataFrame(columns), max_items=None)


@pytest.mark.parametrize("seed", range(4))
def test_all_rules_equal_mlxtends(seed):
    rng = np.random.default_rng(seed)
    words = pd.DataFrame(rng.choice([*"aaabbc"], (100, 7)), columns=[*"pqrstuv"])
    flags = pd.get_dummies(words, prefix_sep=" = ")
    theirs = association_rules(apriori(flags, 0.05, True, max_len=5), 100, min_threshold=0.6)
    report = hotwash.mine(words, all_rules=True, min_support=0.05, max_items=5)
    assert len(report.rules) == len(theirs) > 100
    expected = {(row.antecedents, row.consequents): row for row in theirs.itertuples()}
    for rule in report.rules:
        row = expected[frozenset(rule.antecedent), frozenset(rule.consequent)]
        measures = (row.support, row.confidence, row.lift)
        assert (rule.support, rule.confidence, rule.lift) == pytest.approx(measures, rel=1e-12)


def test_reduce_writes_every_column_but_the_dropped_ones(testbed_runs, tmp_path):
    report = hotwash.reduce(testbed_runs, costs={"cost": 5}, out=tmp_path / "reduced.parquet")
    assert [indicator.name for indicator in report.dropped] == ["cost"]
    assert pl.read_parquet(tmp_path / "reduced.parquet").equals(testbed_runs.drop("cost"))
