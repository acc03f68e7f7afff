"""Stacking: members are cross-validated, weighted by their held-out errors, and refitted.

The weights are not negative and sum to 1, as in Breiman's stacked regressions, so the result is one
`Blend`. The same held-out errors calibrate its intervals. The paper's method is a stack of one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import numpy as np

from hotwash.analyses.threat.fitting.calibration import (
    COVERAGES,
    blank_changes,
    calibrate,
    conformal_quantiles,
)
from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import Folds, count_scenarios, sample
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.predictor.link import Link
from hotwash.analyses.threat.predictor.shapley import background_rows
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.learning.threads import together
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import Array, FloatArray

# Weights are searched in tenths, which makes 66 mixtures of three members.
_WEIGHT_STEPS = 10
# A member with less weight than this isn't worth its time at every score.
_MIN_WEIGHT = 0.1
# Measuring what blanks do costs a score for each attribute of each row. So it takes a sample of
# this many cells, but within these numbers of rows. Of 200 errors, 20 lie past a 90% bound.
_BLANKED_CELLS = 50_000
_MIN_BLANKED_ROWS = 200
_MAX_BLANKED_ROWS = 1000


@dataclass(frozen=True)
class CrossValidated:
    """One member of a stack, fitted on each split's training rows."""

    held_out: FloatArray
    """Its value for each of `Folds.tested`."""
    fold: Callable[[int], Blend]
    """Gives its fit on the split of that number."""
    refit: Callable[[Progress], Blend]
    """Fits it on all rows."""

    @classmethod
    def of(
        cls,
        blends: Sequence[Blend],
        coded: CodedRows,
        folds: Folds,
        refit: Callable[[Progress], Blend],
    ) -> Self:
        """From `blends`, one for each split of `folds`, which are tested on the rows of `coded`."""
        pairs = zip(blends, folds.splits, strict=True)
        held_out = np.concatenate([blend(coded.matrix[test]) for blend, (_, test) in pairs])
        return cls(held_out, blends.__getitem__, refit)


Member = Callable[[CodedRows, FloatArray, Folds, float, Progress], CrossValidated]
"""Cross-validates one learner.

It takes the coded rows, their targets on the link's scale, the folds, the held-out RMSE of the
stack's first member (infinite for that member itself), and a function to report progress to.
"""


@dataclass(frozen=True)
class Specification:
    """All that tells one method from the other."""

    data: TrainingSet
    coded: CodedRows
    link: Link
    """The scale on which the members learn the target."""
    members: Mapping[str, Member]
    """By the name that the report gives each."""


