"""Gaussian-process regression on many rows, through a few inducing points.

It is the subset of regressors in Rasmussen and Williams, *Gaussian Processes for Machine Learning*
(2006), section 8.3.1.
"""

import numpy as np
from scipy.linalg import LinAlgError, lapack, solve_triangular

from hotwash.learning.gaussian_process.core import Cholesky
from hotwash.learning.gaussian_process.matern import correlations
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.schemas.arrays import BoolArray, FloatArray

# Points are chosen until the variance that they leave at any candidate is this share of the noise,
# which makes the approximation's own error small beside the noise.
UNEXPLAINED_SHARE = 0.03
# Noise beyond this share of the signal earns no coarser approximation, or few points would be left.
MAX_COUNTED_NOISE = 0.1


class InducingPoints:
    """The candidates that pin down the others to well within the noise.

    A pivoted Cholesky factorisation takes next the candidate that those so far predict worst.

    Args:
        candidates: Rows that are already divided by their length scales.
        noise: The noise's variance over the signal's.
        max_points: The most to choose.
    """

    def __init__(self, candidates: FloatArray, noise: float, max_points: int) -> None:
        matrix = correlations(candidates, candidates).T
        tolerance = UNEXPLAINED_SHARE * min(noise, MAX_COUNTED_NOISE)
        factor, pivots, rank, status = lapack.dpstrf(
            matrix, tolerance, lower=True, overwrite_a=True
        )
        count = min(rank, max_points)
        # LAPACK counts from 1.
        self.points = candidates[pivots[:count] - 1]
        self.factor = np.tril(factor[:count, :count])
        """The lower Cholesky factor of the points' correlations."""
        # A status of 1 says only that it stopped before the last candidate, as it is meant to.
        if status < 0 or count == 0 or not np.isfinite(self.factor).all():
            raise LinAlgError("A Gaussian process's inducing points could not be chosen.")


class SparseRegression:
    """Ridge regression on the kernel at the inducing points, for any subset of the rows.

    Args:
        points: The rows, already multiplied by `scales`.
        scales: One over each column's length scale.
        noise: The noise's variance over the signal's.
        inducing: The points at which the kernel is taken.
    """

    def __init__(
        self, points: FloatArray, scales: FloatArray, noise: float, inducing: InducingPoints
    ) -> None:
        self._scales = scales
        self._noise = noise
        self._inducing = inducing
        # Whitening by the factor makes the prior on the coefficients a plain ridge penalty.
        kernel = correlations(points, inducing.points).T
        self._basis = solve_triangular(inducing.factor, kernel, lower=True, check_finite=False)
        self._gram = self._basis @ self._basis.T

    def process(self, target: FloatArray, kept: BoolArray) -> Process:
        """The process that learns `target`, whose prior mean is 0, from only the `kept` rows.

        The other rows are subtracted from the Gram matrix, so that a fold costs little.
        """
        left_out = self._basis[:, ~kept]
        gram = Cholesky(self._gram - left_out @ left_out.T, self._noise)
        coefficients = gram.solve(self._basis @ (kept * target))
        weights = solve_triangular(self._inducing.factor.T, coefficients)
        return Process(self._scales, self._inducing.points, weights[:, None], np.zeros(1))
