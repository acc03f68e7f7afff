"""A backup is a SQLite file with the same tables, whichever database it came from."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from hotwash.atomic_write import atomic_write
from hotwash.errors import Conflict, InvalidInput
from hotwash.store.database import Database, sqlite_url
from hotwash.store.migrate import REVISIONS, migrate, revision_of
from hotwash.store.tables import metadata, sessions, tokens, workers

_LASTING = [table for table in metadata.sorted_tables if table not in (sessions, workers)]
_BYTES_A_BATCH = 8_000_000


def back_up(db: Database, path: Path) -> None:
    """Write the database as it stood at one moment. The file appears only when it is whole."""
    with (
        atomic_write(path, private=True) as temporary,
        closing(Database(sqlite_url(temporary))) as copy,
    ):
        migrate(copy)
        with db.reading(one_moment=True) as source, copy.writing() as target:
            _require_this_release(source)
            for table in _LASTING:
                _copy(source, copy, target, table)


def restore(path: Path, db: Database) -> None:
    """Load a backup into a database that holds nothing but tokens, all or nothing."""
    migrate(db)
    with tempfile.TemporaryDirectory() as folder:
        # An older backup is migrated, so this works on a copy.
        copy = shutil.copyfile(path, Path(folder) / "backup.db")
        with closing(Database(sqlite_url(copy))) as backup:
            _require_backup(backup, path)
            migrate(backup)
            with backup.reading() as source, db.writing() as target:
                _require_empty(target)
                for table in _LASTING:
                    _copy(source, db, target, table)
                    if not db.is_sqlite:
                        _advance_sequence(target, table)


def _copy(source: sa.Connection, db: Database, target: sa.Connection, table: sa.Table) -> None:
    # JSON goes across as text, into columns with no type. Parsing it would take most of the time.
    columns = [c.cast(sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c]
    names = table.c.keys()
    insert = db.insert(sa.table(table.name, *map(sa.column, names)))
    if table is tokens:
        # Where two tokens have one name, the one that is in use in the target stays.
        insert = insert.on_conflict_do_nothing()
    has_files = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    query = sa.select(*columns).order_by(*table.primary_key)
    batch, size = [], 0
    for row in source.execute(query.execution_options(yield_per=16 if has_files else 1000)):
        batch.append(dict(zip(names, row, strict=True)))
        size += 200 + sum(len(value) for value in row if isinstance(value, bytes | str))
        if size > _BYTES_A_BATCH:
            target.execute(insert, batch)
            batch, size = [], 0
    if batch:
        target.execute(insert, batch)


def _advance_sequence(connection: sa.Connection, table: sa.Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))


def _require_this_release(source: sa.Connection) -> None:
    if (found := revision_of(source)) != REVISIONS[-1]:
        raise Conflict(
            f"The database is at revision {found}, and this release at {REVISIONS[-1]}; back it up "
            "with the release that runs it."
        )


def _require_backup(backup: Database, path: Path) -> None:
    try:
        with backup.reading() as connection:
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            sound &= revision_of(connection) is not None
    except sa.exc.DatabaseError:
        sound = False
    if not sound:
        raise InvalidInput(f"{str(path)!r} is damaged, or is not a Hotwash backup.")


def _require_empty(connection: sa.Connection) -> None:
    for table in _LASTING:
        if table is not tokens and connection.scalar(sa.select(sa.exists(table.select()))):
            raise Conflict(
                f"The database already holds {table.name}; restore into a new folder or database, "
                "so that nothing is overwritten."
            )
