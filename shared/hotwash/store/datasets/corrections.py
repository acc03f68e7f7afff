"""Changes to runs that are already stored: declarations, withdrawals and restorations."""

import numpy as np
import sqlalchemy as sa

from hotwash.errors import Conflict, InvalidInput, NotFound, UnknownColumn, counted
from hotwash.schemas.datasets import Change, Changed, Declaration, Snapshot, StoredColumn
from hotwash.store.database import Database
from hotwash.store.datasets import catalog, keys, loading, marks
from hotwash.store.tables import dataset_batches
from hotwash.tables.inference import declared_form
from hotwash.tables.roles import expand


def declare(db: Database, name: str, declaration: Declaration) -> None:
    """Declare or correct a dataset's columns, creating it if no run has come yet."""
    with db.writing() as connection:
        apply_declaration(db, connection, catalog.lock_or_create(db, connection, name), declaration)


def apply_declaration(
    db: Database, connection: sa.Connection, record: catalog.Record, declaration: Declaration
) -> None:
    """Declare within the caller's transaction, which has locked the dataset's `record`."""
    state = catalog.snapshot_of(record)
    key = declaration.key if "key" in declaration.model_fields_set else state.key
    columns = _declared_columns(state, declaration)
    if types := {column: wanted for column, wanted in declaration.types.items() if wanted}:
        stored = loading.runs_of(db, connection, state).frame
        for column, wanted in types.items():
            values = stored.get_column(column, default=None)
            columns[column].form = declared_form(values, columns[column].form, wanted)
    changes = catalog.with_columns(record, columns) | catalog.with_key(key)
    if declaration.allow_new_columns is not None:
        changes["allow_new_columns"] = declaration.allow_new_columns
    catalog.update(connection, record, **changes)
    if key != state.key or changes["layout"] != state.layout:
        _check_runs(connection, record.name)


def _declared_columns(state: Snapshot, declaration: Declaration) -> dict[str, StoredColumn]:
    columns = {name: column.model_copy() for name, column in state.columns.items()}
    for name, wanted in declaration.types.items():
        columns.setdefault(name, StoredColumn()).type = wanted
    if not state.rows:
        for name in (*declaration.roles, *declaration.units, *declaration.key):
            if name not in columns and "*" in name:
                raise InvalidInput(f"There are no columns yet for {name!r} to match; push first.")
            columns.setdefault(name, StoredColumn())
    for name in (*declaration.units, *declaration.key):
        if name not in columns:
            raise UnknownColumn(name, columns)
    # An exact name overrides a wildcard, whichever comes first.
    for pattern, role in sorted(declaration.roles.items(), key=lambda item: item[0] in columns):
        for name in expand([pattern], columns):
            columns[name].role = role
    for name, unit in declaration.units.items():
        columns[name].unit = unit or None
    return columns


def change_batch(db: Database, name: str, batch: int, change: Change, by: str) -> Changed:
    with db.writing() as connection:
        record = catalog.get(connection, name, lock=True)
        if not 1 <= batch <= record.batches:
            raise NotFound(f"There is no batch {batch}; the dataset has had {record.batches:,}.")
        query = sa.select(dataset_batches).filter_by(dataset_id=record.id, batch=batch)
        found = connection.execute(query).one()
        return _change(connection, record, found.first_row, found.rows_added, change, by)


def change_run(db: Database, name: str, row: int, change: Change, by: str) -> Changed:
    with db.writing() as connection:
        record = catalog.get(connection, name, lock=True)
        if not 0 <= row < record.rows:
            raise NotFound(
                f"The dataset has {counted(record.rows, 'row')}, from 0, and no row {row}."
            )
        return _change(connection, record, row, 1, change, by)


def _change(
    connection: sa.Connection, record: catalog.Record, start: int, count: int, to: Change, by: str
) -> Changed:
    withdraw = to == "withdraw"
    live = marks.live_rows(connection, catalog.snapshot_of(record))
    rows = start + np.flatnonzero(live[start : start + count] == withdraw)
    changes = marks.mark(connection, record, rows, withdraw, by)
    catalog.update(connection, record, **changes)
    if changes and not withdraw:
        try:
            _check_runs(connection, record.name)
        except InvalidInput as error:
            raise Conflict(f"These runs no longer fit the dataset. {error}") from None
    return Changed(
        rows_changed=len(rows), rows=record.rows - changes.get("withdrawn", record.withdrawn)
    )


def _check_runs(connection: sa.Connection, name: str) -> None:
    """Fail the transaction unless every run in use has the declared types and its own key."""
    state = catalog.snapshot_of(catalog.get(connection, name))
    frame = loading.read_runs(connection, state).frame
    if state.key:
        keys.check_unique(frame, state.key)
