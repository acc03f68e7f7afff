"""Layouts: the ids that each program adds, and its order and spelling of columns and rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from benchmarks.exports import formats
from benchmarks.exports.designs import DESIGNS, PLAN_NAMES
from benchmarks.exports.experiment import Experiment, Logging
from benchmarks.exports.factors import pick

# What home-made logs call a run and the time.
RUN_NAMES = ("trial", "episode", "sortie", "case_no", "sim", "mission", "exp")
TIME_NAMES = ("tick", "clock_s", "day", "frame", "minute", "period", "sim_time")

# Parameters that an experiment holds fixed, which Mesa and NetLogo write all the same.
CONSTANTS = {"width": 20, "height": 20, "regrowth_time": 30}


@dataclass(frozen=True)
class Output:
    """What the simulator gives a layout, with the rows in the runs' order."""

    experiment: Experiment
    settings: pl.DataFrame
    results: pl.DataFrame
    entity_results: pl.DataFrame

    def index(self, name: str, alias: str, first: int = 0) -> pl.Series:
        """A column of the experiment's rows, under a program's name and counted from `first`."""
        return (self.experiment.rows[name] + first).alias(alias)


@dataclass(frozen=True)
class Sheet:
    """A laid-out table. Its rows are put in order and its columns renamed last, with the truth."""

    columns: list[pl.Series]
    file_format: formats.FileFormat = formats.CSV
    row_order: np.ndarray | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    step: str | None = None
    entity: str | None = None


@dataclass(frozen=True)
class Layout:
    arrange: Callable[[np.random.Generator, Output], Sheet]
    designs: tuple[str, ...]
    logging: Logging = field(default_factory=Logging)
    numeric_results: bool = False


def any_csv(rng: np.random.Generator) -> formats.FileFormat:
    return pick(rng, [formats.CSV, formats.PANDAS, formats.INDEXED_PANDAS])


def pandas_csv(rng: np.random.Generator) -> formats.FileFormat:
    return pick(rng, [formats.PANDAS, formats.INDEXED_PANDAS])


def constants(rng: np.random.Generator, output: Output) -> list[pl.Series]:
    chosen = list(CONSTANTS.items())[: rng.integers(len(CONSTANTS) + 1)]
    return [pl.Series(name, np.full(len(output.settings), value)) for name, value in chosen]


def scenario_of_rows(experiment: Experiment) -> np.ndarray:
    point = experiment.of_rows("point")
    crossing = experiment.design.crossing
    return crossing.scenario[point] if crossing else point


def plain(rng: np.random.Generator, output: Output) -> Sheet:
    return Sheet([*output.settings, *output.results], any_csv(rng))


def with_ids(rng: np.random.Generator, output: Output) -> Sheet:
    ids = [
        output.index("run", "run_id", first=1),
        pl.Series("scenario", scenario_of_rows(output.experiment) + 1),
        output.index("replicate", "replicate", first=1),
        output.index("seed", "seed"),
    ]
    return Sheet([*ids, *output.settings, *output.results], any_csv(rng))


def mesa(rng: np.random.Generator, output: Output) -> Sheet:
    """The rows of `batch_run`. Seeds that are swept are a parameter, and take no iterations."""
    iteration = output.index("replicate", "iteration")
    parameters = [*constants(rng, output), *output.settings]
    if output.experiment.design.common_seeds:
        iteration *= 0
        parameters.append(output.index("seed", "seed"))
    ids = [output.index("run", "RunId"), iteration, output.index("step", "Step")]
    columns = [*ids, *parameters, *output.results]
    entity = "AgentID" if output.entity_results.width else None
    if entity:
        columns += [output.index("entity", entity, first=1), *output.entity_results]
    reporters = output.results.columns + output.entity_results.columns
    renamed = {name: name.title().replace("_", "") for name in reporters}
    return Sheet(columns, pandas_csv(rng), renamed=renamed, step="Step", entity=entity)


def netlogo(rng: np.random.Generator, output: Output) -> Sheet:
    """BehaviorSpace's table output."""
    variables = [*output.settings, *constants(rng, output)]
    if output.experiment.design.common_seeds:
        variables.append(output.index("seed", "random_seed"))
    run = output.index("run", "[run number]", first=1)
    columns = [run, *variables, output.index("step", "[step]"), *output.results]
    renamed = {column.name: column.name.replace("_", "-") for column in columns}
    for column in columns:
        if column.dtype == pl.Boolean:
            renamed[column.name] += "?"
        elif column.dtype.is_integer() and column.name in output.results:
            renamed[column.name] = f"count {renamed[column.name]}"
    order = order_of_threads(rng, output.experiment)
    return Sheet(columns, formats.NETLOGO, order, renamed, step="[step]")


def order_of_threads(rng: np.random.Generator, experiment: Experiment) -> np.ndarray:
    """The order in which rows are written when each free thread takes the next run."""
    _, first_row, run = np.unique(experiment.of_rows("run"), return_index=True, return_inverse=True)
    step_seconds = rng.lognormal(0, 0.2, len(first_row))
    run_seconds = step_seconds * (experiment.of_rows("last_step")[first_row] + 1)
    free_at = np.zeros(pick(rng, [2, 4, 8]))
    starts = []
    for seconds in run_seconds:
        thread = free_at.argmin()
        starts.append(free_at[thread])
        free_at[thread] += seconds
    written_at = np.array(starts)[run] + step_seconds[run] * (experiment.of_rows("step") + 1)
    return np.argsort(written_at, kind="stable")


