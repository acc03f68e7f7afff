"""The operators' live page."""

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from hotwash.errors import Unavailable
from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.operations import duration
from hotwash.schemas.jobs import Queues
from hotwash.store import jobs
from hotwash_orchestrator.console.cells import Rich, badge, link
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.console.scorer import Scorer
from hotwash_orchestrator.dependencies import Db, JobBroker, Watcher
from hotwash_orchestrator.jobs.queues import queue_report

router = APIRouter(prefix="/operations", include_in_schema=False)

_SHOWN = 20


@router.get("")
def operations(request: Request, db: Db, broker: JobBroker, _: Watcher) -> Response:
    status = queue_report(db, broker)
    return page(
        request,
        "operations.html",
        status=status,
        workers=_worker_grid(status),
        unfinished=[
            *jobs.list_jobs(db, _SHOWN, state="running"),
            *jobs.list_jobs(db, _SHOWN, state="queued"),
        ],
        failed=jobs.list_jobs(db, 5, state="failed"),
    )


@router.get("/scorer")
def scorer_traffic(request: Request, scorer: Scorer, _: Watcher) -> Response:
    try:
        return page(request, "traffic.html", traffic=scorer.traffic(), problem=None)
    except Unavailable as error:
        return page(request, "traffic.html", problem=error)


def _worker_grid(status: Queues) -> Grid:
    rows: list[list[Cell]] = [
        [
            worker.name,
            queue.name,
            badge("alive" if worker.alive else "silent"),
            f"{duration(worker.seen_s_ago)} ago",
            worker.device,
            f"{len(worker.jobs)} of {worker.slots}",
            Rich(
                " ".join(worker.jobs),
                "{1}",
                Markup(" ").join(link(job, f"/jobs/{job}") for job in worker.jobs) or "idle",
            ),
        ]
        for queue in status.queues
        for worker in queue.workers
    ]
    columns = ["Worker", "Queue", "State", "Last heartbeat", "Device", "Slots in use", "Jobs"]
    return Grid("Workers", columns, rows)
