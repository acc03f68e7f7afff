"""What was taken for one run when labels were given, so that later rows are read alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.analysis import EVERY_ROW, Needs, SelectionParams
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.columns import Role
from hotwash.schemas.labeling import RunLayout
from hotwash.tables.replicates import constant_within, group_codes
from hotwash.tables.selected_rows import select_rows
from hotwash.tables.selection import Selection
from hotwash.tables.structure.finding import Structure, find_structure
from hotwash.tables.structure.runs import Runs
from hotwash.tables.structure.vocabulary import STEP, named
from hotwash.tables.table import Table


class Summaries(NamedTuple):
    table: Table
    """One row for each run."""
    of_row: IntArray
    """For each row that was given, its run's row in `table`."""
    how: str | None
    """How the rows were merged, in words for a report."""

    @property
    def frame(self) -> pl.DataFrame:
        return self.table.frame


def layout_of(selection: Selection, params: SelectionParams) -> RunLayout | None:
    """How the `selection` that `params` made holds its runs. None unless rows were merged."""
    structure = selection.structure
    runs = structure.runs
    if runs is None or not selection.summary:
        return None
    context = structure.named("scenario", "seed", "factor")
    return RunLayout(
        ids=runs.ids,
        steady=constant_within(structure.frame, context, runs.of_row),
        step=runs.step,
        entities=runs.entities,
        per_run=params.per_run,
    )


def lasting_per_run(selection: Selection, params: SelectionParams) -> list[str]:
    """The `per_run` to keep with the answers: `none` where each row is a run, and will stay one.

    Otherwise a later batch that numbers its runs from 1 again could pass for more rows of the
    labeled ones. A log that has only just begun shows no runs yet, but does hold its first steps.

    Args:
        selection: The runs that are being labeled.
        params: What made the selection.
    """
    structure = selection.structure
    if params.per_run or structure.runs or structure.named("step", "entity"):
        return params.per_run
    clocks = (structure.frame[name] for name in named(structure.frame.columns, STEP))
    has_begun = any(clock.dtype.is_numeric() and (clock <= 1).any() for clock in clocks)
    return [] if has_begun else [EVERY_ROW]


def whole_runs(
    table: Table, layout: RunLayout | None, classes: Sequence[str] = ()
) -> Summaries | None:
    """One row for each of a table's runs, or None if its rows are runs already.

    Args:
        table: New rows for a model.
        layout: How the table that the model learned from held its runs.
        classes: Columns of labels, in which a run's last label counts.
    """
    runs = _runs(table, layout) if layout and table.frame.height > 1 else None
    if layout is None or runs is None or runs.count == table.frame.height:
        return None
    return summarised(table, runs, layout.per_run, classes)


def summarised(
    table: Table, runs: Runs, per_run: list[str], classes: Sequence[str] = ()
) -> Summaries:
    """One row for each run.

    Args:
        table: The rows.
        runs: Which of them are one run.
        per_run: How each column is merged, as in `--per-run`.
        classes: Columns of labels, in which a run's last label counts.
    """
    roles: dict[str, Role] = {runs.step: "step"} if runs.step else {}
    needs = Needs(
        targets=[name for name in classes if name in table.frame.columns],
        target_type="class",
        per_run=True,
        keep_blank_targets=True,
        min_rows=1,
    )
    structure = Structure(table.frame, {}, roles, runs)
    rows = select_rows(table, structure, SelectionParams(per_run=per_run), needs)
    of_run = np.argsort(runs.of_row[rows.places])
    merged = replace(rows.table, frame=rows.table.frame.drop(runs.entities))
    return Summaries(merged, of_run[runs.of_row], rows.summary)


def _runs(table: Table, layout: RunLayout) -> Runs | None:
    """The layout's own columns come first, since they also serve for a table of a single run."""
    frame = table.frame
    ids = [name for name in layout.ids if name in frame.columns]
    steady = [name for name in layout.steady if name in frame.columns]
    entities = [name for name in layout.entities if name in frame.columns]
    step = layout.step if layout.step in frame.columns else None
    if not ids and not entities and (step is None or frame[step].n_unique() == 1):
        return None
    key = [*ids, *steady]
    of_row = group_codes(frame, key) if key else np.zeros(frame.height, dtype=np.int64)
    runs = Runs(of_row, ids, step, entities)
    if not layout.step and not layout.entities:
        return runs
    if frame.n_unique([*key, *entities, *filter(None, [step])]) == frame.height:
        return runs
    # Steps repeat within what those columns call one run, so something else parts the runs.
    found = find_structure(table, {}).runs
    if found and bool(found.step) == bool(layout.step):
        return found
    wanted = [*(layout.ids or layout.steady), *filter(None, [layout.step]), *layout.entities]
    raise InvalidInput(
        "This model labels whole runs, and nothing shows which of these rows are one run and in "
        f"what order. Give rows that differ in {listed(wanted)}, or one row for each run without "
        "those columns."
    )
