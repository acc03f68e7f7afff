"""Classification trees, each of which casts one vote for a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.jit import compiled
from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray, IntArray

_LANES = 256
_NODES_PER_STEP = 24
"""A sweep passes about this many nodes in the time that a walk takes for one step."""


@dataclass(frozen=True)
class VotingTrees:
    """Nodes of all trees, side by side.

    A node leads to `child`, or to `child + 1` when its column is above its threshold. A leaf is
    its own child and has an infinite threshold, so every row can take the same number of steps.
    A tree's nodes lie together, each after its parent.
    """

    roots: IntArray
    depths: IntArray
    column: IntArray
    threshold: FloatArray
    child: IntArray
    vote: IntArray

    def __call__(self, dense: Any, classes: int) -> Any:
        """Each class's share of the votes on each float32 row, on the device that `dense` has."""
        if isinstance(dense, np.ndarray):
            votes = _count_votes(np.ascontiguousarray(dense.T), classes, *vars(self).values())
            return votes / np.float32(len(self.roots))
        xp = array_namespace(dense)
        roots, column, child, vote = (
            xp.asarray(array, dtype=xp.int64, device=device(dense))
            for array in (self.roots, self.column, self.child, self.vote)
        )
        threshold = xp.asarray(self.threshold, device=device(dense))
        nodes = xp.broadcast_to(roots, (len(dense), len(roots)))
        for _ in range(self.depths.max()):
            above = xp.take_along_axis(dense, column[nodes], axis=1) > threshold[nodes]
            nodes = child[nodes] + above
        cast = vote[nodes]
        shares = [xp.mean(xp.astype(cast == code, dense.dtype), axis=1) for code in range(classes)]
        return xp.stack(shares, axis=1)

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int, classes: int) -> Self:
        typed: dict[str, Array] = {
            name: array.astype(np.float32 if name == "threshold" else np.uint32)
            for name, array in arrays.items()
        }
        trees = cls(**typed)
        count, nodes = len(trees.roots), len(trees.child)
        shapes = [array.shape for array in vars(trees).values()]
        require(count > 0 and shapes == [(count,)] * 2 + [(nodes,)] * 4, "its trees are damaged")
        furthest = trees.child.astype(np.int64) + (trees.threshold < np.inf)
        inside = max(trees.roots.max(), trees.depths.max(), furthest.max()) < nodes
        known = trees.column.max() < width and trees.vote.max() < classes
        require(inside and known, "its trees are damaged")
        return trees


@compiled
def _count_votes(
    columns: FloatArray,
    classes: int,
    roots: IntArray,
    depths: IntArray,
    column: IntArray,
    threshold: FloatArray,
    child: IntArray,
    vote: IntArray,
) -> FloatArray:
    """Many rows go down a tree together, without a branch.

    A small tree is swept: every row meets every node, which looks nothing up row by row and so
    takes vector instructions. In a large one each row walks, and the rows' loads overlap.
    """
    width, rows = columns.shape
    votes = np.zeros((rows, classes), dtype=np.float32)
    block, nodes = np.empty((width, min(rows, _LANES)), np.float32), np.empty(_LANES, np.uint32)
    for start in range(0, rows, _LANES):
        lanes = min(_LANES, rows - start)
        for each in range(width):
            values = columns[each, start:]
            for lane in range(lanes):
                block[each, lane] = values[lane]
        for tree, root in enumerate(roots):
            nodes[:lanes] = root
            end = roots[tree + 1] if tree + 1 < len(roots) else len(child)
            if (end - root) * _LANES < _NODES_PER_STEP * lanes * depths[tree]:
                for node in range(root, end):
                    own, left, cut, tested = (
                        np.uint32(node),
                        child[node],
                        threshold[node],
                        column[node],
                    )
                    for lane in range(lanes if left != own else 0):
                        below = np.uint32(left + (block[tested, lane] > cut))
                        nodes[lane] = below if nodes[lane] == own else nodes[lane]
            else:
                for _ in range(depths[tree]):
                    for lane in range(lanes):
                        at = nodes[lane]
                        nodes[lane] = child[at] + (block[column[at], lane] > threshold[at])
            counted = votes[start:]
            for lane in range(lanes):
                counted[lane, vote[nodes[lane]]] += 1.0
    return votes
