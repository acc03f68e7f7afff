"""Columns that only restate the target, such as survivors beside kills, or a flag for its sign."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.structure.levels import Column, as_numbers

# A function shows on this many rows as well as on more.
MOST_ROWS = 2000
# With fewer rows, a column follows the target's order by chance.
FEWEST_ROWS = 12
# A target with fewer values is a set of classes, and only their other names are a copy of it.
FEWEST_VALUES = 10
# A cause leaves a gap between its groups' targets. A cut leaves no more than this many usual gaps.
WIDEST_CUT = 6
# A value that fewer of the target's values share lies in one stretch of them by chance.
SHORTEST_STRETCH = 6


def copies_of(frame: pl.DataFrame, target: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that are a plain function of the target: monotone, or with one turn."""
    known = frame.select(target, *names)
    if frame[target].has_nulls():
        known = known.filter(frame[target].is_not_null())
    if len(known) < FEWEST_ROWS:
        return []
    sample = known.gather_every(len(known) // MOST_ROWS + 1)
    truth = Column.of(sample[target])
    if truth.levels < 2:
        return []
    if truth.values is None or truth.levels < FEWEST_VALUES:
        suspects = [name for name in names if sample[name].head(100).n_unique() <= truth.levels]
        return [name for name in suspects if _renames(known[name], known[target])]
    in_order = sample.sort(target)
    # Nearly every column is ruled out by a few rows.
    few = in_order.gather_every(len(in_order) // 50 + 1)
    return [
        name
        for name in names
        if _turns(few[name]) <= 1 and _follows(in_order[name], in_order[target])
    ]


def _renames(column: pl.Series, target: pl.Series) -> bool:
    pairs = pl.DataFrame({"column": column, "target": target}).n_unique()
    return pairs == column.n_unique() == target.n_unique()


def _places(column: pl.Series) -> FloatArray:
    """A number's values, and a category's levels in order of appearance."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return as_numbers(column)
    levels = Column.of(column)
    return levels.first_rows[levels.codes].astype(np.float64)


def _turns(column: pl.Series) -> int:
    steps = np.diff(_places(column.drop_nulls()))
    return int(np.count_nonzero(np.diff(steps[steps != 0] > 0)))


def _follows(column: pl.Series, target: pl.Series) -> bool:
    """Both are in the target's order."""
    pairs = pl.DataFrame({"value": _places(column), "target": as_numbers(target)})
    pairs = pairs.filter(column.is_not_null())
    if len(pairs) < max(FEWEST_ROWS, len(column) / 2):
        return False
    # The target may be the more coarsely rounded of the two.
    bands = pairs.group_by("target").agg(low=pl.min("value"), high=pl.max("value")).sort("target")
    if _turns(bands["low"]) > 1 or _turns(bands["high"]) > 1:
        return False
    widths = (bands["high"] - bands["low"]).to_numpy()
    values = pairs["value"].to_numpy()
    if np.ptp(values) == 0 or widths.max() > 0.02 * np.ptp(values):
        return False
    changes = np.flatnonzero(np.diff(bands["low"].to_numpy()))
    if len(changes) >= min(FEWEST_VALUES, len(bands) - 1):
        return True
    return _is_cut(bands["target"].to_numpy(), changes)


def _is_cut(targets: FloatArray, changes: IntArray) -> bool:
    """Whether a few-valued column changes in the midst of the target's values."""
    if np.diff([-1, *changes, len(targets) - 1]).min() < SHORTEST_STRETCH:
        return False
    gaps = np.diff(targets)
    return bool(gaps[changes].max() <= WIDEST_CUT * np.median(gaps))
