"""Gini trees, random forests and extra trees, grown to pure leaves.

A labeler refits after every answer, on a few hundred rows. At that size scikit-learn spends nearly
all of its time setting each tree up, so these kernels are tens of times as fast.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.jit import compiled
from hotwash.learning.bitsets import popcount
from hotwash.schemas.arrays import Array, FloatArray, IntArray

_DEEPEST, _MOST_TRIED = 40, 100


@dataclass(frozen=True)
class Forest:
    trees: VotingTrees
    out_of_bag: FloatArray
    """Each training row's share of votes for each class, among the trees that never saw it."""


def grow_forest(
    dense: FloatArray,
    codes: IntArray,
    classes: int,
    rng: np.random.Generator,
    trees: int = 100,
    tried: int | None = None,
    bootstrap: bool = True,
) -> Forest:
    """Each split is the best among `tried` columns: by default, the square root of their number."""
    tried = tried or int(np.sqrt(dense.shape[1]))
    return _forest(dense, dense.T, codes, classes, trees, tried, bootstrap, rng)


def grow_extra_trees(
    dense: FloatArray,
    codes: IntArray,
    classes: int,
    rng: np.random.Generator,
    trees: int,
) -> VotingTrees:
    """Each split is the best of one random cut in each of half the columns."""
    tried = min(dense.shape[1] // 2, _MOST_TRIED)
    return _forest(dense, np.empty((0, 0)), codes, classes, trees, tried, False, rng).trees


def _forest(
    dense: FloatArray,
    searched: FloatArray,
    codes: IntArray,
    classes: int,
    trees: int,
    tried: int,
    bootstrap: bool,
    rng: np.random.Generator,
) -> Forest:
    """`searched` holds the columns, in which each split looks for the best cut, or else nothing."""
    dense, searched = (np.ascontiguousarray(a, np.float32) for a in (dense, searched))
    order = np.argsort(searched, axis=1).astype(np.uint32)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(order.shape[1]), axis=1)
    settings = classes, trees, max(1, tried), bootstrap, rng
    *nodes, votes = _grow(dense, (searched, order, ranks), codes.astype(np.uint32), *settings)
    votes += 1e-9
    return Forest(
        VotingTrees(*(array.copy() for array in nodes)), votes / votes.sum(axis=1, keepdims=True)
    )


@compiled
def _grow(
    dense: FloatArray,
    sorted_columns: tuple[FloatArray, IntArray, IntArray],
    codes: IntArray,
    classes: int,
    trees: int,
    tried: int,
    bootstrap: bool,
    rng: np.random.Generator,
) -> tuple[Array, ...]:
    rows, width = dense.shape
    roots, depths = np.zeros(trees, np.uint32), np.zeros(trees, np.uint32)
    most = 2 * rows * trees
    column, threshold = np.empty(most, np.uint32), np.empty(most, np.float32)
    child, vote = np.empty(most, np.uint32), np.empty(most, np.uint32)
    out_of_bag = np.zeros((rows, classes))
    weights, members, varying = np.ones(rows), np.empty(rows, np.uint32), np.empty(width, np.uint32)
    totals, below, bits = np.empty(classes), np.empty(classes), np.zeros(rows // 64 + 1, np.uint64)
    ranges, counts = np.empty((2, width), np.float32), np.empty((classes, width), np.float32)
    used = 0
    for tree in range(trees):
        if bootstrap:
            weights[:] = 0.0
            for _ in range(rows):
                weights[int(rng.random() * rows)] += 1.0
        size = 0
        for row in range(rows):
            members[size] = row
            size += weights[row] > 0
        roots[tree] = used
        pending = [(used, 0, size, 0)]
        used += 1
        while pending:
            node, start, end, depth = pending.pop()
            here = members[start:end]
            totals[:] = 0.0
            for row in here:
                totals[codes[row]] += weights[row]
            column[node], threshold[node], child[node] = 0, np.inf, node
            vote[node] = totals.argmax()
            depths[tree] = max(depths[tree], depth)
            if totals.max() == totals.sum() or depth == _DEEPEST:
                continue
            drawn = _draw_columns(dense, here, ranges, varying, tried, rng)
            if not len(drawn):
                continue
            if sorted_columns[0].size:
                best = 0.0
                for each in drawn:
                    purity, cut = _best_cut(
                        sorted_columns, each, here, codes, weights, totals, below, bits
                    )
                    if purity > best:
                        best, column[node], threshold[node] = purity, each, cut
            else:
                column[node], threshold[node] = _best_random_cut(
                    dense, drawn, ranges, here, codes, totals, counts, rng
                )
            middle = start + _partition(here, dense[:, column[node]], threshold[node])
            child[node] = used
            pending.append((used, start, middle, depth + 1))
            pending.append((used + 1, middle, end, depth + 1))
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
    most: int,
    rng: np.random.Generator,
) -> IntArray:
    """At most so many of the columns in which the members differ, in random order.

    It leaves each column's least and greatest value in `ranges`. Reading whole rows takes vector
    instructions, and so is quicker than reading just the columns that are drawn, one by one.
    """
    width, low, high = dense.shape[1], ranges[0], ranges[1]
    low[:], high[:] = np.inf, -np.inf
    for row in members:
        for each in range(width):
            value, least, greatest = dense[row, each], low[each], high[each]
            low[each] = value if value < least else least
            high[each] = value if value > greatest else greatest
    count = 0
    for each in range(width):
        varying[count] = each
        count += low[each] < high[each]
    for turn in range(min(most, count)):
        other = turn + int(rng.random() * (count - turn))
        varying[turn], varying[other] = varying[other], varying[turn]
    return varying[: min(most, count)]


