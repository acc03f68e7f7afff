import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score

from hotwash import HotwashError, RuleClassifier
from hotwash.analyses.rulebase import default


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).random((rows, columns))


def rare_high(rows, seed, precision=1.0):
    """High on 1% of rows, inside a box that it fills to `precision`, among noisy other classes."""
    x = uniform(rows, 8, seed)
    high = (x[:, 0] > 0.9) & (x[:, 1] > 1 - 0.1 / precision) & (x[:, 7] < precision)
    others = np.where(x[:, 2] + x[:, 6] > 1, "Normal", "Low")
    return x[:, :6], np.where(high, "High", others)


def test_a_real_table_takes_few_conditions():
    x, y = load_breast_cancer(return_X_y=True)
    assert cross_val_score(RuleClassifier(), x, y).mean() > 0.925
    assert sum(len(rule.conditions) for rule in RuleClassifier().fit(x, y).rules_) <= 15


def test_columns_that_matter_only_together_are_found_without_patches():
    x = uniform(1000, 6)
    model = RuleClassifier().fit(x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.5))
    assert len(model.rules_) == 3
    assert {c.column for rule in model.rules_ for c in rule.conditions} == {"x0", "x1"}


@pytest.mark.parametrize("rows", [300, 5000])
def test_noise_gets_no_rules(rows):
    x = uniform(rows, 11)
    assert len(RuleClassifier().fit(x[:, 1:], x[:, 0] > 0.5).rules_) == 1


@pytest.mark.parametrize(("rows", "precision"), [(600, 1.0), (4000, 1.0), (4000, 0.4)])
def test_a_class_on_one_row_in_a_hundred_gets_its_rule(rows, precision):
    model = RuleClassifier().fit(*rare_high(rows, 0, precision))
    x, y = rare_high(20_000, 1, precision)
    assert (model.predict(x)[y == "High"] == "High").mean() > 0.5


def test_a_rare_class_that_is_noise_gets_no_rule():
    x, y = rare_high(3000, 0)
    assert "High" not in {rule.label for rule in RuleClassifier().fit(x[:, 2:], y).rules_}


def test_a_rare_class_keeps_its_rule_under_a_cap():
    model = RuleClassifier(max_rules=3).fit(*rare_high(4000, 0))
    assert sorted(rule.label for rule in model.rules_) == ["High", "Low", "Normal"]


def test_making_room_for_rare_classes_does_not_wreck_the_common_ones():
    x = uniform(8000, 5)
    y = np.where((x[:, 0] > 0.5) & (x[:, 1] + 0.1 * x[:, 2] > 0.55), "High", "Low")
    y[x[:, 3] > 0.999], y[x[:, 4] > 0.999] = "Odd", "Rum"
    model = RuleClassifier(max_rules=4).fit(x, y)
    assert sorted(rule.label for rule in model.rules_) == ["High", "Low", "Odd", "Rum"]
    assert model.score(x, y) > 0.98


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("cap", [1, 2, 5])
def test_the_cap_counts_every_rule(method, cap):
    x = uniform(1000, 3)
    model = RuleClassifier(method, max_rules=cap).fit(x, x.sum(axis=1) > 1.5)
    assert cap - 1 <= len(model.rules_) <= cap


def test_rules_keep_to_the_most_conditions_and_simplicity_shortens_the_list():
    x = uniform(2000, 3)
    y = x.sum(axis=1) > 1.5
    assert max(len(r.conditions) for r in RuleClassifier(max_conditions=2).fit(x, y).rules_) == 2
    sizes = [len(RuleClassifier(simplicity=s).fit(x, y).rules_) for s in (1, 5)]
    assert sizes[1] < sizes[0]


@pytest.mark.parametrize("weights", [{1: 9}, {"1": 9}, "balanced"])
def test_a_weight_raises_its_class_recall(weights):
    x = uniform(3000, 3)
    y = 1 * (x[:, 0] * x[:, 2] > 0.6)
    recalls = [
        RuleClassifier(class_weight=given).fit(x[:, :2], y).predict(x[y == 1, :2]).mean()
        for given in (None, weights)
    ]
    assert recalls[0] < 0.5 < 0.8 < recalls[1]


def test_a_weight_for_no_class_is_refused():
    with pytest.raises(HotwashError, match="no class 'Hihg' to weight; the classes are 'High'"):
        RuleClassifier(class_weight={"Hihg": 2}).fit(*rare_high(600, 0))


def test_blanks_and_sets_of_words_make_conditions():
    rng = np.random.default_rng(0)
    delay = pl.Series(rng.integers(0, 20, 900)).scatter(range(0, 900, 5), None)
    table = pl.DataFrame({"delay": delay, "kind": rng.choice(list("abcdef"), 900)})
    late = (pl.col("delay") > 12).fill_null(True) & pl.col("kind").is_in(["b", "e"])
    model = RuleClassifier().fit(table.with_columns(late=late), "late")
    assert str(model.rules_[0]) == "(delay > 12 or blank) and kind is one of {b, e} -> True"


def test_words_beyond_the_bins_are_never_named():
    kind = [f"w{index}" for index in range(400)] * 3 + ["common"] * 300
    table = pl.DataFrame({"kind": kind, "y": [word == "common" for word in kind]})
    model = RuleClassifier().fit(table, "y")
    assert [c.words for rule in model.rules_ for c in rule.conditions] == [["common"]]
    assert model.score(table, table["y"]) == 1


def test_a_sampled_table_gets_its_cuts_from_every_row(monkeypatch):
    monkeypatch.setattr(default, "_MAX_ROWS", 500)
    x = np.random.default_rng(0).integers(0, 5000, (30_000, 2))
    y = np.where(x[:, 1] > 4989, "rare", np.where(x[:, 0] > 3137, "far", "near"))
    model = RuleClassifier().fit(x, y)
    assert {c.value for rule in model.rules_ for c in rule.conditions} >= {4989}
    assert model.score(x, y) > 0.9995


def test_replicates_do_not_count_as_more_evidence():
    x = uniform(200, 6).repeat(10, axis=0)
    table = pl.DataFrame(x[:, 1:]).with_columns(y=x[:, 0] + x[:, 1] > 1)
    alone = RuleClassifier().fit(table.with_columns(case=np.arange(2000)), "y", scenario="case")
    grouped = RuleClassifier().fit(table.with_columns(scenario=np.arange(2000) // 10), "y")
    assert len(grouped.rules_) <= 4 < len(alone.rules_)
    assert RuleClassifier().fit(table, "y").rules_ == grouped.rules_
