"""Counters that cost one addition, and that add up over a scorer's worker processes.

prometheus-client's own take a lock and repack a value for each count, and a histogram of scores
counts once for each row. That costs well over a tenth of a request, as
`python -m benchmarks.scorer counters` shows.
"""

import hashlib
import logging
import mmap
import os
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import orjson

Series = tuple[str, tuple[tuple[str, str], ...]]
"""A sample's name and labels."""

log = logging.getLogger(__name__)


class Counters:
    """Blocks of counters. Each is a line of JSON that names them, and then their values.

    Workers map their blocks from files in one `folder`. A block has one writer, so it needs no
    lock, and a worker's counts outlive it, so no total ever falls.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._private: dict[bytes, bytearray] = {}

    def block(self, series: Sequence[Series], owner: str | None = None) -> "memoryview[float]":
        """This process's counters for `series`. Asking again gives the same ones.

        An `owner`, such as a model version, lets `totals` leave the block out once that is gone.
        """
        names = orjson.dumps([owner, series])
        # Padding puts the float64 values on a multiple of 8 bytes.
        header = names + b" " * (7 - len(names) % 8) + b"\n"
        zeroed = bytearray(header) + bytes(8 * len(series))
        memory = self._shared(header, zeroed) or self._private.setdefault(header, zeroed)
        return memoryview(memory)[len(header) :].cast("d")

    def totals(self, owners: Container[str]) -> dict[Series, float]:
        """Every worker's counts, in the blocks of these `owners` and those that have none."""
        totals: dict[Series, float] = defaultdict(float)
        for block in self._blocks():
            header, _, values = block.partition(b"\n")
            owner, series = orjson.loads(header)
            if owner is None or owner in owners:
                for (name, labels), count in zip(series, memoryview(values).cast("d"), strict=True):
                    totals[name, tuple(map(tuple, labels))] += count
        return totals

    def _shared(self, header: bytes, zeroed: bytearray) -> mmap.mmap | None:
        if self._folder is None:
            return None
        path = self._folder / f"{os.getpid()}-{hashlib.sha256(header).hexdigest()}.counts"
        try:
            if not path.exists():
                path.with_suffix(".new").write_bytes(zeroed)
                path.with_suffix(".new").replace(path)
            with path.open("r+b") as file:
                return mmap.mmap(file.fileno(), 0)
        except OSError as error:
            log.warning("Some of this worker's metrics can't be shared: %s", error)
            return None

    def _blocks(self) -> Iterator[bytes]:
        yield from map(bytes, list(self._private.values()))
        if self._folder is not None:
            yield from (path.read_bytes() for path in self._folder.glob("*.counts"))
