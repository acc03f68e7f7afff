"""A Gaussian-process classifier, fitted by expectation propagation (EP).

Equation numbers are those of Rasmussen and Williams, *Gaussian Processes for Machine Learning*
(2006), section 3.6. Each class has a probit process against the rest, and all share one length
scale for each feature. EP replaces each label's likelihood with a Gaussian *site*, which leaves a
regression on the sites' means, with their variances as the noise.

Regression on the labels themselves does far worse here: queried runs crowd the boundary, and it
takes their jumps between 0 and 1 for a very short length scale.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from hotwash.analyses.labeling.model import class_scores
from hotwash.analyses.labeling.strategy import Examples
from hotwash.learning.gaussian_process.core import EvidenceGradient, KernelMatrix, Posterior
from hotwash.learning.gaussian_process.matern import correlations
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.gaussian_process.regression import typical_log_scale
from hotwash.schemas.arrays import FloatArray, IntArray

# The variance of a constant term, as a share of the signal's. It lets the classes differ in size.
CONSTANT_SHARE = 0.1
# The prior's centre for the signal's variance. The probit's own noise has a variance of 1, so this
# expects an expert who is mostly consistent.
TYPICAL_LOG_VARIANCE = np.log(20.0)
# The prior's standard deviation for the log scales about their mean. A few dozen labels can't
# tell which features matter, and without it they would switch most of them off.
LOG_SCALE_SPREAD = 0.8
# The share of its update that a site takes. Updated all at once and in full, the sites oscillate.
DAMPING = 0.7
# How far a search may move a log hyperparameter. The sites stay fixed, so they hold only nearby.
MAX_CHANGE = 1.5
# A search ends with a step that gains less than this share of the loss, since an expert is waiting.
SEARCH_TOLERANCE = 1e-4
# The probit of z is close to the logistic function of 1.6·z.
PROBIT_TO_LOGIT = 1.6
# A label that surprises nobody has a site of almost infinite variance, which this keeps finite.
MIN_CURVATURE = 1e-4
# A cavity's variance is a difference of two large numbers, which rounding can take below 0.
MIN_CAVITY_VARIANCE = 1e-6
# A new site is vague, and lies on its label's side: a variance of 10 and a mean of ±3.
INITIAL_SITE_PRECISION = 0.1
INITIAL_SITE_SHIFT = 0.3


@dataclass(frozen=True)
class Classifier:
    """The state of a fit. Each method returns a new one, so a round can start from the last."""

    examples: Examples
    owners: IntArray
    """The feature that each encoded column comes from."""
    prior_log_scale: float
    """The centre of the prior on the mean log scale."""
    theta: FloatArray
    """The log of one over each feature's length scale, then the log of the signal's variance."""
    sites: FloatArray
    """The book's τ̃ and ν̃, precision and precision times mean, of shape (2, processes, examples)."""

    @classmethod
    def initial(cls, examples: Examples, owners: IntArray, total_variance: float) -> Self:
        """The prior's centre. `total_variance` is the sum over the pool's encoded columns."""
        log_scale = typical_log_scale(total_variance)
        theta = np.append(np.full(owners[-1] + 1, log_scale), TYPICAL_LOG_VARIANCE)
        return cls(examples, owners, log_scale, theta, _initial_sites(examples))

    def moved_to(self, examples: Examples) -> Self:
        """The same kernel on other `examples`. Those that it has seen keep their sites."""
        sites = _initial_sites(examples)
        old = self.examples
        if examples.classes == old.classes:
            _, here, there = np.intersect1d(examples.ids, old.ids, return_indices=True)
            same = examples.codes[here] == old.codes[there]
            sites[:, :, here[same]] = self.sites[:, :, there[same]]
        return replace(self, examples=examples, sites=sites)

    def propagated(self, sweeps: int) -> Self:
        """After this many `sweeps` of parallel EP, each of which updates all the sites at once."""
        kernel = self._kernel(self.theta)
        signs = _signs(self.examples)
        sites = self.sites
        for _ in range(sweeps):
            mean, variance = _SiteRegression(kernel, sites, self._signal).cavities()
            # The derivatives of the log normaliser in the cavity's mean, which give (3.58).
            width = np.sqrt(1.0 + variance)
            z = signs * mean / width
            ratio = np.exp(-0.5 * z * z - 0.5 * np.log(2 * np.pi) - log_ndtr(z))
            gradient = signs * ratio / width
            curvature = np.maximum(ratio * (z + ratio), MIN_CURVATURE) / width**2
            # The sites that match those moments (3.59).
            matched = np.stack([curvature, curvature * mean + gradient]) / (
                1 - curvature * variance
            )
            sites = sites + DAMPING * (matched - sites)
        return replace(self, sites=sites)

    def tuned(self, steps: int) -> Self:
        """After this many `steps` toward the most probable kernel, with the sites held fixed."""
        bounds = [(value - MAX_CHANGE, value + MAX_CHANGE) for value in self.theta]
        options = {"maxfun": steps, "maxiter": steps, "ftol": SEARCH_TOLERANCE}
        best = minimize(
            self.loss, self.theta, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return replace(self, theta=best.x)

    def loss(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Minus the log of the sites' evidence times the prior, and its gradient, at `theta`."""
        kernel = self._kernel(theta)
        signal = np.exp(theta[-1])
        regression = _SiteRegression(kernel, self.sites, signal)
        weights = regression.weights.T
        gradient = EvidenceGradient(kernel, weights, regression.precision, signal)
        by_scales = np.bincount(self.owners, gradient.by_log_scales(kernel.points))
        # Equation 5.27, in which the covariance is its own derivative in the log variance.
        data_fit = np.vdot(weights, kernel.correlations @ weights) / signal
        complexity = weights.shape[1] * np.vdot(regression.precision, kernel.correlations)
        by_signal = 0.5 * (data_fit - complexity)

        penalty, by_penalty = self._negative_log_prior(theta)
        # The normal density's constant would loosen the search's relative tolerance.
        log_evidence = regression.log_evidence + 0.5 * weights.size * np.log(2 * np.pi)
        return penalty - log_evidence, by_penalty - np.append(by_scales, by_signal)

    def conditioned(self) -> "LatentPosterior":
        """What the sites and the kernel now imply."""
        kernel = self._kernel(self.theta)
        regression = _SiteRegression(kernel, self.sites, self._signal)
        mean, variance = regression.cavities()
        # Equation 3.63, with one typical variance for all runs. That spares each prediction a
        # product with the precision matrix.
        to_log_odds = PROBIT_TO_LOGIT / np.sqrt(1.0 + np.median(variance))
        weights = np.ascontiguousarray(to_log_odds * regression.weights.T)
        constant = CONSTANT_SHARE * weights.sum(axis=0)
        return LatentPosterior(
            process=Process(self._scales(self.theta), kernel.points, weights, constant),
            held_out=class_scores(to_log_odds * mean.T),
            precision=regression.precision / self._signal,
            signal=self._signal,
        )

    @property
    def _signal(self) -> float:
        return float(np.exp(self.theta[-1]))

    def _scales(self, theta: FloatArray) -> FloatArray:
        return np.exp(theta[:-1])[self.owners]

    def _kernel(self, theta: FloatArray) -> KernelMatrix:
        return KernelMatrix(self.examples.dense * self._scales(theta), CONSTANT_SHARE)

    def _negative_log_prior(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """With its gradient. The mean log scale and the log variance have unit normal priors."""
        mean_log_scale = theta[:-1].mean()
        scales_z = (theta[:-1] - mean_log_scale) / LOG_SCALE_SPREAD
        mean_z = mean_log_scale - self.prior_log_scale
        signal_z = theta[-1] - TYPICAL_LOG_VARIANCE
        value = 0.5 * (scales_z @ scales_z + mean_z**2 + signal_z**2)
        return value, np.append(scales_z / LOG_SCALE_SPREAD + mean_z / len(scales_z), signal_z)


@dataclass(frozen=True)
class LatentPosterior:
    """EP's Gaussian approximation to the posterior of the latent functions."""

    process: Process
    """Each class's log odds, or only the second's when there are two."""
    held_out: FloatArray
    """Each example's scores from all the other examples."""
    precision: FloatArray
    """The inverse of the prior covariance plus the sites' variances, averaged over the classes."""
    signal: float
    """The signal's variance."""

    def covariance(self, runs: FloatArray) -> FloatArray:
        """The posterior covariance of the latent values at these encoded `runs` (3.61)."""
        points = runs * self.process.scales
        cross = self._prior(points, self.process.points)
        return self._prior(points, points) - cross @ self.precision @ cross.T

    def _prior(self, left: FloatArray, right: FloatArray) -> FloatArray:
        return self.signal * (correlations(left, right) + CONSTANT_SHARE)


class _SiteRegression:
    """Each class's process, conditioned on its sites. As in the core, `signal` is factored out."""

    def __init__(self, kernel: KernelMatrix, sites: FloatArray, signal: float) -> None:
        precisions, shifts = sites
        self._signal = signal
        self._site_variances = 1.0 / precisions
        self._site_means = shifts / precisions
        self._diagonals = np.empty_like(precisions)
        self.weights = np.empty_like(precisions)
        self.log_evidence = 0.0
        self.precision = np.zeros_like(kernel.correlations)
        """The mean of the processes' precision matrices."""
        for index, means in enumerate(self._site_means):
            posterior = Posterior(kernel, means[:, None], self._site_variances[index] / signal)
            self.weights[index] = posterior.weights[:, 0]
            self.log_evidence += posterior.log_evidence(signal)
            self.precision += posterior.precision
            self._diagonals[index] = posterior.precision.diagonal()
        if len(precisions) > 1:
            self.precision /= len(precisions)

    def cavities(self) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each example's latent value without its own site.

        These are (3.56), computed as the regression's leave-one-out predictions (5.12).
        """
        variance = self._signal / self._diagonals - self._site_variances
        mean = self._site_means - self.weights / self._diagonals
        return mean, np.maximum(variance, MIN_CAVITY_VARIANCE)


def _signs(examples: Examples) -> FloatArray:
    """+1 where an example is of a process's class, else −1. Two classes need one process."""
    first = 1 if examples.classes == 2 else 0
    classes = np.arange(first, examples.classes)
    return np.where(examples.codes == classes[:, None], 1.0, -1.0)


def _initial_sites(examples: Examples) -> FloatArray:
    signs = _signs(examples)
    return np.stack([np.full_like(signs, INITIAL_SITE_PRECISION), INITIAL_SITE_SHIFT * signs])
