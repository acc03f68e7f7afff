"""Rule bases against their peers, on each CSV in --data whose last column has 2 to 10 classes.

accuracy  cross-validated accuracy, rules, conditions and processor seconds
speed     the time of one fit on each table
million   a million synthetic rows by 20 columns
paper     the IDC paper's comparison: capped against plain sigmoid, Gini against entropy
"""

import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import arguments, print_table, side_by_side
from benchmarks.rulebase_peers import LEARNERS
from hotwash import RuleClassifier
from hotwash.analyses.rulebase.fitting import examples_of
from hotwash.analyses.rulebase.paper.boltzmann import train_boltzmann_machine
from hotwash.analyses.rulebase.paper.tree import grow_tree
from hotwash.learning.folds import assign_folds
from hotwash.schemas.rulebase import MOST_RULES, ClassifyParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table

FOLDS = 5
"""As many as `classify` uses by default."""


def tables(folder: Path) -> Iterator[tuple[str, pl.DataFrame, np.ndarray]]:
    for path in sorted(folder.glob("*.csv")):
        frame = pl.read_csv(path, infer_schema_length=None)
        labels, classes = np.unique(frame[:, -1].to_numpy(), return_inverse=True)
        if 2 <= len(labels) <= 10:
            yield path.stem, frame[:, :-1], classes


def cross_validate(learner: str, inputs: pl.DataFrame, classes: np.ndarray) -> np.ndarray:
    """The means over the folds of accuracy in percent, rules, conditions and processor seconds."""
    folds = assign_folds(len(classes), FOLDS, 0, classes=classes)
    results = []
    for fold in range(FOLDS):
        held = folds == fold
        start = time.process_time()
        fitted = LEARNERS[learner](inputs.filter(~held), classes[~held])
        seconds = time.process_time() - start
        right = np.mean(fitted.predict(inputs.filter(held)) == classes[held])
        results.append((100 * right, fitted.rules, fitted.conditions, seconds))
    return np.mean(results, axis=0)


def accuracy(folder: Path, learners: Sequence[str]) -> None:
    _warm_up(learners)
    results = {
        name: np.array([cross_validate(learner, inputs, classes) for learner in learners])
        for name, inputs, classes in tables(folder)
    }
    print_table(
        ["Accuracy, conditions", *learners],
        ([name, *(f"{r[0]:.1f}, {r[2]:.0f}" for r in rows)] for name, rows in results.items()),
    )
    every = np.array(list(results.values()))
    means = every.mean(axis=0)
    typical = np.exp(np.log(np.maximum(every[..., 2], 1)).mean(axis=0))
    print_table(
        ["Mean", "Accuracy", "Rules", "Conditions", "x ours", "x ours (geometric)", "Seconds"],
        (
            [name, f"{m[0]:.2f}", m[1], f"{m[2]:.0f}", m[2] / means[0, 2], g / typical[0], m[3]]
            for name, m, g in zip(learners, means, typical, strict=True)
        ),
    )


def speed(folder: Path, learners: Sequence[str]) -> None:
    """A fit of a peer takes seconds, so each learner is warmed up once and timed once a table."""
    _warm_up(learners)
    rows = []
    for name, inputs, classes in tables(folder):
        seconds = []
        for learner in learners:
            start = time.perf_counter()
            LEARNERS[learner](inputs, classes)
            seconds.append(time.perf_counter() - start)
        rows.append([name, *seconds])
    times = np.array([row[1:] for row in rows])
    ratios = times / times[:, :1]
    rows.append(["Total", *times.sum(axis=0)])
    rows.append(["x ours, total", *times.sum(axis=0) / times[:, 0].sum()])
    rows.append(["x ours, least", *ratios.min(axis=0)])
    print_table(["Seconds", *learners], rows)


