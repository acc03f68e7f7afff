"""How a table was understood, in the sentence that opens every report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotwash.errors import counted, listed
from hotwash.schemas.arrays import IntArray
from hotwash.tables.structure.failures import failed_rows
from hotwash.tables.structure.finding import Structure
from hotwash.tables.structure.vocabulary import TRACK, named

# The sentence names this many columns of a kind, and counts them if they are more.
MOST_NAMES = 4


@dataclass(frozen=True)
class Reading:
    """What an analysis made of the table."""

    rows: IntArray
    plans: int | None = None
    summary: str | None = None
    """How each run's rows became one."""
    repeats: int | None = None
    """How many different rows there are, where some repeat each other."""
    targets: Sequence[str] = ()
    inputs: Sequence[str] | None = None
    """None where there is no analysis."""
    copies: Sequence[str] = ()


def sentence(structure: Structure, reading: Reading) -> str:
    """Such as: 120 runs of 24 scenarios; 3 settings; 'Survivors' is another result."""
    clauses = [
        _rows(structure, reading),
        *_columns(structure, reading),
        _copies(reading.copies),
        _failures(structure, reading),
    ]
    return "; ".join(filter(None, clauses)) + "."


def _noun(structure: Structure) -> str:
    runs = structure.runs
    if runs and runs.tracked and not runs.entities:
        return "track" if named(runs.ids, TRACK) else "agent"
    return "run" if runs or structure.experiment or structure.named("scenario", "seed") else "row"


def _count(groups: IntArray | None, rows: IntArray) -> int:
    return len(rows) if groups is None else int(np.count_nonzero(np.bincount(groups[rows])))


def _rows(structure: Structure, reading: Reading) -> str:
    runs, rows, noun = structure.runs, reading.rows, _noun(structure)
    count = _count(runs.of_row if runs else None, rows)
    text = counted(count, noun)
    groups = _count(structure.groups, rows)
    if groups < count:
        text += _grouping(structure, groups, reading.plans)
    elif reading.repeats:
        text += f", which are {reading.repeats:,} different ones and their repeats"
    if runs and count < len(rows):
        text += f", in {len(rows):,} rows"
        if reading.summary:
            text += f", each {noun} taken {reading.summary}"
        elif keys := [*filter(None, [runs.step]), *runs.entities]:
            text += f" by {listed(keys)}"
    return text


def _grouping(structure: Structure, count: int, plans: int | None) -> str:
    if not structure.named("factor", "scenario", "seed"):
        return f" in {counted(count, 'group')}"
    if plans is None and structure.named("factor"):
        return f" in {counted(count, 'block')}"
    under = f" under {counted(plans, 'plan')}" if plans and plans > 1 else ""
    return f" of {counted(count, 'scenario')}{under}"


def _columns(structure: Structure, reading: Reading) -> list[str]:
    settings = [name for name in structure.named("factor") if name not in reading.targets]
    results = [name for name in structure.named("outcome") if name not in reading.targets]
    inputs = reading.inputs
    step = [name for name in structure.named("step") if name in (inputs or ())]
    if not structure.experiment:
        if inputs is None:
            return ["no designed experiment"]
        left_out = [name for name in results if name not in inputs]
        return [counted(len(inputs), "input"), _results(left_out, structure, reading)]

    clauses = [counted(len(settings), "setting"), _results(results, structure, reading)]
    if inputs is None:
        return clauses
    taken = [name for name in settings if name in inputs]
    from_results = [name for name in results if name in inputs]
    if from_results:
        kinds = [counted(len(taken), "setting")] * bool(taken) + [
            counted(len(from_results), "result")
        ]
        whole = len(taken) == len(settings) and len(from_results) == len(results)
        read = "all are read" if whole else f"it reads {' and '.join(kinds)}"
        if not taken and len(from_results) == len(results):
            read = "it reads the results"
        return [f"{clauses[0]} and {counted(len(results), 'result')}, of which {read}"]
    if len(taken) < len(settings):
        clauses[0] += f", of which it reads {len(taken)}"
    clauses[0] += f", and the step {listed(step)}" * bool(step)
    return clauses


def _results(names: list[str], structure: Structure, reading: Reading) -> str:
    names = sorted(names)
    other = any(structure.roles.get(name) == "outcome" for name in reading.targets)
    if len(names) > MOST_NAMES:
        return counted(len(names), "other result" if other else "result")
    if len(names) == 1:
        return f"{listed(names)} is {'another' if other else 'a'} result"
    return f"{listed(names)} are {'other ' * other}results" if names else ""


def _copies(names: Sequence[str]) -> str:
    verb = "restates" if len(names) == 1 else "restate"
    return f"{listed(names, MOST_NAMES)} {verb} the target" if names else ""


def _failures(structure: Structure, reading: Reading) -> str:
    codes = structure.codes
    of_targets = {name: codes[name] for name in reading.targets if name in codes}
    codes = of_targets or codes
    failed = reading.rows[failed_rows(structure.frame, codes)[reading.rows]]
    if not len(failed):
        return ""
    count = _count(structure.runs.of_row if structure.runs else None, failed)
    values = " or ".join(f"{code:.10g}" for code in sorted(set(codes.values())))
    if of_targets or len(codes) > 1:
        return f"{counted(count, _noun(structure))} failed, with the code {values}"
    return f"{listed(codes)} holds the code {values} in {counted(count, _noun(structure))}"
