"""A conditional permutation test, which uses every point of a table too large for a process.

Networks learn the candidates on two thirds of the points. On the rest, a factor's values are
swapped between points whose other candidates predict it equally. That leaves the error as it was
unless the factor adds something of its own, even when it is correlated with an active one.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.stats import norm

from hotwash.analyses.screening.default.parallel import At
from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.default.proxies import complete_cases
from hotwash.analyses.screening.model import Blend
from hotwash.analyses.screening.study import Study
from hotwash.schemas.arrays import FloatArray, IntArray

# With enough runs anything is significant, so a factor must also explain this much variance.
MIN_VARIANCE_SHARE = 5e-4
# Enough to show `MIN_VARIANCE_SHARE`. Any further points are of more use to the networks.
MAX_HELD_OUT_POINTS = 20_000
# Two pairs, the fewest that have a variance.
MIN_HELD_OUT_POINTS = 4
# A tenth of the most that are held out, which is enough to see that the networks ignore a factor.
QUICK_CHECK_POINTS = 2000


def training_part(rows: IntArray) -> IntArray:
    """Those of a split's shuffled `rows` that the networks learn from."""
    return rows[_held_out_count(rows) :]


def significant_factors(
    study: Study,
    points: Points,
    at: At,
    networks: Blend,
    candidates: Sequence[int],
    confirmed: Collection[int],
    thresholds: FloatArray,
) -> set[int]:
    """The confirmed factors, and the candidates that pass the test.

    Args:
        study: Says which columns are which factor's.
        points: The factors and responses.
        at: The split and the response.
        networks: Fitted to the split's `training_part`.
        candidates: The weakest first, since each is conditioned on those that are still kept.
        confirmed: Factors that are kept without a test.
        thresholds: For each factor, minus the log of the p-value that it must reach.
    """
    split, response = at
    rows = points.splits[split][: _held_out_count(points.splits[split])]
    rows = rows[~np.isnan(points.scores[rows, response])]
    if len(rows) < MIN_HELD_OUT_POINTS:
        return set(confirmed)
    dense = points.robust[rows]
    actual = points.scores[rows, response]
    errors = (actual - networks(dense)) ** 2
    kept = {*candidates, *confirmed}

    def is_significant(factor: int) -> bool:
        columns = study.columns([factor])
        if _is_ignored(networks, dense[:QUICK_CHECK_POINTS], columns):
            return False
        cases = np.flatnonzero(np.isin(rows, complete_cases(study, points, rows, factor, kept)))
        cases = cases[: len(cases) // 2 * 2]
        swapped = dense[cases]
        pairs = _matched_pairs(swapped[:, columns], swapped[:, study.columns(kept - {factor})])
        swapped[pairs.reshape(-1, 1), columns] = swapped[pairs[:, ::-1].reshape(-1, 1), columns]
        swapped_errors = (actual[cases] - networks(swapped)) ** 2
        growth = (swapped_errors - errors[cases])[pairs].mean(axis=1)
        by_chance = norm.isf(np.exp(-thresholds[factor])) * growth.std() / np.sqrt(len(growth))
        # A swap adds twice the variance that the factor explains.
        return bool(growth.mean() > max(by_chance, 2 * MIN_VARIANCE_SHARE))

    for factor in candidates:
        if factor not in confirmed and not is_significant(factor):
            kept.remove(factor)
    return kept


def _held_out_count(rows: IntArray) -> int:
    return min(len(rows) // 3, MAX_HELD_OUT_POINTS)


def _is_ignored(networks: Blend, dense: FloatArray, columns: IntArray) -> bool:
    """Whether the penalty has all but shut these columns off, so that no swap could matter."""
    permuted = dense.copy()
    permuted[:, columns] = dense[::-1, columns]
    change = np.mean((networks(permuted) - networks(dense)) ** 2)
    return bool(change < MIN_VARIANCE_SHARE / 20)


def _matched_pairs(own: FloatArray, others: FloatArray) -> IntArray:
    """Pairs of rows for which a ridge regression on `others` predicts nearly the same `own`."""
    others = np.column_stack([others, np.ones(len(own))])
    gram = others.T @ others + 1e-3 * np.eye(others.shape[1])
    fitted = others @ np.linalg.solve(gram, others.T @ own)
    # A categorical factor has several columns, so the rows are matched on their first component.
    component = np.linalg.eigh(np.atleast_2d(np.cov(fitted.T))).eigenvectors[:, -1]
    return np.argsort(fitted @ component, kind="stable").reshape(-1, 2)
