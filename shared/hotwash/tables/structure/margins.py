"""What one column's values say of whether an experiment set them.

Evidence is a log Bayes factor, in nats, for a setting over a result. Each kind has a cap, because
now and then a result looks like a setting however many runs there are.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.polynomial import legendre

from hotwash.schemas.arrays import FloatArray, IntArray

# The most that a sampling plan's regularity, typed levels and plain uniformity count for.
MAX_REGULAR = 12.0
TYPED = 7.0
MAX_UNIFORM = 7.0
# Settings are seldom skewed, piled up at one value, or blank. Some are normal, as many results are.
IRREGULAR = -2.5
SKEWED = -1.2
UNREMARKABLE = -0.5
BLANK = -3.0
# People type no more levels than this, with no more significant digits.
MOST_LEVELS = 25
TYPED_DIGITS = 4
# Values that fill this share of their grid repeat by chance, as counts do.
CROWDED = 0.2
LONGEST_GRID = 100_000


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    codes: IntArray
    """Each run's level, in order of value. A blank is the last level."""
    counts: IntArray
    values: FloatArray | None
    """A number's levels, without the blank. None for a category."""

    @classmethod
    def of(cls, column: pl.Series) -> "Column":
        if not column.dtype.is_numeric():
            ranks = column.cast(pl.String).rank("dense").fill_null(len(column) + 1).to_numpy()
            _, codes, counts = np.unique(ranks, return_inverse=True, return_counts=True)
            return cls(column.name, codes, counts, None)
        numbers = column.cast(pl.Float64).to_numpy()
        values, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        return cls(column.name, codes, counts, values[~np.isnan(values)])

    @property
    def levels(self) -> int:
        return len(self.counts)

    @property
    def has_blanks(self) -> bool:
        return self.values is not None and len(self.values) < self.levels

    @cached_property
    def first_rows(self) -> IntArray:
        rows = np.empty(self.levels, dtype=np.int64)
        rows[self.codes[::-1]] = np.arange(len(self.codes))[::-1]
        return rows

    @cached_property
    def grid(self) -> IntArray | None:
        """Each level's place on an even grid that the levels crowd, if they do."""
        if self.values is None or len(self.values) < 2:
            return None
        gaps = np.diff(self.values / 2)
        places = (self.values / 2 - self.values[0] / 2) / gaps.min()
        # A long tail leaves most of the grid empty, and its middle crowded all the same.
        has_crowded_part = len(gaps) > MOST_LEVELS and np.mean(gaps < 1.5 * gaps.min()) > CROWDED
        is_crowded = places[-1] * CROWDED <= len(places) or has_crowded_part
        if (
            not is_crowded
            or places[-1] > LONGEST_GRID
            or np.abs(places - places.round()).max() > 0.05
        ):
            return None
        return places.round().astype(np.int64)

    @property
    def is_continuous(self) -> bool:
        """Whether two runs share a value only if one draw served both."""
        return self.values is not None and self.grid is None and self.levels >= 10

    @cached_property
    def is_typed(self) -> bool:
        """Whether it has a few levels that a person or a grid would choose."""
        values = self.values
        if values is None or not 2 <= len(values) <= min(MOST_LEVELS, len(self.codes) / 2.5):
            return False
        gaps = np.diff(values)
        whole = bool((values == values.round()).all())
        if whole and gaps.max() == 1:
            return _is_sweep(self.counts)
        if len(values) > 2 and np.allclose(gaps, gaps[0], rtol=0.01):
            # A share of a few trials is evenly spaced too, but some of its levels are rare.
            return len(values) <= 4 or self.is_even
        if len(values) in (4, 5) and not self.has_blanks:
            # The corners and the centre of a central composite design, beside its axial points.
            low, centre, high = np.sort(np.argsort(self.counts)[-3:])
            is_centred = np.isclose(
                values[centre] - values[low], values[high] - values[centre], rtol=0.01, atol=0
            )
            if is_centred and np.isclose(self.counts[low], self.counts[high], rtol=0.2):
                return True
        if whole:
            return bool((values % 5 == 0).sum() >= len(values) - 1 and gaps.max() >= 5)
        short = all(
            value in (float(f"{value:.{TYPED_DIGITS}g}"), round(value, 2))
            for value in values.tolist()
        )
        return short and self.counts.min() >= len(self.codes) / (8 * len(values)) + 1

    @property
    def is_even(self) -> bool:
        """Whether its levels were run about equally often, or swept from a baseline."""
        counts = self.counts
        mirrored = len(counts) > 2 and np.allclose(counts, counts[::-1], rtol=0.1)
        return bool(counts.min() >= 0.3 * counts.mean() or mirrored or _is_sweep(counts))

    def determines(self, other: "Column", tolerance: float = 0.0) -> bool:
        """Whether runs that share a level also share `other`'s, but for a share of chance's."""
        differing = np.count_nonzero(other.codes != other.codes[self.first_rows][self.codes])
        if not tolerance or not differing:
            return not differing
        unequal = 1 - ((other.counts / len(other.codes)) ** 2).sum()
        return bool(differing <= tolerance * unequal * (len(self.codes) - self.levels))


@dataclass(frozen=True)
class Margin:
    evidence: float
    planned: float
    """The part of it that only a plan explains. Observed values can be uniform too."""
    dealt: float
    """The part of that which comes from values spread more evenly than draws would be."""


