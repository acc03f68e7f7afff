"""Which runs are withdrawn. Marks are only ever added, so each earlier state can be replayed."""

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from hotwash.schemas.arrays import IntArray
from hotwash.schemas.datasets import Snapshot
from hotwash.store.database import Database, Now
from hotwash.store.datasets import catalog
from hotwash.store.tables import dataset_marks as marks


def live_rows(connection: sa.Connection, state: Snapshot) -> NDArray[np.bool_]:
    """For each run of a snapshot, whether it was in use."""
    live = np.ones(state.rows, dtype=np.bool_)
    if state.marks:
        query = sa.select(marks.c.withdrawn, marks.c.spans).filter_by(dataset_id=state.id)
        query = query.where(marks.c.number <= state.marks).order_by(marks.c.number)
        for withdrawn, spans in connection.execute(query):
            for start, stop in spans:
                live[start:stop] = not withdrawn
    return live


def mark(
    connection: sa.Connection, record: catalog.Record, rows: IntArray, withdrawn: bool, by: str
) -> dict[str, int]:
    """Flip these rows, and return the values with which to update the dataset's record."""
    if not len(rows):
        return {}
    rows = np.sort(rows)
    breaks = np.flatnonzero(np.diff(rows) > 1)
    starts, stops = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]] + 1
    new = sa.insert(marks).values(
        dataset_id=record.id,
        number=record.marks + 1,
        withdrawn=withdrawn,
        spans=np.column_stack([starts, stops]).tolist(),
        marked_by=by,
        marked_at=Now(),
    )
    connection.execute(new)
    change = len(rows) if withdrawn else -len(rows)
    return {"marks": record.marks + 1, "withdrawn": record.withdrawn + change}


def is_stale(db: Database, state: Snapshot) -> bool:
    """Whether a run of the snapshot has since been withdrawn or replaced."""
    with db.reading() as connection:
        record = catalog.find(connection, state.dataset)
        if record is None or record.id != state.id or record.marks == state.marks:
            return False
        now = live_rows(connection, state.model_copy(update={"marks": record.marks}))
        return bool((live_rows(connection, state) & ~now).any())
