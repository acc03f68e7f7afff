"""The kernel that grows regression trees on squared error, by histograms as XGBoost does.

Two things make it fast. A row's residual and its weight share one integer, so a histogram takes
one exact addition for each cell. And a scan visits only the bins that hold rows, so a node costs
in proportion to its rows, however few they are.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from hotwash.jit import compiled
from hotwash.learning.grown_trees.bins import MOST_BINS

NUMBERS, FEW_WORDS, MANY_WORDS = range(3)
"""A split parts low numbers from high ones, one word from the rest, or two sets of words."""

COLUMN = np.dtype([("bins", "i8"), ("kind", "i8"), ("sign", "i8"), ("chance", "f8")])
NODE = np.dtype(
    [
        ("right_bins", "u8", 4),
        *((name, "i4") for name in ("left", "column", "cut", "depth")),
        # A node's rows lie from `start` to `end`, and those that it learns from before `middle`.
        *((name, "u4") for name in ("start", "middle", "end")),
        ("total", "i8"),
        *((name, "f8") for name in ("gain", "value", "least", "most")),
    ],
    align=True,
)
_WEIGHT = 2**32 - 1
# Four histograms lie a little apart, since the processor confuses addresses that differ by 4,096.
_LANE, _ROWS_FOR_LANES = MOST_BINS + 72, 8

# Nothing here allocates. Counting references to the arrays at each call would cost more than the
# work on a small node.
_step = njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)


class Plan(NamedTuple):
    depth: int
    rate: float
    row_share: float = 1.0
    """The share of rows that each tree learns from."""
    column_share: float = 1.0
    """The share of columns that each split chooses among."""
    penalty: float = 1.0
    """How many rows' worth a leaf is drawn towards 0."""
    least_rows: int = 1
    forest: bool = False
    """Whether each tree learns the target itself, from rows drawn with replacement."""


class Work(NamedTuple):
    """Room that the kernel works in. Making it outside saves compiling NumPy's functions."""

    sizes: Any
    """How much each training row weighs. The plan's `penalty` and `least_rows` are in its units."""
    weights: Any
    rows: Any
    packed: Any
    spare_rows: Any
    spare_packed: Any
    chosen: Any
    histogram: Any
    order: Any
    totals: Any

    @classmethod
    def of(cls, columns: int, rows: int) -> "Work":
        by_row = [np.zeros(rows, dtype) for dtype in ("i8", "u4", "i8", "u4", "i8")]
        by_bin = [np.zeros(size, np.int64) for size in (4 * _LANE, MOST_BINS, MOST_BINS)]
        return cls._make([np.ones(rows, "i8"), *by_row, np.zeros(columns + 1, "i8"), *by_bin])


@compiled(error_model="numpy")
def grow(
    cells: Any,
    columns: Any,
    target: Any,
    train: Any,
    test: Any,
    plan: Plan,
    work: Work,
    random: Any,
    sums: Any,
    nodes: Any,
    trace: Any,
) -> int:
    """Add a tree to `sums` for each row of `trace`, which gets the sums of the `test` rows.

    It returns how many `nodes` it has filled. A root has depth 0, and a right child comes second.
    """
    count = 0
    for tree in range(len(trace)):
        at = count
        unit = _plant(target, sums, train, test, plan, work, random, nodes[at])
        count += 1
        while at < count:
            node = nodes[at]
            weight = (node.total & _WEIGHT) + plan.penalty
            node.value = min(max((node.total >> 32) * unit / weight, node.least), node.most)
            node.left = -1
            room = node.middle - node.start > 1 and node.total & _WEIGHT >= 2 * plan.least_rows
            may_split = room and node.depth < plan.depth
            if may_split and _choose_split(cells, columns, plan, work, random, node, nodes[count]):
                _divide(cells, columns, plan, work, unit, node, nodes[count], nodes[count + 1])
                node.left, node.gain = count, node.gain * unit**2
                count += 2
            else:
                node.value = np.float32(node.value * plan.rate)
                for place in range(np.uintp(node.start), np.uintp(node.end)):
                    sums[work.rows[place]] += node.value
            at += 1
        for index in range(len(test)):
            trace[tree, index] = sums[test[index]]
    return count


