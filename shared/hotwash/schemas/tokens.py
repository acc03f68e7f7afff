"""Who may call the suite."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from hotwash.schemas.base import Name, Schema

AccessRole = Literal["admin", "analyst", "expert", "operator", "testbed", "client"]


class NewToken(Schema):
    name: Name
    """Who holds the token. Labels and jobs are recorded under this name."""
    role: AccessRole
    expires_in_days: float | None = Field(None, gt=0, le=36500)


class Token(Schema):
    name: str
    role: AccessRole
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str
    """The secret. Only its hash is stored, so it is shown this once."""


class Caller(Schema):
    """The holder of a valid token."""

    name: str
    role: AccessRole

    def may_act_as(self, *roles: AccessRole) -> bool:
        return self.role == "admin" or self.role in roles


class SignInLink(Schema):
    path: str
    """A console path that signs the token's holder in, once."""
    expires_in_s: int
