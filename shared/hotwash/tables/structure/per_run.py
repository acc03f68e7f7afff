"""One row for each run, from a table that has one for each step or entity."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from hotwash.schemas.analysis import Summary
from hotwash.schemas.arrays import IntArray
from hotwash.tables.replicates import constant_within, group_codes, rises
from hotwash.tables.structure.runs import Runs


def per_moment(
    frame: pl.DataFrame, runs: Runs, classes: Collection[str] = ()
) -> tuple[pl.DataFrame, IntArray]:
    """One row for each step of each run, in that order, and the last row that each came from.

    A number is the mean over the entities, and a word or one of the `classes` is their commonest.
    """
    time = frame[runs.step] if runs.step else np.zeros(len(frame))
    moments = pl.DataFrame({"run": runs.of_row, "time": time}).with_row_index("row")
    if rises(moments, ["run", "time"]):
        return frame, np.arange(len(frame))
    last_rows = moments.group_by("run", "time").agg(pl.col("row").max()).sort("run", "time")
    rows = last_rows["row"].to_numpy().astype(np.int64)
    if len(rows) == len(frame):
        return frame[rows], rows

    moment = group_codes(moments, ["run", "time"])
    shared = set(constant_within(frame, frame.columns, moment)) | set(runs.entities)
    varying = frame.select(name for name in frame.columns if name not in shared)
    if not varying.width:
        return frame[rows], rows
    means = _aggregate(
        varying, moment, {c.name: _over_entities(c, c.name in classes) for c in varying}
    )
    return frame[rows].with_columns(means[moment[rows]]), rows


def per_run(
    frame: pl.DataFrame, runs: Runs, summaries: Mapping[str, Summary], classes: Collection[str] = ()
) -> tuple[pl.DataFrame, IntArray]:
    """One row for each run, and the row of its last step. They are in the order of those rows.

    A column that `summaries` does not name has its value at the last step. One of the `classes` has
    the last value that is not blank, since a label may stand on any of a run's rows.
    """
    moments, rows = per_moment(frame, runs, classes)
    run = runs.of_row[rows]
    is_last = np.append(run[1:] != run[:-1], True)
    table = moments.filter(is_last)
    expressions = {name: _over_steps(name, how) for name, how in summaries.items() if how != "last"}
    expressions |= {name: pl.col(name).drop_nulls().last() for name in classes}
    if expressions:
        table = table.with_columns(_aggregate(moments, run, expressions))
    order = np.argsort(rows[is_last])
    return table[order], rows[is_last][order]


def _aggregate(frame: pl.DataFrame, groups: IntArray, how: dict[str, pl.Expr]) -> pl.DataFrame:
    """One row for each group, in the order of their numbers."""
    key = max(frame.columns, key=len) + "_"
    grouped = frame.with_columns(pl.Series(key, groups)).group_by(key)
    return grouped.agg(value.alias(name) for name, value in how.items()).sort(key).drop(key)


def _over_entities(column: pl.Series, is_class: bool) -> pl.Expr:
    values = pl.col(column.name)
    if not is_class and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return values.mean()
    return values.drop_nulls().mode().sort().first()


def _over_steps(name: str, how: Summary) -> pl.Expr:
    values = pl.col(name)
    if how == "sum":
        # The sum of nothing but blanks is blank, not 0.
        return pl.when(values.count() > 0).then(values.sum())
    return getattr(values, how)()
