"""The models that a default surrogate blends."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from hotwash.analyses.screening import warping
from hotwash.analyses.screening.default.points import MOST_POINTS
from hotwash.analyses.screening.evidence import Evidence, Trial
from hotwash.analyses.screening.model import Member
from hotwash.analyses.screening.study import Study, standardised
from hotwash.learning.boosting import BoostedRegression, TreeSettings
from hotwash.learning.gaussian_process import regression as gp
from hotwash.learning.trees.predictor import Trees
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
    settings = TreeSettings(
        max_depth=depth,
        learning_rate=0.08,
        subsample=0.7,
        colsample_bynode=min(1.0, 10 / len(columns) + 0.2),
        max_bin=128 if len(columns) < 20 else 48,
    )
    scores, mean, scale = standardised(values)
    trees = BoostedRegression(dense, scores, settings, sample.seed).grow(_BOOSTED_TREES).trees()
    return Member(trees, columns, float(mean), float(scale))


def extra_trees(sample: Sample, columns: IntArray) -> Member:
    dense, values = sample.take(columns, _EXTRA_POINTS)
    scores, mean, scale = standardised(values)
    forest = ExtraTreesRegressor(
        _EXTRA_TREES,
        max_features=0.6,
        min_samples_leaf=1 + len(dense) // 1500,
        random_state=sample.seed,
    ).fit(dense, scores)
    return Member(forest_trees(forest), columns, float(mean), float(scale))


def forest_trees(forest: ExtraTreesRegressor) -> Trees:
    """A fitted forest as flat arrays that predict the same mean, with no scikit-learn."""
    trees = [_flat_tree(estimator.tree_) for estimator in forest.estimators_]
    return Trees.joined(trees).scaled(1 / len(trees))


def _flat_tree(tree: Any) -> Trees:
    # Scikit-learn sends a float32 left if it is at most a float64 threshold. `Trees` holds the
    # least float32 that goes right.
    nearest = tree.threshold.astype(np.float32)
    least_right = np.where(nearest > tree.threshold, nearest, np.nextafter(nearest, np.inf))
    zeros = np.zeros(tree.node_count, np.int32)
    return Trees(
        base=np.zeros(1, np.float32),
        roots=np.zeros(1, np.int32),
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature.clip(0),
        value=np.where(tree.children_left < 0, tree.value[:, 0, 0], least_right),
        blank_right=zeros > 0,
        word_counts=zeros,
        words=zeros[:0],
    )
