"""The runs that this process last loaded of each dataset."""

import threading
import time
from contextlib import AbstractContextManager
from weakref import WeakKeyDictionary, WeakValueDictionary

from hotwash.store.database import Database
from hotwash.store.datasets.runs import Runs

_MOST_BYTES = 2**30
_MOST_DATASETS = 16

# By dataset id, with the time of the last use. The one longest unused comes first.
_kept: WeakKeyDictionary[Database, dict[int, tuple[Runs, float]]] = WeakKeyDictionary()
_turns: WeakValueDictionary[int, AbstractContextManager[bool]] = WeakValueDictionary()
_lock = threading.Lock()


def find(db: Database, dataset: int) -> Runs | None:
    with _lock:
        kept = _kept.get(db, {})
        if dataset not in kept:
            return None
        runs, _ = kept.pop(dataset)
        kept[dataset] = runs, time.monotonic()
        return runs


def keep(db: Database, runs: Runs) -> None:
    with _lock:
        kept = _kept.setdefault(db, {})
        kept.pop(runs.state.id, None)
        while len(kept) >= _MOST_DATASETS or _size(kept) > _MOST_BYTES:
            del kept[next(iter(kept))]
        kept[runs.state.id] = runs, time.monotonic()


def release_unused(db: Database, seconds: float) -> None:
    """Drop the datasets that have not been used for this long."""
    with _lock:
        since = time.monotonic() - seconds
        _kept[db] = {key: entry for key, entry in _kept.get(db, {}).items() if entry[1] > since}


def turn_at(dataset: int) -> AbstractContextManager[bool]:
    """A lock that the threads loading one dataset share."""
    with _lock:
        return _turns.setdefault(dataset, threading.Lock())


def _size(kept: dict[int, tuple[Runs, float]]) -> float:
    return sum(runs.frame.estimated_size() for runs, _ in kept.values())
