"""PCALTT (Ma, Yang and Wu): pre-clustering, query by committee and Tri-training. Also its two
baselines, AL and ALTT, which leave steps out."""

import numpy as np
from scipy.special import xlogy

from hotwash.analyses.labeling.forest import grow_forest
from hotwash.analyses.labeling.model import Committee
from hotwash.analyses.labeling.strategy import Examples, Strategy, Unlabeled, cluster_centres
from hotwash.analyses.labeling.tri_training import Learner, bootstrap_members, tri_train, votes_of
from hotwash.learning.folds import assign_folds
from hotwash.schemas.arrays import FloatArray, IntArray

CANDIDATES = 2
"""How many runs each round offers to Tri-training."""


def pre_cluster(runs: FloatArray, classes: int, each: int, rng: np.random.Generator) -> IntArray:
    """Algorithm 1: the runs nearest the centre of each k-means cluster, the clusters in turn."""
    from scipy.cluster.vq import vq

    clusters, distance = vq(runs, cluster_centres(runs, classes, rng))
    order = np.lexsort((distance, clusters))
    places = np.arange(len(runs)) - np.searchsorted(clusters[order], clusters[order])
    kept = places < each
    return order[kept][np.argsort(places[kept], kind="stable")]


def committee_learners(rng: np.random.Generator) -> list[Learner]:
    """Two decision trees and a random forest, which active learning and Tri-training share."""

    def tree(examples: Examples) -> Committee:
        dense, codes, classes = examples.dense, examples.codes, examples.classes
        grown = grow_forest(dense, codes, classes, rng, 1, dense.shape[1], bootstrap=False)
        return Committee(classes, [grown.trees], [1.0])

    def forest(examples: Examples) -> Committee:
        grown = grow_forest(examples.dense, examples.codes, examples.classes, rng)
        return Committee(examples.classes, [grown.trees], [1.0])

    return [tree, tree, forest]


def vote_entropy(votes: IntArray, classes: int) -> FloatArray:
    """Equation 3: how much the committee disagrees on each run, from 0 to 1."""
    shares = np.array([np.mean(votes == code, axis=0) for code in range(classes)])
    return -xlogy(shares, shares).sum(axis=0) / np.log(min(len(votes), classes))


def rank_by_entropy(
    members: list[Committee], runs: FloatArray, rng: np.random.Generator
) -> IntArray:
    """The runs from most disputed to least. Three votes tie often, and chance breaks the ties."""
    entropy = vote_entropy(votes_of(members, runs), members[0].classes)
    return np.lexsort((rng.random(len(runs)), -entropy.round(9)))


class ActiveLearning(Strategy):
    """AL: query by committee, from a random start of the size that PCALTT's has."""

    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        return self.rng(0).permutation(len(runs))[: classes * self.owners[-1]]

    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        return self.rng(len(seen)).permutation(len(runs))[:count]

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        rng = self.rng(len(examples))
        members = bootstrap_members(committee_learners(rng), examples, rng)
        return rank_by_entropy(members, runs, rng)[:count]

    def learn(self, examples: Examples) -> Committee:
        """The forest's share of the vote decides only where the two trees differ."""
        rng = self.rng(len(examples))
        return Committee.joined(bootstrap_members(committee_learners(rng), examples, rng))

    def held_out(self, examples: Examples) -> FloatArray:
        folds = assign_folds(len(examples), 5, self.seed, classes=examples.codes)
        scores = np.empty((len(examples), examples.classes))
        for fold in range(folds.max() + 1):
            held = folds == fold
            scores[held] = self.learn(examples[~held])(examples.dense[held])
        return scores

    def assess(self, examples: Examples) -> tuple[Committee, FloatArray]:
        return self.learn(examples), self.held_out(examples)

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> tuple[Committee, FloatArray]:
        return self.assess(examples)


class ActiveTriTraining(ActiveLearning):
    """ALTT: each round's committee also learns from the runs that it disputes least."""

    # Tri-training makes the members agree, so their agreement says less.
    usual_sharpness = 0.7

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        rng = self.rng(len(examples))
        learners = committee_learners(rng)
        members = bootstrap_members(learners, examples, rng)
        candidates = runs[rank_by_entropy(members, runs, rng)[-CANDIDATES:]]
        members = tri_train(learners, members, examples, candidates, rng)
        return rank_by_entropy(members, runs, rng)[:count]

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> tuple[Committee, FloatArray]:
        rng = self.rng(len(examples))
        learners = committee_learners(rng)
        members = bootstrap_members(learners, examples, rng)
        members = tri_train(learners, members, examples, unlabeled(), rng)
        return Committee.joined(members), self.held_out(examples)


class PreClustered(ActiveTriTraining):
    """PCALTT: ALTT that starts from as many runs of each cluster as there are columns."""

    easy_opening = True

    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        return pre_cluster(runs, classes, int(self.owners[-1]), self.rng(0))
