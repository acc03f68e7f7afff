"""Brings a database up to this release's tables."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from hotwash.errors import Conflict
from hotwash.store.database import Database

_LOCK = 0x686F7477


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(db: Database) -> None:
    """Apply what is missing. Services that start together take turns, so each step runs once."""
    with db.writing() as connection:
        if not db.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        config = alembic_config(connection)
        current = MigrationContext.configure(connection).get_current_revision()
        known = [step.revision for step in ScriptDirectory.from_config(config).walk_revisions()]
        if current is not None and current not in known:
            raise Conflict(
                f"The database is at revision {current}, from a newer release of Hotwash; this "
                f"release knows up to {known[0]}, so upgrade it."
            )
        command.upgrade(config, "head")
