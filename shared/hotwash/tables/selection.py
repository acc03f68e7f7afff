"""The rows and columns that an analysis reads, given the table's structure."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, counted
from hotwash.schemas.analysis import Needs, Scope, SelectionParams
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.columns import LeftOut, Role
from hotwash.schemas.features import Feature
from hotwash.tables.long_form import refuse_long_form
from hotwash.tables.matrix import describe_features, to_matrix
from hotwash.tables.replicates import replicate_groups
from hotwash.tables.roles import given_roles
from hotwash.tables.selected_columns import COPY, reasons_to_leave_out
from hotwash.tables.selected_rows import Rows, select_rows
from hotwash.tables.structure.finding import Structure, find_structure
from hotwash.tables.structure.groups import repeats
from hotwash.tables.structure.sentence import Reading, sentence
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target

# A model of fewer scenarios than this is for new runs of the same ones, and is tested on such runs.
FEWEST_SCENARIOS = 10


@dataclass(frozen=True)
class Selection:
    table: Table
    """The selected rows, with all of their columns. A run's steps may have become one row."""
    rows: IntArray
    """Each row's position in the file or dataset. For a whole run it is that of its last step."""
    inputs: list[str]
    groups: IntArray | None
    """Rows that a fold or a test must keep together share a number, from 0. None if none must."""
    scope: Scope
    structure: Structure
    """That of the whole table."""
    source: pl.DataFrame
    """The rows that pass the filter, as the user gave them."""
    failed: dict[str, BoolArray]
    """For each target that has a failure code, the rows in which it has been made blank."""
    kept: IntArray
    """The places in the whole table of the rows of `source`."""
    summary: str | None
    """How each run's rows became one, in words. None if they did not."""

    @property
    def frame(self) -> pl.DataFrame:
        return self.table.frame

    @property
    def roles(self) -> dict[str, Role]:
        return self.structure.roles

    @cached_property
    def features(self) -> list[Feature]:
        return describe_features(self.table, self.inputs)

    @cached_property
    def matrix(self) -> FloatArray:
        return to_matrix(self.frame, self.features)


def select(
    table: Table,
    params: SelectionParams,
    step_helps: Callable[[Selection, str], bool] | None = None,
) -> Selection:
    """Apply `where` and the roles, and refuse a table that can't meet the analysis's needs.

    Where a model may take the time step as an input, `step_helps` says whether it does.
    """
    needs = params.needs()
    if table.frame.is_empty():
        raise InvalidInput("The table has no rows; give it a header and one row for each run.")
    for name in (*needs.targets, *needs.named_inputs, *needs.groupings):
        table.column(name)
    declared = given_roles(table, params)
    if needs.targets:
        refuse_long_form(replace(table, roles=declared), needs.targets, params.where)
    structure = find_structure(table, declared, needs.targets, needs.named_inputs)
    rows = select_rows(table, structure, params, needs)
    for name in needs.targets:
        check_target(rows.table, name, needs.target_type)
    reasons = reasons_to_leave_out(rows, structure, needs)
    selection = _selection(rows, structure, reasons, params, needs)

    step = structure.runs.step if structure.runs else None
    is_optional = needs.learns and step not in needs.named_inputs and not table.all_inputs
    on_trial = step in selection.inputs and is_optional and len(selection.inputs) > 1
    if step and on_trial and step_helps and not step_helps(selection, step):
        reasons[step] = "the time step, which does not help on other runs"
        return _selection(rows, structure, reasons, params, needs)
    return selection


def _selection(
    rows: Rows,
    structure: Structure,
    reasons: dict[str, str | None],
    params: SelectionParams,
    needs: Needs,
) -> Selection:
    table = rows.table
    inputs = [name for name, reason in reasons.items() if reason is None]
    _check_inputs(inputs, reasons, needs, len(table.frame))
    groups, are_repeats = _groups(rows, structure, inputs, needs)
    copies = [name for name, reason in reasons.items() if reason == COPY]
    left_out = [LeftOut(name=name, reason=reason) for name, reason in reasons.items() if reason]
    plans = structure.plans(rows.kept)
    reading = Reading(
        rows=rows.kept,
        plans=plans,
        summary=rows.summary,
        repeats=int(groups.max()) + 1 if groups is not None and are_repeats else None,
        targets=needs.targets,
        inputs=inputs,
        copies=copies,
    )
    scope = Scope(
        structure=sentence(structure, reading),
        rows=len(table.frame),
        inputs=inputs,
        targets=needs.targets,
        where=params.where,
        scenarios=None if groups is None else int(groups.max()) + 1,
        plans=plans if plans and plans > 1 else None,
        columns_left_out=table.columns_left_out + left_out,
        rows_left_out=table.rows_left_out,
        notes=list(table.notes),
    )
    if needs.inputs == "factors":
        scope.last_run = structure.highest_number("id")
        scope.last_scenario = structure.highest_number("scenario")
    assert table.positions is not None
    positions = table.positions.to_numpy()
    return Selection(
        table,
        positions,
        inputs,
        groups,
        scope,
        structure,
        rows.source,
        rows.failed,
        rows.kept,
        rows.summary,
    )


def _groups(
    rows: Rows, structure: Structure, inputs: list[str], needs: Needs
) -> tuple[IntArray | None, bool]:
    """The selected rows' groups, and whether these are just rows that repeat each other."""
    runs = structure.runs.of_row if structure.runs else None
    found = _among(structure.groups, rows.places)
    too_few = found is None or (needs.learns and found.max() + 1 < FEWEST_SCENARIOS)
    if too_few and (found is None or "scenario" not in structure.declared.values()):
        found = _among(runs, rows.places)
    frame = rows.table.frame
    if found is None and needs.inputs == "factors" and not rows.table.plain:
        found = replicate_groups(frame, inputs)
    if found is not None or "scenario" in structure.declared.values():
        return found, False
    return repeats(frame, inputs), True


def _among(groups: IntArray | None, places: IntArray) -> IntArray | None:
    """Numbered from 0. None if each row is alone, or all are one group."""
    if groups is None:
        return None
    numbers = np.cumsum(np.bincount(groups[places]) > 0)
    return numbers[groups[places]] - 1 if 1 < numbers[-1] < len(places) else None


def _check_inputs(
    inputs: list[str], reasons: dict[str, str | None], needs: Needs, rows: int
) -> None:
    for name in needs.named_inputs:
        if name not in inputs:
            reason = reasons.get(name, "a target")
            raise InvalidInput(f"Column {name!r} is not an input ({reason}), so it can't be named.")
    if len(inputs) < needs.min_inputs:
        why = [f"{name!r} ({reason})" for name, reason in reasons.items() if reason]
        raise InvalidInput(
            f"This analysis needs at least {counted(needs.min_inputs, 'input column')}, and has "
            f"{len(inputs)}" + (f"; it left out {', '.join(why[:8])}." if why else ".")
        )
    if needs.spare_rows is not None and rows < len(inputs) + needs.spare_rows:
        raise InvalidInput(
            f"With {rows} rows for {len(inputs)} columns, any column fits the others by "
            f"chance; give at least {len(inputs) + needs.spare_rows} rows, or ignore some columns."
        )
