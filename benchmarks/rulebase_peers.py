"""The rule learners that Hotwash is compared with, behind one interface."""

import sys
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import polars as pl
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from hotwash import RuleClassifier


class Fitted(NamedTuple):
    predict: Callable[[pl.DataFrame], np.ndarray]
    rules: int
    conditions: int


def hotwash_rules(inputs: pl.DataFrame, classes: np.ndarray, method: str = "default") -> Fitted:
    """A condition that names several words counts once for each, as it would in a peer."""
    model = RuleClassifier(method).fit(inputs, classes)
    conditions = sum(len(c.words) or 1 for rule in model.rules_ for c in rule.conditions)
    return Fitted(model.predict, len(model.rules_), conditions)


def cart(inputs: pl.DataFrame, classes: np.ndarray) -> Fitted:
    """Cost-complexity pruning, its strength chosen among eight by 5-fold cross-validation."""
    encode = one_hot(inputs)
    matrix = encode(inputs)
    tree = DecisionTreeClassifier(random_state=0)
    path = tree.cost_complexity_pruning_path(matrix, classes).ccp_alphas
    path = path[path > 1e-12]
    # Strongest first, so that a tie goes to the smaller tree.
    strengths = [*np.geomspace(path[0], path[-1], 8)[-2::-1], 0.0]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    best = GridSearchCV(tree, {"ccp_alpha": strengths}, cv=folds).fit(matrix, classes)
    nodes = best.best_estimator_.tree_
    depths = nodes.compute_node_depths()[nodes.children_left < 0] - 1
    return Fitted(lambda rows: best.predict(encode(rows)), len(depths), int(depths.sum()))


def figs(inputs: pl.DataFrame, classes: np.ndarray) -> Fitted:
    """imodels' FIGS with its default of 12 splits. Each leaf of each tree is a rule."""
    # On import, this module passes `penalty`, which scikit-learn 1.10 lacks. FIGS does not use it.
    sys.modules.setdefault("imodels.util.automl", Mock())
    from imodels import FIGSClassifier

    def depths(node: object, depth: int) -> list[int]:
        if node.left is None:
            return [depth]
        return depths(node.left, depth + 1) + depths(node.right, depth + 1)

    encode = one_hot(inputs)
    model = FIGSClassifier(random_state=0).fit(encode(inputs), classes)
    leaves = [depth for tree in model.trees_ for depth in depths(tree, 0)]
    return Fitted(lambda rows: model.predict(encode(rows)), len(leaves), sum(leaves))


def ripper(inputs: pl.DataFrame, classes: np.ndarray) -> Fitted:
    """wittgenstein's RIPPER, one class at a time from the rarest, as Cohen orders them."""
    from wittgenstein import RIPPER

    labels, counts = np.unique(classes, return_counts=True)
    *order, default = labels[np.argsort(counts)]
    frame = inputs.to_pandas()
    left = np.ones(len(classes), dtype=bool)
    models = []
    for label in order:
        model = RIPPER(random_state=0)
        model.fit(frame[left].reset_index(drop=True), 1 * (classes[left] == label), pos_class=1)
        models.append((label, model))
        left &= classes != label

    def predict(rows: pl.DataFrame) -> np.ndarray:
        given = np.full(rows.height, default)
        for label, model in reversed(models):
            given[np.array(model.predict(rows.to_pandas()), dtype=bool)] = label
        return given

    rules = [rule for _, model in models for rule in model.ruleset_.rules]
    return Fitted(predict, len(rules) + 1, sum(len(rule.conds) for rule in rules))


def one_hot(inputs: pl.DataFrame) -> Callable[[pl.DataFrame], np.ndarray]:
    columns = []
    for column in inputs.get_columns():
        if column.dtype.is_numeric():
            columns.append(pl.col(column.name))
        else:
            columns += [pl.col(column.name) == word for word in column.drop_nulls().unique().sort()]
    named = [column.cast(pl.Float32).alias(str(index)) for index, column in enumerate(columns)]
    return lambda rows: rows.select(named).to_numpy()


LEARNERS: dict[str, Callable[[pl.DataFrame, np.ndarray], Fitted]] = {
    "Hotwash": hotwash_rules,
    "CART": cart,
    "IDC": lambda inputs, classes: hotwash_rules(inputs, classes, "paper"),
    "FIGS": figs,
    "RIPPER": ripper,
}
