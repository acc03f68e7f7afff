"""Gives back the memory that large requests leave behind."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from hotwash.jobs.chores import repeating
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash_orchestrator.campaigns.desks import Desks

_TABLES_KEPT_S = 10.0
_DESKS_KEPT_S = 1800.0
_WORTH_A_COLLECTION_BYTES = 20_000_000
# Only glibc has this, and only glibc keeps freed memory until it is asked.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)


@contextmanager
def tidying(db: Database, desks: Desks) -> Iterator[None]:
    process = psutil.Process()
    collected_at = process.memory_info().rss

    def tidy() -> None:
        nonlocal collected_at
        desks.release_unused(_DESKS_KEPT_S)
        datasets.release_unused(db, _TABLES_KEPT_S)
        _trim(0)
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
