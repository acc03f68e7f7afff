"""What each factor does to a surrogate's predictions: its share, its curve and its interactions.

A factor is moved by giving each run another run's value of it. The shares are Sobol' total
indices, by Jansen's estimator, and are taken over the target's variance, noise included.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from hotwash.analyses.screening.model import Stack
from hotwash.analyses.screening.study import Study
from hotwash.learning.encoder import Dense
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.screening import Curve, Effect, Interaction

_RUNS, _CURVE_RUNS, _CURVE_POINTS, _MOST_WORDS = 1024, 128, 15, 30
_MOST_PARTNERS = 10
_LEAST_INTERACTION = 0.002


class Probe:
    """Asks one response's surrogate what happens when factors move."""

    def __init__(self, study: Study, stack: Stack, response: int, runs: IntArray) -> None:
        """`runs` are those in which the response has a value."""
        rng = np.random.default_rng(0)
        # Each run takes its turn equally often, which is steadier than drawing with replacement.
        here, there = (rng.permutation(np.resize(rng.permutation(runs), _RUNS)) for _ in range(2))
        self.study, self.predict = study, partial(stack, response=response)
        self.variance = max(float(study.values[runs, response].var()), 1e-300)
        self.here, self.there = study.dense[here], study.dense[there]
        self.moved = cache(self._moved)

    def shares(self, factors: Sequence[int]) -> list[float]:
        self.moved()
        return on_cores(self.share, factors)

    def share(self, factor: int) -> float:
        change = self.moved(factor) - self.moved()
        return min(1.0, float(np.mean(change**2)) / 2 / self.variance)

    def interaction(self, one: int, other: int) -> float:
        both = self.moved(*sorted((one, other)))
        change = both - self.moved(one) - self.moved(other) + self.moved()
        return min(1.0, float(np.mean(change**2)) / 4 / self.variance)

    def curve(self, factor: int) -> Curve:
        feature, columns = self.study.features[factor], self.study.columns([factor])
        x: list[float] | list[str]
        if feature.type == "number":
            # Only values that were run, so that a factor with three levels has three points.
            standard = self.study.dense[:, columns[0]]
            if feature.has_blanks:
                standard = standard[self.study.dense[:, columns[1]] == 0]
            levels = np.unique(standard)
            if len(levels) > _CURVE_POINTS:
                shares = np.linspace(0, 1, _CURVE_POINTS)
                levels = np.unique(np.quantile(standard, shares, method="nearest"))
            values = levels.astype(np.float64) * feature.std + feature.mean
            x = values.round(5 - int(np.floor(np.log10(feature.std)))).tolist()
        else:
            counts = self.study.dense[:, columns[: len(feature.words)]].sum(axis=0)
            values = np.sort(np.argsort(-counts, kind="stable")[:_MOST_WORDS]).astype(np.float64)
            x = [feature.words[int(code)] for code in values]
        dense = np.tile(self.here[:_CURVE_RUNS], (len(values), 1))
        settings = Dense([feature])(values[:, None])
        # Its companions take the values that they had in a run with the nearest setting.
        leaders = self.study.layout.leaders
        family = (leaders == leaders[factor])[self.study.owners]
        if family.sum() > len(columns):
            own = self.study.dense[:, columns]
            nearest = [np.abs(own - setting).sum(axis=1).argmin() for setting in settings]
            dense[:, family] = np.repeat(self.study.dense[nearest][:, family], _CURVE_RUNS, axis=0)
        dense[:, columns] = np.repeat(settings, _CURVE_RUNS, axis=0)
        return Curve(x=x, y=self.predict(dense).reshape(len(values), -1).mean(axis=1).tolist())

    def _moved(self, *factors: int) -> FloatArray:
        """Factors that only moved together move together here too."""
        leaders = self.study.layout.leaders
        columns = np.isin(leaders, leaders[list(factors)])[self.study.owners]
        dense = self.here.copy()
        dense[:, columns] = self.there[:, columns]
        return self.predict(dense)


def effects(probe: Probe, factors: Sequence[int]) -> dict[int, Effect]:
    """The effect of each of `factors`. Interactions are sought with the strongest of them."""
    leaders = probe.study.layout.leaders
    shares = dict(zip(factors, probe.shares(leaders[list(factors)].tolist()), strict=True))
    partners = sorted(factors, key=lambda factor: -shares[factor])[:_MOST_PARTNERS]
    if probe.study.layout.baseline is not None:
        partners = []

    # An interaction is part of both factors' shares, so a small share rules it out.
    pairs = {
        frozenset((factor, other))
        for factor, other in product(factors, partners)
        if leaders[other] != leaders[factor]
        and min(shares[factor], shares[other]) >= _LEAST_INTERACTION
    }
    sizes = on_cores(lambda pair: probe.interaction(*sorted(pair)), pairs)
    joint = dict(zip(pairs, sizes, strict=True))

    def strongest_interaction(factor: int) -> Interaction | None:
        found = [(joint.get(frozenset((factor, other)), 0.0), other) for other in partners]
        share, other = max(found, default=(0.0, 0))
        if share < _LEAST_INTERACTION:
            return None
        return Interaction(factor=probe.study.names[other], share=share)

    return {
        factor: Effect(
            share=shares[factor],
            curve=curve,
            interaction=strongest_interaction(factor),
        )
        for factor, curve in zip(factors, on_cores(probe.curve, factors), strict=True)
    }
