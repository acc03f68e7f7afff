"""Apriori: frequent itemsets, each length built by joining the itemsets one item shorter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hotwash.errors import TooLarge
from hotwash.methods.analysis import Progress, silent
from hotwash.schemas.arrays import Array, BoolArray, IntArray

WORK_PER_ITEMSET = 25_000
"""A cap on itemsets also caps the words that counting may visit, at this many for each."""
_OVERHEAD = 32
"""What a candidate costs beyond its words, in words."""
_WORTH_COMPILED = 100_000_000
"""Less work than this is done in NumPy sooner than Numba can load."""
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
        self._add(len(level), 0, 1)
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
        count, chunk = self._counter(level, bits, ends, slots, allowed)
        hits, counts, overall = [], [], []
        start = 0
        while start < len(level):
            self.progress(float(slots[start] / max(1, slots[-1])), _step(level.length + 1))
            stop = max(start + 1, int(np.searchsorted(slots, slots[start] + chunk, "right")) - 1)
            joined = count(bits, start, stop)
            frequent = np.flatnonzero(joined >= least)
            self._add(len(frequent), 0, level.length + 1)
            hits.append(frequent + slots[start])
            counts.append(joined[frequent])
            overall.append((joined if all_bits is None else count(all_bits, start, stop))[frequent])
            start = stop
        found = np.concatenate(hits)
        parents = np.repeat(np.arange(len(level)), np.diff(np.searchsorted(found, slots)))
        itemsets = np.empty((len(found), level.length + 1), np.int32)
        itemsets[:, :-1] = level.itemsets.take(parents, axis=0)
        itemsets[:, -1] = level.itemsets[found - slots[parents] + parents + 1, -1]
        join = partial(np.concatenate, dtype=np.int64)
        return Level(itemsets, join(counts), join(overall), parents, level)

    def _counter(
        self, level: Level, bits: Array, ends: IntArray, slots: IntArray, allowed: BoolArray
    ) -> tuple[Callable[[Array, int, int], IntArray], int]:
        """The quickest way to count this level's joins, and how many to count at a time."""
        words, joins = bits.shape[1], int(slots[-1])
        work = int(np.diff(slots) @ (np.minimum(words, 8 * level.counts) + _OVERHEAD))
        plain_work = joins * (words + _OVERHEAD)
        self._add(0, work, level.length + 1)
        self.compiled |= plain_work > _WORTH_COMPILED
        if not self.compiled:
            chunk = 200_000 // words
            return lambda bits, *span: count_joins(bits, level.itemsets, ends, *span), chunk

        from hotwash.methods.mining import kernels

        sparse = level.length == 1 and level.overall.mean() < 2 * words
        if sparse:
            items = level.itemsets[:, 0]
            return lambda bits, *span: kernels.count_sparse_pairs(bits[items], *span), 8_000_000
        return (
            lambda bits, *span: kernels.count_joins(bits, level.itemsets, ends, *span, allowed),
            min(1_000_000, 2_000_000_000 // words),
        )

    def _add(self, itemsets: int, work: int, length: int) -> None:
        self.itemsets += itemsets
        self.work += work
        if max(self.itemsets, self.work / WORK_PER_ITEMSET) > self.max_itemsets:
            shorter = f", lower max_items to {length - 1}" if length > 2 else ""
            raise Explosion(
                f"The search outgrows its cap of {self.max_itemsets:,} itemsets at {length} items; "
                f"raise min_support{shorter}, read fewer columns, or raise max_itemsets."
            )


def count_joins(bits: Array, itemsets: IntArray, ends: IntArray, start: int, stop: int) -> IntArray:
    """The rows of each itemset from `start` to `stop`, joined with each sibling up to its end."""
    following = np.arange(start + 1, stop + 1)
    partners = ends[start:stop] - following
    offsets = np.repeat(following - np.cumsum(partners) + partners, partners)
    others = itemsets[:, -1].take(np.arange(len(offsets)) + offsets)
    own = np.bitwise_and.reduce(bits[itemsets[start:stop].T])
    joined = bits.take(others, axis=0)
    joined &= np.repeat(own, partners, axis=0)
    return _count(joined)


def _count(bits: Array) -> IntArray:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def _step(length: int) -> str:
    return f"Counting itemsets of {length} items"
