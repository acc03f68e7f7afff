"""Replicates: runs of one scenario, which differ only by chance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray


def group_codes(frame: pl.DataFrame, by: Sequence[str]) -> IntArray:
    """A number for each row, from 0 in order of appearance, equal where the columns are equal."""
    key = pl.struct([frame.get_column(name) for name in by], eager=True).alias("key").to_frame()
    first = key.with_row_index("row").select(pl.col("row").first().over("key")).to_series()
    return (first.rank("dense") - 1).to_numpy().astype(np.int64)


def replicate_groups(frame: pl.DataFrame, by: Sequence[str]) -> IntArray | None:
    """Each row's scenario, or None when no row has a replicate or all are one scenario."""
    if not by or frame.get_column(by[0]).n_unique() == frame.height:
        return None
    groups = group_codes(frame, by)
    return groups if 1 < groups.max() + 1 < frame.height else None


def varies_within(column: pl.Series, groups: IntArray) -> bool:
    """Whether any scenario's replicates differ in this column."""
    first_rows = np.empty(groups.max() + 1, dtype=np.int64)
    first_rows[groups[::-1]] = np.arange(len(groups))[::-1]
    return not column.eq_missing(column.gather(first_rows[groups])).all()
