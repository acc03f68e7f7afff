"""What the tree kernel needs beyond Numba, as LLVM operations that compile for any processor.

Numba's own vectoriser checks for overlapping arrays on every entry to a loop, and the kernel's
loops are so short that the checks would cost more than the work. Nothing here checks its bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

ROWS = 256
"""How many rows one `sweep` moves."""
TEST, CUT, NAME, FIELDS = 0, 7, 14, 32
"""Where a twig's seven tests, seven cuts and eight names start, and how many fields it has."""

_INT, _LONG, _LANES = ir.IntType(32), ir.IntType(64), 64


@intrinsic
def count_reached(typing: Any, cuts: Any, start: Any, value: Any) -> Any:
    """How many of the 16 cuts from `start` on are at most `value`."""

    def build(context: Any, code: Any, signature: Any, given: Any) -> Any:
        cuts = context.make_array(signature.args[0])(context, code, given[0]).data
        cuts = code.load(_vector_at(code, cuts, given[1], 16), align=4)
        reached = code.fcmp_ordered(">=", _repeated(code, given[2], 16), cuts)
        return code.zext(code.ctpop(code.bitcast(reached, ir.IntType(16))), _LONG)

    return types.int64(cuts, types.int64, types.float32), build


@intrinsic
def sweep(typing: Any, twigs: Any, twig: Any, bins: Any, names: Any, tree: Any) -> Any:
    """Give each row that is at a twig the name of the end that it reaches.

    A twig has the name of its first end. Making all seven comparisons for all rows is more work
    than walking, but it looks nothing up row by row, so one instruction serves up to 64 rows.
    """

    def build(context: Any, code: Any, signature: Any, given: Any) -> None:
        twigs, bins, names = (
            context.make_array(signature.args[at])(context, code, given[at]).data
            for at in (0, 2, 3)
        )
        twig = code.gep(twigs, [code.mul(given[1], _LONG(FIELDS))])
        fields = [code.load(code.gep(twig, [_LONG(at)])) for at in range(NAME + 8)]
        vector = ir.VectorType(ir.IntType(8), _LANES)
        constants = [code.bitcast(_repeated(code, each, _LANES // 4), vector) for each in fields]

        def lanes(array: Any, line: Any, row: int) -> Any:
            start = code.add(code.mul(code.zext(line, _LONG), _LONG(ROWS)), _LONG(row))
            return _vector_at(code, array, start, _LANES)

        def reached(split: int, row: int) -> Any:
            if split >= 7:
                return constants[NAME + split - 7]
            values = code.load(lanes(bins, fields[TEST + split], row), align=1)
            right = code.icmp_unsigned(">", values, constants[CUT + split])
            return code.select(right, reached(2 * split + 2, row), reached(2 * split + 1, row))

        for row in range(0, ROWS, _LANES):
            place = lanes(names, given[4], row)
            here = code.load(place, align=1)
            at_twig = code.icmp_unsigned("==", here, constants[NAME])
            code.store(code.select(at_twig, reached(0, row), here), place, align=1)

    return types.void(twigs, types.int64, bins, names, types.int64), build


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Ask for a line of memory ahead of its use. It is only a hint, so any address is safe."""

    def build(context: Any, code: Any, signature: Any, given: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INT, _INT, _INT])
        hint = code.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        code.call(hint, [code.inttoptr(given[0], pointer), _INT(0), _INT(2), _INT(1)])

    return types.void(types.intp), build


def _vector_at(code: Any, data: Any, start: Any, count: int) -> Any:
    vector = ir.VectorType(data.type.pointee, count)
    return code.bitcast(code.gep(data, [start]), vector.as_pointer())


def _repeated(code: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(None)
    first = code.insert_element(empty, value, _INT(0))
    return code.shuffle_vector(first, empty, ir.VectorType(_INT, count)(None))
