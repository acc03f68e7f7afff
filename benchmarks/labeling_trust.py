"""Whether labeling's figures and signals can be believed.

audits   how often audits' intervals all hold, for a user who audits until one pleases
signals  confidence, share intervals, doubts and the settled signal, against the truth
rare     a class that makes up 2% of the pool
"""

from dataclasses import replace

import numpy as np
import polars as pl

import hotwash
from benchmarks.harness import arguments, print_table
from benchmarks.labeling import trial_options, trials
from benchmarks.labeling_curves import BUDGET, STEP, Trial, make_labeler, play_round
from hotwash.analyses.labeling.audit import RISK, clopper_pearson, risk_of

# Enough simulated users to know a coverage to about a tenth of a point.
USERS = 100_000
# More audits than anyone would sit through.
AUDITS = 20


def audits(options) -> None:
    rng = np.random.default_rng(0)

    def coverage(accuracy: float, size: int, risks: list[float]) -> str:
        held = np.ones(USERS, dtype=bool)
        for risk in risks:
            low, high = np.array([clopper_pearson(k, size, risk) for k in range(size + 1)]).T
            hits = rng.binomial(size, accuracy, USERS)
            held &= (low[hits] <= accuracy) & (accuracy <= high[hits])
        return f"{held.mean():.1%}"

    spent = [risk_of(number) for number in range(1, AUDITS + 1)]
    rows = (
        [
            accuracy,
            size,
            *(coverage(accuracy, size, r) for r in (spent[:1], spent, [RISK] * AUDITS)),
        ]
        for accuracy in (0.7, 0.9, 0.98)
        for size in (30, 100, 400)
    )
    every = f"All of {AUDITS}"
    print_table(["Accuracy", "Size", "First audit", every, f"{every}, each at 95%"], rows)


def signals(options) -> None:
    """Shares are by quarters of the first column, where a model's mistakes are likely to bunch."""

    def follow(trial: Trial) -> list[float]:
        truth = trial.pool_truth
        quarter = (trial.pool[:, 0].rank("ordinal") - 1) * 4 // len(truth)
        pool = trial.pool.with_columns(quarter=quarter)
        labeler = hotwash.Labeler(pool, seed=trial.seed, ignore="quarter")
        settled_at = accuracy_then = np.nan
        covered = []
        for count in range(2, BUDGET + 1, 2):
            play_round(labeler, trial)
            if count % (2 * STEP) == 0 and np.isnan(settled_at) and labeler.settled():
                settled_at = count
                accuracy_then = np.mean(labeler.predict(trial.held_out) == trial.truth)
            if count in (20, 60, BUDGET):
                result = labeler.finish(by="quarter")
                for share in (share for share in result.report.shares if share.group):
                    true = np.mean(truth[quarter == share.group["quarter"]] == share.label)
                    covered.append(share.low <= true <= share.high)
        labels, confidence = labeler.predict_with_confidence(trial.held_out)
        accuracy = np.mean(labels == trial.truth)
        doubted = [doubt.row for doubt in result.report.doubts]
        wrong = np.sum(trial.answers[doubted] != truth[doubted])
        later = 100 * (accuracy - accuracy_then)
        return [
            accuracy,
            confidence.mean(),
            np.mean(covered),
            len(doubted),
            wrong,
            settled_at,
            later,
        ]

    def row(table: list[Trial]) -> list[object]:
        means = pl.DataFrame([follow(trial) for trial in table], orient="row", strict=False)
        return [table[0].name, *means.fill_nan(None).mean().row(0)]

    columns = ["Accuracy", "Confidence", "Shares covered", "Doubts", "Of them wrong", "Settled at"]
    print_table(["Table", *columns, "Points gained after"], map(row, trials(options)))


def rare(options) -> None:
    """The table's smallest class is thinned to 2% of the pool, and all others are one class."""

    def follow(method: str, trial: Trial) -> list[float]:
        rng = np.random.default_rng(trial.seed)
        smallest = np.argmin(np.bincount(trial.answers))
        scarce, others = (np.flatnonzero((trial.answers == smallest) == flag) for flag in (1, 0))
        kept = rng.permutation(np.append(scarce[: len(others) // 49], others))
        thin = replace(trial, pool=trial.pool[kept], answers=trial.answers[kept] == smallest)
        labeler = make_labeler(method, thin)
        for _ in range(50):
            play_round(labeler, thin)
        found = np.flatnonzero(list(labeler.labels.values()))
        guessed = labeler.predict(trial.held_out)
        truth = trial.truth == smallest
        first = found[0] + 1 if len(found) else 100
        return [
            first,
            len(found) / thin.answers.sum(),
            guessed[truth].mean(),
            guessed[~truth].mean(),
        ]

    rows = (
        [table[0].name, method, *np.mean([follow(method, trial) for trial in table], axis=0)]
        for table in trials(options)
        for method in ("default", "paper")
    )
    columns = ["First found at", "Found in 100 labels", "Held-out recall", "False alarms"]
    print_table(["Table", "Method", *columns], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (audits, signals, rare)}
    options = trial_options(arguments(__doc__, parts), needs_data=("signals", "rare"))
    parts[options.part](options)
