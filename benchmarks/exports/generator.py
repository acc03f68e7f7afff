"""Draws an experiment, simulates it, and lays it out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.exports.experiment import Experiment, draw_experiment
from benchmarks.exports.export import Export, Failures
from benchmarks.exports.factors import pick
from benchmarks.exports.layouts import LAYOUTS, Output
from benchmarks.exports.names import Names
from benchmarks.exports.simulator import NOISE, Result, Simulator

# The share of exports with failed runs, and the least and most of their runs that fail.
FAILING_SHARE = 0.15
FAILED_RUNS = (0.04, 0.15)
FAILURE_CODES = (-999, -1, 9999, 1e30)

# Significant digits: C's %g, Dakota's default, and nearly all that a double holds.
DIGITS = (6, 10, 15)


def generate(count: int, seed: int = 0) -> Iterator[Export]:
    """Exports that go round the layouts, and round each layout's designs.

    An export depends only on the seed and its number, so a longer series extends a shorter one.
    """
    layouts = list(LAYOUTS)
    for number in range(count):
        lap, place = divmod(number, len(layouts))
        designs = LAYOUTS[layouts[place]].designs
        design = designs[(seed + lap + place) % len(designs)]
        yield draw_export(np.random.default_rng([seed, number]), number, layouts[place], design)


def draw_export(rng: np.random.Generator, number: int, layout_name: str, design: str) -> Export:
    layout = LAYOUTS[layout_name]
    # Seeds mean nothing to a simulator without noise.
    noise = pick(rng, ["low", "high"] if design == "seeds-by-plans" else NOISE)
    experiment = draw_experiment(rng, design, layout.logging, stochastic=noise != "none")
    model = Simulator(rng, experiment, NOISE[noise])
    names = Names(rng)
    settings = settings_of(experiment, names)

    produced = [model.target, *model.other_results(layout.numeric_results)]
    results = {names.take(produced[i].scale): produced[i] for i in rng.permutation(len(produced))}
    entity_results = {}
    if layout.logging.entities:
        of_entities = model.of_entities("of entities", model.latent)
        entity_results[names.take(of_entities.scale)] = of_entities
    kinds = {name: result.kind for name, result in (results | entity_results).items()}
    target = next(name for name, kind in kinds.items() if kind == "target")
    if entity_results and rng.integers(2):
        kinds[target] = "upstream"
        target = next(iter(entity_results))

    failures = draw_failures(rng, model, settings.columns) if rng.random() < FAILING_SHARE else None
    output = Output(
        experiment,
        settings,
        results_frame(experiment, results, failures),
        results_frame(experiment, entity_results, failures),
    )
    sheet = layout.arrange(rng, output)

    def spelled(name: str) -> str:
        return sheet.renamed.get(name, name)

    order = np.arange(len(settings)) if sheet.row_order is None else sheet.row_order
    frame = pl.DataFrame(sheet.columns)[order].rename(spelled)
    return Export(
        number=number,
        layout=layout_name,
        design=design,
        noise=noise,
        frame=as_printed(frame, pick(rng, DIGITS)),
        file_format=sheet.file_format,
        target=spelled(target),
        settings=tuple(spelled(settings.columns[index]) for index in model.varied),
        active=tuple(spelled(settings.columns[index]) for index in sorted(model.active)),
        result_kinds={spelled(name): kind for name, kind in kinds.items() if name != target},
        aliases=sheet.aliases,
        step=sheet.step if layout.logging.steps else None,
        entity=sheet.entity,
        run_of_row=experiment.of_rows("run")[order],
        group_of_row=groups_of(experiment, settings)[order],
        failures=replace(failures, cause=spelled(failures.cause)) if failures else None,
    )


def as_printed(frame: pl.DataFrame, digits: int) -> pl.DataFrame:
    """Rounds through text, since rounding by arithmetic turns 1e30 into 1.0000000000000002e30."""
    for column in frame.select(pl.col(pl.Float64)):
        values, value_of_row = np.unique(column.to_numpy(), return_inverse=True)
        printed = np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
        frame = frame.with_columns(pl.Series(column.name, printed[value_of_row]))
    return frame


def settings_of(experiment: Experiment, names: Names) -> pl.DataFrame:
    design = experiment.design
    columns = zip(design.factors, design.unit.T, strict=True)
    points = pl.DataFrame({names.take(f.kind): f.values(unit) for f, unit in columns})
    return points[experiment.of_rows("point")]


def groups_of(experiment: Experiment, settings: pl.DataFrame) -> np.ndarray:
    """Points that a design visits twice, such as its centre, are one group."""
    if experiment.design.block is not None:
        return experiment.design.block[experiment.of_rows("point")]
    return settings.select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy()


def draw_failures(rng: np.random.Generator, model: Simulator, settings: list[str]) -> Failures:
    """The runs with the highest values of one setting fail. Chance settles ties."""
    cause = pick(rng, model.varied)
    runs, first_row = np.unique(model.experiment.of_rows("run"), return_index=True)
    highest_first = np.lexsort((rng.random(len(runs)), -model.coded[cause][first_row]))
    count = int(np.ceil(rng.uniform(*FAILED_RUNS) * len(runs)))
    failed = np.sort(runs[highest_first[:count]])
    return Failures(pick(rng, FAILURE_CODES), settings[cause], tuple(failed.tolist()))


def results_frame(
    experiment: Experiment, results: dict[str, Result], failures: Failures | None
) -> pl.DataFrame:
    """A failed run still takes time, and its results that are not numbers are left empty."""
    frame = pl.DataFrame({name: result.values for name, result in results.items()})
    if failures is None:
        return frame
    rows = experiment.rows
    failed = rows["run"].is_in(failures.runs) & (rows["step"] == rows["last_step"])
    for name, result in results.items():
        if result.kind != "wall clock":
            code = failures.code if frame[name].dtype.is_numeric() else None
            frame = frame.with_columns(pl.when(failed).then(code).otherwise(name).alias(name))
    return frame
