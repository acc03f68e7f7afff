"""The fewest indicators that explain all the others, from their correlations alone."""

import numpy as np

from hotwash.analyses.reduction.indicators import RIDGE, ridged
from hotwash.progress import Progress
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_SWAP_CANDIDATES = 24
_MOST_PAIRS = 2000
_MOST_SWAPS = 12
EXACT = 1e-8
"""An unexplained share this small is rounding."""


class Regressions:
    """Every dropped indicator's regression on the kept ones, in one swept correlation matrix.

    For kept k and dropped d, entry (d, d) is the share of d left unexplained, (k, d) is k's
    coefficient, and (k, k) is minus k's variance inflation factor. Moving one indicator between
    the two sides is a rank-one update, where a loop of regressions would start afresh.
    """

    def __init__(self, matrix: FloatArray, kept: BoolArray) -> None:
        self.matrix, self.kept = matrix, kept

    @classmethod
    def on(cls, correlations: FloatArray, kept: BoolArray) -> "Regressions":
        matrix = ridged(correlations)
        inside, outside = np.flatnonzero(kept)[:, None], np.flatnonzero(~kept)[:, None]
        square, cross = matrix[inside, inside.T], matrix[inside, outside.T]
        coefficients = np.linalg.solve(square, cross)
        matrix[outside, outside.T] -= cross.T @ coefficients
        matrix[inside, outside.T], matrix[outside, inside.T] = coefficients, coefficients.T
        matrix[inside, inside.T] = -np.linalg.inv(square)
        return cls(matrix, kept.copy())

    def copy(self) -> "Regressions":
        return Regressions(self.matrix.copy(), self.kept.copy())

    def move(self, indicator: int) -> None:
        """Drop a kept indicator, or keep a dropped one."""
        column, pivot = self.matrix[indicator].copy(), self.matrix[indicator, indicator]
        scaled = column / pivot
        self.matrix -= column[:, None] * scaled
        self.matrix[indicator] = self.matrix[:, indicator] = (
            -scaled if self.kept[indicator] else scaled
        )
        self.matrix[indicator, indicator] = -1 / pivot
        self.kept[indicator] ^= True

    def unexplained(self) -> FloatArray:
        return self.matrix.diagonal()[~self.kept]

    def after_dropping(self, indicators: IntArray) -> FloatArray:
        """For each of these kept ones, what dropping it leaves unexplained: of each earlier drop,
        and last of itself."""
        own = -1 / self.matrix[indicators, indicators][:, None]
        earlier = self.matrix[indicators][:, ~self.kept] ** 2 * own + self.unexplained()
        return np.concatenate([earlier, own], axis=1)


def unexplained_shares(correlations: FloatArray, kept: BoolArray) -> FloatArray:
    """The share of each dropped indicator that all the kept ones leave unexplained."""
    matrix, shares = ridged(correlations), np.zeros(len(kept))
    cross = matrix[kept][:, ~kept]
    explained = (cross * np.linalg.solve(matrix[kept][:, kept], cross)).sum(axis=0)
    shares[~kept] = matrix.diagonal()[~kept] - explained
    return shares


def allowances(threshold: float, rows: int, most_terms: int) -> FloatArray:
    """The share that a regression may leave unexplained, for each number of terms from 0.

    Every term raises R² by chance, so the adjusted R² must reach the threshold too. It may fall
    short only with rows enough to be 99% sure that less than twice the share is truly unexplained.
    """
    spare = rows - 1 - np.arange(most_terms + 1)
    sure = 2 * np.exp(-2.33 * np.sqrt(2 / spare + 2 / rows))
    share = np.minimum(1, spare / (rows - 1) * np.maximum(1, sure))
    return np.maximum(EXACT, (1 - threshold) * share)


