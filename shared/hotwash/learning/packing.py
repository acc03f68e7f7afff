"""Flags to and from bitsets, in NumPy alone. `hotwash.learning.bitsets` is for Numba kernels.

A bitset holds one bit for each row of a table, in uint64 words:

    word      0                  1
    bit       0  1  2  ...  63   0   1  ...  63
    row       0  1  2  ...  63   64  65 ...  127

The bits past the last row are zero. One AND and one popcount thus count 64 rows at a time.
"""

import numpy as np

from hotwash.schemas.arrays import Array, BoolArray, IntArray

WORD_BITS = 64


def words_for(rows: int) -> int:
    """The number of words in a bitset of `rows` rows."""
    return (rows + WORD_BITS - 1) // WORD_BITS


def pack(flags: BoolArray) -> Array:
    """`flags` of shape (..., rows) as bitsets of shape (..., words)."""
    as_bytes = np.packbits(flags, axis=-1, bitorder="little")
    bitsets = np.zeros((*flags.shape[:-1], words_for(flags.shape[-1])), dtype=np.uint64)
    bitsets.view(np.uint8)[..., : as_bytes.shape[-1]] = as_bytes
    return bitsets


def unpack(bits: Array, rows: int) -> BoolArray:
    """The inverse of `pack`: the flags of the first `rows` rows of the bitsets `bits`."""
    as_bytes = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=rows, bitorder="little").view(np.bool_)


def count_rows(bits: Array) -> IntArray:
    """The number of rows in each of the bitsets `bits`."""
    # Over a few words, `sum` takes several times as long as `einsum`.
    return np.einsum("...w->...", np.bitwise_count(bits), dtype=np.uint32).astype(np.int64)


def set_bits(bits: Array) -> tuple[IntArray, IntArray]:
    """`np.nonzero` for a matrix of bitsets `bits`. It unpacks only the words that are not zero."""
    words = bits.ravel()
    occupied = np.flatnonzero(words)
    found = np.flatnonzero(unpack(words[occupied], WORD_BITS * len(occupied)))
    positions = occupied[found // WORD_BITS] * WORD_BITS + found % WORD_BITS
    return np.divmod(positions, WORD_BITS * bits.shape[1])
