"""Apriori's candidate generation: the itemsets, one item longer, that could be frequent.

Every generator lists all that are frequent, and they differ in how many others they let through.
Each states its cost, with that of counting its candidates, and the cheapest is used. A cost is a
rough number of 64-bit words visited. It affects the time taken, and not the itemsets found.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from hotwash.analyses.mining.levels import Level
from hotwash.learning.packing import WORD_BITS, count_rows, set_bits, words_for
from hotwash.schemas.arrays import Array, IntArray

_BATCH = 100_000
"""About how many cells a batch's arrays hold, which bounds memory and paces progress reports."""
_COST_PER_CANDIDATE = 10
"""Listing and filtering a candidate, beyond the words of its bitset."""


class Batch(NamedTuple):
    """Some candidates."""

    done: float
    """The share of the work that came before them."""
    parents: IntArray
    """The position in its level of the itemset that each extends."""
    items: IntArray
    """The item that each adds."""


class Generator(Protocol):
    """A way to list candidates."""

    @property
    def cost(self) -> float: ...

    def __iter__(self) -> Iterator[Batch]: ...


def cheapest_generator(level: Level, bits: Array, rows: int, min_count: int) -> Generator:
    """The generator that extends `level` at the least cost.

    Args:
        level: The frequent itemsets so far.
        bits: Each item's bitset.
        rows: The number of rows that the search is confined to.
        min_count: The rows that make an itemset frequent.
    """
    generators: list[Generator]
    if level.length == 1:
        generators = [AllPairs(level, bits), SparsePairs(level, bits, rows, min_count)]
    elif level.length == 2:
        generators = [SubsetPruning(level, bits), BoundedTriples(level, bits, rows, min_count)]
    else:
        generators = [SubsetPruning(level, bits)]
    return min(generators, key=lambda generator: generator.cost)


class AllPairs:
    """Every pair of frequent items. The arguments are those of `cheapest_generator`."""

    def __init__(self, level: Level, bits: Array) -> None:
        self._items = level.itemsets[:, 0]
        self.cost = math.comb(len(level), 2) * (_COST_PER_CANDIDATE + bits.shape[1])

    def __iter__(self) -> Iterator[Batch]:
        items = self._items
        step = 1 + _BATCH // len(items)
        for start in range(0, len(items), step):
            firsts, seconds = np.nonzero(items[start : start + step, None] < items)
            yield Batch(start / len(items), start + firsts, items[seconds])


class SparsePairs:
    """The frequent pairs of many rare items, as in market baskets, from a sparse matrix product.

    The arguments are those of `cheapest_generator`.
    """

    _COST_OF_IMPORT = 1e8
    """Importing `scipy.sparse` takes over 0.1 s, which a small search must not pay."""
    _COST_PER_PRODUCT = 5
    """A product is added to a scattered cell, where a bitset's words are read in order."""
    _BATCH_CELLS = 4_000_000
    """The most cells of the product that are held at once."""

    def __init__(self, level: Level, bits: Array, rows: int, min_count: int) -> None:
        self._items = level.itemsets[:, 0]
        self._bits = bits
        self._min_count = min_count
        products = float(level.counts.sum()) ** 2 / rows
        self.cost = self._COST_OF_IMPORT + self._COST_PER_PRODUCT * products

    def __iter__(self) -> Iterator[Batch]:
        from scipy.sparse import csr_array

        items = self._items
        cells = set_bits(self._bits[items])
        by_item = csr_array((np.ones(len(cells[0]), np.int32), cells))
        by_row = by_item.T.tocsr()
        step = 1 + self._BATCH_CELLS // len(items)
        for start in range(0, len(items), step):
            shared = (by_item[start : start + step] @ by_row).tocoo()
            firsts = start + shared.row.astype(np.int64)
            frequent = (firsts < shared.col) & (shared.data >= self._min_count)
            yield Batch(start / len(items), firsts[frequent], items[shared.col[frequent]])


class SubsetPruning:
    """Apriori's join and prune: an item can extend an itemset only if it extends all its subsets.

    The items that extend a shorter itemset are held as a bitset, so pruning is a few ANDs. The
    arguments are those of `cheapest_generator`.
    """

    _MAX_TABLE_WORDS = 20_000_000
    """160 MB for the table of extensions."""
    _SAMPLE = 2000
    """The itemsets from which the number of candidates is estimated."""

    def __init__(self, level: Level, bits: Array) -> None:
        self._level = level
        self._row_words = bits.shape[1]
        self._item_words = words_for(len(bits))

    @cached_property
    def cost(self) -> float:
        level = self._level
        distinct_parents = np.count_nonzero(np.bincount(level.parents))
        if distinct_parents * self._item_words > self._MAX_TABLE_WORDS:
            return math.inf
        step = 1 + len(level) // self._SAMPLE
        candidates = step * int(count_rows(self._extensions(slice(None, None, step))).sum())
        pruning = len(level) * level.length * self._item_words
        return pruning + candidates * (_COST_PER_CANDIDATE + self._row_words)

    def __iter__(self) -> Iterator[Batch]:
        size = len(self._level)
        step = 1 + _BATCH // self._item_words
        for start in range(0, size, step):
            parents, items = set_bits(self._extensions(slice(start, start + step)))
            yield Batch(start / size, start + parents, items)

    def _extensions(self, which: slice) -> Array:
        """For each of these itemsets, the bitset of the items that extend all its subsets."""
        row_of, table = self._extension_table
        shared, *others = (
            table.take(row_of[subsets[which]], axis=0) for subsets in self._level.without
        )
        for other in others:
            shared &= other
        return shared

    @cached_property
    def _extension_table(self) -> tuple[IntArray, Array]:
        """Each shorter itemset's row in a table, which holds the items that extend it.

        Row 0 is empty, and serves every itemset that nothing extends.
        """
        level = self._level
        assert level.shorter is not None
        is_extended = np.bincount(level.parents, minlength=len(level.shorter)) > 0
        row_of = np.where(is_extended, np.cumsum(is_extended), 0)
        table = np.zeros((row_of.max() + 1, self._item_words), np.uint64)
        word, bit = np.divmod(level.itemsets[:, -1], WORD_BITS)
        cells = row_of[level.parents] * self._item_words + word
        np.add.at(table.ravel(), cells, 1 << bit.astype(np.uint64))
        return row_of, table


