"""Accepting a job: check it, commit its row, and only then wake a worker."""

from pkgutil import resolve_name

from hotwash.errors import Conflict, InvalidInput
from hotwash.jobs.broker import Broker
from hotwash.jobs.inputs import load_input, pin_input
from hotwash.schemas.base import validated
from hotwash.schemas.jobs import NewJob
from hotwash.schemas.registry import analysis_of
from hotwash.store import jobs, queues
from hotwash.store.database import Database
from hotwash.tables.selection import select


def submit(db: Database, broker: Broker, new: NewJob, by: str, key: str | None = None) -> str:
    """The job's id. With a `key` that was used before, the id of the job that it made."""
    analysis = analysis_of(new.kind)
    params = validated(analysis.params_schema, new.params)
    request = {"kind": new.kind, "dataset": new.dataset, "params": params.model_dump(mode="json")}
    if key and (earlier := jobs.with_key(db, by, key)):
        if any(earlier._mapping[name] != value for name, value in request.items()):
            raise Conflict(f"The Idempotency-Key {key!r} was used for another job; use a new one.")
        return earlier.id

    # With no worker at all the job waits, since the one that starts may have a GPU.
    if getattr(params, "device", None) == "cuda" and queues.devices(db, analysis.queue) == {"cpu"}:
        raise InvalidInput("No worker has a GPU; set the device to auto or cpu.")
    job_input = pin_input(db, new.dataset, params)
    selection = select(*load_input(db, job_input, params)[:2])
    if analysis.check:
        resolve_name(analysis.check)(selection, params)
    job_id = jobs.add(
        db,
        **request,
        queue=analysis.queue,
        model=job_input.model_name(params),
        campaign_id=job_input.campaign_id,
        input=job_input.model_dump(mode="json"),
        submitted_by=by,
        idempotency_key=key or None,
    )
    if job_id is None:
        # The same request, sent twice at once, got there first.
        return submit(db, broker, new, by, key)
    broker.publish(job_id, analysis.queue)
    return job_id
