"""The published method: gated networks in two stages, ranked by their gates.

An, Zhang, Zhang and Liu, on screening the factors of exploratory simulations by multi-label
learning. The input control layer and the penalised loss are in `networks`.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from hotwash.analyses.screening.model import Blend, Member, Stack
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import Fit, Study, standardised
from hotwash.analyses.screening.training import Recipe, Task, Trained
from hotwash.errors import InvalidInput
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.screening import ScreenParams

EPOCHS = 500
RECIPE = Recipe(
    (64, 32, 16), "relu", "sgd", learning_rate=0.01, steps=0, batch_size=8, l1_penalty=0.002
)
_JITTER = 1e-3
_MOST_RUNS, _MOST_VISITS = 20_000, 3_000_000
# A step costs a fixed amount and a little for each weight. This much is about 40 s on one core.
_WORK, _FIXED_WORK = 2.2e10, 4e4

Trainer = Callable[[Task, int], Trained]
"""Trains the batch of one pass: the first stage, the second, then each residual round."""


def fit(
    study: Study, params: ScreenParams, device: str, progress: Progress
) -> tuple[list[Fit], list[str]]:
    """A fit for each split, and notes for the report."""
    rng = np.random.default_rng(params.seed)
    runs = np.sort(rng.permutation(len(study.dense))[:_MOST_RUNS])
    dense, folds = study.dense[runs], study.folds[runs]
    epochs = params.epochs or _affordable_epochs(study, len(runs), params.residual_rounds)
    if epochs * len(runs) > _MOST_VISITS:
        most = _MOST_VISITS // len(runs)
        raise InvalidInput(f"For {len(runs):,} runs, set epochs to at most {most}.")
    recipe = replace(RECIPE, steps=-(-epochs * len(runs) // RECIPE.batch_size))
    passes = ["first stage", "second stage"]
    passes += [f"residual round {number + 1}" for number in range(params.residual_rounds)]
    training = {}

    def trainer(task: Task, number: int) -> Trained:
        part = stage(progress, number / len(passes), (number + 1) / len(passes))
        trained = train(task, recipe, params.seed + number, device, part)
        training[passes[number]] = trained.curves
        return trained

    targets, mean, spread = standardised(study.values[runs])
    first, first_gates, predictions = first_stage(study, dense, targets, folds, trainer)
    rounds = second_stage(dense, predictions, targets, folds, params.residual_rounds, trainer)
    gates = np.maximum(first_gates, gate_ranking(rounds[0])[..., : dense.shape[1]])
    columns = np.arange(dense.shape[1] + len(study.responses))
    fits = []
    for split in study.splits:
        blends = [
            Blend(
                [(spread[at], Member(batch.network(split, at), columns)) for batch in rounds],
                mean[at],
                *response.bounds,
            )
            for at, response in enumerate(study.responses)
        ]
        weights = [{"gated network": 1.0} for _ in blends]
        importance = study.by_factor(gates[split]).astype(np.float64)
        fits.append(Fit(importance, Stack(blends, first[split]), weights, training))
    notes = []
    if len(runs) < len(study.dense):
        notes.append(f"The networks trained on a sample of {len(runs):,} runs.")
    if params.epochs is None and epochs < EPOCHS:
        notes.append(f"To save time the networks trained for {epochs} epochs, not {EPOCHS}.")
    return fits, notes


def first_stage(
    study: Study, dense: FloatArray, targets: FloatArray, folds: IntArray, trainer: Trainer
) -> tuple[list[list[Blend]], FloatArray, FloatArray]:
    """Fit each target on its factor group. Give each split's models, gates and predictions.

    A split's predictions for its own training runs are out of fold, and come from networks that
    saw neither those runs nor the split's held-out ones. So every pair of folds is left out once.
    """
    outer = [frozenset([fold]) for fold in study.splits[:-1]] + [frozenset()]
    pairs = list(map(frozenset, combinations(study.splits[:-1], 2))) if len(outer) > 3 else []
    left_out = pairs + outer
    allowed = np.where(study.grouped.any(axis=1, keepdims=True), study.grouped, True)
    splits = [np.flatnonzero(~np.isin(folds, list(out))) for out in left_out]
    trained = trainer(Task(dense, targets, splits, allowed[:, study.owners]), 0)

    columns = np.arange(dense.shape[1])
    models = {
        out: [Blend([(1.0, Member(trained.network(at, t), columns))]) for t in range(len(allowed))]
        for at, out in enumerate(left_out)
    }
    predictions = np.empty((len(study.splits), *targets.shape), dtype=np.float32)
    for split, out in enumerate(outer):
        for fold in np.unique(folds):
            rows = folds == fold
            blends = models.get(out | {int(fold)}, models[out])
            predictions[split, rows] = np.column_stack([blend(dense[rows]) for blend in blends])
    return [models[out] for out in outer], gate_ranking(trained)[len(pairs) :], predictions


def second_stage(
    dense: FloatArray,
    predictions: FloatArray,
    targets: FloatArray,
    folds: IntArray,
    residual_rounds: int,
    trainer: Trainer,
) -> list[Trained]:
    """Fit each target on all factors and the first stage's predictions, then fit what is left.

    Each split has its own predictions and residuals, so the splits' rows lie end to end.
    """
    kept = [folds != split for split in range(len(predictions))]
    inputs = np.vstack([np.hstack([dense, predictions[at]])[rows] for at, rows in enumerate(kept)])
    left = np.vstack([targets[rows] for rows in kept])
    splits = np.split(np.arange(len(inputs)), np.cumsum([rows.sum() for rows in kept])[:-1])
    rounds = [trainer(Task(inputs, left, splits), 1)]
    for number in range(residual_rounds):
        left = residuals(rounds[-1], Task(inputs, left, splits))
        rounds.append(trainer(Task(inputs, left, splits), 2 + number))
    return rounds


def residuals(trained: Trained, task: Task) -> FloatArray:
    """The paper's Algorithm 1: the squared loss's negative gradient is the next round's target."""
    left = task.targets.copy()
    for split, rows in enumerate(task.splits):
        for target in range(left.shape[1]):
            left[rows, target] -= trained.network(split, target)(task.inputs[rows])
    return left


def gate_ranking(trained: Trained) -> FloatArray:
    """The gates, of shape (splits, targets, inputs).

    The penalty holds all but the strongest at one half, where they differ only by SGD's jitter.
    Those are ordered by the size of the weights behind them.
    """
    gates, sizes = trained.gates[:, :, 0], np.abs(trained.weights[0][:, :, 0]).sum(axis=2)
    ordered = 0.5 + _JITTER * sizes / np.maximum(sizes.max(axis=2, keepdims=True), 1e-12)
    return np.where(np.abs(gates - 0.5) < _JITTER, ordered, gates)


def _affordable_epochs(study: Study, runs: int, residual_rounds: int) -> int:
    splits = len(study.splits)
    networks = (splits - 1) * (splits - 2) // 2 + splits * (2 + residual_rounds)
    weights = len(study.responses) * (64 * study.dense.shape[1] + 2600)
    work = _FIXED_WORK * (2 + residual_rounds) + networks * weights
    return int(np.clip(_WORK / work * RECIPE.batch_size / runs, 1, EPOCHS))
