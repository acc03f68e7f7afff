"""Gini trees, random forests (Breiman, 2001) and extra trees (Geurts, Ernst and Wehenkel, 2006).

A labeler refits after every answer, on a few hundred rows, while an expert waits. At that size
scikit-learn spends nearly all of its time setting each tree up. Here one kernel grows a whole
forest, in memory that it allocates once. Trees grow until their leaves are pure.

A split's *purity* is Σ left² / Σ left + Σ right² / Σ right, over the classes' weights on its two
sides. The purest split is the one with the least Gini impurity.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.analyses.labeling.strategy import Examples
from hotwash.jit import compiled
from hotwash.learning.bitsets import popcount
from hotwash.schemas.arrays import Array, FloatArray, IntArray

# Prediction takes a step for each level of a tree, so a freak chain of splits is cut short.
MAX_DEPTH = 40
# The most columns that one of an extra tree's splits tries, which bounds a wide table's cost.
MAX_RANDOM_CUTS = 100


@dataclass(frozen=True)
class Forest:
    trees: VotingTrees
    out_of_bag: FloatArray
    """Each example's share of votes for each class, among the trees that never saw it."""


class _Settings(NamedTuple):
    trees: int
    max_features: int
    """How many columns each split tries."""
    bootstrap: bool
    random_cuts: bool
    """Whether a column offers one random cut, and not its best."""


class _SortedColumns(NamedTuple):
    """Each has the shape (columns, rows). They are empty where cuts are random."""

    values: FloatArray
    order: IntArray
    """The row at each rank."""
    ranks: IntArray


def grow_tree(examples: Examples, rng: np.random.Generator) -> VotingTrees:
    """One decision tree on all the `examples` and columns. `rng` breaks ties between columns."""
    settings = _Settings(1, examples.dense.shape[1], bootstrap=False, random_cuts=False)
    return _grow(examples, settings, rng).trees


def grow_forest(examples: Examples, rng: np.random.Generator, trees: int) -> Forest:
    """A random forest, in which each split tries the square root of the number of columns.

    Args:
        examples: What to learn from.
        rng: Draws the bootstrap samples and the columns.
        trees: How many to grow.
    """
    max_features = int(np.sqrt(examples.dense.shape[1]))
    return _grow(examples, _Settings(trees, max_features, bootstrap=True, random_cuts=False), rng)


