"""A test for a weak, steady effect, on every point and not only on held-out ones.

What a model of the real factors leaves unexplained owes nothing to an inert factor, even on the
points that it learned from. So those errors are regressed on the other candidates together.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri_exp

from hotwash.analyses.screening.default.holdout import LEAST_SHARE
from hotwash.analyses.screening.study import Study, two_valued
from hotwash.schemas.arrays import FloatArray

_LEAST_OWN_VARIANCE = 0.01


def trending(
    study: Study,
    dense: FloatArray,
    errors: FloatArray,
    real: Sequence[int],
    candidates: Sequence[int],
    bars: FloatArray,
) -> list[int]:
    """The candidates along which the `errors` rise or fall. Each must take one column."""
    known = dense[:, study.columns(real)].astype(np.float64)
    known = np.column_stack([known, known[:, ~two_valued(known)] ** 2, np.ones(len(dense))])
    factors = np.array(sorted(candidates), dtype=int)
    both = np.column_stack([dense[:, study.columns(factors.tolist())], errors])
    both = both - known @ np.linalg.lstsq(known.T @ known, known.T @ both, rcond=1e-12)[0]
    # A factor that the real ones all but determine could only patch the model's misfit.
    free = both[:, :-1].var(axis=0) > _LEAST_OWN_VARIANCE
    factors, own, errors = factors[free], both[:, :-1][:, free], both[:, -1]
    while len(factors):
        inverse = np.linalg.inv(own.T @ own + 1e-3 * np.eye(len(factors)))
        weights = own @ inverse
        slopes = errors @ weights
        # White's standard errors, since the noise may differ from point to point.
        by_chance = -ndtri_exp(-bars[factors] - np.log(2)) * np.sqrt(errors**2 @ weights**2)
        least = np.sqrt(LEAST_SHARE * len(errors) * inverse.diagonal())
        margins = np.abs(slopes) / np.maximum(by_chance, least)
        if margins.min() > 1:
            break
        factors, own = np.delete(factors, margins.argmin()), np.delete(own, margins.argmin(), 1)
    return [int(factor) for factor in factors]
