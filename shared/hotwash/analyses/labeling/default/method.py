"""The default method's steps: a cold start, a committee, and a choice of questions.

The Gaussian process finds smooth and slanted boundaries from few labels, and the trees find sharp
thresholds. The method asks about close calls, and prefers those that would settle many others.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hotwash.analyses.labeling.default.acquisition import by_variance_reduction, leverage
from hotwash.analyses.labeling.default.classifier import Classifier, LatentPosterior
from hotwash.analyses.labeling.forest import Forest, grow_extra_trees, grow_forest
from hotwash.analyses.labeling.model import Committee, class_scores
from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.analyses.labeling.strategy import (
    Assessment,
    Examples,
    Strategy,
    Unlabeled,
    cluster_centres,
    stable_sample,
)
from hotwash.analyses.labeling.tri_training import MEMBERS, bootstrap_members, tri_train
from hotwash.learning.gaussian_process.matern import distances
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray, IntArray

# The first questions come from this many clusters. More would cover the pool better, but they are
# asked blind, and a model soon asks better ones.
COLD_START_CLUSTERS = 10
# Only this many of the closest calls are compared, since that costs their number squared.
SHORTLIST = 100
# With no margin below this, the closest calls teach less than a run unlike any labeled one.
CONFIDENT_MARGIN = 0.4
# A run's novelty is weighed by this less its margin. It exceeds 1 so that a unanimous run counts.
NOVELTY_MARGIN = 1.02

# The trees in each forest. An expert waits for a round, while the final model is grown once.
ROUND_TREES = 24
FINAL_TREES = 80
# Beyond this many encoded cells in the examples a round grows fewer trees, so that it stays quick.
ROUND_CELLS = 60_000
MIN_ROUND_TREES = 6
# How many examples a process takes, in a round and in the final model. Its cost is cubic in them.
ROUND_POINTS = 360
FINAL_POINTS = 1000

# The process's weight in the committee. Fixed weights do better than ones fitted to so few labels.
PROCESS_WEIGHT = 0.45
# The extra trees' share of the rest. Their random cuts make the smoother boundary.
EXTRA_TREES_SHARE = 0.6
# Every member shrinks a class with few examples toward its neighbours. So each class's score is
# raised as if it had this many more.
PSEUDO_EXAMPLES = 2.0

# The share of the examples that must be new before the length scales are fitted again.
RETUNE_AFTER = 0.08
# Steps of that search. With many examples each step costs more, and the scales move less.
TUNING_STEPS = 6
TUNING_STEPS_WITH_MANY = 3
MANY_EXAMPLES = 200


class Forests(NamedTuple):
    extra: VotingTrees
    random: Forest


@dataclass
class Default(Strategy):
    _last: Classifier | None = None
    """The last round's classifier, from which the next one starts."""
    _untuned: int = 0
    """How many of its examples came after its length scales were fitted."""

    def cold_start(self, runs: FloatArray, classes: int) -> IntArray:
        """The run nearest each k-means centre."""
        from scipy.cluster.vq import vq

        nearest, _ = vq(cluster_centres(runs, COLD_START_CLUSTERS, self.rng(0)), runs)
        return np.array(list(dict.fromkeys(nearest)))

    def explore(self, seen: FloatArray, runs: FloatArray, count: int) -> IntArray:
        """By turns the run furthest from all seen, and one drawn by its squared distance.

        The first finds a class at the edge of the pool. The second is k-means++'s seeding, which
        a few outliers can't capture.
        """
        # The tiny addend gives a run that equals a seen one a chance, once no other is left.
        gaps = distances(runs, seen).min(axis=1).astype(np.float64) + 1e-9
        chosen = np.empty(count, dtype=np.int64)
        for turn in range(count):
            step = len(seen) + turn
            # The largest weight over an exponential variate is a draw in proportion to the weights.
            variates = self.rng(step).exponential(size=len(runs)) if step % 2 else 1.0
            pick = np.argmax(gaps * np.abs(gaps) / variates)
            chosen[turn] = pick
            # `distances` includes the kernel's factor of √5.
            gaps = np.minimum(gaps, np.linalg.norm(runs - runs[pick], axis=1) * np.sqrt(5.0))
            gaps[pick] = -1.0
        return chosen

    def choose(
        self, examples: Examples, runs: FloatArray, count: int, pending: FloatArray
    ) -> IntArray:
        """Margin sampling makes a shortlist, and variance reduction picks from it."""
        self._last, self._untuned = self._round_classifier(examples)
        posterior = self._last.conditioned()
        affordable_trees = ROUND_TREES * ROUND_CELLS // examples.dense.size
        trees = int(np.clip(affordable_trees, MIN_ROUND_TREES, ROUND_TREES))
        committee = _committee(examples, posterior, self._forests(examples, trees))
        scores = np.sort(committee(runs), axis=1)
        margins = scores[:, -1] - scores[:, -2]
        order = np.argsort(margins, kind="stable")

        # With no close call left, one question in each batch, or every other single one, explores.
        novel = order[:0]
        if margins[order[0]] > CONFIDENT_MARGIN and (count > 1 or len(examples) % 2):
            novelty = leverage(self._last.examples.dense, runs)
            novel = np.array([np.argmax(novelty * (NOVELTY_MARGIN - margins))])
            order = order[order != novel]

        shortlist = order[:SHORTLIST]
        covariance = posterior.covariance(np.vstack([runs[shortlist], pending]))
        best = by_variance_reduction(covariance, margins[shortlist], count - len(novel))
        return np.concatenate([novel, shortlist[best], order[SHORTLIST:]])[:count]

    def assess(self, examples: Examples) -> Assessment:
        classifier, _ = self._round_classifier(examples)
        # Only a third of a forest's trees leave out any one example, so held-out scores need more.
        return _assessed(examples, classifier, self._forests(examples, 2 * ROUND_TREES))

    def finish(self, examples: Examples, unlabeled: Unlabeled) -> Assessment:
        tasks: list[Callable[[], Any]] = [
            lambda: self._new_classifier(_affordable(examples, ROUND_POINTS)),
            lambda: self._forests(examples, FINAL_TREES),
        ]
        tuned, forests = on_cores(operator.call, tasks)

        def classifier(labeled: Examples) -> Classifier:
            kept = _affordable(labeled, FINAL_POINTS)
            same = np.array_equal(kept.ids, tuned.examples.ids)
            return tuned if same else tuned.moved_to(kept).propagated(sweeps=5)

        def learn(labeled: Examples) -> Committee:
            posterior = classifier(labeled).conditioned()
            return _committee(labeled, posterior, self._forests(labeled, ROUND_TREES))

        assessment = _assessed(examples, classifier(examples), forests)
        if not self.tri_training:
            return assessment
        rng = self.rng(len(examples))
        learners = [learn] * MEMBERS
        members = bootstrap_members(learners, examples, rng)
        members = tri_train(learners, members, examples, unlabeled(), rng)
        return assessment._replace(committee=Committee.joined(members))

    def _round_classifier(self, examples: Examples) -> tuple[Classifier, int]:
        """A round's classifier, and how many of its examples its length scales have not seen.

        It takes few sweeps, because the sites start where the last round left them.
        """
        kept = _affordable(examples, ROUND_POINTS)
        if self._last is None:
            # After a restart all the labels come at once, and tuning on half of them is enough.
            few = _affordable(kept, ROUND_POINTS // 2)
            sweeps = 3 if len(few) < len(kept) else 0
            return self._new_classifier(few).moved_to(kept).propagated(sweeps), 0

        last = self._last.examples
        new = len(np.setdiff1d(kept.ids, last.ids))
        if len(kept) == len(last) and not new and np.array_equal(kept.codes, last.codes):
            return replace(self._last, examples=kept), self._untuned
        # A new class resets every site.
        sweeps = 2 if kept.classes == last.classes else 6
        classifier = self._last.moved_to(kept).propagated(sweeps)
        if self._untuned + new < RETUNE_AFTER * len(kept):
            return classifier, self._untuned + new
        steps = TUNING_STEPS if len(kept) < MANY_EXAMPLES else TUNING_STEPS_WITH_MANY
        return classifier.tuned(steps).propagated(sweeps=1), 0

    def _new_classifier(self, examples: Examples) -> Classifier:
        """The sites depend on the kernel and the kernel on the sites, so they take turns."""
        classifier = Classifier.initial(examples, self.owners, self.total_variance)
        classifier = classifier.propagated(sweeps=4)
        for _ in range(3):
            classifier = classifier.tuned(TUNING_STEPS).propagated(sweeps=2)
        return classifier

    def _forests(self, examples: Examples, trees: int) -> Forests:
        rng = self.rng(len(examples))
        return Forests(grow_extra_trees(examples, rng, trees), grow_forest(examples, rng, trees))


def _committee(examples: Examples, posterior: LatentPosterior, forests: Forests) -> Committee:
    # The process counts for less once it sees only a sample of what the trees see.
    seen_share = len(posterior.held_out) / len(examples)
    process_weight = PROCESS_WEIGHT * seen_share**0.25
    trees_weight = 1.0 - process_weight
    return Committee(
        examples.classes,
        [posterior.process, forests.extra, forests.random.trees],
        [process_weight, EXTRA_TREES_SHARE * trees_weight, (1 - EXTRA_TREES_SHARE) * trees_weight],
    )


def _assessed(examples: Examples, classifier: Classifier, forests: Forests) -> Assessment:
    """Extra trees leave no example out, so the random forest's held-out votes stand for both."""
    posterior = classifier.conditioned()
    committee = _committee(examples, posterior, forests)
    by_process = class_scores(posterior.process(examples.dense))
    by_process[np.isin(examples.ids, classifier.examples.ids)] = posterior.held_out
    process_weight = committee.weights[0]
    held_out = process_weight * by_process + (1.0 - process_weight) * forests.random.out_of_bag
    class_sizes = np.bincount(examples.codes, minlength=examples.classes)
    class_weights = 1.0 + PSEUDO_EXAMPLES / np.maximum(class_sizes, 1)
    return Assessment(replace(committee, class_weights=class_weights.tolist()), held_out)


def _affordable(examples: Examples, points: int) -> Examples:
    """As many examples as cost what `points` would with two classes.

    With more classes each has a process, of cubic cost, so the sample shrinks by about the cube
    root of their number.
    """
    processes = examples.classes if examples.classes > 2 else 1
    return examples[stable_sample(examples.ids, examples.codes, int(points / processes**0.3))]
