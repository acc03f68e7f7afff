"""The columns that an analysis takes as inputs, and its reason for leaving out each other one."""

import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.analysis import Needs
from hotwash.schemas.campaigns import COLUMN_PREFIX
from hotwash.schemas.columns import Role
from hotwash.tables.selected_rows import Rows
from hotwash.tables.structure.copies import copies_of
from hotwash.tables.structure.finding import Structure, never_varies
from hotwash.tables.table import Table
from hotwash.tables.targets import filled_with

CONSTANT = "never varies"
COPY = "restates the target"
_BOOKKEEPING = {
    "id": "an id",
    "entity": "an id",
    "scenario": "a scenario",
    "seed": "a seed",
    "ignore": "ignored",
}


def reasons_to_leave_out(rows: Rows, structure: Structure, needs: Needs) -> dict[str, str | None]:
    """For each column but the targets. An input has None."""
    table = rows.table
    reasons = {
        column.name: _unusable(rows, column, structure, needs)
        for column in table.frame
        if column.name not in needs.targets
    }
    if needs.keep_blank_targets and needs.target_type == "class":
        for name in filled_with(table, needs.targets[0]):
            reasons[name] = reasons[name] or "blank wherever the label is"
    if table.plain or table.all_inputs:
        return reasons

    judged = needs.target_type == "class" and any(_is_judgement(table, n) for n in needs.targets)
    judged |= needs.learns and any(name.startswith(COLUMN_PREFIX) for name in needs.targets)
    usable = [name for name, reason in reasons.items() if reason is None]
    wanted = _wanted_role(structure, needs, usable, judged)
    if wanted:
        reasons |= {name: _of_another_role(name, wanted, structure, needs) for name in usable}
    if wanted == "factor":
        _ask_if_in_doubt(structure, needs, usable)
    if needs.inputs != "outcomes" and not judged:
        _leave_out_copies(table, structure, needs, reasons)
    return reasons


def _unusable(rows: Rows, column: pl.Series, structure: Structure, needs: Needs) -> str | None:
    name, role = column.name, structure.roles.get(column.name)
    if role in _BOOKKEEPING:
        return (
            _BOOKKEEPING[role] if name in structure.declared else f"looks like {_BOOKKEEPING[role]}"
        )
    reads_steps = (needs.learns or needs.learn_from == "all") and not rows.summary
    may_take_step = reads_steps or name in needs.named_inputs
    if role == "step" and not may_take_step:
        return "the time step"
    if rows.table.plain:
        return None
    if column.null_count() == len(column):
        return "always blank"
    kind = rows.table.type_of(name)
    if kind in ("time", "text"):
        return "a time" if kind == "time" else "free text"
    if kind == "category" and needs.numbers_only and column.dtype != pl.Boolean:
        return "not a number"
    return CONSTANT if not needs.keep_constants and never_varies(column) else None


def _is_judgement(table: Table, target: str) -> bool:
    """Whether a class is an expert's verdict on a run's results, and not one of those results."""
    frame = table.frame
    if target.startswith(COLUMN_PREFIX) or frame[target].null_count() >= len(frame) / 2:
        return True
    # These are the columns that labeling writes.
    is_labeled = target == "label" and frame.schema.get("source") == pl.String
    return is_labeled and frame["source"].is_in(["expert", "model"]).all()


def _wanted_role(
    structure: Structure, needs: Needs, usable: list[str], judged: bool
) -> Role | None:
    """The role that the inputs must have, if any."""
    roles, experiment = structure.roles, structure.experiment
    results = [name for name in usable if roles.get(name) == "outcome"]
    declared = [name for name in results if name in structure.declared]
    if needs.inputs == "factors":
        return "factor"
    if needs.inputs == "outcomes":
        found = experiment is not None and experiment.certain and len(results) >= needs.min_inputs
        # A few words, such as won and lost, would make nearly all runs look the same.
        found = found and any(structure.frame[name].dtype.is_numeric() for name in results)
        return "outcome" if declared or (found and needs.learn_from != "all") else None
    if needs.learn_from == "auto":
        of_results = needs.learns and all(roles.get(name) == "outcome" for name in needs.targets)
        return "factor" if of_results and not judged and len(results) < len(usable) else None
    if needs.learn_from == "results" and not results:
        raise InvalidInput("No column is known to be a result; name the results with --outcome.")
    wanted: dict[str, Role] = {"settings": "factor", "results": "outcome"}
    return wanted.get(needs.learn_from)


def _of_another_role(name: str, wanted: Role, structure: Structure, needs: Needs) -> str | None:
    role, declared = structure.roles.get(name), structure.declared
    if name in needs.named_inputs and not (name in declared and needs.inputs != "all"):
        return None
    if role == "outcome" and wanted == "factor":
        return "an outcome" if name in declared else "a result, not a setting"
    others = (other for other in declared if other not in needs.targets)
    only_declared = needs.inputs != "all" and any(declared[other] == wanted for other in others)
    if only_declared and declared.get(name) != wanted:
        return f"not among the declared {needs.inputs}"
    if wanted == "outcome" and role == "factor":
        return "a setting, not a result"
    if wanted == "outcome" and role is None and never_varies(structure.frame[name]):
        return CONSTANT
    return None


def _ask_if_in_doubt(structure: Structure, needs: Needs, usable: list[str]) -> None:
    doubtful = structure.experiment.doubtful if structure.experiment else []
    if taken := [name for name in doubtful if name in usable and name not in needs.named_inputs]:
        raise InvalidInput(
            f"It is unclear whether the experiment set {listed(taken)} or the runs produced "
            f"{'it' if len(taken) == 1 else 'them'}, and the answer depends on that. Name a "
            "result with --outcome, or all of the settings with --factor."
        )


def _leave_out_copies(
    table: Table, structure: Structure, needs: Needs, reasons: dict[str, str | None]
) -> None:
    """A setting that fixes the target is its cause. So is the only input, for want of another."""
    inputs = [name for name, reason in reasons.items() if reason is None]
    suspects = [
        name
        for name in inputs
        if structure.roles.get(name) not in ("factor", "step") and name not in needs.named_inputs
    ]
    copies = {name for target in needs.targets for name in copies_of(table.frame, target, suspects)}
    if len(copies) < len(inputs):
        reasons.update(dict.fromkeys(copies, COPY))
