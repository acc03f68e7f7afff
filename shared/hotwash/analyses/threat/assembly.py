"""Cross-validated parts, weighed, refitted and calibrated into one threat model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import numpy as np

from hotwash.analyses.threat.calibration import COVERAGES, blank_changes, bounds, calibrate
from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.predictor.link import Link
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.analyses.threat.problem import Folds, Problem, sample, scenarios
from hotwash.learning.threads import together
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import Array, FloatArray

BACKGROUND_ROWS = 8
# A part with less weight than this isn't worth its time at every score.
_LEAST_WEIGHT = 0.1
# Measuring what blanks do costs a score for each attribute of each row.
_FEWEST_BLANKED, _MOST_BLANKED, _BLANKED_CELLS = 200, 1000, 50_000


@dataclass(frozen=True)
class Trial:
    """One part of a model, fitted on each split's training rows."""

    held_out: FloatArray
    """Its value for each of `Folds.tested`."""
    fold: Callable[[int], Blend]
    refit: Callable[[Progress], Blend]
    """Fits it on all rows."""

    @classmethod
    def of(
        cls, blends: Sequence[Blend], coded: Coded, folds: Folds, refit: Callable[[Progress], Blend]
    ) -> Self:
        pairs = zip(blends, folds.splits, strict=True)
        held_out = np.concatenate([blend(coded.matrix[test]) for blend, (_, test) in pairs])
        return cls(held_out, blends.__getitem__, refit)


Part = Callable[[Coded, FloatArray, Folds, float, Progress], Trial]
"""Takes the target, and the held-out error of the recipe's first part."""


@dataclass(frozen=True)
class Recipe:
    """All that tells one method from the other."""

    problem: Problem
    coded: Coded
    link: Link
    parts: Mapping[str, Part]


class Assembly:
    """A recipe's parts, cross-validated and weighed."""

    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        problem, self._coded, self.link = recipe.problem, recipe.coded, recipe.link
        self._problem, self.folds, values = problem, problem.folds, self.link.values(problem.target)
        self._tested, self._truth = problem.take(self.folds.tested), values[self.folds.tested]
        first, *others = (
            partial(p, self._coded, values, self.folds) for p in recipe.parts.values()
        )
        trials = [first(np.inf, stage(progress, 0.0, 1 / len(recipe.parts)))]
        rival = np.sqrt(np.mean((trials[0].held_out - self._truth) ** 2))
        rest = stage(progress, 1 / len(recipe.parts), 1.0)
        trials += together([partial(part, rival) for part in others], rest)
        self._trials = dict(zip(recipe.parts, trials, strict=True))

        predictions = np.array([trial.held_out for trial in trials])
        shares, *by_panel = _blend_weights(predictions, self._tested, self.link, self.folds)
        self.weights = {name: float(s) for name, s in zip(self._trials, shares, strict=True) if s}
        blended = (np.array(by_panel)[self.folds.panels].T * predictions).sum(axis=0)
        self._values = np.clip(blended, self.link.least, self.link.most)
        self._errors = np.clip(shares @ predictions, self.link.least, self.link.most) - self._truth

    def model(self, progress: Progress) -> Threat:
        progress(0.0, "Calibrating the intervals")
        if self.folds.spares_refit:
            return self._threat(self._fold(0), self.link, self._spread)
        tasks: list[Callable[[Progress], Any]] = [self._trials[name].refit for name in self.weights]
        tasks.append(lambda _: self._spread)
        *parts, spread = together(tasks, progress)
        return self._threat(Blend.weighted(parts, [*self.weights.values()]), self.link, spread)

    def held_out(self, widened: bool = False) -> dict[str, Array]:
        """Each tested row's score and interval. Only `widened` intervals allow for its blanks."""
        coverage = self._problem.params.coverage
        halves: FloatArray = np.ones(len(self._values))
        if widened:
            halves = self._spread.half_widths(self._tested.matrix, coverage)
        misses = (self._values - self._truth) / halves
        reach = [np.interp(coverage, COVERAGES, bounds(misses[rows])) for rows in self.folds.judges]
        halves *= np.array(reach)[self.folds.panels]
        ends = self.link._replace(least=-np.inf, most=np.inf)
        sides = {"score": 0, "low": -1, "high": 1}
        return {name: ends.scores(self._values + side * halves) for name, side in sides.items()}

    @cached_property
    def _spread(self) -> Spread:
        matrix, blanked, changes = self._tested.matrix, [], []
        most = int(np.clip(_BLANKED_CELLS // matrix.shape[1], _FEWEST_BLANKED, _MOST_BLANKED))
        owners = np.repeat(range(len(self.folds)), [len(test) for _, test in self.folds.splits])
        inner = Link(least=self.link.least, most=self.link.most)
        for fold in range(len(self.folds)):
            blanked.append(sample(np.flatnonzero(owners == fold), most, self._coded.seed))
            model = self._threat(self._fold(fold), inner, Spread.unknown(matrix.shape[1]))
            changes.append(blank_changes(model, matrix[blanked[-1]]))
            if scenarios(self._tested.groups[np.concatenate(blanked)]) >= _FEWEST_BLANKED:
                break
        return calibrate(matrix, self._errors, np.concatenate(blanked), np.vstack(changes))

    @cached_property
    def _background(self) -> FloatArray:
        return background(self._problem.matrix.T, [f.name for f in self._problem.features])

    def _fold(self, fold: int) -> Blend:
        parts = [self._trials[name].fold(fold) for name in self.weights]
        return Blend.weighted(parts, [*self.weights.values()])

    def _threat(self, blend: Blend, link: Link, spread: Spread) -> Threat:
        features, params, rows = self._problem.features, self._problem.params, self._background
        coding, targets = self._coded.coding, [params.target]
        return Threat(features, targets, coding, blend, link, spread, rows, params.coverage)


def _blend_weights(
    predictions: FloatArray, tested: Problem, link: Link, folds: Folds
) -> FloatArray:
    """The mean of all mixtures, each by the likelihood of its held-out errors.

    With few rows the one best mixture is mostly luck; with many, this comes to the same. The first
    weights are from all tested rows, and the others from each panel's judges.
    """
    tenths = [mix for mix in product(range(11), repeat=len(predictions)) if sum(mix) == 10]
    mixtures = np.array(tenths) / 10
    judges = np.vstack([np.ones(len(tested)), folds.judges])
    errors = judges @ np.abs(link.scores(mixtures @ predictions) - tested.target).T + 1e-300
    counts = judges.mean(axis=1, keepdims=True) * scenarios(tested.groups)
    weights = (errors.min(axis=1, keepdims=True) / errors) ** counts @ mixtures
    weights[weights < _LEAST_WEIGHT * weights.sum(axis=1, keepdims=True)] = 0.0
    return weights / weights.sum(axis=1, keepdims=True)


def background(columns: Sequence[FloatArray] | FloatArray, names: Sequence[str]) -> FloatArray:
    """A few rows in which each column takes evenly spaced quantiles, in a shuffled order."""
    rng, shares = np.random.default_rng(0), (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS
    rows = np.zeros((BACKGROUND_ROWS, len(names)))
    for index in np.argsort(names):
        known = np.sort(columns[index][np.isfinite(columns[index])])
        if len(known):
            rows[:, index] = rng.permutation(known[np.ceil(shares * len(known)).astype(int) - 1])
    return rows
