from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hotwash.errors import Conflict
from hotwash.schemas.settings import Settings
from hotwash.serving.startup import wait_for_database
from hotwash.store import tokens
from hotwash.store.database import Database
from hotwash.store.migrate import REVISIONS, migrate, revision_of
from hotwash.store.tables import metadata


def test_migrations_build_exactly_the_declared_tables(db):
    with db.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert revision_of(connection) == REVISIONS[-1]


def test_services_that_start_together_migrate_once(database_url):
    settings = Settings(database_url=database_url, token="first")
    with ProcessPoolExecutor(3, get_context("spawn")) as services:
        list(services.map(wait_for_database, [settings] * 3))
    assert [token.name for token in tokens.list_tokens(Database(database_url))] == ["admin"]


def test_a_database_from_a_newer_release_is_refused_by_name(db):
    with db.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="revision 9999, from a newer release"):
        migrate(db)
