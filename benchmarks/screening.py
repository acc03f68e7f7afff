"""Factor screening against its peers.

selection  real factors found, and false ones, on functions with known answers
noise      how often pure noise gives any selection
surrogate  the surrogate's error on fresh runs
real       cross-validated error on the multi-target tables in --data
speed      the time to select, and the time of the whole report
large      100,000 runs by 500 factors, three targets
gpu        the networks' training as a CUDA graph, eagerly, and on the CPU's cores
"""

import resource
import time
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.base import clone

import hotwash
from benchmarks import screening_peers as peers
from benchmarks.harness import arguments, print_table, side_by_side
from benchmarks.screening_functions import FUNCTIONS, NOISE
from hotwash.analyses.screening.api import SurrogateModel
from hotwash.analyses.screening.default.points import points_of
from hotwash.analyses.screening.default.proposals import recipe_for
from hotwash.analyses.screening.default.selection import find_factors
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import standardised, study_of
from hotwash.analyses.screening.training import Task
from hotwash.analyses.screening.validation import rrmse
from hotwash.api.analyses import analyse
from hotwash.learning.threads import CORES
from hotwash.progress import silent
from hotwash.schemas.screening import ScreenParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table

RUNS = 600
MULTI_TARGET = {"energy_efficiency": 2, "concrete_slump": 3, "residential_building": 2}
"""Each table, and how many of its last columns are targets."""


def selected(runs: pl.DataFrame) -> set[str]:
    """The default's selection on all runs, without the folds and surrogate of a whole report."""
    params = ScreenParams(targets=["y"])
    study = study_of(select(Table(runs), params), params)
    points = points_of(study, 0)
    found = find_factors(study, replace(points, splits=points.splits[-1:]), 0, "cpu", silent)
    return {study.names[factor] for factor in np.flatnonzero(found.active[0, 0])}


def arrays(runs: pl.DataFrame):
    values = standardised(runs.to_numpy())[0]
    return values[:, :-1], values[:, -1]


def seeds_of(options, count: int) -> range:
    return range(options.first_seed, options.first_seed + count)


def selection(options) -> None:
    def by_peer(peer):
        return lambda runs: {runs.columns[column] for column in peer(*arrays(runs))}

    tools = {"Hotwash": (selected, options.seeds)}
    if options.peer_seeds:
        tools |= {name: (by_peer(p), options.peer_seeds) for name, p in peers.SELECTORS.items()}
    scores = {}
    for name, function in FUNCTIONS.items():
        real = set(function.names(function.real))
        slight = set(function.names(function.slight))
        for choose, seeds in tools.values():
            found = [choose(function.runs(RUNS, seed)) for seed in seeds_of(options, seeds)]
            pairs = [(len(one & real) / len(real), len(one - real - slight)) for one in found]
            scores.setdefault(name, []).append(np.mean(pairs, axis=0))
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    print("Share of the real factors found / false factors a table")
    rows = ([name, *(f"{a:.2f} / {b:.2f}" for a, b in row)] for name, row in scores.items())
    print_table(["function", *tools], rows)


def noise(options) -> None:
    kinds = {
        "normal": lambda rng, rows: rng.standard_normal(rows),
        "log-normal": lambda rng, rows: rng.lognormal(0, 1.5, rows),
        "yes in 10%": lambda rng, rows: 1.0 * (rng.permutation(rows) < rows / 10),
    }

    def tables_with_a_selection(kind, rows, factors):
        for seed in seeds_of(options, options.seeds):
            rng = np.random.default_rng(seed)
            runs = pl.DataFrame(rng.random((rows, factors))).with_columns(y=kind(rng, rows))
            yield bool(selected(runs))

    shapes = [(RUNS, 100), (150, 50), (30, 49)]
    rows = (
        [name, *(f"{sum(tables_with_a_selection(kind, *s))} of {options.seeds}" for s in shapes)]
        for name, kind in kinds.items()
    )
    print_table(["noise", *(f"{rows} x {factors}" for rows, factors in shapes)], rows)


def surrogate(options) -> None:
    def errors(function, seed):
        runs = function.runs(RUNS + 3000, seed)
        x, y = arrays(runs)
        table = runs.with_columns(y=y)
        model = SurrogateModel.from_model(analyse("screen", table[:RUNS], {"targets": "y"}).model)
        predictions = [model.predict(table[RUNS:])]
        if options.peer_seeds:
            predictions += [
                peers.paper_loop(x[:RUNS], y[:RUNS])[1](x[RUNS:]),
                peers.boosted_trees().fit(x[:RUNS], y[:RUNS]).predict(x[RUNS:]),
            ]
        return [rrmse(y[RUNS:], prediction, y[:RUNS].mean()) for prediction in predictions]

    seeds = seeds_of(options, max(1, options.peer_seeds))
    scores = {
        name: np.mean([errors(function, seed) for seed in seeds], axis=0)
        for name, function in FUNCTIONS.items()
    }
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    print(f"RRMSE on 3,000 fresh runs. Their noise alone gives {NOISE / np.hypot(1, NOISE):.3f}")
    rows = ([name, *row, *row[0] / row[1:]] for name, row in scores.items())
    others = ["paper", "XGBoost", "over paper", "over XGBoost"] if options.peer_seeds else []
    print_table(["function", "Hotwash", *others], rows)


