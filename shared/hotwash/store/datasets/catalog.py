"""Each dataset's row: its counters and its columns. Locking it orders every change."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from hotwash.errors import Conflict, NotFound, TooLarge, listed
from hotwash.schemas.datasets import DatasetSummary, Snapshot, StoredColumn, short_key
from hotwash.schemas.jobs import UNFINISHED
from hotwash.schemas.limits import MOST_COLUMNS
from hotwash.store.database import Database, Now
from hotwash.store.tables import campaigns, datasets, jobs

Record = sa.Row[Any]
"""A row of the `datasets` table."""

_BY_NAME = sa.select(datasets).where(datasets.c.name == sa.bindparam("name"))
_LOCKED = _BY_NAME.with_for_update(key_share=True)
_UPDATE = (
    sa.update(datasets).where(datasets.c.id == sa.bindparam("dataset")).values(changed_at=Now())
)


class UnknownDataset(NotFound):
    def __str__(self) -> str:
        return f"There is no dataset {self.args[0]!r}; pushing runs to that name creates it."


def find(connection: sa.Connection, name: str, lock: bool = False) -> Record | None:
    return connection.execute(_LOCKED if lock else _BY_NAME, {"name": name}).first()


def get(connection: sa.Connection, name: str, lock: bool = False) -> Record:
    record = find(connection, name, lock)
    if record is None:
        raise UnknownDataset(name)
    return record


def lock_or_create(db: Database, connection: sa.Connection, name: str) -> Record:
    record = find(connection, name, lock=True)
    if record is None:
        new = db.insert(datasets).values(name=name, created_at=Now())
        connection.execute(new.on_conflict_do_nothing())
    return record or get(connection, name, lock=True)


def update(connection: sa.Connection, record: Record, **values: Any) -> None:
    connection.execute(_UPDATE, {"dataset": record.id, **values})


def snapshot(db: Database, name: str) -> Snapshot:
    """The dataset as it stands. Two are equal when nothing has changed between them."""
    with db.reading() as connection:
        return snapshot_of(get(connection, name))


def snapshot_of(record: Record) -> Snapshot:
    return Snapshot(
        dataset=record.name,
        id=record.id,
        rows=record.rows,
        marks=record.marks,
        layout=record.layout,
        columns=columns_of(record.schema),
        key=key_of(record),
    )


def key_of(record: Record) -> list[str]:
    return [] if record.key is None else json.loads(record.key)


def with_key(key: Sequence[str]) -> dict[str, Any]:
    """The values to `update` so that the dataset has this key."""
    return {"key": json.dumps(list(key)) if key else None}


@lru_cache(maxsize=64)
def columns_of(schema: str) -> Mapping[str, StoredColumn]:
    return {name: StoredColumn(**column) for name, column in json.loads(schema).items()}


def with_columns(record: Record, columns: Mapping[str, StoredColumn]) -> dict[str, Any]:
    """The values to `update` so that the dataset has these columns."""
    if len(columns) > MOST_COLUMNS:
        raise TooLarge(f"A dataset holds at most {MOST_COLUMNS:,} columns; leave some out.")
    before = columns_of(record.schema).items()
    retyped = any(old.form.kind not in (None, columns[name].form.kind) for name, old in before)
    plain = {name: column.model_dump(exclude_defaults=True) for name, column in columns.items()}
    return {"schema": json.dumps(plain), "layout": record.layout + retyped}


def list_datasets(db: Database) -> list[DatasetSummary]:
    with db.reading() as connection:
        records = connection.execute(sa.select(datasets).order_by(datasets.c.name))
        return [summary_of(record) for record in records]


def summary_of(record: Record) -> DatasetSummary:
    return DatasetSummary(
        name=record.name,
        rows=record.rows - record.withdrawn,
        withdrawn=record.withdrawn,
        column_count=len(columns_of(record.schema)),
        batches=record.batches,
        key=short_key(key_of(record)),
        allow_new_columns=record.allow_new_columns,
        created_at=record.created_at,
        changed_at=record.changed_at or record.created_at,
    )


def delete(db: Database, name: str) -> None:
    """Delete a dataset that no campaign or unfinished job uses. Reports and models stay."""
    with db.writing() as connection:
        # The full lock also waits for a campaign that is being opened on it.
        record = connection.execute(_BY_NAME.with_for_update(), {"name": name}).first()
        if record is None:
            raise UnknownDataset(name)
        unfinished = sa.and_(jobs.c.dataset == name, jobs.c.state.in_(UNFINISHED))
        users = {
            "delete the campaign": sa.select(campaigns.c.name).filter_by(dataset_id=record.id),
            "wait for or cancel the job": sa.select(jobs.c.id).where(unfinished),
        }
        steps = [
            f"{step}{'s' * (len(found) > 1)} {listed(found)}"
            for step, query in users.items()
            if (found := connection.scalars(query).all())
        ]
        if steps:
            raise Conflict(f"The dataset {name!r} is in use; first {', and '.join(steps)}.")
        connection.execute(sa.delete(datasets).filter_by(id=record.id))
