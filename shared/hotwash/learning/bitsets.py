"""Sets of rows, one bit for each row, so that one AND and one popcount count 64 rows at a time.

A bitset is a contiguous array of uint64 words. Row `r` is bit `r % 64` of word `r // 64`, and the
bits past the last row are zero. The Numba functions can be called from other kernels.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from hotwash.jit import compiled
from hotwash.schemas.arrays import Array


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """The number of set bits in a uint64, as an int64. It works only inside a kernel.

    It is LLVM's own operation, so a loop over words becomes vector instructions.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@compiled(inline="always")
def count_both(one: Array, other: Array) -> int:
    """The number of rows that are in both bitsets."""
    total = 0
    for word in range(len(one)):
        total += popcount(one[word] & other[word])
    return total


@compiled(inline="always")
def intersect(one: Array, other: Array, out: Array) -> int:
    """Write the rows that are in both bitsets to `out`, and return their number."""
    total = 0
    for word in range(len(one)):
        both = one[word] & other[word]
        out[word] = both
        total += popcount(both)
    return total