def real(options) -> None:
    regressors = peers.REGRESSORS if options.peer_seeds else {}

    def errors(runs, targets):
        """The peers are scored on the report's own folds."""
        params = ScreenParams(targets=targets)
        folds = study_of(select(Table(runs), params), params).folds
        x, y = (standardised(part.to_numpy())[0] for part in (runs.drop(targets), runs[targets]))
        yield hotwash.screen(runs, targets).error.rrmse
        for peer in regressors.values():
            predicted = np.empty_like(y)
            guessed = np.empty_like(y)
            for held in (folds == fold for fold in np.unique(folds)):
                predicted[held] = clone(peer).fit(x[~held], y[~held]).predict(x[held])
                guessed[held] = y[~held].mean(axis=0)
            yield np.mean([rrmse(*row) for row in zip(y.T, predicted.T, guessed.T, strict=True)])

    from sklearn.datasets import load_linnerud

    x, y = load_linnerud(return_X_y=True)
    tables = {"linnerud": (pl.DataFrame(np.hstack([x, y])), 3)}
    for name, count in MULTI_TARGET.items() if options.data else ():
        tables[name] = hotwash.read_table(options.data / f"{name}.csv"), count
    scores = {name: list(errors(t, t.columns[-count:])) for name, (t, count) in tables.items()}
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    print_table(["RRMSE", "Hotwash", *regressors], ([n, *row] for n, row in scores.items()))


def speed(options) -> None:
    runs = FUNCTIONS["Friedman"].runs(RUNS, 0)
    seconds = side_by_side(
        {"select": lambda: selected(runs), "whole report": lambda: hotwash.screen(runs, "y")}, 1
    )
    peers.paper_loop(*arrays(runs), epochs=1)
    start = time.perf_counter()
    peers.paper_loop(*arrays(runs))
    loop = time.perf_counter() - start
    rows = [[name, took, loop / took] for name, took in seconds.items()]
    print_table(["600 x 100", "seconds", "times as fast"], [["paper's loop", loop, 1.0], *rows])


def large(options) -> None:
    rng = np.random.default_rng(0)
    runs = pl.DataFrame({f"x{n:03}": rng.random(options.rows) for n in range(500)})
    truth = {}
    for at, name in enumerate(["Friedman", "Morris", "interactions"]):
        function = FUNCTIONS[name]
        own = runs.columns[100 * at : 100 * at + 20]
        y = function.formula(runs[own].to_numpy())
        runs = runs.with_columns(pl.Series(name, y + NOISE * y.std() * rng.normal(size=len(y))))
        truth[name] = {own[n] for n in function.real}, {own[n] for n in function.slight}
    start = time.perf_counter()
    cpu = time.process_time()
    report = hotwash.screen(runs, list(truth))
    took = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_table(["runs", "seconds", "CPU seconds", "peak GB"], [[options.rows, *took, peak]])
    rows = []
    for target in report.targets:
        found = {factor.name for factor in target.factors if factor.selected}
        real, slight = truth[target.name]
        counts = f"{len(found & real)} of {len(real)}", len(found - real - slight)
        rows.append([target.name, *counts, target.error.rrmse])
    print_table(["target", "real found", "false", "RRMSE"], rows)


def gpu(options) -> None:
    """Each time runs from arrays on the host to weights on the host, the capture included."""
    import torch

    if not torch.cuda.is_available():
        raise SystemExit("This part needs a CUDA device.")

    def times(rows, width):
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, width), dtype=np.float32)
        splits = [np.flatnonzero(np.arange(rows) % 5 != split) for split in range(6)]
        task = Task(x, x[:, :3] * x[:, 3:6], splits)
        recipe = recipe_for(rows)
        calls = {
            "graph": lambda: train(task, recipe, 0, "cuda"),
            "eager": lambda: train(task, recipe, 0, "cuda", graph=False),
            "cpu": lambda: train(task, recipe, 0, "cpu"),
        }
        graph, eager, cpu = side_by_side(calls, 3).values()
        return [f"{rows} x {width}", graph, eager, cpu, eager / graph, cpu / graph]

    print(f"{torch.cuda.get_device_name()}, against {CORES} CPU cores")
    columns = ["table", "graph s", "eager s", "CPU s", "over eager", "over CPU"]
    print_table(columns, (times(*shape) for shape in [(620, 144), (100_000, 500)]))


PARTS = {part.__name__: part for part in (selection, noise, surrogate, real, speed, large, gpu)}

if __name__ == "__main__":
    parser = arguments(__doc__, PARTS)
    parser.add_argument("--seeds", type=int, default=10, help="tables for each function")
    parser.add_argument(
        "--peer-seeds", type=int, default=1, help="the same for peers; 0 skips them"
    )
    parser.add_argument("--first-seed", type=int, default=0, help="the seed of the first table")
    parser.add_argument("--rows", type=int, default=100_000, help="runs in the large table")
    options = parser.parse_args()
    PARTS[options.part](options)
