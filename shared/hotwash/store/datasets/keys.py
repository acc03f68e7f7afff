"""A key column: each run in use has its own value, so one sent again is recognised."""

from dataclasses import dataclass

import polars as pl

from hotwash.errors import Conflict, InvalidInput
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.datasets import StoredColumn
from hotwash.store.datasets.runs import Runs
from hotwash.tables.kinds import as_kind, blank_column


@dataclass(frozen=True)
class Sorted:
    """A push's runs, sorted against the stored ones."""

    new: pl.DataFrame
    replaced: IntArray
    """The rows whose place the changed runs take."""


def check_unique(keys: pl.Series) -> None:
    if keys.has_nulls():
        raise InvalidInput(f"The key {keys.name!r} is blank in some runs; each run needs its own.")
    if keys.n_unique() < len(keys):
        twice = keys.filter(keys.is_duplicated())[0]
        raise Conflict(
            f"Two runs would have the key {keys.name!r} = {twice!r}; drop or withdraw one of them."
        )


def sort_out(
    pushed: pl.DataFrame, stored: Runs, columns: dict[str, StoredColumn], key: str, replace: bool
) -> Sorted:
    """Drop the runs that are already stored, and find those that have changed."""
    if key not in pushed.columns:
        raise InvalidInput(f"The push has no column {key!r}, which is the dataset's key; add it.")
    if pushed.get_column(key).n_unique() < pushed.height:
        pushed = pushed.unique(maintain_order=True)
    keys = pushed.get_column(key)
    check_unique(keys)
    ours = keys.alias("key").to_frame().with_row_index("pushed")
    theirs = _values(stored.frame, key, columns[key]).alias("key").to_frame()
    pairs = ours.join(theirs.with_row_index("stored"), on="key").sort("pushed")
    if pairs.is_empty():
        return Sorted(pushed, stored.positions.clear().to_numpy())
    sent, held = pushed[pairs["pushed"]], stored.frame[pairs["stored"]]
    changed = pl.repeat(False, pairs.height, eager=True)
    for name, column in columns.items():
        new, old = _values(sent, name, column), _values(held, name, column)
        if new.dtype == pl.String and column.type != "text":
            differs = new.str.to_lowercase().ne_missing(old.str.to_lowercase())
        else:
            differs = new.ne_missing(old)
        if not replace and differs.any():
            at = differs.arg_true()[0]
            raise Conflict(
                f"The run with {key!r} = {sent.get_column(key)[at]!r} is stored with {name!r} = "
                f"{old[at]!r}, not {new[at]!r}; push with --replace (?replace=true) to replace it."
            )
        changed |= differs
    unchanged = pairs["pushed"].filter(~changed)
    return Sorted(
        pushed.filter(~ours["pushed"].is_in(unchanged.implode())),
        stored.positions.gather(pairs["stored"].filter(changed)).to_numpy(),
    )


def _values(frame: pl.DataFrame, name: str, column: StoredColumn) -> pl.Series:
    found = frame.get_column(name, default=None)
    if found is None:
        return blank_column(name, column.form, frame.height)
    return as_kind(found, column.form)
