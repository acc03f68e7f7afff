"""Tokens, and the console sessions that they open. Only hashes are stored."""

import hashlib
import re
import secrets

import sqlalchemy as sa

from hotwash.errors import Conflict, InvalidInput, NotFound
from hotwash.schemas.tokens import AccessRole, Caller, IssuedToken, NewToken, Token
from hotwash.store.database import Database, Now
from hotwash.store.tables import sessions, tokens

CODE_LIFE_S = 3600
SESSION_LIFE_S = 12 * 3600
FIRST_ADMIN = "admin"

VALID = sa.and_(
    tokens.c.revoked_at.is_(None),
    sa.or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > Now()),
)
# No name that a user gives can start like this.
_INTERNAL = "(internal) "
_IS_INTERNAL = tokens.c.name.startswith(_INTERNAL)
_PUBLIC_COLUMNS = [tokens.c[name] for name in Token.model_fields]


def new_secret() -> str:
    return f"hw_{secrets.token_urlsafe(32)}"


def hash_secret(secret: str) -> str:
    """Secrets are long and random, so a fast hash protects them."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Database, new: NewToken) -> IssuedToken:
    secret = new_secret()
    expiry = None if new.expires_in_days is None else Now() + new.expires_in_days * 86400
    values = {"name": new.name, "role": new.role, "created_at": Now(), "expires_at": expiry}
    insert = db.insert(tokens).values(hash=hash_secret(secret), **values).on_conflict_do_nothing()
    with db.writing() as connection:
        row = connection.execute(insert.returning(*_PUBLIC_COLUMNS)).mappings().first()
    if row is None:
        raise Conflict(f"There is already a token named {new.name!r}; revoke it or rename this.")
    return IssuedToken(**row, token=secret)


def issue_internal(db: Database, role: AccessRole, life_s: float) -> str:
    """A token for one service to call another. It is never listed, and goes once it has expired."""
    secret, name = new_secret(), _INTERNAL + secrets.token_hex(8)
    values = {"name": name, "role": role, "created_at": Now(), "expires_at": Now() + life_s}
    with db.writing() as connection:
        connection.execute(tokens.delete().where(_IS_INTERNAL, ~VALID))
        connection.execute(tokens.insert().values(hash=hash_secret(secret), **values))
    return secret


def set_first_admin(db: Database, secret: str) -> None:
    """Make a server's token the one named `admin`. One that was revoked stays revoked."""
    if not re.fullmatch(r"[!-~]+", secret):
        raise InvalidInput("HOTWASH_TOKEN must be plain ASCII, without spaces.")
    digest = hash_secret(secret)
    with db.writing() as connection:
        if connection.scalar(sa.select(tokens.c.name).where(tokens.c.hash == digest)):
            return
        connection.execute(_revocation(FIRST_ADMIN).where(tokens.c.hash != digest))
        values = {"hash": digest, "name": FIRST_ADMIN, "role": "admin", "created_at": Now()}
        connection.execute(db.insert(tokens).values(values).on_conflict_do_nothing())


def list_tokens(db: Database) -> list[Token]:
    with db.reading() as connection:
        query = sa.select(*_PUBLIC_COLUMNS).where(~_IS_INTERNAL).order_by(tokens.c.created_at)
        rows = connection.execute(query)
        return [Token(**row) for row in rows.mappings()]


def revoke(db: Database, name: str) -> None:
    admins = sa.select(tokens.c.name).where(VALID, tokens.c.role == "admin").with_for_update()
    with db.writing() as connection:
        if connection.scalars(admins).all() == [name]:
            raise Conflict(f"{name!r} is the last admin token; issue another before revoking it.")
        if not connection.execute(_revocation(name)).rowcount:
            raise NotFound(f"There is no token named {name!r} to revoke.")


def holder(db: Database, secret: str) -> Caller | None:
    return _caller(db, tokens.c.hash == hash_secret(secret))


def session_holder(db: Database, session: str) -> Caller | None:
    live = sa.and_(sessions.c.opened, sessions.c.expires_at > Now())
    token = sa.select(sessions.c.token_hash).where(sessions.c.hash == hash_secret(session), live)
    return _caller(db, tokens.c.hash == token.scalar_subquery())


def new_sign_in_code(db: Database, name: str) -> str:
    with db.writing() as connection:
        token = connection.scalar(sa.select(tokens.c.hash).where(tokens.c.name == name, VALID))
        if token is None:
            raise NotFound(f"There is no valid token named {name!r}.")
        return _add_session(connection, token, opened=False, life_s=CODE_LIFE_S)


def open_session(db: Database, code_or_token: str) -> str | None:
    """A new session's secret. A sign-in code is used up by this."""
    digest = hash_secret(code_or_token)
    unused = sa.and_(sessions.c.hash == digest, ~sessions.c.opened)
    with db.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at <= Now()))
        coded = connection.scalar(sessions.delete().where(unused).returning(sessions.c.token_hash))
        valid = sa.select(tokens.c.hash).where(tokens.c.hash == (coded or digest), VALID)
        token = connection.scalar(valid)
        return token and _add_session(connection, token, opened=True, life_s=SESSION_LIFE_S)


def close_session(db: Database, session: str) -> None:
    with db.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.hash == hash_secret(session)))


def _revocation(name: str) -> sa.Update:
    unrevoked = sa.and_(tokens.c.name == name, tokens.c.revoked_at.is_(None))
    return tokens.update().where(unrevoked).values(revoked_at=Now())


def _caller(db: Database, condition: sa.ColumnElement[bool]) -> Caller | None:
    with db.reading() as connection:
        query = sa.select(tokens.c.name, tokens.c.role).where(condition, VALID)
        row = connection.execute(query).mappings().first()
    return None if row is None else Caller(**row)


def _add_session(connection: sa.Connection, token_hash: str, opened: bool, life_s: int) -> str:
    secret = secrets.token_urlsafe(32)
    values = {"token_hash": token_hash, "opened": opened, "expires_at": Now() + life_s}
    connection.execute(sessions.insert().values(hash=hash_secret(secret), **values))
    return secret
