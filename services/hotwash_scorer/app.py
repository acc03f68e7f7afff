"""Wires the scorer together."""

import asyncio
import gc
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic.json_schema import models_json_schema
from threadpoolctl import threadpool_limits

from hotwash.errors import HotwashError, Unavailable
from hotwash.jit import start_runtime
from hotwash.schemas.inference import InferenceRequest
from hotwash.schemas.scoring import ScoreRequest
from hotwash.schemas.settings import Settings
from hotwash.serving.http import ERROR_RESPONSES, handle_errors, listen
from hotwash.serving.logs import configure_logs
from hotwash.serving.startup import prepare_database
from hotwash.store.database import Database
from hotwash_scorer import inference, routes
from hotwash_scorer.catalog import Catalog
from hotwash_scorer.counters import Counters
from hotwash_scorer.gate import Gate
from hotwash_scorer.metrics import Traffic

_COUNTERS = "HOTWASH_SCORER_COUNTERS"
"""How `serve` tells its workers where to share their counts."""


class _Scorer(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the bodies that routes read for themselves."""
        document = super().openapi()
        _, bodies = models_json_schema(
            [(ScoreRequest, "validation"), (InferenceRequest, "validation")],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"] |= bodies["$defs"]
        return document


def create_app(settings: Settings | None = None, shared: Path | None = None) -> FastAPI:
    """The scorer's app, by default with the environment's `settings`.

    `shared` is the folder in which several workers keep their metrics.
    """
    counters = Counters(shared)
    catalog = Catalog(settings or Settings.from_environment(), counters)
    traffic = Traffic(counters)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        following = asyncio.create_task(catalog.follow())
        with ThreadPoolExecutor(1, "kernels") as thread:
            yield {"catalog": catalog, "counters": counters, "traffic": traffic, "thread": thread}
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    # The interactive pages at /docs load their scripts from outside, so they are off.
    app = _Scorer(
        title="Hotwash scorer",
        version=version("hotwash"),
        docs_url=None,
        redoc_url=None,
        responses=ERROR_RESPONSES,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, catalog=catalog, traffic=traffic)
    handle_errors(app)

    @app.exception_handler(HotwashError)
    async def hotwash_error(request: Request, error: HotwashError) -> Response:
        return inference.error_answer(request.scope["path"], error)

    app.include_router(routes.router)
    app.include_router(inference.router)
    return app


def create_worker() -> FastAPI:
    """The app, in a process that is tuned for short waits and uses one core."""
    configure_logs("scorer")
    threadpool_limits(1)
    # A background thread may keep the event loop waiting for this long. The usual is 5 ms.
    sys.setswitchinterval(0.0002)
    shared = os.environ.get(_COUNTERS)
    app = create_app(shared=Path(shared) if shared else None)
    # Numba otherwise sets itself up when the first model arrives, while requests are waiting.
    start_runtime()
    # A full collection would otherwise walk every library's objects, for tens of milliseconds.
    gc.freeze()
    return app


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    """Answer on `host` and `port` until stopped, in so many `workers` with these `settings`."""
    # A database from a newer release stops the start. One that is down does not.
    with closing(Database(settings.required("database_url"))) as db, suppress(Unavailable):
        prepare_database(db, settings)
    for pool in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    with ExitStack() as stack:
        if workers > 1:
            folder = tempfile.TemporaryDirectory(prefix="hotwash-scorer-")
            os.environ[_COUNTERS] = stack.enter_context(folder)
        listen(
            f"{__name__}:create_worker",
            settings,
            host,
            port,
            workers=workers,
            http="hotwash_scorer.fast_route:FastRoute",
            proxy_headers=False,
            # On a busy machine a worker can take longer than the usual 5 s just to start.
            timeout_worker_healthcheck=60,
        )
