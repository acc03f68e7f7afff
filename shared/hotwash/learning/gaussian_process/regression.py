"""Gaussian-process regression with one length scale for each feature.

That is automatic relevance determination, fitted by maximising the evidence: see Rasmussen and
Williams, *Gaussian Processes for Machine Learning* (2006), sections 5.1 and 5.4.1. The signal's
variance is solved for in closed form, which leaves the length scales and the share of noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hotwash.learning.gaussian_process.core import EvidenceGradient, KernelMatrix, Posterior
from hotwash.learning.gaussian_process.newton import Derivatives, maximise
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.schemas.arrays import FloatArray, IntArray

# Length scales from 8,000 standard deviations, which switches a feature off, down to a twentieth.
LOG_SCALE_BOUNDS = (-9.0, 3.0)
# From a noise that only keeps the matrix well conditioned, up to 150 times the signal.
LOG_NOISE_BOUNDS = (-13.0, 5.0)
# A search starts with little noise, since one that starts with more explains weak features away.
INITIAL_LOG_NOISE = -5.0
# Above this, the noise hides the rounding of single precision in the correlations.
MIN_SINGLE_PRECISION_NOISE = 5e-4


@dataclass(frozen=True)
class Kernel:
    """The hyperparameters that a search tunes."""

    log_scales: FloatArray
    """The log of one over each feature's length scale."""
    log_noise: float
    """The log of the noise's variance over the signal's."""

    @classmethod
    def initial(cls, features: int) -> Self:
        """A start for this many standardised `features`."""
        return cls(np.full(features, typical_log_scale(features)), INITIAL_LOG_NOISE)


def typical_log_scale(total_variance: float) -> float:
    """The log scale at which two random rows correlate by about 0.7.

    `total_variance` is the sum of the variances of the rows' columns.
    """
    return float(-0.5 * np.log(4.0 * total_variance))


class Regression:
    """A process with a given kernel, conditioned on its training rows.

    Args:
        dense: The rows, as an `Encoder` gives them.
        owners: The feature that each column comes from, which picks its length scale.
        targets: Of shape (rows, outputs). The outputs share the kernel.
        kernel: The length scales and the noise.
        approximate: Use single precision wherever the noise allows, which is enough for a search.
    """

    def __init__(
        self,
        dense: FloatArray,
        owners: IntArray,
        targets: FloatArray,
        kernel: Kernel,
        approximate: bool = False,
    ) -> None:
        scales = np.exp(kernel.log_scales)[owners]
        mean = targets.mean(axis=0)
        points = dense * scales
        self._owners = owners
        self._noise = float(np.exp(kernel.log_noise))
        single = approximate and _hides_rounding(self._noise, points)
        points = points.astype(np.float32 if single else np.float64, order="C", copy=False)

        self._matrix = KernelMatrix(points)
        # Rounding upsets the factorisation far more than it does the inverse and the derivatives.
        inverse_type = np.float32 if approximate else np.float64
        self.posterior = Posterior(self._matrix, targets - mean, self._noise, inverse_type)
        self.process = Process(scales, points, self.posterior.weights, mean)
        # A constant target has no variance, and its evidence must still be finite.
        self.variance = max(self.posterior.data_fit / targets.size, 1e-300)
        """The signal's most likely variance."""
        self.log_evidence = self.posterior.log_evidence(self.variance)

    def derivatives(self) -> Derivatives:
        """The log evidence's derivatives in each feature's log scale, and then in the log noise."""
        return self.derivatives_along(
            self.process.points, np.arange(len(self._owners)), self._owners
        )

    def derivatives_along(
        self, directions: FloatArray, columns: IntArray, parameters: IntArray
    ) -> Derivatives:
        """The log evidence's derivatives in parameters that move the points, then in the log noise.

        Args:
            directions: Each column is the derivative of one column of the points in one parameter.
            columns: The column of the points that each direction moves.
            parameters: The parameter that each direction belongs to.
        """
        dtype = self.posterior.precision.dtype
        points = self.process.points.astype(dtype, copy=False)
        stretches = directions is self.process.points
        directions = points if stretches else directions.astype(dtype, copy=False)
        membership = np.eye(parameters.max(initial=-1) + 1, dtype=dtype)[parameters]
        by_coordinates = self._gradient.by_coordinates(points)[:, columns]
        by_parameters = np.einsum("ij,ij->j", by_coordinates, directions) @ membership
        by_log_noise = float(self._gradient.by_noise.sum()) * self._noise
        information = self._average_information(points, directions, columns, membership)
        return Derivatives(np.append(by_parameters, by_log_noise), information)

    def relevance_gradient(self, columns: FloatArray) -> FloatArray:
        """How fast the log evidence grows with the squared scale of each of `columns`, if added."""
        return 0.5 * self._gradient.by_log_scales(columns)

    @cached_property
    def _gradient(self) -> EvidenceGradient:
        posterior = self.posterior
        return EvidenceGradient(self._matrix, posterior.weights, posterior.precision, self.variance)

    def _average_information(
        self, points: FloatArray, directions: FloatArray, columns: IntArray, membership: FloatArray
    ) -> FloatArray:
        """The curvature of Gilmour, Thompson and Cullis (1995): ½ (∂K α)ᵀ K⁻¹ (∂K α).

        It needs only each parameter's ∂K α, which three matrix products give for all of them.
        """
        decay = self._gradient.decay
        weights = self.posterior.weights.astype(points.dtype, copy=False)
        moved = points[:, columns]
        products = (moved * directions) @ membership
        size = membership.shape[1] + 1
        information = np.zeros((size, size))
        overlap = np.zeros((1, size))
        for weight in weights.T[:, :, None]:
            # ∂Kᵢⱼ = −5/3 · decayᵢⱼ (xᵢ − xⱼ)(dᵢ − dⱼ), for a column x that moves in direction d.
            by_points = (decay @ (weight * points))[:, columns]
            by_directions = by_points if directions is points else decay @ (weight * directions)
            change = (moved * by_directions + directions * by_points) @ membership
            change -= products * (decay @ weight) + decay @ (weight * products)
            change = np.hstack([5.0 / 3.0 * change, self._noise * weight])
            information += change.T @ (self.posterior.precision @ change)
            overlap += weight.T @ change
        # What the signal's variance can absorb tells nothing about the other parameters.
        information -= overlap.T @ overlap / (self.variance * weights.size)
        return information / (2 * self.variance)


