"""Whether runs that a job or a model rests on have since been withdrawn or replaced."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from hotwash.schemas.datasets import Snapshot
from hotwash.store.database import Database
from hotwash.store.tables import datasets

_COUNTERS = ("id", "rows", "marks")


def counters(snapshot: sa.ColumnElement[Any]) -> list[sa.ColumnElement[int]]:
    """All that matters of a stored snapshot. Its list of columns can be long, and is left there."""
    return [snapshot[name].as_integer().label(f"snapshot_{name}") for name in _COUNTERS]


def are_stale(db: Database, rows: Iterable[sa.Row[Any]]) -> list[bool]:
    """For each row, which ends in its `counters`."""
    query = sa.select(datasets.c.id, datasets.c.name, datasets.c.marks).where(datasets.c.marks > 0)
    with db.reading() as connection:
        marked = {dataset.id: dataset for dataset in connection.execute(query)}

    def is_stale(dataset_id: int, count: int, marks: int) -> bool:
        if dataset_id not in marked or marked[dataset_id].marks == marks:
            return False
        # Workers import this module, and have no other use for polars.
        from hotwash.store.datasets import is_stale

        name = marked[dataset_id].name
        then = Snapshot(
            dataset=name, id=dataset_id, rows=count, marks=marks, layout=0, columns={}, key=[]
        )
        return is_stale(db, then)

    states = [tuple(row[-len(_COUNTERS) :]) for row in rows]
    verdicts = {state: is_stale(*state) for state in set(states)}
    return [verdicts[state] for state in states]
