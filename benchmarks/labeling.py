"""How many labels each method needs, and how long a round and a million runs take.

labels   labels to reach each peer's accuracy at 200 (--wrong 0.1 spoils a tenth of the answers)
paper    the paper's experiment: labels for AL, ALTT and PCALTT to reach 90%
rounds   the time for a round, beside the forest's, on real tables
scale    rounds on a million runs, and labeling all of them
gpu      labeling a million runs on a GPU, beside the CPU
"""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import gmean

import hotwash
from benchmarks.harness import arguments, print_table, side_by_side
from benchmarks.labeling_curves import (
    BUDGET,
    STEP,
    Trial,
    labels_to_reach,
    learning_curve,
    make_labeler,
    peer_curve,
    play_round,
    read_classes,
    split,
)
from hotwash.analyses.labeling.analysis import label_runs
from hotwash.analyses.labeling.labeler import warm_up
from hotwash.demo import air_defence
from hotwash.progress import silent
from hotwash.tables.matrix import to_matrix

# A curve that has not reached its goal ends here, at one and a half times the peers' budget.
MOST_LABELS = 300


def trials(options) -> Iterator[list[Trial]]:
    """Each table's trials, one for each seed."""
    for path in sorted(options.data.glob("*.csv")):
        if not options.table or path.stem in options.table:
            frame, classes = read_classes(path)
            yield [split(path.stem, frame, classes, s, options.wrong) for s in range(options.seeds)]


def mean_curve(method: str, table: list[Trial], goal: float) -> list[float]:
    """The mean curve over seeds, as far as the goal or `MOST_LABELS`."""
    curve: list[float] = []
    for accuracies in zip(*(learning_curve(method, trial) for trial in table), strict=True):
        curve.append(float(np.mean(accuracies)))
        if curve[-1] >= goal - 1e-9 or STEP * len(curve) >= MOST_LABELS:
            break
    return curve


def labels(options) -> None:
    needs = []

    def rows() -> Iterator[list[object]]:
        for table in trials(options):
            forest, paper = (
                np.mean([peer_curve(method, trial, options.cache) for trial in table], axis=0)
                for method in ("forest", "paper")
            )
            curve = mean_curve("default", table, max(forest[-1], paper[-1]))
            need = [labels_to_reach(curve, peer[-1]) for peer in (forest, paper)]
            needs.append([*need, labels_to_reach(forest, forest[-1])])
            to_forest, to_paper, own = (f"{count:.0f}" for count in needs[-1])
            yield [table[0].name, f"{forest[-1]:.1%}", own, to_forest, f"{paper[-1]:.1%}", to_paper]
        to_forest, to_paper, own = gmean(np.minimum(needs, MOST_LABELS), axis=0) / BUDGET
        yield [f"Geometric mean, over {BUDGET}", "", own, to_forest, "", to_paper]

    peers = ["Forest at 200", "Forest first has it at", "Default needs"]
    print_table(["Table", *peers, "PCALTT at 200", "Default needs"], rows())


def paper(options) -> None:
    """Each repeat stops at 90%, or counts as `MOST_LABELS`."""
    runs = air_defence.generate()
    verdicts = (air_defence.synthetic_verdicts(runs) == "satisfied").to_numpy().astype(int)
    results = runs.select(air_defence.RESULTS)
    demo = [split("air defence (synthetic)", results, verdicts, s) for s in range(options.seeds)]
    methods = ("al", "altt", "paper", "default")

    def row(table: list[Trial]) -> list[object]:
        needs = np.minimum(
            [[labels_to_reach(mean_curve(m, [t], 0.9), 0.9) for t in table] for m in methods],
            MOST_LABELS,
        )
        errors = needs.std(axis=1, ddof=1) / np.sqrt(len(table))
        cells = [f"{n:.0f} ± {e:.0f}" for n, e in zip(needs.mean(axis=1), errors, strict=True)]
        return [table[0].name, *cells, needs[2].mean() / needs[0].mean()]

    tables = [demo, *(trials(options) if options.data else [])]
    print_table(["Table", "AL", "ALTT", "PCALTT", "Default", "PCALTT / AL"], map(row, tables))