def dakota(rng: np.random.Generator, output: Output) -> Sheet:
    """Dakota has no Booleans, and lists real variables, then integers, then strings."""
    variables = output.settings.with_columns(pl.col(pl.Boolean).cast(pl.Int64))
    ordered = variables.select(pl.col(pl.Float64), pl.col(pl.Int64), pl.col(pl.String))
    interface = pl.Series("interface", [pick(rng, ["NO_ID", "SIM"])] * len(ordered))
    ids = [output.index("run", "eval_id", first=1), interface]
    return Sheet([*ids, *ordered, *output.results], formats.DAKOTA)


def ema_workbench(rng: np.random.Generator, output: Output, named: bool = False) -> Sheet:
    """The experiments (uncertainties, levers, scenario, policy, model) and the scalar outcomes."""
    crossing = output.experiment.design.crossing
    rows = len(output.settings)
    scenario = scenario_of_rows(output.experiment)
    factors = output.settings.get_columns()
    renamed = {}
    aliases = ()
    if crossing is None:
        policy = pl.Series("policy", ["None"] * rows)
    elif crossing.levers == 0:
        policy = factors.pop()
        renamed = {policy.name: "policy"}
    else:
        plan = crossing.plan[output.experiment.of_rows("point")]
        policy = pl.Series("policy", np.array(PLAN_NAMES)[plan] if named else plan)
        aliases = ("policy",)
        if not named:
            # Sampled policies and scenarios are numbered by one counter.
            scenario = scenario + plan.max() + 1
    ids = [pl.Series("scenario", scenario), policy, pl.Series("model", ["model"] * rows)]
    columns = [*factors, *ids, *output.results]
    return Sheet(columns, pandas_csv(rng), renamed=renamed, aliases=aliases)


def step_log(rng: np.random.Generator, output: Output, with_run_id: bool = True) -> Sheet:
    """A home-made log. With no run id, only the clock's return to 0 parts two replicates."""
    interval = pick(rng, [1, 1, 10, 0.5])
    time = output.index("step", pick(rng, TIME_NAMES)) * interval
    ids = [time]
    if with_run_id:
        run = output.index("run", pick(rng, RUN_NAMES), first=1)
        as_text = pl.Series(run.name, [f"R{number:04}" for number in run])
        ids.insert(0, pick(rng, [run, as_text]))
    body = pick(rng, [[*output.settings, *output.results], [*output.results, *output.settings]])
    return Sheet([*ids, *body], any_csv(rng), step=time.name)


def shuffled(rng: np.random.Generator, output: Output) -> Sheet:
    """Neither a column's place, nor its name, nor the rows' order gives a hint."""
    columns = [*output.settings, *output.results]
    columns = [columns[index] for index in rng.permutation(len(columns))]
    prefix = pick(rng, ["V", "col_", "c"])
    renamed = {column.name: f"{prefix}{place}" for place, column in enumerate(columns, 1)}
    return Sheet(columns, row_order=rng.permutation(len(output.settings)), renamed=renamed)


def alphabetical(rng: np.random.Generator, output: Output) -> Sheet:
    """Records with sorted keys, gathered from a cluster in the order in which they finished."""
    columns = [output.index("seed", "seed"), *output.settings, *output.results]
    columns.sort(key=lambda column: column.name)
    return Sheet(columns, any_csv(rng), order_of_threads(rng, output.experiment))


ALL = tuple(DESIGNS)
CROSSED = ("scenarios-by-plans",)
UNCROSSED = tuple(name for name in ALL if not name.endswith("-by-plans"))
# Seeds can be crossed with plans only where the table shows a seed.
UNSEEDED = (*UNCROSSED, *CROSSED)
# Mesa and NetLogo sweep a grid unless a script feeds them points, so grids come up more often.
SWEPT = (*UNCROSSED, "full-factorial", "seeds-by-plans", "full-factorial")

ONCE = Logging(replicates=False)
STEPS = Logging(steps=True)

LAYOUTS = {
    "plain": Layout(plain, UNSEEDED),
    "ids": Layout(with_ids, ALL),
    "mesa-final": Layout(mesa, SWEPT, Logging(replicates_outermost=True)),
    "mesa-steps": Layout(mesa, SWEPT, Logging(replicates_outermost=True, steps=True)),
    "mesa-agents": Layout(
        mesa, SWEPT, Logging(replicates_outermost=True, steps=True, entities=True)
    ),
    "netlogo-final": Layout(netlogo, SWEPT),
    "netlogo-steps": Layout(netlogo, SWEPT, STEPS),
    "dakota": Layout(dakota, UNCROSSED, ONCE, numeric_results=True),
    "ema-scenarios": Layout(ema_workbench, UNCROSSED, ONCE, numeric_results=True),
    "ema-numbered-policies": Layout(ema_workbench, CROSSED, ONCE, numeric_results=True),
    "ema-named-policies": Layout(
        partial(ema_workbench, named=True), CROSSED, ONCE, numeric_results=True
    ),
    "log": Layout(step_log, UNSEEDED, STEPS),
    "log-without-run-id": Layout(partial(step_log, with_run_id=False), UNSEEDED, STEPS),
    "shuffled": Layout(shuffled, UNSEEDED),
    "alphabetical": Layout(alphabetical, ALL),
}
