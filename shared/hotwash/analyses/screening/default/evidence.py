"""How well a Gaussian process on a set of factors explains one response.

The measure is the log evidence, or log marginal likelihood. The difference between two sets' is a
log Bayes factor.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from hotwash.learning.gaussian_process.regression import (
    Kernel,
    KernelSearch,
    Regression,
    fit_kernel,
)
from hotwash.schemas.arrays import Array, FloatArray, IntArray

# A factor joins a fitted process with a length scale of 12 standard deviations. That is nearly a
# straight line, which disturbs the fit little and leaves the search a gradient to follow.
NEW_LOG_SCALE = float(np.log(0.08))
# A factor is also tried as cosines of up to this many half waves. Each one more adds tests.
HALF_WAVES = 6
# Each search starts from the fit of a similar set of factors, so a few steps are enough.
SEARCH_STEPS = 10
# The cost is cubic, so this many points take an eighth of the time of twice as many, or less.
SUBSAMPLE_POINTS = 230
# A deterministic simulator has no noise, but the covariance matrix must stay well conditioned.
MIN_LOG_NOISE = -10.0
# Where this share of the points has one value, as a yes or no has, the noise is held at 8% of the
# signal or more. A process that may pass through every such point bends round inert factors.
MANY_TIES = 0.4
MIN_LOG_NOISE_WITH_TIES = -2.5


@dataclass(frozen=True)
class Trial:
    """A set of factors, and the kernel of the process that fits them."""

    scales: dict[int, float] = field(default_factory=dict)
    """The log of one over each factor's length scale."""
    log_noise: float = 0.0

    @classmethod
    def of(cls, factors: list[int], kernel: Kernel) -> "Trial":
        """The trial whose sorted `factors` have the scales of `kernel`."""
        return cls(dict(zip(factors, kernel.log_scales.tolist(), strict=True)), kernel.log_noise)

    def __hash__(self) -> int:
        return hash((frozenset(self.scales.items()), self.log_noise))

    @property
    def kernel(self) -> Kernel:
        log_scales = [self.scales[factor] for factor in sorted(self.scales)]
        return Kernel(np.array(log_scales), self.log_noise)

    def factors(self, count: int) -> set[int]:
        """Which of the study's `count` factors it holds, as themselves or as waves."""
        return {number % count for number in self.scales}

    def without(self, factors: Collection[int]) -> "Trial":
        """The same kernel with these `factors` dropped."""
        kept = {factor: scale for factor, scale in self.scales.items() if factor not in factors}
        return Trial(kept, self.log_noise)

    def with_also(self, factors: Iterable[int]) -> "Trial":
        """The same kernel with these `factors` added, at scales from which a search can start."""
        new = sorted(set(factors) - set(self.scales))
        if not self.scales and new:
            return Trial.of(new, Kernel.initial(len(new)))
        # Where the noise is slight, a bolder start would swamp it, and take many steps to undo.
        scale = min(NEW_LOG_SCALE, self.log_noise / 2)
        return Trial(self.scales | dict.fromkeys(new, scale), self.log_noise)