def margin(column: Column, draws: IntArray) -> Margin:
    """`draws` has one row for each time that the column's value may have been drawn."""
    counts = np.bincount(column.codes[draws], minlength=column.levels)
    if column.is_continuous:
        assert column.values is not None
        # A plan runs its draws equally often, or in two patterns, as Saltelli's does.
        patterns = np.sort(np.bincount(column.counts))[-2:].sum()
        planned = _stratified(column.values) if patterns >= 0.75 * column.levels else 0.0
        shape = _continuous_shape(column.values)
        if column.counts.max() > max(0.1 * len(column.codes), 4 * np.median(column.counts)):
            planned, shape = 0.0, IRREGULAR
    else:
        if column.grid is not None and column.levels > MOST_LEVELS:
            counts = np.bincount(column.grid, counts[: len(column.grid)])
        planned = min(
            _balanced(counts),
            MAX_REGULAR if column.grid is not None or column.values is None else MAX_UNIFORM / 2,
        )
        shape = _discrete_shape(column, counts)
    dealt = planned
    if column.is_typed:
        planned = min(MAX_REGULAR, TYPED + dealt)
    evidence = max(planned, shape) if planned > 1 else shape
    return Margin(evidence + BLANK * column.has_blanks, planned, dealt)


def _is_sweep(counts: IntArray) -> bool:
    """Whether one level is a baseline, and every other was run equally often."""
    *others, baseline = np.sort(counts)
    return len(others) > 1 and baseline >= 2 * others[-1] and others[0] >= 0.7 * others[-1]


def _too_even(ratio: float, freedom: float) -> float:
    """Chernoff's bound on a chi-square statistic's being this share of its mean, as evidence."""
    if ratio >= 1:
        return 0.0
    return min(MAX_REGULAR, freedom / 2 * (ratio - 1 - math.log(max(ratio, 1e-6))))


def _balanced(counts: IntArray) -> float:
    """Evidence that the levels were dealt out evenly, and not drawn."""
    mean = counts.mean()
    # Counts are whole numbers, so they can't be told to be more even than this.
    variance = max(counts.var(), 0.05)
    return _too_even(variance / mean, len(counts) - 1)


def _stratified(values: FloatArray) -> float:
    """Evidence of a Latin hypercube or a quasi-random sequence, whatever its distribution.

    Among independent draws, the share that one of two neighbouring spans of three gaps has of both
    is Beta(3, 3), with variance 1/28. A stratified sample's spans are nearly equal.
    """
    spans = np.diff(values[::3])
    if len(spans) < 3:
        return 0.0
    shares = spans[1:] / (spans[1:] + spans[:-1])
    # Neighbouring shares have a span in common, so they count as fewer.
    return _too_even(28 * float(np.mean((shares - 0.5) ** 2)), 0.7 * len(shares))


def _uniform(places: FloatArray, weights: FloatArray) -> float:
    """Neyman's smooth test of places in the unit interval, as a Bayes factor."""
    total = weights.sum()
    terms = min(4, len(places) - 1)
    basis = legendre.legvander(2 * places - 1, terms)[:, 1:]
    basis -= basis.mean(axis=0) * (weights.max() > 1)
    scores = weights @ basis * np.sqrt(2 * np.arange(1, terms + 1) + 1) / math.sqrt(total)
    # Under the alternative, each term's coefficient has a variance of a sixth.
    spread = 1 + total / 6
    evidence = (math.log(spread) - scores**2 * (1 - 1 / spread)).sum() / 2
    return min(MAX_UNIFORM, float(evidence))


def _continuous_shape(values: FloatArray) -> float:
    ones = np.ones(len(values) - 2)
    fits = [_uniform(_unit(values)[1:-1], ones)]
    if values[0] > 0 and values[-1] > 5 * values[0]:
        # Fewer settings are sampled on a log scale than on a plain one.
        fits.append(_uniform(_unit(np.log(values))[1:-1], ones) - 2)
    fits.append(_bell_shape(_unit(values)))
    return max(fits)


def _discrete_shape(column: Column, counts: IntArray) -> float:
    if column.values is not None and len(counts) > 5:
        on_grid = column.grid is not None and len(counts) == column.grid[-1] + 1
        if column.grid is not None and not on_grid:
            counts = np.bincount(column.grid, counts[: len(column.grid)])
        if column.grid is not None:
            places = (np.arange(len(counts)) + 0.5) / len(counts)
            return max(IRREGULAR, _uniform(places, counts))
    # Equal chances, against chances that are themselves drawn evenly.
    total, levels = counts.sum(), len(counts)
    any_chances = math.lgamma(levels) - math.lgamma(total + levels)
    any_chances += sum(math.lgamma(count + 1) for count in counts.tolist())
    evidence = -total * math.log(levels) - any_chances
    is_count = column.grid is not None and levels > 2 and counts.min() < 0.2 * counts.mean()
    return float(
        np.clip(evidence, IRREGULAR if is_count else UNREMARKABLE, min(levels / 2, MAX_UNIFORM / 2))
    )


def _unit(values: FloatArray) -> FloatArray:
    # Halving first keeps the range of very large numbers finite.
    halves = values / 2
    return (halves - halves[0]) / (halves[-1] - halves[0])


def _bell_shape(values: FloatArray) -> float:
    """Normal by Jarque and Bera's test at the 2% level, or no more skewed than a triangle is."""
    scores = (values - values.mean()) / values.std()
    skew = np.mean(scores**3)
    kurtosis = np.mean(scores**4) - 3
    if len(values) / 6 * (skew**2 + kurtosis**2 / 4) < 7.8:
        return UNREMARKABLE
    return SKEWED if abs(skew) < 0.8 and kurtosis < 1 else IRREGULAR
