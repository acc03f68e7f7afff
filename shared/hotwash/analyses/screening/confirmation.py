"""A Gaussian process with one length scale for each candidate says which of them are real.

A factor is real if dropping it costs more than its bar in log evidence. The bar is the log of the
number of tests over the level, so the chance that any inert factor passes stays under that level.
"""

from collections.abc import Collection

import numpy as np

from hotwash.analyses.screening.evidence import HALF_WAVES, NEW_SCALE, Evidence, Trial
from hotwash.schemas.arrays import BoolArray, FloatArray

_ROUNDS, _NEWCOMERS, _MOST_FACTORS = 6, 3, 60
_WAVES_SHARE = 0.25
"""All the waves together may add this much of the level to the chance of a false factor."""
# Dropping a factor without a refit overstates the cost, but not by more than this many bars.
_BEYOND_DOUBT, _MOST_DOUBTS = 6.0, 3
_STURDY, _MOST_INFLATION = 1.8, 8.0


def confirm(
    evidence: Evidence,
    candidates: Collection[int],
    favourites: Collection[int],
    bars: FloatArray,
    eligible: BoolArray,
) -> Trial:
    """The real factors, starting from the candidates.

    Pruning can lose one strong factor to several that add up to it. So if it loses any of the
    proposers' `favourites`, a second search starts from those alone, and the better one wins.
    """
    count, evidence = len(bars), evidence.with_waves()
    wave_bars = bars + np.log((HALF_WAVES - 1) / _WAVES_SHARE)
    bars = np.concatenate([bars, np.tile(wave_bars, HALF_WAVES - 1)])
    eligible = np.tile(eligible, HALF_WAVES)

    def widened(trial: Trial, start: Trial) -> Trial:
        """Add to `start` the factors that `trial`'s evidence points to, and prune."""
        slopes = evidence.slopes(trial, len(bars)) * eligible
        slopes[list(trial.scales)] = 0.0
        wanted = max(_NEWCOMERS, len(trial.scales) // 2)
        waves = [count + wave for wave in _best(slopes[count:], wanted)]
        start = start.with_also(_best(slopes[:count], wanted) + waves)
        return _pruned(evidence, evidence.fitted(start), bars)

    def grown(trial: Trial) -> Trial:
        for _ in range(_ROUNDS):
            if not 0 < len(trial.scales) < _MOST_FACTORS:
                break
            wider = widened(trial, trial)
            if _net_evidence(evidence, wider, bars) <= _net_evidence(evidence, trial, bars):
                break
            trial, before = wider, trial
            if trial.factors(count) == before.factors(count):
                break
        return trial

    trials = [grown(widened(Trial(), Trial().with_also(candidates)))]
    if not {*favourites} <= trials[0].factors(count):
        alone = evidence.fitted(Trial().with_also(favourites))
        trials.append(grown(_pruned(evidence, alone, bars)))
    best = max(trials, key=lambda trial: _net_evidence(evidence, trial, bars))
    return _without_waves(_sturdy(evidence, best, bars[:count]), count)


def _sturdy(evidence: Evidence, trial: Trial, bars: FloatArray) -> Trial:
    """Drop the factors whose evidence rests on a few points.

    The evidence assumes even, normal noise and many points, so a rare yes, a sharp step or a small
    table inflates it. It is discounted for those, and weighed with a t statistic on the
    leave-one-out errors, which assumes less. A factor is judged together with its waves.
    """
    points = len(evidence.scores)
    while trial.scales:
        factors = sorted(trial.factors(len(bars)))
        squares, whole = evidence.errors(trial) ** 2, evidence.of(trial)
        crowding = points / max(points - 2 * len(factors), points / 2)
        if whole - evidence.of(Trial()) < _inflation(evidence.errors(Trial()) ** 2) * bars.min():
            return Trial()
        inflated = bars * crowding * _inflation(squares)
        rest = {f: trial.without([n for n in trial.scales if n % len(bars) == f]) for f in factors}
        costs = {factor: (whole - evidence.of(rest[factor])) / inflated[factor] for factor in rest}
        for factor in _doubtful(costs):
            leaner = evidence.fitted(rest[factor])
            growth = _without_outliers(evidence.errors(leaner) ** 2 - squares)
            t_squared = max(float(growth.mean()), 0.0) ** 2 * points / (growth.var() or 1.0)
            cost = (whole - evidence.of(leaner)) / inflated[factor]
            if cost + t_squared / crowding / 9 < _STURDY:
                trial = leaner
                break
        else:
            break
    return trial


def _doubtful(costs: dict[int, float]) -> list[int]:
    """The weakest few, by their costs in bars, that are worth a refit without them."""
    weakest = sorted(costs, key=costs.__getitem__)[:_MOST_DOUBTS]
    return [factor for factor in weakest if costs[factor] < _BEYOND_DOUBT]


def _inflation(squares: FloatArray) -> float:
    """How much more these squared errors vary than normal ones do."""
    squares = _without_outliers(squares)
    return float(np.clip(squares.var() / (squares.mean() ** 2 or 1.0) / 2, 1.0, _MOST_INFLATION))


def _without_outliers(values: FloatArray) -> FloatArray:
    return values.clip(*np.quantile(values, [0.005, 0.995]))


def _without_waves(trial: Trial, count: int) -> Trial:
    """Each wave hands its factor a scale that is short enough to follow it."""
    scales: dict[int, float] = {}
    for number, scale in trial.scales.items():
        k, factor = divmod(number, count)
        scale = max(scale, NEW_SCALE) + float(np.log(k + 1)) if k else scale
        scales[factor] = max(scale, scales.get(factor, scale))
    return Trial(scales, trial.log_noise)


def _best(values: FloatArray, count: int) -> list[int]:
    order = np.argsort(-values, kind="stable")[:count]
    return order[values[order] > 0].tolist()


def _net_evidence(evidence: Evidence, trial: Trial, bars: FloatArray) -> float:
    return evidence.of(trial) - float(bars[list(trial.scales)].sum())


def _pruned(evidence: Evidence, trial: Trial, bars: FloatArray) -> Trial:
    """Drop factors until each clears its bar, and the set beats white noise by all the bars."""
    while trial.scales:
        net = _net_evidence(evidence, trial, bars)
        costs = {
            f: evidence.cost(trial, f, _BEYOND_DOUBT * bars[f]) / bars[f] for f in trial.scales
        }
        weakest = sorted(costs, key=costs.__getitem__)
        if costs[weakest[0]] < 1:
            # They go together, unless they were cheap only as stand-ins for each other.
            short = [factor for factor in weakest if costs[factor] < 1]
            while len(short) > 1 and _net_evidence(evidence, trial.without(short), bars) < net:
                short.pop()
            trial = evidence.fitted(trial.without(short))
            continue
        refits = (evidence.fitted(trial.without([factor])) for factor in _doubtful(costs))
        leaner = next((t for t in refits if _net_evidence(evidence, t, bars) > net), None)
        if leaner is None and net > evidence.of(Trial()):
            break
        trial = leaner or evidence.fitted(trial.without(weakest[:1]))
    return trial
