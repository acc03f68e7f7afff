"""Boosted trees as one member of a model, with as many trees as cross-validation supports.

This is section 2.2 (2) of the paper, and the default uses it too. `xgboost.cv` would not do: each
fold has a base margin of its own, and stacking needs every held-out row's residual.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import Folds
from hotwash.analyses.threat.fitting.ridge import base_margin
from hotwash.analyses.threat.fitting.stacking import CrossValidated
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.learning.boosting import BoostedRegression, Columns, TreeSettings
from hotwash.learning.threads import on_cores
from hotwash.learning.trees.predictor import Trees
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray

# The held-out error is measured after each so many trees, since on a small table measuring it costs
# as much as growing one.
_TREES_PER_CHECK = 5
# The folds grow this many trees, a whole number of checks, between two decisions on stopping. A
# larger batch wastes trees after the best one, and a smaller one starts threads more often.
_TREES_PER_BATCH = 10
# The target has a variance of 1 and trees keep seven digits, so a smaller gain is rounding.
_NEGLIGIBLE_GAIN = 1e-6
# Trees that stay this many times worse than another member get no weight in the blend.
_HOPELESS_RATIO = 1.2
# The gain of the last batch is extrapolated over this many trees. Later ones gain less.
_TREES_AHEAD = 100


@dataclass(frozen=True)
class BoostedTrees:
    """XGBoost on squared error, with early stopping on the error of all folds together."""

    settings: TreeSettings
    """How each tree grows."""
    linear_base: bool
    """Whether the base margin is a ridge regression, and not the target's mean."""
    max_trees: int
    """Growth stops here at the latest."""
    patience: int = 20
    """Growth stops after this many trees without a gain."""
    min_gain: float = 0.0
    """The share by which the held-out RMSE must fall to count as a gain."""

    def __call__(
        self,
        coded: CodedRows,
        target: FloatArray,
        folds: Folds,
        rival_rmse: float,
        progress: Progress,
    ) -> CrossValidated:
        """Cross-validate the trees. The arguments are those of any `stacking.Member`."""
        fits = [_Fit(self, coded, target, train, test) for train, test in folds.splits]
        residuals = self._grow_until_no_gain(fits, rival_rmse, progress)
        squares = residuals**2
        count = _TREES_PER_CHECK * self.best_check(squares.mean(axis=1))
        # A row's reported error is at the tree count that its selectors choose; see `Folds`.
        curves = [squares[:, rows].mean(axis=1) for rows in folds.selectors]
        checks = np.array([self.best_check(curve) for curve in curves])
        own_residuals = residuals[checks[folds.selection_folds] - 1, np.arange(len(folds.tested))]
        return CrossValidated(
            held_out=target[folds.tested] - own_residuals,
            fold=lambda fold: fits[fold].blend(count),
            refit=partial(self.fit, coded, target, count),
        )

    def fit(self, coded: CodedRows, target: FloatArray, count: int, progress: Progress) -> Blend:
        """Grow `count` trees that learn `target` from all rows of `coded`, telling `progress`."""
        fit = _Fit(self, coded, target, train=np.arange(len(target)), test=np.arange(0))
        for grown in range(0, count, _TREES_PER_BATCH):
            progress(grown / count, "Growing trees")
            fit.regression.grow(min(_TREES_PER_BATCH, count - grown))
        return fit.blend(count)

    def best_check(self, mean_squares: FloatArray) -> int:
        """The last check that gained, from 1, given the held-out `mean_squares` at each."""
        best_rmse = np.inf
        best = 0
        for check, rmse in enumerate(np.sqrt(mean_squares).tolist(), start=1):
            if rmse < best_rmse * (1 - self.min_gain) - _NEGLIGIBLE_GAIN:
                best_rmse = rmse
                best = check
            elif (check - best) * _TREES_PER_CHECK >= self.patience:
                break
        return best

    def _grow_until_no_gain(
        self, fits: Sequence["_Fit"], rival_rmse: float, progress: Progress
    ) -> FloatArray:
        """The held-out residuals, with a row for each check and a column for each tested row.

        Growth also stops when, at its present pace, it would not soon come near `rival_rmse`.
        """
        batches = []
        mean_squares = np.zeros(0)
        for grown in range(0, self.max_trees, _TREES_PER_BATCH):
            progress(grown / self.max_trees, "Choosing the number of trees")
            batch = np.hstack(on_cores(_Fit.grow_batch, fits))
            batches.append(batch)
            mean_squares = np.append(mean_squares, (batch**2).mean(axis=1))
            checks_without_gain = len(mean_squares) - self.best_check(mean_squares)
            if checks_without_gain * _TREES_PER_CHECK >= self.patience:
                break
            recent = np.sqrt(mean_squares[-1 - _TREES_PER_BATCH // _TREES_PER_CHECK :])
            gain_per_tree = (recent[0] - recent[-1]) / ((len(recent) - 1) * _TREES_PER_CHECK)
            hoped_for = recent[-1] - _TREES_AHEAD * gain_per_tree
            if hoped_for > _HOPELESS_RATIO * rival_rmse:
                break
        return np.vstack(batches)


class _Fit:
    """A base margin and the trees that learn its residuals, on one split's training rows."""

    def __init__(
        self,
        member: BoostedTrees,
        coded: CodedRows,
        target: FloatArray,
        train: IntArray,
        test: IntArray,
    ) -> None:
        if member.linear_base:
            self._base = base_margin(coded, target, train)
        else:
            self._base = Blend(coded.features, Trees.joined([]))
        residuals = target - self._base(coded.matrix)
        self._test_residuals = residuals[test]
        columns = Columns(
            categorical=[at for at, feature in enumerate(coded.features) if feature.words],
            monotone=coded.signs,
            # Squared, as they are in the ridge's penalty. They count only if columns are sampled.
            weights=coded.weights**2 if np.ptp(coded.weights) else None,
        )
        self.regression = BoostedRegression(
            coded.matrix[train],
            residuals[train],
            member.settings,
            coded.seed,
            columns=columns,
            validation=coded.matrix[test] if len(test) else None,
        )

    def grow_batch(self) -> FloatArray:
        """Add a batch of trees, and return the test rows' residuals at each of its checks."""
        predictions = [
            self.regression.grow(_TREES_PER_CHECK).predict_validation()
            for _ in range(_TREES_PER_BATCH // _TREES_PER_CHECK)
        ]
        return self._test_residuals - np.array(predictions)

    def blend(self, count: int) -> Blend:
        """The base margin with the first `count` trees."""
        trees = Trees.joined([self._base.trees, self.regression.trees(count)])
        return Blend(self._base.features, trees, self._base.slopes)
