"""An experiment: a design's runs, and the rows that are logged for each."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.exports.designs import DESIGNS, MAX_FACTORS, Design
from benchmarks.exports.factors import pick

# The sizes of study that the benchmark covers.
MIN_RUNS = 30
MAX_RUNS = 600
MAX_REPLICATES = 5

# Even a stochastic simulator is often run once for each point.
REPLICATED_SHARE = 0.6

# Some studies lose a few runs to a crashed worker, which unbalances the design.
LOSSY_SHARE = 0.2
MAX_LOST = 0.05

# Short logs keep the benchmark fast, and hold the same structure as long ones.
STEP_COUNTS = (5, 10, 20, 40)
ENTITY_STEP_COUNTS = (4, 8)
ENTITY_COUNTS = (3, 5, 10)

# Some models stop on a condition, so that their runs differ in length.
EARLY_STOP_SHARE = 0.3


@dataclass(frozen=True)
class Logging:
    """What a program repeats and logs."""

    replicates: bool = True
    replicates_outermost: bool = False
    """Whether the whole design is run once before any point is run again."""
    steps: bool = False
    entities: bool = False


@dataclass(frozen=True)
class Experiment:
    design: Design
    rows: pl.DataFrame
    """Each row's run, point, replicate, seed, last_step, step and entity, in the runs' order."""

    def of_rows(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()


def draw_experiment(
    rng: np.random.Generator, design_name: str, logging: Logging, stochastic: bool
) -> Experiment:
    """Designs come in sizes of their own, so they are drawn until one is of a size in range."""
    replicates = 1
    replicated = design_name == "seeds-by-plans" or rng.random() < REPLICATED_SHARE
    if logging.replicates and stochastic and replicated:
        replicates = int(rng.integers(2, MAX_REPLICATES + 1))
    while True:
        wanted = np.exp(rng.uniform(np.log(MIN_RUNS), np.log(MAX_RUNS)))
        design = DESIGNS[design_name](rng, max(MIN_RUNS // 2, round(wanted / replicates)))
        runs = draw_runs(rng, design, replicates, logging)
        if MIN_RUNS <= len(runs) <= MAX_RUNS and len(design.factors) <= MAX_FACTORS:
            return Experiment(design, draw_rows(rng, runs, logging))


def draw_runs(
    rng: np.random.Generator, design: Design, replicates: int, logging: Logging
) -> pl.DataFrame:
    point, replicate = np.indices((len(design.unit), replicates)).reshape(2, -1)
    seeds = rng.integers(2**31, size=len(point))
    if design.common_seeds:
        first_seed = pick(rng, [0, 1, 42, 1000])
        seeds = first_seed + replicate
    elif design.crossing:
        # Every plan meets a scenario with the same seeds.
        seeds = seeds[design.crossing.scenario[point] * replicates + replicate]
    runs = pl.DataFrame({"point": point, "replicate": replicate, "seed": seeds})
    if logging.replicates_outermost:
        runs = runs.sort("replicate", "point")
    runs = runs.with_columns(run=np.arange(len(runs)))
    if rng.random() < LOSSY_SHARE:
        lost = np.ceil(rng.uniform(0, MAX_LOST) * len(runs))
        runs = runs.filter(rng.permutation(len(runs)) >= lost)
    return runs


def draw_rows(rng: np.random.Generator, runs: pl.DataFrame, logging: Logging) -> pl.DataFrame:
    steps = pick(rng, ENTITY_STEP_COUNTS if logging.entities else STEP_COUNTS)
    last_step = np.full(len(runs), steps)
    if rng.random() < EARLY_STOP_SHARE:
        last_step = np.minimum(steps, rng.integers(steps // 2, steps * 3 // 2, len(runs)))
    rows = runs.with_columns(last_step=last_step, step=last_step)
    if logging.steps:
        rows = rows.with_columns(step=pl.int_ranges(0, pl.col("last_step") + 1)).explode("step")
    entities = pick(rng, ENTITY_COUNTS) if logging.entities else 1
    return rows.with_columns(entity=pl.int_ranges(0, pl.repeat(entities, pl.len()))).explode(
        "entity"
    )
