"""An ordered rule list on bitsets: what it gets right, and what one more rule would change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.jit import compiled
from hotwash.learning.bitsets import count_both, intersect
from hotwash.learning.packing import count_rows, pack, unpack
from hotwash.schemas.arrays import Array, FloatArray, IntArray


class Classes(NamedTuple):
    """Each class's rows and weight, and each row's class."""

    members: Array
    weights: FloatArray
    truth: IntArray


def classes_of(examples: Examples) -> Classes:
    members = np.stack([pack(examples.truth == label) for label in range(len(examples.classes))])
    weights = examples.class_weights / examples.class_weights[examples.truth].mean()
    return Classes(members, weights, examples.truth)


class Outcome:
    """How rules with these covers and labels fare. Position `p` is just before rule `p`."""

    def __init__(
        self, classes: Classes, covers: Sequence[Array], labels: Sequence[int], default: int
    ) -> None:
        self._classes = classes
        stacked = np.array(covers, dtype=np.uint64).reshape(-1, classes.members.shape[1])
        self._reaching, self._right = _trace(stacked, np.array([*labels, default]), classes.members)

    def errors(self) -> float:
        """The weight of the rows that the list gets wrong."""
        return float(_class_weights(self._classes, ~self._right[0]).sum())

    def wrong(self) -> Array:
        return ~unpack(self._right[0], len(self._classes.truth))

    def best_default(self) -> int:
        return int(_class_weights(self._classes, self._reaching[-1]).argmax())

    def surprise(self) -> float:
        """The nats that it takes to state each row's class, knowing which rule decides it."""
        reached = np.array([count_rows(self._reaching & rows) for rows in self._classes.members])
        decided = -np.diff(reached, append=0) * self._classes.weights[:, None]
        label, rule = decided.nonzero()
        return float(
            decided[label, rule] @ np.log(decided.sum(axis=0)[rule] / decided[label, rule])
        )

    def gains(self, position: int, label: int) -> FloatArray:
        """What each row would gain if a new rule at `position` covered it."""
        return _gains(self._classes, self._reaching[position], self._right[position], label)

    def best_position(self, cover: Array, label: int) -> tuple[int, float]:
        """Where a new rule would gain most, and that gain."""
        return _best_position(self._classes, self._reaching, self._right, cover, label)


@compiled
def _trace(covers: Array, labels: IntArray, members: Array) -> tuple[Array, Array]:
    """The rows that reach each position, and those that the rules from there on get right."""
    rules, words = covers.shape
    reaching, right = (
        np.zeros((rules + 1, words), np.uint64),
        np.empty((rules + 1, words), np.uint64),
    )
    for word in range(words):
        right[rules, word] = members[labels[rules], word]
        reaching[0, word] = ~np.uint64(0)
    for rule in range(rules):
        back = rules - 1 - rule
        own, cover, later = members[labels[back]], covers[back], right[back + 1]
        for word in range(words):
            reaching[rule + 1, word] = reaching[rule, word] & ~covers[rule, word]
            right[back, word] = (cover[word] & own[word]) | (~cover[word] & later[word])
    return reaching, right


@compiled
def _class_weights(classes: Classes, rows: Array) -> FloatArray:
    weights = np.empty(len(classes.weights))
    for label in range(len(weights)):
        weights[label] = classes.weights[label] * count_both(rows, classes.members[label])
    return weights


@compiled
def _gains(classes: Classes, reaching: Array, right: Array, label: int) -> FloatArray:
    gains, one = np.empty(len(classes.truth)), np.uint64(1)
    for row, truth in enumerate(classes.truth):
        word, bit = row >> 6, np.uint64(row & 63)
        change = (truth == label) - np.int64(right[word] >> bit & one)
        gains[row] = classes.weights[truth] * change * np.int64(reaching[word] >> bit & one)
    return gains


@compiled
def _best_position(
    classes: Classes, reaching: Array, right: Array, cover: Array, label: int
) -> tuple[int, float]:
    best, taken = (0, -np.inf), np.empty_like(cover)
    for position in range(len(reaching)):
        intersect(cover, reaching[position], taken)
        gain = classes.weights[label] * count_both(taken, classes.members[label])
        intersect(taken, right[position], taken)
        # In a kernel, NumPy's `sum` makes Numba import SciPy at each start.
        lost = 0.0
        for other, weight in enumerate(classes.weights):
            lost += weight * count_both(taken, classes.members[other])
        gain -= lost
        if gain > best[1] - 1e-9:
            best = (position, gain)
    return best
