"""The queues, as an operator needs to see them."""

from hotwash.jobs.broker import Broker
from hotwash.schemas.jobs import Queues
from hotwash.schemas.registry import WORKERS
from hotwash.store.database import Database
from hotwash.store.queues import queue_statuses


def queue_report(db: Database, broker: Broker) -> Queues:
    queues, broker_up = queue_statuses(db), broker.is_up()
    problems = [
        f"The {queue.name} queue has no worker, so its jobs wait; start a {WORKERS[queue.name]}."
        for queue in queues
        if not any(worker.alive for worker in queue.workers)
    ]
    if not broker_up:
        problems.append("The broker is down. Jobs are still accepted, and start a little later.")
    return Queues(queues=queues, broker_up=broker_up, problems=problems)