@dataclass(frozen=True)
class Evidence:
    """One response over one split's points. It caches its answers, as a search revisits trials."""

    dense: FloatArray
    """The points' encoded factors."""
    owners: IntArray
    """The factor that each column of `dense` comes from."""
    scores: FloatArray
    """The standardised response, of shape (points, 1)."""
    _log_evidence: dict[Trial, float] = field(default_factory=dict)
    _fitted: dict[Trial, Trial] = field(default_factory=dict)

    @property
    def flat(self) -> bool:
        """Whether the response is constant, to within rounding."""
        return bool(np.ptp(self.scores) < 1e-9)

    def inputs(self, trial: Trial) -> tuple[FloatArray, IntArray]:
        """The `trial`'s columns, and the place of each one's factor in its kernel."""
        factors = sorted(trial.scales)
        columns = np.isin(self.owners, factors)
        return self.dense[:, columns], np.searchsorted(factors, self.owners[columns])

    def of(self, trial: Trial) -> float:
        """The log evidence of the `trial`'s kernel. With no factors, it is that of white noise."""
        if not trial.scales:
            return float(-0.5 * len(self.scores) * (np.log(2 * np.pi * self.scores.var()) + 1))
        if trial not in self._log_evidence:
            self._log_evidence[trial] = self._regression(trial).log_evidence
        return self._log_evidence[trial]

    def cost_of_dropping(self, trial: Trial, factor: int, enough: float) -> float:
        """The log evidence that `trial` loses without `factor`, if it is not fitted again.

        Once a subsample shows a loss of more than `enough`, that loss is the answer.
        """
        if 2 * trial.scales[factor] + np.log(len(self.scores)) < trial.log_noise - 1:
            # All the points together can't show so slight an effect through the noise.
            return 0.0
        rest = trial.without([factor])
        if self._subsample is not None:
            cost = self._subsample.of(trial) - self._subsample.of(rest)
            if cost > enough:
                return cost
        return self.of(trial) - self.of(rest)

    def fitted(self, trial: Trial, spread: float | None = None) -> Trial:
        """The `trial` with the kernel that has the most evidence. `KernelSearch` has `spread`."""
        if trial.scales and trial not in self._fitted:
            dense, owners = self.inputs(trial)
            search = KernelSearch(SEARCH_STEPS, spread, self._min_log_noise, approximate=True)
            kernel = fit_kernel(dense, owners, self.scores, trial.kernel, search)
            self._fitted[trial] = Trial.of(sorted(trial.scales), kernel)
        return self._fitted.get(trial, trial)

    def residuals(self, trial: Trial) -> FloatArray:
        """Each point's score less the `trial`'s prediction of it from all the other points."""
        if not trial.scales:
            return self.scores[:, 0] - self.scores.mean()
        residuals = self._regression(trial).posterior.leave_one_out_residuals()
        return residuals[:, 0].astype(np.float64)

    def relevance_gradient(self, trial: Trial, count: int) -> Array:
        """How fast the `trial`'s evidence would grow with each of `count` factors."""
        if trial.scales:
            by_columns = self._regression(trial).relevance_gradient(self.dense)
        else:
            by_columns = (self.residuals(trial) @ self.dense) ** 2
        return np.bincount(self.owners, by_columns, count)

    def with_waves(self) -> "Evidence":
        """With more factors: factor f + k·count is k + 1 half waves of a cosine along f's ranks.

        An effect that rises and falls again has no slope at a long scale, and a weak one can't pay
        for a short scale. To the wave that it resembles, it is a straight line.
        """
        levels = 1 + np.count_nonzero(np.diff(np.sort(self.dense, axis=0), axis=0), axis=0)
        varied = np.flatnonzero(levels > 2)
        ranks = rankdata(self.dense[:, varied], axis=0)
        shares = ((ranks - 0.5) / len(ranks)).astype(np.float32)
        columns = [self.dense]
        owners = [self.owners]
        for k in range(1, HALF_WAVES if len(varied) else 1):
            resolvable = levels[varied] > k + 1
            wave = np.sqrt(2.0) * np.cos((k + 1) * np.pi * shares[:, resolvable])
            columns.append(wave - wave.mean(axis=0))
            owners.append(self.owners[varied[resolvable]] + k * (self.owners.max() + 1))
        return Evidence(np.hstack(columns), np.concatenate(owners), self.scores)

    @cached_property
    def _min_log_noise(self) -> float:
        _, counts = np.unique(self.scores, return_counts=True)
        has_ties = counts.max() / len(self.scores) > MANY_TIES
        return MIN_LOG_NOISE_WITH_TIES if has_ties else MIN_LOG_NOISE

    @cached_property
    def _subsample(self) -> "Evidence | None":
        """The first few of many points, which are a fair sample since the points are shuffled."""
        if len(self.scores) < 2 * SUBSAMPLE_POINTS:
            return None
        first = slice(SUBSAMPLE_POINTS)
        subsample = Evidence(self.dense[first], self.owners, self.scores[first])
        return None if subsample.flat else subsample

    def _regression(self, trial: Trial) -> Regression:
        dense, owners = self.inputs(trial)
        return Regression(dense, owners, self.scores, trial.kernel, approximate=True)
