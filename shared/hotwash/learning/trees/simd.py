"""What the tree kernel needs beyond Numba, as LLVM operations that compile for any processor.

Numba's own vectoriser checks for overlapping arrays on every entry to a loop, and the kernel's
loops are so short that the checks would cost more than the work. Nothing here checks its bounds.
Each function's first parameter is Numba's typing context, which callers leave out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hotwash.learning.trees.layout import (
    BINNING,
    BLOCK,
    EXIT,
    FIELDS,
    LEAF_INDEX,
    SPLITS,
    THRESHOLD,
)

_LANES = 64
"""The bytes in the widest vector, AVX-512's. LLVM splits it for a processor with narrower ones."""
ROWS = 4 * _LANES
"""How many rows one `descend` moves. Several vectors share the cost of loading a subtree."""

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


@intrinsic
def count_reached(typing: Any, thresholds: Any, start: Any, value: Any) -> Any:
    """How many of the `BLOCK` `thresholds` from the flat index `start` on are at most `value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        thresholds, start, value = _unwrapped(context, builder, signature, arguments)
        block = builder.load(_vector_at(builder, thresholds, start, BLOCK), align=4)
        reached = builder.fcmp_ordered(">=", _broadcast(builder, value, BLOCK), block)
        return builder.zext(builder.ctpop(builder.bitcast(reached, ir.IntType(BLOCK))), _INT64)

    return types.int64(thresholds, types.int64, types.float32), generate


@intrinsic
def descend(typing: Any, subtrees: Any, subtree: Any, bins: Any, positions: Any, line: Any) -> Any:
    """Move each row that is at the top of one subtree to the exit that it reaches.

    `subtree` is a row of `subtrees`, and `bins` has a line of `ROWS` bytes for each binning.
    `positions[line]` says where in the tree each row is, as the index of the leftmost leaf below
    it. So a row is at this subtree if its position is the leaf index of the subtree's first exit.

    Making all seven comparisons for all rows is more work than walking, but it looks nothing up
    row by row, so one instruction serves up to 64 rows.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        subtrees, subtree, bins, positions, line = _unwrapped(
            context, builder, signature, arguments
        )
        start = builder.gep(subtrees, [builder.mul(subtree, _INT64(FIELDS))])
        fields = [builder.load(builder.gep(start, [_INT64(field)])) for field in range(EXIT)]
        byte_vector = ir.VectorType(ir.IntType(8), _LANES)
        filled = [
            builder.bitcast(_broadcast(builder, field, _LANES // 4), byte_vector)
            for field in fields
        ]

        def lanes(array: Any, line: Any, row: int) -> Any:
            line_start = builder.mul(builder.zext(line, _INT64), _INT64(ROWS))
            return _vector_at(builder, array, builder.add(line_start, _INT64(row)), _LANES)

        def reached(split: int, row: int) -> Any:
            if split >= SPLITS:
                return filled[LEAF_INDEX + split - SPLITS]
            row_bins = builder.load(lanes(bins, fields[BINNING + split], row), align=1)
            goes_right = builder.icmp_unsigned(">", row_bins, filled[THRESHOLD + split])
            right = reached(2 * split + 2, row)
            left = reached(2 * split + 1, row)
            return builder.select(goes_right, right, left)

        for row in range(0, ROWS, _LANES):
            pointer = lanes(positions, line, row)
            position = builder.load(pointer, align=1)
            is_here = builder.icmp_unsigned("==", position, filled[LEAF_INDEX])
            builder.store(builder.select(is_here, reached(0, row), position), pointer, align=1)

    return types.void(subtrees, types.int64, bins, positions, types.int64), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Ask early for the cache line at `address`. It is only a hint, so any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [pointer, _INT32, _INT32, _INT32])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        # For reading, with a locality of 2 out of 3, into the data cache.
        options = [_INT32(0), _INT32(2), _INT32(1)]
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), *options])

    return types.void(types.intp), generate


def _unwrapped(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as a pointer to its data."""
    return [
        context.make_array(kind)(context, builder, argument).data
        if isinstance(kind, types.Array)
        else argument
        for kind, argument in zip(signature.args, arguments, strict=True)
    ]


def _vector_at(builder: Any, data: Any, start: Any, count: int) -> Any:
    vector = ir.VectorType(data.type.pointee, count)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(None)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, count)(None))
