"""Operations on bitsets for Numba kernels. `hotwash.learning.packing` draws their layout."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from hotwash.jit import compiled
from hotwash.schemas.arrays import Array


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """The number of set bits in the uint64 `word`, as an int64. It works only inside a kernel.

    It is LLVM's own operation, so a loop over words becomes vector instructions.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@compiled(inline="always")
def count_both(one: Array, other: Array) -> int:
    """The number of rows that are in both of the bitsets `one` and `other`."""
    total = 0
    for word in range(len(one)):
        total += popcount(one[word] & other[word])
    return total


@compiled(inline="always")
def intersect(one: Array, other: Array, out: Array) -> int:
    """Write the rows that are in both `one` and `other` to `out`, and return their number."""
    total = 0
    for word in range(len(one)):
        both = one[word] & other[word]
        out[word] = both
        total += popcount(both)
    return total
