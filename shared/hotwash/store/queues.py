"""Workers' heartbeats, and the state of each queue."""

from typing import get_args

import sqlalchemy as sa

from hotwash.schemas.jobs import QueueStatus, WorkerStatus
from hotwash.schemas.registry import Queue
from hotwash.store.database import Database, Now
from hotwash.store.leases import ALIVE, LEASE_S
from hotwash.store.tables import jobs, workers

_FORGOTTEN_AFTER_S = 600


def heartbeat(db: Database, name: str, queue: str, device: str, slots: int) -> None:
    values = {"queue": queue, "device": device, "slots": slots, "seen_at": Now()}
    insert = db.insert(workers).values(name=name, **values)
    with db.writing() as connection:
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))


def sign_off(db: Database, name: str) -> None:
    """Remove a worker that stops cleanly, and any that died long ago."""
    gone = sa.or_(workers.c.name == name, workers.c.seen_at < Now() - _FORGOTTEN_AFTER_S)
    with db.writing() as connection:
        connection.execute(workers.delete().where(gone))


def devices(db: Database, queue: str) -> set[str]:
    """What the queue's live workers run on: `cpu`, or a GPU's name."""
    with db.reading() as connection:
        return set(
            connection.scalars(sa.select(workers.c.device).filter_by(queue=queue).where(ALIVE))
        )


def queue_statuses(db: Database) -> list[QueueStatus]:
    silence = (Now() - workers.c.seen_at).label("silence")
    waiting = sa.select(sa.func.count(), Now() - sa.func.min(jobs.c.submitted_at))
    statuses = []
    with db.reading() as connection:
        for queue in get_args(Queue):
            queued, wait = connection.execute(waiting.filter_by(state="queued", queue=queue)).one()
            running = connection.execute(
                sa.select(jobs.c.id, jobs.c.worker).filter_by(state="running", queue=queue)
            ).all()
            seen = sa.select(workers, silence).filter_by(queue=queue).order_by(workers.c.name)
            crew = [
                WorkerStatus(
                    name=worker.name,
                    device=worker.device,
                    slots=worker.slots,
                    seen_s_ago=worker.silence,
                    alive=worker.silence < LEASE_S,
                    jobs=[job.id for job in running if job.worker == worker.name],
                )
                for worker in connection.execute(seen.where(silence < _FORGOTTEN_AFTER_S))
            ]
            statuses.append(
                QueueStatus(
                    name=queue,
                    queued=queued,
                    running=len(running),
                    oldest_wait_s=wait,
                    workers=crew,
                )
            )
    return statuses