class BoundedTriples:
    """Triples, where nearly all pairs are frequent and pruning by subsets removes nothing.

    That is the usual case for columns cut at the median, whose two items are complements: `A` and
    `a`, `B` and `b`. Counting one triple then bounds the seven others by inclusion and exclusion:

        n(A B c) <= n(A B) - n(A B C)
        n(A b ·) <= n(A ·) - n(A B ·)
        n(a · ·) <= n(· ·) - n(A · ·)

    The bounds are exact where there are no blanks. The arguments are those of `cheapest_generator`.
    """

    _MIN_COVERAGE = 0.85
    """The share of the rows that two complements must cover. With less, the bounds are loose."""
    _COST_PER_TRIPLE = 4
    """The seven subtractions and eight comparisons, which are on narrow integers."""
    _COST_PER_COLUMN = 15_000
    """The calls into NumPy for one batch."""

    def __init__(self, level: Level, bits: Array, rows: int, min_count: int) -> None:
        self._level = level
        self._bits = bits
        self._rows = rows
        self._min_count = min_count
        self._sides = self._complements()
        columns = self._sides.shape[1]
        triples = math.comb(columns, 3) * (self._COST_PER_TRIPLE + bits.shape[1])
        self.cost = triples + self._COST_PER_COLUMN * columns

    def __iter__(self) -> Iterator[Batch]:
        """In the arrays of bounds, the leading axes pick a side and the trailing ones a column."""
        sides = self._sides
        columns = sides.shape[1]
        count_type = np.min_scalar_type(self._rows + 1)
        by_word = np.ascontiguousarray(self._bits[sides[0]].T)

        both = _shared_rows(by_word, by_word, count_type)
        singles = both.diagonal()
        neither = count_type.type(self._rows) - singles[:, None] - singles + both
        pairs = np.array([[both, singles[:, None] - both], [singles - both, neither]])

        # A pair's position in the level, or -1. The spare row and column serve a side of -1.
        pair_position = np.full((len(self._bits) + 1,) * 2, -1, np.int32)
        pair_position[*self._level.itemsets.T] = np.arange(len(self._level))
        is_frequent = pair_position[sides[:, None, :, None], sides[None, :, None, :]] >= 0
        # No count reaches `rows + 1`, which rules out a triple whose outer pair is not frequent.
        needed = np.where(is_frequent, self._min_count, self._rows + 1).astype(count_type)

        step = 1 + 2 * _BATCH // (columns * by_word.size)
        for start in range(1, columns - 1, step):
            first = slice(0, start + step - 1)
            middle = slice(start, start + step)
            last = slice(start + 1, None)
            joined = by_word[:, first, None] & by_word[:, None, middle]
            # The middle column's side is the first axis here, then the first's, then the last's.
            triples = np.empty((2, 2, 2, *joined.shape[1:], columns - start - 1), count_type)
            triples[0, 0, 0] = _shared_rows(joined, by_word[:, last], count_type)
            triples[0, 0, 1] = both[first, middle, None] - triples[0, 0, 0]
            triples[0, 1] = pairs[0, :, None, middle, last] - triples[0, 0]
            triples[1] = pairs[:, :, first, None, last] - triples[0]
            possible = triples >= needed[:, :, first, None, last]
            possible[1, :, :, :, sides[1, middle] < 0] = False

            found = np.unravel_index(np.flatnonzero(possible), triples.shape)
            middle_side, first_side, last_side, first_column, middle_column, last_column = found
            first_items = sides[first_side, first_column]
            middle_items = sides[middle_side, middle.start + middle_column]
            last_items = sides[last_side, last.start + last_column]
            parents = pair_position[first_items, middle_items]
            valid = (parents >= 0) & (pair_position[middle_items, last_items] >= 0)
            yield Batch(start / columns, parents[valid], last_items[valid])

    def _complements(self) -> IntArray:
        """The frequent items, of shape (2, columns). Under each is its complement, or else -1."""
        singles = self._level.shorter
        assert singles is not None
        items = singles.itemsets[:, 0]
        disjoint = ~(self._bits[items[:-1]] & self._bits[items[1:]]).any(axis=1)
        covering = singles.counts[:-1] + singles.counts[1:] >= self._MIN_COVERAGE * self._rows
        next_is_complement = [*(disjoint & covering), False]
        sides = []
        position = 0
        while position < len(items):
            if next_is_complement[position]:
                sides.append((items[position], items[position + 1]))
                position += 2
            else:
                sides.append((items[position], -1))
                position += 1
        return np.array(sides).T


def _shared_rows(ones: Array, others: Array, count_type: np.dtype[Any]) -> Array:
    """The rows that each of `ones` shares with each of `others`. Words are on the first axis."""
    flat = ones.reshape(len(ones), -1, 1)
    counts = np.zeros((flat.shape[1], others.shape[1]), count_type)
    step = 1 + _BATCH // counts.size
    for start in range(0, len(ones), step):
        shared = flat[start : start + step] & others[start : start + step, None]
        counts += np.bitwise_count(shared).sum(axis=0, dtype=count_type)
    return counts.reshape(*ones.shape[1:], -1)
