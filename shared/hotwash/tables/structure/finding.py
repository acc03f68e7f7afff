"""A table's structure: its runs, the role of each column, and the rows that belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray
from hotwash.schemas.columns import Role
from hotwash.tables.replicates import (
    constant_within,
    counted_groups,
    first_rows,
    group_codes,
    replicate_groups,
)
from hotwash.tables.roles import recognised_role
from hotwash.tables.structure import programs
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.experiment import Experiment, find_experiment
from hotwash.tables.structure.failures import find_codes, without_codes
from hotwash.tables.structure.groups import blocks, joined, stretches
from hotwash.tables.structure.runs import Runs, find_runs
from hotwash.tables.structure.vocabulary import is_named, named
from hotwash.tables.structure.weighing import Hints
from hotwash.tables.table import Table

# What it counts for, in nats, that a column holds still through a run.
STEADY = 1.5
# A column that names this many tracks shows that the rows are sightings, and no experiment's runs.
FEWEST_TRACKS = 10
# With nothing else to show an experiment, a log needs this many numbers that hold still in a run.
FEWEST_IN_A_LOG = 3


@dataclass(frozen=True)
class Structure:
    frame: pl.DataFrame
    declared: dict[str, Role]
    roles: dict[str, Role]
    """Declared or found. An input of a table with no experiment in it has none."""
    runs: Runs | None = None
    experiment: Experiment | None = None
    codes: dict[str, float] = field(default_factory=dict)
    """The value that stands for a failed run, in each column that has one."""

    def named(self, *roles: Role) -> list[str]:
        return [name for name in self.frame.columns if self.roles.get(name) in roles]

    def changing(self, names: Sequence[str]) -> list[str]:
        """Those of these columns that change within a run."""
        steady = constant_within(self.frame, names, self.runs.of_row) if self.runs else names
        return [name for name in names if name not in steady]

    def highest_number(self, role: Role) -> int | None:
        """The highest number of a run or a scenario. That of R0042 is 42."""
        names = self.named(role)
        for name in named(names, words.RUN) or names:
            column = self.frame[name]
            if not column.dtype.is_numeric():
                column = column.cast(pl.String).str.extract(r"^\D*(\d{1,15})$")
            highest = column.cast(pl.Int64, strict=False).max()
            if isinstance(highest, int) and not is_named(name, words.PLAN):
                return highest
        return None

    def plans(self, rows: IntArray) -> int | None:
        """How many plans these rows have, where each scenario is run under each."""
        settings = self.named("factor")
        if self.groups is None or not settings:
            return None
        shared = constant_within(self.frame, settings, self.groups)
        levers = [name for name in settings if name not in shared]
        if not levers:
            return 1
        plans = self.frame.select(levers)[rows].n_unique()
        scenarios = np.count_nonzero(np.bincount(self.groups[rows]))
        # Some runs may have been lost, or filtered out.
        return plans if plans * scenarios <= 2 * len(rows) else None

    @cached_property
    def points(self) -> IntArray | None:
        """Each row's combination of settings, where some are run more than once."""
        settings = self.named("factor") if self.experiment else []
        if (
            not settings
            or not self.runs
            or self.changing([name for name in settings if name in self.declared])
        ):
            return replicate_groups(self.frame, settings)
        of_run = group_codes(self.frame[first_rows(self.runs.of_row)], settings)
        return of_run[self.runs.of_row] if of_run.max() else None

    @cached_property
    def blocks(self) -> IntArray | None:
        return blocks(self.frame, self.named("factor"), self.points) if self.experiment else None

    @cached_property
    def groups(self) -> IntArray | None:
        """Rows that are not independent share a number. None if all are."""
        runs = self.runs.of_row if self.runs else None
        return joined(self._scenarios(), runs)

    def _scenarios(self) -> IntArray | None:
        scenarios = replicate_groups(self.frame, self.named("scenario"))
        if "scenario" in self.declared.values():
            return scenarios
        if (found := joined(scenarios, self.blocks)) is not None:
            return found
        if self.points is not None:
            return self.points
        if self.runs:
            return None
        for name in self.named("id", "entity"):
            if is_named(name, words.PLAN, words.SAVED_INDEX):
                continue
            groups = replicate_groups(self.frame, [name])
            if groups is not None:
                return groups
        counted = (counted_groups(self.frame[seed]) for seed in self.named("seed"))
        found = next((groups for groups in counted if groups is not None), None)
        if found is None and not self.experiment:
            return stretches(self.frame, [n for n in self.frame.columns if n not in self.roles])
        return found


