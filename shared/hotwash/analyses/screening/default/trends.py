"""A test for a weak linear effect, on every point and not only on held-out ones.

A model of the active factors never saw the other candidates, so even its training residuals are
independent of an inert one. They are regressed on those candidates, with backward elimination.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import norm

from hotwash.analyses.screening.default.holdout import MIN_VARIANCE_SHARE
from hotwash.analyses.screening.study import Study, two_valued
from hotwash.schemas.arrays import FloatArray

# A factor that the active ones determine to within this variance could only patch their misfit.
MIN_OWN_VARIANCE = 0.01
# Columns may be collinear. Directions this weak are dropped, and a ridge keeps the inverse finite.
RANK_TOLERANCE = 1e-12
RIDGE = 1e-3


def factors_with_trends(
    study: Study,
    dense: FloatArray,
    residuals: FloatArray,
    active: Sequence[int],
    candidates: Sequence[int],
    thresholds: FloatArray,
) -> list[int]:
    """The candidates along which the residuals rise or fall.

    Args:
        study: Says which columns are which factor's.
        dense: The points' encoded factors.
        residuals: What a model of the active factors leaves unexplained at each point.
        active: The factors that are already selected.
        candidates: The factors to test. Each must have one column.
        thresholds: For each factor, minus the log of the two-sided p-value that it must reach.
    """
    factors = np.array(sorted(candidates), dtype=int)
    # Partial out the active factors and their squares, from the candidates and the residuals alike.
    known = dense[:, study.columns(active)].astype(np.float64)
    known = np.column_stack([known, known[:, ~two_valued(known)] ** 2, np.ones(len(dense))])
    both = np.column_stack([dense[:, study.columns(factors.tolist())], residuals])
    coefficients, *_ = np.linalg.lstsq(known.T @ known, known.T @ both, rcond=RANK_TOLERANCE)
    both = both - known @ coefficients
    residuals = both[:, -1]
    is_free = both[:, :-1].var(axis=0) > MIN_OWN_VARIANCE
    regressors = both[:, :-1][:, is_free]
    factors = factors[is_free]

    critical_values = norm.isf(np.exp(-thresholds) / 2)
    while len(factors):
        inverse = np.linalg.inv(regressors.T @ regressors + RIDGE * np.eye(len(factors)))
        influence = regressors @ inverse
        slopes = residuals @ influence
        # White's standard errors, since the noise may differ from point to point. As in a score
        # test, they use the residuals from before the candidates are fitted.
        standard_errors = np.sqrt(residuals**2 @ influence**2)
        # A smaller slope would explain too little of the variance to matter.
        least_slopes = np.sqrt(MIN_VARIANCE_SHARE * len(residuals) * inverse.diagonal())
        needed = np.maximum(critical_values[factors] * standard_errors, least_slopes)
        margins = np.abs(slopes) / needed
        weakest = margins.argmin()
        if margins[weakest] > 1:
            break
        factors = np.delete(factors, weakest)
        regressors = np.delete(regressors, weakest, axis=1)
    return [int(factor) for factor in factors]
