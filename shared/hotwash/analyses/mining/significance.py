"""Whether a rule is more than chance: Fisher's exact test, allowing for replicates and search.

The test is written here because every `mine` runs it, on up to millions of rules, and importing
`scipy.stats` would nearly double the command's time. A test holds it equal to SciPy's.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotwash.analyses.mining.items import Items
from hotwash.learning.design_effect import Replicates
from hotwash.learning.packing import unpack
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_TERMS_AT_ONCE = 16
"""The terms of a tail that are added in one pass. Most significant rules need only one pass."""
_TOLERANCE = 1e-9
"""A tail is summed until its terms are this share of it, far below the digits that are shown."""
_ONE_TERM_FURTHER = np.array([1, -1, -1, 1])[:, None, None]
"""How the cells a, b, c and d change from one term of the tail to the next."""


class Contingency(NamedTuple):
    """Some rules' 2 x 2 tables, given by one cell and the margins."""

    both: IntArray
    """The rows with both sides."""
    antecedent_rows: IntArray
    consequent_rows: IntArray
    rows: IntArray | int
    """All the rows that the test is among."""
    antecedents: IntArray
    """The items on the left, one rule to a row, padded with -1."""
    consequents: IntArray
    """The items on the right."""


class RuleTest:
    """Fisher's exact test of rules, on as many rows as their replicates are worth.

    Args:
        items: The items that the rules are made of.
        groups: Each row's scenario, or None if the rows are independent.
        crossed: The factors of a design that ran their every combination. Its scenarios are then
            no sample, and a factor's effect stands against run-to-run noise.
    """

    def __init__(self, items: Items, groups: IntArray | None, crossed: Sequence[str] = ()) -> None:
        self.items = items
        self._crossed = crossed
        self._replicates = None if groups is None else Replicates(groups)

    def p_values(self, tables: Contingency, tests: FloatArray) -> FloatArray:
        """The p-value of each of `tables`, with a Bonferroni correction for its `tests`."""
        uncorrected = fisher(self._cells(tables), self._log_factorials, ceiling=1 / tests)
        return np.minimum(1.0, tests * uncorrected)

    def passes(self, tables: Contingency, alpha: float) -> BoolArray:
        """Whether the uncorrected p-value of each of `tables` is at most `alpha`."""
        return fisher_passes(self._cells(tables), self._log_factorials, alpha)

    def possible_itemsets(self, length: int, without_column: int | None = None) -> float:
        """The ways to choose `length` items from different columns, none of `without_column`."""
        ways = [1.0] + [0.0] * length
        for column, size in enumerate(np.bincount(self.items.columns).tolist()):
            if column != without_column:
                for chosen in range(length, 0, -1):
                    ways[chosen] += ways[chosen - 1] * size
        return ways[length]

    def _cells(self, tables: Contingency) -> IntArray:
        """The cells a, b, c and d, divided by the design effect."""
        only_antecedent = tables.antecedent_rows - tables.both
        only_consequent = tables.consequent_rows - tables.both
        neither = tables.rows - tables.antecedent_rows - only_consequent
        cells = np.array([tables.both, only_antecedent, only_consequent, neither])
        if self._replicates is None:
            return cells
        # Replicates inflate a test of association only as far as both of its sides repeat.
        left = self._intraclass_correlations[tables.antecedents].max(axis=1)
        right = self._intraclass_correlations[tables.consequents].max(axis=1)
        return np.rint(cells / self._replicates.design_effect(left * right)).astype(np.int64)

    @cached_property
    def _intraclass_correlations(self) -> FloatArray:
        assert self._replicates is not None
        flags = (unpack(bits, self.items.rows) for bits in self.items.bits)
        correlations = np.array([*map(self._replicates.intraclass_correlation, flags)])
        correlations[self.items.in_columns(self._crossed)] = 0
        # The last is for the -1 that pads a short side.
        return np.append(correlations, 0.0)

    @cached_property
    def _log_factorials(self) -> FloatArray:
        # Rounding each of four cells can add two rows.
        return log_factorials(self.items.rows + 2)


def log_factorials(largest: int) -> FloatArray:
    """log(n!) for each n from 0 to `largest`."""
    return np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, largest + 1)))])


def fisher(cells: IntArray, logs: FloatArray, ceiling: float | FloatArray = 1) -> FloatArray:
    """One-sided p-values of 2 x 2 tables: the upper tail of the hypergeometric distribution.

    The tail is summed from its first term by the ratio of successive terms, for all tables at once.
    A table with no positive association is given 1.

    Args:
        cells: The cells a, b, c and d, of shape (4, tables).
        logs: `log_factorials`, up to the largest table's total.
        ceiling: A table whose first term is beyond this is given 1 too, without its sum.
    """
    first_terms = np.exp(_log_probability(cells, logs))
    is_positive = cells[0] * cells[3] > cells[1] * cells[2]
    pending = np.flatnonzero(is_positive & (first_terms <= ceiling))
    term = first_terms[pending]
    p_values = np.ones(len(first_terms))
    p_values[pending] = term
    cells = cells[:, pending, None]
    steps = np.arange(_TERMS_AT_ONCE, dtype=np.float64)
    while len(pending):
        a, b, c, d = cells
        ratios = (b - steps) * (c - steps) / ((a + 1 + steps) * (d + 1 + steps))
        relative_terms = np.cumprod(ratios, axis=1)
        p_values[pending] += term * relative_terms.sum(axis=1)
        term = term * relative_terms[:, -1]
        unfinished = term > _TOLERANCE * p_values[pending]
        pending = pending[unfinished]
        term = term[unfinished]
        cells = cells[:, unfinished] + _TERMS_AT_ONCE * _ONE_TERM_FURTHER
    return p_values


def fisher_passes(cells: IntArray, logs: FloatArray, alpha: float) -> BoolArray:
    """Whether `fisher(cells, logs)` is at most `alpha`. Bounds settle nearly all without a sum."""
    # The tail is at least its first term.
    log_slack = np.log(alpha) - _log_probability(cells, logs)
    concordant = cells[0] * cells[3]
    discordant = cells[1] * cells[2]
    passes = (concordant > discordant) & (log_slack >= 0)
    # It is at most a geometric series with the ratio discordant / concordant.
    unsure = np.flatnonzero(passes & (concordant > (1 + log_slack) * (concordant - discordant)))
    if len(unsure):
        passes[unsure] = fisher(cells[:, unsure], logs) <= alpha
    return passes


def _log_probability(cells: IntArray, logs: FloatArray) -> FloatArray:
    """The log of the chance of exactly each table, given its margins."""
    a, b, c, d = cells
    top = a + b
    bottom = c + d
    total = logs.take(top)
    for margin in (bottom, a + c, b + d):
        total += logs.take(margin)
    for count in (top + bottom, a, b, c, d):
        total -= logs.take(count)
    return total
