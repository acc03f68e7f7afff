"""Returns the jobs of dead and frozen workers to their queues. Any number of sweepers may run."""

import logging

from hotwash.jobs.broker import Broker
from hotwash.store import leases
from hotwash.store.database import Database

log = logging.getLogger(__name__)


def sweep(db: Database, broker: Broker) -> None:
    for job_id, queue in leases.expire(db):
        log.warning("The lease ran out.", extra={"job": job_id})
        broker.publish(job_id, queue)
