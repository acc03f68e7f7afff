"""Many rules, made readable: which to list, in what order, and which columns they join."""

import random

import numpy as np

from hotwash.analyses.mining.items import Items
from hotwash.analyses.mining.rules import Rules
from hotwash.schemas.arrays import Array, IntArray
from hotwash.schemas.mining import Link

_LINKS_PER_COLUMN = 2
_MOST_LINKS = 300


def shortlist(rules: Rules, items: Items, most: int) -> Rules:
    """At most `most` rules, in reading order.

    Each consequent gets its turn, so that a crowd of strongly related columns can't hide a weaker
    link elsewhere. Short rules get more turns, and rules on columns already listed get fewer.
    """
    # Leverage sinks the rules that hold in nearly all rows, but would sink a rare consequent too.
    worth = rules.strength(items.rows) if len(items.fixed) else rules.leverage(items.rows)
    order = np.lexsort((rules.base, -worth.round(12)))
    sides = np.column_stack([rules.antecedents, rules.consequents])[order]
    lengths = (sides >= 0).sum(axis=1)
    repeats = np.zeros(len(rules), dtype=np.bool_)
    if not len(items.fixed):
        # A sum of random 50-bit marks names a set of columns in one number.
        marks = np.array(random.Random(0).sample(range(2**50), len(items.names)))
        repeats = _places(np.append(marks[items.columns], 0)[sides].sum(axis=1)) > 0
    chosen = np.arange(len(rules))
    if len(rules) > most:
        turns = _places((rules.consequents[order, 0] * 16 + lengths) * 2 + repeats) + 1
        chosen = np.sort(np.argsort(turns * 3.0 ** (lengths + repeats), kind="stable")[:most])
    if not len(items.fixed):
        chosen = chosen[np.lexsort((lengths[chosen], repeats[chosen]))]
    return rules[order[chosen]]


class Associations:
    """The pairs of columns that rules join, the strongest first."""

    def __init__(self, rules: Rules, items: Items) -> None:
        self.names = items.names
        size, strength = len(self.names), rules.strength(items.rows)
        strongest = np.full(size * size, -np.inf, dtype=np.float32)
        # A pair's own rule measures it best, so a longer rule counts for less.
        strength = (strength / (rules.antecedents >= 0).sum(axis=1)).astype(np.float32)
        for left in rules.antecedents.T:
            for right in rules.consequents.T:
                real = (left >= 0) & (right >= 0)
                one, other = items.columns[left[real]], items.columns[right[real]]
                pairs = np.minimum(one, other) * size + np.maximum(one, other)
                np.maximum.at(strongest, pairs, strength[real])
        pairs = np.flatnonzero(strongest > -np.inf)
        pairs = pairs[np.argsort(-strongest[pairs], kind="stable")]
        self.pairs, self.strengths = np.column_stack(np.divmod(pairs, size)), strongest[pairs]

    def associated_sets(self) -> list[list[str]]:
        """The paper's strongly associated sets: columns joined by a chain of rules."""
        labels = np.arange(len(self.names))
        while (ends := labels[self.pairs]).size and (ends[:, 0] != ends[:, 1]).any():
            np.minimum.at(labels, ends.max(axis=1), ends.min(axis=1))
            while (labels != labels[labels]).any():
                labels = labels[labels]
        sets: dict[int, list[str]] = {}
        for column in np.flatnonzero(np.bincount(self.pairs.ravel())).tolist():
            sets.setdefault(int(labels[column]), []).append(self.names[column])
        return sorted(sets.values(), key=len, reverse=True)

    def links(self) -> list[Link]:
        places = _places(self.pairs.ravel()).reshape(-1, 2).min(axis=1)
        shown = np.flatnonzero(places < _LINKS_PER_COLUMN)[:_MOST_LINKS]
        return [
            Link(one=self.names[one], other=self.names[other], strength=round(strength, 4))
            for (one, other), strength in zip(
                self.pairs[shown].tolist(), self.strengths[shown].tolist(), strict=True
            )
        ]


def _places(keys: Array) -> IntArray:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    places = np.empty(len(keys), dtype=np.int64)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places