def find_structure(
    table: Table,
    declared: dict[str, Role],
    targets: Sequence[str] = (),
    inputs: Collection[str] = (),
) -> Structure:
    """Neither the `targets` nor the `inputs` that the user names are taken for bookkeeping."""
    frame = table.frame
    if table.plain or frame.height < 2:
        roles = {} if table.plain else _recognised(frame, declared, [*targets, *inputs])
        return Structure(frame, declared, roles | declared)
    spoken_for = {*declared, *targets, *inputs}
    roles = _recognised(frame, declared, spoken_for)
    free = [name for name in frame.columns if name not in spoken_for]
    # The step stays one when it is named, as in asking what makes runs last long.
    steps = {*named(inputs, words.STEP), *named(targets, words.STEP_COUNT)} - set(declared)
    runs = find_runs(frame, declared, roles, free + sorted(steps))
    roles |= _roles_of_runs(frame, runs, free, roles)
    roles |= declared

    measured = [
        name
        for name in frame.columns
        if roles.get(name) in (None, "factor", "outcome")
        and table.type_of(name) in ("number", "category")
        and not never_varies(frame[name])
    ]
    codes = find_codes(frame, [name for name in measured if roles.get(name) != "factor"])
    experiment = None
    if "factor" in declared.values() or not _holds_tracks(frame, roles, runs):
        experiment = _experiment(without_codes(frame, codes), measured, roles, runs, targets)
    if experiment:
        found: dict[str, Role] = dict.fromkeys(measured, "outcome")
        found.update(dict.fromkeys(experiment.settings, "factor"))
        roles = found | roles
        roles |= dict.fromkeys(_plan_numbers(frame, experiment.settings, spoken_for), "id")
        codes = {name: code for name, code in codes.items() if roles[name] != "factor"}
    return Structure(frame, declared, roles, runs, experiment, codes)


def never_varies(column: pl.Series) -> bool:
    if column.has_nulls():
        return column.null_count() == len(column)
    # The first rows nearly always settle it.
    return all(part.min() == part.max() for part in (column.head(100), column))


def _holds_tracks(frame: pl.DataFrame, roles: dict[str, Role], runs: Runs | None) -> bool:
    ids = [name for name in named(frame.columns, words.TRACK) if roles.get(name) == "id"]
    return bool(runs and runs.tracked) or any(frame[n].n_unique() >= FEWEST_TRACKS for n in ids)


def _recognised(
    frame: pl.DataFrame, declared: dict[str, Role], spoken_for: Collection[str]
) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for column in frame:
        if column.name not in spoken_for and column.count() and (role := recognised_role(column)):
            is_overruled = role == "scenario" and "scenario" in declared.values()
            roles[column.name] = "id" if is_overruled else role
    return roles


def _roles_of_runs(
    frame: pl.DataFrame, runs: Runs | None, free: list[str], known: dict[str, Role]
) -> dict[str, Role]:
    """The columns that number runs, steps, entities and replicates."""
    roles: dict[str, Role] = {}
    for name in named(free, words.ITERATION, words.RUN):
        if name not in known and _numbers_replicates(frame[name]):
            roles[name] = "seed"
    if runs:
        roles |= dict.fromkeys(runs.ids, "id")
        roles |= dict.fromkeys(runs.entities, "entity")
        if runs.step:
            roles[runs.step] = "step"
    return roles


def _numbers_replicates(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or column.min() not in (0, 1):
        return False
    values, counts = np.unique(column.to_numpy(), return_counts=True)
    return bool((np.diff(values) == 1).all() and counts.min() > counts.max() / 2)


def _experiment(
    frame: pl.DataFrame,
    measured: list[str],
    roles: dict[str, Role],
    runs: Runs | None,
    targets: Sequence[str],
) -> Experiment | None:
    columns = frame.columns
    results = [name for name in programs.known_results(columns) if roles.get(name) != "factor"]
    candidates = [n for n in measured if roles.get(n) != "outcome" and n not in results]
    evidence = programs.evidence_of_names(candidates)
    per_run = frame
    if runs:
        steady = constant_within(frame, candidates, runs.of_row)
        candidates = [n for n in candidates if n in steady or roles.get(n) == "factor"]
        evidence = dict.fromkeys(candidates, STEADY) | evidence
        per_run = frame[first_rows(runs.of_row)]
    scenario = [name for name, role in roles.items() if role == "scenario"]
    hints = Hints(
        targets=targets,
        declared=[name for name in candidates if roles.get(name) == "factor"],
        evidence=evidence,
        scenario=replicate_groups(per_run, scenario),
        has_results=len(candidates) < len(measured),
        seeded="seed" in roles.values(),
        simulated=programs.has_known_ids(columns) or bool(runs and named(runs.ids, words.RUN)),
        known_layout=programs.is_known_layout(columns),
        dividers=programs.dividers(columns, candidates, roles),
    )
    found = find_experiment(per_run.select(candidates), hints)
    # A track has a few attributes that stay as they are, such as its size.
    is_track = (
        runs
        and found
        and not found.certain
        and sum(frame[n].dtype.is_numeric() for n in found.settings) < FEWEST_IN_A_LOG
    )
    return None if is_track else found


def _plan_numbers(frame: pl.DataFrame, settings: list[str], spoken_for: set[str]) -> list[str]:
    """Columns that number plans whose levers stand beside them. The levers say all that they do."""
    numbers = []
    for name in named(settings, words.PLAN):
        if frame[name].dtype.is_integer() and name not in spoken_for:
            others = [other for other in settings if other != name]
            levers = constant_within(frame, others, group_codes(frame, [name]))
            if levers and frame.n_unique(levers) == frame[name].n_unique():
                numbers.append(name)
    return numbers
