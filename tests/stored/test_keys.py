"""Revision 0001 holds a key as one bare name, in a dataset's row and in its jobs' inputs."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from hotwash.errors import Conflict
from hotwash.jobs.inputs import JobInput
from hotwash.store import backup, datasets, migrate
from hotwash.store.database import Database, sqlite_url
from hotwash.store.datasets.batches import Push
from hotwash.store.datasets.pushing import add_runs
from hotwash.store.tables import jobs

STORED = Path(__file__).with_name("format-1")
# Datasets that await their first run. A name may itself look like the JSON that replaces it.
DECLARED_KEYS = {"listed": '["a", "b"]', "chinese": "编号", "null": "null", "plain": None}


@pytest.fixture
def old_backup(tmp_path):
    """The stored suite, as release 0.2.0 writes it when keys have been declared."""
    path = shutil.copyfile(STORED / "backup.db", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE datasets SET key = 'id'")
        connection.execute("UPDATE jobs SET input = json_set(input, '$.snapshot.key', 'id')")
        connection.executemany(
            "INSERT INTO datasets (name, key, schema, rows, withdrawn, batches, marks, layout, "
            "allow_new_columns, created_at) VALUES (?, ?, ?, 0, 0, 0, 0, 0, 1, 0)",
            [
                (name, key, json.dumps({key: {}} if key else {}))
                for name, key in DECLARED_KEYS.items()
            ],
        )
    return path


def upgrade_in_place(path, db):
    """Fill a database that is still at revision 0001, and then start this release on it."""
    with (
        closing(Database(sqlite_url(path))) as old,
        old.reading() as source,
        db.writing() as target,
    ):
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(migrate._FOLDER))
        command.upgrade(config, "0001")
        tables = sa.MetaData()
        tables.reflect(target, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            backup._copy(source, db, target, table)
            if not db.is_sqlite:
                backup._advance_sequence(target, table)
    migrate.migrate(db)


@pytest.mark.parametrize("load", [backup.restore, upgrade_in_place])
def test_keys_of_the_first_revision_still_identify_their_runs(old_backup, database_url, load):
    runs = json.loads((STORED / "expected.json").read_text())["suite"]["runs"]
    with closing(Database(database_url)) as db:
        load(old_backup, db)
        migrate.migrate(db)
        keys = {dataset.name: dataset.key for dataset in datasets.list_datasets(db)}
        assert keys == {"tracks": "id", **DECLARED_KEYS}

        with db.reading() as connection:
            inputs = connection.scalars(sa.select(jobs.c.input)).all()
        assert len(inputs) == 6
        for stored in inputs:
            table = datasets.load(db, JobInput.model_validate(stored).snapshot)
            assert (table.frame.write_csv(), table.roles) == (runs, {"id": "id"})

        again = add_runs(db, "tracks", Push(runs.encode(), "testbed"))
        assert (again.rows_added, again.rows_unchanged) == (0, 39)
        with pytest.raises(Conflict, match="'id' = 'T1'"):
            add_runs(db, "tracks", Push(b"id,speed\nT1,5\n", "testbed"))
