"""Trees that grow a few at a time, so that a caller can watch their held-out error."""

import numpy as np

from hotwash.learning.grown_trees.bins import BLANK, MOST_BINS, Bins
from hotwash.learning.grown_trees.kernel import (
    COLUMN,
    FEW_WORDS,
    MANY_WORDS,
    NODE,
    Plan,
    Work,
    grow,
)
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import Array, FloatArray, IntArray

__all__ = ["Ensemble", "Plan"]

_FEW_WORDS = 8


class Ensemble:
    """Learns `target` on the `train` rows, starting from 0, and follows the `test` rows.

    A column's sign of 1 or -1 makes the sum monotone in it. Where a split sees only a share of the
    columns, each is drawn by its weight. With more words than `most_in_sets`, a split parts one
    from the rest, as it does with few.
    """

    def __init__(
        self,
        bins: Bins,
        target: FloatArray,
        train: IntArray,
        test: IntArray,
        plan: Plan,
        seed: int = 0,
        *,
        signs: IntArray | int = 0,
        weights: FloatArray | float = 1.0,
        most_in_sets: int = MOST_BINS,
    ) -> None:
        width, rows = bins.cells.shape
        columns = np.zeros(width, COLUMN)
        columns["bins"], columns["sign"], columns["chance"] = bins.counts, signs, weights
        columns["chance"] *= max(1, plan.column_share * width) / columns["chance"].sum()
        columns["chance"] = np.minimum(columns["chance"] + 1e-9, 1)
        for column in bins.words:
            in_sets = _FEW_WORDS < bins.counts[column] - 1 <= most_in_sets
            columns["kind"][column] = MANY_WORDS if in_sets else FEW_WORDS
        # Numba compiles again for any other type, so 1 must not stand for 1.0.
        kinds = Plan.__annotations__.values()
        self._plan = Plan(*(kind(value) for kind, value in zip(kinds, plan, strict=True)))
        self._bins, self._columns, self._target = bins, columns, np.array(target, np.float64)
        self._train, self._test = train.astype(np.uint32), test.astype(np.uint32)
        self._work = Work.of(width, len(train) + len(test))
        self._random = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._grown: list[Array] = []
        self.sums = np.zeros(rows)
        """What the trees so far give each training and test row."""

    def grow(self, count: int) -> FloatArray:
        """Add `count` trees, and return the test rows' sums after each."""
        return self._grow(count, self._plan)

    def descend(self, gradients: FloatArray, hessians: FloatArray) -> None:
        """Add a tree that takes Newton's step on another loss, given for each training row."""
        scale = 2**30 / max(float(hessians.sum()), self._plan.penalty, self._plan.least_rows)
        sizes = np.maximum(np.rint(hessians * scale), 1)
        self._work.sizes[: len(sizes)] = sizes
        self._target[self._train] = self.sums[self._train] - gradients * scale / sizes
        penalty, least = self._plan.penalty * scale, int(self._plan.least_rows * scale)
        self._grow(1, self._plan._replace(penalty=float(penalty), least_rows=least))

    def _grow(self, count: int, plan: Plan) -> FloatArray:
        nodes = np.empty(count * 2 * min(2 ** min(plan.depth, 32), len(self._train)), NODE)
        trace = np.empty((count, len(self._test)))
        rows = self._bins.cells, self._columns, self._target, self._train, self._test
        filled = grow(*rows, plan, self._work, self._random, self.sums, nodes, trace)
        self._grown.append(nodes[:filled])
        return trace

    def trees(self, count: int | None = None) -> Trees:
        """The first `count` trees, or all."""
        starts = np.cumsum([0, *map(len, self._grown)])
        roots = np.flatnonzero(self._field("depth") == 0)
        roots, (end, *_) = np.split(np.append(roots, starts[-1]), [len(roots[:count])])
        left, column, cut, value, right_bins = (
            self._field(name)[:end] for name in ("left", "column", "cut", "value", "right_bins")
        )
        inner = left >= 0
        left = np.where(inner, left + np.repeat(starts[:-1], np.diff(starts))[:end], -1)
        column = np.where(inner, column, 0)
        floors = np.pad(self._bins.floors, [(0, 0), (0, 1)], constant_values=np.inf)
        value[inner] = floors[column[inner], cut[inner].clip(max=MOST_BINS)]

        owners, words = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for index, word_bins in self._bins.words.items():
            splits = np.flatnonzero(inner & (column == index))
            flags = np.unpackbits(right_bins[splits].view(np.uint8), axis=1, bitorder="little")
            # A split takes a word past the last too, so that its set is never empty.
            split, word = np.column_stack([flags[:, word_bins], np.ones(len(splits))]).nonzero()
            owners.append(splits[split])
            words.append(word)
        owner = np.concatenate(owners)
        return Trees(
            base=np.zeros(1, np.float32),
            roots=roots,
            left=left,
            right=left + inner,
            feature=column,
            value=value.astype(np.float32),
            blank_right=inner & (right_bins[:, 0] >> BLANK & 1 > 0),
            word_counts=np.bincount(owner, minlength=end),
            words=np.concatenate(words)[np.argsort(owner, kind="stable")],
        )

    def gains(self) -> FloatArray:
        """How much the splits on each column have lowered the squared error, before the rate."""
        column, gain = (self._field(name)[self._field("left") >= 0] for name in ("column", "gain"))
        return np.bincount(column, gain, len(self._columns)).astype(np.float64)

    def _field(self, name: str) -> Array:
        return np.concatenate([nodes[name] for nodes in self._grown])
