"""Counting the rows of Apriori's candidates, by whichever way is quickest for their number."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from hotwash.schemas.arrays import Array, BoolArray, IntArray

Counter = Callable[[int, int], IntArray]
"""Counts the joins of the itemsets from a start to a stop."""

_OVERHEAD = 32
"""What a candidate costs beyond its words, in words."""
_WORTH_A_KERNEL = 200_000
_WORTH_LOADING_NUMBA = 100_000_000
_WORTH_A_THREAD = 10_000_000


@dataclass(frozen=True)
class Joins:
    """The candidates of one length: each itemset joined with each of its later siblings."""

    itemsets: IntArray
    counts: IntArray
    slots: IntArray
    """Where each itemset's joins start among them all, and last their number."""
    allowed: BoolArray
    """The pairs of items that are frequent, so far as is known."""
    words: int

    def work(self) -> int:
        """About how many words the compiled count visits."""
        visited = np.minimum(self.words, 8 * self.counts) + _OVERHEAD
        return int((self.slots[1:] - self.slots[:-1]) @ visited)

    def surely_frequent(self, bits: Array, least: int) -> int:
        """A low estimate of how many are frequent, from a sample, to see an explosion coming."""
        total, size = int(self.slots[-1]), max(1, min(500, 2_000_000 // self.words))
        sample = np.random.default_rng(0).integers(total, size=size)
        ones = np.searchsorted(self.slots, sample, "right") - 1
        joined = bits[self.itemsets[sample - self.slots[ones] + ones + 1, -1]]
        for items in self.itemsets[ones].T:
            joined &= bits[items]
        hits = int((np.bitwise_count(joined).sum(axis=1) >= least).sum())
        return int(max(0, hits**0.5 - 2.5) ** 2 / size * total)

    def worth_compiling(self) -> bool:
        """A one-off command is spared Numba where NumPy finishes sooner than it would load."""
        work = int(self.slots[-1]) * (self.words + _OVERHEAD)
        return work > (_WORTH_A_KERNEL if "numba" in sys.modules else _WORTH_LOADING_NUMBA)

    def plain_counter(self, bits: Array) -> tuple[Counter, int]:
        """A counter, and how many joins to give it at a time."""
        arrays = np.ascontiguousarray(bits.T), self.itemsets, self.slots, self.allowed
        return partial(count_joins, *arrays), 100_000 // self.words

    def compiled_counter(self, bits: Array) -> tuple[Counter, int]:
        from numba import config

        from hotwash.methods.mining import kernels

        if self.itemsets.shape[1] == 1 and self.counts.mean() < 2 * self.words:
            return partial(kernels.count_sparse_pairs, bits[self.itemsets[:, 0]]), 4_000_000
        arrays = kernels.aligned(bits), self.itemsets, self.counts, self.slots, self.allowed
        count = partial(kernels.count_joins, *arrays)

        def on_all_cores(start: int, stop: int) -> IntArray:
            first, last = int(self.slots[start]), int(self.slots[stop])
            work = (last - first) * (self.words + _OVERHEAD)
            threads = min(config.NUMBA_NUM_THREADS, work // _WORTH_A_THREAD)
            if threads < 2:
                return count(start, stop)
            shares = first + (last - first) * np.arange(1, threads) // threads
            cuts = [*np.searchsorted(self.slots, shares).tolist(), stop]
            with ThreadPoolExecutor(threads - 1) as pool:
                others = pool.map(count, cuts[:-1], cuts[1:])
                return np.concatenate([count(start, cuts[0]), *others])

        return on_all_cores, min(1_000_000, 4_000_000_000 // self.words)


def count_joins(
    by_word: Array, itemsets: IntArray, slots: IntArray, allowed: BoolArray, start: int, stop: int
) -> IntArray:
    """The rows of each itemset joined with each later sibling. `by_word` is (words, items)."""
    ones = np.repeat(np.arange(start, stop), slots[start + 1 : stop + 1] - slots[start:stop])
    last = itemsets[:, -1]
    others = last[np.arange(slots[start], slots[stop]) - slots[ones] + ones + 1]
    wanted = np.flatnonzero(allowed.take(last[ones] * len(allowed) + others))
    own = np.bitwise_and.reduce(by_word.take(itemsets[start:stop].T, axis=1), axis=1)
    joined = by_word.take(others[wanted], axis=1)
    joined &= own.take(ones[wanted] - start, axis=1)
    counts = np.zeros(len(ones), dtype=np.int32)
    counts[wanted] = np.bitwise_count(joined).sum(axis=0, dtype=np.int32)
    return counts
