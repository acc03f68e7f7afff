"""Wang's IDC: a Boltzmann machine gives a coarse class, and an ID3 tree refines it into rules."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.boltzmann import train_boltzmann_machine
from hotwash.analyses.rulebase.examples import Examples, Learned
from hotwash.analyses.rulebase.predictor.coarse import CoarseClassifier, class_feature
from hotwash.analyses.rulebase.rounding import cut_between
from hotwash.jit import compiled
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.rulebase import ClassifyParams, Condition, Rule

_MOST_ROWS = 50_000
_DEEPEST = 50


class Leaf(NamedTuple):
    path: list[Condition]
    rows: IntArray


def learn(examples: Examples, params: ClassifyParams) -> Learned:
    examples = examples.sample(_MOST_ROWS, params.seed)
    name = "coarse class"
    while any(feature.name == name for feature in examples.features):
        name += "'"
    layer, training = train_boltzmann_machine(examples, name, params.cap, params.seed)
    machine = CoarseClassifier(layer, examples.features, len(examples.classes))
    examples = replace(
        examples,
        features=[*examples.features, class_feature(name, examples.classes)],
        matrix=machine.appended(examples.matrix),
    )
    entropy = params.impurity == "entropy"
    leaves = grow_tree(examples, params.max_rules - 1, entropy)
    return Learned(paths_to_rules(examples, leaves), layer, training)


@compiled
def reverse_entropy(counts: FloatArray) -> float:
    """The paper's name for Gini impurity, 1 − Σ p²."""
    total = squares = 0.0
    for weight in counts:
        total += weight
        squares += weight * weight
    return 1 - squares / total**2


@compiled
def information_entropy(counts: FloatArray) -> float:
    """Plain ID3's impurity, −Σ p log₂ p."""
    total = logs = 0.0
    for weight in counts:
        if weight > 0:
            total += weight
            logs += weight * np.log2(weight)
    return np.log2(total) - logs / total


def grow_tree(examples: Examples, most: int, entropy: bool) -> list[Leaf]:
    """Split until every leaf is pure. The best splits go first, so a cap keeps those."""
    columns = np.array(examples.by_name)
    is_category = np.array([bool(examples.features[column].words) for column in columns])
    by_column = examples.matrix.T[columns]
    leaves: list[Leaf] = []
    waiting: list[tuple[float, int, int, float, float, Leaf]] = []
    order = count()

    def consider(leaf: Leaf) -> None:
        truth, weights = examples.truth[leaf.rows], examples.weights[leaf.rows]
        totals, index = np.bincount(truth, weights), -1
        if np.count_nonzero(totals) > 1 and len(leaf.path) < _DEEPEST:
            values = by_column.take(leaf.rows, axis=1)
            gain, index, below, above = _best_split(
                values, values.argsort(axis=1), is_category, truth, weights, totals, entropy
            )
        if index < 0:
            leaves.append(leaf)
        else:
            heapq.heappush(waiting, (-gain, next(order), columns[index], below, above, leaf))

    consider(Leaf([], np.arange(len(examples))))
    while waiting:
        *_, column, below, above, leaf = heapq.heappop(waiting)
        values = examples.matrix[leaf.rows, column]
        branches = list(_branches(examples.features[column], values, below, above))
        if len(leaves) + len(waiting) + len(branches) > most:
            leaves.append(leaf)
            continue
        for condition, inside in branches:
            consider(Leaf([*leaf.path, condition], leaf.rows[inside]))
    return leaves


def paths_to_rules(examples: Examples, leaves: list[Leaf]) -> list[Rule]:
    """One rule for each path, largest first, and a last rule for rows that follow no path."""
    weights = examples.weights

    def rule(leaf: Leaf) -> Rule:
        votes = np.bincount(examples.truth[leaf.rows], weights[leaf.rows])
        return Rule(conditions=leaf.path, label=examples.classes[votes.argmax()])

    paths = sorted((leaf for leaf in leaves if leaf.path), key=lambda leaf: -len(leaf.rows))
    return [*map(rule, paths), rule(Leaf([], np.arange(len(examples))))]


def _branches(
    feature: Feature, values: FloatArray, below: float, above: float
) -> Iterator[tuple[Condition, BoolArray]]:
    """A branch for each word, or for each side of a number's cut, and one for blanks."""
    name, blank = feature.name, np.isnan(values)
    if feature.type == "category":
        for code in np.unique(values[~blank]):
            yield Condition(column=name, op="in", value=[feature.words[int(code)]]), values == code
    elif np.isnan(above):
        yield Condition(column=name, op="not blank"), ~blank
    else:
        cut = cut_between(below, above)
        yield Condition(column=name, op="<=", value=cut), values <= cut
        yield Condition(column=name, op=">", value=cut), values > cut
    if blank.any():
        yield Condition(column=name, op="blank"), blank


@inner_kernel
def _sized_impurity(counts: FloatArray, entropy: bool) -> float:
    size = 0.0
    for weight in counts:
        size += weight
    if size < 1e-9:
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
    """The impurity that the best split removes, its column or -1, and the values around its cut."""
    best, sides = (np.inf, -1, np.nan, np.nan), np.empty((3, len(totals)))
    for column in range(len(values)):
        for label in range(len(totals)):
            sides[0, label], sides[1, label], sides[2, label] = 0.0, totals[label], 0.0
        impurity, below, above = _split_column(
            values[column], order[column], is_category[column], truth, weights, sides, entropy
        )
        if impurity < best[0] - 1e-9:
            best = (impurity, column, below, above)
    return _sized_impurity(totals, entropy) - best[0], best[1], best[2], best[3]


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
    """The size-weighted impurity of one column's best split, and the values around its cut."""
    left, right, blanks = sides[0], sides[1], sides[2]
    filled = len(order)
    while filled and np.isnan(values[order[filled - 1]]):
        filled -= 1
        blanks[truth[order[filled]]] += weights[order[filled]]
        right[truth[order[filled]]] -= weights[order[filled]]
    closed = _sized_impurity(blanks, entropy)
    best = (np.inf, np.nan, np.nan)
    if 0 < filled < len(order):
        best = (closed + _sized_impurity(right, entropy), np.nan, np.nan)
    for rank in range(filled - 1):
        row, above = order[rank], values[order[rank + 1]]
        left[truth[row]] += weights[row]
        right[truth[row]] -= weights[row]
        if values[row] < above:
            through = closed + _sized_impurity(left, entropy)
            impurity = through + _sized_impurity(right, entropy)
            if is_category:
                # Each word is a branch of its own, so only the last sum counts.
                closed, left[:] = through, 0.0
            if is_category or impurity < best[0] - 1e-9:
                best = (impurity, values[row], above)
    return best
