"""PCALTT: pre-clustering, active learning by a committee's vote entropy, and Tri-training.

The source is Ma, Yang and Wu, *Effectiveness evaluation of an operational system of systems by
pre-clustered active semi-supervised learning*. Its steps are here:

    algorithm 1, the cold start              `pre_cluster`
    equation 3, the vote entropy             `vote_entropy`
    algorithm 2, step 1, the start           `PreClustered.cold_start`
                 step 2, active learning     `ActiveLearning.choose`
                 step 3, Tri-training        `ActiveTriTraining.choose`, and `tri_training`
                 step 4, when to stop        the caller's budget, or an `audit`

Each of the three classes adds one step to the last, and the first two are the paper's baselines.
"""

import numpy as np
from scipy.special import entr

from hotwash.analyses.labeling.forest import grow_forest, grow_tree
from hotwash.analyses.labeling.model import Committee
from hotwash.analyses.labeling.strategy import (
    Assessment,
    Examples,
    Strategy,
    Unlabeled,
    cluster_centres,
)
from hotwash.analyses.labeling.tri_training import Learner, bootstrap_members, tri_train, votes_of
from hotwash.learning.folds import assign_folds
from hotwash.schemas.arrays import FloatArray, IntArray

# How many runs each round offers to Tri-training: batch_size_SSL in the paper's experiment.
TRI_TRAINING_BATCH = 2
# The size of the committee's forest, which is scikit-learn's default.
FOREST_TREES = 100
# The folds that give held-out scores for confidence and doubts, which the paper doesn't have.
FOLDS = 5


def pre_cluster(
    runs: FloatArray, clusters: int, per_cluster: int, rng: np.random.Generator
) -> IntArray:
    """Algorithm 1: the places of the runs nearest each cluster's centre, the clusters in turn.

    Args:
        runs: The encoded pool, U.
        clusters: The paper's k.
        per_cluster: The paper's m.
        rng: Draws the starts of k-means.
    """
    from scipy.cluster.vq import vq

    # Steps 1 and 2: cluster the runs, and find the centres.
    centres = cluster_centres(runs, clusters, rng)
    # Step 3: each run's Euclidean distance to its centre.
    cluster, distance = vq(runs, centres)
    # Step 4: the m nearest in each cluster.
    order = np.lexsort((distance, cluster))
    rank_in_cluster = np.arange(len(runs)) - np.searchsorted(cluster[order], cluster[order])
    kept = rank_in_cluster < per_cluster
    return order[kept][np.argsort(rank_in_cluster[kept], kind="stable")]


def committee_learners(rng: np.random.Generator) -> list[Learner]:
    """Two decision trees and a random forest, which draw from `rng`. Steps 2 and 3 share them."""

    def tree(examples: Examples) -> Committee:
        return Committee(examples.classes, [grow_tree(examples, rng)], [1.0])

    def forest(examples: Examples) -> Committee:
        return Committee(examples.classes, [grow_forest(examples, rng, FOREST_TREES).trees], [1.0])

    return [tree, tree, forest]


def vote_entropy(votes: IntArray, classes: int) -> FloatArray:
    """Equation 3: how much the committee disagrees on each run, from 0 to 1.

    Args:
        votes: Each member's class for each run, of shape (members, runs).
        classes: How many classes there are.
    """
    shares = np.array([np.mean(votes == code, axis=0) for code in range(classes)])
    return entr(shares).sum(axis=0) / np.log(min(len(votes), classes))


def rank_by_entropy(
    members: list[Committee], runs: FloatArray, rng: np.random.Generator
) -> IntArray:
    """Steps 2.1 and 2.2: the places of `runs`, from the one that `members` dispute most to least.

    Three votes tie often, and `rng` breaks the ties.
    """
    entropy = vote_entropy(votes_of(members, runs), members[0].classes)
    # Rounding makes equal entropies tie, whatever the order in which they were summed.
    return np.lexsort((rng.random(len(runs)), -entropy.round(9)))


class ActiveLearning(Strategy):
    """AL: query by committee, from a random start of the size that PCALTT's has."""

    @property
    def feature_count(self) -> int:
        # The last owner is the column that marks an earlier model's runs, which is no feature.
        return int(self.owners[-1])

    def cold_start(self, runs: FloatArray, classes: int) -> IntArray:
        return self.rng(0).permutation(len(runs))[: classes * self.feature_count]

    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        return self.rng(len(seen)).permutation(len(runs))[:count]

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        """Step 2.3: the runs with the highest vote entropy go to the expert."""
        rng = self.rng(len(examples))
        members = bootstrap_members(committee_learners(rng), examples, rng)
        return rank_by_entropy(members, runs, rng)[:count]

    def assess(self, examples: Examples) -> Assessment:
        return Assessment(self._committee(examples), self._held_out(examples))

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> Assessment:
        return self.assess(examples)

    def _committee(self, examples: Examples) -> Committee:
        """The members' mean, in which the forest decides only where the two trees differ."""
        rng = self.rng(len(examples))
        return Committee.joined(bootstrap_members(committee_learners(rng), examples, rng))

    def _held_out(self, examples: Examples) -> FloatArray:
        folds = assign_folds(len(examples), FOLDS, self.seed, classes=examples.codes)
        scores = np.empty((len(examples), examples.classes))
        for fold in range(folds.max() + 1):
            held = folds == fold
            scores[held] = self._committee(examples[~held])(examples.dense[held])
        return scores


class ActiveTriTraining(ActiveLearning):
    """ALTT: each round's committee also learns from the runs that it disputes least."""

    # Tri-training makes the members agree, so their agreement says less.
    typical_inverse_temperature = 0.7

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        rng = self.rng(len(examples))
        learners = committee_learners(rng)
        members = bootstrap_members(learners, examples, rng)
        # Step 2.3: the runs with the lowest vote entropy are Tri-training's candidates.
        candidates = runs[rank_by_entropy(members, runs, rng)[-TRI_TRAINING_BATCH:]]
        # Step 3, and then the next round's step 2 with the members that it gives.
        members = tri_train(learners, members, examples, candidates, rng)
        return rank_by_entropy(members, runs, rng)[:count]

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> Assessment:
        """Step 3 once more, with the whole pool as its candidates."""
        rng = self.rng(len(examples))
        learners = committee_learners(rng)
        members = bootstrap_members(learners, examples, rng)
        members = tri_train(learners, members, examples, unlabeled(), rng)
        return Assessment(Committee.joined(members), self._held_out(examples))


class PreClustered(ActiveTriTraining):
    """PCALTT: ALTT that starts from the centres of clusters."""

    easy_cold_start = True

    def cold_start(self, runs: FloatArray, classes: int) -> IntArray:
        """Step 1. As in the paper's experiment, k counts the classes and m the features."""
        return pre_cluster(runs, classes, self.feature_count, self.rng(0))
