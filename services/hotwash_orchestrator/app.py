"""Wires the orchestrator together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from hotwash.jobs.broker import Broker
from hotwash.jobs.periodic import repeating
from hotwash.jobs.sweeper import sweep
from hotwash.schemas.settings import Settings
from hotwash.serving.http import ERROR_RESPONSES, handle_errors, listen
from hotwash.serving.startup import wait_for_database
from hotwash.store.database import Database
from hotwash_orchestrator import backup, health, metrics
from hotwash_orchestrator.campaigns import routes as campaigns
from hotwash_orchestrator.campaigns.cache import CampaignCache
from hotwash_orchestrator.console.rendering import (
    error_page,
    mount_static_files,
    show_errors_as_pages,
)
from hotwash_orchestrator.console.routes import PAGES
from hotwash_orchestrator.console.scorer import ScorerLink
from hotwash_orchestrator.datasets import routes as datasets
from hotwash_orchestrator.datasets.intake import Intake
from hotwash_orchestrator.gate import Callers, Gate
from hotwash_orchestrator.jobs import routes as jobs
from hotwash_orchestrator.memory import evicting
from hotwash_orchestrator.models import routes as models
from hotwash_orchestrator.tokens import routes as tokens

_FEATURES = [health, metrics, backup, datasets, campaigns, jobs, models, tokens, *PAGES]


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings.from_environment()
    db = Database(settings.required("database_url"))
    broker = Broker(settings.required("broker_url"))
    cache = CampaignCache(db)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with evicting(db, cache), repeating(lambda: sweep(db, broker), every_s=1.0):
            cache.warm_up()
            yield
        await app.state.intake.finish()
        broker.close()
        db.close()

    # The interactive pages at /docs load their scripts from outside, so they are off.
    app = FastAPI(
        title="Hotwash orchestrator",
        version=version("hotwash"),
        docs_url=None,
        redoc_url=None,
        responses=ERROR_RESPONSES,
        lifespan=lifespan,
    )
    app.state.settings = settings
    app.state.db = db
    app.state.broker = broker
    app.state.intake = Intake(db)
    app.state.scorer = ScorerLink(db, settings)
    app.state.callers = Callers(db)
    app.state.campaign_cache = cache
    app.add_middleware(Gate, callers=app.state.callers, error_page=error_page)
    handle_errors(app)
    show_errors_as_pages(app)
    for feature in _FEATURES:
        app.include_router(feature.router)
    mount_static_files(app)
    return app


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    wait_for_database(settings)
    listen(f"{__name__}:create_app", settings, host, port, workers=workers)
