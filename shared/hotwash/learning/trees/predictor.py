"""A sum of decision trees in flat arrays.

Values are compared and summed as float32, in the trees' order. That is what XGBoost does, so the
scores are equal to its own, and no row's score depends on the rows beside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hotwash.jit import compiled
from hotwash.learning.kernels import Bound
from hotwash.learning.model import require
from hotwash.learning.trees.subtrees import MOST_NODES, add_trees, pack
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray

MOST_WORDS = 1 << 16
_DAMAGED = "its trees are damaged"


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
        width = self.feature[self.left >= 0].max(initial=-1) + 1
        return Bound(_sums, width, self.packed, single=True)

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """The arrays that `add_trees` takes."""
        return pack(self)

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
        arrays["base"] = np.array([base + arrays["base"].sum()], np.float32)
        return cls(**arrays)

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
        require(count <= MOST_NODES, f"its trees have more than {MOST_NODES:,} nodes")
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


@compiled
def _sums(matrix: Any, packed: Any) -> Any:
    return add_trees(matrix, packed)
