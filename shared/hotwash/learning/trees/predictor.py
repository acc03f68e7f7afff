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
from hotwash.learning.trees.layout import MOST_NODES, pack
from hotwash.learning.trees.nodes import Nodes
from hotwash.learning.trees.subtrees import add_trees
from hotwash.schemas.arrays import Array, FloatArray

MOST_WORDS = 1 << 16
"""The most categories in a column. It keeps a split's bitset to about 8 KB."""
_DAMAGED = "its trees are damaged"


@dataclass(frozen=True, eq=False)
class Trees(Nodes):
    """Call it on a matrix for each row's sum. `Nodes` explains its arrays."""

    def __call__(self, matrix: FloatArray) -> FloatArray:
        return self.bound(matrix)

    def __len__(self) -> int:
        return len(self.roots)

    def __getstate__(self) -> dict[str, Array]:
        return self.arrays()

    @cached_property
    def bound(self) -> Bound:
        """The kernel, tied to these trees."""
        width = self.feature[self.left >= 0].max(initial=-1) + 1
        return Bound(_sums, width, self.packed, single=True)

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """The arrays that `add_trees` takes."""
        return pack(self)

    def scaled(self, factor: float) -> Self:
        """Trees whose sum is `factor` times that of these."""
        value = np.where(self.left < 0, self.value * factor, self.value)
        return replace(self, base=self.base * factor, value=value.astype(np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Trees"], base: float = 0.0) -> Self:
        """Trees whose sum is `base` plus the sums of all `parts`."""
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
        """What a model file holds, and `restore` takes."""
        return {f.name: getattr(self, f.name).astype(_DTYPES[f.name]) for f in fields(self)}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        """Rebuild trees from a file's `arrays`, checked against a matrix of `width` columns."""
        require(all(array.ndim == 1 for array in arrays.values()), _DAMAGED)
        trees = cls(**{name: arrays[name].astype(dtype) for name, dtype in _DTYPES.items()})
        count = len(trees.left)
        inner = trees.left >= 0
        by_node = (trees.right, trees.feature, trees.value, trees.blank_right, trees.word_counts)
        require(len(trees.base) == 1 and all(len(a) == count for a in by_node), _DAMAGED)
        require(count <= MOST_NODES, f"its trees have more than {MOST_NODES:,} nodes")
        linked = np.concatenate([trees.roots, trees.left[inner], trees.right[inner]])
        limits = (
            (linked, count),
            (trees.feature[inner], width),
            (trees.word_counts, MOST_WORDS),
            (trees.words, MOST_WORDS),
        )
        require(all(((a >= 0) & (a < limit)).all() for a, limit in limits), _DAMAGED)
        # With one parent at most for each node, no walk from a root can loop.
        require(np.bincount(linked).max(initial=0) <= 1, _DAMAGED)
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
