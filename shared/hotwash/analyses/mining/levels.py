"""The frequent itemsets of one length, and where their subsets are among the shorter ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotwash.schemas.arrays import IntArray


@dataclass(frozen=True)
class Level:
    """The frequent itemsets of one length, in lexical order."""

    itemsets: IntArray
    counts: IntArray
    overall: IntArray
    """Counts over all rows, where `counts` is within some of them."""
    parents: IntArray
    """Each itemset's position in `shorter`, without its last item."""
    shorter: "Level | None"

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        return self.itemsets.shape[1]

    @cached_property
    def without(self) -> list[IntArray]:
        """For each place in an itemset: every itemset's position in `shorter` without that item."""
        assert self.shorter is not None
        if self.length == 1:
            return [self.parents]
        last = self.itemsets[:, -1]
        shorter = self.shorter
        return [
            *(shorter._find(rest[self.parents], last) for rest in shorter.without),
            self.parents,
        ]

    def _find(self, parents: IntArray, last: IntArray) -> IntArray:
        """The positions of the itemsets with these parents and last items."""
        items = 1 + int(self.itemsets[:, -1].max(initial=0))
        known, wanted = self.parents * items + self.itemsets[:, -1], parents * items + last
        if not len(wanted) or known[-1] > 16 * len(wanted):
            return np.searchsorted(known, wanted)
        positions = np.empty(known[-1] + 1, np.int64)
        positions[known] = np.arange(len(known))
        return positions[wanted]

    def extended(
        self, parents: IntArray, items: IntArray, counts: IntArray, overall: IntArray
    ) -> "Level":
        """The next level, whose itemsets are those at `parents` with one more item each."""
        itemsets = np.empty((len(parents), self.length + 1), np.int32)
        itemsets[:, :-1], itemsets[:, -1] = self.itemsets.take(parents, axis=0), items
        return Level(itemsets, counts, overall, parents, self)
