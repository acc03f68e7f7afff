"""Apriori (Agrawal and Srikant): frequent itemsets, each length built from the one before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hotwash.analyses.mining.candidates import Generator, cheapest_generator
from hotwash.analyses.mining.counting import count_support
from hotwash.analyses.mining.levels import Level
from hotwash.errors import TooLarge
from hotwash.learning.packing import count_rows
from hotwash.progress import Progress, silent
from hotwash.schemas.arrays import Array, IntArray

WORDS_PER_ITEMSET = 25_000
"""A cap on itemsets also caps the time: a search may visit this many words for each."""
_MAX_FREQUENT_ITEMS = 20_000
"""Their pairs already number 200 million."""


class SearchTooLarge(TooLarge):
    """A search that would outgrow its cap."""


@dataclass
class Apriori:
    """One or several searches for frequent itemsets, under a shared cap."""

    max_itemsets: int
    """The cap. Past it, a search raises `SearchTooLarge`."""
    progress: Progress = silent
    """Told how far the counting of each length has come."""
    itemsets: int = 0
    """The frequent itemsets found so far."""
    words: float = 0
    """About how many words of bitsets have been visited so far."""

    def levels(
        self,
        bits: Array,
        rows: int,
        min_count: int,
        among: IntArray | None = None,
        within: Array | None = None,
    ) -> Iterator[Level]:
        """The frequent itemsets, length by length. A length is counted only when it is asked for.

        Args:
            bits: Each item's bitset.
            rows: The number of rows in the table.
            min_count: The rows that make an itemset frequent.
            among: The items that itemsets may hold. Unset, all.
            within: A bitset of the rows that count towards `min_count`. Unset, all.
        """
        if len(bits) > _MAX_FREQUENT_ITEMS:
            raise SearchTooLarge(
                f"More than {_MAX_FREQUENT_ITEMS:,} items are frequent; raise min_support."
            )
        counted_bits = bits if within is None else bits & within
        counted_rows = rows if within is None else int(count_rows(within))
        all_bits = None if within is None else bits

        counts = count_rows(counted_bits)
        items = np.arange(len(bits)) if among is None else among
        items = items[counts[items] >= min_count]
        overall = counts[items] if within is None else count_rows(bits[items])
        root = Level.root(counted_rows, rows)
        level = root.extended(np.zeros_like(items), items, counts[items], overall)
        self.itemsets += len(level)
        self._check_cap(1)

        while len(level):
            yield level
            candidates = cheapest_generator(level, counted_bits, counted_rows, min_count)
            joins = _Joins(level, counted_bits)
            self.words += max(joins.words, candidates.cost)
            foreseen = joins.surely_frequent(min_count) if joins.number > self.max_itemsets else 0
            self._check_cap(level.length + 1, foreseen)
            level = self._next_level(level, candidates, counted_bits, all_bits, min_count)

    def _next_level(
        self,
        level: Level,
        candidates: Generator,
        bits: Array,
        all_bits: Array | None,
        min_count: int,
    ) -> Level:
        """Count the candidates in `bits`, and the frequent ones in `all_bits` too."""
        length = level.length + 1
        batches: list[tuple[IntArray, ...]] = [(np.empty(0, np.int64),) * 4]
        for done, parents, items in candidates:
            self.progress(done, f"Counting itemsets of {length} items")
            counts = count_support(level, parents, items, bits)
            frequent = np.flatnonzero(counts >= min_count)
            self.itemsets += len(frequent)
            self._check_cap(length)
            parents = parents[frequent]
            items = items[frequent]
            counts = counts[frequent]
            overall = counts if all_bits is None else count_support(level, parents, items, all_bits)
            batches.append((parents, items, counts, overall))
        fields = [np.concatenate(field) for field in zip(*batches, strict=True)]
        keys = fields[0] * len(bits) + fields[1]
        if (keys[:-1] > keys[1:]).any():
            lexical_order = np.argsort(keys)
            fields = [field[lexical_order] for field in fields]
        return level.extended(*fields)

    def _check_cap(self, length: int, foreseen: int = 0) -> None:
        if max(self.itemsets + foreseen, self.words / WORDS_PER_ITEMSET) > self.max_itemsets:
            shorter = f", lower max_items to {length - 1}" if length > 2 else ""
            raise SearchTooLarge(
                f"The search outgrows its cap of {self.max_itemsets:,} itemsets at {length} items; "
                f"raise min_support{shorter}, read fewer columns, or raise max_itemsets."
            )


class _Joins:
    """The size of the next level before pruning, so that a hopeless one is refused at once.

    A join unites two siblings: itemsets that differ only in their last item.
    """

    _OVERHEAD_WORDS = 32
    """What a join is charged beyond its rows, so that a table of few rows has a limit too."""
    _WORDS_PER_ROW = 8
    """A rare itemset is charged by its rows, because pruning removes most of its joins."""
    _MAX_SAMPLE_WORDS = 2_000_000
    """Keeps the sample to a few milliseconds."""
    _GOLDEN_RATIO = (5**0.5 - 1) / 2
    """The fractional parts of its multiples spread evenly, and follow no period of the level."""
    _MARGIN = 2.5
    """Five standard errors of the square root of a Poisson count."""

    def __init__(self, level: Level, bits: Array) -> None:
        self._level = level
        self._bits = bits
        family_ends = np.cumsum(np.bincount(level.parents))[level.parents]
        later_siblings = family_ends - np.arange(1, len(level) + 1)
        # Where each itemset's joins start among them all.
        self._starts = np.concatenate([[0], np.cumsum(later_siblings)])
        self.number = int(self._starts[-1])
        charged = np.minimum(bits.shape[1], self._WORDS_PER_ROW * level.counts)
        self.words = int(later_siblings @ (charged + self._OVERHEAD_WORDS))

    def surely_frequent(self, min_count: int) -> int:
        """A lower confidence bound on how many joins are frequent, from a sample of them."""
        affordable = max(1, self._MAX_SAMPLE_WORDS // self._bits.shape[1])
        size = min(500 + self.number // 1000, affordable)
        shares = np.sort(np.arange(size) * self._GOLDEN_RATIO % 1)
        sample = (shares * self.number).astype(np.int64)
        parents = np.searchsorted(self._starts, sample, "right") - 1
        siblings = parents + 1 + sample - self._starts[parents]
        counts = count_support(self._level, parents, self._level.itemsets[siblings, -1], self._bits)
        hits = np.count_nonzero(counts >= min_count)
        return int(max(0, hits**0.5 - self._MARGIN) ** 2 / size * self.number)