@compiled(inline="always")
def _best_cut(
    sorted_columns: tuple[FloatArray, IntArray, IntArray],
    column: int,
    members: IntArray,
    codes: IntArray,
    weights: FloatArray,
    totals: FloatArray,
    below: FloatArray,
    bits: Array,
) -> tuple[float, Any]:
    """The cut with the least Gini impurity, and its purity.

    Setting each member's bit at its rank and reading the bits back sorts them in linear time.
    """
    values, order, ranks = sorted_columns
    for row in members:
        rank = ranks[column, row]
        bits[rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)
    left = right = left_squares = right_squares = best = 0.0
    for code in range(len(totals)):
        below[code] = 0.0
        right += totals[code]
        right_squares += totals[code] ** 2
    cut = previous = np.float32(np.inf)
    for index in range(len(bits)):
        word, bits[index] = bits[index], 0
        while word:
            rest = word & (word - np.uint64(1))
            row = order[column, 64 * index + popcount((word ^ rest) - np.uint64(1))]
            word, value = rest, values[column, row]
            if value > previous:
                purity = (left_squares * right + right_squares * left) / (left * right)
                if purity > best:
                    middle = np.float32(0.5 * previous + 0.5 * value)
                    best, cut = purity, middle if middle < value else previous
            code, weight, previous = codes[row], weights[row], value
            left_squares += weight * (2.0 * below[code] + weight)
            right_squares -= weight * (2.0 * (totals[code] - below[code]) - weight)
            below[code] += weight
            left, right = left + weight, right - weight
    return best, cut


@compiled(inline="always")
def _best_random_cut(
    dense: FloatArray,
    columns: IntArray,
    ranges: FloatArray,
    members: IntArray,
    codes: IntArray,
    totals: FloatArray,
    below: FloatArray,
    rng: np.random.Generator,
) -> tuple[Any, Any]:
    """Of a uniform cut across each column's range, the purest and its column."""
    cuts, high = ranges[0], ranges[1]
    for each in columns:
        cut = np.float32(cuts[each] + rng.random() * (high[each] - cuts[each]))
        cuts[each] = cut if cut < high[each] else cuts[each]
    below[:] = 0.0
    for row in members:
        code = codes[row]
        for each in range(dense.shape[1]):
            below[code, each] += np.float32(dense[row, each] <= cuts[each])
    best, chosen = 0.0, columns[0]
    for each in columns:
        left = left_squares = right_squares = 0.0
        for code in range(len(totals)):
            count = np.float64(below[code, each])
            left, left_squares = left + count, left_squares + count**2
            right_squares += (totals[code] - count) ** 2
        right = len(members) - left
        purity = (left_squares * right + right_squares * left) / (left * right)
        if purity > best:
            best, chosen = purity, each
    return chosen, cuts[chosen]


@compiled(inline="always")
def _partition(members: IntArray, values: FloatArray, threshold: float) -> int:
    """Move the members at or below the threshold to the front, and count them."""
    count = 0
    for index in range(len(members)):
        row = members[index]
        members[index], members[count] = members[count], row
        count += values[row] <= threshold
    return count
