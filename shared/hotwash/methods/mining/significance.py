"""Whether a rule is more than chance: Fisher's exact test, allowing for replicates and search."""

import math
from functools import cached_property

import numpy as np

from hotwash.methods.design_effect import Replicates
from hotwash.methods.mining.items import Items
from hotwash.methods.packing import unpack
from hotwash.schemas.arrays import FloatArray, IntArray


class RuleTest:
    def __init__(self, items: Items, groups: IntArray | None) -> None:
        self.items = items
        self._replicates = None if groups is None else Replicates(groups)

    def p_values(
        self,
        table: tuple[IntArray, IntArray, IntArray, IntArray],
        sides: tuple[IntArray, IntArray],
        tests: float,
    ) -> FloatArray:
        """Bonferroni-corrected p-values that two sets of items occur together by chance.

        `table` counts the rows with both sides, with the one, with the other, and in all.
        """
        both, one, other, rows = table
        cells = np.array([both, one - both, other - both, rows - one - other + both])
        if self._replicates:
            likeness = [self._likeness[side].max(axis=1) for side in sides]
            effect = self._replicates.design_effect(likeness[0] * likeness[1])
            cells = np.rint(cells / effect).astype(np.int64)
        return np.minimum(1.0, tests * fisher(cells, self._log_factorials, 1 / tests))

    def possible_itemsets(self, length: int, without_column: int | None = None) -> float:
        """The ways to choose that many items from different columns."""
        ways = [1.0] + [0.0] * length
        for column, size in enumerate(np.bincount(self.items.columns).tolist()):
            if column != without_column:
                for chosen in range(length, 0, -1):
                    ways[chosen] += ways[chosen - 1] * size
        return ways[length]

    @cached_property
    def _likeness(self) -> FloatArray:
        assert self._replicates is not None
        flags = (unpack(bits, self.items.rows) for bits in self.items.bits)
        return np.array([self._replicates.likeness(item) for item in flags])

    @cached_property
    def _log_factorials(self) -> FloatArray:
        # Rounding each of four cells can add two rows.
        return log_factorials(self.items.rows + 2)


def log_factorials(most: int) -> FloatArray:
    return np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, most + 1)))])


def fisher(cells: IntArray, logs: FloatArray, ceiling: float = 1.0) -> FloatArray:
    """One-sided p-values of 2 x 2 tables, or 1 for those that plainly exceed `ceiling`.

    The tail is summed from its first term by the ratio of successive terms, for all tables at once.
    """
    a, b, c, d = cells
    margins = logs[a + b] + logs[c + d] + logs[a + c] + logs[b + d]
    first = margins - logs[a + b + c + d] - logs[cells].sum(axis=0)
    p_values = np.ones(len(a))
    live = np.flatnonzero((a * d > b * c) & (first < math.log(ceiling)))
    a, b, c, d = cells[:, live].astype(np.float64)
    term = np.exp(first[live])
    p_values[live] = term
    while len(live):
        tail = np.zeros(len(live))
        for _ in range(8):
            a += 1
            d += 1
            term *= b * c / (a * d)
            b -= 1
            c -= 1
            tail += term
        p_values[live] += tail
        going = term > 1e-9 * p_values[live]
        live, a, b, c, d, term = (values[going] for values in (live, a, b, c, d, term))
    return p_values
