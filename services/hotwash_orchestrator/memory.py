"""How long the orchestrator keeps what it has read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from hotwash.jobs.heap import Heap
from hotwash.jobs.periodic import repeating
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash_orchestrator.campaigns.cache import Desks

_KEPT_S = 1800.0
_TABLES_KEPT_WHEN_LARGE_S = 15.0
_LARGE_BYTES = 400_000_000


@contextmanager
def tidying(db: Database, desks: Desks) -> Iterator[None]:
    heap = Heap(db)

    def tidy() -> None:
        is_large = heap.resident_bytes() > _LARGE_BYTES
        desks.release_unused(_KEPT_S)
        datasets.release_unused(db, _TABLES_KEPT_WHEN_LARGE_S if is_large else _KEPT_S)
        heap.tidy()

    # What is loaded by now lasts, so no collection need look at it again.
    gc.freeze()
    # At the usual rate, collections take most of the time of a large report or answer.
    gc.set_threshold(50_000)
    try:
        with repeating(tidy, every_s=3.0):
            yield
    finally:
        gc.unfreeze()