@_step
def _plant(
    target: Any, sums: Any, train: Any, test: Any, plan: Plan, work: Work, random: Any, root: Any
) -> float:
    """Draw a tree's rows and put them at its root. It returns what 1 in a packed residual means."""
    weights, rows, packed, state = work.weights, work.rows, work.packed, random[0]
    for index in range(len(train)):
        state = _next(state)
        weights[index] = work.sizes[index] * (not plan.forest and _share(state) < plan.row_share)
    for _ in range(len(train) if plan.forest else 0):
        state = _next(state)
        weights[np.uintp(_share(state) * len(train))] += 1
    random[0], learned, size = state, 0.0 if plan.forest else 1.0, 1e-200
    for index in range(len(train)):
        size += weights[index] * abs(target[train[index]] - learned * sums[train[index]])
    scale, front, back, total = 2**30 / size, 0, len(train) - 1, 0
    for index in range(len(train)):
        row, weight = train[index], weights[index]
        place = np.uintp(front if weight else back)
        residual = (target[row] - learned * sums[row]) * weight
        rows[place], packed[place] = row, (np.int64(np.rint(residual * scale)) << 32) + weight
        front, back, total = front + (weight > 0), back - (weight == 0), total + packed[place]
    end = front if plan.forest else len(train)
    for index in range(len(test)):
        rows[end + index] = test[index]
    root.start, root.middle, root.end, root.total = 0, front, end + len(test), total
    root.depth, root.least, root.most = 0, -np.inf, np.inf
    return 1 / scale


@_step
def _choose_split(
    cells: Any, columns: Any, plan: Plan, work: Work, random: Any, node: Any, left: Any
) -> bool:
    """Give the node its best split, and its `left` child that split's total, if any gains."""
    chosen, histogram = work.chosen, work.histogram
    order, totals, penalty, whole = work.order, work.totals, plan.penalty, node.total
    unsplit = (whole >> 32) ** 2 / ((whole & _WEIGHT) + penalty)
    best, found = unsplit * (1 + 1e-9), False
    count, begun, counted = _draw_columns(columns, random, chosen), 0, 0
    for turn in range(count):
        if turn == counted:
            begun, counted = turn, turn + _fill_histograms(cells, work, node, turn, count)
        column = np.uintp(chosen[turn])
        kind, sign = columns[column].kind, columns[column].sign
        # A histogram's first bin holds the blanks.
        lane = np.uintp((turn - begun) * _LANE)
        blanks, histogram[lane], filled = histogram[lane], 0, np.uintp(0)
        for first in range(0, columns[column].bins, 64):
            marks = _filled(histogram, np.int64(lane) + first)
            while marks:
                at = np.uintp(first) + trailing_zeros(marks)
                order[filled], totals[filled], histogram[lane + at] = at, histogram[lane + at], 0
                filled, marks = filled + np.uintp(1), marks & (marks - np.uint64(1))
        if kind == MANY_WORDS:
            _sort_by_mean(order, totals, filled, penalty)

        for side in range(2 if blanks else 1):
            below, last = side * blanks, -1
            for index in range(np.int64(filled)):
                total = below + totals[np.uintp(index)]
                below = below if kind == FEW_WORDS else total
                score = _score(total, whole - total, sign, plan)
                last = index if score > best else last
                best = max(best, score)
            if last >= 0:
                found, node.column, node.gain = True, column, best - unsplit
                left.total = _record(node, kind, order, totals, filled, last, blanks, side)
        # Any column that parts two rows does as well as the next.
        if found and node.middle - node.start == 2:
            break
    return found


@_step
def _fill_histograms(cells: Any, work: Work, node: Any, turn: int, count: int) -> int:
    """Add up the node's rows in the next chosen column, or the next four, and return how many.

    Four share the reading of each row, and need not wait for each other's additions.
    """
    rows, packed, chosen, histogram = work.rows, work.packed, work.chosen, work.histogram
    start, middle, a = np.uintp(node.start), np.uintp(node.middle), np.uintp(chosen[turn])
    if count - turn < 4 or middle - start < _ROWS_FOR_LANES:
        for place in range(start, middle):
            histogram[cells[a, rows[place]]] += packed[place]
        return 1
    b, c, d = np.uintp(chosen[turn + 1]), np.uintp(chosen[turn + 2]), np.uintp(chosen[turn + 3])
    for place in range(start, middle):
        row, value = rows[place], packed[place]
        i, j, k, m = cells[a, row], cells[b, row], cells[c, row], cells[d, row]
        histogram[i] += value
        histogram[np.uintp(_LANE + j)] += value
        histogram[np.uintp(2 * _LANE + k)] += value
        histogram[np.uintp(3 * _LANE + m)] += value
    return 4


@_step
def _draw_columns(columns: Any, random: Any, chosen: Any) -> int:
    """Take each column by its chance. The turn starts anywhere, so that none wins every tie."""
    state = _next(random[0])
    random[0] = _next(state)
    column, due, count = int(_share(state) * len(columns)), _share(random[0]), 0
    for _ in range(len(columns)):
        chosen[count], due = column, due + columns[column].chance
        count, due = count + (due >= 1), due - (due >= 1)
        column = column + 1 if column + 1 < len(columns) else 0
    return count