class Elimination:
    def __init__(self, correlations: FloatArray, allowances: FloatArray) -> None:
        self.correlations, self.allowances = correlations, allowances

    def choose(
        self, protected: BoolArray, urgency: IntArray, costs: FloatArray, progress: Progress
    ) -> BoolArray:
        """Which indicators to keep. Those of the highest `urgency` are tried first."""
        state = Regressions.on(self.correlations, np.ones(len(protected), dtype=np.bool_))
        state = self._eliminate(state, protected, urgency, progress)
        fewest = self._fewest_possible()
        while state.kept.sum() > fewest and (state.kept & ~protected).any():
            progress(1, "Looking for a smaller set")
            smaller = self._shrink(state, protected, costs)
            if smaller is None:
                break
            state = self._eliminate(smaller, protected, urgency, progress)
        return state.kept

    def _eliminate(
        self, state: Regressions, protected: BoolArray, urgency: IntArray, progress: Progress
    ) -> Regressions:
        """Drop the best explained, so long as every earlier drop stays explained."""
        size = max(1, len(protected))
        # Of two copies, the later name goes.
        bias = 1 + 1e-2 * np.arange(len(protected)) / size
        hopeful, stale = ~protected, False
        while True:
            kept = int(np.count_nonzero(state.kept))
            if kept % 16 == 0:
                progress(1 - kept / size, "Dropping explained indicators")
            allowance, inflation = self.allowances[kept - 1], -state.matrix.diagonal()
            # Updates that undo an exact relation cost most of the digits, so start afresh after.
            if stale and not (inflation[hopeful & state.kept] > 1 / EXACT).any():
                state, stale = Regressions.on(self.correlations, state.kept), False
                continue
            candidates = np.flatnonzero(hopeful & state.kept & (inflation * allowance >= 1))
            order = np.lexsort((inflation[candidates] * bias[candidates], urgency[candidates]))
            for candidate in candidates[order[::-1]]:
                if state.after_dropping(candidate[None]).max() <= allowance:
                    stale |= bool(inflation[candidate] > 1 / EXACT)
                    state.move(candidate)
                    break
            else:
                return state

    def _fewest_possible(self) -> int:
        """No k indicators leave less unexplained than the first k principal components do."""
        left = np.cumsum(np.linalg.eigvalsh(self.correlations))
        dropped = np.arange(1, len(left) + 1)
        return max(1, int((left > dropped * self.allowances[0]).sum()))

    def _shrink(
        self, state: Regressions, protected: BoolArray, costs: FloatArray
    ) -> Regressions | None:
        """Drop one more by force, then swap until all are explained again, or give up."""
        state, spent = state.copy(), costs[state.kept].sum()
        allowance = self.allowances[state.kept.sum() - 1]
        free = np.flatnonzero(state.kept & ~protected)
        excess = _excess(state.after_dropping(free), allowance)
        state.move(free[excess.argmin()])
        worst = float(excess.min())
        for _ in range(_MOST_SWAPS):
            room = float(spent - costs[state.kept].sum())
            swap = _best_swap(state, protected, costs, room, allowance)
            if swap is None or swap[0] > 0.99 * worst:
                return None
            worst, entering, leaving = swap
            state.move(entering)
            state.move(leaving)
            if worst == 0:
                return state
        return None


def _excess(unexplained: FloatArray, allowance: float) -> FloatArray:
    return np.maximum(unexplained - allowance, 0).sum(axis=-1)


def _best_swap(
    state: Regressions, protected: BoolArray, costs: FloatArray, room: float, allowance: float
) -> tuple[float, int, int] | None:
    """The least excess that one swap can reach, and who enters and leaves for it."""
    matrix, dropped = state.matrix, np.flatnonzero(~state.kept)
    free, own = np.flatnonzero(state.kept & ~protected), state.unexplained()
    able = np.flatnonzero(own > 100 * RIDGE)
    if not len(able) or not len(free):
        return None
    slopes = matrix[dropped[able]][:, dropped] / own[able, None]
    left = own - slopes**2 * own[able, None]
    best = np.argsort(_excess(left, allowance), kind="stable")[:_SWAP_CANDIDATES]
    slopes, left, able = slopes[best], left[best], able[best]
    coefficients = matrix[free][:, dropped]
    shared = coefficients[:, able]
    own_after = 1 / (shared**2 / own[able] - matrix[free, free][:, None])
    # Only one that would itself stay nearly explained is worth the full reckoning.
    affordable = costs[dropped[able]] - costs[free, None] <= room
    leaves, enters = np.nonzero((own_after < 4 * allowance) & affordable)
    if not len(leaves):
        return None
    likeliest = np.argsort(own_after[leaves, enters], kind="stable")[:_MOST_PAIRS]
    leaves, enters = leaves[likeliest], enters[likeliest]
    after = coefficients[leaves]
    after -= shared[leaves, enters, None] * slopes[enters]
    after *= after
    after *= own_after[leaves, enters, None]
    after += left[enters]
    after[np.arange(len(after)), able[enters]] = own_after[leaves, enters]
    excess = _excess(after, allowance)
    swap = excess.argmin()
    return float(excess[swap]), int(dropped[able[enters[swap]]]), int(free[leaves[swap]])
