"""Replicates: runs of one scenario, which differ only by chance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray

_FEWEST_SCENARIOS = 8
_MOST_LEVELS = 10
_TELLING_COLUMNS = 32
_HEAD = 1000


def group_codes(frame: pl.DataFrame, by: Sequence[str]) -> IntArray:
    """A number for each row, from 0 in order of appearance, equal where the columns are equal."""
    if len(by) == 1 and (column := frame[by[0]]).dtype.is_integer() and column.is_sorted():
        return column.rle_id().cast(pl.Int64).to_numpy(writable=True)
    key = pl.DataFrame({f"{at}": frame.get_column(name) for at, name in enumerate(by)})
    first = key.with_row_index("row").select(pl.col("row").first().over(key.columns))
    first_rows = first.to_series().to_numpy()
    return np.cumsum(first_rows == np.arange(frame.height))[first_rows] - 1


def rises(frame: pl.DataFrame, by: Sequence[str]) -> bool:
    """Whether the rows are in strictly rising order of these columns, as a log is written."""
    later = pl.lit(False)
    for name in reversed(by):
        value = pl.col(name)
        later = (value > value.shift()) | ((value == value.shift()) & later)
    return bool(frame.select(later.slice(1).fill_null(False).all()).item())


def first_rows(groups: IntArray) -> IntArray:
    """The first row of each group, in the order of their numbers."""
    rows = np.empty(groups.max(initial=-1) + 1, dtype=np.int64)
    rows[groups[::-1]] = np.arange(len(groups))[::-1]
    return rows


def replicate_groups(frame: pl.DataFrame, by: Sequence[str]) -> IntArray | None:
    """Each row's scenario, or None when no row has a replicate or all are one scenario."""
    if not by:
        return None
    # Where the hashes of a few columns all differ, so do the rows.
    hashes = pl.DataFrame([frame.get_column(name) for name in by[:_TELLING_COLUMNS]]).hash_rows()
    if np.diff(np.sort(hashes.to_numpy())).all():
        return None
    groups = group_codes(frame, by)
    return groups if 1 < groups.max() + 1 < frame.height else None


def counted_groups(seed: pl.Series) -> IntArray | None:
    """Each row's scenario, where the same rising seeds were run for one scenario after another."""
    counts = _counts(seed) if seed.dtype.is_numeric() and not seed.has_nulls() else None
    if counts is None or len(counts) < 2:
        return None
    values = seed.to_numpy()
    groups = np.concatenate([[0], np.cumsum(values[1:] <= values[:-1])])
    return groups if _FEWEST_SCENARIOS <= groups[-1] + 1 < 1.4 * counts.max() else None


def crossed_settings(frame: pl.DataFrame, names: Sequence[str], groups: IntArray) -> list[str]:
    """The factors of a full factorial: columns whose every combination is one scenario."""
    shared = constant_within(frame, names, groups)
    scenarios = frame[np.unique(groups, return_index=True)[1]]
    settings: list[str] = []
    cells = 1
    for levels, name in sorted((scenarios.get_column(name).n_unique(), name) for name in shared):
        if levels <= _MOST_LEVELS and scenarios.n_unique([*settings, name]) == cells * levels:
            settings, cells = [*settings, name], cells * levels
    return settings if cells == groups.max() + 1 else []


def _counts(column: pl.Series) -> IntArray | None:
    """How often each value occurs, blank included, if they occur twice on average."""
    if column.dtype.is_numeric():
        counts = np.unique(column.to_numpy(), return_counts=True)[1]
    else:
        counts = column.alias("value").value_counts().get_column("count").to_numpy()
    return counts if 2 * len(counts) <= len(column) else None


def constant_within(frame: pl.DataFrame, names: Sequence[str], groups: IntArray) -> list[str]:
    """The columns in which the rows of each group agree."""
    peers = pl.Series(first_rows(groups)[groups], dtype=pl.UInt32)
    # A column that changes nearly always does so in the first rows.
    parts = (peers.head(_HEAD), peers)
    return [
        name
        for name in names
        if all(frame[name].head(len(part)).equals(frame[name].gather(part)) for part in parts)
    ]
