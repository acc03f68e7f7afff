"""A snapshot's table. A process that loads a dataset again reads only the runs added since."""

import numpy as np
import polars as pl
import sqlalchemy as sa

from hotwash.schemas.datasets import Dataset, Snapshot
from hotwash.store.database import Database
from hotwash.store.datasets import cache, catalog, marks, pieces
from hotwash.store.datasets.runs import Runs
from hotwash.tables.table import Table

_MOST_FRAGMENTS = 32


def load(db: Database, state: Snapshot) -> Table:
    """Exactly the runs, types, roles and units that the dataset had at the snapshot."""
    return _loaded(db, state).table


def describe_dataset(db: Database, name: str) -> Dataset:
    with db.reading() as connection:
        record = catalog.get(connection, name)
    description = _loaded(db, catalog.snapshot_of(record)).description
    return Dataset(**{**dict(description), **dict(catalog.summary_of(record))})


def runs_of(db: Database, connection: sa.Connection, state: Snapshot) -> Runs:
    """The runs of a snapshot that has been committed."""
    known = cache.find(db, state.id)
    if known is not None and known.state == state:
        return known
    runs = read_runs(connection, state, known if known and state.extends(known.state) else None)
    cache.keep(db, runs)
    return runs


def read_runs(connection: sa.Connection, state: Snapshot, earlier: Runs | None = None) -> Runs:
    start, live = earlier.state.rows if earlier else 0, marks.live_rows(connection, state)
    frame = pieces.read(connection, state, start, live)
    if earlier:
        frame = pl.concat([earlier.frame, frame], rechunk=False)
    if frame.width and frame.n_chunks() > _MOST_FRAGMENTS:
        frame = frame.rechunk()
    return Runs(state, frame, pl.Series("row", np.flatnonzero(live)))


def _loaded(db: Database, state: Snapshot) -> Runs:
    # Requests that come together share one reading.
    with cache.turn_at(state.id):
        runs = cache.find(db, state.id)
        if runs is not None and runs.state == state:
            return runs
        with db.reading() as connection:
            return runs_of(db, connection, state)
