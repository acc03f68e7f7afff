"""What the design of an experiment lets its runs tell, whatever their results.

Factors that only moved together are *aliased*: no analysis can tell their effects apart. The first
of each such set is its *representative*, and is tested for them all.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature

# A larger design is sampled. That shows its aliases as well, and it has no need of contrasts.
MAX_POINTS = 4000
# A rank correlation of 1, but for rounding that ties a few values.
ALIASED_CORRELATION = 0.999
# A number with more levels than this is taken as continuous, and is aliased only by its order.
MAX_LEVELS = 8
# Numbers with at least this many levels, in different orders, can be told apart by their trends.
MIN_LEVELS_FOR_TRENDS = 5
# Over fewer points at which both have values, two factors may be closely correlated by chance.
MIN_SHARED_POINTS = 20
# A design is matched if this share of its points is: most, with room for lost or added runs.
MIN_MATCHED_SHARE = 0.6


@dataclass(frozen=True)
class Layout:
    """The aliases, correlations and matched points of a design."""

    representatives: IntArray
    """For each factor, the first of those that are aliased with it: mostly itself."""
    correlations: FloatArray
    """The size of the rank correlation of each two numeric factors, where both have values."""
    matches: IntArray | None
    """Of shape (factors + 1, points), if most points have a match. Points with equal codes in a
    representative's row differ in that factor alone, and in the last row they differ in none."""
    baseline: int | None
    """The point from which the design changes one factor at a time, if it does."""

    @property
    def is_representative(self) -> BoolArray:
        return self.representatives == np.arange(len(self.representatives))

    @property
    def alias_sets(self) -> list[IntArray]:
        """Each set of two or more factors that only moved together."""
        shared = np.flatnonzero(np.bincount(self.representatives) > 1)
        return [np.flatnonzero(self.representatives == first) for first in shared]

    def with_aliases(self, factors: list[int]) -> BoolArray:
        """Marks these `factors`, and all that are aliased with them."""
        return np.isin(self.representatives, self.representatives[factors])


def find_layout(matrix: FloatArray, first_runs: IntArray, features: list[Feature]) -> Layout:
    """The layout of a design.

    Args:
        matrix: Each run's factors, with a category as its code and a blank as NaN.
        first_runs: One run of each design point.
        features: The matrix's columns.
    """
    is_sampled = len(first_runs) > MAX_POINTS
    if is_sampled:
        first_runs = np.random.default_rng(0).choice(first_runs, MAX_POINTS, replace=False)
    settings = matrix[first_runs]
    levels = np.column_stack([np.unique(column, return_inverse=True)[1] for column in settings.T])
    numeric = np.array([feature.type == "number" for feature in features])
    overall, pairwise = _rank_correlations(settings, numeric)
    representatives = _representatives(levels, numeric, overall)
    if is_sampled:
        return Layout(representatives, pairwise, matches=None, baseline=None)
    matches, baseline = _matches(levels, representatives)
    return Layout(representatives, pairwise, matches, baseline)


def _rank_correlations(settings: FloatArray, numeric: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The size of Spearman's ρ with a blank at the middle rank, and where both have values."""
    known = ~np.isnan(settings)
    ranks = rankdata(np.where(known, settings, np.inf), axis=0)
    middle = (known.sum(axis=0) + 1) / 2
    centred = (ranks - middle) * known * numeric
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    overall = np.abs(centred.T @ centred)
    if known.all():
        return overall, overall
    shared_squares = (centred**2).T @ known
    shared_points = known.T.astype(float) @ known
    pairwise = overall / np.sqrt(shared_squares * shared_squares.T).clip(1e-12)
    return overall, np.where(shared_points >= MIN_SHARED_POINTS, pairwise, overall)


def _representatives(levels: IntArray, numeric: BoolArray, correlations: FloatArray) -> IntArray:
    """Factors are aliased when they rise and fall as one, or their few levels pair off."""
    aliased = correlations >= ALIASED_CORRELATION
    level_counts = levels.max(axis=0) + 1
    by_partition = defaultdict(list)
    for factor, column in enumerate(levels.T):
        count = level_counts[factor]
        if 1 < count < len(column) and (count <= MAX_LEVELS or not numeric[factor]):
            # Naming each level by its first point makes equal partitions of the points equal.
            _, first_points = np.unique(column, return_index=True)
            by_partition[first_points[column].tobytes()].append(factor)
    for factors in by_partition.values():
        if level_counts[factors[0]] < MIN_LEVELS_FOR_TRENDS or not numeric[factors].all():
            aliased[factors[0], factors] = True
    _, components = connected_components(aliased, directed=False)
    _, first_factors = np.unique(components, return_index=True)
    return first_factors[components]


def _matches(levels: IntArray, representatives: IntArray) -> tuple[IntArray | None, int | None]:
    """`Layout.matches` and `Layout.baseline`.

    A point's hash is the sum of a random key for each of its levels, as in Zobrist hashing. So the
    hash of all its factors but one is a subtraction.
    """
    points, factors = levels.shape
    keys = np.random.default_rng(0).integers(0, 2**64, (points, factors), dtype=np.uint64)
    terms = np.zeros((factors + 1, points), dtype=np.uint64)
    np.add.at(terms, representatives, np.take_along_axis(keys, levels, axis=0).T)
    hashes = terms.sum(axis=0) - terms
    matches = np.array([np.unique(row, return_inverse=True)[1] for row in hashes])

    set_sizes = np.array([np.bincount(row)[row] for row in matches])
    # For each factor and point, the other points that differ from it in that factor alone.
    neighbours = set_sizes[:-1] - set_sizes[-1]
    degrees = neighbours.sum(axis=0)
    if np.mean(degrees > 0) < MIN_MATCHED_SHARE:
        return None, None
    centre = int(degrees.argmax())
    directions = np.count_nonzero(neighbours, axis=0)
    is_star = degrees[centre] >= MIN_MATCHED_SHARE * points and directions[centre] > 1
    # In a small full factorial every point is the centre of such a star.
    is_only_star = np.median(directions) <= 1
    return matches, centre if is_star and is_only_star else None
