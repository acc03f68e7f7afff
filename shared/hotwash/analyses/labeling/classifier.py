"""A Gaussian-process classifier, fitted by expectation propagation (Minka, 2001).

Each class has a probit process against the rest, and all share one length scale for each feature.
Propagation stands a Gaussian *site* in for each label, which leaves a regression on the sites.
Regression on the labels themselves does far worse here: queried runs crowd the boundary, and it
takes their jumps between 0 and 1 for a very short length scale.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import log_ndtr

from hotwash.analyses.labeling.model import class_scores
from hotwash.analyses.labeling.strategy import Examples
from hotwash.learning.gaussian_process.predictor import Process, distances, matern
from hotwash.schemas.arrays import FloatArray, IntArray

_OFFSET = 0.1
"""The variance of a constant term, as a share of the signal's."""
_LOG_VARIANCE, _SCALE_SPREAD = np.log(20.0), 0.8
_DAMPING = 0.7
_PROBIT_AS_LOGIT = 1.6


@dataclass(frozen=True)
class Classifier:
    examples: Examples
    owners: IntArray
    usual_scale: float
    """The centre of the prior on the mean log scale."""
    theta: FloatArray
    """The log of one over each feature's length scale, then the log of the signal's variance."""
    sites: FloatArray
    """Precisions, and precisions times means, with shape (2, processes, examples)."""

    @classmethod
    def initial(cls, examples: Examples, owners: IntArray, spread: float) -> Self:
        """`spread` is the sum of the variances of the pool's columns."""
        usual = -0.5 * np.log(4.0 * spread)
        theta = np.append(np.full(owners[-1] + 1, usual), _LOG_VARIANCE)
        return cls(examples, owners, usual, theta, _first_sites(examples))

    def moved_to(self, examples: Examples) -> Self:
        """The same kernel on other examples. Those that it has seen keep their sites."""
        sites, old = _first_sites(examples), self.examples
        if examples.classes == old.classes:
            _, here, there = np.intersect1d(examples.ids, old.ids, return_indices=True)
            same = examples.codes[here] == old.codes[there]
            sites[:, :, here[same]] = self.sites[:, :, there[same]]
        return replace(self, examples=examples, sites=sites)

    def propagated(self, sweeps: int) -> Self:
        """Update all sites at once, so that each matches its label's likelihood in its cavity."""
        work, signs, sites = self._kernel(self.theta)[1], _signs(self.examples), self.sites
        for _ in range(sweeps):
            mean, variance = _Regression(work, sites).cavities()
            width = np.sqrt(1.0 + variance)
            z = signs * mean / width
            ratio = np.exp(-0.5 * z * z - 0.5 * np.log(2 * np.pi) - log_ndtr(z))
            slope, bend = signs * ratio / width, np.maximum(ratio * (z + ratio), 1e-4) / width**2
            matched = np.stack([bend, bend * mean + slope]) / (1.0 - bend * variance)
            sites = sites + _DAMPING * (matched - sites)
        return replace(self, sites=sites)

    def tuned(self, steps: int) -> Self:
        """Move the kernel toward the most probable one, with the sites held still."""
        bounds = [(value - 1.5, value + 1.5) for value in self.theta]
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
        best = minimize(
            self.loss, self.theta, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return replace(self, theta=best.x)

    def loss(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Minus the log of the sites' evidence times the prior, and its gradient."""
        points, work = self._kernel(theta)
        fit, (covariance, decay, *_) = _Regression(work, self.sites), work
        pull = fit.pull()
        by_signal = 0.5 * np.vdot(pull, covariance)
        pull *= decay
        # With rows that sum to 0, one product gives each column's −½ Σ pullᵢⱼ (xᵢ − xⱼ)².
        pull.flat[:: len(pull) + 1] -= pull.sum(axis=1)
        by_columns = np.einsum("ji,ij->j", points.T @ pull, points)
        by_scales = np.bincount(self.owners, 5.0 / 3.0 * by_columns)
        level = theta[:-1].mean()
        offsets = (theta[:-1] - level) / _SCALE_SPREAD
        drift, loudness = level - self.usual_scale, theta[-1] - _LOG_VARIANCE
        prior = 0.5 * (offsets @ offsets + drift**2 + loudness**2)
        by_prior = np.append(offsets / _SCALE_SPREAD + drift / len(offsets), loudness)
        return prior - fit.log_evidence, by_prior - np.append(by_scales, by_signal)

    def conditioned(self) -> "Belief":
        fit, signal = _Regression(self._kernel(self.theta)[1], self.sites), np.exp(self.theta[-1])
        mean, variance = fit.cavities()
        # One typical variance for all runs spares prediction a product with the precision matrix.
        gain = _PROBIT_AS_LOGIT / np.sqrt(1.0 + np.median(variance))
        process = self._process(self.theta, gain * signal * fit.weights.T)
        return Belief(process, class_scores(gain * mean.T), fit.precision, signal)

    def _process(self, theta: FloatArray, weights: FloatArray) -> Process:
        scales = np.exp(theta[:-1])[self.owners]
        weights = np.ascontiguousarray(weights)
        return Process(scales, self.examples.dense * scales, weights, _OFFSET * weights.sum(axis=0))

    def _kernel(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The scaled examples, and four matrices over them: their `_prior`, its slope in the
        squared distance over −5/6, and two spares.

        The allocator recycles one block. Separate ones would have their pages faulted in each time.
        """
        points, signal = self.examples.dense * np.exp(theta[:-1])[self.owners], np.exp(theta[-1])
        work = np.empty((4, len(points), len(points)))
        covariance, decay, r, _ = work
        halves = 0.5 * np.matmul(points, points.T, out=r).diagonal()
        np.subtract(halves, r, out=r)
        r += halves[:, None]
        r *= 10.0
        np.sqrt(np.abs(r, out=r), out=r)
        np.exp(np.subtract(theta[-1], r, out=decay), out=decay)
        decay += np.multiply(decay, r, out=covariance)
        covariance *= r
        covariance *= 1.0 / 3.0
        covariance += decay
        covariance += signal * _OFFSET
        return points, work


@dataclass(frozen=True)
class Belief:
    process: Process
    """Each class's log odds, or only the second's when there are two."""
    held_out: FloatArray
    """Each example's scores from all the other examples."""
    precision: FloatArray
    signal: float

    def covariance(self, runs: FloatArray) -> FloatArray:
        """What is still unknown about these runs' latent values, and how it is shared."""
        points = runs * self.process.scales
        known = _prior(points, self.process.points, self.signal)
        return _prior(points, points, self.signal) - known @ self.precision @ known.T


class _Regression:
    """Each process, conditioned on its sites. It takes over the spares of `Classifier._kernel`."""

    def __init__(self, work: FloatArray, sites: FloatArray) -> None:
        covariance, _, noisy, self._lower = work
        self.noise, self.targets = 1.0 / sites[0], sites[1] / sites[0]
        self.weights, self.diagonal = np.empty_like(sites)
        self.log_evidence, self._spare, self._lower[:] = 0.0, noisy, 0.0
        for index, (noise, targets) in enumerate(zip(self.noise, self.targets, strict=True)):
            noisy[:] = covariance
            noisy.flat[:: len(noisy) + 1] += noise
            factor = lapack.dpotrf(noisy.T, lower=True, overwrite_a=True)[0]
            self.weights[index] = weights = lapack.dpotrs(factor, targets, lower=True)[0]
            self.log_evidence -= 0.5 * weights @ targets + np.log(factor.diagonal()).sum()
            inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
            self.diagonal[index] = inverse.diagonal()
            self._lower += inverse.T

    @property
    def precision(self) -> FloatArray:
        """The mean of the processes' precision matrices."""
        total = self._lower + self._lower.T
        total.flat[:: len(total) + 1] *= 0.5
        return total / len(self.weights)

    def pull(self) -> FloatArray:
        """Twice the evidence's slope in each entry of the covariance."""
        pull = np.matmul(self.weights.T.copy(), self.weights, out=self._spare)
        pull -= self._lower
        pull -= self._lower.T
        pull.flat[:: len(pull) + 1] += self._lower.diagonal()
        return pull

    def cavities(self) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each example's latent value, without its own site."""
        variance = np.maximum(1.0 / self.diagonal - self.noise, 1e-6)
        return self.targets - self.weights / self.diagonal, variance


def _prior(one: FloatArray, other: FloatArray, signal: float) -> FloatArray:
    return signal * (matern(distances(one, other)) + _OFFSET)


def _signs(examples: Examples) -> FloatArray:
    """+1 where an example is of a process's class. Two classes need only one process."""
    classes = np.arange(examples.classes == 2, examples.classes)
    return np.where(examples.codes == classes[:, None], 1.0, -1.0)


def _first_sites(examples: Examples) -> FloatArray:
    signs = _signs(examples)
    return np.stack([np.full_like(signs, 0.1), 0.3 * signs])
