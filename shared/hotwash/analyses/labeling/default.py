"""The default method: a Gaussian-process classifier beside extra trees and a forest.

The process finds smooth and slanted boundaries from few labels, and the trees find sharp
thresholds. It asks about close calls, and prefers those that would settle many others.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from hotwash.analyses.labeling.classifier import Classifier, LatentPosterior
from hotwash.analyses.labeling.forest import Forest, grow_extra_trees, grow_forest
from hotwash.analyses.labeling.model import Committee, class_scores
from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.analyses.labeling.strategy import (
    Examples,
    Strategy,
    Unlabeled,
    cluster_centres,
    steady_sample,
)
from hotwash.analyses.labeling.tri_training import bootstrap_members, tri_train
from hotwash.learning.gaussian_process.matern import distances
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray, IntArray

_OPENING, _SHORTLIST = 10, 100
_ROUND_TREES, _FINAL_TREES = 24, 80
_ROUND_CELLS = 60_000
_ROUND_POINTS, _FINAL_POINTS = 360, 1000
"""How many examples one process takes. Its cost is cubic, and each class has its own."""
_RETUNE_AFTER = 0.08
"""The share of the examples that must be new before the length scales are fitted again."""
_SURE = 0.4
"""With no margin below this, the closest calls teach less than a run unlike any labeled one."""


Woods = tuple[VotingTrees, Forest]
"""Extra trees and a random forest."""


@dataclass
class Default(Strategy):
    _last: Classifier | None = None
    """The last round's classifier, from which the next one starts."""
    _untuned: int = 0

    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        from scipy.cluster.vq import vq

        nearest = vq(cluster_centres(runs, _OPENING, self.rng(0)), runs)[0]
        return np.array(list(dict.fromkeys(nearest)))

    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        """Runs far from all labeled ones: by turns the furthest, and one drawn by its distance."""
        gaps = distances(runs, seen).min(axis=1).astype(np.float64) + 1e-9
        chosen = np.empty(count, dtype=np.int64)
        for turn in range(count):
            step = len(seen) + turn
            luck = self.rng(step).exponential(size=len(runs)) if step % 2 else 1.0
            chosen[turn] = pick = np.argmax(gaps * np.abs(gaps) / luck)
            gaps = np.minimum(gaps, np.linalg.norm(runs - runs[pick], axis=1) * np.sqrt(5.0))
            gaps[pick] = -1.0
        return chosen

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        self._last, self._untuned = self._classifier(examples)
        belief = self._last.conditioned()
        # A wide table with many labels gets fewer trees, so that a round stays quick.
        trees = np.clip(_ROUND_TREES * _ROUND_CELLS // examples.dense.size, 6, _ROUND_TREES)
        committee = _committee(examples, belief, self._woods(examples, int(trees)))
        scores = np.sort(committee(runs), axis=1)
        margins = scores[:, -1] - scores[:, -2]
        order = np.argsort(margins, kind="stable")
        novel = order[:0]
        if margins[order[0]] > _SURE and (count > 1 or len(examples) % 2):
            strange = novelty(self._last.examples.dense, runs)
            novel = np.array([np.argmax(strange * (1.02 - margins))])
            order = order[order != novel]
        shortlist = order[:_SHORTLIST]
        covariance = belief.covariance(np.vstack([runs[shortlist], pending]))
        best = shortlist[most_telling(covariance, margins[shortlist], count - len(novel))]
        return np.concatenate([novel, best, order[_SHORTLIST:]])[:count]

    def assess(self, examples: Examples) -> tuple[Committee, FloatArray]:
        classifier = self._classifier(examples)[0]
        return _assessed(examples, classifier, self._woods(examples, 2 * _ROUND_TREES))

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> tuple[Committee, FloatArray]:
        tasks: list[Callable[[], Any]] = [
            lambda: self._from_scratch(_affordable(examples, _ROUND_POINTS)),
            lambda: self._woods(examples, _FINAL_TREES),
        ]
        tuned, woods = on_cores(operator.call, tasks)

        def classifier(labeled: Examples) -> Classifier:
            kept = _affordable(labeled, _FINAL_POINTS)
            same = np.array_equal(kept.ids, tuned.examples.ids)
            return tuned if same else tuned.moved_to(kept).propagated(5)

        def learn(labeled: Examples) -> Committee:
            belief = classifier(labeled).conditioned()
            return _committee(labeled, belief, self._woods(labeled, _ROUND_TREES))

        committee, held_out = _assessed(examples, classifier(examples), woods)
        if self.tri_training:
            rng = self.rng(len(examples))
            members = bootstrap_members([learn] * 3, examples, rng)
            committee = Committee.joined(
                tri_train([learn] * 3, members, examples, unlabeled(), rng)
            )
        return committee, held_out

    def _classifier(self, examples: Examples) -> tuple[Classifier, int]:
        """A round's classifier, and how many of its examples its length scales have not seen."""
        kept = _affordable(examples, _ROUND_POINTS)
        if self._last is None:
            few = _affordable(kept, _ROUND_POINTS // 2)
            return self._from_scratch(few).moved_to(kept).propagated(3 * (len(few) < len(kept))), 0
        last = self._last.examples
        new = len(np.setdiff1d(kept.ids, last.ids))
        if len(kept) == len(last) and not new and np.array_equal(kept.codes, last.codes):
            return replace(self._last, examples=kept), self._untuned
        classifier = self._last.moved_to(kept).propagated(2 if kept.classes == last.classes else 6)
        if self._untuned + new < _RETUNE_AFTER * len(kept):
            return classifier, self._untuned + new
        return classifier.tuned(6 if len(kept) < 200 else 3).propagated(1), 0

    def _from_scratch(self, examples: Examples) -> Classifier:
        classifier = Classifier.initial(examples, self.owners, self.spread).propagated(4)
        for _ in range(3):
            classifier = classifier.tuned(6).propagated(2)
        return classifier

    def _woods(self, examples: Examples, trees: int) -> Woods:
        training = examples.dense, examples.codes, examples.classes, self.rng(len(examples))
        return grow_extra_trees(*training, trees), grow_forest(*training, trees)


def _committee(examples: Examples, belief: LatentPosterior, woods: Woods) -> Committee:
    extra, forest = woods
    # Fixed weights do better than fitted ones, until the trees see more than the process.
    weight = 0.45 * (len(belief.held_out) / len(examples)) ** 0.25
    weights = [weight, 0.6 * (1.0 - weight), 0.4 * (1.0 - weight)]
    return Committee(examples.classes, [belief.process, extra, forest.trees], weights)


def _assessed(
    examples: Examples, classifier: Classifier, woods: Woods
) -> tuple[Committee, FloatArray]:
    """The committee and its held-out scores, in which the random forest speaks for all trees."""
    belief = classifier.conditioned()
    committee = _committee(examples, belief, woods)
    by_process = class_scores(belief.process(examples.dense))
    by_process[np.isin(examples.ids, classifier.examples.ids)] = belief.held_out
    # Every member shrinks a class with only a few examples toward its neighbours.
    lifts = 1.0 + 2.0 / np.maximum(np.bincount(examples.codes, minlength=examples.classes), 1)
    weight = committee.weights[0]
    held_out = weight * by_process + (1.0 - weight) * woods[1].out_of_bag
    return replace(committee, lifts=lifts.tolist()), held_out


def most_telling(covariance: FloatArray, margins: FloatArray, count: int) -> IntArray:
    """The close calls whose labels would remove the most doubt about all the close calls.

    Each pick counts as answered for the next, which keeps them apart. So do the runs that
    `covariance` has beyond `margins`, which other experts are labeling.
    """
    doubt = np.zeros(len(covariance))
    doubt[: len(margins)] = np.maximum(1.0 - margins.astype(np.float64) ** 2, 1e-3)
    picks = list(range(len(margins), len(covariance)))
    pending = len(picks)
    for turn in range(pending + min(count, len(margins))):
        spread = 1.0 + np.maximum(covariance.diagonal(), 0.0)
        if turn >= pending:
            gains = doubt**3 * (covariance**2 @ (doubt / spread)) / spread
            picks.append(int(np.argmax(np.where(doubt > 0, gains, -1.0))))
        shared = covariance[picks[turn]]
        # A yes or no at even odds tells as much as a measurement with π/2 times the variance.
        covariance = covariance - np.outer(shared, shared) / (np.pi / 2 * spread[picks[turn]])
        doubt[picks[turn]] = 0.0
    return np.array(picks[pending:], dtype=np.int64)


def novelty(labeled: FloatArray, runs: FloatArray) -> FloatArray:
    """Each run's leverage: high for a word, a mix of words or a size that no labeled run has."""
    labeled = labeled.astype(np.float64)
    whitened = solve_triangular(
        np.linalg.cholesky(labeled @ labeled.T + 0.3 * np.eye(len(labeled))), labeled, lower=True
    )
    return np.sum(runs**2, axis=1) - np.sum((runs @ whitened.T) ** 2, axis=1)


def _affordable(examples: Examples, points: int) -> Examples:
    """As many examples as the processes can take, in a sample that changes little as they grow."""
    processes = examples.classes if examples.classes > 2 else 1
    return examples[steady_sample(examples.ids, examples.codes, int(points / processes**0.3))]
