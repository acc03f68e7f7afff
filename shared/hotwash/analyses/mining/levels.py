"""The frequent itemsets of one length, and where their subsets are among the shorter ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotwash.schemas.arrays import IntArray

_MAX_TABLE_PER_LOOKUP = 16
"""A lookup table beats a binary search only while it has few cells to fill for each lookup."""


@dataclass(frozen=True)
class Level:
    """The frequent itemsets of one length, in lexical order: one level of a prefix tree."""

    itemsets: IntArray
    """One itemset to a row, with its items in ascending order."""
    counts: IntArray
    """The support counts, among the rows that the search is confined to."""
    overall: IntArray
    """The support counts among all rows."""
    parents: IntArray
    """Each itemset's position in `shorter`, without its last item."""
    shorter: "Level | None"
    """The level before. The empty itemset's level has none."""

    @classmethod
    def root(cls, counted_rows: int, rows: int) -> "Level":
        """The empty itemset, which holds in all `rows`, of which `counted_rows` are searched."""
        return cls(
            itemsets=np.empty((1, 0), np.int32),
            counts=np.array([counted_rows]),
            overall=np.array([rows]),
            parents=np.zeros(1, np.int64),
            shorter=None,
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        """The number of items in each itemset."""
        return self.itemsets.shape[1]

    @cached_property
    def without(self) -> list[IntArray]:
        """`without[p][i]` is the position in `shorter` of itemset `i` less its `p`-th item."""
        assert self.shorter is not None
        if self.length == 1:
            return [self.parents]
        # Such a subset is the parent less the same item, extended by this itemset's last.
        last_items = self.itemsets[:, -1]
        subsets = [
            self.shorter._find(of_parents[self.parents], last_items)
            for of_parents in self.shorter.without
        ]
        return [*subsets, self.parents]

    def _find(self, parents: IntArray, last_items: IntArray) -> IntArray:
        """The positions of the itemsets with these parents and last items."""
        radix = 1 + int(self.itemsets[:, -1].max(initial=0))
        keys = self.parents * radix + self.itemsets[:, -1]
        wanted = parents * radix + last_items
        if not len(wanted) or keys[-1] > _MAX_TABLE_PER_LOOKUP * len(wanted):
            return np.searchsorted(keys, wanted)
        positions = np.empty(keys[-1] + 1, np.int64)
        positions[keys] = np.arange(len(keys))
        return positions[wanted]

    def extended(
        self, parents: IntArray, items: IntArray, counts: IntArray, overall: IntArray
    ) -> "Level":
        """The next level: the itemsets at `parents`, each with one of `items` added.

        `counts` and `overall` become its fields of those names.
        """
        itemsets = np.empty((len(parents), self.length + 1), np.int32)
        itemsets[:, :-1] = self.itemsets.take(parents, axis=0)
        itemsets[:, -1] = items
        return Level(itemsets, counts, overall, parents, self)
