"""Apriori: frequent itemsets, each length built by joining the itemsets one item shorter."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hotwash.analyses.mining.candidates import Candidates
from hotwash.analyses.mining.counting import Frequent, Joins, count_candidates
from hotwash.analyses.mining.levels import Level
from hotwash.errors import TooLarge
from hotwash.learning.packing import count_rows
from hotwash.progress import Progress, silent
from hotwash.schemas.arrays import Array, IntArray

WORK_PER_ITEMSET = 25_000
"""A cap on itemsets also caps the words that counting may visit, at this many for each."""
_MOST_ITEMS = 20_000
_NANOSECONDS_PER_WORD = 0.05
_NANOSECONDS_TO_LOAD_KERNELS = 2e8


class Explosion(TooLarge):
    """A search that would outgrow its cap."""


@dataclass
class Search:
    """One search's cap, and what it has used."""

    _forgone: ClassVar[float] = 0.0
    """The nanoseconds that the kernels would have saved this process so far."""

    max_itemsets: int
    progress: Progress = silent
    compiled: bool | None = None
    """Whether to count in a kernel. Unset, each length takes the quicker way."""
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
        counts = count_rows(counted)
        total = rows if within is None else int(count_rows(within))
        none = np.zeros(1, np.int64)
        level = Level(np.empty((1, 0), np.int32), none + total, none + rows, none, None)
        items = np.flatnonzero(counts >= least) if among is None else among[counts[among] >= least]
        overall = counts[items] if within is None else count_rows(bits[items])
        level = Level(items[:, None].astype(np.int32), counts[items], overall, items * 0, level)
        if len(bits) > _MOST_ITEMS:
            raise Explosion(f"More than {_MOST_ITEMS:,} items are frequent; raise min_support.")
        self.itemsets += len(level)
        self._check(1)
        all_bits = None if within is None else bits
        allowed = np.ones((len(bits), len(bits)), dtype=np.bool_)
        while len(level):
            yield level
            joins, candidates = Joins(level, counted), Candidates(level, counted, total, least)
            self.work += joins.work
            coming = joins.surely_frequent(least) if joins.number > self.max_itemsets else 0
            self._check(level.length + 1, coming)
            if self._worth_compiling(joins, candidates):
                found = self._collect(joins.count(all_bits, least, allowed), level.length + 1)
            else:
                batches = count_candidates(level, candidates, counted, all_bits, least)
                found = self._collect(batches, level.length + 1).in_order()
            level = level.extended(*found)
            if level.length == 2:
                allowed[:] = False
                allowed[level.itemsets[:, 0], level.itemsets[:, 1]] = True

    def _worth_compiling(self, joins: Joins, candidates: Candidates) -> bool:
        """A one-off command is spared Numba. A process loads it once it would have paid off."""
        if self.compiled is not None:
            return self.compiled
        saving = candidates.nanoseconds() - joins.work * _NANOSECONDS_PER_WORD
        Search._forgone += max(saving, 0.0)
        loaded = "hotwash.analyses.mining.kernels" in sys.modules
        return saving > 0 and (loaded or Search._forgone > _NANOSECONDS_TO_LOAD_KERNELS)

    def _collect(self, batches: Iterator[tuple[float, Frequent]], length: int) -> Frequent:
        found = [Frequent(*np.empty((4, 0), np.int64))]
        for done, batch in batches:
            self.progress(done, f"Counting itemsets of {length} items")
            self.itemsets += len(batch.counts)
            self._check(length)
            found.append(batch)
        return Frequent(*map(np.concatenate, zip(*found, strict=True)))

    def _check(self, length: int, coming: int = 0) -> None:
        if max(self.itemsets + coming, self.work / WORK_PER_ITEMSET) > self.max_itemsets:
            shorter = f", lower max_items to {length - 1}" if length > 2 else ""
            raise Explosion(
                f"The search outgrows its cap of {self.max_itemsets:,} itemsets at {length} items; "
                f"raise min_support{shorter}, read fewer columns, or raise max_itemsets."
            )
