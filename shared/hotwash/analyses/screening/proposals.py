"""Two models propose factors. Networks find pure interactions, and trees find thresholds."""

from dataclasses import dataclass, replace

import numpy as np

from hotwash.analyses.screening.networks import Recipe, Task, train
from hotwash.analyses.screening.points import Points
from hotwash.analyses.screening.study import Study
from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble
from hotwash.learning.grown_trees.kernel import Plan
from hotwash.progress import Progress
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.screening import Curve

RECIPE = Recipe(
    (32, 32),
    smooth=True,
    adam=True,
    rate=0.02,
    steps=400,
    batch=128,
    copies=6,
    group_lasso=0.003,
    decay=0.01,
)
_SMALL = 600
_TREES, _TREE_BINS, _TREE_CELLS, _CELLS_A_SPLIT = 60, 32, 5_000_000, 1_500_000
_TREE_PLAN = Plan(depth=4, rate=0.12, row_share=0.8, least_rows=3)
_ALWAYS, _CLEAR_SHARE, _LARGE_SHARE = 6, 0.02, 0.2


@dataclass(frozen=True)
class Proposal:
    """Each factor's share of each model's attention."""

    networks: Array
    trees: Array

    @property
    def scores(self) -> FloatArray:
        return (self.networks + self.trees) / 2

    def favourites(self) -> list[int]:
        return np.flatnonzero(self.trees > _LARGE_SHARE).tolist()

    def candidates(self) -> set[int]:
        """Each model's best few, and any other that it clearly leans on."""
        return {
            int(factor)
            for shares in (self.networks, self.trees)
            for rank, factor in enumerate(np.argsort(-shares, kind="stable"))
            if shares[factor] > (0 if rank < _ALWAYS else _CLEAR_SHARE) and rank < 4 * _ALWAYS
        }


def recipe_for(points: int) -> Recipe:
    """More points call for a longer, gentler fit, and fewer copies to average the noise."""
    if points <= _SMALL:
        return replace(RECIPE, batch=min(RECIPE.batch, max(32, points)))
    growth = np.sqrt(points / _SMALL)
    return replace(
        RECIPE,
        rate=0.02 / growth**0.4,
        steps=int(min(400 * growth, 2000)),
        batch=128 if growth < 4 else 256,
        copies=4 if growth < 4 else 2,
        group_lasso=RECIPE.group_lasso / growth,
    )


def network_shares(
    study: Study, points: Points, seed: int, device: str, progress: Progress
) -> tuple[FloatArray, list[Curve]]:
    """The size of each factor's gated weights for each split and response, and the losses."""
    task = Task(points.tamed, points.scores, points.splits)
    trained = train(task, recipe_for(len(points.dense)), seed, device, progress)
    sizes = study.by_factor(np.linalg.norm(trained.weights[0], axis=3).mean(axis=2))
    return _shares(sizes.astype(np.float64)), trained.curves


def tree_shares(
    study: Study, points: Points, rows: IntArray, response: int, seed: int
) -> FloatArray:
    """Each factor's share of the gain of boosted trees."""
    rows = rows[: _TREE_CELLS // len(study.owners)]
    bins, scores = Bins.of(points.dense[rows], most=_TREE_BINS), points.scores[rows, response]
    every = np.arange(len(rows))
    plan = _TREE_PLAN._replace(column_share=min(1.0, _CELLS_A_SPLIT / bins.cells.size))
    ensemble = Ensemble(bins, scores - scores.mean(), every, every[:0], plan, seed)
    ensemble.grow(_TREES)
    return _shares(np.bincount(study.owners, ensemble.gains()))


def _shares(sizes: Array) -> FloatArray:
    return sizes / np.maximum(sizes.sum(axis=-1, keepdims=True), 1e-300)
