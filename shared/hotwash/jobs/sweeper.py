"""Returns the jobs of dead and frozen workers to their queues. Any number of sweepers may run."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from hotwash.errors import Unavailable
from hotwash.jobs.broker import Broker
from hotwash.store import leases
from hotwash.store.database import Database

log = logging.getLogger(__name__)


def sweep(db: Database, broker: Broker) -> None:
    for job_id, queue in leases.expire(db):
        log.warning("The lease ran out.", extra={"job": job_id})
        broker.publish(job_id, queue)


def sweeping(db: Database, broker: Broker) -> AbstractContextManager[None]:
    return repeating(lambda: sweep(db, broker), every_s=1.0)


@contextmanager
def repeating(chore: Callable[[], None], every_s: float) -> Iterator[None]:
    """Do a chore in the background for the length of the block, whatever errors it meets."""
    done = threading.Event()

    def loop() -> None:
        while not done.is_set():
            try:
                chore()
            except Unavailable as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A background chore failed.")
            done.wait(every_s)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(timeout=2)
