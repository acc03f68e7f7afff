"""IDC's steps 3 and 4: an ID3 tree, and a rule for each of its paths.

scikit-learn's trees split only in two, where ID3 gives each category a branch.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.rounding import cut_between
from hotwash.jit import compiled
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.rulebase import Condition, Rule

_MAX_DEPTH = 50
"""Our limit, since noise could otherwise give a rule hundreds of conditions."""
_TOLERANCE = 1e-9
"""Sums of weights that differ by less are equal but for rounding, and the earlier split wins."""


class Leaf(NamedTuple):
    """A leaf of the growing tree."""

    path: list[Condition]
    """The conditions that lead to it from the root."""
    rows: IntArray
    """The examples that meet them."""


class _Split(NamedTuple):
    """A leaf's best split. As tuples, these sort with the greatest gain first."""

    negative_gain: float
    tie_breaker: int
    column: int
    below: float
    above: float
    leaf: Leaf


@compiled
def reverse_entropy(counts: FloatArray) -> float:
    """The paper's name for Gini impurity, 1 − Σ p², of the classes' `counts`."""
    total = 0.0
    squares = 0.0
    for weight in counts:
        total += weight
        squares += weight * weight
    return 1 - squares / total**2


@compiled
def information_entropy(counts: FloatArray) -> float:
    """Plain ID3's impurity, −Σ p log₂ p, of the classes' `counts`."""
    total = 0.0
    logs = 0.0
    for weight in counts:
        if weight > 0:
            total += weight
            logs += weight * np.log2(weight)
    return np.log2(total) - logs / total


def grow_tree(examples: Examples, max_leaves: int, entropy: bool) -> list[Leaf]:
    """Step 3: split until every leaf is pure.

    Args:
        examples: The rows to learn from.
        max_leaves: A cap on the leaves. The best splits go first, so it keeps those.
        entropy: Whether to split on information entropy, as plain ID3 does, and not the paper's.
    """
    columns = np.array(examples.by_name)
    is_category = np.array([bool(examples.features[column].words) for column in columns])
    by_column = examples.matrix.T[columns]
    leaves: list[Leaf] = []
    splits: list[_Split] = []
    tie_breakers = count()

    def consider(leaf: Leaf) -> None:
        truth = examples.truth[leaf.rows]
        weights = examples.weights[leaf.rows]
        totals = np.bincount(truth, weights)
        if np.count_nonzero(totals) > 1 and len(leaf.path) < _MAX_DEPTH:
            values = by_column.take(leaf.rows, axis=1)
            gain, index, below, above = _best_split(
                values, values.argsort(axis=1), is_category, truth, weights, totals, entropy
            )
            if index >= 0:
                split = _Split(-gain, next(tie_breakers), columns[index], below, above, leaf)
                heapq.heappush(splits, split)
                return
        leaves.append(leaf)

    consider(Leaf([], np.arange(len(examples))))
    while splits:
        split = heapq.heappop(splits)
        leaf = split.leaf
        values = examples.matrix[leaf.rows, split.column]
        branches = list(_branches(examples.features[split.column], values, split))
        if len(leaves) + len(splits) + len(branches) > max_leaves:
            leaves.append(leaf)
            continue
        for condition, inside in branches:
            consider(Leaf([*leaf.path, condition], leaf.rows[inside]))
    return leaves


def paths_to_rules(examples: Examples, leaves: list[Leaf]) -> list[Rule]:
    """Step 4: a rule for each of `leaves`, giving the commonest class among its `examples`.

    The largest come first, and a last rule takes the rows that follow no path.
    """

    def rule(leaf: Leaf) -> Rule:
        votes = np.bincount(examples.truth[leaf.rows], examples.weights[leaf.rows])
        return Rule(conditions=leaf.path, label=examples.classes[votes.argmax()])

    paths = sorted((leaf for leaf in leaves if leaf.path), key=lambda leaf: -len(leaf.rows))
    root = Leaf([], np.arange(len(examples)))
    return [*map(rule, paths), rule(root)]


def _branches(
    feature: Feature, values: FloatArray, split: _Split
) -> Iterator[tuple[Condition, BoolArray]]:
    """A branch for each category, or for each side of a number's cut, and one for blanks."""
    name = feature.name
    blank = np.isnan(values)
    if feature.type == "category":
        for code in np.unique(values[~blank]):
            yield Condition(column=name, op="in", value=[feature.words[int(code)]]), values == code
    elif np.isnan(split.above):
        yield Condition(column=name, op="not blank"), ~blank
    else:
        cut = cut_between(split.below, split.above)
        yield Condition(column=name, op="<=", value=cut), values <= cut
        yield Condition(column=name, op=">", value=cut), values > cut
    if blank.any():
        yield Condition(column=name, op="blank"), blank


@inner_kernel
def _weighted_impurity(counts: FloatArray, entropy: bool) -> float:
    """A branch's impurity times its size."""
    size = 0.0
    for weight in counts:
        size += weight
    if size < _TOLERANCE:
        return 0.0
    return size * (information_entropy(counts) if entropy else reverse_entropy(counts))


@compiled
def _best_split(
    values: FloatArray,
    order: IntArray,
    is_category: BoolArray,
    truth: IntArray,
    weights: FloatArray,
    totals: FloatArray,
    entropy: bool,
) -> tuple[float, int, float, float]:
    """The impurity that the best split removes, its column or -1, and the values around its cut.

    `values` has the shape (columns, rows), and `order` sorts each column, with blanks last.
    """
    best = (np.inf, -1, np.nan, np.nan)
    # The classes' weights on the left of the cut, on its right, and among the blanks.
    sides = np.empty((3, len(totals)))
    for column in range(len(values)):
        for label in range(len(totals)):
            sides[0, label] = 0.0
            sides[1, label] = totals[label]
            sides[2, label] = 0.0
        impurity, below, above = _split_column(
            values[column], order[column], is_category[column], truth, weights, sides, entropy
        )
        if impurity < best[0] - _TOLERANCE:
            best = (impurity, column, below, above)
    return _weighted_impurity(totals, entropy) - best[0], best[1], best[2], best[3]


@inner_kernel
def _split_column(
    values: FloatArray,
    order: IntArray,
    is_category: bool,
    truth: IntArray,
    weights: FloatArray,
    sides: FloatArray,
    entropy: bool,
) -> tuple[float, float, float]:
    """The weighted impurity of one column's best split, and the values around its cut.

    One pass in sorted order moves each row from the right to the left, and so tries every cut.
    """
    left = sides[0]
    right = sides[1]
    blanks = sides[2]
    filled = len(order)
    while filled and np.isnan(values[order[filled - 1]]):
        filled -= 1
        blanks[truth[order[filled]]] += weights[order[filled]]
        right[truth[order[filled]]] -= weights[order[filled]]
    # The impurity of the branches that are complete.
    settled = _weighted_impurity(blanks, entropy)
    best = (np.inf, np.nan, np.nan)
    if 0 < filled < len(order):
        best = (settled + _weighted_impurity(right, entropy), np.nan, np.nan)
    for rank in range(filled - 1):
        row = order[rank]
        above = values[order[rank + 1]]
        left[truth[row]] += weights[row]
        right[truth[row]] -= weights[row]
        if values[row] < above:
            with_left = settled + _weighted_impurity(left, entropy)
            impurity = with_left + _weighted_impurity(right, entropy)
            if is_category:
                # Each category is a branch of its own, so only the last sum counts.
                settled = with_left
                left[:] = 0.0
            if is_category or impurity < best[0] - _TOLERANCE:
                best = (impurity, values[row], above)
    return best
