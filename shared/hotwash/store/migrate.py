"""Brings a database up to this release's tables."""

from pathlib import Path

import sqlalchemy as sa

from hotwash.errors import Conflict
from hotwash.store.database import Database

_LOCK = 0x686F7477
_FOLDER = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py"))
"""Oldest first. A migration's file name starts with its revision."""


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def migrate(db: Database) -> None:
    """Apply what is missing. Services that start together take turns, so each step runs once."""
    with db.writing() as connection:
        if not db.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        current = revision_of(connection)
        if current is not None and current not in REVISIONS:
            raise Conflict(
                f"The database is at revision {current}, from a newer release of Hotwash; this "
                f"release knows up to {REVISIONS[-1]}, so upgrade it."
            )
        if current != REVISIONS[-1]:
            _upgrade(connection)


def _upgrade(connection: sa.Connection) -> None:
    # Most starts have nothing to apply, and are spared Alembic's time and memory.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
