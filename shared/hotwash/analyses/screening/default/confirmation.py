"""A Gaussian process with one length scale for each candidate says which of them are active.

The search is stepwise selection: it adds the factors that the evidence's gradient points to, and
eliminates those that don't pay. A factor is active if dropping it costs more than its threshold in
log evidence. The threshold is the log of the number of tests over the level, as in Bonferroni's
correction, so the chance that any inert factor passes stays under that level.
"""

from collections.abc import Collection

import numpy as np

from hotwash.analyses.screening.default.evidence import HALF_WAVES, NEW_LOG_SCALE, Evidence, Trial
from hotwash.schemas.arrays import BoolArray, FloatArray

# Limits on the cost. A search ends sooner, with the first round that adds no factor.
MAX_ROUNDS = 6
MAX_FACTORS = 60
# A round tries at least this many new factors, since some matter only together.
MIN_ADDED = 3
# All the waves together may add this much of the level to the chance of a false factor.
WAVES_SHARE = 0.25
# Dropping a factor without a refit overstates the cost, but not by more than this many thresholds.
BEYOND_DOUBT = 6.0
# A refit is costly, so only this many of the weakest factors get one in each pass.
MAX_REFITS = 3
# A factor is robust if its discounted cost, in thresholds, and its t², in units of `CLEAR_T`², add
# up to this. At 2, each could just pass alone; a little less allows for both being noisy.
ROBUST_SCORE = 1.8
CLEAR_T = 3.0
# The most by which heavy tails may raise a threshold, so that a strong factor can always pass.
MAX_INFLATION = 8.0
# The share at each end that is winsorised, lest one or two points decide a variance.
WINSORISED_SHARE = 0.005