def rounds(options) -> None:
    """The forest is timed at every tenth round, on the default's labels, so that it is quick."""

    def row(trial: Trial) -> list[object]:
        ours = make_labeler("default", trial)
        forest = make_labeler("forest", trial)
        times = []
        forest_times = []
        for number in range(BUDGET // 2):
            times.append(_seconds(play_round, ours, trial))
            if number % 10 == 5:
                told = list(ours.labels)
                forest_times.append(_seconds(forest.tell, told, trial.answers[told]))
                forest_times[-1] += _seconds(forest.ask, 2)
        # The first five rounds are the cold start, which fits no model.
        milliseconds = 1000 * np.array(times[5:])
        mean = milliseconds.mean()
        peer = 1000 * np.mean(forest_times)
        return [trial.name, mean, np.quantile(milliseconds, 0.95), peer, peer / mean]

    warm_up()
    columns = ["Table", "Default, mean ms", "Default, p95 ms", "Forest, mean ms", "Times as fast"]
    print_table(columns, (row(table[0]) for table in trials(options)))


def _jittered(demo: pl.DataFrame, count: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return demo[rng.integers(len(demo), size=count)].with_columns(
        pl.col(name) * rng.lognormal(0, 0.05, count) for name in air_defence.UNITS
    )


def gpu(options) -> None:
    """Each time runs from the table on the host to probabilities on the host."""
    import torch

    if not torch.cuda.is_available():
        raise SystemExit("This part needs a CUDA device.")
    demo = air_defence.generate().select(air_defence.RESULTS)

    def row(method: str, count: int) -> list[object]:
        runs = _jittered(demo, count)
        labeler = hotwash.Labeler(runs, method)
        labeler.tell(range(200), air_defence.synthetic_verdicts(runs)[:200])
        model = labeler.model
        matrix = to_matrix(runs, model.features)
        calls = {
            device: partial(label_runs, model, matrix, device, silent) for device in ("cuda", "cpu")
        }
        on_gpu, on_cpu = side_by_side(calls, 3).values()
        same = np.mean(calls["cuda"]().argmax(axis=1) == calls["cpu"]().argmax(axis=1))
        return [method, f"{count:,}", on_gpu, on_cpu, on_cpu / on_gpu, f"{same:.4%}"]

    print(torch.cuda.get_device_name())
    columns = ["Method", "Runs", "GPU, s", "CPU, s", "Ratio", "Same label"]
    methods = ("default", "paper")
    counts = (50_000, 10**6)
    print_table(columns, (row(method, count) for method in methods for count in counts))


def scale(options) -> None:
    warm_up()
    demo = air_defence.generate().select(air_defence.RESULTS)
    million = _jittered(demo, 10**6)

    def row(runs: pl.DataFrame, count: int) -> list[object]:
        verdicts = air_defence.synthetic_verdicts(runs)
        labeler = hotwash.Labeler(runs)
        # Labels stored by a campaign come all at once, as they do after a restart.
        labeler.tell(range(count - 40), verdicts[: count - 40])
        first = _seconds(labeler.ask)

        def click() -> None:
            rows = labeler.ask()
            labeler.tell(rows, verdicts[rows])

        times = 1000 * np.array([_seconds(click) for _ in range(40)])
        finish = _seconds(labeler.finish, device=options.device)
        return [f"{len(runs):,}", count, 1000 * first, np.median(times), times.max(), finish]

    columns = ["Runs", "Labels", "First round, ms", "Median round, ms", "Slowest, ms", "Finish, s"]
    print_table(columns, (row(runs, count) for runs in (demo, million) for count in (200, 1000)))


def _seconds(call, *values, **keywords) -> float:
    start = time.perf_counter()
    call(*values, **keywords)
    return time.perf_counter() - start


def trial_options(parser: ArgumentParser, needs_data: tuple[str, ...]) -> Namespace:
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--wrong", type=float, default=0.0, help="the share of wrong answers")
    parser.add_argument("--table", action="append", help="only this table, by its file's stem")
    options = parser.parse_args()
    if options.part in needs_data and options.data is None:
        parser.error(f"{options.part} needs --data")
    return options


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labels, paper, rounds, scale, gpu)}
    parser = arguments(__doc__, parts)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' curves")
    parser.add_argument("--device", default="cpu")
    options = trial_options(parser, needs_data=("labels", "rounds"))
    parts[options.part](options)
