"""Boosted trees as one part of a model, with as many trees as cross-validation supports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xgboost

from hotwash.methods.analysis import Progress
from hotwash.methods.boosting import new_booster, to_dmatrix, to_trees
from hotwash.methods.threat.assembly import Trial
from hotwash.methods.threat.coded import Coded
from hotwash.methods.threat.problem import Split
from hotwash.methods.threat.ridge import base_margin
from hotwash.models.blend import Blend
from hotwash.models.trees import Trees
from hotwash.schemas.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Boosted:
    settings: Mapping[str, Any]
    """XGBoost's."""
    linear_start: bool
    patience: int
    most_trees: int
    least_gain: float = 0.0
    """The share by which the error must fall to count as a gain."""

    def __call__(
        self, coded: Coded, target: FloatArray, splits: Sequence[Split], progress: Progress
    ) -> Trial:
        runs = [_Run(self, coded, target, train, test) for train, test in splits]
        count = cross_validated_tree_count(self, runs, progress)
        return Trial([run.blend(count) for run in runs], partial(self.fit, coded, target, count))

    def fit(self, coded: Coded, target: FloatArray, count: int, progress: Progress) -> Blend:
        """Grow `count` trees on all rows."""
        run = _Run(self, coded, target, np.arange(len(target)), np.arange(1))
        for index in range(count):
            progress(index / count, "Growing trees")
            run.booster.update(run.train, index)
        return run.blend(count)


def cross_validated_tree_count(plan: Boosted, runs: Sequence["_Run"], progress: Progress) -> int:
    """Grow all folds in step, until `patience` more trees have not lowered the held-out error."""
    least, count = np.inf, 0
    for index in range(plan.most_trees):
        progress(index / plan.most_trees, "Choosing the number of trees")
        error = np.sqrt(sum(run.grow(index) for run in runs))
        if error < least * (1 - plan.least_gain):
            least, count = error, index + 1
        elif index + 1 - count >= plan.patience:
            break
    return count


class _Run:
    """Boosting on one split, of what the starting prediction leaves."""

    def __init__(
        self, plan: Boosted, coded: Coded, target: FloatArray, train: IntArray, test: IntArray
    ) -> None:
        if plan.linear_start:
            self.start = base_margin(coded, target, train)
        else:
            self.start = Blend(coded.features, Trees.joined([], target[train].mean()))
        left = target - self.start(coded.matrix)
        settings = {**plan.settings, "base_score": 0.0, "seed": coded.seed}
        extras = {}
        if coded.signs.any():
            settings["monotone_constraints"] = tuple(coded.signs.tolist())
        if np.ptp(coded.weights):
            # Each split chooses among a sample of the columns, which the prior weights draw.
            settings["colsample_bynode"], extras["feature_weights"] = 0.6, coded.weights**2
        self.train = to_dmatrix(coded.matrix[train], coded.features, left[train], **extras)
        self.test = to_dmatrix(coded.matrix[test], coded.features, left[test])
        self.booster: xgboost.Booster = new_booster(self.train, settings, [self.test])

    def grow(self, index: int) -> float:
        """Add a tree, and return the sum of squared errors on the test rows."""
        self.booster.update(self.train, index)
        rmse = float(self.booster.eval(self.test).rpartition(":")[2])
        return rmse**2 * self.test.num_row()

    def blend(self, count: int) -> Blend:
        trees = Trees.joined([self.start.trees, to_trees(self.booster[:count])])
        return Blend(self.start.features, trees, self.start.slopes)
