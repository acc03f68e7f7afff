"""The rows that an analysis reads: filtered, without failure codes, and one for each run."""

from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.analysis import EVERY_ROW, Needs, SelectionParams, Summary
from hotwash.schemas.arrays import BoolArray, IntArray
from hotwash.schemas.columns import RowsLeftOut
from hotwash.tables.roles import expand
from hotwash.tables.structure.failures import failed_rows, without_codes
from hotwash.tables.structure.finding import Structure
from hotwash.tables.structure.per_run import per_run
from hotwash.tables.table import Table
from hotwash.tables.where import matches

_TAKEN = {
    "last": "at its last step",
    "first": "at its first step",
    "mean": "as its mean over the steps",
    "max": "at its highest",
    "min": "at its lowest",
    "sum": "as its sum over the steps",
}


@dataclass(frozen=True)
class Rows:
    table: Table
    places: IntArray
    """Each row's place in the table that it was selected from."""
    kept: IntArray
    """The places of all rows that pass the filter, before any were merged or left out."""
    source: pl.DataFrame
    failed: dict[str, BoolArray] = field(default_factory=dict)
    summary: str | None = None
    """How each run's rows became one, in words. None if they did not."""

    def where(self, mask: pl.Series, reason: str) -> "Rows":
        """Those for which the mask is true. The reason is that for leaving out the others."""
        if not mask.any():
            raise InvalidInput(f"No rows are left, because in every row {reason}.")
        dropped = len(mask) - int(mask.sum())
        if not dropped:
            return self
        table, flags = self.table, mask.to_numpy()
        left_out = [*table.rows_left_out, RowsLeftOut(count=dropped, reason=reason)]
        return replace(
            self,
            table=replace(table, frame=table.frame.filter(mask), rows_left_out=left_out),
            places=self.places[flags],
            failed={name: failed[flags] for name, failed in self.failed.items()},
        )


def select_rows(table: Table, structure: Structure, params: SelectionParams, needs: Needs) -> Rows:
    everything = np.arange(table.frame.height)
    rows = Rows(table, everything, everything, table.frame)
    if params.where:
        mask = matches(table.frame, params.where)
        rows = rows.where(mask, f"the filter {params.where} does not hold")
        rows = replace(rows, kept=rows.places, source=rows.table.frame)
    rows = _without_codes(rows, structure, needs)
    if params.per_run != [EVERY_ROW] and (needs.per_run or params.per_run):
        rows = _one_for_each_run(rows, structure, params.per_run, needs)
    if not needs.keep_blank_targets:
        for name in needs.targets:
            if name in rows.failed:
                code = f"{structure.codes[name]:.10g}"
                rows = rows.where(
                    pl.Series(~rows.failed[name]), f"{name!r} is the failure code {code}"
                )
            known = rows.table.frame[name].is_not_null()
            rows = rows.where(known, f"the target {name!r} is blank")
    if len(rows.places) < needs.min_rows:
        noun = "runs" if rows.summary else "rows"
        raise InvalidInput(
            f"This analysis needs at least {needs.min_rows} {noun}, and has {len(rows.places)}."
        )
    positions = pl.Series(rows.places) if table.positions is None else table.positions[rows.places]
    return replace(rows, table=replace(rows.table, positions=positions))


def _without_codes(rows: Rows, structure: Structure, needs: Needs) -> Rows:
    """A model's inputs keep their codes, since the rows that it scores later will hold them too."""
    if needs.target_type == "class" and needs.targets:
        return rows
    names = needs.targets if needs.targets or needs.keep_codes else structure.codes
    codes = {name: structure.codes[name] for name in names if name in structure.codes}
    if not codes:
        return rows
    frame = rows.table.frame
    failed = {name: failed_rows(frame, {name: code}) for name, code in codes.items()}
    return replace(
        rows, table=replace(rows.table, frame=without_codes(frame, codes)), failed=failed
    )


def _one_for_each_run(rows: Rows, structure: Structure, wanted: list[str], needs: Needs) -> Rows:
    if structure.runs is None:
        if set(wanted) - {"last"}:
            raise InvalidInput(
                "Each row is already a run, so --per-run has nothing to do; if a run has several "
                "rows, name their columns with --id and --step."
            )
        return rows
    frame = rows.table.frame
    runs = structure.runs.among(rows.places)
    usual, summaries = _summaries(wanted, rows.table, structure)
    classes = needs.targets if needs.target_type == "class" else []
    merged, last_rows = per_run(frame, runs, summaries, classes)

    failed = {}
    for name, flags in rows.failed.items():
        failed[name] = (np.bincount(runs.of_row, flags) > 0)[runs.of_row[last_rows]]
        merged = merged.with_columns(merged[name].set(pl.Series(failed[name]), None))
    types = {
        name: kind
        for name, kind in rows.table.types.items()
        if merged[name].dtype == frame[name].dtype
    }
    taken = [_TAKEN[usual]] if runs.step else []
    if set(summaries.values()) - {usual}:
        odd = [f"{name!r} {_TAKEN[how]}" for name, how in summaries.items() if how != usual]
        taken = [f"{_TAKEN[usual]} (but {', '.join(odd[:3])}{' and so on' * (len(odd) > 3)})"]
    if runs.entities or not runs.step:
        taken.append(
            "as the mean over its rows"
            if not runs.entities
            else f"as the mean over {listed(runs.entities)}"
        )
    return replace(
        rows,
        table=replace(rows.table, frame=merged, types=types),
        places=rows.places[last_rows],
        failed=failed,
        summary=" and ".join(taken),
    )


def _summaries(
    wanted: list[str], table: Table, structure: Structure
) -> tuple[Summary, dict[str, Summary]]:
    """The summary of the columns that no entry names, and that of each column that changes."""
    usual: Summary = "last"
    summaries: dict[str, Summary] = {}
    for entry in wanted:
        pattern, _, word = entry.rpartition("=")
        how: Summary | None = next((how for how in get_args(Summary) if how == word), None)
        if how is None:
            raise InvalidInput(
                f"--per-run takes {', '.join(get_args(Summary))}, COLUMN=one of those, or "
                f"{EVERY_ROW} alone; it was given {entry!r}."
            )
        if not pattern:
            usual = how
        for name in expand([pattern], table.frame.columns) if pattern else []:
            if how not in ("first", "last") and not _is_quantity(table.frame[name]):
                raise InvalidInput(
                    f"{name!r} holds no numbers, so it has no {how}; use first or last."
                )
            summaries[name] = how
    if usual == "last":
        return usual, summaries
    results = [
        name for name in table.frame.columns if structure.roles.get(name) in (None, "outcome")
    ]
    for name in structure.changing(results):
        if usual == "first" or _is_quantity(table.frame[name]):
            summaries.setdefault(name, usual)
    return usual, summaries


def _is_quantity(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean
