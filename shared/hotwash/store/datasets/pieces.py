"""Runs on disk: small pushes in a row log, and everything else in Parquet chunks.

A piece keeps its values as they were pushed. They take a snapshot's kinds as they are read.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from io import BytesIO
from itertools import groupby
from typing import Any

import numpy as np
import orjson
import polars as pl
import sqlalchemy as sa
from numpy.typing import NDArray

from hotwash.schemas.datasets import Snapshot
from hotwash.store.datasets.catalog import UnknownDataset
from hotwash.store.tables import dataset_pieces as pieces
from hotwash.tables.kinds import as_kind, as_words, blank_column

LARGEST_CHUNK = 32 * 2**20
_MOST_LOG_CELLS = 1000
_INSERT = sa.insert(pieces)


@dataclass(frozen=True)
class Piece:
    rows: int
    is_log: bool
    data: bytes


def log_piece(runs: Sequence[Mapping[str, Any]]) -> Piece:
    return Piece(len(runs), True, orjson.dumps(runs))


def to_pieces(frame: pl.DataFrame) -> list[Piece]:
    if frame.is_empty():
        return []
    if frame.height * frame.width > _MOST_LOG_CELLS:
        return list(chunks(frame))
    columns = [as_words(c) if c.dtype.is_temporal() else c for c in frame.get_columns()]
    return [log_piece(pl.DataFrame(columns).to_dicts())]


def chunks(frame: pl.DataFrame) -> Iterator[Piece]:
    parts = int(frame.estimated_size() // (0.8 * LARGEST_CHUNK)) + 1
    for part in frame.iter_slices(-(-frame.height // parts)):
        file = BytesIO()
        part.write_parquet(file, compression="lz4", statistics=False)
        if file.tell() > LARGEST_CHUNK and part.height > 1:
            yield from chunks(part.head(part.height // 2))
            yield from chunks(part.slice(part.height // 2))
        else:
            yield Piece(part.height, False, file.getvalue())


def insert(
    connection: sa.Connection, dataset: int, layout: int, first_row: int, new: Iterable[Piece]
) -> None:
    for piece in new:
        values = asdict(piece)
        stop_row = first_row + values.pop("rows")
        place = {"dataset_id": dataset, "first_row": first_row, "stop_row": stop_row}
        connection.execute(_INSERT, {**values, **place, "layout": layout, "size": len(piece.data)})
        first_row = stop_row


def read(
    connection: sa.Connection, state: Snapshot, start: int, live: NDArray[np.bool_] | None = None
) -> pl.DataFrame:
    """A snapshot's runs from row `start` on, with its columns and kinds."""
    # One statement sees either the pieces that a compaction takes or the chunk that it leaves.
    query = sa.select(pieces).filter_by(dataset_id=state.id).order_by(pieces.c.first_row)
    query = query.where(pieces.c.stop_row > start, pieces.c.first_row < state.rows)
    frames, reached = [], start
    if start < state.rows:
        for first_row, frame in _decoded(connection.execute(query)):
            frame = frame.slice(reached - first_row, state.rows - reached)
            wanted = None if live is None else live[reached : reached + frame.height]
            reached += frame.height
            if wanted is not None and not wanted.all():
                frame = frame.filter(pl.Series(wanted))
            frames.append(_conformed(frame, state))
    if reached < state.rows:
        raise UnknownDataset(state.dataset)
    return pl.concat(frames or [_conformed(pl.DataFrame(), state)], rechunk=False)


def _decoded(found: Iterable[sa.Row[Any]]) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each chunk, and each stretch of the log, with its first row."""
    for (is_log, _), group in groupby(found, lambda piece: (piece.is_log, piece.layout)):
        if not is_log:
            yield from ((piece.first_row, pl.read_parquet(piece.data)) for piece in group)
            continue
        stretch = list(group)
        runs = [run for piece in stretch for run in orjson.loads(piece.data)]
        names = {name: None for run in runs for name in run}
        columns = {name: [run.get(name) for run in runs] for name in names}
        yield stretch[0].first_row, pl.DataFrame(columns)


def _conformed(frame: pl.DataFrame, state: Snapshot) -> pl.DataFrame:
    held = {column.name: column for column in frame.get_columns()}
    columns = {
        name: as_kind(held[name], column.form)
        if name in held
        else blank_column(name, column.form, frame.height)
        for name, column in state.columns.items()
    }
    return pl.DataFrame(columns)
