"""How often a table's structure is found with nothing declared, and what finding it costs.

exports   `screen` on generated exports, read from their files, with no option but the target
roles     the roles alone, which is quick enough for thousands of exports; lists each mistake
cost      the seconds that finding the structure takes, beside those of each analysis
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import shapes
from benchmarks.exports import Export, generate
from benchmarks.harness import arguments, print_table, side_by_side
from hotwash.analyses.running import prepare
from hotwash.api.analyses import analyse
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Scope
from hotwash.schemas.registry import analysis_of
from hotwash.schemas.screening import ScreenParams
from hotwash.tables.reading import load_table
from hotwash.tables.table import Table


def read(options) -> Iterator[tuple[Export, Table]]:
    with tempfile.TemporaryDirectory() as folder:
        for export in generate(options.count, options.seed):
            yield export, load_table(export.write(Path(folder)))


def mistakes(export: Export, scope: Scope) -> dict[str, list[object]]:
    """What is wrong with a scope, by kind. A plan's name or number may or may not be an input."""
    rightful = {*export.settings, *export.aliases}
    says_failed = "failed, with the code" in scope.structure
    return {
        "a real setting is left out": [n for n in export.settings if n not in scope.inputs],
        "a result is among the factors tested": [n for n in scope.inputs if n not in rightful],
        "the runs are miscounted": [scope.rows] * (scope.rows != export.runs),
        "failed runs are missed or imagined": [scope.structure]
        * (says_failed != bool(export.failures)),
    }


def judge(options, whole: bool) -> None:
    counts = Counter()
    for export, table in read(options):
        params = {"targets": export.target}
        try:
            if whole:
                report = analyse("screen", table, params).report
            scope = report.scope if whole else prepare(table, ScreenParams(**params)).scope
        except InvalidInput as error:
            found = {"it stops to ask": [str(error)]}
        else:
            found = mistakes(export, scope) | {"it stops to ask": []}
            if whole:
                results = [name for name in report.selected if name in export.results]
                found["a result is selected as a factor"] = results
        counts.update({kind: int(bool(what)) for kind, what in found.items()})
        for kind, what in found.items():
            if what:
                print(f"{export.name}: {kind}: {what}", flush=True)
    rows = ([kind, count, f"{count / options.count:.1%}"] for kind, count in counts.items())
    print_table([f"Of {options.count:,} exports", "Count", "Share"], rows)


def exports(options) -> None:
    judge(options, whole=True)


def roles(options) -> None:
    judge(options, whole=False)


def logged_runs(runs: int, steps: int) -> pl.DataFrame:
    """Eight settings, two replicates, and four results that wander through each run."""
    rng = np.random.default_rng(0)
    run, step = np.indices((runs, steps)).reshape(2, -1)
    settings = rng.random((runs // 2, 8))[run // 2]
    walks = rng.normal(size=(4, runs, steps)).cumsum(axis=2).reshape(4, -1) / np.sqrt(steps)
    results = {f"r{n}": 4 * settings[:, n] + settings[:, 4] + walk for n, walk in enumerate(walks)}
    frame = pl.DataFrame({"run": run, "tick": step}).hstack(pl.DataFrame(settings))
    frame = frame.with_columns(**results).rename({"r0": "score"})
    return frame.with_columns(verdict=pl.col("score") > 2.5)


def cost(options) -> None:
    """The structure's time is that of the whole selection, which also filters and checks."""
    shape = next(iter(shapes.SHAPES.values()))
    tables = {
        "600 runs": logged_runs(600, 1).drop("tick"),
        "100,000 runs": logged_runs(100_000, 1).drop("tick"),
        "200 runs of 50 steps": logged_runs(200, 50),
        "2,000 runs of 500 steps": logged_runs(2000, 500),
        "2,000 observed rows": shapes.generate(shape, 2000, seed=0),
        "200,000 observed rows": shapes.generate(shape, 200_000, seed=0),
    }
    kinds = {
        "screen": {"targets": "score"},
        "train": {"target": "score"},
        "classify": {"target": "verdict"},
        "mine": {},
        "reduce": {},
    }

    def row(name: str, kind: str) -> list[object]:
        frame, params = tables[name], kinds[kind]
        checked = analysis_of(kind).params_schema(**params)
        calls = {
            "structure": lambda: prepare(Table(frame), checked),
            "whole": partial(analyse, kind, Table(frame), params),
        }
        structure, whole = side_by_side(calls, options.rounds).values()
        return [name, kind, structure, whole, f"{structure / whole:.0%}"]

    columns = ["Table", "Analysis", "Structure, s", "Whole, s", "Share"]
    print_table(columns, (row(name, kind) for name in tables for kind in kinds))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exports, roles, cost)}
    parser = arguments(__doc__, parts)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=200, help="the weights were set on others")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    parts[options.part](options)
