"""Boosted trees on the same rows, which show how much of the pattern short rules miss."""

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.learning.grown_trees.bins import Bins
from hotwash.learning.grown_trees.ensemble import Ensemble
from hotwash.learning.grown_trees.kernel import Plan
from hotwash.schemas.arrays import IntArray

_MOST_ROWS = 100_000
_ROUNDS, _PLAN, _BINS = 50, Plan(depth=5, rate=0.3), 64
_ROWS_PER_WORD = 100
"""With fewer, a split between two sets of words mostly learns noise."""


def boosted_classes(training: Examples, held: Examples, seed: int) -> IntArray:
    """Each held-out row's class, by softmax over one sum of trees for each class."""
    training = training.sample(_MOST_ROWS, seed)
    order, classes = training.by_name, len(training.classes)
    words = [at for at, column in enumerate(order) if training.features[column].type == "category"]
    bins = Bins.of(np.hstack([training.matrix.T[order], held.matrix.T[order]]).T, words, _BINS)
    rows = np.arange(len(training) + len(held))
    train, test = np.split(rows, [len(training)])
    # Of two classes, one can keep a sum of zero. More all move at once, so each takes half a step.
    moving, caution = (classes, 2) if classes > 2 else (1, 1)
    most = len(train) // _ROWS_PER_WORD
    ensembles = [
        Ensemble(bins, np.zeros(len(rows)), train, test, _PLAN, seed, most_in_sets=most)
        for _ in range(moving)
    ]
    sums = np.zeros((classes, len(rows)))
    for _ in range(_ROUNDS):
        odds = np.exp(sums[:, : len(train)] - sums[:, : len(train)].max(axis=0))
        chances = odds / odds.sum(axis=0)
        for label, (ensemble, chance) in enumerate(zip(ensembles, chances, strict=False)):
            gradients = training.weights * (chance - (training.truth == label))
            ensemble.descend(gradients, caution * training.weights * chance * (1 - chance))
            sums[label] = ensemble.sums
    return sums[:, test].argmax(axis=0)
