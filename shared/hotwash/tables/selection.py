"""The rows and columns that an analysis reads, and the reason for each one left out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, counted, listed
from hotwash.schemas.analysis import Needs, Scope, SelectionParams
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.columns import LeftOut, Role, RowsLeftOut
from hotwash.schemas.features import Feature
from hotwash.tables.matrix import describe_features, to_matrix
from hotwash.tables.replicates import (
    counted_groups,
    replicate_groups,
    results_among,
    unnamed_settings,
    varying_within,
)
from hotwash.tables.roles import given_roles, recognised_role
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target, filled_with
from hotwash.tables.where import matches

_NEVER_INPUTS = {"id": "an id", "scenario": "a scenario", "seed": "a seed", "ignore": "ignored"}
CONSTANT = "never varies"


@dataclass(frozen=True)
class Selection:
    table: Table
    """The selected rows, with all of their columns."""
    rows: IntArray
    """Each row's position in the file or dataset."""
    inputs: list[str]
    roles: dict[str, Role]
    groups: IntArray | None
    """Each row's scenario, numbered from 0, or None when there are no replicates."""
    scope: Scope

    @property
    def frame(self) -> pl.DataFrame:
        return self.table.frame

    @cached_property
    def features(self) -> list[Feature]:
        return describe_features(self.table, self.inputs)

    @cached_property
    def matrix(self) -> FloatArray:
        return to_matrix(self.frame, self.features)


def select(table: Table, params: SelectionParams) -> Selection:
    """Apply `where` and the roles, and refuse a table that can't meet the analysis's needs."""
    needs = params.needs()
    if table.frame.is_empty():
        raise InvalidInput("The table has no rows; give it a header and one row for each run.")
    for name in (*needs.targets, *needs.named_inputs, *needs.groupings):
        table.column(name)
    given = given_roles(table, params)
    roles = given | _recognised_roles(table, given, {*needs.targets, *needs.named_inputs})
    unfiltered = table.frame
    table, rows = _select_rows(table, params.where, needs)
    for name in needs.targets:
        check_target(table, name, needs.target_type)

    reasons = {
        column.name: _reason_to_leave_out(table, column, roles, given, needs)
        for column in table.frame.get_columns()
        if column.name not in needs.targets
    }
    if needs.keep_blank_targets and needs.target_type == "class":
        for name in filled_with(table, needs.targets[0]):
            reasons[name] = reasons[name] or "blank wherever the label is"
    notes = list(table.notes)
    if needs.inputs == "factors" and not table.plain:
        _leave_out_unnamed_results(unfiltered, roles, reasons)
    groups = None if table.plain else _groups(table.frame, roles, reasons, needs)
    if needs.inputs != "factors" and groups is None and not table.plain:
        groups = _unnamed_groups(unfiltered, table.frame, roles, reasons, notes)
    if needs.inputs == "factors" and groups is not None:
        notes += _leave_out_results(table.frame, groups, roles, reasons)
    inputs = [name for name, reason in reasons.items() if reason is None]
    _check_inputs(inputs, reasons, needs)
    if needs.spare_rows is not None and len(rows) < len(inputs) + needs.spare_rows:
        raise InvalidInput(
            f"With {len(rows)} rows for {len(inputs)} columns, any column fits the others by "
            f"chance; give at least {len(inputs) + needs.spare_rows} rows, or ignore some columns."
        )
    outcomes = [name for name in inputs if roles.get(name) == "outcome"]
    if needs.inputs == "all" and needs.targets and outcomes:
        notes.append(f"The inputs include outcomes, known only after a run: {listed(outcomes)}.")

    left_out = [LeftOut(name=name, reason=reason) for name, reason in reasons.items() if reason]
    scope = Scope(
        rows=len(rows),
        inputs=inputs,
        targets=needs.targets,
        where=params.where,
        scenarios=None if groups is None else int(groups.max()) + 1,
        columns_left_out=table.columns_left_out + left_out,
        rows_left_out=table.rows_left_out,
        notes=notes,
    )
    return Selection(table, rows, inputs, roles, groups, scope)


def _recognised_roles(table: Table, given: dict[str, Role], named: set[str]) -> dict[str, Role]:
    if table.plain:
        return {}
    roles: dict[str, Role] = {}
    for column in table.frame.get_columns():
        if column.name not in given and column.name not in named:
            role = recognised_role(column)
            if role == "scenario" and "scenario" in given.values():
                role = "id"
            if role:
                roles[column.name] = role
    return roles


