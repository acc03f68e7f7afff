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

# A target that is blank in this share of the runs is also screened for what makes it blank. Rarer
# blanks are taken for accidents, since each further response raises every factor's threshold.
MIN_BLANK_SHARE = 0.05
# This many replicates of one scenario are unlikely all to be blank by accident.
MIN_BLANK_REPLICATES = 5
# Fewer failed runs than this can't show what they have in common.
MIN_FAILED_RUNS = 3


@dataclass(frozen=True)
class Response:
    """One quantity whose factors are sought: a target, or whether that target is blank."""

    target: str
    kind: Literal["number", "yes/no", "blank"]
    values: FloatArray
    """One for each run. A blank is NaN."""
    positive: str | None = None
    """For a yes/no target, the category that counts as 1."""
    failed: bool = False
    """For a blank question, whether the blanks stand for runs that failed."""

    @property
    def name(self) -> str:
        """What a report calls it."""
        if self.kind != "blank":
            return self.target
        return f"{self.target} failed" if self.failed else f"{self.target} is blank"

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """What no prediction may pass: 0 for a target that is never negative, 1 for a chance."""
        known = self.values[~np.isnan(self.values)]
        is_binary = np.isin(known, (0.0, 1.0)).all()
        low = 0.0 if known.min() >= 0 else None
        high = 1.0 if is_binary else None
        return low, high


def responses_of(
    table: Table, targets: list[str], scenarios: IntArray, failed: Mapping[str, BoolArray]
) -> list[Response]:
    """The targets in order, and then the questions of whether one is blank.

    Args:
        table: The runs.
        targets: The names of the results to explain.
        scenarios: Each run's scenario.
        failed: For a target, the runs in which it is blank because they failed.
    """
    responses = [_response(table, name) for name in targets]
    for name in targets:
        column = table.column(name)
        blank = column.is_null().to_numpy()
        if name in failed and failed[name].sum() >= MIN_FAILED_RUNS:
            responses.append(Response(name, "blank", blank.astype(float), failed=True))
        # A run with no label is one that nobody has judged, which is no result of its factors.
        elif column.dtype != pl.String and _is_often_blank(blank, scenarios):
            responses.append(Response(name, "blank", blank.astype(float)))
    return responses


def _is_often_blank(blank: BoolArray, scenarios: IntArray) -> bool:
    """One scenario is a small part of a focus plan, but if it is all blank its change did that."""
    sizes = np.bincount(scenarios)
    all_blank = (sizes >= MIN_BLANK_REPLICATES) & (np.bincount(scenarios, blank) == sizes)
    return bool(all_blank.any() or blank.sum() >= max(FEWEST_RUNS, MIN_BLANK_SHARE * len(blank)))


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
    categories = column.cast(pl.String)
    first, last = categories.drop_nulls().unique().sort()
    # Sorting puts yes after no, and true after false, but unsatisfied after satisfied.
    positive = first if last.casefold().endswith(first.casefold()) else last
    return Response(name, "yes/no", (categories == positive).cast(pl.Float64).to_numpy(), positive)
