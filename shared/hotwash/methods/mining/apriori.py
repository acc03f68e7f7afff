"""Apriori: frequent itemsets, each length built by joining the itemsets one item shorter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hotwash.errors import TooLarge
from hotwash.methods.analysis import Progress, silent
from hotwash.methods.mining.counting import Joins
from hotwash.schemas.arrays import Array, BoolArray, IntArray

WORK_PER_ITEMSET = 25_000
"""A cap on itemsets also caps the words that counting may visit, at this many for each."""
_MOST_ITEMS = 20_000


class Explosion(TooLarge):
    """A search that would outgrow its cap."""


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
    def without(self) -> IntArray:
        """Each itemset's position in `shorter` without each of its items, in their order."""
        assert self.shorter is not None
        if self.length == 1:
            return self.parents[:, None]
        shorter, last = self.shorter, self.itemsets[:, -1:]
        known = (shorter.parents << 32) + shorter.itemsets[:, -1]
        positions = np.searchsorted(known, (shorter.without[self.parents] << 32) + last)
        return np.column_stack([positions, self.parents])


@dataclass
class Search:
    """One search's cap, and what it has used."""

    max_itemsets: int
    progress: Progress = silent
    compiled: bool = False
    itemsets: int = 0
    work: int = 0

    def apriori(
        self,
        bits: Array,
        rows: int,
        least: int,
        among: IntArray | None = None,
        within: Array | None = None,
    ) -> Iterator[Level]:
        """The itemsets found in at least `least` rows, length by length.

        `among` limits the items that they may hold, and `within` the rows that count.
        """
        counted = bits if within is None else bits & within
        counts = _count(counted)
        total = rows if within is None else _count(within)
        none = np.zeros(1, np.int64)
        level = Level(np.empty((1, 0), np.int32), none + total, none + rows, none, None)
        items = np.flatnonzero(counts >= least) if among is None else among[counts[among] >= least]
        overall = counts[items] if within is None else _count(bits[items])
        level = Level(items[:, None].astype(np.int32), counts[items], overall, items * 0, level)
        if len(bits) > _MOST_ITEMS:
            raise Explosion(f"More than {_MOST_ITEMS:,} items are frequent; raise min_support.")
        self.itemsets += len(level)
        self._check(1)
        allowed = np.ones((len(bits), len(bits)), dtype=np.bool_)
        while len(level):
            yield level
            level = self._join(level, counted, None if within is None else bits, least, allowed)
            if level.length == 2:
                allowed[:] = False
                allowed[level.itemsets[:, 0], level.itemsets[:, 1]] = True

    def _join(
        self, level: Level, bits: Array, all_bits: Array | None, least: int, allowed: BoolArray
    ) -> Level:
        """Join siblings, which differ only in their last item, and keep the frequent results."""
        ends = np.cumsum(np.bincount(level.parents))[level.parents]
        slots = np.concatenate([[0], np.cumsum(ends - np.arange(1, len(level) + 1))])
        joins = Joins(level.itemsets, level.counts, slots, allowed, bits.shape[1])
        self.work += joins.work()
        coming = joins.surely_frequent(bits, least) if slots[-1] > self.max_itemsets else 0
        self._check(level.length + 1, coming)
        self.compiled |= joins.worth_compiling()
        counter = Joins.compiled_counter if self.compiled else Joins.plain_counter
        count, chunk = counter(joins, bits)
        count_all = None
        if all_bits is not None:
            count_all, _ = counter(replace(joins, counts=level.overall), all_bits)
        hits, counts, overall = [], [], []
        start, step = 0, f"Counting itemsets of {level.length + 1} items"
        while start < len(level):
            self.progress(float(slots[start] / max(1, slots[-1])), step)
            stop = max(start + 1, int(np.searchsorted(slots, slots[start] + chunk, "right")) - 1)
            joined = count(start, stop)
            frequent = np.flatnonzero(joined >= least)
            self.itemsets += len(frequent)
            self._check(level.length + 1)
            hits.append(frequent + slots[start])
            counts.append(joined[frequent])
            overall.append((count_all(start, stop) if count_all else joined)[frequent])
            start = stop
        found = np.concatenate(hits)
        parents = np.searchsorted(slots, found, "right") - 1
        itemsets = np.empty((len(found), level.length + 1), np.int32)
        itemsets[:, :-1] = level.itemsets.take(parents, axis=0)
        itemsets[:, -1] = level.itemsets[found - slots[parents] + parents + 1, -1]
        join = partial(np.concatenate, dtype=np.int64)
        return Level(itemsets, join(counts), join(overall), parents, level)

    def _check(self, length: int, coming: int = 0) -> None:
        if max(self.itemsets + coming, self.work / WORK_PER_ITEMSET) > self.max_itemsets:
            shorter = f", lower max_items to {length - 1}" if length > 2 else ""
            raise Explosion(
                f"The search outgrows its cap of {self.max_itemsets:,} itemsets at {length} items; "
                f"raise min_support{shorter}, read fewer columns, or raise max_itemsets."
            )


def _count(bits: Array) -> IntArray:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
