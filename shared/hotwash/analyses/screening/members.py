"""The models that a default surrogate blends."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.screening import warping
from hotwash.analyses.screening.evidence import Evidence, Trial
from hotwash.analyses.screening.extra_trees import grow_extra_trees
from hotwash.analyses.screening.model import Member
from hotwash.analyses.screening.points import MOST_POINTS
from hotwash.analyses.screening.study import Study, standardised
from hotwash.learning.gaussian_process import regression as gp
from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble
from hotwash.learning.grown_trees.kernel import Plan
from hotwash.schemas.arrays import FloatArray, IntArray

_PROCESS_POINTS, _EXTRA_POINTS, _BOOSTED_CELLS = 1200, 3000, 600_000
_BOOSTED_TREES, _EXTRA_TREES = 200, 48


@dataclass(frozen=True)
class Sample:
    """One response's training points, in shuffled order."""

    study: Study
    dense: FloatArray
    """All points, of which `rows` are read."""
    rows: IntArray
    values: FloatArray
    seed: int

    def take(self, columns: IntArray, most: int) -> tuple[FloatArray, FloatArray]:
        return self.dense[np.ix_(self.rows[:most], columns)], self.values[:most]


def process(sample: Sample, trial: Trial, *, warped: bool = False, spread: float = 3.0) -> Member:
    """A Gaussian process over a trial's factors. A small `spread` keeps their scales alike."""
    columns = sample.study.columns(trial.scales)
    dense, values = sample.take(columns, _PROCESS_POINTS)
    dense = dense.astype(np.float64)
    scores, mean, scale = standardised(values[:, None])
    evidence = Evidence(dense[:MOST_POINTS], sample.study.owners[columns], scores[:MOST_POINTS])
    trial = evidence.fitted(trial, spread)
    kernel, owners, warp = trial.kernel, evidence.inputs(trial)[1], None
    if warped and len(dense) >= warping.FEWEST_POINTS:
        warp, kernel = warping.fit_warp(evidence.dense, owners, evidence.scores, kernel)
        dense = warp(dense)
    fitted = gp.Regression(dense, owners, scores, kernel).process
    return Member(fitted, columns, float(mean[0]), float(scale[0]), warp)


def boosted_trees(sample: Sample, columns: IntArray) -> Member:
    dense, values = sample.take(columns, _BOOSTED_CELLS // (len(columns) + 10))
    depth = int(np.clip(np.log2(len(dense) / 30), 3, 7))
    plan = Plan(depth, rate=0.08, row_share=0.7, column_share=min(1.0, 10 / len(columns) + 0.2))
    bins = Bins.of(dense, most=128 if len(columns) < 20 else 48)
    scores, mean, scale = standardised(values)
    rows = np.arange(len(scores))
    ensemble = Ensemble(bins, scores, rows, rows[:0], plan, sample.seed)
    ensemble.grow(_BOOSTED_TREES)
    return Member(ensemble.trees(), columns, float(mean), float(scale))


def extra_trees(sample: Sample, columns: IntArray) -> Member:
    dense, values = sample.take(columns, _EXTRA_POINTS)
    scores, mean, scale = standardised(values)
    trees = grow_extra_trees(dense, scores, _EXTRA_TREES, 1 + len(dense) // 1500, sample.seed)
    return Member(trees, columns, float(mean), float(scale))
