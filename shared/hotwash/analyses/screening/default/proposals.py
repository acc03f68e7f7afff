"""Two models propose factors. Networks find pure interactions, and trees find thresholds."""

from dataclasses import dataclass, replace

import numpy as np

from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import Study
from hotwash.analyses.screening.training import Recipe, Task
from hotwash.learning.boosting import BoostedRegression, TreeSettings
from hotwash.progress import Progress
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.screening import Curve

RECIPE = Recipe(
    (32, 32),
    activation="silu",
    optimiser="adamw",
    learning_rate=0.02,
    steps=400,
    batch_size=128,
    copies=6,
    group_penalty=0.003,
    weight_decay=0.01,
)
_SMALL = 600
_TREES, _TREE_BINS, _TREE_CELLS, _CELLS_A_SPLIT = 60, 32, 5_000_000, 1_500_000
_TREE_PLAN = TreeSettings(
    max_depth=4, learning_rate=0.12, subsample=0.8, min_child_weight=3, max_bin=32
)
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
        return replace(RECIPE, batch_size=min(RECIPE.batch_size, max(32, points)))
    growth = np.sqrt(points / _SMALL)
    return replace(
        RECIPE,
        learning_rate=0.02 / growth**0.4,
        steps=int(min(400 * growth, 2000)),
        batch_size=128 if growth < 4 else 256,
        copies=4 if growth < 4 else 2,
        group_penalty=RECIPE.group_penalty / growth,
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
    dense = points.dense[rows]
    settings = replace(_TREE_PLAN, colsample_bynode=min(1.0, _CELLS_A_SPLIT / dense.size))
    boosted = BoostedRegression(dense, points.scores[rows, response], settings, seed).grow(_TREES)
    return _shares(np.bincount(study.owners, boosted.total_gain()))


def _shares(sizes: Array) -> FloatArray:
    return sizes / np.maximum(sizes.sum(axis=-1, keepdims=True), 1e-300)
