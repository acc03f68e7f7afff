"""The runs that a labeler can ask about."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import BoolArray, IntArray
from hotwash.tables.matrix import to_matrix
from hotwash.tables.replicates import group_codes
from hotwash.tables.selection import Selection


class Pool:
    """The runs of a `selection`, as a matrix.

    A run's *row* is its place in the file or dataset, and its *position* is its place here.
    Identical runs are of one *kind*, and an expert is asked about each kind only once.
    """

    def __init__(self, selection: Selection) -> None:
        self.rows = selection.rows
        # In order of name, so that the order of the table's columns changes nothing.
        self.features = sorted(selection.features, key=lambda feature: feature.name)
        self.matrix = to_matrix(selection.frame, self.features)
        # Adding 0 turns −0 into 0, so that they hash alike.
        hashes = pl.from_numpy(self.matrix + 0.0, orient="row").hash_rows().to_frame()
        self.kinds = group_codes(hashes, hashes.columns)
        """Each position's kind. Kinds are numbered in the order in which they first appear."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def distinct(self) -> IntArray:
        """The first position of each kind."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.kinds), prepend=-1))

    def positions(self, rows: Iterable[int], strict: bool = True) -> IntArray:
        """The positions of `rows`. One not in the pool is refused if `strict`, or else skipped."""
        wanted = checked_rows(rows)
        places = places_in(self.rows, wanted)
        found = places >= 0
        if strict and not found.all():
            raise InvalidInput(f"Row {wanted[~found][0]} is not among the pool's {len(self)} runs.")
        return places[found]

    def kinds_absent_from(self, positions: IntArray) -> BoolArray:
        """Whether each kind is absent from these `positions`."""
        absent = np.ones(len(self.distinct), dtype=bool)
        absent[self.kinds[positions]] = False
        return absent


def checked_rows(rows: Iterable[int]) -> IntArray:
    """A caller's `rows` as an array, if they are whole numbers."""
    wanted = np.asarray(list(rows) if isinstance(rows, Iterable) else rows)
    if wanted.ndim != 1 or (wanted.size and wanted.dtype.kind not in "iu"):
        raise InvalidInput("Rows are a list of whole numbers, such as those that ask gave.")
    return wanted.astype(np.int64)


def places_in(rows: IntArray, wanted: IntArray) -> IntArray:
    """Each `wanted` row's place among the sorted `rows`, or -1."""
    # Searching for another type would convert every one of `rows` first.
    places = np.searchsorted(rows, wanted.astype(rows.dtype))
    found = places < len(rows)
    found[found] = rows[places[found]] == wanted[found]
    return np.where(found, places, -1)


def subsample(positions: IntArray, count: int, rng: np.random.Generator) -> IntArray:
    """The `positions`, or `count` of them that `rng` draws if there are more."""
    if len(positions) <= count:
        return positions
    return np.sort(rng.choice(positions, count, replace=False, shuffle=False))
