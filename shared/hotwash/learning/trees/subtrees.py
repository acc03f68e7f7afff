"""Trees laid out for speed, and the kernel that adds them up.

Each value first becomes a one-byte bin: its rank among the cuts that the trees make in its column.
Trees are cut into twigs of three levels, with seven splits numbered as in a heap and eight ends.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit

from hotwash.learning.kernels import inner_kernel
from hotwash.learning.trees.simd import (
    CUT,
    FIELDS,
    NAME,
    ROWS,
    TEST,
    count_reached,
    prefetch,
    sweep,
)
from hotwash.schemas.arrays import Array, IntArray

if TYPE_CHECKING:
    from hotwash.learning.trees.predictor import Trees

# An end has a name for sweeping: the number, within its tree, of the leftmost leaf below it. For
# walking, it has its leaf's float32 bits, or `_TWIG` plus the next twig's number: never a float.
_END, _TWIGS_BELOW = NAME + 8, NAME + 16
_TWIG = np.uint32(0xFF800000)
_TOP_BIN, _FOUR_TIMES = 255, 0x01010101
# A test is one way of reading a column: its feature, the bin of a blank, and any set of words.
# For a number, it has up to 255 cuts, which follow an index of every sixteenth.
_CUTS = 16 + 256
_FEW_ROWS, _GROUP = 12, 4
MOST_NODES = 2**32 - int(_TWIG) - 1


def pack(trees: "Trees") -> tuple[Any, ...]:
    """The arrays that `add_trees` takes. The base becomes the first tree, a single leaf."""
    count, base = len(trees) + 1, len(trees.left)
    left, value = np.append(trees.left, -1), np.append(trees.value, trees.base).astype(np.float32)
    nodes, owner = _cut_up(np.append(base, trees.roots), left, np.append(trees.right, -1))
    splits, ends = nodes[:, :7], nodes[:, 7:]
    inner = left[splits] >= 0
    twigs = np.zeros((len(nodes), FIELDS), np.uint32)
    twigs[:, CUT:NAME] = _TOP_BIN
    tables, twigs[:, TEST:CUT][inner], twigs[:, CUT:NAME][inner] = _tests(trees, splits[inner])
    bits = value.view(np.uint32).copy()
    bits[nodes[count:, 0]] = _TWIG + np.arange(count, len(nodes))
    twigs[:, _END:_TWIGS_BELOW] = bits[ends]
    twigs[:count, _TWIGS_BELOW] = np.bincount(owner) - 1

    while (left[ends] >= 0).any():
        ends = np.where(left[ends] >= 0, left[ends], ends)
    keys, numbers = np.unique(owner[:, None] * len(left) + ends, return_inverse=True)
    names = numbers - np.searchsorted(keys, owner * len(left))[:, None]
    # Trees are walked if a byte can't name their leaves, or if this table would be mostly empty.
    leaves = np.zeros((0, 0), np.float32)
    if names.max() <= _TOP_BIN and count * names.max() < 32 * len(left):
        leaves = np.zeros((count + -count % _GROUP, names.max() + 1), np.float32)
        leaves[owner[:, None], names], twigs[:, NAME:_END] = value[ends], names
    twigs[:, CUT:_END] *= _FOUR_TIMES
    return twigs, leaves, count, *tables


def _cut_up(tops: IntArray, left: IntArray, right: IntArray) -> tuple[IntArray, IntArray]:
    """Each twig's 15 nodes, and its tree. A leaf stands in for the nodes missing below it.

    Twig t is the top of tree t. The other twigs follow, tree by tree, parents first.
    """
    count, owner, twigs, owners = len(tops), np.arange(len(tops)), [], []
    while len(tops):
        levels = [tops[:, None]]
        for _ in range(3):
            at = levels[-1][..., None]
            below = np.where(left[at] < 0, at, np.concatenate([left[at], right[at]], axis=2))
            levels.append(below.reshape(len(tops), -1))
        twigs.append(np.hstack(levels))
        owners.append(owner)
        goes_on = left[levels[-1]] >= 0
        tops, owner = levels[-1][goes_on], owner[goes_on.nonzero()[0]]
    owner = np.concatenate(owners)
    order = np.lexsort((owner, np.arange(len(owner)) >= count))
    return np.vstack(twigs)[order], owner[order]


def _tests(trees: "Trees", splits: IntArray) -> tuple[tuple[Array, ...], IntArray, IntArray]:
    """The tables that `_read` takes, and each split's test and the last bin that it sends left."""
    sets: dict[bytes, int] = {b"": 0}
    ends, set_of = np.cumsum(trees.word_counts), np.zeros(len(trees.left), dtype=np.int64)
    for node in np.flatnonzero(trees.word_counts):
        members = trees.words[ends[node] - trees.word_counts[node] : ends[node]]
        set_of[node] = sets.setdefault(_word_bits(members, trees.blank_right[node]), len(sets))
    # Numbers come first, and then each column's sets together.
    reading = np.sign(set_of) << 62 | trees.feature.astype(np.int64) << 30 | set_of << 1
    readings, reading = np.unique((reading | trees.blank_right)[splits], return_inverse=True)
    values, value = np.unique(np.where(set_of, 0, trees.value)[splits], return_inverse=True)
    pairs, pair = np.unique(reading << 32 | value, return_inverse=True)
    rank = (np.arange(len(pairs)) - np.searchsorted(pairs, pairs >> 32 << 32)) % _TOP_BIN
    test = np.cumsum(rank == 0) - 1

    kinds = readings[pairs[rank == 0] >> 32]
    sizes, which = np.array([len(bits) // 8 for bits in sets]), kinds % 2**30 >> 1
    starts = np.cumsum(sizes) - sizes
    columns = [kinds >> 30 & 0xFFFFFFFF, (kinds & 1) * _TOP_BIN, starts[which], sizes[which]]
    # Tests of numbers come first, so only they need a row of cuts.
    numbers = which[test] == 0
    cuts = np.full((np.count_nonzero(which == 0), _CUTS), np.nan, np.float32)
    cuts[test[numbers], 16 + rank[numbers]] = values[pairs[numbers] & 0xFFFFFFFF]
    cuts[:, :16] = cuts[:, 31::16]
    words = np.frombuffer(b"".join(sets), "<u8").copy()
    return (np.column_stack(columns).astype(np.uint32), cuts, words), test[pair], rank[pair]


def _word_bits(members: IntArray, blank: bool) -> bytes:
    """Whole 64-bit numbers: a bit for a blank, one for each word, and a last 0 for all others."""
    flags = np.zeros((members.max() + 2) // 64 * 64 + 64, bool)
    flags[0], flags[members + 1] = blank, True
    return np.packbits(flags, bitorder="little").tobytes()


@inner_kernel
def add_trees(matrix: Any, packed: Any) -> Any:
    """Each row's sum. All three routes add the same float32 leaves in the same order."""
    twigs, leaves, count, tests, cuts, words = packed
    sums = np.empty(len(matrix))
    if len(matrix) < _FEW_ROWS:
        bins, at = np.zeros((len(tests) + 1, 1), np.uint8), np.empty(count, np.uint32)
        for row in range(len(matrix)):
            _read(matrix, row, 1, tests, cuts, words, at, bins)
            sums[row] = _walk_one_row(twigs, bins, at)
        return sums
    # A vector that straddles two cache lines takes twice as long to load.
    cells = np.zeros((_GROUP + len(tests) + 2) * ROWS, np.uint8)
    skip = 64 - np.intp(cells.ctypes.data) % 64
    lines = cells[skip : skip + len(cells) - ROWS].reshape((-1, ROWS))
    names, bins = lines[:_GROUP], lines[_GROUP:]
    at, totals = np.empty(ROWS, np.uint32), np.empty(ROWS, np.float32)
    for start in range(0, len(matrix), ROWS):
        rows = min(ROWS, len(matrix) - start)
        _read(matrix, start, rows, tests, cuts, words, at, bins)
        totals[:] = 0.0
        if len(leaves):
            ahead = np.intp(matrix.ctypes.data) + (start + ROWS) * matrix.strides[0]
            _sweep_rows(twigs, leaves, count, bins, rows, names, totals, ahead, matrix.strides[0])
        else:
            _walk_rows(twigs, count, bins, rows, at, totals)
        for row in range(rows):
            sums[start + row] = totals[row]
    return sums


@njit(inline="always")
def _read(
    matrix: Any, start: int, rows: int, tests: Any, cuts: Any, words: Any, places: Any, bins: Any
) -> None:
    """A column of words can have thousands of sets, so its `places` in them are found only once."""
    placed, one = -1, np.uint64(1)
    for test in range(len(tests)):
        feature, blank, first, size = tests[test, 0], tests[test, 1], tests[test, 2], tests[test, 3]
        if size and feature != placed:
            placed = int(feature)
            for row in range(rows):
                code = np.float32(matrix[np.uintp(start + row), feature])
                places[row] = 0 if np.isnan(code) else 1 + int(code if 0 <= code < 2**24 else 2**24)
        if size == 1:
            bits = words[first]
            for row in range(rows):
                bins[test, row] = bits >> np.uint64(min(places[row], np.uint32(63))) & one
        for row in range(rows if size > 1 else 0):
            place = np.uint64(min(places[row], 64 * size - 1))
            bits = words[first + (place >> np.uint64(6))]
            bins[test, row] = bits >> (place & np.uint64(63)) & one
        for row in range(0 if size else rows):
            value = np.float32(matrix[np.uintp(start + row), feature])
            below = 16 * count_reached(cuts, test * _CUTS, value)
            below += count_reached(cuts, test * _CUTS + 16 + below, value)
            bins[test, row] = blank if np.isnan(value) else below


@njit(inline="always")
def _sweep_rows(
    twigs: Any,
    leaves: Any,
    count: int,
    bins: Any,
    rows: int,
    names: Any,
    totals: Any,
    ahead: int,
    stride: int,
) -> None:
    """Sweeps leave memory idle, so they also fetch the next rows, which start at `ahead`."""
    below, lines = count, min(4, 1 + ROWS * stride // 64 // len(twigs))
    for first in range(0, count, _GROUP):
        for member in range(min(_GROUP, count - first)):
            top = first + member
            names[member] = np.uint8(twigs[top, NAME])
            sweep(twigs, top, bins, names, member)
            for _ in range(twigs[top, _TWIGS_BELOW]):
                sweep(twigs, below, bins, names, member)
                for line in range(lines):
                    prefetch(ahead + 64 * line)
                below, ahead = below + 1, ahead + 64 * lines
        for row in range(rows):
            total = totals[row]
            for member in range(_GROUP):
                total += leaves[np.uintp(first + member), names[member, row]]
            totals[row] = total


@njit(inline="always")
def _walk_one_row(twigs: Any, bins: Any, at: Any) -> Any:
    """The trees take each step together, so the processor overlaps their waits for memory."""
    furthest = np.uint32(0)
    for tree in range(len(at)):
        at[tree] = _step(twigs, tree, bins, 0)
        furthest = max(furthest, at[tree])
    while furthest >= _TWIG:
        furthest = np.uint32(0)
        for tree in range(len(at)):
            at[tree] = _go_on(twigs, at[tree], bins, 0)
            furthest = max(furthest, at[tree])
    total = np.float32(0)
    for tree in range(len(at)):
        total += np.uint32(at[tree]).view(np.float32)
    return total


@njit(inline="always")
def _walk_rows(twigs: Any, count: int, bins: Any, rows: int, at: Any, totals: Any) -> None:
    for tree in range(count):
        at[:] = furthest = np.uint32(_TWIG + tree)
        while furthest >= _TWIG:
            furthest = np.uint32(0)
            for row in range(rows):
                at[row] = _go_on(twigs, at[row], bins, row)
                furthest = max(furthest, at[row])
        for row in range(rows):
            totals[row] += np.uint32(at[row]).view(np.float32)


@inner_kernel
def _go_on(twigs: Any, at: Any, bins: Any, row: Any) -> Any:
    """One more step, unless the row is at a leaf already. Taking it anyway saves a branch."""
    end = _step(twigs, np.uint32(max(at, _TWIG) - _TWIG), bins, row)
    return end if at >= _TWIG else at


@inner_kernel
def _step(twigs: Any, twig: Any, bins: Any, row: Any) -> Any:
    split = 0
    for _ in range(3):
        test, cut = twigs[twig, np.uintp(TEST + split)], twigs[twig, np.uintp(CUT + split)]
        split = 2 * split + 1 + (bins[test, row] > np.uint8(cut))
    return twigs[twig, np.uintp(_END - 7 + split)]
