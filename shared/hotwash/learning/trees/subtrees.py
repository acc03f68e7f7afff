"""The kernel that adds up trees, in the subtrees that `layout` draws.

What makes it fast: each value is binned once, so splits compare bytes; a step through a subtree has
no branch to mispredict; and many rows go through a subtree together, in vectors.

| Path | For | Works on |
|---|---|---|
| `_walk_one_row` | A few rows | All the trees of one row, a subtree at a time |
| `_descend_rows` | Many rows | `ROWS` rows in every subtree of a tree, with SIMD |
| `_walk_rows` | Many rows, in trees that have no table of leaves | `ROWS` rows of one tree |
"""

from typing import Any

import numpy as np
from numba import njit

from hotwash.learning.kernels import inner_kernel
from hotwash.learning.trees.layout import (
    BINNING,
    BLOCK,
    DESCENDANTS,
    EXIT,
    LEAF_INDEX,
    LEVELS,
    LINK,
    SPLITS,
    THRESHOLD,
    THRESHOLDS_WIDTH,
    TREES_AT_ONCE,
)
from hotwash.learning.trees.simd import ROWS, count_reached, descend, prefetch

_FEW_ROWS = 12
"""`descend` costs as much for one row as for `ROWS`, so fewer rows than this are walked."""
_CACHE_LINE = 64
"""In bytes."""
_MOST_PREFETCHES = 4
"""After each subtree. A processor can wait for only a few cache lines at once."""
_NO_CODE = 2**24
"""Stands for any code that no set holds. It is where float32 stops holding every whole number."""


@inner_kernel
def add_trees(matrix: Any, packed: Any) -> Any:
    """The sum for each row of `matrix`, of the trees that `layout.pack` made into `packed`.

    All three paths add the same float32 leaves in the same order.
    """
    subtrees, leaves, tree_count, binnings, thresholds, bitsets = packed
    sums = np.empty(len(matrix))
    if len(matrix) < _FEW_ROWS:
        # Splits that are only padding read the first line, so there is one even with no binning.
        bins = np.zeros((len(binnings) + 1, 1), np.uint8)
        scratch = np.empty(tree_count, np.uint32)
        for row in range(len(matrix)):
            _bin_rows(matrix, row, 1, binnings, thresholds, bitsets, scratch, bins)
            sums[row] = _walk_one_row(subtrees, bins, scratch)
        return sums

    # A vector that straddles two cache lines takes twice as long to load.
    memory = np.zeros((TREES_AT_ONCE + len(binnings) + 2) * ROWS, np.uint8)
    aligned = _CACHE_LINE - np.intp(memory.ctypes.data) % _CACHE_LINE
    lines = memory[aligned : aligned + len(memory) - ROWS].reshape((-1, ROWS))
    positions = lines[:TREES_AT_ONCE]
    bins = lines[TREES_AT_ONCE:]
    scratch = np.empty(ROWS, np.uint32)
    totals = np.empty(ROWS, np.float32)
    for start in range(0, len(matrix), ROWS):
        rows = min(ROWS, len(matrix) - start)
        _bin_rows(matrix, start, rows, binnings, thresholds, bitsets, scratch, bins)
        totals[:] = 0.0
        if len(leaves):
            stride = matrix.strides[0]
            ahead = np.intp(matrix.ctypes.data) + (start + ROWS) * stride
            _descend_rows(
                subtrees, leaves, tree_count, bins, rows, positions, totals, ahead, stride
            )
        else:
            _walk_rows(subtrees, tree_count, bins, rows, scratch, totals)
        for row in range(rows):
            sums[start + row] = totals[row]
    return sums


