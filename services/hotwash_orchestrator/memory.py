"""Gives back the memory that large requests leave behind."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from hotwash.jobs.chores import repeating, trim_heap
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash_orchestrator.campaigns.desks import Desks

_KEPT_S = 1800.0
_TABLES_KEPT_WHEN_LARGE_S = 15.0
_LARGE_BYTES = 400_000_000
_WORTH_A_COLLECTION_BYTES = 20_000_000


@contextmanager
def tidying(db: Database, desks: Desks) -> Iterator[None]:
    process = psutil.Process()
    collected_at = process.memory_info().rss

    def tidy() -> None:
        nonlocal collected_at
        is_large = process.memory_info().rss > _LARGE_BYTES
        desks.release_unused(_KEPT_S)
        datasets.release_unused(db, _TABLES_KEPT_WHEN_LARGE_S if is_large else _KEPT_S)
        trim_heap()
        if abs(process.memory_info().rss - collected_at) > _WORTH_A_COLLECTION_BYTES:
            gc.collect()
            collected_at = process.memory_info().rss

    # What is loaded by now lasts, so no collection need look at it again.
    gc.freeze()
    # At the usual rate, collections take most of the time of a large report or answer.
    gc.set_threshold(50_000)
    try:
        with repeating(tidy, every_s=3.0):
            yield
    finally:
        gc.unfreeze()
