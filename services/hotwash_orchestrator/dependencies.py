"""What routes ask for: the database, the broker, and a caller who has the right role."""

from typing import Annotated

from fastapi import Depends, Header, Request

from hotwash.jobs.broker import Broker
from hotwash.schemas.tokens import Caller
from hotwash.serving.access import Allow
from hotwash.store.database import Database


async def _database(request: Request) -> Database:
    return request.app.state.db


async def _broker(request: Request) -> Broker:
    return request.app.state.broker


async def _body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]
"""The body, whatever its type. Name the caller first, so that a stranger's is never read."""
Db = Annotated[Database, Depends(_database)]
JobBroker = Annotated[Broker, Depends(_broker)]
IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)]

Admin = Annotated[Caller, Depends(Allow())]
Analyst = Annotated[Caller, Depends(Allow("analyst"))]
Pusher = Annotated[Caller, Depends(Allow("testbed", "analyst"))]
Expert = Annotated[Caller, Depends(Allow("expert", "analyst"))]
Watcher = Annotated[Caller, Depends(Allow("operator", "analyst"))]
Anyone = Annotated[Caller, Depends(Allow("analyst", "expert", "operator", "testbed", "client"))]
