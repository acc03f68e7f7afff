"""The models that a default surrogate blends: processes, boosted trees, forests and networks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from hotwash.analyses.screening.default import warping
from hotwash.analyses.screening.default.evidence import Evidence, Trial
from hotwash.analyses.screening.default.parallel import At
from hotwash.analyses.screening.default.points import MAX_SEARCH_POINTS
from hotwash.analyses.screening.default.proposals import recipe_for
from hotwash.analyses.screening.model import Blend, Member
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import Study, standardised
from hotwash.analyses.screening.training import Task
from hotwash.learning.boosting import BoostedRegression, TreeSettings
from hotwash.learning.gaussian_process.regression import Regression
from hotwash.learning.trees.predictor import Trees
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray

# A process is factorised once here, so it affords more points than the search. Each one is also
# stored in the model, and read for every prediction.
MAX_PROCESS_POINTS = 1200
# A bound on XGBoost's time, in rows × columns. A row's own cost is that of about ten columns.
MAX_BOOSTED_CELLS = 600_000
ROW_COST_IN_COLUMNS = 10
# Rounds × learning rate is held at this. Many rows let fewer, longer steps do as well.
TOTAL_SHRINKAGE = 16.0
BOOSTING_ROUNDS = 200
BOOSTING_ROUNDS_ON_MANY = 100
# A full-grown tree has two nodes for each point, so these bound the size of the model's file.
MAX_FOREST_POINTS = 3000
FOREST_TREES = 48
FOREST_TREES_ON_MANY = 24
# From this many points the trees take the cheaper settings, and networks are in the blend too.
MANY_POINTS = 3000


@dataclass(frozen=True)
class Sample:
    """One response's training points, in shuffled order."""

    study: Study
    dense: FloatArray
    """All points, of which `rows` are read."""
    rows: IntArray
    values: FloatArray
    """The response at each of `rows`."""
    seed: int

    def take(self, columns: IntArray, most: int) -> tuple[FloatArray, FloatArray]:
        """These `columns` of the first `most` points, and the response there."""
        return self.dense[np.ix_(self.rows[:most], columns)], self.values[:most]


def process(sample: Sample, trial: Trial, *, warped: bool = False, spread: float = 3.0) -> Member:
    """A Gaussian process.

    Args:
        sample: What it learns from.
        trial: Its factors, and the kernel from which its search starts.
        warped: Whether to fit an input warp, for kinks and steps.
        spread: The prior's deviation of the log length scales. A small one keeps them alike.
    """
    columns = sample.study.columns(trial.scales)
    dense, values = sample.take(columns, MAX_PROCESS_POINTS)
    dense = dense.astype(np.float64)
    scores, mean, std = standardised(values[:, None])
    searched = slice(MAX_SEARCH_POINTS)
    evidence = Evidence(dense[searched], sample.study.owners[columns], scores[searched])
    trial = evidence.fitted(trial, spread)
    _, owners = evidence.inputs(trial)
    kernel = trial.kernel
    warp = None
    if warped and len(dense) >= warping.FEWEST_POINTS:
        warp, kernel = warping.fit_warp(evidence.dense, owners, evidence.scores, kernel)
        dense = warp(dense)
    fitted = Regression(dense, owners, scores, kernel).process
    return Member(fitted, columns, float(mean[0]), float(std[0]), warp)


def boosted_trees(sample: Sample, columns: IntArray) -> Member:
    """XGBoost's trees, on these `columns` of the `sample`."""
    dense, values = sample.take(columns, MAX_BOOSTED_CELLS // (len(columns) + ROW_COST_IN_COLUMNS))
    rounds = BOOSTING_ROUNDS if len(dense) < MANY_POINTS else BOOSTING_ROUNDS_ON_MANY
    settings = TreeSettings(
        # Deep enough for leaves of about 30 points.
        max_depth=int(np.clip(np.log2(len(dense) / 30), 3, 7)),
        learning_rate=TOTAL_SHRINKAGE / rounds,
        subsample=0.7,
        # A split chooses among ten columns and a fifth of them all.
        colsample_bynode=min(1.0, 10 / len(columns) + 0.2),
        max_bin=128 if len(columns) < 20 else 48,
    )
    scores, mean, std = standardised(values)
    trees = BoostedRegression(dense, scores, settings, sample.seed).grow(rounds).trees()
    return Member(trees, columns, float(mean), float(std))


def extra_trees(sample: Sample, columns: IntArray) -> Member:
    """Scikit-learn's extremely randomised trees, on these `columns` of the `sample`."""
    dense, values = sample.take(columns, MAX_FOREST_POINTS)
    scores, mean, std = standardised(values)
    forest = ExtraTreesRegressor(
        n_estimators=FOREST_TREES if len(dense) < MANY_POINTS else FOREST_TREES_ON_MANY,
        # Most columns may be inert, so a split must see many to find an active one.
        max_features=0.6,
        # At most 1,500 leaves to a tree.
        min_samples_leaf=1 + len(dense) // 1500,
        random_state=sample.seed,
    )
    return Member(forest_trees(forest.fit(dense, scores)), columns, float(mean), float(std))


def networks(
    task: Task, seed: int, device: str, progress: Progress, length: float
) -> dict[At, Blend]:
    """For each split and response, the mean of a few networks.

    Args:
        task: What they learn. Its `allowed` has shape (splits, responses, columns).
        seed: Seeds the networks.
        device: Where they train.
        progress: Told how far they have got.
        length: How many times as many steps they take as the proposing networks.
    """
    allowed = np.asarray(task.allowed)
    is_used = allowed.any(axis=(0, 1))
    # A network needs one input, even if it may not see it.
    is_used[0] = True
    columns = np.flatnonzero(is_used)
    recipe = recipe_for(len(task.inputs))
    recipe = replace(
        recipe,
        steps=int(length * recipe.steps),
        # Most inert inputs are gone already, so a light penalty will do.
        group_penalty=recipe.group_penalty / 3,
    )
    narrow = replace(task, inputs=task.inputs[:, columns], allowed=allowed[..., columns])
    trained = train(narrow, recipe, seed, device, progress)

    def mean_of_copies(split: int, response: int) -> Blend:
        copies = (trained.network(split, response, copy) for copy in range(recipe.copies))
        return Blend([(1 / recipe.copies, Member(network, columns)) for network in copies])

    pairs = np.ndindex(allowed.shape[:2])
    return {(split, response): mean_of_copies(split, response) for split, response in pairs}


def forest_trees(forest: ExtraTreesRegressor) -> Trees:
    """A fitted `forest` as flat arrays that predict the same mean, with no scikit-learn."""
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
