"""A worker's hold on a job. Every write names the lease, so one that has lapsed changes nothing."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hotwash.store.database import Database, Now
from hotwash.store.jobs import add_to_log
from hotwash.store.models import NewVersion, add_version
from hotwash.store.tables import job_results, jobs, workers

LEASE_S = 10.0
MOST_CRASHES = 3
MOST_LOST_WORKERS = 10
ALIVE = workers.c.seen_at > Now() - LEASE_S


@dataclass(frozen=True)
class Claim:
    id: str
    lease: str
    kind: str
    attempts: int
    params: dict[str, Any]
    input: dict[str, Any]
    submitted_by: str


@dataclass(frozen=True)
class Outcome:
    """What a job's process produced."""

    summary: str
    report: str
    parquet: bytes | None
    model: NewVersion | None


def claim(
    db: Database, queue: str, worker: str, job_id: str | None = None, device: str = "cpu"
) -> Claim | None:
    """Take the given job if it is still queued or, with none given, the oldest in the queue."""
    waiting = sa.select(jobs.c.id).filter_by(state="queued", queue=queue)
    if job_id is not None:
        waiting = waiting.filter_by(id=job_id)
    if device == "cpu":
        # A job that needs a GPU is left to a worker that has one. With none, it fails and says so.
        wanted = jobs.c.params["device"].as_string()
        has_gpu = sa.exists().where(ALIVE, workers.c.queue == queue, workers.c.device != "cpu")
        waiting = waiting.where(wanted.is_distinct_from("cuda") | ~has_gpu)
    first = waiting.order_by(jobs.c.submitted_at).limit(1).with_for_update(skip_locked=True)
    take = (
        jobs.update()
        .where(jobs.c.id == first.scalar_subquery(), jobs.c.state == "queued")
        .values(state="running", worker=worker, attempts=jobs.c.attempts + 1, started_at=Now())
        .values(lease=secrets.token_hex(8), lease_ends_at=Now() + LEASE_S)
        .returning(*(jobs.c[name] for name in Claim.__dataclass_fields__))
    )
    with db.writing() as connection:
        row = connection.execute(take).mappings().first()
        if row is None:
            return None
        add_to_log(connection, row["id"], f"Attempt {row['attempts']} started on {worker}.")
    return Claim(**row)


def renew(db: Database, held: Claim, progress: float, step: str, lines: Sequence[str]) -> bool:
    """Extend the lease and record progress. False means that the job is no longer this worker's."""
    with db.writing() as connection:
        values = {"lease_ends_at": Now() + LEASE_S, "progress": progress, "step": step}
        return _write(connection, held.id, held.lease, values, lines) is not None


def succeed(db: Database, held: Claim, outcome: Outcome) -> bool:
    """Commit the report, the table and the model together, if the lease still holds."""
    with db.writing() as connection:
        values = _ended("succeeded") | {"progress": 1.0, "summary": outcome.summary}
        job = _write(connection, held.id, held.lease, values, ["Succeeded."])
        if job is None:
            return False
        result = {"job_id": held.id, "report": outcome.report, "parquet": outcome.parquet}
        connection.execute(job_results.insert().values(result))
        if job.model and outcome.model:
            version = add_version(
                db,
                connection,
                job.model,
                outcome.model,
                job_id=held.id,
                created_by=held.submitted_by,
                summary=outcome.summary,
                snapshot=held.input["snapshot"],
            )
            connection.execute(jobs.update().filter_by(id=held.id).values(model_version=version))
        return True


def fail(db: Database, held: Claim, error: str, detail: str | None = None) -> None:
    """End a job whose error would only come again."""
    with db.writing() as connection:
        values = _ended("failed") | {"error": error}
        _write(connection, held.id, held.lease, values, [detail or error])


def release(db: Database, held: Claim, why: str) -> None:
    """Put a job back in its queue, with nothing counted against it."""
    with db.writing() as connection:
        _write(connection, held.id, held.lease, _QUEUED | {"attempts": jobs.c.attempts - 1}, [why])


def record_crash(db: Database, held: Claim, how: str) -> None:
    with db.writing() as connection:
        fault = f"The job's process {how}"
        _count_against(connection, held.id, held.lease, jobs.c.crashes, MOST_CRASHES, fault)


def expire(db: Database) -> list[tuple[str, str]]:
    """Take back the jobs whose lease ran out, and return each one's id and queue."""
    lapsed = sa.select(jobs.c.id, jobs.c.queue, jobs.c.lease, jobs.c.worker).where(
        jobs.c.state == "running", jobs.c.lease_ends_at < Now()
    )
    # Reading first keeps an idle suite from taking SQLite's write lock every second.
    with db.reading() as connection:
        if connection.execute(lapsed).first() is None:
            return []
    with db.writing() as connection:
        rows = connection.execute(lapsed.with_for_update(skip_locked=True)).all()
        for job_id, _, lease, worker in rows:
            fault = f"The job's worker ({worker}) stopped answering"
            _count_against(connection, job_id, lease, jobs.c.lost_workers, MOST_LOST_WORKERS, fault)
    return [(row.id, row.queue) for row in rows]


def has_waited(db: Database, queue: str, seconds: float) -> bool:
    """Whether the queue holds a job that was submitted at least this long ago."""
    waiting = sa.select(jobs.c.id).filter_by(state="queued", queue=queue).limit(1)
    with db.reading() as connection:
        return connection.scalar(waiting.where(jobs.c.submitted_at < Now() - seconds)) is not None


_QUEUED: dict[str, Any] = {
    "state": "queued",
    "lease": None,
    "worker": None,
    "progress": 0.0,
    "step": "",
}


def _ended(state: str) -> dict[str, Any]:
    return {"state": state, "lease": None, "step": "", "finished_at": Now()}


def _count_against(
    connection: sa.Connection, job_id: str, lease: str, count: sa.Column[int], most: int, fault: str
) -> None:
    job = _write(connection, job_id, lease, {count.name: count + 1}, [f"{fault}."])
    if job is not None:
        failed = _ended("failed") | {"error": f"{fault}, for the last of {most} tries."}
        _write(connection, job_id, lease, failed if job._mapping[count] >= most else _QUEUED)


def _write(
    connection: sa.Connection,
    job_id: str,
    lease: str,
    values: dict[str, Any],
    lines: Sequence[str] = (),
) -> sa.Row[Any] | None:
    update = jobs.update().filter_by(id=job_id, lease=lease).values(values)
    counts = (jobs.c.model, jobs.c.crashes, jobs.c.lost_workers)
    job = connection.execute(update.returning(*counts)).first()
    if job is not None:
        add_to_log(connection, job_id, *lines)
    return job
