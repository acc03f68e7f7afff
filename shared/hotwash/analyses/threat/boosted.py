"""Boosted trees as one part of a model, with as many trees as cross-validation supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hotwash.analyses.threat.assembly import Trial
from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.problem import Folds
from hotwash.analyses.threat.ridge import base_margin
from hotwash.learning.grown_trees.bins import MOST_BINS
from hotwash.learning.grown_trees.ensemble import Ensemble, Plan
from hotwash.learning.threads import on_cores
from hotwash.learning.trees.predictor import Trees
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray

_STRETCH = 25
_WEIGHTED_COLUMN_SHARE = 0.6
# The target has a variance of 1, and trees keep seven digits.
_NEGLIGIBLE = 1e-6
# Trees go on only if this many more stretches like the last would bring them this near a rival.
_HOPE, _NEAR = 4, 1.2
# A smaller fold is done before a thread has started.
_CELLS_FOR_CORES = 2000


@dataclass(frozen=True)
class Boosted:
    plan: Plan
    linear_start: bool
    patience: int
    most_trees: int
    least_gain: float = 0.0
    """The share by which the error must fall to count as a gain."""
    most_in_sets: int = MOST_BINS
    """A column with more words is split by one word at a time."""

    def __call__(
        self, coded: Coded, target: FloatArray, folds: Folds, rival: float, progress: Progress
    ) -> Trial:
        runs = [_Run(self, coded, target, train, test) for train, test in folds.splits]
        misses = grow_in_step(self, runs, rival, progress)
        count = cross_validated_tree_count(self, misses**2 @ np.ones(misses.shape[1]))
        counts = np.array([cross_validated_tree_count(self, e) for e in folds.judges @ misses.T**2])
        held_out = target[folds.tested] + misses[counts[folds.panels] - 1, range(misses.shape[1])]
        return Trial(
            held_out, lambda fold: runs[fold].blend(count), partial(self.fit, coded, target, count)
        )

    def fit(self, coded: Coded, target: FloatArray, count: int, progress: Progress) -> Blend:
        """Grow `count` trees on all rows."""
        run = _Run(self, coded, target, np.arange(len(target)), np.arange(0))
        for grown in range(0, count, _STRETCH):
            progress(grown / count, "Growing trees")
            run.grow(min(_STRETCH, count - grown))
        return run.blend(count)


def grow_in_step(
    boosted: Boosted, runs: Sequence["_Run"], rival: float, progress: Progress
) -> FloatArray:
    """Every tested row's miss after each tree, until `patience` more trees have gained nothing.

    Growth also stops when, at its present pace, it would not soon come near a `rival`'s error.
    """
    stretches: list[FloatArray] = []
    squares = np.zeros(0)
    while len(squares) < boosted.most_trees:
        progress(len(squares) / boosted.most_trees, "Choosing the number of trees")
        grow = partial(_Run.grow, count=_STRETCH)
        large = len(runs) > 1 and runs[0].cells > _CELLS_FOR_CORES
        stretches.append(np.hstack(on_cores(grow, runs) if large else [*map(grow, runs)]))
        squares = np.append(squares, (stretches[-1] ** 2).mean(axis=1))
        if len(squares) - cross_validated_tree_count(boosted, squares) >= boosted.patience:
            break
        before, now = np.sqrt(squares[[-_STRETCH, -1]])
        if now - _HOPE * (before - now) > _NEAR * rival:
            break
    return np.vstack(stretches)


def cross_validated_tree_count(boosted: Boosted, squares: FloatArray) -> int:
    """The last tree that gained, given the held-out squared error after each."""
    least, count = np.inf, 0
    for index, error in enumerate(np.sqrt(squares).tolist()):
        if error < least * (1 - boosted.least_gain) - _NEGLIGIBLE:
            least, count = error, index + 1
        elif index + 1 - count >= boosted.patience:
            break
    return count


class _Run:
    """Boosting on one split, of what the starting prediction leaves."""

    def __init__(
        self, boosted: Boosted, coded: Coded, target: FloatArray, train: IntArray, test: IntArray
    ) -> None:
        if boosted.linear_start:
            self._start = base_margin(coded, target, train)
        else:
            self._start = Blend(coded.features, Trees.joined([], float(target[train].mean())))
        left, plan = target - self._start(coded.matrix), boosted.plan
        if np.ptp(coded.weights):
            plan = plan._replace(column_share=_WEIGHTED_COLUMN_SHARE)
        self._left, self.cells = left[test], len(train) * len(coded.features)
        self._ensemble = Ensemble(
            coded.bins,
            left,
            train,
            test,
            plan,
            coded.seed,
            signs=coded.signs,
            weights=coded.weights**2,
            most_in_sets=boosted.most_in_sets,
        )

    def grow(self, count: int) -> FloatArray:
        """Add trees, and return each test row's miss after each."""
        return self._ensemble.grow(count) - self._left

    def blend(self, count: int) -> Blend:
        trees = Trees.joined([self._start.trees, self._ensemble.trees(count)])
        return Blend(self._start.features, trees, self._start.slopes)
