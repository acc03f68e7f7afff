"""A Gaussian process with one length scale for each candidate says which of them are real.

A factor is real if dropping it costs more than its bar in log evidence. The bar is the log of the
number of tests over the level, so the chance that any inert factor passes stays under that level.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from hotwash.methods import gaussian_process as gp
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

MOST_POINTS = 700
"""A process is cubic in its points, so it takes a sample of a larger table."""
_ROUNDS, _NEWCOMERS, _MOST_FACTORS = 6, 4, 60
_NEW_SCALE = np.log(0.08)
# Dropping a factor without a refit overstates the cost, but not by more than this many bars.
_BEYOND_DOUBT = 6.0


@dataclass(frozen=True)
class Trial:
    """A set of factors, and the process that fits them."""

    scales: dict[int, float] = field(default_factory=dict)
    """Each factor's log scale."""
    log_noise: float = float(np.log(0.1))

    @property
    def kernel(self) -> gp.Kernel:
        return gp.Kernel(np.array([self.scales[f] for f in sorted(self.scales)]), self.log_noise)

    def without(self, factors: Collection[int]) -> "Trial":
        return Trial({f: s for f, s in self.scales.items() if f not in factors}, self.log_noise)

    def with_also(self, factors: Iterable[int]) -> "Trial":
        new = sorted(set(factors) - set(self.scales))
        if not self.scales and new:
            return Trial(dict(zip(new, gp.Kernel.initial(len(new)).log_scales, strict=True)))
        return Trial(self.scales | dict.fromkeys(new, _NEW_SCALE), self.log_noise)


@dataclass(frozen=True)
class Evidence:
    """One response over one split's points."""

    dense: FloatArray
    owners: IntArray
    scores: FloatArray
    """Of shape (points, 1)."""

    def inputs(self, trial: Trial) -> tuple[FloatArray, IntArray]:
        """The trial's columns, and the place of each one's factor in its kernel."""
        factors = sorted(trial.scales)
        columns = np.isin(self.owners, factors)
        return self.dense[:, columns], np.searchsorted(factors, self.owners[columns])

    def of(self, trial: Trial) -> float:
        if not trial.scales:
            white_noise = np.log(2 * np.pi * self.scores.var()) + 1
            return float(-0.5 * len(self.scores) * white_noise)
        return gp.log_evidence(*self.inputs(trial), self.scores, trial.kernel)

    def fitted(self, trial: Trial, steps: int, spread: float | None = None) -> Trial:
        if not trial.scales:
            return trial
        kernel = gp.fit_kernel(*self.inputs(trial), self.scores, trial.kernel, steps, spread)
        scales = dict(zip(sorted(trial.scales), kernel.log_scales.tolist(), strict=True))
        return Trial(scales, kernel.log_noise)

    def costs(self, trial: Trial) -> dict[int, float]:
        """The evidence lost by dropping each factor, with the other scales left as they are."""
        whole = self.of(trial)
        return {factor: whole - self.of(trial.without([factor])) for factor in trial.scales}

    def slopes(self, trial: Trial) -> FloatArray:
        """How fast the evidence would grow with each factor."""
        posterior = gp.condition(*self.inputs(trial), self.scores, trial.kernel)
        return np.bincount(self.owners, gp.relevance_slopes(posterior, self.dense))


def confirm(
    evidence: Evidence, candidates: Collection[int], bars: FloatArray, eligible: BoolArray
) -> Trial:
    """Prune the candidates, then try those that the evidence points to, until none is added."""
    trial = _pruned(evidence, evidence.fitted(Trial().with_also(candidates), 25), bars)
    refused: set[int] = set()
    for _ in range(_ROUNDS):
        if not 0 < len(trial.scales) < _MOST_FACTORS:
            break
        slopes = np.where(eligible, evidence.slopes(trial), 0.0)
        slopes[[*trial.scales, *refused]] = 0.0
        best = np.argsort(-slopes, kind="stable")[: max(_NEWCOMERS, len(trial.scales) // 2)]
        newcomers = best[slopes[best] > 0].tolist()
        if not newcomers:
            break
        wider = _pruned(evidence, evidence.fitted(trial.with_also(newcomers), 15), bars)
        if set(wider.scales) == set(trial.scales):
            return wider
        if _net_evidence(evidence, wider, bars) <= _net_evidence(evidence, trial, bars):
            break
        refused |= set(newcomers) - set(wider.scales)
        trial = wider
    return trial


def _net_evidence(evidence: Evidence, trial: Trial, bars: FloatArray) -> float:
    return evidence.of(trial) - float(bars[list(trial.scales)].sum())


def _pruned(evidence: Evidence, trial: Trial, bars: FloatArray) -> Trial:
    """Drop factors until each clears its bar, and the set beats white noise by all the bars."""
    while trial.scales:
        costs = evidence.costs(trial)
        weakest = sorted(costs, key=lambda factor: costs[factor] / bars[factor])
        if short := [factor for factor in weakest if costs[factor] < bars[factor]]:
            # Those just under the bar get another hearing once the hopeless ones are gone.
            hopeless = [factor for factor in short if costs[factor] < bars[factor] / 2]
            trial = evidence.fitted(trial.without(hopeless or short[:1]), 10)
            continue
        net = _net_evidence(evidence, trial, bars)
        doubtful = [factor for factor in weakest if costs[factor] < _BEYOND_DOUBT * bars[factor]]
        refits = (evidence.fitted(trial.without([factor]), 10) for factor in doubtful)
        leaner = next((t for t in refits if _net_evidence(evidence, t, bars) > net), None)
        if leaner is None and net > evidence.of(Trial()):
            break
        trial = leaner or evidence.fitted(trial.without(weakest[:1]), 10)
    return trial