def confirm(
    evidence: Evidence,
    candidates: Collection[int],
    favourites: Collection[int],
    thresholds: FloatArray,
    eligible: BoolArray,
) -> Trial:
    """The active factors, and the kernel that fits them.

    Args:
        evidence: The response and the points.
        candidates: The factors from which the search starts.
        favourites: The strongest candidates. Elimination can lose one strong factor to several
            that add up to it. So if it loses any of these, a second search starts from them alone,
            and the better result wins.
        thresholds: The log evidence that each factor must be worth.
        eligible: Which factors the search may add.
    """
    count = len(thresholds)
    evidence = evidence.with_waves()
    wave_thresholds = thresholds + np.log((HALF_WAVES - 1) / WAVES_SHARE)
    thresholds = np.concatenate([thresholds, np.tile(wave_thresholds, HALF_WAVES - 1)])
    eligible = np.tile(eligible, HALF_WAVES)

    def forward_step(trial: Trial, start: Trial) -> Trial:
        """Add to `start` the factors that `trial`'s evidence points to, and eliminate."""
        gradient = evidence.relevance_gradient(trial, len(thresholds)) * eligible
        gradient[list(trial.scales)] = 0.0
        wanted = max(MIN_ADDED, len(trial.scales) // 2)
        factors = _largest(gradient[:count], wanted)
        waves = [count + wave for wave in _largest(gradient[count:], wanted)]
        wider = evidence.fitted(start.with_also(factors + waves))
        return _backward_elimination(evidence, wider, thresholds)

    def penalised(trial: Trial) -> float:
        return _penalised_evidence(evidence, trial, thresholds)

    def stepwise(trial: Trial) -> Trial:
        for _ in range(MAX_ROUNDS):
            if not 0 < len(trial.scales) < MAX_FACTORS:
                break
            wider = forward_step(trial, trial)
            if penalised(wider) <= penalised(trial):
                break
            if wider.factors(count) == trial.factors(count):
                return wider
            trial = wider
        return trial

    trials = [stepwise(forward_step(Trial(), Trial().with_also(candidates)))]
    if not set(favourites) <= trials[0].factors(count):
        alone = evidence.fitted(Trial().with_also(favourites))
        trials.append(stepwise(_backward_elimination(evidence, alone, thresholds)))
    best = max(trials, key=penalised)
    return _without_waves(_robust_factors(evidence, best, thresholds[:count]), count)


def _backward_elimination(evidence: Evidence, trial: Trial, thresholds: FloatArray) -> Trial:
    """Drop factors until each clears its threshold, and the set beats white noise by their sum."""

    def penalised(trial: Trial) -> float:
        return _penalised_evidence(evidence, trial, thresholds)

    def cost_in_thresholds(trial: Trial, factor: int) -> float:
        threshold = thresholds[factor]
        return evidence.cost_of_dropping(trial, factor, BEYOND_DOUBT * threshold) / threshold

    while trial.scales:
        current = penalised(trial)
        costs = {factor: cost_in_thresholds(trial, factor) for factor in trial.scales}
        weakest = sorted(costs, key=costs.__getitem__)
        failing = [factor for factor in weakest if costs[factor] < 1]
        if failing:
            # They go together, unless they were cheap only as substitutes for each other.
            while len(failing) > 1 and penalised(trial.without(failing)) < current:
                failing.pop()
            trial = evidence.fitted(trial.without(failing))
            continue
        refits = (evidence.fitted(trial.without([factor])) for factor in _doubtful(costs))
        better = next((refit for refit in refits if penalised(refit) > current), None)
        if better is None and current > evidence.of(Trial()):
            break
        trial = better or evidence.fitted(trial.without(weakest[:1]))
    return trial


def _robust_factors(evidence: Evidence, trial: Trial, thresholds: FloatArray) -> Trial:
    """Drop the factors whose evidence rests on a few points.

    The evidence assumes even, normal noise and many points, so a rare yes, a sharp step or a small
    table inflates it. It is discounted for those, and weighed with a t statistic on the
    leave-one-out residuals, which assumes less. A factor is judged together with its waves.
    """
    points = len(evidence.scores)
    count = len(thresholds)
    null_inflation = _inflation(evidence.residuals(Trial()) ** 2) if trial.scales else 1.0
    while trial.scales:
        whole = evidence.of(trial)
        if whole - evidence.of(Trial()) < null_inflation * thresholds.min():
            return Trial()
        factors = sorted(trial.factors(count))
        squares = evidence.residuals(trial) ** 2
        # Each factor uses up about two degrees of freedom.
        small_sample = points / max(points - 2 * len(factors), points / 2)
        inflated = thresholds * small_sample * _inflation(squares)
        rest = {
            factor: trial.without([number for number in trial.scales if number % count == factor])
            for factor in factors
        }
        costs = {factor: (whole - evidence.of(rest[factor])) / inflated[factor] for factor in rest}
        for factor in _doubtful(costs):
            refit = evidence.fitted(rest[factor])
            growth = _winsorised(evidence.residuals(refit) ** 2 - squares)
            t_squared = max(float(growth.mean()), 0.0) ** 2 * points / (growth.var() or 1.0)
            cost = (whole - evidence.of(refit)) / inflated[factor]
            if cost + t_squared / small_sample / CLEAR_T**2 < ROBUST_SCORE:
                trial = refit
                break
        else:
            break
    return trial


def _doubtful(costs: dict[int, float]) -> list[int]:
    """The weakest few factors, by their `costs` in thresholds, that are worth a refit."""
    weakest = sorted(costs, key=costs.__getitem__)[:MAX_REFITS]
    return [factor for factor in weakest if costs[factor] < BEYOND_DOUBT]


def _inflation(squares: FloatArray) -> float:
    """How much more these squared residuals vary than normal ones, whose variance is 2·mean²."""
    squares = _winsorised(squares)
    return float(np.clip(squares.var() / (squares.mean() ** 2 or 1.0) / 2, 1.0, MAX_INFLATION))


def _winsorised(values: FloatArray) -> FloatArray:
    return values.clip(*np.quantile(values, [WINSORISED_SHARE, 1 - WINSORISED_SHARE]))


def _without_waves(trial: Trial, count: int) -> Trial:
    """Each wave hands its factor a length scale that is short enough to follow it."""
    scales: dict[int, float] = {}
    for number, scale in trial.scales.items():
        wave, factor = divmod(number, count)
        if wave:
            scale = max(scale, NEW_LOG_SCALE) + float(np.log(wave + 1))
        scales[factor] = max(scale, scales.get(factor, scale))
    return Trial(scales, trial.log_noise)


def _largest(values: FloatArray, count: int) -> list[int]:
    """The places of the `count` largest values, among those above 0."""
    order = np.argsort(-values, kind="stable")[:count]
    return order[values[order] > 0].tolist()


def _penalised_evidence(evidence: Evidence, trial: Trial, thresholds: FloatArray) -> float:
    return evidence.of(trial) - float(thresholds[list(trial.scales)].sum())
