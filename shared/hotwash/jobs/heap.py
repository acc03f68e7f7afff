"""Gives back the memory that large requests and results leave in a long-lived process."""

import ctypes
import gc
import platform

import psutil

from hotwash.store.database import Database

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
_WORTH_A_COLLECTION_BYTES = 20_000_000


class Heap:
    """Make it before threads start."""

    def __init__(self, db: Database) -> None:
        if _GLIBC:
            # A thread's own heap would hold on to as much as 64 MB.
            _GLIBC.mallopt(_M_ARENA_MAX, 1)
        self._db, self._process = db, psutil.Process()
        self._collected_at = self.resident_bytes()

    def resident_bytes(self) -> int:
        return self._process.memory_info().rss

    def tidy(self) -> None:
        if abs(self.resident_bytes() - self._collected_at) > _WORTH_A_COLLECTION_BYTES:
            # An idle connection keeps a copy of the last values that each statement was given.
            self._db.close()
            gc.collect()
            self._collected_at = self.resident_bytes()
        if _GLIBC:
            _GLIBC.malloc_trim(0)
