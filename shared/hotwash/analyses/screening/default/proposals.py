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

# Small, smooth networks, trained briefly at a high rate: they only have to find the inputs. One
# network can miss an interaction, so several copies are averaged. The method was developed on
# `benchmarks.screening selection`, whose tables have `RECIPE_POINTS` points.
RECIPE = Recipe(
    widths=(32, 32),
    activation="silu",
    optimiser="adamw",
    learning_rate=0.02,
    steps=400,
    batch_size=128,
    copies=6,
    group_penalty=0.003,
    weight_decay=0.01,
)
RECIPE_POINTS = 600
# A bound on the time, which is reached at about 7,000 points.
MAX_STEPS = 1400

# Only the trees' gains are read, so they are few, shallow and coarse.
TREE_ROUNDS = 60
TREE_SETTINGS = TreeSettings(
    max_depth=4, learning_rate=0.12, subsample=0.8, min_child_weight=3, max_bin=32
)
# Bounds on the time, in rows × columns: what the trees learn from, and what one split looks at.
MAX_TREE_CELLS = 5_000_000
MAX_CELLS_PER_SPLIT = 1_500_000

# Each model's best few factors are always tried, since a wrong candidate only costs time.
ALWAYS_TRIED = 6
# So is any other with this share, up to a number that keeps the process's search quick.
CANDIDATE_SHARE = 0.02
MAX_CANDIDATES = 24
# A factor with this share of the trees' gain is too strong to lose without a second search.
FAVOURITE_SHARE = 0.2


@dataclass(frozen=True)
class Proposal:
    """Each factor's importance to each model. Each model's sum to 1."""

    networks: Array
    trees: Array

    @property
    def scores(self) -> FloatArray:
        """The mean of the two models' importances."""
        return (self.networks + self.trees) / 2

    def favourites(self) -> list[int]:
        """The factors on which the trees lean most."""
        return np.flatnonzero(self.trees > FAVOURITE_SHARE).tolist()

    def candidates(self) -> set[int]:
        """Each model's best few factors, and any other that it clearly uses."""
        found = set()
        for shares in (self.networks, self.trees):
            ranking = np.argsort(-shares, kind="stable")[:MAX_CANDIDATES]
            for rank, factor in enumerate(ranking.tolist()):
                if shares[factor] > (0 if rank < ALWAYS_TRIED else CANDIDATE_SHARE):
                    found.add(factor)
        return found


def recipe_for(points: int) -> Recipe:
    """More `points` call for a longer, gentler fit, and fewer copies to average the noise."""
    if points <= RECIPE_POINTS:
        return replace(RECIPE, batch_size=min(RECIPE.batch_size, max(32, points)))
    # The noise in a gradient, which the penalty must outweigh, falls as the root of the points.
    growth = np.sqrt(points / RECIPE_POINTS)
    is_large = growth >= 4
    return replace(
        RECIPE,
        learning_rate=RECIPE.learning_rate / growth**0.4,
        steps=int(min(RECIPE.steps * growth, MAX_STEPS)),
        batch_size=256 if is_large else 128,
        copies=2 if is_large else 4,
        group_penalty=RECIPE.group_penalty / growth,
    )


def network_importance(
    study: Study, points: Points, seed: int, device: str, progress: Progress
) -> tuple[FloatArray, list[Curve]]:
    """Each factor's share of the norms of the gated weights, and each response's loss curve.

    Args:
        study: Says which columns are which factor's.
        points: What the networks learn. The shares have shape (splits, responses, factors).
        seed: Seeds the networks.
        device: Where they train.
        progress: Told how far they have got.
    """
    task = Task(points.robust, points.scores, points.splits)
    trained = train(task, recipe_for(len(points.dense)), seed, device, progress)
    norms = np.linalg.norm(trained.weights[0], axis=3).mean(axis=2)
    return _shares(study.by_factor(norms).astype(np.float64)), trained.curves


def tree_importance(
    study: Study, points: Points, rows: IntArray, response: int, seed: int
) -> FloatArray:
    """Each factor's share of the gain of boosted trees.

    Args:
        study: Says which columns are which factor's.
        points: The factors and responses.
        rows: The points to learn from, shuffled.
        response: Which response to learn.
        seed: Seeds the sampling of rows and columns.
    """
    rows = rows[: MAX_TREE_CELLS // len(study.owners)]
    dense = points.dense[rows]
    settings = replace(TREE_SETTINGS, colsample_bynode=min(1.0, MAX_CELLS_PER_SPLIT / dense.size))
    boosted = BoostedRegression(dense, points.scores[rows, response], settings, seed)
    return _shares(np.bincount(study.owners, boosted.grow(TREE_ROUNDS).total_gain()))


def _shares(sizes: Array) -> FloatArray:
    return sizes / np.maximum(sizes.sum(axis=-1, keepdims=True), 1e-300)