@_step
def _score(left: int, right: int, sign: int, plan: Plan) -> float:
    """The squared error that two leaves remove, or 0 if they are too small or go the wrong way."""
    a, b = np.float64(left >> 32), np.float64(right >> 32)
    m, n = (left & _WEIGHT) + plan.penalty, (right & _WEIGHT) + plan.penalty
    allowed = min(left & _WEIGHT, right & _WEIGHT) >= plan.least_rows
    if sign:
        allowed &= bool(sign * (b * m - a * n) >= 0)
    return (a * a * n + b * b * m) / (m * n) if allowed else 0.0


@_step
def _sort_by_mean(order: Any, totals: Any, count: int, penalty: float) -> None:
    for index in range(1, np.int64(count)):
        at, total, place = order[index], totals[index], index
        mean = (total >> 32) / ((total & _WEIGHT) + penalty)
        while place and totals[place - 1] >> 32 > mean * ((totals[place - 1] & _WEIGHT) + penalty):
            order[place], totals[place] = order[place - 1], totals[place - 1]
            place -= 1
        order[place], totals[place] = at, total


@_step
def _record(
    node: Any, kind: int, order: Any, totals: Any, count: int, last: int, blanks: int, side: int
) -> int:
    """Note which bins go right when those up to `last` go left, and return the left's total."""
    total, first, one = side * blanks, last if kind == FEW_WORDS else 0, np.uint64(1)
    # A number is cut halfway across the bins that are empty here.
    node.cut = (order[last] + order[last + 1] + 1) // 2 if last + 1 < count else MOST_BINS
    for part in range(4):
        low = min(max(node.cut - 64 * part, 0), 64) if kind == NUMBERS else 0
        node.right_bins[part] = ~np.uint64(0) << np.uint64(low) if low < 64 else np.uint64(0)
    for index in range(first, last + 1):
        total += totals[index]
        if kind != NUMBERS:
            node.right_bins[order[index] >> 6] &= ~(one << np.uint64(order[index] & 63))
    # With no blank to learn from, one follows the greater number of rows.
    right = side == 0 if blanks else 2 * (total & _WEIGHT) < node.total & _WEIGHT
    node.right_bins[0] = node.right_bins[0] & ~one | np.uint64(right)
    return total


@_step
def _divide(
    cells: Any, columns: Any, plan: Plan, work: Work, unit: float, node: Any, left: Any, right: Any
) -> None:
    """Move the node's rows to its children, keeping their order."""
    rows, packed = work.rows, work.packed
    spare_rows, spare_packed = work.spare_rows, work.spare_packed
    column, one, middle = np.uintp(node.column), np.uintp(1), np.uintp(node.middle)
    kept, moved, learners = np.uintp(node.start), np.uintp(0), np.uintp(0)
    for place in range(np.uintp(node.start), np.uintp(node.end)):
        row, value = rows[place], packed[place]
        at = np.uintp(cells[column, row])
        goes = node.right_bins[at >> np.uintp(6)] >> (at & np.uintp(63)) & one
        rows[kept], packed[kept], spare_rows[moved], spare_packed[moved] = row, value, row, value
        kept, moved = kept + one - goes, moved + goes
        learners = moved if place < middle else learners
    for place in range(moved):
        rows[kept + place], packed[kept + place] = spare_rows[place], spare_packed[place]

    left.start, left.middle, left.end = node.start, middle - learners, kept
    right.start, right.middle, right.end = kept, kept + learners, node.end
    right.total, between = node.total - left.total, 0.0
    for child in (left, right):
        child.depth, child.least, child.most = node.depth + 1, node.least, node.most
        value = (child.total >> 32) * unit / ((child.total & _WEIGHT) + plan.penalty)
        between += min(max(value, node.least), node.most) / 2
    # No leaf below one child may pass a leaf below the other.
    if columns[column].sign > 0:
        left.most = right.least = between
    elif columns[column].sign < 0:
        left.least = right.most = between


@_step
def _next(state: Any) -> Any:
    """Knuth's 64-bit linear congruential generator."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@_step
def _share(state: Any) -> float:
    return np.int64(state >> np.uint64(11)) / 2**53


@intrinsic
def _filled(typing: Any, histogram: Any, first: Any) -> Any:
    """A bit for each of the 64 bins from `first` on, set if the bin holds any row."""

    def build(context: Any, code: Any, signature: Any, given: Any) -> Any:
        data = context.make_array(signature.args[0])(context, code, given[0]).data
        vector = ir.VectorType(ir.IntType(64), 64)
        bins = code.load(code.bitcast(code.gep(data, [given[1]]), vector.as_pointer()), align=8)
        return code.bitcast(code.icmp_unsigned("!=", bins, vector(None)), ir.IntType(64))

    return types.uint64(histogram, types.int64), build