def _hides_rounding(noise: float, points: FloatArray) -> bool:
    # Distances come from products, so their rounding grows with the points' norms.
    largest_norm = np.einsum("ij,ij->i", points, points).max()
    return bool(noise > MIN_SINGLE_PRECISION_NOISE * (1 + largest_norm))


@dataclass(frozen=True)
class KernelSearch:
    """How `fit_kernel` searches."""

    max_steps: int = 40
    """A limit on the cost. A search ends sooner once a step gains little."""
    spread: float | None = None
    """The standard deviation of a normal prior on the log scales about their mean, if any."""
    min_log_noise: float = LOG_NOISE_BOUNDS[0]
    approximate: bool = False
    """As in `Regression`."""


def fit_kernel(
    dense: FloatArray, owners: IntArray, targets: FloatArray, start: Kernel, search: KernelSearch
) -> Kernel:
    """The kernel near `start` with the most evidence, times the prior of the `search`.

    `dense`, `owners` and `targets` are as in `Regression`.
    """
    features = len(start.log_scales)
    prior_precision = np.zeros((features + 1, features + 1))
    if search.spread is not None:
        prior_precision[:-1, :-1] = (np.eye(features) - 1 / features) / search.spread**2

    def log_posterior(theta: FloatArray) -> tuple[float, Callable[[], Derivatives]]:
        kernel = Kernel(theta[:-1], theta[-1])
        regression = Regression(dense, owners, targets, kernel, search.approximate)

        def derivatives() -> Derivatives:
            gradient, curvature = regression.derivatives()
            return Derivatives(gradient - prior_precision @ theta, curvature + prior_precision)

        return regression.log_evidence - float(theta @ prior_precision @ theta) / 2, derivatives

    bounds = [LOG_SCALE_BOUNDS] * features + [(search.min_log_noise, LOG_NOISE_BOUNDS[1])]
    first = np.append(start.log_scales, start.log_noise)
    best = maximise(log_posterior, first, np.array(bounds), search.max_steps)
    return Kernel(best[:-1], float(best[-1]))
