"""The itemsets one item longer that could be frequent. NumPy is quick enough for so few."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hotwash.analyses.mining.levels import Level
from hotwash.learning.packing import count_rows, unpack
from hotwash.schemas.arrays import Array, IntArray

Batch = tuple[float, IntArray, IntArray]
"""The share of the work that came before, some itemsets' positions, and an item to add to each."""

_BATCH = 100_000
_MOST_WORDS = 20_000_000
_NEARLY_ALL = 0.85


class Candidates:
    """`bits` holds each item's share of `rows` rows, and `least` make an itemset frequent."""

    def __init__(self, level: Level, bits: Array, rows: int, least: int) -> None:
        self._level, self._bits, self._rows, self._least = level, bits, rows, least
        self._item_words = -(-len(bits) // 64)

    def nanoseconds(self) -> float:
        """About how long it takes to list and count them."""
        return min(self._time_by_subsets, self._time_by_opposites)

    def __iter__(self) -> Iterator[Batch]:
        if self._level.length == 1:
            return self._pairs()
        quicker = self._time_by_opposites < self._time_by_subsets
        return self._by_opposites() if quicker else self._by_subsets()

    def _pairs(self) -> Iterator[Batch]:
        items = self._level.itemsets[:, 0]
        step = 1 + _BATCH // len(items)
        for start in range(0, len(items), step):
            ones, others = np.nonzero(items[start : start + step, None] < items)
            yield start / len(items), start + ones, items[others]

    def _by_subsets(self) -> Iterator[Batch]:
        """Apriori's pruning: an item can extend an itemset only if it extends all its subsets."""
        size, step = len(self._level), 1 + _BATCH // self._item_words
        for start in range(0, size, step):
            shared = self._shared_extensions(slice(start, start + step)).ravel()
            occupied = np.flatnonzero(shared)
            found = np.flatnonzero(unpack(shared[occupied], 64 * len(occupied)))
            ones, items = np.divmod(occupied[found >> 6] * 64 + (found & 63), 64 * self._item_words)
            yield start / size, start + ones, items

    def _shared_extensions(self, which: slice) -> Array:
        lines, extensions = self._extensions
        shared, *others = (extensions.take(lines[at[which]], axis=0) for at in self._level.without)
        for other in others:
            shared &= other
        return shared

    @cached_property
    def _extensions(self) -> tuple[IntArray, Array]:
        """For each shorter itemset, its line in a table of the items that frequently follow it."""
        level, last = self._level, self._level.itemsets[:, -1].astype(np.uint64)
        assert level.shorter is not None
        followed = np.bincount(level.parents, minlength=len(level.shorter)) > 0
        lines = np.where(followed, np.cumsum(followed), 0)
        table = np.zeros((lines.max() + 1, self._item_words), np.uint64)
        cells = lines[level.parents] * self._item_words + (level.itemsets[:, -1] >> 6)
        np.add.at(table.ravel(), cells, 1 << (last & 63))
        return lines, table

    @cached_property
    def _time_by_subsets(self) -> float:
        size, each = len(self._level), 10 + self._bits.shape[1] * (self._level.length + 2) / 4
        if self._level.length == 1:
            return size**2 / 2 * each
        if min(size, 1 + self._level.parents[-1]) * self._item_words > _MOST_WORDS:
            return math.inf
        step = 1 + size // 2000
        number = step * int(count_rows(self._shared_extensions(slice(0, size, step))).sum())
        return number * each + size * self._level.length * self._item_words

    def _by_opposites(self) -> Iterator[Batch]:
        """Triples, where nearly all pairs are frequent and pruning has nothing to go on.

        Only the first of two opposite items is counted. The other lies in the rows that are left,
        so one count and seven subtractions bound all eight triples of three columns.
        """
        sides, pairs = self._opposites, self._level.itemsets
        by_word, width = np.ascontiguousarray(self._bits[sides[0]].T), sides.shape[1]
        count_type, step = (
            np.min_scalar_type(self._rows + 1),
            1 + 2 * _BATCH // (width * by_word.size),
        )
        # In `twos` and `threes`, the leading axes pick the side of each column.
        both = _count_across(by_word, by_word, count_type)
        ones = both.diagonal()
        neither = count_type.type(self._rows) - ones[:, None] - ones + both
        twos = np.array([[both, ones[:, None] - both], [ones - both, neither]])
        positions = np.full((len(self._bits) + 1,) * 2, -1, np.int32)
        positions[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
        frequent = positions[sides[:, None, :, None], sides[None, :, None, :]] >= 0
        needed = np.where(frequent, self._least, self._rows + 1).astype(count_type)
        for start in range(1, width - 1, step):
            first, middle, last = np.s_[: start + step - 1, start : start + step, start + 1 :]
            joined = by_word[:, first, None] & by_word[:, None, middle]
            threes = np.empty((2, 2, 2, *joined.shape[1:], width - start - 1), count_type)
            threes[0, 0, 0] = _count_across(joined, by_word[:, last], count_type)
            threes[0, 0, 1] = both[first, middle, None] - threes[0, 0, 0]
            threes[0, 1] = twos[0, :, None, middle, last] - threes[0, 0]
            threes[1] = twos[:, :, first, None, last] - threes[0]
            hopeful = threes >= needed[:, :, first, None, last]
            hopeful[1, :, :, :, sides[1, middle] < 0] = False
            b, a, c, i, j, k = np.unravel_index(np.flatnonzero(hopeful), threes.shape)
            one, two, three = sides[a, i], sides[b, start + j], sides[c, start + 1 + k]
            parents = positions[one, two]
            real = np.flatnonzero((parents >= 0) & (positions[two, three] >= 0))
            yield start / width, parents[real], three[real]

    @cached_property
    def _opposites(self) -> IntArray:
        """The frequent items in two lines. Under an item is the next, if the two never meet and
        together take nearly all rows, and otherwise -1."""
        singles = self._level.shorter
        assert singles is not None
        items, counts = singles.itemsets[:, 0], singles.counts
        apart = ~(self._bits[items[:-1]] & self._bits[items[1:]]).any(axis=1)
        opposed = [*(apart & (counts[:-1] + counts[1:] >= _NEARLY_ALL * self._rows)), False]
        sides, at = [], 0
        while at < len(items):
            sides.append((items[at], items[at + 1] if opposed[at] else -1))
            at += 2 if opposed[at] else 1
        return np.array(sides).T

    @cached_property
    def _time_by_opposites(self) -> float:
        if self._level.length != 2:
            return math.inf
        width, words = self._opposites.shape[1], self._bits.shape[1]
        return math.comb(width, 3) * (4 + words) + 15_000 * width


def _count_across(ones: Array, others: Array, count_type: np.dtype[Any]) -> Array:
    """The rows that each of `ones` shares with each of `others`. Words are on the first axis."""
    flat = ones.reshape(len(ones), -1, 1)
    counts = np.zeros((flat.shape[1], others.shape[1]), count_type)
    step = 1 + _BATCH // counts.size
    for start in range(0, len(ones), step):
        shared = flat[start : start + step] & others[start : start + step, None]
        counts += np.bitwise_count(shared).sum(axis=0, dtype=count_type)
    return counts.reshape(*ones.shape[1:], -1)
