"""Merges the row log and small chunks, so that a dataset of many pushes loads like one."""

from dataclasses import dataclass

import sqlalchemy as sa

from hotwash.store.database import Database
from hotwash.store.datasets import catalog, pieces
from hotwash.store.tables import dataset_pieces

_MOST_MERGED_BYTES = 16 * 2**20
# Each chunk is this much larger than the next, so there are few and each run is seldom rewritten.
_GROWTH = 4


@dataclass
class _Stretch:
    first_row: int
    stop_row: int
    size: int
    is_log: bool
    pieces: int = 1

    @property
    def rows(self) -> int:
        return self.stop_row - self.first_row

    def absorb(self, following: "_Stretch") -> None:
        self.stop_row = following.stop_row
        self.size += following.size
        self.pieces += following.pieces
        self.is_log &= following.is_log


def compact(db: Database, name: str) -> None:
    """It changes no run, and is safe beside pushes, loads and other compactions."""
    held = dataset_pieces.c
    with db.reading() as connection:
        record = catalog.find(connection, name)
        if record is None:
            return
        # Pieces from before a column changed its kind stay as they are, for older snapshots.
        ours = (held.dataset_id == record.id, held.layout == record.layout)
        query = sa.select(held.first_row, held.stop_row, held.size, held.is_log)
        query = query.where(*ours, held.stop_row <= record.rows).order_by(held.first_row)
        found = [_Stretch(*piece) for piece in connection.execute(query)]
    state = catalog.snapshot_of(record)
    for stretch in _plan(found):
        with db.reading() as connection:
            until = state.model_copy(update={"rows": stretch.stop_row})
            frame = pieces.read(connection, until, stretch.first_row)
        merged = list(pieces.chunks(frame.rechunk()))
        within = (held.first_row >= stretch.first_row, held.stop_row <= stretch.stop_row)
        with db.writing() as connection:
            catalog.find(connection, name, lock=True)
            rows = sa.select(sa.func.sum(held.stop_row - held.first_row)).where(*ours, *within)
            if connection.scalar(rows) != stretch.rows:
                return
            connection.execute(sa.delete(dataset_pieces).where(*ours, *within))
            pieces.insert(connection, record.id, record.layout, stretch.first_row, merged)


def _plan(found: list[_Stretch]) -> list[_Stretch]:
    """The stretches of pieces that should each become one chunk."""
    for logs_only in (True, False):
        stack: list[_Stretch] = []
        for stretch in found:
            stack.append(stretch)
            while len(stack) > 1 and _belong_together(stack[-2], stack[-1], logs_only):
                stack[-2].absorb(stack.pop())
        found = stack
    return [stretch for stretch in found if stretch.pieces > 1]


def _belong_together(earlier: _Stretch, later: _Stretch, logs_only: bool) -> bool:
    if earlier.size + later.size > _MOST_MERGED_BYTES:
        return False
    return earlier.is_log and later.is_log if logs_only else earlier.rows < _GROWTH * later.rows
