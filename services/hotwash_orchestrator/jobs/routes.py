import asyncio
import time
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from hotwash.jobs.submit import submit
from hotwash.schemas.jobs import Job, JobState, JobSummary, NewJob, Queues
from hotwash.store import jobs
from hotwash.store.database import Database
from hotwash_orchestrator.datasets.media import TABLE_RESPONSES, table_response
from hotwash_orchestrator.dependencies import Analyst, Db, IdempotencyKey, JobBroker, Watcher
from hotwash_orchestrator.jobs.queues import queue_report

router = APIRouter(prefix="/v1", tags=["jobs"])


@router.post("/jobs", status_code=202)
def submit_job(
    new: NewJob, db: Db, broker: JobBroker, analyst: Analyst, key: IdempotencyKey = None
) -> Job:
    """Queue an analysis of a dataset as it stands now. Its parameters are checked first."""
    return jobs.get(db, submit(db, broker, new, analyst.name, key))


@router.get("/jobs")
def list_jobs(
    db: Db,
    _: Watcher,
    state: JobState | None = None,
    kind: str | None = None,
    dataset: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> list[JobSummary]:
    """The newest jobs first."""
    return jobs.list_jobs(db, limit, offset, state=state, kind=kind, dataset=dataset)


@router.delete("/jobs")
def delete_old_jobs(
    older_than_days: Annotated[float, Query(ge=0, le=36500)], db: Db, _: Watcher
) -> dict[str, int]:
    """Delete old ended jobs, except those that hold a stored model's report."""
    return {"deleted": jobs.delete_older_than(db, older_than_days)}


@router.get("/jobs/{job_id}", response_model=Job)
async def get_job(
    job_id: str, db: Db, _: Watcher, wait_s: Annotated[float, Query(ge=0, le=4)] = 0
) -> Response:
    """With `wait_s`, the answer comes as soon as the job has ended, or else after that long."""
    deadline = time.monotonic() + wait_s
    while (left := deadline - time.monotonic()) > 0:
        if (age := await run_in_threadpool(jobs.unfinished_for, db, job_id)) is None:
            break
        # Each look takes a little CPU from the job, so a long one is looked at less often.
        await asyncio.sleep(min(0.02 + age / 100, 0.2, left))
    return Response(await run_in_threadpool(_job_json, db, job_id), media_type="application/json")


@router.get("/jobs/{job_id}/table", responses=TABLE_RESPONSES)
def get_job_table(job_id: str, request: Request, db: Db, _: Analyst) -> Response:
    """The table that a job wrote, as CSV or Parquet, by `Accept`."""
    return table_response(pl.read_parquet(jobs.result_table(db, job_id)), request, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, db: Db, watcher: Watcher) -> Job:
    jobs.cancel(db, job_id, watcher.name)
    return jobs.get(db, job_id)


@router.post("/jobs/{job_id}/retry")
def retry_job(job_id: str, db: Db, broker: JobBroker, watcher: Watcher) -> Job:
    """Queue a failed or cancelled job again, on the same input."""
    jobs.retry(db, job_id, watcher.name)
    job = jobs.get(db, job_id)
    broker.publish(job.id, job.queue)
    return job


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(job_id: str, db: Db, _: Watcher) -> None:
    jobs.delete(db, job_id)


@router.get("/queues")
def get_queues(db: Db, broker: JobBroker, _: Watcher) -> Queues:
    """Each queue's depth and workers, and anything that an operator should act on."""
    return queue_report(db, broker)


def _job_json(db: Database, job_id: str) -> str:
    """A report can be tens of megabytes, so its stored text goes out without being parsed."""
    job = jobs.get(db, job_id, with_report=False)
    report = jobs.report_json(db, job_id) if job.state == "succeeded" else None
    return f'{job.model_dump_json(exclude={"report"})[:-1]},"report":{report or "null"}}}'
