"""The compiled loops of a large search. `counting.count_candidates` is their plain equal."""

import numpy as np
from numba import uint64

from hotwash.jit import compiled
from hotwash.learning.bitsets import popcount
from hotwash.schemas.arrays import Array, BoolArray, IntArray

_BLOCK = 512
"""Words in a block of rows. Every item's share of a block stays in the processor's cache."""
_SPARSE = 8
"""With this many words to a row, visiting only the occupied words is quicker."""
_TILE = 4
"""Siblings counted together, so that each word of a partner is loaded once for all of them."""


@compiled
def aligned(bits: Array) -> Array:
    """A copy whose bitsets start on cache lines and end on whole vectors."""
    copy = _zeros(len(bits), -(-bits.shape[1] // 16) * 16)
    for item in range(len(bits)):
        for word in range(bits.shape[1]):
            copy[item, word] = bits[item, word]
    return copy


@compiled
def count_joins(
    bits: Array,
    itemsets: IntArray,
    counts: IntArray,
    slots: IntArray,
    allowed: BoolArray,
    start: int,
    stop: int,
) -> IntArray:
    """The rows of each itemset joined with each later sibling. A pair not `allowed` may read 0.

    An itemset's own bitset is rebuilt in the cache, never stored, so memory does not grow with
    the search. Indexes are unsigned, which spares the check that would stop loops vectorising.
    """
    joined = np.zeros(slots[stop] - slots[start], np.int32)
    own, occupied = _zeros(_TILE, _BLOCK), np.empty(_BLOCK, np.uint64)
    last, words = itemsets.shape[1] - 1, bits.shape[1]
    for block in range(0, words, _BLOCK):
        begin, size = uint64(block), uint64(min(_BLOCK, words - block))
        one = start
        while one < stop:
            partners = slots[one + 1] - slots[one]
            if partners == 0:
                one += 1
                continue
            sparse = _SPARSE * counts[one] < words
            tile = 1 if sparse else min(_TILE, partners, stop - one)
            for member in range(tile):
                _rebuild(own, member, bits, itemsets, one + member, begin, size)
            used = _compact(own, occupied, begin, size) if sparse else 0
            for partner in range(partners):
                item, members = itemsets[one + 1 + partner, last], min(tile, partner + 1)
                wanted = False
                for member in range(members):
                    wanted |= allowed[itemsets[one + member, last], item]
                if wanted and sparse:
                    for word in range(used):
                        shared = popcount(own[0, word] & bits[item, occupied[word]])
                        joined[slots[one] - slots[start] + partner] += shared
                elif wanted:
                    totals = _count_tile(own, bits, item, begin, size)
                    for member in range(members):
                        slot = slots[one + member] - slots[start] + partner - member
                        joined[uint64(slot)] += totals[member]
            one += tile
    return joined


@compiled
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


@compiled
def pack_rows(flags: Array) -> Array:
    """Each column's bitset from row-major bytes, read once in order. NumPy would stride."""
    rows, items = flags.shape
    packed = np.zeros((items, -(-rows // 64) * 8), np.uint8)
    gathered = np.empty(items, np.uint8)
    for byte in range(-(-rows // 8)):
        gathered[:] = 0
        for bit in range(min(8, rows - 8 * byte)):
            row, mask = uint64(8 * byte + bit), np.uint8(1 << bit)
            for item in range(uint64(items)):
                gathered[item] |= np.uint8(flags[row, item] * mask)
        for item in range(items):
            packed[item, byte] = gathered[item]
    return packed.view(np.uint64)


@compiled
def _zeros(count: int, words: int) -> Array:
    room = np.zeros(count * words + 8, np.uint64)
    skip = (8 - np.int64(room.ctypes.data) // 8 % 8) % 8
    return room[skip : skip + count * words].reshape(count, words)


@compiled(inline="always")
def _rebuild(
    own: Array, member: int, bits: Array, itemsets: IntArray, which: int, begin: int, size: int
) -> None:
    first, last = itemsets[which, 0], itemsets[which, -1]
    for word in range(size):
        own[member, word] = bits[first, begin + word] & bits[last, begin + word]
    for position in range(1, itemsets.shape[1] - 1):
        item = itemsets[which, position]
        for word in range(size):
            own[member, word] &= bits[item, begin + word]


@compiled(inline="always")
def _count_tile(own: Array, bits: Array, item: int, begin: int, size: int) -> tuple[int, ...]:
    first = second = third = fourth = 0
    for word in range(size):
        partner = bits[item, begin + word]
        first += popcount(partner & own[0, word])
        second += popcount(partner & own[1, word])
        third += popcount(partner & own[2, word])
        fourth += popcount(partner & own[3, word])
    return first, second, third, fourth


@compiled(inline="always")
def _compact(own: Array, occupied: Array, begin: int, size: int) -> int:
    """Move the occupied words to the front, record their places, and return their number."""
    used = 0
    for word in range(size):
        own[0, used], occupied[used] = own[0, word], begin + word
        used += own[0, used] != 0
    return used