def _select_rows(table: Table, where: str | None, needs: Needs) -> tuple[Table, IntArray]:
    frame, left_out = table.frame, list(table.rows_left_out)
    rows = np.arange(frame.height) if table.positions is None else table.positions.to_numpy()

    def keep(mask: pl.Series, reason: str) -> None:
        nonlocal frame, rows
        if not mask.any():
            raise InvalidInput(f"No rows are left, because in every row {reason}.")
        if dropped := frame.height - int(mask.sum()):
            frame, rows = frame.filter(mask), rows[mask.to_numpy()]
            left_out.append(RowsLeftOut(count=dropped, reason=reason))

    if where:
        keep(matches(frame, where), f"the filter {where} does not hold")
    if not needs.keep_blank_targets:
        for name in needs.targets:
            keep(frame.get_column(name).is_not_null(), f"the target {name!r} is blank")
    if frame.height < needs.min_rows:
        raise InvalidInput(
            f"This analysis needs at least {needs.min_rows} rows, and has {frame.height}."
        )
    return replace(table, frame=frame, positions=pl.Series(rows), rows_left_out=left_out), rows


def _reason_to_leave_out(
    table: Table, column: pl.Series, roles: dict[str, Role], given: dict[str, Role], needs: Needs
) -> str | None:
    role = roles.get(column.name)
    if role in _NEVER_INPUTS:
        return _NEVER_INPUTS[role] if column.name in given else f"looks like {_NEVER_INPUTS[role]}"
    if needs.inputs == "factors" and role == "outcome":
        return "an outcome"
    wanted = {"factors": "factor", "outcomes": "outcome"}.get(needs.inputs)
    if wanted and role != wanted:
        declared = (name for name, other in given.items() if other == wanted)
        if any(name not in needs.targets for name in declared):
            return f"not among the declared {needs.inputs}"
    if table.plain:
        return None
    if column.null_count() == len(column):
        return "always blank"
    kind = table.type_of(column.name)
    if kind in ("time", "text"):
        return "a time" if kind == "time" else "free text"
    if kind == "category" and needs.numbers_only and column.dtype != pl.Boolean:
        return "not a number"
    return CONSTANT if not needs.keep_constants and _never_varies(column) else None


def _never_varies(column: pl.Series) -> bool:
    # The first rows nearly always settle it.
    parts = (column.head(100), column)
    return not column.has_nulls() and all(part.min() == part.max() for part in parts)


def _groups(
    frame: pl.DataFrame, roles: dict[str, Role], reasons: dict[str, str | None], needs: Needs
) -> IntArray | None:
    """Replicates share a scenario or, where no column names one, all of their factors."""
    by = [name for name, role in roles.items() if role == "scenario"]
    by = by or [name for name, role in roles.items() if role == "factor"]
    if not by and (needs.inputs == "factors" or (needs.targets and "seed" in roles.values())):
        by = [name for name, reason in reasons.items() if reason is None]
    return replicate_groups(frame, by)


def _unnamed_groups(
    unfiltered: pl.DataFrame,
    frame: pl.DataFrame,
    roles: dict[str, Role],
    reasons: dict[str, str | None],
    notes: list[str],
) -> IntArray | None:
    """The replicates that the design shows, with a note. A filter would hide its balance."""
    if not {"scenario", "factor"}.isdisjoint(roles.values()):
        return None
    seeds = [name for name, role in roles.items() if role == "seed"]
    names = [n for n, why in reasons.items() if n not in seeds and why != CONSTANT]
    settings = unnamed_settings(unfiltered, names, seeds)
    groups, how = replicate_groups(frame, settings), f"share {listed(settings)}"
    for seed in seeds:
        if groups is None and not settings:
            groups, how = counted_groups(frame.get_column(seed)), f"count up through {seed!r}"
    if groups is not None:
        notes.append(f"Runs that {how} are taken for replicates; name a scenario to change that.")
    return groups


def _leave_out_results(
    frame: pl.DataFrame, groups: IntArray, roles: dict[str, Role], reasons: dict[str, str | None]
) -> list[str]:
    """Mark undeclared columns that differ between replicates, and return any note on that."""
    inputs = [name for name, reason in reasons.items() if reason is None]
    results = varying_within(frame, [name for name in inputs if name not in roles], groups)
    if results and results == inputs:
        return ["Every input varies within a scenario, so some may be results and not factors."]
    reasons.update(dict.fromkeys(results, "varies within a scenario, so it is no factor"))
    return []


def _leave_out_unnamed_results(
    frame: pl.DataFrame, roles: dict[str, Role], reasons: dict[str, str | None]
) -> None:
    """The same where no column names the scenario. A filter would hide the design's balance."""
    if {"scenario", "factor"}.isdisjoint(roles.values()):
        inputs = [name for name, reason in reasons.items() if reason is None]
        seeds = [name for name, role in roles.items() if role == "seed"]
        results = results_among(frame, inputs, seeds)
        reasons.update(dict.fromkeys(results, "varies between replicates, so it is no factor"))


def _check_inputs(inputs: list[str], reasons: dict[str, str | None], needs: Needs) -> None:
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
