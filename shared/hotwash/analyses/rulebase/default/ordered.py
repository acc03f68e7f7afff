"""An ordered rule list on bitsets: what it gets right, and what one more rule would change.

Position `p` is just before rule `p`. Two bitsets of rows are kept for each position:

    reaching[p]    the rows that no earlier rule covers          built from the first rule down
    right[p]       the rows that rules p, p + 1, ... get right   built from the default up

A rule inserted at `p` changes only the rows in `cover & reaching[p]`, and `right[p]` says which of
them were right before. So a position is judged by a few ANDs and popcounts, 64 rows at a time, and
the list is never applied again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.jit import compiled
from hotwash.learning.bitsets import count_both, intersect
from hotwash.learning.packing import count_rows, pack, unpack
from hotwash.schemas.arrays import Array, FloatArray, IntArray


class Classes(NamedTuple):
    """The true classes of a table's rows."""

    members: Array
    """Each class's bitset of rows."""
    weights: FloatArray
    """The weight of one row of each class. Their mean over the rows is 1."""
    truth: IntArray
    """Each row's class."""


def classes_of(examples: Examples) -> Classes:
    """The classes of `examples`, in the form that the kernels read."""
    members = np.stack([pack(examples.truth == label) for label in range(len(examples.classes))])
    weights = examples.class_weights / examples.class_weights[examples.truth].mean()
    return Classes(members, weights, examples.truth)


class Outcome:
    """How a list of rules fares.

    Args:
        classes: The rows' true classes.
        covers: Each rule's bitset of the rows that meet its conditions.
        labels: The class that each rule gives.
        default: The class of the rows that no rule covers.
    """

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
        """Whether the list gets each row wrong."""
        return ~unpack(self._right[0], len(self._classes.truth))

    def best_default(self) -> int:
        """The heaviest class among the rows that no rule covers."""
        return int(_class_weights(self._classes, self._reaching[-1]).argmax())

    def code_length(self) -> float:
        """The nats that it takes to state each row's class, knowing which rule decides it."""
        reached = np.array([count_rows(self._reaching & rows) for rows in self._classes.members])
        decided = -np.diff(reached, append=0) * self._classes.weights[:, None]
        label, rule = decided.nonzero()
        shares = decided[label, rule] / decided.sum(axis=0)[rule]
        return float(-decided[label, rule] @ np.log(shares))

    def gains(self, position: int, label: int) -> FloatArray:
        """What each row would gain if a new rule at `position` gave it the class `label`."""
        return _gains(self._classes, self._reaching[position], self._right[position], label)

    def best_position(self, cover: Array, label: int) -> tuple[int, float]:
        """Where a rule that gives `label` to the rows of `cover` would gain most, and that gain."""
        return _best_position(self._classes, self._reaching, self._right, cover, label)


@compiled
def _trace(covers: Array, labels: IntArray, members: Array) -> tuple[Array, Array]:
    """`reaching` and `right`, as the module's docstring draws them."""
    rules, words = covers.shape
    reaching = np.empty((rules + 1, words), np.uint64)
    right = np.empty((rules + 1, words), np.uint64)
    for word in range(words):
        reaching[0, word] = ~np.uint64(0)
        right[rules, word] = members[labels[rules], word]
    for rule in range(rules):
        for word in range(words):
            reaching[rule + 1, word] = reaching[rule, word] & ~covers[rule, word]
    for rule in range(rules - 1, -1, -1):
        cover = covers[rule]
        of_its_class = members[labels[rule]]
        right_later = right[rule + 1]
        for word in range(words):
            right_here = cover[word] & of_its_class[word]
            right[rule, word] = right_here | (~cover[word] & right_later[word])
    return reaching, right


@compiled
def _class_weights(classes: Classes, rows: Array) -> FloatArray:
    """The weight of each class within the bitset `rows`."""
    weights = np.empty(len(classes.weights))
    for label in range(len(weights)):
        weights[label] = classes.weights[label] * count_both(rows, classes.members[label])
    return weights


@compiled
def _gains(classes: Classes, reaching: Array, right: Array, label: int) -> FloatArray:
    gains = np.empty(len(classes.truth))
    one = np.uint64(1)
    for row, truth in enumerate(classes.truth):
        word = row >> 6
        bit = np.uint64(row & 63)
        was_right = np.int64(right[word] >> bit & one)
        reaches = np.int64(reaching[word] >> bit & one)
        gains[row] = classes.weights[truth] * ((truth == label) - was_right) * reaches
    return gains


@compiled
def _best_position(
    classes: Classes, reaching: Array, right: Array, cover: Array, label: int
) -> tuple[int, float]:
    best = (0, -np.inf)
    taken = np.empty_like(cover)
    for position in range(len(reaching)):
        intersect(cover, reaching[position], taken)
        right_after = classes.weights[label] * count_both(taken, classes.members[label])
        intersect(taken, right[position], taken)
        right_before = 0.0
        for other, weight in enumerate(classes.weights):
            right_before += weight * count_both(taken, classes.members[other])
        # Of positions that tie but for rounding, the last disturbs the fewest rules.
        if right_after - right_before > best[1] - 1e-9:
            best = (position, right_after - right_before)
    return best
