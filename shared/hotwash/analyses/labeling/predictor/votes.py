"""Classification trees, each of which casts one vote for a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.jit import compiled
from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray, IntArray

# How many rows go down a tree together. A column of them is 1 KB, so a block stays in the cache.
_LANES = 256
# A sweep passes about this many nodes in the time that a walk takes for one step.
_NODES_PER_STEP = 24


@dataclass(frozen=True)
class VotingTrees:
    """Nodes of all trees, side by side.

    A node leads to `child`, or to `child + 1` when its column is above its threshold. A leaf is
    its own child and has an infinite threshold, so every row can take the same number of steps.
    A tree's nodes lie together, each after its parent.
    """

    roots: IntArray
    """Each tree's first node."""
    depths: IntArray
    """How many steps reach each tree's deepest leaf."""
    column: IntArray
    """The encoded column that each node tests."""
    threshold: FloatArray
    child: IntArray
    vote: IntArray
    """The class that each node votes for, if it is a leaf."""

    def __call__(self, dense: Any, classes: int) -> Any:
        """Each class's share of the votes on each row.

        Args:
            dense: Encoded rows in single precision. The result is on the same device.
            classes: How many classes there are.
        """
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
        """The trees in a file's `arrays`, which may read `width` columns and name `classes`."""
        typed: dict[str, Array] = {
            name: array.astype(np.float32 if name == "threshold" else np.uint32)
            for name, array in arrays.items()
        }
        trees = cls(**typed)
        count = len(trees.roots)
        nodes = len(trees.child)
        shapes = [array.shape for array in vars(trees).values()]
        require(count > 0 and shapes == [(count,)] * 2 + [(nodes,)] * 4, "its trees are damaged")
        # The kernel checks no bounds, so no index may lead outside its array.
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

    `block` holds `_LANES` rows column by column, and `nodes` holds the node that each has reached.
    """
    width, rows = columns.shape
    votes = np.zeros((rows, classes), dtype=np.float32)
    block = np.empty((width, min(rows, _LANES)), np.float32)
    nodes = np.empty(_LANES, np.uint32)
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
                    here = np.uint32(node)
                    left = child[node]
                    cut = threshold[node]
                    tested = column[node]
                    for lane in range(lanes if left != here else 0):
                        next_node = np.uint32(left + (block[tested, lane] > cut))
                        nodes[lane] = next_node if nodes[lane] == here else nodes[lane]
            else:
                for _ in range(depths[tree]):
                    for lane in range(lanes):
                        at = nodes[lane]
                        nodes[lane] = child[at] + (block[column[at], lane] > threshold[at])
            counted = votes[start:]
            for lane in range(lanes):
                counted[lane, vote[nodes[lane]]] += 1.0
    return votes
