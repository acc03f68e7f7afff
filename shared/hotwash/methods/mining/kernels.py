"""The compiled loops of a large search. `apriori.count_joins` is their plain equal."""

import numpy as np
from numba import njit

from hotwash.methods.bitsets import count_both, intersect, popcount
from hotwash.schemas.arrays import Array, BoolArray, IntArray

_BLOCK = 512
"""Words in a block of rows. Every item's share of a block stays in the processor's cache."""


@njit(cache=True, nogil=True)
def count_joins(
    bits: Array, itemsets: IntArray, ends: IntArray, start: int, stop: int, allowed: BoolArray
) -> IntArray:
    """The rows of each itemset joined with each later sibling, or 0 where that is not allowed.

    An itemset's own bitset is rebuilt in the cache, never stored, so memory does not grow with
    the search. Where it is mostly empty, only its occupied words are visited.
    """
    total = 0
    for one in range(start, stop):
        total += ends[one] - one - 1
    counts = np.zeros(total, np.int32)
    last = itemsets.shape[1] - 1
    scratch, occupied = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint32)
    for begin in range(0, bits.shape[1], _BLOCK):
        end = min(begin + _BLOCK, bits.shape[1])
        own = scratch[: end - begin]
        slot = 0
        for one in range(start, stop):
            partners = ends[one] - one - 1
            if partners == 0:
                continue
            item = itemsets[one, last]
            rows = intersect(bits[itemsets[one, 0], begin:end], bits[item, begin:end], own)
            for position in range(1, last):
                rows = _narrow(own, bits[itemsets[one, position], begin:end])
            words = _compact(own, occupied) if 8 * rows < len(own) else -1
            for partner in range(partners):
                other = itemsets[one + 1 + partner, last]
                if not allowed[item, other]:
                    continue
                if words < 0:
                    counts[slot + partner] += count_both(own, bits[other, begin:end])
                for word in range(words):
                    shared = own[word] & bits[other, begin + occupied[word]]
                    counts[slot + partner] += popcount(shared)
            slot += partners
    return counts


@njit(cache=True, nogil=True)
def count_sparse_pairs(bits: Array, start: int, stop: int) -> IntArray:
    """`count_joins` for single items, by listing each row's few items instead of visiting pairs."""
    items = len(bits)
    counts = np.zeros((stop - start) * (2 * items - start - stop - 1) // 2, np.int32)
    members, sizes = np.empty((64, items), np.int32), np.empty(64, np.int32)
    for word in range(bits.shape[1]):
        sizes[:] = 0
        for item in range(start, items):
            left = bits[item, word]
            while left:
                below = left - np.uint64(1)
                row = popcount(~left & below)
                members[row, sizes[row]] = item
                sizes[row] += 1
                left &= below
        for row in range(64):
            for first in range(sizes[row]):
                one = members[row, first]
                if one >= stop:
                    break
                slot = (one - start) * (2 * items - start - one - 1) // 2 - one - 1
                for second in range(first + 1, sizes[row]):
                    counts[slot + members[row, second]] += 1
    return counts


@njit(cache=True, nogil=True)
def pack_rows(flags: Array) -> Array:
    """Each column's bitset from row-major bytes, read once in order. NumPy would stride."""
    rows, items = flags.shape
    packed = np.zeros((items, -(-rows // 64) * 8), np.uint8)
    gathered = np.empty(items, np.uint8)
    for byte in range(-(-rows // 8)):
        gathered[:] = 0
        for bit in range(min(8, rows - 8 * byte)):
            row = flags[8 * byte + bit]
            mask = np.uint8(1 << bit)
            for item in range(items):
                gathered[item] |= mask if row[item] else np.uint8(0)
        packed[:, byte] = gathered
    return packed.view(np.uint64)


@njit(cache=True, nogil=True, inline="always")
def _narrow(own: Array, other: Array) -> int:
    """`intersect` in place. Passing one array twice would keep that loop from vectorising."""
    total = 0
    for word in range(len(own)):
        own[word] &= other[word]
        total += popcount(own[word])
    return total


@njit(cache=True, nogil=True, inline="always")
def _compact(own: Array, occupied: Array) -> int:
    """Move the occupied words to the front, record their places, and return their number."""
    words = 0
    for word in range(len(own)):
        own[words], occupied[words] = own[word], word
        words += own[words] != 0
    return words
