"""What the scorer reads: the valid tokens, the stored versions, their files and which are live."""

import time
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from hotwash.errors import NotFound
from hotwash.schemas.base import Schema
from hotwash.schemas.tokens import Caller
from hotwash.store.database import Database, Now
from hotwash.store.tables import model_versions as versions
from hotwash.store.tables import models, tokens
from hotwash.store.tokens import VALID


class Grant(Caller):
    expires_at: float | None
    """On this host's clock, so that a token runs out even while the database is down."""


class ListedModel(Schema):
    live: int
    earlier: list[int] = Field(default_factory=list)
    """The versions that were live before, the latest last."""
    digests: dict[int, str]
    """The SHA-256 of each version's file."""


class Listing(Schema):
    grants: dict[str, Grant]
    """By the token's hash."""
    models: dict[str, ListedModel]

    def digests(self) -> set[str]:
        return {digest for model in self.models.values() for digest in model.digests.values()}


def _census(table: sa.Table) -> sa.Select[int]:
    """A number that changes when a row comes or goes."""
    return sa.select(sa.func.sum(sa.cast(table.c.created_at * 1000, sa.BigInteger)))


_STAMP = sa.select(
    _census(tokens).where(VALID).scalar_subquery(),
    _census(versions).scalar_subquery(),
    sa.select(
        sa.func.aggregate_strings(models.c.name + " " + sa.cast(models.c.live, sa.Text), " ")
    ).scalar_subquery(),
)


def read_stamp(db: Database) -> tuple[object, ...]:
    """One short row that changes whenever the listing does, so that polling costs little."""
    with db.reading() as connection:
        return tuple(connection.execute(_STAMP).one())


def read_listing(db: Database) -> Listing:
    life = (tokens.c.expires_at - Now()).label("life")
    holders = sa.select(tokens.c.hash, tokens.c.name, tokens.c.role, life).where(VALID)
    stored = sa.select(
        models.c.name, models.c.live, models.c.earlier, versions.c.version, versions.c.sha256
    )
    listing = Listing(grants={}, models={})
    with db.reading() as connection:
        for row in connection.execute(holders):
            expiry = None if row.life is None else time.time() + row.life
            listing.grants[row.hash] = Grant(name=row.name, role=row.role, expires_at=expiry)
        for name, live, earlier, version, digest in connection.execute(stored.join(versions)):
            model = listing.models.setdefault(
                name, ListedModel(live=live, earlier=earlier, digests={})
            )
            model.digests[version] = digest
    return listing


def read_file(db: Database, name: str, version: int) -> bytes:
    with db.reading() as connection:
        return stored_version(connection, name, version, versions.c.file).file


def stored_version(
    connection: sa.Connection, name: str, version: int, *columns: sa.ColumnElement[Any]
) -> sa.Row[Any]:
    wanted = sa.and_(versions.c.name == name, versions.c.version == version)
    row = connection.execute(sa.select(*columns).where(wanted)).first()
    if row is None:
        raise NotFound(f"There is no version {version} of a model {name!r}.")
    return row