def grow_extra_trees(examples: Examples, rng: np.random.Generator, trees: int) -> VotingTrees:
    """Extra trees, in which each split tries one random cut in each of half the columns.

    Args:
        examples: What to learn from.
        rng: Draws the columns and the cuts.
        trees: How many to grow.
    """
    max_features = max(1, min(examples.dense.shape[1] // 2, MAX_RANDOM_CUTS))
    settings = _Settings(trees, max_features, bootstrap=False, random_cuts=True)
    return _grow(examples, settings, rng).trees


def _grow(examples: Examples, settings: _Settings, rng: np.random.Generator) -> Forest:
    dense = np.ascontiguousarray(examples.dense, np.float32)
    columns = np.ascontiguousarray(dense.T[:0] if settings.random_cuts else dense.T)
    order = np.argsort(columns, axis=1).astype(np.uint32)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(order.shape[1]), axis=1)
    sorted_columns = _SortedColumns(columns, order, ranks)
    codes = examples.codes.astype(np.uint32)
    *nodes, votes = _grow_trees(dense, sorted_columns, codes, examples.classes, settings, rng)
    # An example that every tree saw gets equal shares.
    votes += 1e-9
    # The copies let go of the room that the trees did not use.
    trees = VotingTrees(*(array.copy() for array in nodes))
    return Forest(trees, votes / votes.sum(axis=1, keepdims=True))


@compiled
def _grow_trees(
    dense: FloatArray,
    sorted_columns: _SortedColumns,
    codes: IntArray,
    classes: int,
    settings: _Settings,
    rng: np.random.Generator,
) -> tuple[Array, ...]:
    """The arrays of `VotingTrees`, and each row's out-of-bag votes.

    A tree's rows are listed in `members`. Each node has a stretch of that list, which its split
    partitions in place.
    """
    rows, width = dense.shape
    roots = np.zeros(settings.trees, np.uint32)
    depths = np.zeros(settings.trees, np.uint32)
    max_nodes = 2 * rows * settings.trees
    column = np.empty(max_nodes, np.uint32)
    threshold = np.empty(max_nodes, np.float32)
    child = np.empty(max_nodes, np.uint32)
    vote = np.empty(max_nodes, np.uint32)
    out_of_bag = np.zeros((rows, classes))

    # Working memory, which every tree and node uses again.
    weights = np.ones(rows)
    members = np.empty(rows, np.uint32)
    totals = np.empty(classes)
    varying = np.empty(width, np.uint32)
    ranges = np.empty((2, width), np.float32)
    left_totals = np.empty(classes)
    left_counts = np.empty((classes, width), np.float32)
    rank_bits = np.zeros(rows // 64 + 1, np.uint64)

    used = 0
    for tree in range(settings.trees):
        if settings.bootstrap:
            # A row's weight is the number of times that it is drawn.
            weights[:] = 0.0
            for _ in range(rows):
                weights[int(rng.random() * rows)] += 1.0
        size = 0
        for row in range(rows):
            members[size] = row
            size += weights[row] > 0

        roots[tree] = used
        stack = [(used, 0, size, 0)]
        used += 1
        while stack:
            node, start, end, depth = stack.pop()
            here = members[start:end]
            totals[:] = 0.0
            for row in here:
                totals[codes[row]] += weights[row]
            # It is a leaf unless a split is found.
            column[node] = 0
            threshold[node] = np.inf
            child[node] = node
            vote[node] = totals.argmax()
            depths[tree] = max(depths[tree], depth)
            if totals.max() == totals.sum() or depth == MAX_DEPTH:
                continue
            drawn = _draw_columns(dense, here, ranges, varying, settings.max_features, rng)
            if not len(drawn):
                continue

            if settings.random_cuts:
                column[node], threshold[node] = _best_random_cut(
                    dense, drawn, ranges, here, codes, totals, left_counts, rng
                )
            else:
                best_purity = 0.0
                for each in drawn:
                    purity, cut = _best_cut(
                        sorted_columns, each, here, codes, weights, totals, left_totals, rank_bits
                    )
                    if purity > best_purity:
                        best_purity = purity
                        column[node] = each
                        threshold[node] = cut
            middle = start + _partition(here, dense[:, column[node]], threshold[node])
            child[node] = used
            stack.append((used, start, middle, depth + 1))
            stack.append((used + 1, middle, end, depth + 1))
            used += 2

        for row in range(rows):
            if weights[row] == 0:
                at = roots[tree]
                while child[at] != at:
                    at = child[at] + (dense[row, column[at]] > threshold[at])
                out_of_bag[row, vote[at]] += 1.0
    return roots, depths, column[:used], threshold[:used], child[:used], vote[:used], out_of_bag


@compiled(inline="always")
def _draw_columns(
    dense: FloatArray,
    members: IntArray,
    ranges: FloatArray,
    varying: IntArray,
    max_features: int,
    rng: np.random.Generator,
) -> IntArray:
    """At most `max_features` of the columns in which the members differ, in random order.

    It leaves each column's least and greatest value in `ranges`. Reading whole rows takes vector
    instructions, and so is quicker than reading just the columns that are drawn, one by one.
    """
    width = dense.shape[1]
    low = ranges[0]
    high = ranges[1]
    low[:] = np.inf
    high[:] = -np.inf
    for row in members:
        for each in range(width):
            value = dense[row, each]
            least = low[each]
            greatest = high[each]
            low[each] = value if value < least else least
            high[each] = value if value > greatest else greatest
    count = 0
    for each in range(width):
        varying[count] = each
        count += low[each] < high[each]
    # The first steps of a Fisher-Yates shuffle.
    for turn in range(min(max_features, count)):
        other = turn + int(rng.random() * (count - turn))
        varying[turn], varying[other] = varying[other], varying[turn]
    return varying[: min(max_features, count)]


@compiled(inline="always")
def _best_cut(
    sorted_columns: _SortedColumns,
    column: int,
    members: IntArray,
    codes: IntArray,
    weights: FloatArray,
    totals: FloatArray,
    left_totals: FloatArray,
    rank_bits: Array,
) -> tuple[float, Any]:
    """The purity of the column's best cut, and that cut.

    Setting each member's bit at its rank and reading the bits back sorts them in linear time. They
    then move one by one from the right side to the left. `rank_bits` is left clear.
    """
    values, order, ranks = sorted_columns
    for row in members:
        rank = ranks[column, row]
        rank_bits[rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)

    left = right = left_squares = right_squares = 0.0
    for code in range(len(totals)):
        left_totals[code] = 0.0
        right += totals[code]
        right_squares += totals[code] ** 2
    best_purity = 0.0
    cut = previous = np.float32(np.inf)
    for index in range(len(rank_bits)):
        word = rank_bits[index]
        rank_bits[index] = 0
        while word:
            without_lowest = word & (word - np.uint64(1))
            lowest_bit = popcount((word ^ without_lowest) - np.uint64(1))
            word = without_lowest
            row = order[column, 64 * index + lowest_bit]
            value = values[column, row]
            if value > previous:
                purity = (left_squares * right + right_squares * left) / (left * right)
                if purity > best_purity:
                    best_purity = purity
                    # Between neighbouring floats the midpoint may round up to the higher.
                    middle = np.float32(0.5 * previous + 0.5 * value)
                    cut = middle if middle < value else previous
            previous = value
            code = codes[row]
            weight = weights[row]
            left_squares += weight * (2.0 * left_totals[code] + weight)
            right_squares -= weight * (2.0 * (totals[code] - left_totals[code]) - weight)
            left_totals[code] += weight
            left += weight
            right -= weight
    return best_purity, cut


@compiled(inline="always")
def _best_random_cut(
    dense: FloatArray,
    columns: IntArray,
    ranges: FloatArray,
    members: IntArray,
    codes: IntArray,
    totals: FloatArray,
    left_counts: FloatArray,
    rng: np.random.Generator,
) -> tuple[Any, Any]:
    """Of one uniform cut across each column's range, the column of the purest, and that cut.

    The cuts take the place of the low ends in `ranges`. Every column is counted, drawn or not,
    because whole rows take vector instructions.
    """
    cuts = ranges[0]
    high = ranges[1]
    for each in columns:
        cut = np.float32(cuts[each] + rng.random() * (high[each] - cuts[each]))
        cuts[each] = cut if cut < high[each] else cuts[each]
    left_counts[:] = 0.0
    for row in members:
        code = codes[row]
        for each in range(dense.shape[1]):
            left_counts[code, each] += np.float32(dense[row, each] <= cuts[each])

    best_purity = 0.0
    best_column = columns[0]
    for each in columns:
        left = left_squares = right_squares = 0.0
        for code in range(len(totals)):
            count = np.float64(left_counts[code, each])
            left += count
            left_squares += count**2
            right_squares += (totals[code] - count) ** 2
        right = len(members) - left
        purity = (left_squares * right + right_squares * left) / (left * right)
        if purity > best_purity:
            best_purity = purity
            best_column = each
    return best_column, cuts[best_column]


@compiled(inline="always")
def _partition(members: IntArray, values: FloatArray, threshold: float) -> int:
    """Move the members at or below the threshold to the front, with no branch, and count them."""
    count = 0
    for index in range(len(members)):
        row = members[index]
        members[index] = members[count]
        members[count] = row
        count += values[row] <= threshold
    return count