@njit(inline="always")
def _bin_rows(
    matrix: Any,
    start: int,
    rows: int,
    binnings: Any,
    thresholds: Any,
    bitsets: Any,
    bit_of: Any,
    bins: Any,
) -> None:
    """Fill `bins[binning, row]` for so many `rows` of the matrix from `start` on.

    A column of categories can have thousands of sets, so each row's bit in them is found only
    once, and kept in `bit_of`. Unsigned indices spare Numba its check for negative ones.
    """
    column_of_bits = -1
    one = np.uint64(1)
    for binning in range(len(binnings)):
        column = binnings[binning, 0]
        blank_bin = binnings[binning, 1]
        set_start = binnings[binning, 2]
        set_length = binnings[binning, 3]
        if set_length and column != column_of_bits:
            column_of_bits = int(column)
            for row in range(rows):
                code = np.float32(matrix[np.uintp(start + row), column])
                bit = 1 + int(code if 0 <= code < _NO_CODE else _NO_CODE)
                bit_of[row] = 0 if np.isnan(code) else bit
        if set_length == 0:
            index = binning * THRESHOLDS_WIDTH
            for row in range(rows):
                value = np.float32(matrix[np.uintp(start + row), column])
                rank = BLOCK * count_reached(thresholds, index, value)
                rank += count_reached(thresholds, index + BLOCK + rank, value)
                bins[binning, row] = blank_bin if np.isnan(value) else rank
        elif set_length == 1:
            # The usual set fits in a register, so this loop looks nothing up.
            bits = bitsets[set_start]
            for row in range(rows):
                bins[binning, row] = bits >> np.uint64(min(bit_of[row], np.uint32(63))) & one
        else:
            for row in range(rows):
                place = np.uint64(min(bit_of[row], 64 * set_length - 1))
                bits = bitsets[set_start + (place >> np.uint64(6))]
                bins[binning, row] = bits >> (place & np.uint64(63)) & one


@njit(inline="always")
def _descend_rows(
    subtrees: Any,
    leaves: Any,
    tree_count: int,
    bins: Any,
    rows: int,
    positions: Any,
    totals: Any,
    ahead: int,
    stride: int,
) -> None:
    """Add each tree's leaf to `totals`. Once through all its subtrees, a position is a leaf index.

    `descend` leaves memory idle, so this also prefetches the matrix's next rows, which start at the
    address `ahead` and are `stride` bytes apart.
    """
    lower = tree_count
    prefetches = min(_MOST_PREFETCHES, 1 + ROWS * stride // _CACHE_LINE // len(subtrees))
    for first in range(0, tree_count, TREES_AT_ONCE):
        for member in range(min(TREES_AT_ONCE, tree_count - first)):
            top = first + member
            positions[member] = np.uint8(subtrees[top, LEAF_INDEX])
            descend(subtrees, top, bins, positions, member)
            for _ in range(subtrees[top, DESCENDANTS]):
                descend(subtrees, lower, bins, positions, member)
                lower += 1
                for line in range(prefetches):
                    prefetch(ahead + _CACHE_LINE * line)
                ahead += _CACHE_LINE * prefetches
        for row in range(rows):
            total = totals[row]
            for member in range(TREES_AT_ONCE):
                total += leaves[np.uintp(first + member), positions[member, row]]
            totals[row] = total


@njit(inline="always")
def _walk_one_row(subtrees: Any, bins: Any, exits: Any) -> Any:
    """The trees take each step together, so the processor overlaps their waits for memory."""
    highest = np.uint32(0)
    for tree in range(len(exits)):
        exits[tree] = _exit_reached(subtrees, tree, bins, 0)
        highest = max(highest, exits[tree])
    while highest >= LINK:
        highest = np.uint32(0)
        for tree in range(len(exits)):
            exits[tree] = _follow(subtrees, exits[tree], bins, 0)
            highest = max(highest, exits[tree])
    total = np.float32(0)
    for tree in range(len(exits)):
        total += np.uint32(exits[tree]).view(np.float32)
    return total


@njit(inline="always")
def _walk_rows(
    subtrees: Any, tree_count: int, bins: Any, rows: int, exits: Any, totals: Any
) -> None:
    """Add each tree's leaf to `totals`. The rows take each step together, until none has a link."""
    for tree in range(tree_count):
        highest = np.uint32(LINK + tree)
        exits[:] = highest
        while highest >= LINK:
            highest = np.uint32(0)
            for row in range(rows):
                exits[row] = _follow(subtrees, exits[row], bins, row)
                highest = max(highest, exits[row])
        for row in range(rows):
            totals[row] += np.uint32(exits[row]).view(np.float32)


@inner_kernel
def _follow(subtrees: Any, current: Any, bins: Any, row: Any) -> Any:
    """The exit after the `current` one. A leaf stays, but stepping anyway saves a branch."""
    following = _exit_reached(subtrees, np.uint32(max(current, LINK) - LINK), bins, row)
    return following if current >= LINK else current


@inner_kernel
def _exit_reached(subtrees: Any, subtree: Any, bins: Any, row: Any) -> Any:
    split = 0
    for _ in range(LEVELS):
        binning = subtrees[subtree, np.uintp(BINNING + split)]
        threshold = subtrees[subtree, np.uintp(THRESHOLD + split)]
        split = 2 * split + 1 + (bins[binning, row] > np.uint8(threshold))
    return subtrees[subtree, np.uintp(EXIT - SPLITS + split)]
