"""The fewest indicators that explain all the others, from their correlations alone.

Every indicator has a variance of 1, so a regression's residual variance is 1 − R².
"""

from typing import NamedTuple

import numpy as np

from hotwash.analyses.reduction.indicators import RIDGE, ridged
from hotwash.progress import Progress
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

EXACT = 1e-8
"""A residual variance this small is rounding, or the trace of `RIDGE`."""
_Z_99 = 2.33
"""The 99th percentile of the standard normal distribution."""

# These bound the time of the search for a smaller set. Whatever they are, the promise holds.
_MAX_SWAPS = 12
"""The swaps that may follow one forced drop."""
_MAX_ENTERING = 24
"""The dropped indicators that one swap considers taking back."""
_MAX_SWAP_PAIRS = 2000
"""The pairs whose effect on every dropped indicator is worked out."""
_MIN_SWAP_PROGRESS = 0.01
"""A swap that removes less than this share of the excess ends the attempt."""


class SweptMatrix:
    """Every dropped indicator's regression on the kept ones, by the sweep operator.

                      kept k                               dropped d
        kept k        (k, k): minus k's inflation factor   (k, d): k's coefficient for d
        dropped d     symmetric                            (d, d): d's residual variance

    Moving one indicator between the two sides is a rank-one update, where a loop of regressions
    would start afresh.

    Args:
        matrix: A correlation matrix, already swept on the kept indicators.
        kept: Whether each indicator is kept.
    """

    def __init__(self, matrix: FloatArray, kept: BoolArray) -> None:
        self.matrix = matrix
        self.kept = kept

    @classmethod
    def of(cls, correlations: FloatArray, kept: BoolArray) -> "SweptMatrix":
        """`correlations`, swept on all of `kept` at once."""
        matrix = ridged(correlations)
        dropped = ~kept
        among_kept = matrix[np.ix_(kept, kept)]
        cross = matrix[np.ix_(kept, dropped)]
        coefficients = np.linalg.solve(among_kept, cross)
        matrix[np.ix_(dropped, dropped)] -= cross.T @ coefficients
        matrix[np.ix_(kept, dropped)] = coefficients
        matrix[np.ix_(dropped, kept)] = coefficients.T
        matrix[np.ix_(kept, kept)] = -np.linalg.inv(among_kept)
        return cls(matrix, kept.copy())

    def copy(self) -> "SweptMatrix":
        """A copy that can be swept on its own."""
        return SweptMatrix(self.matrix.copy(), self.kept.copy())

    def sweep(self, indicator: int) -> None:
        """Drop `indicator` if it is kept, or keep it if it is dropped."""
        column = self.matrix[indicator].copy()
        pivot = column[indicator]
        scaled = column / pivot
        self.matrix -= column[:, None] * scaled
        signed = -scaled if self.kept[indicator] else scaled
        self.matrix[indicator] = signed
        self.matrix[:, indicator] = signed
        self.matrix[indicator, indicator] = -1 / pivot
        self.kept[indicator] = not self.kept[indicator]

    def residuals(self) -> FloatArray:
        """The residual variance of each dropped indicator."""
        return self.matrix.diagonal()[~self.kept]

    def residuals_without(self, indicators: IntArray) -> FloatArray:
        """A row for each of the kept `indicators`: `residuals` if it were dropped, then its own."""
        own = -1 / self.matrix[indicators, indicators][:, None]
        others = self.matrix[indicators][:, ~self.kept] ** 2 * own + self.residuals()
        return np.concatenate([others, own], axis=1)


def residual_variances(correlations: FloatArray, kept: BoolArray) -> FloatArray:
    """The share of each indicator in `correlations` that `kept` leave unexplained. Theirs is 0."""
    matrix = ridged(correlations)
    cross = matrix[np.ix_(kept, ~kept)]
    explained = (cross * np.linalg.solve(matrix[np.ix_(kept, kept)], cross)).sum(axis=0)
    variances = np.zeros(len(kept))
    variances[~kept] = matrix.diagonal()[~kept] - explained
    return variances


