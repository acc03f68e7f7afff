"""Jobs as their submitters and operators see them. Workers use `hotwash.store.leases`."""

import json
import secrets
import time
from datetime import UTC, datetime
from itertools import product
from typing import Any, get_args

import sqlalchemy as sa

from hotwash.errors import Conflict, NotFound
from hotwash.schemas.jobs import UNFINISHED, Job, JobState, JobSummary
from hotwash.schemas.registry import ANALYSES
from hotwash.store.database import Database, Now
from hotwash.store.staleness import are_stale, counters
from hotwash.store.tables import job_log, job_results, jobs, model_versions

_SUMMARY = [jobs.c[name] for name in JobSummary.model_fields]
_MADE_A_MODEL = sa.exists().where(model_versions.c.job_id == jobs.c.id)
_CAMPAIGN_RESULT = sa.and_(
    jobs.c.campaign_id.is_not(None), jobs.c.kind == "label", jobs.c.state == "succeeded"
)
_DELETABLE = sa.and_(jobs.c.state.not_in(UNFINISHED), ~_MADE_A_MODEL, ~_CAMPAIGN_RESULT)
_DELETED_AT_A_TIME = 1000
_AGE = sa.select(Now() - jobs.c.submitted_at).where(
    jobs.c.id == sa.bindparam("job"), jobs.c.finished_at.is_(None)
)


def add(db: Database, **values: Any) -> str | None:
    """Queue a job and return its id, or None if its idempotency key has been used."""
    insert = db.insert(jobs).values(
        id=secrets.token_hex(6), state="queued", submitted_at=Now(), **values
    )
    with db.writing() as connection:
        return connection.scalar(insert.on_conflict_do_nothing().returning(jobs.c.id))


def with_key(db: Database, submitted_by: str, key: str) -> sa.Row[Any] | None:
    query = jobs.select().filter_by(submitted_by=submitted_by, idempotency_key=key)
    with db.reading() as connection:
        return connection.execute(query).first()


def get(db: Database, job_id: str, with_report: bool = True) -> Job:
    query = sa.select(*_SUMMARY, jobs.c.params, *counters(jobs.c.input["snapshot"]))
    lines = sa.select(job_log.c.at, job_log.c.line).filter_by(job_id=job_id).order_by(job_log.c.id)
    with db.reading() as connection:
        job = _one(connection, query, job_id)
        log = connection.execute(lines).all()
    succeeded = job.state == "succeeded"
    report = report_json(db, job_id) if succeeded and with_report else None
    return Job(
        **{name: job._mapping[name] for name in (*JobSummary.model_fields, "params")},
        report=None if report is None else json.loads(report),
        stale=succeeded and are_stale(db, [job])[0],
        log=[f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} {line}" for at, line in log],
    )


def report_json(db: Database, job_id: str) -> str | None:
    with db.reading() as connection:
        return connection.scalar(sa.select(job_results.c.report).filter_by(job_id=job_id))


def unfinished_for(db: Database, job_id: str) -> float | None:
    """The seconds since the job was submitted, or None unless it is queued or running."""
    with db.reading() as connection:
        return connection.scalar(_AGE, {"job": job_id})


def list_jobs(db: Database, limit: int, offset: int = 0, **equal: str | None) -> list[JobSummary]:
    """The newest jobs first, among those whose columns have the given values."""
    query = sa.select(*_SUMMARY).filter_by(**{k: v for k, v in equal.items() if v is not None})
    query = query.order_by(jobs.c.submitted_at.desc()).limit(limit).offset(offset)
    with db.reading() as connection:
        return [JobSummary(**row) for row in connection.execute(query).mappings()]


def counts(db: Database) -> dict[tuple[str, ...], int]:
    """How many jobs there are of each kind and state."""
    query = sa.select(jobs.c.kind, jobs.c.state, sa.func.count()).group_by("kind", "state")
    with db.reading() as connection:
        found = {(kind, state): count for kind, state, count in connection.execute(query)}
    return dict.fromkeys(product(ANALYSES, get_args(JobState)), 0) | found


def result_table(db: Database, job_id: str) -> bytes:
    """The Parquet table that a job wrote."""
    query = sa.select(jobs.c.kind, jobs.c.state, job_results.c.parquet).outerjoin(job_results)
    with db.reading() as connection:
        job = _one(connection, query, job_id)
    if job.parquet is None:
        raise NotFound(f"Job {job_id} ({job.kind}, {job.state}) has written no table.")
    return job.parquet


def cancel(db: Database, job_id: str, by: str) -> None:
    """End a job now. Its worker finds the lease gone, and stops the process."""
    with db.writing() as connection:
        state = _locked_state(connection, job_id)
        if state in UNFINISHED:
            values = {"state": "cancelled", "lease": None, "finished_at": Now()}
            connection.execute(jobs.update().filter_by(id=job_id).values(values))
            add_to_log(connection, job_id, f"Cancelled by {by}.")
        elif state != "cancelled":
            raise Conflict(f"Job {job_id} has already {state}, so it can't be cancelled.")


def retry(db: Database, job_id: str, by: str) -> None:
    fresh = {"crashes": 0, "lost_workers": 0, "progress": 0.0, "step": "", "state": "queued"}
    with db.writing() as connection:
        state = _locked_state(connection, job_id)
        if state not in ("failed", "cancelled"):
            raise Conflict(f"Only a failed or cancelled job can be retried; {job_id} is {state}.")
        update = jobs.update().filter_by(id=job_id)
        connection.execute(update.values(error=None, finished_at=None, worker=None, **fresh))
        add_to_log(connection, job_id, f"Queued again by {by}.")


def delete(db: Database, job_id: str) -> None:
    with db.writing() as connection:
        if (state := _locked_state(connection, job_id)) in UNFINISHED:
            raise Conflict(f"Job {job_id} is {state}; cancel it before deleting it.")
        if not connection.execute(jobs.delete().where(_DELETABLE, jobs.c.id == job_id)).rowcount:
            raise Conflict(
                f"Job {job_id} holds a stored model's report or a campaign's result; delete that "
                "model or campaign first."
            )


def delete_older_than(db: Database, days: float) -> int:
    """Delete old ended jobs, except those that a stored model or a campaign rests on."""
    old = sa.select(jobs.c.id).where(_DELETABLE, jobs.c.finished_at <= Now() - days * 86400)
    with db.reading() as connection:
        ids = connection.scalars(old).all()
    deleted = 0
    for start in range(0, len(ids), _DELETED_AT_A_TIME):
        # SQLite has one writer. The pause lets workers in to renew their leases.
        time.sleep(0.1 if start else 0)
        some = jobs.c.id.in_(ids[start : start + _DELETED_AT_A_TIME])
        with db.writing() as connection:
            deleted += connection.execute(jobs.delete().where(some, _DELETABLE)).rowcount
    return deleted


def add_to_log(connection: sa.Connection, job_id: str, *lines: str) -> None:
    for line in lines:
        connection.execute(job_log.insert().values(job_id=job_id, at=Now(), line=line))


def _locked_state(connection: sa.Connection, job_id: str) -> JobState:
    return _one(connection, sa.select(jobs.c.state).with_for_update(), job_id).state


def _one(connection: sa.Connection, query: sa.Select[Any], job_id: str) -> sa.Row[Any]:
    row = connection.execute(query.where(jobs.c.id == job_id)).first()
    if row is None:
        raise NotFound(f"There is no job {job_id!r}.")
    return row
