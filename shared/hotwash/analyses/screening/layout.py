"""What the design of an experiment lets its runs tell, whatever their results."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature

_SAMPLE = 4000
_SAME_ORDER = 0.999
_FEW_LEVELS, _FEWEST_SHARED = 8, 20
_MOSTLY = 0.6
_TOO_FEW_FOR_TRENDS = 4


@dataclass(frozen=True)
class Layout:
    leaders: IntArray
    """For each factor, the first of those that only moved together with it: mostly itself."""
    correlations: FloatArray
    """The size of the rank correlation of each two numeric factors, where both have values."""
    matches: IntArray | None
    """Of shape (factors + 1, points), where most points have a match. Points with equal codes in
    a leader's row differ in that factor alone, and in the last row they differ in none."""
    baseline: int | None
    """The point from which the design changes one factor at a time, if it does."""

    @property
    def leading(self) -> BoolArray:
        return self.leaders == np.arange(len(self.leaders))

    @property
    def moved_together(self) -> list[IntArray]:
        shared = np.flatnonzero(np.bincount(self.leaders) > 1)
        return [np.flatnonzero(self.leaders == leader) for leader in shared]


def find_layout(matrix: FloatArray, first_runs: IntArray, features: list[Feature]) -> Layout:
    """`first_runs` has one run of each point."""
    rows = first_runs
    if len(rows) > _SAMPLE:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
    settings = matrix[rows]
    levels = np.column_stack([np.unique(column, return_inverse=True)[1] for column in settings.T])
    numeric = np.array([feature.type == "number" for feature in features])
    overall, correlations = _rank_correlations(settings, numeric)
    leaders = _leaders(levels, numeric, overall)
    if len(rows) < len(first_runs):
        return Layout(leaders, correlations, None, None)
    return Layout(leaders, correlations, *_matches(levels, leaders))


def _rank_correlations(settings: FloatArray, numeric: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Their sizes over all points, with a blank at the middle rank, and where both have values."""
    known = ~np.isnan(settings)
    middle = (known.sum(axis=0) + 1) / 2
    centred = (rankdata(np.where(known, settings, np.inf), axis=0) - middle) * known * numeric
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    overall = np.abs(centred.T @ centred)
    if known.all():
        return overall, overall
    squares, shared = (centred**2).T @ known, (1.0 * known).T @ known
    paired = overall / np.sqrt(squares * squares.T).clip(1e-12)
    return overall, np.where(shared >= _FEWEST_SHARED, paired, overall)


def _leaders(levels: IntArray, numeric: BoolArray, correlations: FloatArray) -> IntArray:
    """Factors move together when they rise and fall as one, or their few levels pair off."""
    together = correlations >= _SAME_ORDER
    paired = defaultdict(list)
    for factor, column in enumerate(levels.T):
        count = column.max() + 1
        if 1 < count < len(column) and (count <= _FEW_LEVELS or not numeric[factor]):
            first_with_level = np.unique(column, return_index=True)[1][column]
            paired[first_with_level.tobytes()].append(factor)
    for factors in paired.values():
        # Over a few more levels, numbers in different orders can be told apart by their trends.
        if levels[:, factors[0]].max() < _TOO_FEW_FOR_TRENDS or not numeric[factors].all():
            together[factors[0], factors] = True
    family = connected_components(together, directed=False)[1]
    return np.unique(family, return_index=True)[1][family]


def _matches(levels: IntArray, leaders: IntArray) -> tuple[IntArray | None, int | None]:
    """Hash each point as a sum over its factors, so that leaving one out is a subtraction."""
    points, factors = levels.shape
    keys = np.random.default_rng(0).integers(0, 2**64, (points, factors), dtype=np.uint64)
    terms = np.zeros((factors + 1, points), dtype=np.uint64)
    np.add.at(terms, leaders, np.take_along_axis(keys, levels, axis=0).T)
    matches = np.array([np.unique(row, return_inverse=True)[1] for row in terms.sum(0) - terms])
    sizes = np.array([np.bincount(row)[row] for row in matches])
    changes = sizes[:-1] - sizes[-1]
    if np.mean(changes.sum(axis=0) > 0) < _MOSTLY:
        return None, None
    hub = int(changes.sum(axis=0).argmax())
    star = changes[:, hub].sum() >= _MOSTLY * points and np.count_nonzero(changes[:, hub]) > 1
    # In a small full factorial every point is such a hub.
    alone = np.median(np.count_nonzero(changes, axis=0)) <= 1
    return matches, hub if star and alone else None
