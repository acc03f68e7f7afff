"""Cross-validated parts, weighed, refitted and calibrated into one threat model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.threat.calibration import HeldOut, calibrate
from hotwash.methods.threat.coded import Coded
from hotwash.methods.threat.problem import Problem, Split, sample
from hotwash.models.blend import Blend
from hotwash.models.link import Link
from hotwash.models.threat import Threat
from hotwash.schemas.arrays import FloatArray

BACKGROUND_ROWS = 8
_CALIBRATION_ROWS = 4000
# A part with less weight than this isn't worth its time at every score.
_LEAST_WEIGHT = 0.1


@dataclass(frozen=True)
class Trial:
    """One part of a model, fitted on each split's training rows."""

    folds: list[Blend]
    refit: Callable[[Progress], Blend]
    """Fits it on all rows."""


Part = Callable[[Coded, FloatArray, Sequence[Split], Progress], Trial]


@dataclass(frozen=True)
class Fitted:
    model: Threat
    parts: dict[str, float]


def assemble(
    problem: Problem, coded: Coded, link: Link, parts: Mapping[str, Part], progress: Progress
) -> Fitted:
    values, splits = link.values(problem.target), problem.splits()
    trials = {
        name: part(coded, values, splits, _step(progress, 0.0, 0.7, index, len(parts)))
        for index, (name, part) in enumerate(parts.items())
    }
    tests = [sample(test, _CALIBRATION_ROWS // len(splits), coded.seed) for _, test in splits]
    predictions = [
        np.concatenate([b(coded.matrix[rows]) for b, rows in zip(t.folds, tests, strict=True)])
        for t in trials.values()
    ]
    tested = problem.take(np.concatenate(tests))
    shares = blend_weights(np.array(predictions), tested, link)
    weights = {name: float(share) for name, share in zip(trials, shares, strict=True) if share}

    def held_out(fold: int) -> HeldOut:
        blend = Blend.weighted([trials[name].folds[fold] for name in weights], [*weights.values()])
        return HeldOut(
            problem.matrix[tests[fold]],
            values[tests[fold]],
            lambda matrix: np.clip(blend(coded.coding(matrix)), link.least, link.most),
        )

    progress(0.7, "Calibrating the intervals")
    spread = calibrate([held_out(fold) for fold in range(len(splits))])
    refitted = [
        trials[name].refit(_step(progress, 0.75, 1.0, index, len(weights)))
        for index, name in enumerate(weights)
    ]
    blend, params = Blend.weighted(refitted, [*weights.values()]), problem.params
    names = [feature.name for feature in problem.features]
    rows = background(problem.matrix.T, names)
    model = Threat(
        problem.features, [params.target], coded.coding, blend, link, spread, rows, params.coverage
    )
    return Fitted(model, weights)


def blend_weights(predictions: FloatArray, tested: Problem, link: Link) -> FloatArray:
    """The mean of all mixtures, each by the likelihood of its held-out errors.

    With few rows the one best mixture is mostly luck; with many, this comes to the same.
    """
    tenths = [mix for mix in product(range(11), repeat=len(predictions)) if sum(mix) == 10]
    mixtures = np.array(tenths) / 10
    errors = np.abs(link.scores(mixtures @ predictions) - tested.target).mean(axis=1) + 1e-300
    weights = (errors.min() / errors) ** len(np.unique(tested.groups)) @ mixtures
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0.0
    return weights / weights.sum()


def background(columns: Sequence[FloatArray] | FloatArray, names: Sequence[str]) -> FloatArray:
    """A few rows in which each column takes evenly spaced quantiles, in a shuffled order."""
    rng, shares = np.random.default_rng(0), (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS
    rows = np.zeros((BACKGROUND_ROWS, len(names)))
    for index in np.argsort(names):
        known = columns[index][np.isfinite(columns[index])]
        if len(known):
            rows[:, index] = rng.permutation(np.quantile(known, shares, method="inverted_cdf"))
    return rows


def _step(progress: Progress, start: float, end: float, index: int, count: int) -> Progress:
    return stage(stage(progress, start, end), index / count, (index + 1) / count)
