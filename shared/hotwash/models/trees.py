"""A sum of decision trees in flat arrays, and the kernel that serves it.

Values are compared and summed as float32, in the trees' order. That is what XGBoost does, so the
scores are equal to its own, and no row's score depends on the rows beside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import njit

from hotwash.models.kernels import Bound
from hotwash.models.model import require
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray

MOST_WORDS = 1 << 16
_DAMAGED = "its trees are damaged"
_BLOCK, _LANES, _FEW_ROWS, _MOST_CELLS = 256, 64, 12, 1 << 18

# A node sends a row to `child`, or to the node after it if its test's value is at least `value`.
# A leaf is its own child, and reads test 0, which is always NaN. So no step needs a branch.
_NODE = np.dtype([("test", "u4"), ("value", "f4"), ("child", "u4"), ("next_sweep", "u4")])
_TREE = np.dtype([("root", "u4"), ("depth", "u4"), ("sweeps", "u4"), ("base", "f4")])
_TEST = np.dtype([("feature", "u4"), ("blank", "f4"), ("start", "u4"), ("words", "i4")])


@dataclass(frozen=True, eq=False)
class Trees:
    """Call it on a matrix for each row's sum. Most arrays have one entry for each node."""

    base: FloatArray
    """One number, which every sum starts from."""
    roots: IntArray
    left: IntArray
    """-1 at a leaf."""
    right: IntArray
    feature: IntArray
    value: FloatArray
    """A leaf's value, or the least number that goes right."""
    blank_right: BoolArray
    word_counts: IntArray
    """How many of `words` a split on a category takes. Any other node has 0."""
    words: IntArray
    """The word codes that go right, node after node. Every other code goes left."""

    def __call__(self, matrix: FloatArray) -> FloatArray:
        return self.bound(matrix)

    def __len__(self) -> int:
        return len(self.roots)

    def __getstate__(self) -> dict[str, Array]:
        return self.arrays()

    @cached_property
    def bound(self) -> Bound:
        return Bound(_sums, self.feature[self.left >= 0].max(initial=-1) + 1, self.packed)

    @cached_property
    def packed(self) -> tuple[Array, ...]:
        """The arrays that `add_trees` takes."""
        return _pack(self)

    def scaled(self, factor: float) -> Self:
        value = np.where(self.left < 0, self.value * factor, self.value)
        return replace(self, base=self.base * factor, value=value.astype(np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Trees"], base: float = 0.0) -> Self:
        """The sum of `base` and any number of ensembles."""
        starts = np.cumsum([0, *(len(part.left) for part in parts)])

        def join(name: str, dtype: type) -> Array:
            arrays = [getattr(part, name) for part in parts]
            if name in ("roots", "left", "right"):
                arrays = [np.where(a < 0, a, a + s) for a, s in zip(arrays, starts, strict=False)]
            return np.concatenate([[], *arrays]).astype(dtype)

        arrays = {name: join(name, dtype) for name, dtype in _DTYPES.items()}
        return cls(**arrays | {"base": np.array([base + arrays["base"].sum()], np.float32)})

    def arrays(self) -> dict[str, Array]:
        return {f.name: getattr(self, f.name).astype(_DTYPES[f.name]) for f in fields(self)}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        """Rebuild the trees of a matrix that has `width` columns."""
        require(all(array.ndim == 1 for array in arrays.values()), _DAMAGED)
        trees = cls(**{name: arrays[name].astype(dtype) for name, dtype in _DTYPES.items()})
        count, inner = len(trees.left), trees.left >= 0
        by_node = (trees.right, trees.feature, trees.value, trees.blank_right, trees.word_counts)
        require(len(trees.base) == 1 and all(len(a) == count for a in by_node), _DAMAGED)
        limits = (
            (np.concatenate([trees.roots, trees.left[inner], trees.right[inner]]), count),
            (trees.feature[inner], width),
            (trees.word_counts, MOST_WORDS),
            (trees.words, MOST_WORDS),
        )
        require(all(((a >= 0) & (a < limit)).all() for a, limit in limits), _DAMAGED)
        # With one parent at most for each node, no walk from a root can loop.
        require(np.bincount(limits[0][0]).max(initial=0) <= 1, _DAMAGED)
        require(trees.word_counts.sum() == len(trees.words), _DAMAGED)
        require(np.isfinite(np.append(trees.value[~inner], trees.base)).all(), _DAMAGED)
        return trees


_DTYPES: dict[str, type] = {
    "base": np.float32,
    "roots": np.int32,
    "left": np.int32,
    "right": np.int32,
    "feature": np.int32,
    "value": np.float32,
    "blank_right": np.bool_,
    "word_counts": np.int32,
    "words": np.int32,
}


def _pack(trees: Trees) -> tuple[Array, ...]:
    """Lay each tree out level by level, so that siblings are neighbours."""
    levels, owners = [trees.roots], [np.arange(len(trees))]
    while (inner := trees.left[levels[-1]] >= 0).any():
        parents = levels[-1][inner]
        levels.append(np.column_stack([trees.left[parents], trees.right[parents]]).ravel())
        owners.append(np.repeat(owners[-1][inner], 2))
    by_tree = np.argsort(np.concatenate(owners), kind="stable")
    order, owner = np.concatenate(levels)[by_tree], np.concatenate(owners)[by_tree]
    depth = np.repeat(np.arange(len(levels)), [len(level) for level in levels])[by_tree]
    place = np.zeros(len(trees.left), dtype=np.uint32)
    place[order] = np.arange(len(order))
    inner = trees.left[order] >= 0

    # A sweep reads the neighbour of a leaf's neighbour without using it, hence the spare nodes.
    nodes = np.zeros(len(order) + 4, _NODE)
    used = nodes[: len(order)]
    used["child"] = np.where(inner, place[trees.left[order]], place[order])
    used["value"] = np.where(inner & (trees.word_counts[order] > 0), 0.5, trees.value[order])
    tests, sets, used["test"][inner] = _tests(trees, order[inner])
    sweeps = np.flatnonzero(inner & (depth % 3 == 0))
    used["next_sweep"][sweeps[:-1]] = sweeps[1:]

    # The last entry holds the base, which saves the kernel an argument.
    heads = np.zeros(len(trees) + 1, _TREE)
    heads["root"][:-1], heads["base"] = place[trees.roots], trees.base[0]
    np.maximum.at(heads["depth"], owner, depth.astype(np.uint32))
    heads["sweeps"] = np.bincount(owner[sweeps], minlength=len(heads))
    return nodes, heads, tests, sets


def _tests(trees: Trees, splits: IntArray) -> tuple[Array, Array, IntArray]:
    """The distinct ways in which `splits` read a row, their sets of words, and each split's way."""
    sets: dict[bytes, int] = {b"": 0}
    ends, set_of = np.cumsum(trees.word_counts), np.zeros(len(trees.left), dtype=np.int64)
    for node in np.flatnonzero(trees.word_counts):
        members = np.bincount(trees.words[ends[node] - trees.word_counts[node] : ends[node]]) > 0
        set_of[node] = sets.setdefault(members.tobytes(), len(sets))
    keys = (set_of << 32 | trees.feature.astype(np.int64) << 1 | trees.blank_right)[splits]
    keys, ways = np.unique(keys, return_inverse=True)
    sizes = np.array([len(members) for members in sets])
    tests = np.zeros(len(keys) + 1, _TEST)
    tests["feature"][1:] = (keys & 0xFFFFFFFF) >> 1
    tests["blank"][1:] = np.where(keys & 1, np.inf, np.nan)
    tests["start"][1:] = (np.cumsum(sizes) - sizes)[keys >> 32]
    tests["words"][1:] = sizes[keys >> 32]
    return tests, np.frombuffer(b"".join(sets), np.uint8).copy(), ways + 1


@njit(cache=True, nogil=True)
def _sums(matrix: Any, packed: Any) -> Any:
    sums = np.empty(len(matrix))
    add_trees(matrix, packed, sums)
    return sums


@njit(cache=True, nogil=True)
def add_trees(matrix: Any, packed: Any, sums: Any) -> None:
    """Write each row's sum into `sums`, a block of rows at a time so that it stays in cache."""
    nodes, heads, tests, sets = packed
    if len(matrix) < _FEW_ROWS or len(tests) * _LANES > _MOST_CELLS:
        values = np.empty((len(tests), 1), np.float32)
        for row in range(len(matrix)):
            _read(matrix, row, 1, tests, sets, values)
            total = heads[0]["base"]
            for tree in range(len(heads) - 1):
                total += nodes[_walk(nodes, heads[tree], values, 0)]["value"]
            sums[row] = total
        return
    values = np.zeros((len(tests), _BLOCK), np.float32)
    at, totals = np.zeros(_BLOCK, np.uint32), np.empty(_BLOCK, np.float32)
    for start in range(0, len(matrix), _BLOCK):
        rows = min(_BLOCK, len(matrix) - start)
        lanes = (rows + _LANES - 1) // _LANES * _LANES
        _read(matrix, start, rows, tests, sets, values)
        totals[:] = heads[0]["base"]
        for tree in range(len(heads) - 1):
            head = heads[tree]
            if head["sweeps"] * lanes > 5 * head["depth"] * rows:
                for row in range(rows):
                    at[row] = _walk(nodes, head, values, row)
            else:
                node = head["root"]
                at[:] = node
                for _ in range(head["sweeps"]):
                    _sweep(nodes, node, values, lanes, at)
                    node = nodes[node]["next_sweep"]
            for row in range(rows):
                totals[row] += nodes[at[row]]["value"]
        for row in range(rows):
            sums[start + row] = totals[row]


@njit(inline="always")
def _read(matrix: Any, start: int, rows: int, tests: Any, sets: Any, values: Any) -> None:
    """Settle blanks and words once, so that every split is one comparison of numbers."""
    for row in range(rows):
        values[0, row] = np.nan
    for index in range(1, len(tests)):
        test = tests[index]
        feature, blank, words = test["feature"], test["blank"], test["words"]
        for row in range(rows):
            value = np.float32(matrix[np.uintp(start + row), feature])
            if np.isnan(value):
                value = blank
            elif words:
                value = np.float32(sets[test["start"] + int(value)] if 0 <= value < words else 0)
            values[index, row] = value


@njit(inline="always")
def _walk(nodes: Any, head: Any, values: Any, row: int) -> Any:
    at = head["root"]
    for _ in range(head["depth"]):
        node = nodes[at]
        at = np.uint32(node["child"] + np.uint32(values[node["test"], row] >= node["value"]))
    return at


@njit(inline="always")
def _sweep(nodes: Any, top: Any, values: Any, lanes: int, at: Any) -> None:
    """Move the rows that are at `top` down three levels.

    Making all seven comparisons for all rows is more work than a walk, but it looks nothing up
    row by row, so it compiles to vector instructions that take 8 or 16 rows each.
    """
    one = np.uint32(1)
    a = nodes[top]
    b, c = nodes[a["child"]], nodes[a["child"] + one]
    d, e = nodes[b["child"]], nodes[b["child"] + one]
    f, g = nodes[c["child"]], nodes[c["child"] + one]
    test = (a["test"], b["test"], c["test"], d["test"], e["test"], f["test"], g["test"])
    cut = (a["value"], b["value"], c["value"], d["value"], e["value"], f["value"], g["value"])
    to = (d["child"], e["child"], f["child"], g["child"])
    for row in range(lanes):
        via_d = np.uint32(to[0] + np.uint32(values[test[3], row] >= cut[3]))
        via_e = np.uint32(to[1] + np.uint32(values[test[4], row] >= cut[4]))
        via_f = np.uint32(to[2] + np.uint32(values[test[5], row] >= cut[5]))
        via_g = np.uint32(to[3] + np.uint32(values[test[6], row] >= cut[6]))
        via_b = via_e if values[test[1], row] >= cut[1] else via_d
        via_c = via_g if values[test[2], row] >= cut[2] else via_f
        via_a = via_c if values[test[0], row] >= cut[0] else via_b
        here = at[row]
        at[row] = via_a if here == top else here
