"""Acquisition functions: which runs to put to an expert."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hotwash.schemas.arrays import FloatArray, IntArray

# A run whose class looks certain keeps this much uncertainty, so that it can still be picked.
MIN_UNCERTAINTY = 1e-3
# The ridge penalty in `leverage`. It is well below the variance of 1 that an encoded number has, so
# one labeled run in a direction already makes that direction familiar.
LEVERAGE_RIDGE = 0.3


def by_variance_reduction(covariance: FloatArray, margins: FloatArray, count: int) -> IntArray:
    """The candidates whose labels would remove the most variance from all the uncertain ones.

    The choice is greedy. Each pick counts as answered for the next, which keeps them apart.

    Args:
        covariance: The posterior covariance of the candidates' latent values. After the candidates
            come any runs that other experts are labeling, which count as answered from the start.
        margins: Each candidate's top score less its second.
        count: How many to pick.
    """
    candidates = len(margins)
    pending = len(covariance) - candidates
    uncertainty = np.zeros(len(covariance))
    uncertainty[:candidates] = np.maximum(1.0 - margins.astype(np.float64) ** 2, MIN_UNCERTAINTY)
    picks = list(range(candidates, len(covariance)))
    for turn in range(pending + min(count, candidates)):
        # The probit's own noise adds 1 to each latent variance.
        variance = 1.0 + np.maximum(covariance.diagonal(), 0.0)
        if turn >= pending:
            reduction = covariance**2 @ (uncertainty / variance)
            # The cube holds the choice to close calls, since a predictable label teaches little.
            gains = uncertainty**3 * reduction / variance
            picks.append(int(np.argmax(np.where(uncertainty > 0, gains, -1.0))))
        pick = picks[turn]
        # A yes or no at even odds tells as much as a measurement with π/2 times the variance.
        explained = np.outer(covariance[pick], covariance[pick]) / (np.pi / 2 * variance[pick])
        covariance = covariance - explained
        uncertainty[pick] = 0.0
    return np.array(picks[pending:], dtype=np.int64)


def leverage(labeled: FloatArray, runs: FloatArray) -> FloatArray:
    """How far each of `runs` lies outside the span of the `labeled` ones: its ridge leverage.

    It is high for a category, a mix of categories or a size that no labeled run has.
    """
    labeled = labeled.astype(np.float64)
    gram = labeled @ labeled.T + LEVERAGE_RIDGE * np.eye(len(labeled))
    whitened = solve_triangular(cholesky(gram, lower=True), labeled, lower=True)
    return np.sum(runs**2, axis=1) - np.sum((runs @ whitened.T) ** 2, axis=1)
