"""What one column's values say of whether an experiment set them.

Evidence is a log Bayes factor, in nats, for a setting over a result. Each kind has a cap, because
now and then a result looks like a setting however many runs there are.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.structure.levels import FEWEST_DRAWS, MOST_TYPED, Column

# The most that a sampling plan's regularity counts for, and that plain uniformity does.
MAX_REGULAR = 12.0
MAX_UNIFORM = 7.0
# A function of a factorial's settings is as even as they are, but its levels are odd numbers.
MAX_AT_ODD_LEVELS = 3.5
# What it counts for that the levels look chosen.
TYPED = 7.0
# Settings are seldom skewed, piled up at one value, or blank. Some are normal, as many results are.
IRREGULAR = -2.5
SKEWED = -1.2
UNREMARKABLE = -0.5
BLANK = -2.0
# A plan at least halves the variance of gaps or counts. Rounding alone lowers it a little.
EVEN_ENOUGH = 0.55
# Counts that all share a factor show replicates once chance would need this many nats of luck.
IN_MULTIPLES = 8.0


@dataclass(frozen=True)
class Margin:
    evidence: float
    planned: float
    """The part of it that only a plan explains. Observed values can be uniform too."""
    dealt: float
    """The part of that which comes from values spread more evenly than draws would be."""


def margin(column: Column, draws: IntArray | None = None) -> Margin:
    """`draws` has one row for each time that the value was drawn, if that is not every row."""
    if column.is_continuous:
        dealt, shape = _of_continuous(column)
    else:
        dealt, shape = _of_levels(column, draws)
    planned = min(MAX_REGULAR, dealt + TYPED * column.is_typed)
    if column.levels <= MOST_TYPED and column.is_sweep:
        shape = max(shape, 0.0)
    evidence = max(planned, shape) if planned > 1 else shape
    return Margin(evidence + BLANK * column.has_blanks, planned, dealt)


def multiple(counts: IntArray) -> int:
    """The number of replicates, where every level occurs a multiple of it. Otherwise 1."""
    factor = int(np.gcd.reduce(counts))
    is_telling = (len(counts) - 1) * math.log(factor) > IN_MULTIPLES
    return factor if is_telling and counts.min() < counts.max() else 1


def _of_continuous(column: Column) -> tuple[float, float]:
    assert column.values is not None
    counts = column.counts[: len(column.values)]
    if counts.max() > max(0.1 * column.runs, 4 * np.median(counts)):
        return 0.0, IRREGULAR
    # Where rounding merges draws that lie close, the rest look evenly spread.
    is_merged = np.median(counts) == 1 and np.mean(counts > 1) > 0.1
    dealt = _stratified(column.values) if column.repeats_regularly and not is_merged else 0.0
    return dealt, _continuous_shape(column.values)


def _of_levels(column: Column, draws: IntArray | None) -> tuple[float, float]:
    if draws is None:
        counts = column.counts // multiple(column.counts)
    else:
        counts = np.bincount(column.codes[draws], minlength=column.levels)
    if column.grid is None:
        most = MAX_REGULAR if column.values is None else MAX_AT_ODD_LEVELS
        return min(most, _balanced(counts)), _equal_chances(counts, UNREMARKABLE)
    on_grid = np.bincount(column.grid, counts[: len(column.grid)])
    dealt = _balanced(counts if column.levels <= min(MOST_TYPED, counts.sum() / 2) else on_grid)
    if column.levels > 5:
        places = (np.arange(len(on_grid)) + 0.5) / len(on_grid)
        least = SKEWED if column.levels < FEWEST_DRAWS and column.is_even else IRREGULAR
        return dealt, max(least, _uniform(places, on_grid))
    counts_rare_events = column.levels > 2 and counts.min() < 0.2 * counts.mean()
    return dealt, _equal_chances(counts, IRREGULAR if counts_rare_events else UNREMARKABLE)


def _too_even(ratio: float, freedom: float) -> float:
    """Chernoff's bound on a chi-square statistic's being this share of its mean, as evidence."""
    if ratio >= EVEN_ENOUGH:
        return 0.0
    return min(MAX_REGULAR, freedom / 2 * (ratio - 1 - math.log(max(ratio, 1e-6))))


def _balanced(counts: IntArray | FloatArray) -> float:
    """Evidence that the levels were dealt out evenly, and not drawn."""
    mean = counts.mean()
    # Counts are whole numbers, so they can't be told to be more even than this.
    variance = max(counts.var(), 0.05)
    return _too_even(float(variance / mean), len(counts) - 1)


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


def _equal_chances(counts: IntArray, least: float) -> float:
    """Equal chances, against chances that are themselves drawn evenly."""
    total = int(counts.sum())
    levels = len(counts)
    any_chances = math.lgamma(levels) - math.lgamma(total + levels)
    any_chances += sum(math.lgamma(count + 1) for count in counts.tolist())
    evidence = -total * math.log(levels) - any_chances
    # Many a yes-or-no result comes out near half and half, so few levels count for little.
    return float(np.clip(evidence, least, min(levels, MAX_UNIFORM) / 2))


def _unit(values: FloatArray) -> FloatArray:
    return (values - values[0]) / (values[-1] - values[0])


def _bell_shape(values: FloatArray) -> float:
    """Normal by Jarque and Bera's test at the 2% level, or no more skewed than a triangle is."""
    scores = (values - values.mean()) / values.std()
    skew = np.mean(scores**3)
    kurtosis = np.mean(scores**4) - 3
    if len(values) / 6 * (skew**2 + kurtosis**2 / 4) < 7.8:
        return UNREMARKABLE
    return SKEWED if abs(skew) < 0.8 and kurtosis < 1 else IRREGULAR
