"""A key of one or more columns: each run in use has its own, so one sent again is recognised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from hotwash.errors import Conflict, InvalidInput
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.datasets import StoredColumn
from hotwash.store.datasets.clashes import Clashes, key_text
from hotwash.store.datasets.runs import Runs
from hotwash.tables.kinds import as_kind, blank_column


@dataclass(frozen=True)
class Sorted:
    """A push's runs, sorted against the stored ones."""

    new: pl.DataFrame
    replaced: IntArray
    """The rows whose place the changed runs take."""


def check_unique(frame: pl.DataFrame, key: Sequence[str]) -> None:
    for name in key:
        if frame.get_column(name).has_nulls():
            raise InvalidInput(f"The key {name!r} is blank in some runs; each run needs its own.")
    keys = _key_frame(frame, key)
    if keys.n_unique() < keys.height:
        twice = keys.is_duplicated().arg_true()[0]
        raise Conflict(
            f"Two runs would have the key {key_text(frame, key, twice)}; drop or withdraw one of "
            "them. If they are steps or entities of one run, add that column to the key."
        )


def sort_out(
    pushed: pl.DataFrame, stored: Runs, columns: Mapping[str, StoredColumn], replace: bool
) -> Sorted:
    """Drop the runs that are already stored, and find those that have changed."""
    key = stored.state.key
    for name in key:
        if name not in pushed.columns:
            part = "is" if len(key) == 1 else "is part of"
            raise InvalidInput(
                f"The push has no column {name!r}, which {part} the dataset's key; add it."
            )
    if _key_frame(pushed, key).n_unique() < pushed.height:
        pushed = pushed.unique(maintain_order=True)
    check_unique(pushed, key)

    pairs = _same_keys(pushed, stored, columns)
    if pairs.is_empty():
        return Sorted(pushed, stored.positions.clear().to_numpy())
    sent = _conformed(pushed[pairs["pushed"]], columns)
    held = _conformed(stored.frame[pairs["stored"]], columns)
    differences = pl.DataFrame(
        {name: _differs(sent[name], held[name], column) for name, column in columns.items()}
    )
    changed = differences.select(pl.any_horizontal(pl.all())).to_series()
    if changed.any() and not replace:
        sent, held, differences = (frame.filter(changed) for frame in (sent, held, differences))
        raise Clashes(sent, held, differences, pairs.height - sent.height, stored).conflict()

    unchanged = pairs["pushed"].filter(~changed)
    is_stored = pl.repeat(False, pushed.height, eager=True).scatter(unchanged, True)
    replaced = stored.positions.gather(pairs["stored"].filter(changed))
    return Sorted(pushed.filter(~is_stored), replaced.to_numpy())


def _same_keys(
    pushed: pl.DataFrame, stored: Runs, columns: Mapping[str, StoredColumn]
) -> pl.DataFrame:
    """The positions, `pushed` and `stored`, of each two runs that share a key."""
    key = stored.state.key
    ours = _key_frame(pushed, key)
    theirs = _key_frame(_conformed(stored.frame, {name: columns[name] for name in key}), key)
    pairs = ours.with_row_index("pushed").join(theirs.with_row_index("stored"), on=ours.columns)
    return pairs.sort("pushed")


def _key_frame(frame: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """The key's columns, numbered so that no name of the user's meets one of ours in a join."""
    return pl.DataFrame({str(at): frame.get_column(name) for at, name in enumerate(key)})


def _conformed(frame: pl.DataFrame, columns: Mapping[str, StoredColumn]) -> pl.DataFrame:
    """Exactly these columns, in the kinds that they have after the push."""
    found = {column.name: column for column in frame.get_columns()}
    conformed = {
        name: as_kind(found[name], column.form)
        if name in found
        else blank_column(name, column.form, frame.height)
        for name, column in columns.items()
    }
    return pl.DataFrame(conformed)


def _differs(new: pl.Series, old: pl.Series, column: StoredColumn) -> pl.Series:
    if new.dtype == pl.String and column.type != "text":
        return new.str.to_lowercase().ne_missing(old.str.to_lowercase())
    return new.ne_missing(old)
