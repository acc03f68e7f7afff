"""How well a Gaussian process on a set of factors explains one response."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hotwash.analyses.screening.ranks import rank_shares
from hotwash.learning.gaussian_process import regression as gp
from hotwash.schemas.arrays import Array, FloatArray, IntArray

NEW_SCALE = float(np.log(0.08))
HALF_WAVES = 6
_STEPS, _GLANCE = 10, 230
_LEAST_NOISE, _LEAST_NOISE_WITH_TIES, _MANY_TIES = -10.0, -2.5, 0.4


@dataclass(frozen=True)
class Trial:
    """A set of factors, and the process that fits them."""

    scales: dict[int, float] = field(default_factory=dict)
    """Each factor's log scale."""
    log_noise: float = 0.0

    @classmethod
    def of(cls, factors: list[int], kernel: gp.Kernel) -> "Trial":
        return cls(dict(zip(factors, kernel.log_scales.tolist(), strict=True)), kernel.log_noise)

    def __hash__(self) -> int:
        return hash((frozenset(self.scales.items()), self.log_noise))

    @property
    def kernel(self) -> gp.Kernel:
        return gp.Kernel(np.array([self.scales[f] for f in sorted(self.scales)]), self.log_noise)

    def factors(self, count: int) -> set[int]:
        """Which of the `count` factors it holds, as themselves or as waves."""
        return {number % count for number in self.scales}

    def without(self, factors: Collection[int]) -> "Trial":
        return Trial({f: s for f, s in self.scales.items() if f not in factors}, self.log_noise)

    def with_also(self, factors: Iterable[int]) -> "Trial":
        new = sorted(set(factors) - set(self.scales))
        if not self.scales and new:
            return Trial.of(new, gp.Kernel.initial(len(new)))
        # Where the noise is slight, a bolder start would swamp it, and take many steps to undo.
        scale = min(NEW_SCALE, self.log_noise / 2)
        return Trial(self.scales | dict.fromkeys(new, scale), self.log_noise)


@dataclass(frozen=True)
class Evidence:
    """One response over one split's points. It remembers, since the search revisits trials."""

    dense: FloatArray
    owners: IntArray
    scores: FloatArray
    """Of shape (points, 1)."""
    _evidence: dict[Trial, float] = field(default_factory=dict)
    _fitted: dict[Trial, Trial] = field(default_factory=dict)

    @property
    def flat(self) -> bool:
        return bool(np.ptp(self.scores) < 1e-9)

    @cached_property
    def least_log_noise(self) -> float:
        """A process that may pass through every yes, no or zero bends round inert factors."""
        ties = np.unique(self.scores, return_counts=True)[1].max() / len(self.scores)
        return _LEAST_NOISE_WITH_TIES if ties > _MANY_TIES else _LEAST_NOISE

    def inputs(self, trial: Trial) -> tuple[FloatArray, IntArray]:
        """The trial's columns, and the place of each one's factor in its kernel."""
        factors = sorted(trial.scales)
        columns = np.isin(self.owners, factors)
        return self.dense[:, columns], np.searchsorted(factors, self.owners[columns])

    def of(self, trial: Trial) -> float:
        if not trial.scales:
            white_noise = np.log(2 * np.pi * self.scores.var()) + 1
            return float(-0.5 * len(self.scores) * white_noise)
        if trial not in self._evidence:
            self._evidence[trial] = self._regression(trial).log_evidence
        return self._evidence[trial]

    def cost(self, trial: Trial, factor: int, ample: float) -> float:
        """The evidence lost by dropping a factor, with no refit. Beyond `ample`, it may be less."""
        if 2 * trial.scales[factor] + np.log(len(self.scores)) < trial.log_noise - 1:
            # All the points together can't show so slight an effect through the noise.
            return 0.0
        rest = trial.without([factor])
        if self.glance and (cost := self.glance.of(trial) - self.glance.of(rest)) > ample:
            return cost
        return self.of(trial) - self.of(rest)

    @cached_property
    def glance(self) -> "Evidence | None":
        """The first few of many points, which answer an easy question in a tenth of the time."""
        if len(self.scores) < 2 * _GLANCE:
            return None
        glance = Evidence(self.dense[:_GLANCE], self.owners, self.scores[:_GLANCE])
        return None if glance.flat else glance

    def fitted(self, trial: Trial, spread: float | None = None) -> Trial:
        if trial.scales and trial not in self._fitted:
            (dense, owners), floor = self.inputs(trial), self.least_log_noise
            kernel = gp.fit_kernel(
                dense, owners, self.scores, trial.kernel, _STEPS, spread, floor, rough=True
            )
            self._fitted[trial] = Trial.of(sorted(trial.scales), kernel)
        return self._fitted.get(trial, trial)

    def _regression(self, trial: Trial) -> gp.Regression:
        return gp.Regression(*self.inputs(trial), self.scores, trial.kernel, rough=True)

    def errors(self, trial: Trial) -> FloatArray:
        """Each point's score less its prediction from all the other points."""
        if not trial.scales:
            return self.scores[:, 0] - self.scores.mean()
        return self._regression(trial).posterior.leave_one_out_errors()[:, 0].astype(np.float64)

    def slopes(self, trial: Trial, count: int) -> Array:
        """How fast the evidence would grow with each of `count` factors."""
        if trial.scales:
            posterior = self._regression(trial).posterior
            return np.bincount(self.owners, gp.relevance_slopes(posterior, self.dense), count)
        return np.bincount(self.owners, (self.errors(trial) @ self.dense) ** 2, count)

    def with_waves(self) -> "Evidence":
        """With more factors: factor f + k·count is k + 1 half waves of a cosine along f's ranks.

        An effect that rises and falls again has no slope at a long scale, and a weak one can't pay
        for a short scale. To the wave that it resembles, it is a straight line.
        """
        levels = 1 + np.count_nonzero(np.diff(np.sort(self.dense, axis=0), axis=0), axis=0)
        columns, owners = [self.dense], [self.owners]
        varied = np.flatnonzero(levels > 2)
        shares = np.array([rank_shares(self.dense[:, at]) for at in varied], dtype=np.float32)
        for k in range(1, HALF_WAVES if len(varied) else 1):
            followed = levels[varied] > k + 1
            wave = np.sqrt(2.0) * np.cos((k + 1) * np.pi * shares[followed].T)
            columns.append(wave - wave.mean(axis=0))
            owners.append(self.owners[varied[followed]] + k * (self.owners.max() + 1))
        return Evidence(np.hstack(columns), np.concatenate(owners), self.scores)
