"""A column as its levels: which values it takes, how often, and whether someone chose them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.tables.replicates import first_rows

# People type no more levels than this, with no more significant digits or decimal places.
MOST_TYPED = 25
TYPED_DIGITS = 4
TYPED_DECIMALS = 2
# A level of a sweep or a grid is run at least this often, on average.
FEWEST_RUNS_PER_LEVEL = 2.5
# Values that fill this share of their grid repeat by chance, as counts do.
CROWDED = 0.2
# A grid with more places than this is as good as continuous.
LONGEST_GRID = 100_000
# With fewer values than this, a column is a set of levels however they are spaced.
FEWEST_DRAWS = 10
# Printing a level to a few digits moves it by up to this share of a gap.
ROUNDING = 0.01
# The square of a larger number would be near overflowing.
LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    codes: IntArray
    """Each run's level, in order of value. A blank is the last level."""
    counts: IntArray
    values: FloatArray | None
    """A number's levels, without the blank. None for a category."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if not column.dtype.is_numeric():
            words = column.cast(pl.UInt8 if column.dtype == pl.Boolean else pl.String)
            ranks = words.rank("dense").fill_null(len(column) + 1).to_numpy()
            _, codes, counts = np.unique(ranks, return_inverse=True, return_counts=True)
            return cls(column.name, codes, counts, None)
        values, codes, counts = np.unique(
            as_numbers(column), return_inverse=True, return_counts=True
        )
        return cls(column.name, codes, counts, values[~np.isnan(values)])

    @property
    def runs(self) -> int:
        return len(self.codes)

    @property
    def levels(self) -> int:
        return len(self.counts)

    @property
    def has_blanks(self) -> bool:
        return self.values is not None and len(self.values) < self.levels

    @property
    def ranks(self) -> FloatArray:
        """Each run's rank, with ties at their middle."""
        return (np.cumsum(self.counts) - self.counts / 2)[self.codes]

    @cached_property
    def changed(self) -> BoolArray:
        """The runs in which it is not at its commonest level."""
        return self.codes != self.counts.argmax()

    @cached_property
    def first_rows(self) -> IntArray:
        return first_rows(self.codes)

    @cached_property
    def grid(self) -> IntArray | None:
        """Each value's place on an even grid that the values crowd, if they do."""
        if self.values is None or len(self.values) < 2:
            return None
        offsets = self.values - self.values[0]
        unit = np.diff(offsets).min()
        if offsets[-1] / LONGEST_GRID >= unit:
            return None
        places = offsets / unit
        # A long tail leaves most of the grid empty, and its middle crowded all the same.
        has_crowded_part = len(places) > MOST_TYPED and np.mean(np.diff(places) < 1.5) > CROWDED
        is_crowded = places[-1] * CROWDED <= len(places) or has_crowded_part
        on_grid = np.abs(places - places.round()).max() <= 5 * ROUNDING
        return places.round().astype(np.int64) if is_crowded and on_grid else None

    @property
    def is_continuous(self) -> bool:
        """Whether two runs share a value only if one draw served both."""
        return self.values is not None and self.grid is None and len(self.values) >= FEWEST_DRAWS

    @cached_property
    def is_typed(self) -> bool:
        """Whether it has a few levels that a person or a grid would choose."""
        values = self.values
        most = min(MOST_TYPED, self.runs / FEWEST_RUNS_PER_LEVEL)
        if values is None or not 2 <= len(values) <= most:
            return False
        gaps = np.diff(values)
        whole = bool((values == values.round()).all())
        if whole and gaps.max() == 1:
            return self.is_sweep
        if len(values) > 2 and np.allclose(gaps, gaps[0], rtol=ROUNDING, atol=0):
            # A share of a few trials is evenly spaced too, but some of its levels are rare.
            return len(values) <= 4 or self.is_even
        if self._is_central_composite():
            return True
        if whole:
            # Such as 1, 5, 10 and 50.
            return bool((values % 5 == 0).sum() >= len(values) - 1 and gaps.max() >= 5)
        none_rare = self.counts.min() > self.counts.mean() / 8 + 1
        return bool(none_rare) and all(map(_is_short, values.tolist()))

    @property
    def is_spaced(self) -> bool:
        """Whether its levels are evenly spaced, or those of a central composite design."""
        evenly = self.grid is not None and self.grid[-1] == len(self.grid) - 1
        return bool(evenly) or self._is_central_composite()

    @property
    def is_count_of_groups(self) -> bool:
        """Whether it numbers the rows, or many stretches of them, from 0 or 1."""
        is_long = self.levels > MOST_TYPED or self.levels == self.runs
        if self.values is None or not is_long or self.has_blanks or self.values[0] not in (0, 1):
            return False
        return bool((np.diff(self.values) == 1).all() and (np.diff(self.codes) >= 0).all())

    @property
    def is_even(self) -> bool:
        """Whether no level is rare, unless a design's symmetry or baseline makes it so."""
        counts = self.counts
        mirrored = len(counts) > 2 and np.allclose(counts, counts[::-1], rtol=0.1)
        return bool(counts.min() >= 0.3 * counts.mean() or mirrored or self.is_sweep)

    @property
    def repeats_regularly(self) -> bool:
        """Whether its values were run equally often, or in two patterns, as Saltelli's are."""
        return bool(np.sort(np.bincount(self.counts))[-2:].sum() >= 0.75 * self.levels)

    @property
    def is_sweep(self) -> bool:
        """Whether one level is a baseline, and the others were run about equally often."""
        *others, baseline = np.sort(self.counts)
        return len(others) > 1 and baseline >= 2 * others[-1] and others[0] >= 0.7 * others[-1]

    def determines(self, other: "Column", tolerance: float = 0.0) -> bool:
        """Whether runs that share a level also share `other`'s, but for a share of chance's."""
        differing = np.count_nonzero(other.codes != other.codes[self.first_rows][self.codes])
        if not tolerance or not differing:
            return not differing
        unequal = 1 - ((other.counts / other.runs) ** 2).sum()
        return bool(differing <= tolerance * unequal * (self.runs - self.levels))

    def pairs_off_with(self, other: "Column") -> bool:
        """Whether the two are the same few levels under other names."""
        return self.levels == other.levels and not self.is_continuous and self.determines(other)

    def _is_central_composite(self) -> bool:
        """Whether its commonest levels are two corners and their centre, beside axial points."""
        if self.values is None or self.levels not in (4, 5) or self.has_blanks:
            return False
        low, centre, high = np.sort(np.argsort(self.counts)[-3:])
        below, above = np.diff(self.values[[low, centre, high]])
        is_centred = np.isclose(below, above, rtol=ROUNDING, atol=0)
        return bool(is_centred and np.isclose(self.counts[low], self.counts[high], rtol=0.2))


def as_numbers(column: pl.Series) -> FloatArray:
    """With NaN for a blank, and so that no difference or square overflows."""
    return column.cast(pl.Float64).to_numpy().clip(-LARGEST, LARGEST)


def _is_short(value: float) -> bool:
    return value in (float(f"{value:.{TYPED_DIGITS}g}"), round(value, TYPED_DECIMALS))
