"""The models that a default surrogate blends."""

from dataclasses import dataclass

import numpy as np
import xgboost
from sklearn.tree import ExtraTreeRegressor

from hotwash.methods import gaussian_process as gp
from hotwash.methods.boosting import boost, to_trees
from hotwash.methods.screening import warping
from hotwash.methods.screening.confirmation import Evidence, Trial
from hotwash.methods.screening.points import MOST_POINTS
from hotwash.methods.screening.study import Study, standardised
from hotwash.models.surrogate import Member
from hotwash.models.trees import Trees
from hotwash.schemas.arrays import FloatArray, IntArray

_PROCESS_POINTS, _EXTRA_POINTS, _BOOSTED_CELLS = 1200, 3000, 600_000
_EXTRA_TREES = 48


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
    trial = evidence.fitted(trial, 15, spread)
    kernel, owners, warp = trial.kernel, evidence.inputs(trial)[1], None
    if warped and len(dense) >= warping.FEWEST_POINTS:
        warp, kernel = warping.fit_warp(evidence.dense, owners, evidence.scores, kernel)
        dense = warp(dense)
    fitted = gp.Regression(dense, owners, scores, kernel).process
    return Member(fitted, columns, float(mean[0]), float(scale[0]), warp)


def boosted_trees(sample: Sample, columns: IntArray) -> Member:
    dense, values = sample.take(columns, _BOOSTED_CELLS // (len(columns) + 10))
    scores, mean, scale = standardised(values)
    booster = boost(
        xgboost.DMatrix(dense, scores, nthread=1),
        200,
        eta=0.08,
        max_depth=int(np.clip(np.log2(len(dense) / 30), 3, 7)),
        subsample=0.7,
        colsample_bynode=min(1.0, 10 / len(columns) + 0.2),
        max_bin=128 if len(columns) < 20 else 48,
        seed=sample.seed,
        nthread=1,
    )
    return Member(to_trees(booster), columns, float(mean), float(scale))


def extra_trees(sample: Sample, columns: IntArray) -> Member:
    dense, values = sample.take(columns, _EXTRA_POINTS)
    scores, mean, scale = standardised(values)
    rng = np.random.RandomState(sample.seed)
    settings = {"max_features": 0.6, "min_samples_leaf": 1 + len(dense) // 1500}
    grown = [
        ExtraTreeRegressor(**settings, random_state=rng).fit(dense, scores, check_input=False)
        for _ in range(_EXTRA_TREES)
    ]
    trees = Trees.joined([_flat(tree) for tree in grown])
    return Member(trees, columns, float(mean), float(scale) / _EXTRA_TREES)


def _flat(fitted: ExtraTreeRegressor) -> Trees:
    tree = fitted.tree_
    leaf, nothing = tree.children_left < 0, np.zeros(tree.node_count, dtype=np.int32)
    return Trees(
        base=np.zeros(1, dtype=np.float32),
        roots=nothing[:1],
        left=tree.children_left,
        right=tree.children_right,
        feature=np.where(leaf, 0, tree.feature),
        value=np.where(leaf, tree.value.ravel(), tree.threshold),
        blank_right=nothing > 0,
        word_counts=nothing,
        words=nothing[:0],
    )
