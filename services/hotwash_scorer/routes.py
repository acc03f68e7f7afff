"""Scores, what each model takes, and the scorer's own state."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from hotwash.errors import Unavailable
from hotwash.schemas.scoring import ScoreRequest, Scores, ServedModel
from hotwash_scorer.bodies import read_body, row_pieces
from hotwash_scorer.dependencies import OPERATORS, SCORERS, documented_body
from hotwash_scorer.metrics import exposition
from hotwash_scorer.scoring import answer, score_in_turns

router = APIRouter()

Pinned = Annotated[int | None, Query(ge=1, lt=2**31, description="By default, the live version.")]
Explain = Annotated[bool, Query(description="Add each field's contribution, or the rule's text.")]


@router.post(
    "/v1/models/{name}/score",
    tags=["scores"],
    dependencies=SCORERS,
    response_model=Scores,
    openapi_extra=documented_body(ScoreRequest),
)
async def score(
    name: str, request: Request, version: Pinned = None, explain: Explain = False
) -> Response:
    """Score each row. One that can't be scored gets an `error`, and the others are unaffected."""
    pieces = row_pieces(await read_body(request))
    served = await request.state.catalog.find(name, version)
    results = score_in_turns(served, pieces, request.state.thread, explain)
    return Response(await answer(served, results), media_type="application/json")


@router.get("/v1/models", tags=["scores"], dependencies=SCORERS)
async def live_models(request: Request) -> list[ServedModel]:
    """The live version of every model."""
    return [served.describe() for _, served in sorted(request.state.catalog.live.items())]


@router.get("/v1/models/{name}", tags=["scores"], dependencies=SCORERS)
async def describe_model(name: str, request: Request, version: Pinned = None) -> ServedModel:
    """The fields, words and ranges that a model takes."""
    return (await request.state.catalog.find(name, version)).describe()


@router.get("/healthz", tags=["health"])
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", tags=["health"])
async def ready(request: Request) -> dict[str, str]:
    """Ready once the live models are loaded. It stays ready while the database is down."""
    catalog = request.state.catalog
    if not catalog.is_ready:
        raise Unavailable(catalog.fault or "The scorer is loading its models.")
    return {"status": "ok"}


@router.get(
    "/metrics",
    tags=["health"],
    dependencies=OPERATORS,
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
async def metrics(request: Request) -> Response:
    """Traffic and drift, summed over this scorer's workers, in Prometheus's format."""
    catalog = request.state.catalog
    live = {name: served.version for name, served in catalog.live.items()}
    stored = catalog.listing.digests()
    page = await asyncio.to_thread(
        exposition, request.state.counters, live, stored, catalog.fault is None
    )
    return Response(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)
