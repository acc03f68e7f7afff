"""Extremely randomised regression trees, after Geurts, Ernst and Wehenkel.

A node tries one random cut in each column. The kernel reads whole rows, so vector instructions try
many columns at once, which matters when categories have made hundreds of them.
"""

from typing import Any

import numpy as np

from hotwash.jit import compiled
from hotwash.learning.kernels import inner_kernel
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import FloatArray

_TRIED_SHARE = 0.6
_DRAWS = 1 << 14


def grow_extra_trees(
    dense: FloatArray, scores: FloatArray, count: int, least_rows: int, seed: int
) -> Trees:
    """The mean of `count` trees, whose leaves have `least_rows` or more."""
    rng, (rows, width) = np.random.default_rng(seed), dense.shape
    most = 2 * rows * count
    # Each node reads a stretch of one table of random numbers, from a place of its own.
    draws, places = rng.random((2, _DRAWS + width), np.float32), rng.integers(_DRAWS, size=most)
    left, column, start, end = (np.zeros(most, np.int32) for _ in range(4))
    value, roots = np.zeros(most, np.float32), np.arange(count, dtype=np.int32)
    start[:count], end[:count] = rows * roots, rows * (roots + 1)
    data = np.array(dense, np.float32, order="C"), np.array(scores, np.float32)
    members, work = np.tile(np.arange(rows, dtype=np.uint32), count), np.empty((4, width), "f4")
    used = _grow(*data, least_rows, draws, places, members, work, left, column, value, start, end)
    left, nothing = left[:used], np.zeros(used, np.int32)
    return Trees(
        base=np.zeros(1, np.float32),
        roots=roots,
        left=left,
        right=left + (left >= 0),
        feature=column[:used],
        value=value[:used],
        blank_right=nothing > 0,
        word_counts=nothing,
        words=nothing[:0],
    ).scaled(1 / count)


@compiled(error_model="numpy")
def _grow(
    dense: Any,
    scores: Any,
    least_rows: int,
    draws: Any,
    places: Any,
    members: Any,
    work: Any,
    left: Any,
    column: Any,
    value: Any,
    start: Any,
    end: Any,
) -> int:
    """Split each node in turn, and count the nodes. Its rows are `members[start:end]`."""
    node, used = 0, len(members) // len(scores)
    while node < used:
        rows, total, varies = members[start[node] : end[node]], 0.0, False
        for row in rows:
            total, varies = total + scores[row], varies or scores[row] != scores[rows[0]]
        left[node], value[node], best = -1, total / len(rows), -1
        if varies and len(rows) >= 2 * least_rows:
            _try_cuts(dense, scores, rows, value[node], draws[0, places[node] :], work)
            best = _best_cut(len(rows), least_rows, draws[1, places[node] :], work)
        if best >= 0:
            left[node], column[node], value[node], below = used, best, work[0, best], 0
            for at in range(len(rows)):
                row = rows[at]
                rows[at], rows[below] = rows[below], row
                below += dense[row, best] < value[node]
            start[used], end[used + 1] = start[node], end[node]
            end[used] = start[used + 1] = start[node] + below
            used += 2
        node += 1
    return used


@inner_kernel
def _try_cuts(dense: Any, scores: Any, rows: Any, mean: float, shares: Any, work: Any) -> None:
    """Leave in `work` each column's cut, and the count and the centred sum of the rows below it."""
    cuts, high, counts, sums = work[0], work[1], work[2], work[3]
    for at in range(len(cuts)):
        cuts[at], high[at], counts[at], sums[at] = np.inf, -np.inf, 0.0, 0.0
    for row in rows:
        for at in range(len(cuts)):
            cell, least, most = dense[row, at], cuts[at], high[at]
            cuts[at], high[at] = cell if cell < least else least, cell if cell > most else most
    for at in range(len(cuts)):
        cuts[at] = high[at] - shares[at] * (high[at] - cuts[at])
    for row in rows:
        score = scores[row] - mean
        for at in range(len(cuts)):
            below = np.float32(dense[row, at] < cuts[at])
            counts[at] += below
            sums[at] += below * score


@inner_kernel
def _best_cut(size: int, least_rows: int, lots: Any, work: Any) -> int:
    """The column whose cut gains most, or -1. One whose lot fails is only a last resort."""
    gains, counts, sums = work[1], work[2], work[3]
    for at in range(len(gains)):
        below, above = counts[at], np.float32(size) - counts[at]
        gain = sums[at] * sums[at] / (below * above)
        # The lot also breaks ties, which are the rule in a node of two rows.
        gain *= np.float32(1) + np.float32(1e-4) * lots[at]
        gain = gain if lots[at] < np.float32(_TRIED_SHARE) else np.float32(0)
        gains[at] = gain if min(below, above) >= np.float32(least_rows) else np.float32(-1)
    best, most = -1, np.float32(-1)
    for at in range(len(gains)):
        if gains[at] > most:
            best, most = at, gains[at]
    return best
