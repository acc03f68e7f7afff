"""The list of jobs, each job with its report, and the form that starts one."""

from functools import lru_cache
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from hotwash.errors import Conflict, InvalidInput, NotFound
from hotwash.reports.blocks import Grid
from hotwash.reports.html import grid_csv, standalone_page
from hotwash.reports.page import report_blocks
from hotwash.schemas.analysis import Report
from hotwash.schemas.base import Name
from hotwash.schemas.campaigns import COLUMN_PREFIX
from hotwash.schemas.jobs import UNFINISHED, JobState
from hotwash.schemas.registry import ANALYSES, analysis_of
from hotwash.schemas.responses import received
from hotwash.store import campaigns, jobs, models
from hotwash.store.database import Database
from hotwash.store.queues import queue_statuses
from hotwash_orchestrator.console.forms import column_choices, given_params, sections
from hotwash_orchestrator.console.rendering import Offset, blocks_html, page
from hotwash_orchestrator.dependencies import Analyst, Db, Watcher

router = APIRouter(include_in_schema=False)

_PAGE = 50


@router.get("/jobs")
def job_list(
    request: Request,
    db: Db,
    _: Watcher,
    state: str = "",
    kind: str = "",
    dataset: str = "",
    offset: Offset = 0,
) -> Response:
    chosen = {"state": state, "kind": kind, "dataset": dataset.strip()}
    found = jobs.list_jobs(db, _PAGE + 1, offset, **{k: v for k, v in chosen.items() if v})
    choices = {"state": get_args(JobState), "kind": ANALYSES}
    return page(
        request, "jobs.html", jobs=found, size=_PAGE, offset=offset, chosen=chosen, choices=choices
    )


@router.get("/jobs/{job_id}")
def job_page(job_id: str, request: Request, db: Db, _: Watcher) -> Response:
    job = jobs.get(db, job_id, with_report=False)
    report, unreadable = None, None
    try:
        report = _report_html(db, job.id, job.kind) if job.state == "succeeded" else None
    except Conflict as error:
        unreadable = error
    return page(
        request,
        "job.html",
        job=job,
        analysis=analysis_of(job.kind),
        unfinished=job.state in UNFINISHED,
        unserved=job.state == "queued" and not _has_worker(db, job.queue),
        scored=job.model_version and models.made_by(db, job.id),
        given=given_params(job),
        report=report,
        unreadable=unreadable,
    )


@router.get("/jobs/{job_id}/report.html")
def report_file(job_id: str, db: Db, _: Watcher) -> Response:
    job = jobs.get(db, job_id, with_report=False)
    download = {"Content-Disposition": f'attachment; filename="{job.kind}-{job.id}.html"'}
    report = _report(db, job.id, job.kind)
    return HTMLResponse(standalone_page(analysis_of(job.kind), report), headers=download)


@router.get("/jobs/{job_id}/tables/{place}")
def table_file(job_id: str, place: int, db: Db, _: Watcher) -> Response:
    """The table at this place among the report's blocks."""
    job = jobs.get(db, job_id, with_report=False)
    blocks = report_blocks(analysis_of(job.kind), _report(db, job.id, job.kind))
    block = dict(enumerate(blocks)).get(place)
    if not isinstance(block, Grid):
        raise NotFound(f"The report of job {job.id} has no table {place}.")
    return Response(grid_csv(block), media_type="text/csv")


@router.get("/datasets/{name}/analyse/{kind}")
def job_form(
    name: Name, kind: str, request: Request, db: Db, _: Analyst, like: str | None = None
) -> Response:
    """`like` is a job whose parameters fill the form."""
    analysis = analysis_of(kind)
    earlier = jobs.get(db, like, with_report=False) if like else None
    labels = [COLUMN_PREFIX + campaign.name for campaign in campaigns.list_campaigns(db, name)]
    return page(
        request,
        "job_form.html",
        dataset=name,
        analysis=analysis,
        sections=sections(analysis.params_schema),
        columns=column_choices(db, name) | dict.fromkeys(labels, "a finished campaign's labels"),
        values=earlier.params if earlier and earlier.kind == kind else {},
    )


def _has_worker(db: Database, queue: str) -> bool:
    crews = (status.workers for status in queue_statuses(db) if status.name == queue)
    return any(worker.alive for crew in crews for worker in crew)


@lru_cache(maxsize=8)
def _report_html(db: Database, job_id: str, kind: str) -> Markup:
    """A report never changes, and one of 100,000 rules takes half a second to read."""
    report = _report(db, job_id, kind)
    blocks = report_blocks(analysis_of(kind), report)
    summary = Markup('<p class="answer">{}</p>').format(report.summary)
    return summary + blocks_html(blocks, f"/jobs/{job_id}/tables/")


def _report(db: Database, job_id: str, kind: str) -> Report:
    stored = jobs.report_json(db, job_id)
    if stored is None:
        raise NotFound(f"Job {job_id} has no report, as it has not succeeded.")
    try:
        return received(analysis_of(kind).report_schema, stored.encode())
    except InvalidInput:
        raise Conflict(
            "Another version of Hotwash wrote this report; download it as JSON, or run it again."
        ) from None