def residual_allowances(threshold: float, rows: int, max_terms: int) -> FloatArray:
    """The residual variance that a regression may leave, for each number of terms from 0.

    Every term raises R² by chance, so the adjusted R² must reach the threshold too. It may fall
    short only with rows enough to be 99% sure that less than twice the share is truly unexplained.

    Args:
        threshold: The promised R².
        rows: The number of rows.
        max_terms: The most terms that a regression may have.
    """
    degrees_of_freedom = rows - 1 - np.arange(max_terms + 1)
    # The standard error of the log of a ratio of two variances.
    standard_error = np.sqrt(2 / degrees_of_freedom + 2 / rows)
    leeway = np.maximum(1, 2 * np.exp(-_Z_99 * standard_error))
    share = np.minimum(1, degrees_of_freedom / (rows - 1) * leeway)
    return np.maximum(EXACT, (1 - threshold) * share)


class _Swap(NamedTuple):
    excess: float
    """The residual variance beyond the allowance that remains after it."""
    entering: int
    leaving: int


class BackwardElimination:
    """Drops indicators one at a time, and then swaps kept with dropped ones to drop more.

    Args:
        correlations: The indicators' correlation matrix.
        allowances: The residual variance that a drop may have, by the number of kept indicators.
    """

    def __init__(self, correlations: FloatArray, allowances: FloatArray) -> None:
        self.correlations = correlations
        self.allowances = allowances

    def choose(
        self, protected: BoolArray, priorities: IntArray, costs: FloatArray, progress: Progress
    ) -> BoolArray:
        """Whether to keep each indicator.

        Args:
            protected: Those that must be kept.
            priorities: Those of the highest are tried first.
            costs: What each costs. No swap makes the kept set dearer.
            progress: Told how far the search has come.
        """
        swept = SweptMatrix.of(self.correlations, np.ones(len(protected), dtype=np.bool_))
        swept = self._eliminate(swept, protected, priorities, progress)
        fewest = self._fewest_possible()
        while swept.kept.sum() > fewest and (swept.kept & ~protected).any():
            progress(1, "Looking for a smaller set")
            smaller = self._shrink(swept, protected, costs)
            if smaller is None:
                break
            swept = self._eliminate(smaller, protected, priorities, progress)
        return swept.kept

    def _eliminate(
        self, swept: SweptMatrix, protected: BoolArray, priorities: IntArray, progress: Progress
    ) -> SweptMatrix:
        """Drop the best explained, so long as every earlier drop stays explained."""
        size = max(1, len(protected))
        # Of two copies, the later name goes.
        tie_breaker = 1 + 1e-2 * np.arange(len(protected)) / size
        lost_precision = False
        while True:
            kept_count = int(np.count_nonzero(swept.kept))
            if kept_count % 16 == 0:
                progress(1 - kept_count / size, "Dropping explained indicators")
            allowance = self.allowances[kept_count - 1]
            inflation = -swept.matrix.diagonal()
            droppable = swept.kept & ~protected
            # Sweeps that undo an exact relation cost most of the digits, so start afresh after.
            if lost_precision and not (inflation[droppable] > 1 / EXACT).any():
                swept = SweptMatrix.of(self.correlations, swept.kept)
                lost_precision = False
                continue
            candidates = np.flatnonzero(droppable & (inflation * allowance >= 1))
            order = np.lexsort(((inflation * tie_breaker)[candidates], priorities[candidates]))
            for candidate in candidates[order[::-1]]:
                if swept.residuals_without(candidate[None]).max() <= allowance:
                    lost_precision |= bool(inflation[candidate] > 1 / EXACT)
                    swept.sweep(candidate)
                    break
            else:
                return swept

    def _fewest_possible(self) -> int:
        """No k indicators leave less unexplained than the first k principal components do."""
        unexplained = np.cumsum(np.linalg.eigvalsh(self.correlations))
        dropped = np.arange(1, len(unexplained) + 1)
        return max(1, int((unexplained > dropped * self.allowances[0]).sum()))

    def _shrink(
        self, swept: SweptMatrix, protected: BoolArray, costs: FloatArray
    ) -> SweptMatrix | None:
        """Drop one more by force, then swap until all are explained again, or give up."""
        swept = swept.copy()
        budget = costs[swept.kept].sum()
        allowance = self.allowances[swept.kept.sum() - 1]
        droppable = np.flatnonzero(swept.kept & ~protected)
        excesses = _excess(swept.residuals_without(droppable), allowance)
        swept.sweep(droppable[excesses.argmin()])
        excess = float(excesses.min())
        for _ in range(_MAX_SWAPS):
            spare_budget = float(budget - costs[swept.kept].sum())
            swap = _best_swap(swept, protected, costs, spare_budget, allowance)
            if swap is None or swap.excess > (1 - _MIN_SWAP_PROGRESS) * excess:
                return None
            swept.sweep(swap.entering)
            swept.sweep(swap.leaving)
            excess = swap.excess
            if excess == 0:
                return swept
        return None


