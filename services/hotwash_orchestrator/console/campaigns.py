"""Campaigns: the list, how one stands, its record, and the page on which experts label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from hotwash.analyses.labeling.view import share_blocks
from hotwash.errors import Conflict
from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.campaigns import campaign_blocks, second_look_grid
from hotwash.schemas.base import Name
from hotwash.schemas.campaigns import Answer, Finish, NewAudit, NewCampaign, Rules
from hotwash.schemas.fields import fields_of
from hotwash.store import campaigns
from hotwash_orchestrator.campaigns import answering, results, service
from hotwash_orchestrator.campaigns.routes import Cache
from hotwash_orchestrator.campaigns.status import status
from hotwash_orchestrator.console.cells import actions, button, link, moment
from hotwash_orchestrator.console.forms import column_choices, sections
from hotwash_orchestrator.console.rendering import Offset, page
from hotwash_orchestrator.dependencies import Analyst, Db, Expert

router = APIRouter(include_in_schema=False)

_PAGE = 100
_FIRST_FIELDS = ("name", "labels", "replay_column", "criteria", "target_accuracy", "budget")


@router.get("/campaigns")
def campaign_list(request: Request, db: Db, _: Expert) -> Response:
    return page(request, "campaigns.html", campaigns=campaigns.list_campaigns(db))


@router.get("/datasets/{name}/campaign")
def campaign_form(name: Name, request: Request, db: Db, _: Analyst) -> Response:
    columns, form = column_choices(db, name), sections(NewCampaign, _FIRST_FIELDS)
    return page(request, "campaign_form.html", dataset=name, columns=columns, sections=form)


@router.get("/campaigns/{name}")
def campaign_page(name: str, request: Request, db: Db, _: Expert) -> Response:
    """It needs no run in memory, so it opens at once. The campaign's standing follows it."""
    with campaigns.reading(db, name) as record:
        summary, settings = record.summary(), record.settings
    return page(
        request,
        "campaign.html",
        campaign=summary,
        rules=settings.model_dump(),
        columns=column_choices(db, summary.dataset),
        schemas={form.__name__: fields_of(form).values() for form in (Rules, NewAudit, Finish)},
    )


@router.get("/campaigns/{name}/standing")
def standing(name: str, request: Request, cache: Cache, expert: Expert) -> Response:
    campaign = status(cache.open(name), expert)
    # The page shows the first block's facts as tiles.
    return page(request, "standing.html", campaign=campaign, blocks=campaign_blocks(campaign)[1:])


@router.get("/campaigns/{name}/second-look")
def second_look(name: str, request: Request, cache: Cache, _: Analyst) -> Response:
    looks = service.second_look(cache.open(name))
    plain, path = second_look_grid(looks), f"POST /v1/campaigns/{name}/second-look"
    rows = [
        [
            link(f"Run {look.row}", f"/campaigns/{name}/runs/{look.row}?ruling=true"),
            *cells[1:],
            actions(not look.asked_again and button("Ask again", path, {"rows": [look.row]})),
        ]
        for look, cells in zip(looks, plain.rows, strict=True)
    ]
    table = replace(plain, columns=[*plain.columns, ""], rows=rows)
    return page(request, "second_look.html", table=table)


@router.get("/campaigns/{name}/result")
def result(name: str, request: Request, db: Db, _: Analyst) -> Response:
    with campaigns.reading(db, name) as record:
        job, dataset = record.result(), record.settings.dataset
    if job is None:
        raise Conflict(f"Campaign {name!r} has no result yet; finish it first.")
    columns, by = column_choices(db, dataset), fields_of(Finish)["by"]
    return page(request, "result.html", name=name, job=job, columns=columns, by=by)


@router.get("/campaigns/{name}/shares")
def shares(
    name: str,
    request: Request,
    db: Db,
    _: Analyst,
    by: Annotated[list[str] | None, Query(max_length=5)] = None,
) -> Response:
    return page(request, "shares.html", blocks=share_blocks(results.shares(db, name, by or [])))


@router.get("/campaigns/{name}/answers")
def answers(name: str, request: Request, db: Db, expert: Expert, offset: Offset = 0) -> Response:
    # The newer pages are read too, since they say which of this page's answers were undone.
    found = answering.history(db, name, expert, offset + _PAGE + 1, 0)
    table = _answer_grid(name, found[offset:][:_PAGE], {entry.undoes for entry in found})
    more = len(found) > offset + _PAGE
    return page(
        request, "answers.html", name=name, table=table, offset=offset, size=_PAGE, more=more
    )


@router.get("/campaigns/{name}/label")
def label(name: str, request: Request, db: Db, _: Expert) -> Response:
    with campaigns.reading(db, name) as record:
        return page(request, "label.html", campaign=record.summary(), row=None, ruling=False)


@router.get("/campaigns/{name}/runs/{row}")
def one_run(
    name: str,
    row: Annotated[int, Path(ge=0, lt=2**31)],
    request: Request,
    db: Db,
    _: Expert,
    ruling: bool = False,
) -> Response:
    """The labeling page for one run, to correct an answer or to give a ruling."""
    with campaigns.reading(db, name) as record:
        return page(request, "label.html", campaign=record.summary(), row=row, ruling=ruling)


def _answer_grid(name: str, entries: Sequence[Answer], undone: set[int | None]) -> Grid:
    path = f"POST /v1/campaigns/{name}/undo"
    rows: list[list[Cell]] = []
    for entry in entries:
        stands = entry.kind not in ("undo", "again") and entry.number not in undone
        said = {
            "label": str(entry.label),
            "ruling": f"{entry.label} (ruling)",
            "unsure": "unsure",
            "undo": f"undid entry {entry.undoes}",
            "again": "asked another expert",
        }[entry.kind]
        rows.append(
            [
                entry.number,
                link(f"Run {entry.row}", f"/campaigns/{name}/runs/{entry.row}" * stands),
                said + ", undone" * (entry.number in undone),
                entry.note,
                entry.expert,
                entry.seconds and round(entry.seconds, 1),
                moment(entry.at),
                actions(stands and button("Undo", path, {"answer": entry.number})),
            ]
        )
    return Grid("Answers", ["Entry", "Run", "Answer", "Note", "By", "Seconds", "When", ""], rows)
