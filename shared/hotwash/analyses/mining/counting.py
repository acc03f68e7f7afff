"""Counting the rows of the itemsets one item longer: a few in NumPy, or all in a kernel."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from hotwash.analyses.mining.candidates import Candidates
from hotwash.analyses.mining.levels import Level
from hotwash.learning.packing import count_rows
from hotwash.schemas.arrays import Array, BoolArray, IntArray

_OVERHEAD = 32
"""What a join costs beyond its words, in words."""
_WORTH_A_THREAD = 10_000_000
_WORDS_IN_CACHE = 40_000
_GOLDEN = 0.6180339887498949


class Frequent(NamedTuple):
    """Some of the next level, as `Level.extended` takes it."""

    parents: IntArray
    items: IntArray
    counts: IntArray
    overall: IntArray

    def in_order(self) -> "Frequent":
        keys = (self.parents << 32) + self.items
        if (keys[:-1] < keys[1:]).all():
            return self
        order = np.argsort(keys)
        return Frequent(*(part[order] for part in self))


def count_candidates(
    level: Level, candidates: Candidates, bits: Array, all_bits: Array | None, least: int
) -> Iterator[tuple[float, Frequent]]:
    """The frequent candidates, in no order, and the share of the work that is done."""
    for done, parents, items in candidates:
        counts = _count(level, parents, items, bits)
        frequent = np.flatnonzero(counts >= least)
        parents, items, counts = parents[frequent], items[frequent], counts[frequent]
        overall = counts if all_bits is None else _count(level, parents, items, all_bits)
        yield done, Frequent(parents, items, counts, overall)


def _count(level: Level, parents: IntArray, items: IntArray, bits: Array) -> IntArray:
    counts, step = np.empty(len(items), np.int64), 1 + _WORDS_IN_CACHE // bits.shape[1]
    for start in range(0, len(items), step):
        part = slice(start, start + step)
        joined = bits.take(items[part], axis=0)
        for earlier in level.itemsets.take(parents[part], axis=0).T:
            joined &= bits.take(earlier, axis=0)
        counts[part] = count_rows(joined)
    return counts


class Joins:
    """Each itemset joined with each later sibling, which differs only in its last item."""

    def __init__(self, level: Level, bits: Array) -> None:
        self._level, self._bits, self._words = level, bits, bits.shape[1]
        later = np.cumsum(np.bincount(level.parents))[level.parents] - np.arange(1, len(level) + 1)
        self._slots = np.concatenate([[0], np.cumsum(later)])
        """Where each itemset's joins start among them all, and last their number."""
        self.number = int(self._slots[-1])
        self.work = int(later @ (np.minimum(self._words, 8 * level.counts) + _OVERHEAD))
        """About how many words the kernel visits."""

    def surely_frequent(self, least: int) -> int:
        """A low estimate of how many are frequent, from a sample, to see an explosion coming."""
        size = max(1, min(500 + self.number // 1000, 2_000_000 // self._words))
        sample = (np.sort(np.arange(size) * _GOLDEN % 1) * self.number).astype(np.int64)
        hits = int((_count(self._level, *self._at(sample), self._bits) >= least).sum())
        return int(max(0, hits**0.5 - 2.5) ** 2 / size * self.number)

    def count(
        self, all_bits: Array | None, least: int, allowed: BoolArray
    ) -> Iterator[tuple[float, Frequent]]:
        """As `count_candidates`, but in order. `allowed` is the pairs that may be frequent."""
        level, slots, start = self._level, self._slots, 0
        count, chunk = self._counter(self._bits, level.counts, allowed)
        count_all = None if all_bits is None else self._counter(all_bits, level.overall, allowed)[0]
        while start < len(level):
            stop = max(start + 1, int(np.searchsorted(slots, slots[start] + chunk, "right")) - 1)
            joined = count(start, stop)
            frequent = np.flatnonzero(joined >= least)
            counts = joined[frequent]
            overall = count_all(start, stop)[frequent] if count_all else counts
            found = Frequent(*self._at(slots[start] + frequent), counts, overall)
            yield float(slots[stop] / max(1, self.number)), found
            start = stop

    def _at(self, slots: IntArray) -> tuple[IntArray, IntArray]:
        """The itemset and the added item of these joins."""
        parents = np.searchsorted(self._slots, slots, "right") - 1
        return parents, self._level.itemsets[slots - self._slots[parents] + parents + 1, -1]

    def _counter(
        self, bits: Array, counts: IntArray, allowed: BoolArray
    ) -> tuple[Callable[[int, int], IntArray], int]:
        """What counts the joins of the itemsets from a start to a stop, and how many at a time."""
        from numba import config

        from hotwash.analyses.mining import kernels

        itemsets, slots = self._level.itemsets, self._slots
        if self._level.length == 1 and counts.mean() < 2 * self._words:
            return partial(kernels.count_sparse_pairs, bits[itemsets[:, 0]]), 4_000_000
        count = partial(
            kernels.count_joins, kernels.aligned(bits), itemsets, counts, slots, allowed
        )

        def on_all_cores(start: int, stop: int) -> IntArray:
            first, last = int(slots[start]), int(slots[stop])
            work = (last - first) * (self._words + _OVERHEAD)
            threads = min(config.NUMBA_NUM_THREADS, work // _WORTH_A_THREAD)
            if threads < 2:
                return count(start, stop)
            shares = first + (last - first) * np.arange(1, threads) // threads
            cuts = [*np.searchsorted(slots, shares).tolist(), stop]
            with ThreadPoolExecutor(threads - 1) as pool:
                others = pool.map(count, cuts[:-1], cuts[1:])
                return np.concatenate([count(start, cuts[0]), *others])

        return on_all_cores, min(1_000_000, 4_000_000_000 // self._words)
