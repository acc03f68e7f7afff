"""Gaussian-process regression with one length scale for each feature.

Screening, threat scoring and labeling share it. Several outputs share one kernel. The signal's
variance is solved for in closed form, which leaves the length scales and the share of noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from hotwash.models.process import Process, distances, matern
from hotwash.schemas.arrays import FloatArray, IntArray

_LOG_SCALE_BOUNDS = (-9.0, 3.0)
_LOG_NOISE_BOUNDS = (-13.0, 5.0)


@dataclass(frozen=True)
class Kernel:
    log_scales: FloatArray
    """The log of one over each feature's length scale."""
    log_noise: float
    """The log of the noise's variance over the signal's."""

    @classmethod
    def initial(cls, features: int) -> "Kernel":
        return cls(np.full(features, -0.5 * np.log(4.0 * features)), np.log(0.1))


@dataclass(frozen=True)
class Posterior:
    """A process conditioned on its training rows."""

    process: Process
    precision: FloatArray
    """The inverse of the training rows' correlation matrix, noise included."""
    variance: float
    """The signal's variance."""
    log_evidence: float

    def leave_one_out_errors(self) -> FloatArray:
        """Each training target less its prediction from all the other rows."""
        return self.process.weights / np.diag(self.precision)[:, None]


def condition(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> Posterior:
    """Condition on `targets`, of shape (rows, outputs). `owners` is `Dense.owners`."""
    return _condition(dense, owners, targets, kernel)[0]


def evidence_and_gradient(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> tuple[float, FloatArray]:
    """The log evidence, and its gradient in the log scales and then the log noise."""
    posterior, r = _condition(dense, owners, targets, kernel)
    by_column, by_noise = _slopes(posterior, r, posterior.process.points)
    by_feature = np.bincount(owners, 2.0 * by_column, len(kernel.log_scales))
    return posterior.log_evidence, np.append(by_feature, by_noise * np.exp(kernel.log_noise))


def relevance_slopes(posterior: Posterior, columns: FloatArray) -> FloatArray:
    """How fast the log evidence grows with the squared scale of each column, were it added."""
    points = posterior.process.points
    return _slopes(posterior, distances(points, points), columns)[0]


def fit_kernel(
    dense: FloatArray,
    owners: IntArray,
    targets: FloatArray,
    start: Kernel,
    steps: int = 40,
    spread: float | None = None,
) -> Kernel:
    """Maximise the evidence. `spread` is a normal prior's width on log scales about their mean."""

    def loss(theta: FloatArray) -> tuple[float, FloatArray]:
        kernel = Kernel(theta[:-1], theta[-1])
        value, gradient = evidence_and_gradient(dense, owners, targets, kernel)
        if spread is not None:
            offsets = (theta[:-1] - theta[:-1].mean()) / spread
            value -= 0.5 * float(offsets @ offsets)
            gradient[:-1] -= offsets / spread
        return -value, -gradient

    bounds = [_LOG_SCALE_BOUNDS] * len(start.log_scales) + [_LOG_NOISE_BOUNDS]
    theta = minimize(
        loss,
        np.append(start.log_scales, start.log_noise),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": steps, "maxiter": steps, "ftol": 1e-5},
    ).x
    return Kernel(theta[:-1], float(theta[-1]))


def _condition(
    dense: FloatArray, owners: IntArray, targets: FloatArray, kernel: Kernel
) -> tuple[Posterior, FloatArray]:
    rows, outputs = targets.shape
    scales = np.exp(kernel.log_scales)[owners]
    points = dense * scales
    r = distances(points, points)
    correlation = matern(r)
    np.fill_diagonal(correlation, 1.0 + np.exp(kernel.log_noise))
    factor, _ = lapack.dpotrf(correlation.T, lower=True, overwrite_a=True)
    log_determinant = 2.0 * np.log(np.diag(factor)).sum()
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    precision = lower + lower.T
    np.fill_diagonal(precision, np.diag(lower))

    mean = targets.mean(axis=0)
    weights = precision @ (targets - mean)
    variance = max(float(np.sum(weights * (targets - mean))) / targets.size, 1e-300)
    log_evidence = -0.5 * outputs * (rows * (np.log(2 * np.pi * variance) + 1) + log_determinant)
    process = Process(scales, points, weights, mean)
    return Posterior(process, precision, variance, float(log_evidence)), r


def _slopes(posterior: Posterior, r: FloatArray, columns: FloatArray) -> tuple[FloatArray, float]:
    """The evidence's slope in each column's squared scale, and in the noise.

    Σᵢⱼ wᵢⱼ (xᵢ − xⱼ)² expands into one matrix product for all columns, so no rows × rows matrix
    is built for each.
    """
    weights = posterior.process.weights
    w = weights @ (weights.T / posterior.variance) - weights.shape[1] * posterior.precision
    by_noise = 0.5 * float(np.trace(w))
    w *= (1.0 + r) * np.exp(-r)
    spread = w.sum(axis=1) @ columns**2 - np.einsum("ij,ij->j", columns, w @ columns)
    return -5.0 / 6.0 * spread, by_noise
