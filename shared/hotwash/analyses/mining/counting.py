"""Support counting, on one bitset of rows for each item (the vertical layout of Eclat).

It is written in NumPy, because loading Numba takes longer than mining most tables. A candidate is
a frequent itemset, its parent, with one more item, and candidates come grouped by parent:

    candidate     parent's rows             item's rows      support
    a b + c       bits[a] & bits[b]     &   bits[c]      ->  popcount
    a b + d       (the same, reused)    &   bits[d]      ->  popcount
    a c + d       bits[a] & bits[c]     &   bits[d]      ->  popcount

Three things make it fast. One AND and one popcount cover 64 rows. A parent's bitset is built once
for all its candidates, and never stored, so memory does not grow with the search. And the work is
cut into tiles, of some candidates by a block of rows, that stay in the processor's cache.
"""

import numpy as np

from hotwash.analyses.mining.levels import Level
from hotwash.learning.packing import count_rows
from hotwash.schemas.arrays import Array, IntArray

BLOCK_WORDS = 512
"""The words in a block of rows: few enough that a tile holds many candidates of one parent."""
_TILE_WORDS = 32_768
"""256 kB, so that a tile's two arrays fit in a core's second-level cache."""
_MIN_WORDS_FOR_THREADS = 10_000_000
"""Less takes about ten milliseconds, which threads would not shorten."""


def count_support(level: Level, parents: IntArray, items: IntArray, bits: Array) -> IntArray:
    """The number of rows that hold each candidate.

    Args:
        level: The frequent itemsets that the candidates extend.
        parents: Each candidate's position in `level`. Equal ones should lie together.
        items: The item that each candidate adds.
        bits: Each item's bitset, of shape (items, words).
    """
    is_new_parent = np.ones(len(parents), np.bool_)
    is_new_parent[1:] = parents[1:] != parents[:-1]
    prefixes = level.itemsets.take(parents[is_new_parent], axis=0)
    prefix_of = np.cumsum(is_new_parent) - 1

    def count_block(start: int) -> IntArray:
        block = np.ascontiguousarray(bits[:, start : start + BLOCK_WORDS])
        return _count_in_block(prefixes, prefix_of, items, block)

    starts = range(0, bits.shape[1], BLOCK_WORDS)
    if len(starts) == 1 or len(items) * bits.shape[1] < _MIN_WORDS_FOR_THREADS:
        return np.sum([count_block(start) for start in starts], axis=0)

    from hotwash.learning.threads import on_cores

    return np.sum(on_cores(count_block, starts), axis=0)


def _count_in_block(
    prefixes: IntArray, prefix_of: IntArray, items: IntArray, block: Array
) -> IntArray:
    """The rows of `block` that hold `prefixes[prefix_of[i]]` and `items[i]`, for each `i`."""
    counts = np.empty(len(items), np.int64)
    step = _TILE_WORDS // block.shape[1]
    for start in range(0, len(items), step):
        tile = slice(start, start + step)
        wanted = prefix_of[tile]
        first_items, *later_items = prefixes[wanted[0] : wanted[-1] + 1].T
        prefix_rows = block.take(first_items, axis=0)
        for later in later_items:
            prefix_rows &= block.take(later, axis=0)
        rows = block.take(items[tile], axis=0)
        rows &= prefix_rows.take(wanted - wanted[0], axis=0)
        counts[tile] = count_rows(rows)
    return counts
