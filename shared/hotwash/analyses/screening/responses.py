"""What is screened for: each target as numbers, and whether an often blank one is blank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, counted
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import FEWEST_RUNS
from hotwash.tables.table import Table

_OFTEN = 0.05
_FEWEST_LOST = 5
# Fewer failed runs than this can't show what they have in common.
_FEWEST_FAILED = 3


@dataclass(frozen=True)
class Response:
    target: str
    kind: Literal["number", "yes/no", "blank"]
    values: FloatArray
    """One for each run. A blank is NaN."""
    word: str | None = None
    """For a yes/no target, the word that counts as 1."""
    failed: bool = False
    """For a blank question, whether the blanks stand for runs that failed."""

    @property
    def name(self) -> str:
        if self.kind != "blank":
            return self.target
        return f"{self.target} failed" if self.failed else f"{self.target} is blank"

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """What no prediction may pass: 0 for a target that is never negative, 1 for a chance."""
        known = self.values[~np.isnan(self.values)]
        chance = np.isin(known, (0.0, 1.0)).all()
        return 0.0 if known.min() >= 0 else None, 1.0 if chance else None


def responses_of(
    table: Table, targets: list[str], scenarios: IntArray, failed: Mapping[str, BoolArray]
) -> list[Response]:
    """The targets in order, and then the blank questions."""
    responses = [_response(table, name) for name in targets]
    for name in targets:
        column = table.column(name)
        blank = column.is_null().to_numpy()
        if name in failed and failed[name].sum() >= _FEWEST_FAILED:
            responses.append(Response(name, "blank", blank.astype(float), failed=True))
        # A run with no label is one that nobody has judged, which is no result of its factors.
        elif column.dtype != pl.String and _often(blank, scenarios):
            responses.append(Response(name, "blank", blank.astype(float)))
    return responses


def _often(blank: BoolArray, scenarios: IntArray) -> bool:
    """One scenario is a small part of a focus plan, but if it is all blank its change did that."""
    sizes = np.bincount(scenarios)
    lost = (sizes >= _FEWEST_LOST) & (np.bincount(scenarios, blank) == sizes)
    return bool(lost.any() or blank.sum() >= max(FEWEST_RUNS, _OFTEN * len(blank)))


def _response(table: Table, name: str) -> Response:
    column = table.column(name)
    if column.count() < FEWEST_RUNS:
        raise InvalidInput(
            f"The target {name!r} has a value in {counted(column.count(), 'run')}; screening needs "
            f"at least {FEWEST_RUNS}."
        )
    if column.drop_nulls().n_unique() == 1:
        raise InvalidInput(f"The target {name!r} never varies; choose a column that does.")
    if table.type_of(name) == "number":
        values = column.cast(pl.Float64).to_numpy()
        if not 1e-100 < np.nanmax(np.abs(values)) < 1e100:
            raise InvalidInput(f"The target {name!r} is too large or small to square; rescale it.")
        return Response(name, "number", values)
    words = column.cast(pl.String)
    first, last = words.drop_nulls().unique().sort()
    # Sorting puts yes after no, and true after false, but unsatisfied after satisfied.
    word = first if last.casefold().endswith(first.casefold()) else last
    return Response(name, "yes/no", (words == word).cast(pl.Float64).to_numpy(), word)
