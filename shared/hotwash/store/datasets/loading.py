"""A snapshot's table. A process that loads a dataset again reads only the runs added since."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import sqlalchemy as sa

from hotwash.schemas.columns import RowsLeftOut
from hotwash.schemas.datasets import Dataset, Snapshot
from hotwash.store.database import Database
from hotwash.store.datasets import catalog, marks, pieces
from hotwash.tables.description import describe
from hotwash.tables.table import Table
from hotwash.tables.words import tidy_words

_MOST_CACHED_BYTES = 2**30
_MOST_CACHED = 16
_MOST_FRAGMENTS = 32


@dataclass
class Runs:
    """A snapshot's runs in use, with their words as they were pushed."""

    state: Snapshot
    frame: pl.DataFrame
    positions: pl.Series
    table: Table | None = None


_cache: WeakKeyDictionary[Database, dict[int, Runs]] = WeakKeyDictionary()
_cache_lock = threading.Lock()


def load(db: Database, state: Snapshot) -> Table:
    """Exactly the runs, types, roles and units that the dataset had at the snapshot."""
    runs = _cached(db, state)
    if runs is None or runs.state != state:
        with db.reading() as connection:
            runs = runs_of(db, connection, state)
    if runs.table is None:
        runs.table = _as_table(runs)
    return runs.table


def describe_dataset(db: Database, name: str) -> Dataset:
    with db.reading() as connection:
        record = catalog.get(connection, name)
    description = describe(load(db, catalog.snapshot_of(record)))
    return Dataset(**{**dict(description), **dict(catalog.summary_of(record))})


def runs_of(db: Database, connection: sa.Connection, state: Snapshot) -> Runs:
    """The runs of a snapshot that has been committed."""
    known = _cached(db, state)
    if known is not None and known.state == state:
        return known
    runs = read_runs(connection, state, known if known and state.extends(known.state) else None)
    with _cache_lock:
        cached = _cache.setdefault(db, {})
        cached.pop(state.id, None)
        while len(cached) >= _MOST_CACHED or _size(cached) > _MOST_CACHED_BYTES:
            del cached[next(iter(cached))]
        cached[state.id] = runs
    return runs


def read_runs(connection: sa.Connection, state: Snapshot, earlier: Runs | None = None) -> Runs:
    start, live = earlier.state.rows if earlier else 0, marks.live_rows(connection, state)
    frame = pieces.read(connection, state, start, live)
    if earlier:
        frame = pl.concat([earlier.frame, frame], rechunk=False)
    if frame.width and frame.n_chunks() > _MOST_FRAGMENTS:
        frame = frame.rechunk()
    return Runs(state, frame, pl.Series("row", np.flatnonzero(live)))


def _cached(db: Database, state: Snapshot) -> Runs | None:
    with _cache_lock:
        return _cache.get(db, {}).get(state.id)


def _size(cached: dict[int, Runs]) -> float:
    return sum(runs.frame.estimated_size() for runs in cached.values())


def _as_table(runs: Runs) -> Table:
    state, columns = runs.state, runs.state.columns
    roles = {name: column.role for name, column in columns.items() if column.role}
    if state.key is not None:
        roles.setdefault(state.key, "id")
    words = [
        tidy_words(column, columns[column.name].type, keep_first=True)
        for column in runs.frame.get_columns()
        if column.dtype == pl.String and column.name != state.key and roles.get(column.name) != "id"
    ]
    withdrawn = state.rows - len(runs.positions)
    reason = "they were withdrawn or replaced"
    return Table(
        runs.frame.with_columns(words),
        types={name: column.type for name, column in columns.items() if column.type},
        roles=roles,
        units={name: column.unit for name, column in columns.items() if column.unit},
        positions=runs.positions,
        rows_left_out=[RowsLeftOut(count=withdrawn, reason=reason)] if withdrawn else [],
    )
