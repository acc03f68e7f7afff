"""Whether a rule is more than chance: Fisher's exact test, allowing for replicates and search."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hotwash.analyses.mining.items import Items
from hotwash.learning.design_effect import Replicates
from hotwash.learning.packing import unpack
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

Counts = tuple[IntArray, IntArray, IntArray, IntArray | int]
"""The rows with both sides, with the one, with the other, and in all."""
Sides = tuple[IntArray, IntArray]
"""The items on each side, one rule to a row."""

_TAILWARD = np.array([1, -1, -1, 1])[:, None, None]


class RuleTest:
    def __init__(self, items: Items, groups: IntArray | None, crossed: Sequence[str] = ()) -> None:
        """`crossed` names the factors of a design that ran their every combination.

        Its scenarios are then no sample, and a factor's effect stands against run-to-run noise.
        """
        self.items, self._crossed = items, crossed
        self._replicates = None if groups is None else Replicates(groups)

    def p_values(self, table: Counts, sides: Sides, tests: FloatArray) -> FloatArray:
        """Bonferroni-corrected p-values that two sets of items occur together by chance."""
        cells = self._cells(table, sides)
        return np.minimum(1.0, tests * fisher(cells, self._log_factorials, 1 / tests))

    def passes(self, table: Counts, sides: Sides, level: float) -> BoolArray:
        """Whether each p-value is at most `level`."""
        return fisher_passes(self._cells(table, sides), self._log_factorials, level)

    def _cells(self, table: Counts, sides: Sides) -> IntArray:
        """The 2 x 2 tables, shrunk to the independent runs that their rows are worth."""
        both, one, other, rows = table
        cells = np.array([both, one - both, other - both, rows - one - other + both])
        if self._replicates is None:
            return cells
        likeness = [self._likeness[side].max(axis=1) for side in sides]
        effect = self._replicates.design_effect(likeness[0] * likeness[1])
        return np.rint(cells / effect).astype(np.int64)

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
        likeness = np.array([*map(self._replicates.likeness, flags)])
        likeness[np.isin(self.items.names, self._crossed)[self.items.columns]] = 0
        # The last is for the -1 that pads a short side.
        return np.append(likeness, 0.0)

    @cached_property
    def _log_factorials(self) -> FloatArray:
        # Rounding each of four cells can add two rows.
        return log_factorials(self.items.rows + 2)


def log_factorials(most: int) -> FloatArray:
    return np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, most + 1)))])


def fisher(cells: IntArray, logs: FloatArray, ceiling: float | FloatArray = 1) -> FloatArray:
    """One-sided p-values of 2 x 2 tables. Those plainly beyond `ceiling` are given as 1.

    The tail is summed from its first term by the ratio of successive terms, for all tables at once.
    """
    first = np.exp(_log_first_term(cells, logs))
    live = np.flatnonzero((cells[0] * cells[3] > cells[1] * cells[2]) & (first <= ceiling))
    p_values = np.ones(len(first))
    p_values[live] = term = first[live]
    cells, steps = cells[:, live, None], np.arange(16.0)
    while len(live):
        a, b, c, d = cells
        ratios = (b - steps) * (c - steps) / ((a + 1 + steps) * (d + 1 + steps))
        shares = np.cumprod(ratios, axis=1)
        p_values[live] += term * shares.sum(axis=1)
        term = term * shares[:, -1]
        going = term > 1e-9 * p_values[live]
        live, term, cells = live[going], term[going], cells[:, going] + len(steps) * _TAILWARD
    return p_values


def fisher_passes(cells: IntArray, logs: FloatArray, level: float) -> BoolArray:
    """Whether each p-value is at most `level`. Bounds settle nearly all without their sums."""
    room = np.log(level) - _log_first_term(cells, logs)
    along, across = cells[0] * cells[3], cells[1] * cells[2]
    passes = (along > across) & (room >= 0)
    # The terms fall faster than a geometric series with the ratio across / along.
    unsure = np.flatnonzero(passes & (along > (1 + room) * (along - across)))
    if len(unsure):
        passes[unsure] = fisher(cells[:, unsure], logs) <= level
    return passes


def _log_first_term(cells: IntArray, logs: FloatArray) -> FloatArray:
    """The chance of exactly each table, given its margins."""
    a, b, c, d = cells
    one, rest = a + b, c + d
    total = logs.take(one)
    for margin in (rest, a + c, b + d):
        total += logs.take(margin)
    for cell in (one + rest, a, b, c, d):
        total -= logs.take(cell)
    return total
