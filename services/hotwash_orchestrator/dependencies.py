"""What routes ask for: the database, the broker, and a caller who has the right role."""

from typing import Annotated, Any

from fastapi import Depends, Header, Request
from fastapi.security import HTTPBearer

from hotwash.errors import Forbidden, listed
from hotwash.jobs.broker import Broker
from hotwash.schemas.tokens import AccessRole, Caller
from hotwash.store.database import Database


class Allow(HTTPBearer):
    """Admits admins and the given roles. `Gate` has already identified the caller."""

    def __init__(self, *roles: AccessRole) -> None:
        super().__init__(scheme_name="token")
        self.roles = roles

    async def __call__(self, request: Request) -> Any:
        caller: Caller = request.state.caller
        if not caller.may_act_as(*self.roles):
            allowed = listed([*self.roles, "admin"])
            raise Forbidden(f"This is open to {allowed} tokens, and yours is {caller.role!r}.")
        return caller


async def _database(request: Request) -> Database:
    return request.app.state.db


async def _broker(request: Request) -> Broker:
    return request.app.state.broker


Db = Annotated[Database, Depends(_database)]
JobBroker = Annotated[Broker, Depends(_broker)]
IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)]

Admin = Annotated[Caller, Depends(Allow())]
Analyst = Annotated[Caller, Depends(Allow("analyst"))]
Pusher = Annotated[Caller, Depends(Allow("testbed", "analyst"))]
Expert = Annotated[Caller, Depends(Allow("expert", "analyst"))]
Watcher = Annotated[Caller, Depends(Allow("operator", "analyst"))]
Anyone = Annotated[Caller, Depends(Allow("analyst", "expert", "operator", "testbed", "client"))]
