"""A push of any size and format, stored whole or not at all."""

import sqlalchemy as sa

from hotwash.errors import InvalidInput, UnknownColumn
from hotwash.schemas.columns import Form, remarks
from hotwash.schemas.datasets import Declaration, PushOptions, Receipt, StoredColumn
from hotwash.store.database import Database
from hotwash.store.datasets import batches, catalog, corrections, keys, loading, marks, pieces
from hotwash.store.datasets.batches import Push
from hotwash.tables.reading import read_bytes
from hotwash.tables.table import Table


def add_runs(db: Database, name: str, push: Push) -> Receipt:
    """Read a push with the dataset's types and spellings, and commit it."""
    while True:
        with db.reading() as connection:
            seen = catalog.find(connection, name)
            answers = batches.earlier_answers(connection, seen, [push]) if seen else {}
        if receipt := batches.repeated(push, answers):
            return receipt
        schema, key = (seen.schema, catalog.key_of(seen)) if seen else ("{}", [])
        # Reading and encoding take the time, so they happen before the dataset is locked.
        table = _read(push, dict(catalog.columns_of(schema)), push.options.key or key)
        encoded = pieces.to_pieces(table.frame)
        with db.writing() as connection:
            # A dataset deleted meanwhile is made anew only on the next turn, along with its runs.
            if seen:
                record = catalog.find(connection, name, lock=True)
            else:
                record = catalog.lock_or_create(db, connection, name)
            if record and (record.schema, catalog.key_of(record)) == (schema, key):
                answers = batches.earlier_answers(connection, record, [push])
                earlier = batches.repeated(push, answers)
                return earlier or _declare_and_commit(db, connection, record, push, table, encoded)


def _read(push: Push, columns: dict[str, StoredColumn], key: list[str]) -> Table:
    ids = [name for name, role in push.options.roles.items() if role == "id"]
    table = read_bytes(push.body, "The push", push.options, push.format, columns, [*key, *ids])
    if table.frame.is_empty():
        raise InvalidInput("The push has no runs; send a header and one row for each run.")
    for name in push.options.key:
        if name not in table.frame.columns:
            raise UnknownColumn(name, table.frame.columns)
    return table


def _declare_and_commit(
    db: Database,
    connection: sa.Connection,
    record: catalog.Record,
    push: Push,
    table: Table,
    encoded: list[pieces.Piece],
) -> Receipt:
    """The key comes first, as it sorts out the runs. Roles come last, as they name new columns."""
    options = push.options
    if options.key and options.key != catalog.key_of(record):
        corrections.apply_declaration(db, connection, record, Declaration(key=options.key))
        record = catalog.get(connection, record.name)
    receipt = _commit(db, connection, record, push, table, encoded)
    if options.roles or options.units:
        declaration = Declaration(roles={**options.roles}, units={**options.units})
        record = catalog.get(connection, record.name)
        corrections.apply_declaration(db, connection, record, declaration)
    return receipt


def _commit(
    db: Database,
    connection: sa.Connection,
    record: catalog.Record,
    push: Push,
    table: Table,
    encoded: list[pieces.Piece],
) -> Receipt:
    state, frame, replace = catalog.snapshot_of(record), table.frame, push.options.replace
    added = [name for name in frame.columns if name not in state.columns]
    if added and not record.allow_new_columns:
        raise InvalidInput(
            f"The dataset allows no new columns. {UnknownColumn(added[0], state.columns)}"
        )
    columns = _columns_after(state.columns, table, push.options, first=not record.rows)
    changes = catalog.with_columns(record, columns)
    replaced = 0
    if state.key:
        stored = loading.runs_of(db, connection, state)
        found = keys.sort_out(frame, stored, columns, replace)
        changes |= marks.mark(connection, record, found.replaced, True, push.by)
        if found.new.height < frame.height:
            encoded = pieces.to_pieces(found.new)
        frame, replaced = found.new, len(found.replaced)
    elif replace:
        raise InvalidInput("Runs are replaced by their key, so declare a key column first (--key).")
    receipt = Receipt(
        batch=record.batches + 1,
        rows_added=frame.height,
        rows=record.rows - record.withdrawn + frame.height - replaced,
        columns_added=added if record.rows else frame.columns,
        rows_unchanged=table.frame.height - frame.height,
        rows_replaced=replaced,
        notes=remarks(table.rows_left_out, table.columns_left_out, table.notes),
    )
    pieces.insert(connection, record.id, changes["layout"], record.rows, encoded)
    changes |= batches.insert(connection, record, [(push, receipt)])
    catalog.update(connection, record, **changes)
    return receipt


def _columns_after(
    before: dict[str, StoredColumn], table: Table, options: PushOptions, first: bool
) -> dict[str, StoredColumn]:
    pushed = {}
    for name in table.frame.columns:
        old = before.get(name, StoredColumn())
        unit = options.units.get(name) or table.units.get(name)
        if unit and old.unit and unit != old.unit:
            raise InvalidInput(
                f"Column {name!r} is in {old.unit} in the dataset and in {unit} in the push; "
                "convert it, or correct the dataset's unit."
            )
        pushed[name] = StoredColumn(
            form=table.forms.get(name, Form()),
            type=old.type or options.types.get(name),
            role=old.role,
            unit=old.unit or unit,
        )
    # Columns that were declared before any run came take the first push's order.
    return pushed | before | pushed if first else before | pushed