def million() -> None:
    """Noisy boxes, where a few rules are the truth, and a slanted boundary, where none are."""
    rng = np.random.default_rng(0)
    rows = 1_000_000
    x = rng.random((rows + 100_000, 20))
    rare = (x[:, 0] > 0.9) & (x[:, 1] > 0.9)
    low = (x[:, 2] < 0.37) | ((x[:, 3] > 0.6) & (x[:, 4] < 0.45))
    boxes = np.where(
        rng.random(len(x)) < 0.05, rng.integers(1, 3, len(x)), np.where(rare, 0, 1 + low)
    )
    score = (x - 0.5) @ (1 / np.arange(1, 21)) + rng.normal(0, 0.05, len(x))
    tasks = {
        "boxes, 3 classes": boxes,
        "slanted, 3 classes": np.digitize(score, [-0.15, 0.15]),
        "slanted, 10 classes": np.digitize(score, np.linspace(-0.5, 0.5, 9)),
    }
    _warm_up(["Hotwash"])

    def run(name: str) -> list[object]:
        start = time.perf_counter()
        processor = time.process_time()
        model = RuleClassifier().fit(x[:rows], tasks[name][:rows])
        seconds = time.perf_counter() - start, time.process_time() - processor
        return [name, *seconds, len(model.rules_), 100 * model.score(x[rows:], tasks[name][rows:])]

    print_table(["Task", "Seconds", "Processor", "Rules", "Held-out accuracy"], map(run, tasks))


def paper(folder: Path) -> None:
    params = ClassifyParams(target="class")
    sets = [
        examples_of(select(Table(inputs.with_columns(pl.Series("class", y))), params), params)
        for _, inputs, y in tables(folder)
    ]

    def curve(cap: float) -> list[object]:
        start = time.process_time()
        runs = [train_boltzmann_machine(s, "", cap, seed)[1] for s in sets for seed in (0, 1)]
        seconds = (time.process_time() - start) / len(runs)
        errors = 100 * np.mean([run.errors for run in runs], axis=0)
        return ["plain" if cap == 100 else cap, *errors[[0, 2, 4, 9, 19, 29]], seconds]

    stages = [f"Stage {stage}" for stage in (1, 3, 5, 10, 20, 30)]
    print_table(["Cap: % wrong", *stages, "Seconds"], map(curve, (1.5, 3.9, 100)))

    def grow(entropy: bool, most: int = MOST_RULES) -> list[list]:
        return [grow_tree(examples, most, entropy) for examples in sets]

    def wrong(trees: list[list]) -> float:
        right = [
            sum(np.bincount(s.truth[leaf.rows]).max() for leaf in leaves) / len(s)
            for s, leaves in zip(sets, trees, strict=True)
        ]
        return 100 * (1 - np.mean(right))

    kinds = {"Gini": False, "entropy": True}
    sizes = (4, 8, 16, 64)
    seconds = side_by_side({name: partial(grow, kind) for name, kind in kinds.items()}, rounds=3)
    print_table(
        ["Impurity: % wrong", *(f"{size} leaves" for size in sizes), "Leaves", "Seconds, all"],
        (
            [
                name,
                *(wrong(grow(kind, size)) for size in sizes),
                np.mean([*map(len, grow(kind))]),
                seconds[name],
            ]
            for name, kind in kinds.items()
        ),
    )


def _warm_up(learners: Sequence[str]) -> None:
    x = np.random.default_rng(0).random((100, 2))
    for learner in learners:
        LEARNERS[learner](pl.DataFrame(x), 1 * (x[:, 0] > x[:, 1]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__, ["accuracy", "speed", "million", "paper"])
    parser.add_argument("--peers", nargs="*", choices=list(LEARNERS)[1:], default=[*LEARNERS][1:])
    given = parser.parse_args()
    if given.part == "million":
        million()
    elif given.data is None:
        parser.error("this part needs --data")
    elif given.part == "paper":
        paper(given.data)
    else:
        {"accuracy": accuracy, "speed": speed}[given.part](given.data, ["Hotwash", *given.peers])