class Stack:
    """A method's members, cross-validated and weighted.

    Args:
        specification: The rows, their coding, the link and the members.
        progress: Told of each step.
    """

    def __init__(self, specification: Specification, progress: Progress) -> None:
        self._data = specification.data
        self._coded = specification.coded
        self._link = specification.link
        self._folds = self._data.folds
        self._tested = self._data.take(self._folds.tested)
        self._truth = self._link.values(self._tested.target)
        self._members = self._cross_validate(specification.members, progress)

        predictions = np.array([member.held_out for member in self._members.values()])
        weights = _stacking_weights(predictions, self._tested, self._link, self._folds)
        overall = weights[0]
        pairs = zip(self._members, overall.tolist(), strict=True)
        self.weights = {name: weight for name, weight in pairs if weight}
        """The weight of each member that has any."""
        self._errors = self._link.clip(overall @ predictions) - self._truth
        # What is reported for a row uses weights in which it had no say.
        by_row = weights[1:][self._folds.selection_folds]
        self._reported = self._link.clip((by_row.T * predictions).sum(axis=0))

    def model(self, progress: Progress) -> Threat:
        """The members refitted on all rows, with calibrated intervals. It tells `progress`."""
        progress(0.0, "Calibrating the intervals")
        if self._folds.skips_refit:
            return self._threat(self._fold_blend(0), self._link, self._spread)
        refits = [self._members[name].refit for name in self.weights]
        tasks: list[Callable[[Progress], Any]] = [*refits, lambda _: self._spread]
        *blends, spread = together(tasks, progress)
        return self._threat(Blend.weighted(blends, [*self.weights.values()]), self._link, spread)

    def held_out(self, widened: bool = False) -> dict[str, Array]:
        """Each tested row's `score`, `low` and `high`.

        Args:
            widened: Whether a row's blanks widen its interval, which takes time to calibrate.
        """
        coverage = self._data.params.coverage
        half_widths: FloatArray = np.ones(len(self._reported))
        if widened:
            half_widths = self._spread.half_widths(self._tested.matrix, coverage)
        scaled_errors = (self._reported - self._truth) / half_widths
        factors = [
            np.interp(coverage, COVERAGES, conformal_quantiles(scaled_errors[rows]))
            for rows in self._folds.selectors
        ]
        half_widths *= np.array(factors)[self._folds.selection_folds]
        unclipped = self._link._replace(least=-np.inf, most=np.inf)
        return {
            "score": unclipped.scores(self._reported),
            "low": unclipped.scores(self._reported - half_widths),
            "high": unclipped.scores(self._reported + half_widths),
        }

    def _cross_validate(
        self, members: Mapping[str, Member], progress: Progress
    ) -> dict[str, CrossValidated]:
        """The first member goes alone, so that the others can stop early if they can't match it."""
        target = self._link.values(self._data.target)
        first, *others = (
            partial(member, self._coded, target, self._folds) for member in members.values()
        )
        share = 1 / len(members)
        rival = first(np.inf, stage(progress, 0.0, share))
        rival_rmse = np.sqrt(np.mean((rival.held_out - self._truth) ** 2))
        tasks = [partial(member, rival_rmse) for member in others]
        results = [rival, *together(tasks, stage(progress, share, 1.0))]
        return dict(zip(members, results, strict=True))

    @cached_property
    def _spread(self) -> Spread:
        """Interval widths, from blanking attributes for models that had not seen those rows."""
        matrix = self._tested.matrix
        width = matrix.shape[1]
        max_rows = int(np.clip(_BLANKED_CELLS // width, _MIN_BLANKED_ROWS, _MAX_BLANKED_ROWS))
        sizes = [len(test) for _, test in self._folds.splits]
        fold_of_row = np.repeat(range(len(self._folds)), sizes)
        identity = Link(least=self._link.least, most=self._link.most)
        blanked = []
        changes = []
        for fold in range(len(self._folds)):
            rows = sample(np.flatnonzero(fold_of_row == fold), max_rows, self._coded.seed)
            model = self._threat(self._fold_blend(fold), identity, Spread.unknown(width))
            blanked.append(rows)
            changes.append(blank_changes(model, matrix[rows]))
            if count_scenarios(self._tested.groups[np.concatenate(blanked)]) >= _MIN_BLANKED_ROWS:
                break
        return calibrate(matrix, self._errors, np.concatenate(blanked), np.vstack(changes))

    @cached_property
    def _background(self) -> FloatArray:
        names = [feature.name for feature in self._data.features]
        return background_rows(self._data.matrix.T, names)

    def _fold_blend(self, fold: int) -> Blend:
        blends = [self._members[name].fold(fold) for name in self.weights]
        return Blend.weighted(blends, [*self.weights.values()])

    def _threat(self, blend: Blend, link: Link, spread: Spread) -> Threat:
        return Threat(
            features=self._data.features,
            targets=[self._data.params.target],
            coding=self._coded.coding,
            blend=blend,
            link=link,
            spread=spread,
            background=self._background,
            coverage=self._data.params.coverage,
        )


def _stacking_weights(
    predictions: FloatArray, tested: TrainingSet, link: Link, folds: Folds
) -> FloatArray:
    """The posterior mean of the weights, over a grid of mixtures.

    With few rows the one best mixture is mostly luck; with many, this comes to the same. The first
    row of weights is from all tested rows, and each further one from a selection fold's selectors.
    """
    grid = product(range(_WEIGHT_STEPS + 1), repeat=len(predictions))
    mixtures = np.array([steps for steps in grid if sum(steps) == _WEIGHT_STEPS]) / _WEIGHT_STEPS
    selectors = np.vstack([np.ones(len(tested)), folds.selectors])
    absolute_errors = np.abs(link.scores(mixtures @ predictions) - tested.target)
    total_errors = selectors @ absolute_errors.T + np.finfo(float).tiny
    scenarios = selectors.mean(axis=1, keepdims=True) * count_scenarios(tested.groups)
    # For n errors of a Laplace distribution whose scale is fitted, the likelihood is MAE ** -n.
    likelihoods = (total_errors.min(axis=1, keepdims=True) / total_errors) ** scenarios
    weights = likelihoods @ mixtures
    weights[weights < _MIN_WEIGHT * weights.sum(axis=1, keepdims=True)] = 0.0
    return weights / weights.sum(axis=1, keepdims=True)
