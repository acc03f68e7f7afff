"""The first page, and the admin's page of tokens."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from hotwash.schemas.fields import fields_of
from hotwash.schemas.tokens import NewToken
from hotwash.store import campaigns, datasets, jobs, models, tokens
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.dependencies import Admin, Anyone, Db

router = APIRouter(include_in_schema=False)

_HOMES = {"expert": "/campaigns", "operator": "/operations"}
_LATEST_JOBS = 8


@router.get("/")
def overview(request: Request, db: Db, caller: Anyone) -> Response:
    if caller.role in _HOMES:
        return RedirectResponse(_HOMES[caller.role], 303)
    if not caller.may_act_as("analyst"):
        return page(request, "for_programs.html")
    return page(
        request,
        "overview.html",
        datasets=datasets.list_datasets(db),
        campaigns=campaigns.list_campaigns(db, None),
        jobs=jobs.list_jobs(db, _LATEST_JOBS),
        models=models.list_models(db),
        tokens=tokens.list_tokens(db) if caller.may_act_as() else None,
    )


@router.get("/admin")
def admin(request: Request, db: Db, _: Admin) -> Response:
    return page(request, "admin.html", tokens=tokens.list_tokens(db), fields=fields_of(NewToken))
