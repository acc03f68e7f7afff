import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.tree import DecisionTreeClassifier

from hotwash import RuleClassifier
from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.paper.boltzmann import capped_sigmoid
from hotwash.analyses.rulebase.paper.tree import grow_tree, information_entropy, reverse_entropy
from hotwash.analyses.rulebase.predictor.coarse import min_max_scale
from hotwash.api.analyses import analyse
from hotwash.schemas.features import Feature


def examples(matrix, truth, features=None):
    features = features or [Feature(name=f"x{i}", type="number") for i in range(matrix.shape[1])]
    count = truth.max() + 1
    return Examples(features, matrix, list(range(count)), truth, np.ones(count))


def test_scaling_gives_the_papers_example():
    assert min_max_scale(np.array(1280), np.array(0), np.array(8006)).round(3) == 0.160


def test_impurities_of_the_papers_twelve_and_eight_samples():
    assert reverse_entropy(np.array([12.0, 8.0])) == pytest.approx(0.48)
    assert information_entropy(np.array([12.0, 8.0])) == pytest.approx(0.971, abs=1e-3)


@pytest.mark.parametrize("temperature", [1, 0.5, 0.25])
def test_the_sigmoid_is_plain_until_its_cap(temperature):
    chances = capped_sigmoid(np.array([0.3, 50, -50]), temperature, 3.9)
    assert chances == pytest.approx(1 / (1 + np.exp([-0.3 / temperature, -3.9, 3.9])))


@pytest.mark.parametrize("impurity", ["gini", "entropy"])
def test_the_first_splits_are_scikit_learns(impurity):
    matrix, truth = load_wine(return_X_y=True)
    leaves = grow_tree(examples(matrix, truth), 4, impurity == "entropy")
    tree = DecisionTreeClassifier(criterion=impurity, max_leaf_nodes=4, random_state=0)
    theirs = tree.fit(matrix, truth).apply(matrix)
    expected = {tuple(np.flatnonzero(theirs == leaf)) for leaf in set(theirs)}
    assert {tuple(leaf.rows) for leaf in leaves} == expected


def test_a_category_gets_a_branch_for_each_word_and_for_blanks():
    matrix = np.array([[0], [1], [2], [np.nan]] * 3)
    feature = Feature(name="kind", type="category", words=["a", "b", "c"])
    leaves = grow_tree(examples(matrix, np.array([0, 1, 0, 1] * 3), [feature]), 99, False)
    paths = {str(condition) for leaf in leaves for condition in leaf.path}
    assert paths == {"kind is a", "kind is b", "kind is c", "kind is blank"}


def test_the_whole_tree_fits_its_training_rows():
    matrix, truth = load_wine(return_X_y=True)
    assert RuleClassifier("paper").fit(matrix, truth).score(matrix, truth) == 1


def test_the_boltzmann_machine_learns_and_weights_the_relevant_attributes():
    matrix, truth = load_iris(return_X_y=True)
    table = pl.DataFrame(matrix, schema=["sepal", "sepal width", "petal", "petal width"])
    table = table.with_columns(noise=np.random.default_rng(0).random(150), kind=truth)
    layer = analyse("classify", table, {"target": "kind", "method": "paper"}).report.first_layer
    assert layer.errors[-1] < min(0.15, layer.errors[0])
    assert layer.relevance["petal"] > 0.9 > 0.3 > layer.relevance["noise"]


def test_a_column_may_be_named_coarse_class():
    table = pl.DataFrame({"coarse class": range(0, 40, 2), "y": [0] * 10 + [1] * 10})
    assert RuleClassifier("paper").fit(table, "y").score(table, table["y"]) == 1
