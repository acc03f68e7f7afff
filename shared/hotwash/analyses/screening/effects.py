"""What each factor does to a surrogate's predictions: its share, its curve and its interactions.

A factor is resampled by giving each run another run's value of it. The shares are Sobol' total
indices, by Jansen's estimator, and are taken over the target's variance, noise included.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from hotwash.analyses.screening.model import Stack
from hotwash.analyses.screening.study import Study
from hotwash.learning.encoder import Encoder
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.screening import Curve, Effect, Interaction

# Each index costs a prediction of this many runs, and is good to about a twentieth of itself.
SAMPLE_RUNS = 1024
# Every point of a curve averages the same runs, so that a few give a smooth shape.
CURVE_RUNS = 128
# As many points, or categories, as a small chart can show.
CURVE_POINTS = 15
MAX_CURVE_CATEGORIES = 30
# Pairs grow as the square, so a factor is paired only with this many of the strongest.
MAX_PARTNERS = 10
# A smaller interaction may be no more than the surrogate's own error, and is not reported.
MIN_INTERACTION = 0.002


class Sensitivity:
    """A sensitivity analysis of one response's surrogate. Aliased factors move together.

    Args:
        study: The runs, from which the factors' values are drawn.
        stack: The surrogate.
        response: Which of its responses to analyse.
        runs: The runs to draw from. The response must have a value in each.
    """

    def __init__(self, study: Study, stack: Stack, response: int, runs: IntArray) -> None:
        rng = np.random.default_rng(0)

        def sample() -> FloatArray:
            """Each run comes equally often, which is steadier than drawing with replacement."""
            return study.dense[rng.permutation(np.resize(rng.permutation(runs), SAMPLE_RUNS))]

        self.study = study
        self._predict = partial(stack, response=response)
        self._variance = max(float(study.values[runs, response].var()), 1e-300)
        self._base = sample()
        self._donors = sample()
        self._resampled = cache(self._predict_resampled)

    def total_indices(self, factors: Sequence[int]) -> list[float]:
        """The share of the variance that involves each of `factors`."""
        base = self._resampled()

        def total_index(factor: int) -> float:
            change = self._resampled(factor) - base
            return min(1.0, float(np.mean(change**2)) / 2 / self._variance)

        return on_cores(total_index, factors)

    def interaction(self, one: int, other: int) -> float:
        """The share of the variance that involves both factors: their total interaction index."""
        both = self._resampled(*sorted((one, other)))
        change = both - self._resampled(one) - self._resampled(other) + self._resampled()
        return min(1.0, float(np.mean(change**2)) / 4 / self._variance)

    def partial_dependence(self, factor: int) -> Curve:
        """The mean prediction at each of some values of `factor`."""
        study = self.study
        feature = study.features[factor]
        columns = study.columns([factor])
        values, labels = self._grid(factor)
        settings = Encoder([feature])(values[:, None])
        dense = np.tile(self._base[:CURVE_RUNS], (len(values), 1))
        aliased = study.layout.with_aliases([factor])[study.owners]
        if aliased.sum() > len(columns):
            # Its aliases take the values that they had in a run with the nearest setting.
            own = study.dense[:, columns]
            nearest = [np.abs(own - setting).sum(axis=1).argmin() for setting in settings]
            dense[:, aliased] = np.repeat(study.dense[nearest][:, aliased], CURVE_RUNS, axis=0)
        dense[:, columns] = np.repeat(settings, CURVE_RUNS, axis=0)
        means = self._predict(dense).reshape(len(values), -1).mean(axis=1)
        return Curve(x=labels, y=means.tolist())

    def _grid(self, factor: int) -> tuple[FloatArray, list[float] | list[str]]:
        """A curve's values of the factor, as a table's matrix holds them and as people read them.

        They are all values that were run, so a factor with three levels has three.
        """
        feature = self.study.features[factor]
        encoded = self.study.dense[:, self.study.columns([factor])]
        if feature.type != "number":
            counts = encoded[:, : len(feature.words)].sum(axis=0)
            codes = np.sort(np.argsort(-counts, kind="stable")[:MAX_CURVE_CATEGORIES])
            return codes.astype(np.float64), [feature.words[code] for code in codes]
        scores = encoded[encoded[:, 1] == 0, 0] if feature.has_blanks else encoded[:, 0]
        levels = np.unique(scores)
        if len(levels) > CURVE_POINTS:
            quantiles = np.linspace(0, 1, CURVE_POINTS)
            levels = np.unique(np.quantile(scores, quantiles, method="nearest"))
        values = levels.astype(np.float64) * feature.std + feature.mean
        # The scores are float32, so further digits would be rounding error.
        decimals = 5 - int(np.floor(np.log10(feature.std)))
        return values, values.round(decimals).tolist()

    def _predict_resampled(self, *factors: int) -> FloatArray:
        columns = self.study.layout.with_aliases(list(factors))[self.study.owners]
        dense = self._base.copy()
        dense[:, columns] = self._donors[:, columns]
        return self._predict(dense)


def effects(sensitivity: Sensitivity, factors: Sequence[int]) -> dict[int, Effect]:
    """The effect of each of `factors` on the response that `sensitivity` analyses."""
    study = sensitivity.study
    representatives = study.layout.representatives
    indices = sensitivity.total_indices(representatives[list(factors)].tolist())
    shares = dict(zip(factors, indices, strict=True))
    partners = sorted(factors, key=lambda factor: -shares[factor])[:MAX_PARTNERS]
    # A design that changes one factor at a time shows no interactions.
    if study.layout.baseline is not None:
        partners = []

    # An interaction is part of both factors' shares, so a small share rules it out.
    pairs = {
        frozenset((factor, other))
        for factor, other in product(factors, partners)
        if representatives[other] != representatives[factor]
        and min(shares[factor], shares[other]) >= MIN_INTERACTION
    }
    sizes = on_cores(lambda pair: sensitivity.interaction(*sorted(pair)), pairs)
    interactions = dict(zip(pairs, sizes, strict=True))

    def strongest_interaction(factor: int) -> Interaction | None:
        found = [(interactions.get(frozenset((factor, other)), 0.0), other) for other in partners]
        share, other = max(found, default=(0.0, 0))
        if share < MIN_INTERACTION:
            return None
        return Interaction(factor=study.names[other], share=share)

    curves = on_cores(sensitivity.partial_dependence, factors)
    return {
        factor: Effect(share=shares[factor], curve=curve, interaction=strongest_interaction(factor))
        for factor, curve in zip(factors, curves, strict=True)
    }
