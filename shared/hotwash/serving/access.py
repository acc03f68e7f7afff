"""Which roles a route admits."""

from typing import Any

from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from hotwash.errors import Forbidden, listed
from hotwash.schemas.tokens import AccessRole, Caller


class Allow(HTTPBearer):
    """Admits admins and the given roles. The service's gate has already identified the caller."""

    def __init__(self, *roles: AccessRole) -> None:
        super().__init__(scheme_name="token")
        self.roles = roles

    async def __call__(self, request: HTTPConnection) -> Any:
        caller: Caller = request.state.caller
        if not caller.may_act_as(*self.roles):
            allowed = listed([*self.roles, "admin"])
            raise Forbidden(f"This is open to {allowed} tokens, and yours is {caller.role!r}.")
        return caller
