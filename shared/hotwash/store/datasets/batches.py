"""The record of each push, which also makes a repeated one harmless."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import sqlalchemy as sa

from hotwash.errors import Conflict
from hotwash.schemas.datasets import Batch, PushOptions, Receipt
from hotwash.store.database import Database, Now
from hotwash.store.datasets import catalog, marks
from hotwash.store.tables import dataset_batches as batches
from hotwash.tables.reading import Format

_INSERT = sa.insert(batches).values(pushed_at=Now())
_BY_KEYS = sa.select(batches.c.idempotency_key, batches.c.digest, batches.c.receipt).where(
    batches.c.dataset_id == sa.bindparam("dataset"),
    batches.c.idempotency_key.in_(sa.bindparam("keys", expanding=True)),
)


@dataclass
class Push:
    body: bytes
    by: str
    format: Format | None = None
    options: PushOptions = field(default_factory=PushOptions)
    idempotency_key: str | None = None

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.body)
        digest.update(self.options.model_dump_json(exclude_defaults=True).encode())
        return digest.hexdigest()


def earlier_answers(
    connection: sa.Connection, record: catalog.Record, pushes: Iterable[Push]
) -> dict[str, tuple[str, str]]:
    """The digest and receipt under each idempotency key that has been used."""
    keys = [push.idempotency_key for push in pushes if push.idempotency_key]
    if not keys:
        return {}
    found = connection.execute(_BY_KEYS, {"dataset": record.id, "keys": keys})
    return {key: (digest, receipt) for key, digest, receipt in found}


def repeated(push: Push, answers: dict[str, tuple[str, str]]) -> Receipt | None:
    """The first answer to this push, if it has been made before."""
    if push.idempotency_key not in answers:
        return None
    digest, receipt = answers[push.idempotency_key]
    if digest != push.digest:
        raise Conflict(
            f"The Idempotency-Key {push.idempotency_key!r} was used for a different push; give "
            "each push its own."
        )
    return Receipt.model_validate_json(receipt)


def insert(
    connection: sa.Connection, record: catalog.Record, accepted: Sequence[tuple[Push, Receipt]]
) -> dict[str, int]:
    """Record pushes in order, and return the values with which to update the dataset's record."""
    values, first_row = [], record.rows
    for push, receipt in accepted:
        key = push.idempotency_key or None
        values.append(
            {
                "dataset_id": record.id,
                "batch": receipt.batch,
                "first_row": first_row,
                "rows_added": receipt.rows_added,
                "pushed_by": push.by,
                "idempotency_key": key,
                "digest": key and push.digest,
                "receipt": key and receipt.model_dump_json(exclude_defaults=True),
            }
        )
        first_row += receipt.rows_added
    connection.execute(_INSERT, values)
    return {"rows": first_row, "batches": record.batches + len(accepted)}


def list_batches(
    db: Database, name: str, before: int | None = None, limit: int = 100
) -> list[Batch]:
    """The newest first."""
    with db.reading() as connection:
        record = catalog.get(connection, name)
        live = marks.live_rows(connection, catalog.snapshot_of(record))
        last = record.batches if before is None else min(record.batches, before - 1)
        query = sa.select(batches).filter_by(dataset_id=record.id).where(batches.c.batch <= last)
        return [
            Batch(
                batch=batch.batch,
                first_row=batch.first_row,
                rows_added=batch.rows_added,
                rows_withdrawn=(~live[batch.first_row :][: batch.rows_added]).sum(),
                pushed_by=batch.pushed_by,
                pushed_at=batch.pushed_at,
            )
            for batch in connection.execute(query.order_by(batches.c.batch.desc()).limit(limit))
        ]