def _excess(residuals: FloatArray, allowance: float) -> FloatArray:
    return np.maximum(residuals - allowance, 0).sum(axis=-1)


def _best_swap(
    swept: SweptMatrix,
    protected: BoolArray,
    costs: FloatArray,
    spare_budget: float,
    allowance: float,
) -> _Swap | None:
    """The swap that leaves the least excess. It works out two sweeps without making them."""
    matrix = swept.matrix
    dropped = np.flatnonzero(~swept.kept)
    droppable = np.flatnonzero(swept.kept & ~protected)
    residuals = swept.residuals()
    # Positions in `dropped`. One that is explained exactly would add nothing, and be a zero pivot.
    entering = np.flatnonzero(residuals > 100 * RIDGE)
    if not len(entering) or not len(droppable):
        return None

    # The first sweep: each dropped indicator's slope on the one that enters, and its residual.
    slopes = matrix[dropped[entering]][:, dropped] / residuals[entering, None]
    after_entry = residuals - slopes**2 * residuals[entering, None]
    best = np.argsort(_excess(after_entry, allowance), kind="stable")[:_MAX_ENTERING]
    entering = entering[best]
    slopes = slopes[best]
    after_entry = after_entry[best]

    # The second sweep. Only a leaver that would itself stay nearly explained is worked out in full.
    coefficients = matrix[droppable][:, dropped]
    for_entering = coefficients[:, entering]
    inflation = for_entering**2 / residuals[entering] - matrix[droppable, droppable][:, None]
    leaver_residuals = 1 / inflation
    affordable = costs[dropped[entering]] - costs[droppable, None] <= spare_budget
    leaves, enters = np.nonzero((leaver_residuals < 4 * allowance) & affordable)
    if not len(leaves):
        return None
    likeliest = np.argsort(leaver_residuals[leaves, enters], kind="stable")[:_MAX_SWAP_PAIRS]
    leaves = leaves[likeliest]
    enters = enters[likeliest]
    # In place, because this array of (pairs, dropped) is the largest.
    after_swap = coefficients[leaves]
    after_swap -= for_entering[leaves, enters, None] * slopes[enters]
    after_swap *= after_swap
    after_swap *= leaver_residuals[leaves, enters, None]
    after_swap += after_entry[enters]
    # The leaver takes the place of the one that enters.
    after_swap[np.arange(len(after_swap)), entering[enters]] = leaver_residuals[leaves, enters]
    excesses = _excess(after_swap, allowance)
    pair = excesses.argmin()
    return _Swap(
        excess=float(excesses[pair]),
        entering=int(dropped[entering[enters[pair]]]),
        leaving=int(droppable[leaves[pair]]),
    )
