"""Many rules, made readable: which to list, in what order, and which columns they join."""

import random

import numpy as np

from hotwash.analyses.mining.items import Items
from hotwash.analyses.mining.rules import Rules
from hotwash.schemas.arrays import Array, IntArray
from hotwash.schemas.mining import Link

_LINKS_PER_COLUMN = 2
"""Enough to show a chain or a ring in the report's network, without a tangle."""
_MAX_LINKS = 300
"""Keeps the network of a wide table legible."""
_WAIT_PER_ITEM = 3.0
"""In the shortlist, a rule waits this many times longer for its turn for each further item."""
_HASH_BITS = 50
"""Two sets of columns next to never share a hash, and a rule's sum of hashes fits in an int64."""


def shortlist(rules: Rules, items: Items, size: int) -> Rules:
    """At most `size` of `rules`, in reading order. `items` is what they are made of.

    Each consequent gets its turn, so that a crowd of strongly related columns can't hide a weaker
    link elsewhere. Short rules get more turns, and rules on columns already listed get fewer.
    """
    has_fixed = len(items.fixed) > 0
    # Leverage ranks low the rules that hold in nearly all rows, but those of a rare consequent too.
    interest = rules.correlation(items.rows) if has_fixed else rules.leverage(items.rows)
    # Rounding makes ties of values that differ only by floating-point error.
    order = np.lexsort((rules.consequent_rows, -interest.round(12)))
    members = np.column_stack([rules.antecedents, rules.consequents])[order]
    lengths = (members >= 0).sum(axis=1)
    is_repeat = np.zeros(len(rules), dtype=np.bool_)
    if not has_fixed:
        is_repeat = _earlier_equals(_hash_of_columns(members, items)) > 0
    chosen = np.arange(len(rules))
    if len(rules) > size:
        # One queue for each consequent and length, and another for its repeats.
        queues = (rules.consequents[order, 0] * (members.shape[1] + 1) + lengths) * 2 + is_repeat
        waits = (_earlier_equals(queues) + 1) * _WAIT_PER_ITEM ** (lengths + is_repeat)
        chosen = np.sort(np.argsort(waits, kind="stable")[:size])
    if not has_fixed:
        chosen = chosen[np.lexsort((lengths[chosen], is_repeat[chosen]))]
    return rules[order[chosen]]


class Associations:
    """A graph of the columns, with an edge between two that lie on opposite sides of a rule.

    Args:
        rules: The rules that were found.
        items: What they are made of.
    """

    def __init__(self, rules: Rules, items: Items) -> None:
        self.names = items.names
        size = len(self.names)
        # A pair's own rule measures it best, so a longer rule counts for less.
        conditions = (rules.antecedents >= 0).sum(axis=1)
        strengths = (rules.correlation(items.rows) / conditions).astype(np.float32)
        strongest = np.full(size * size, -np.inf, dtype=np.float32)
        for left in rules.antecedents.T:
            for right in rules.consequents.T:
                present = (left >= 0) & (right >= 0)
                one = items.columns[left[present]]
                other = items.columns[right[present]]
                cells = np.minimum(one, other) * size + np.maximum(one, other)
                np.maximum.at(strongest, cells, strengths[present])
        cells = np.flatnonzero(strongest > -np.inf)
        cells = cells[np.argsort(-strongest[cells], kind="stable")]
        self.pairs = np.column_stack(np.divmod(cells, size))
        """The edges, as positions in `names`, the strongest first."""
        self.strengths = strongest[cells]

    def associated_sets(self) -> list[list[str]]:
        """The paper's strongly associated sets (its step 3): the graph's connected components.

        SciPy's `connected_components` would add its import to every `mine`.
        """
        # A union-find on arrays, in which a component's root is its lowest column.
        roots = np.arange(len(self.names))
        while (ends := roots[self.pairs]).size and (ends[:, 0] != ends[:, 1]).any():
            np.minimum.at(roots, ends.max(axis=1), ends.min(axis=1))
            while (roots != roots[roots]).any():
                roots = roots[roots]
        components: dict[int, list[str]] = {}
        for column in np.flatnonzero(np.bincount(self.pairs.ravel())).tolist():
            components.setdefault(int(roots[column]), []).append(self.names[column])
        return sorted(components.values(), key=len, reverse=True)

    def links(self) -> list[Link]:
        """The edges to draw: each column's strongest."""
        best_rank = _earlier_equals(self.pairs.ravel()).reshape(-1, 2).min(axis=1)
        shown = np.flatnonzero(best_rank < _LINKS_PER_COLUMN)[:_MAX_LINKS]
        return [
            Link(one=self.names[one], other=self.names[other], strength=round(strength, 4))
            for (one, other), strength in zip(
                self.pairs[shown].tolist(), self.strengths[shown].tolist(), strict=True
            )
        ]


def _hash_of_columns(members: IntArray, items: Items) -> IntArray:
    """One number for the set of columns in each row of items: the sum of their random hashes."""
    hashes = np.array(random.Random(0).sample(range(2**_HASH_BITS), len(items.names)))
    # The appended zero is for the -1 that pads a short side.
    return np.append(hashes[items.columns], 0)[members].sum(axis=1)


def _earlier_equals(keys: Array) -> IntArray:
    """How many equal keys come before each."""
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(len(keys), dtype=np.int64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return earlier
