"""Flags to and from the bitsets that `hotwash.learning.bitsets` counts, without loading Numba."""

import numpy as np

from hotwash.schemas.arrays import Array, BoolArray, IntArray


def pack(flags: BoolArray) -> Array:
    """Flags of shape (..., rows) as bitsets of shape (..., words)."""
    rows = flags.shape[-1]
    packed = np.zeros((*flags.shape[:-1], -(-rows // 64) * 8), dtype=np.uint8)
    packed[..., : -(-rows // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def unpack(bits: Array, rows: int) -> BoolArray:
    """The inverse of `pack`."""
    packed = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(packed, axis=-1, count=rows, bitorder="little").view(np.bool_)


def count_rows(bits: Array) -> IntArray:
    """The number of rows in each bitset."""
    # Over a few words, `sum` takes several times as long as `einsum`.
    return np.einsum("...w->...", np.bitwise_count(bits), dtype=np.uint32).astype(np.int64)
