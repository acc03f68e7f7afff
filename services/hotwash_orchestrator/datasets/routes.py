"""The routes under /v1/datasets."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response

from hotwash.errors import Forbidden, InvalidInput
from hotwash.schemas.base import Name
from hotwash.schemas.columns import Description
from hotwash.schemas.datasets import (
    Batch,
    Change,
    Changed,
    ColumnName,
    Dataset,
    DatasetSummary,
    Declaration,
    Receipt,
)
from hotwash.store import datasets
from hotwash.store.datasets import batches, catalog, corrections
from hotwash.store.datasets.batches import Push
from hotwash.store.datasets.loading import describe_dataset
from hotwash.tables.description import describe
from hotwash.tables.reading import read_bytes
from hotwash.tables.where import matches
from hotwash_orchestrator.datasets.media import (
    TABLE_RESPONSES,
    table_request,
    table_response,
    upload_settings,
)
from hotwash_orchestrator.dependencies import Analyst, Db, IdempotencyKey, Pusher

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


@router.post("/{name}/runs", status_code=201, openapi_extra=table_request())
async def push_runs(
    name: Name, request: Request, caller: Pusher, idempotency_key: IdempotencyKey = None
) -> Receipt:
    """Add runs, all or none. The first push that succeeds creates the dataset."""
    format, options = upload_settings(request)
    if options.declares and not caller.may_act_as("analyst"):
        raise Forbidden(
            "Declaring a key, roles or units is open to 'analyst' and 'admin' tokens, and yours "
            f"is {caller.role!r}; have them declared once, and push without."
        )
    push = Push(await request.body(), caller.name, format, options, idempotency_key)
    return await request.app.state.intake.add(name, push)


@router.post("/preview", openapi_extra=table_request(without=("key", "roles", "units")))
async def preview(request: Request, _: Pusher) -> Description:
    """Say how a file would be read, and store nothing."""
    format, options = upload_settings(request)
    if options.declares:
        raise InvalidInput("A preview declares nothing; leave out the key, roles and units.")
    body = await request.body()
    return await anyio.to_thread.run_sync(
        lambda: describe(read_bytes(body, "The upload", options, format)),
        limiter=request.app.state.intake.readers,
    )


@router.get("")
def list_datasets(db: Db, _: Analyst) -> list[DatasetSummary]:
    return datasets.list_datasets(db)


@router.get("/{name}")
def get_dataset(name: Name, db: Db, _: Analyst) -> Dataset:
    return describe_dataset(db, name)


@router.put("/{name}")
def declare_columns(name: Name, declaration: Declaration, db: Db, _: Analyst) -> Dataset:
    """Declare or correct types, roles, units and the key, before or after runs are pushed."""
    corrections.declare(db, name, declaration)
    return describe_dataset(db, name)


@router.delete("/{name}", status_code=204)
def delete_dataset(name: Name, db: Db, _: Analyst) -> None:
    """Delete a dataset that no campaign or unfinished job uses."""
    catalog.delete(db, name)


@router.get("/{name}/runs", response_class=Response, responses=TABLE_RESPONSES)
def get_runs(
    name: Name,
    request: Request,
    db: Db,
    _: Analyst,
    where: Annotated[str | None, Query(max_length=2000)] = None,
    row_column: ColumnName | None = None,
) -> Response:
    """The runs in use, in order. `row_column` names a first column to hold each one's `row`."""
    table = datasets.load(db, datasets.snapshot(db, name))
    frame = table.frame
    if row_column is not None and table.positions is not None:
        if row_column in frame.columns:
            raise InvalidInput(f"The dataset has a column {row_column!r}; choose another name.")
        frame = table.positions.to_frame(row_column).hstack(frame)
    return table_response(frame.filter(matches(frame, where)) if where else frame, request, name)


@router.get("/{name}/batches")
def list_batches(
    name: Name,
    db: Db,
    _: Analyst,
    before: Annotated[int | None, Query(ge=1)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Batch]:
    """The pushes, newest first."""
    return batches.list_batches(db, name, before, limit)


@router.post("/{name}/batches/{batch}/{change}")
def change_batch(name: Name, batch: int, change: Change, db: Db, caller: Analyst) -> Changed:
    """Withdraw or restore every run of one push."""
    return corrections.change_batch(db, name, batch, change, caller.name)


@router.post("/{name}/runs/{row}/{change}")
def change_run(name: Name, row: int, change: Change, db: Db, caller: Analyst) -> Changed:
    """Withdraw or restore one run."""
    return corrections.change_run(db, name, row, change, caller.name)
