"""Gini trees, random forests and extra trees, grown to pure leaves.

A labeler refits after every answer, on a few hundred rows. At that size scikit-learn spends nearly
all of its time setting each tree up, so these kernels are tens of times as fast.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hotwash.jit import compiled
from hotwash.methods.bitsets import popcount
from hotwash.models.votes import VotingTrees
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
    order = np.argsort(dense.T, axis=1, kind="stable")
    tried = tried or int(np.sqrt(dense.shape[1]))
    return _forest(dense, order, codes, classes, trees, tried, bootstrap, rng)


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
    order: Array,
    codes: IntArray,
    classes: int,
    trees: int,
    tried: int,
    bootstrap: bool,
    rng: np.random.Generator,
) -> Forest:
    """`order` sorts each column. Where it is empty, cuts are random."""
    columns = np.ascontiguousarray(dense.T, dtype=np.float32)
    order, ranks = (np.ascontiguousarray(a, np.uint32) for a in (order, np.argsort(order, axis=1)))
    settings = classes, trees, max(1, tried), bootstrap, int(rng.integers(2**31))
    *nodes, votes = _grow((columns, order, ranks), codes.astype(np.uint32), *settings)
    votes += 1e-9
    return Forest(
        VotingTrees(*(array.copy() for array in nodes)), votes / votes.sum(axis=1, keepdims=True)
    )


@compiled
def _grow(
    sorted_columns: tuple[FloatArray, IntArray, IntArray],
    codes: IntArray,
    classes: int,
    trees: int,
    tried: int,
    bootstrap: bool,
    seed: int,
) -> tuple[Array, ...]:
    np.random.seed(seed)
    columns, order, _ = sorted_columns
    width, rows = columns.shape
    roots, depths = np.zeros(trees, np.uint32), np.zeros(trees, np.uint32)
    most = 2 * rows * trees
    column, threshold = np.empty(most, np.uint32), np.empty(most, np.float32)
    child, vote = np.empty(most, np.uint32), np.empty(most, np.uint32)
    out_of_bag = np.zeros((rows, classes))
    weights, members, shuffled = np.ones(rows), np.empty(rows, np.uint32), np.arange(width)
    totals, below, bits = np.empty(classes), np.empty(classes), np.zeros(rows // 64 + 1, np.uint64)
    used = 0
    for tree in range(trees):
        if bootstrap:
            weights[:] = 0.0
            for _ in range(rows):
                weights[np.random.randint(rows)] += 1.0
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
            best, left_to_try = 0.0, tried
            for turn in range(width):
                other = np.random.randint(turn, width)
                shuffled[turn], shuffled[other] = shuffled[other], shuffled[turn]
                drawn = shuffled[turn]
                if order.size:
                    purity, cut = _best_cut(
                        sorted_columns, drawn, here, codes, weights, totals, below, bits
                    )
                else:
                    purity, cut = _random_cut(columns[drawn], here, codes, weights, totals, below)
                if purity > best:
                    best, column[node], threshold[node] = purity, drawn, cut
                # A column that is constant here doesn't count as tried.
                left_to_try -= purity > 0
                if not left_to_try:
                    break
            if best > 0:
                middle = start + _partition(here, columns[column[node]], threshold[node])
                child[node] = used
                pending.append((used, start, middle, depth + 1))
                pending.append((used + 1, middle, end, depth + 1))
                used += 2
        for row in range(rows):
            if weights[row] == 0:
                at = roots[tree]
                while child[at] != at:
                    at = child[at] + (columns[column[at], row] > threshold[at])
                out_of_bag[row, vote[at]] += 1.0
    return roots, depths, column[:used], threshold[:used], child[:used], vote[:used], out_of_bag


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
    """The cut with the least Gini impurity, and its purity, which is 0 where there is no cut.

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
def _random_cut(
    values: FloatArray,
    members: IntArray,
    codes: IntArray,
    weights: FloatArray,
    totals: FloatArray,
    below: FloatArray,
) -> tuple[float, Any]:
    """A uniform cut across the members' range, and its purity, as `_best_cut` gives them."""
    low = high = values[members[0]]
    for row in members:
        low, high = min(low, values[row]), max(high, values[row])
    if low == high:
        return 0.0, low
    cut = np.float32(low + np.random.random() * (high - low))
    cut = cut if cut < high else low
    below[:] = 0.0
    for row in members:
        below[codes[row]] += weights[row] * (values[row] <= cut)
    left = right = left_squares = right_squares = 0.0
    for code in range(len(totals)):
        above = totals[code] - below[code]
        left, left_squares = left + below[code], left_squares + below[code] ** 2
        right, right_squares = right + above, right_squares + above**2
    return left_squares / left + right_squares / right, cut


@compiled(inline="always")
def _partition(members: IntArray, values: FloatArray, threshold: float) -> int:
    """Move the members at or below the threshold to the front, and count them."""
    count = 0
    for index in range(len(members)):
        row = members[index]
        members[index], members[count] = members[count], row
        count += values[row] <= threshold
    return count
