"""Transactions on SQLite or PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from hotwash.errors import InvalidInput, Unavailable

_POSTGRESQL_OPTIONS = {
    "connect_timeout": 3,
    # Without these, a cut link leaves a query waiting for many minutes.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class Database:
    """Opens no connection until a transaction needs one."""

    def __init__(self, url: str, stall_limit_s: float = 120) -> None:
        """PostgreSQL frees the locks of a frozen or cut-off caller after `stall_limit_s`."""
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            parsed = sa.URL.create("unknown")
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = sa.create_engine(
                parsed, connect_args={"timeout": 30}, hide_parameters=True, max_overflow=60
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        elif parsed.get_backend_name() in ("postgresql", "postgres"):
            self.engine = sa.create_engine(
                parsed.set(drivername="postgresql+psycopg"),
                connect_args=_POSTGRESQL_OPTIONS,
                hide_parameters=True,
                pool_pre_ping=True,
            )
            sa.event.listen(self.engine, "connect", partial(_configure_postgresql, stall_limit_s))
        else:
            raise InvalidInput("The database URL must start with sqlite:/// or postgresql://.")
        # SQLite's own wait for its one writer sleeps in long steps; a lock hands over at once.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    @contextmanager
    def reading(self, one_moment: bool = False) -> Iterator[sa.Connection]:
        """With `one_moment`, no query sees what is committed after the first."""
        with _plain_errors(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            elif one_moment:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends. Never nest one in another.

        SQLite runs these one at a time. On PostgreSQL, lock what you read with `with_for_update`.
        """
        with self._writer, _plain_errors(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert(self, table: sa.TableClause) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return import_module(f"sqlalchemy.dialects.{self.engine.name}").insert(table)

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(sa.select(1))

    def close(self) -> None:
        """Close the idle connections. A later transaction opens a new one."""
        self.engine.dispose()


def sqlite_url(path: Path) -> str:
    return sa.URL.create("sqlite", database=str(path)).render_as_string()


class Now(FunctionElement[float]):
    """The database's clock, in Unix seconds, so that hosts need not agree on the time."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now)
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def _configure_sqlite(connection: Any, _: object) -> None:
    # The driver would otherwise open transactions itself, and never with IMMEDIATE.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(stall_limit_s: float, connection: Any, _: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = {int(stall_limit_s * 1000)}")
    connection.commit()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DataError, UnicodeEncodeError) as error:
        raise InvalidInput(
            "A value can't be stored: it holds a NUL or broken character, or is out of range."
        ) from error
    except sa.exc.TimeoutError as error:
        raise Unavailable("The database is too busy to be used now.") from error
    except sa.exc.DBAPIError as error:
        if not (isinstance(error, sa.exc.OperationalError) or error.connection_invalidated):
            raise
        reason = str(error.orig).splitlines()[0].rstrip(".")
        raise Unavailable(f"The database can't be used now: {reason}.") from error
