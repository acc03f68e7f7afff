"""The published method: gated networks in two stages, ranked by their gates.

An, Zhang, Zhang and Liu, "Factor screening for exploratory simulation experiments by multi-label
learning". Its steps, by section:

    2    The pre-experiment's plan                     `hotwash.experiments.design.focus`
    3.2  A network with an input control layer         `networks.GatedNetworks`, `RECIPE`
    3.3  The loss with an L1 penalty (equation 6)      `networks.Trainer`
    3.3  Each target on its own group of factors       `first_stage`
    3.3  Then on all factors and those predictions     `second_stage`
    3.3  Rounds on the residuals (Algorithm 1)         `second_stage`, `residuals`
    3.4  Cross-validated errors                        `validation.errors`
    3.5  The gates rank the factors, and experts add   `gate_ranking`, `choice.choose`
    4.4  The ablation, and Wilcoxon's test             `validation.validate`

The loss is Huber's, which is the paper's squared error except for gross outliers. The heat map of
the gates is in `view`, and the paper's baselines are in `benchmarks.screening_peers`.
"""

import math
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

# The epochs, optimiser, rate and batch size are the paper's (section 4.2). The widths and the
# penalty are our reading: a penalty of 0.01 flattens the network. `fit` sets the steps.
EPOCHS = 500
RECIPE = Recipe(
    widths=(64, 32, 16),
    activation="relu",
    optimiser="sgd",
    learning_rate=0.01,
    steps=0,
    batch_size=8,
    l1_penalty=0.002,
)
# A gate this near to one half has been moved by nothing but SGD's noise.
GATE_NOISE = 1e-3
# The second stage keeps a copy of the runs for each split, so a larger table is sampled.
MAX_RUNS = 20_000
# Epochs × runs. Every batch's row numbers are drawn beforehand, so this bounds their memory.
MAX_ROW_VISITS = 3_000_000
# A bound on the time, in updates of one weight. It is counted and not clocked, so that a seed gives
# the same report on any machine. On one core an update takes about 3.5 ns, so this is a minute.
WORK_BUDGET = 1.7e10
# Torch's overhead for a step is about 0.6 ms, however small the networks.
WORK_PER_STEP = 1.7e5

TrainPass = Callable[[Task, int], Trained]
"""Trains the networks of one pass: 0 is the first stage, 1 the second, then the residual rounds."""


def fit(
    study: Study, params: ScreenParams, device: str, progress: Progress
) -> tuple[list[Fit], list[str]]:
    """A fit for each split, and notes for the report.

    Args:
        study: The runs, and the experts' groups of factors.
        params: Gives the epochs, the residual rounds and the seed.
        device: Where the networks train.
        progress: Told how far the method has got.
    """
    rng = np.random.default_rng(params.seed)
    runs = np.sort(rng.permutation(len(study.dense))[:MAX_RUNS])
    dense = study.dense[runs]
    folds = study.folds[runs]
    epochs = params.epochs or _affordable_epochs(study, len(runs), params.residual_rounds)
    if epochs * len(runs) > MAX_ROW_VISITS:
        most = MAX_ROW_VISITS // len(runs)
        raise InvalidInput(f"For {len(runs):,} runs, set epochs to at most {most}.")
    recipe = replace(RECIPE, steps=math.ceil(epochs * len(runs) / RECIPE.batch_size))
    passes = ["first stage", "second stage"]
    passes += [f"residual round {number + 1}" for number in range(params.residual_rounds)]
    training = {}

    def train_pass(task: Task, number: int) -> Trained:
        part = stage(progress, number / len(passes), (number + 1) / len(passes))
        trained = train(task, recipe, params.seed + number, device, part)
        training[passes[number]] = trained.curves
        return trained

    targets, mean, std = standardised(study.values[runs])
    first_models, first_gates, predictions = first_stage(study, dense, targets, folds, train_pass)
    rounds = second_stage(dense, predictions, targets, folds, params.residual_rounds, train_pass)
    # A factor may reach the second stage only through a prediction, so it keeps its wider gate.
    gates = np.maximum(first_gates, gate_ranking(rounds[0])[..., : dense.shape[1]])

    columns = np.arange(dense.shape[1] + len(study.responses))
    fits = []
    for split in study.splits:
        blends = []
        for at, response in enumerate(study.responses):
            terms = [(std[at], Member(trained.network(split, at), columns)) for trained in rounds]
            blends.append(Blend(terms, mean[at], *response.bounds))
        weights = [{"gated network": 1.0} for _ in blends]
        importance = study.by_factor(gates[split]).astype(np.float64)
        fits.append(Fit(importance, Stack(blends, first_models[split]), weights, training))

    notes = []
    if len(runs) < len(study.dense):
        notes.append(f"The networks trained on a sample of {len(runs):,} runs.")
    if params.epochs is None and epochs < EPOCHS:
        notes.append(f"To save time the networks trained for {epochs} epochs, not {EPOCHS}.")
    return fits, notes


def first_stage(
    study: Study, dense: FloatArray, targets: FloatArray, folds: IntArray, train_pass: TrainPass
) -> tuple[list[list[Blend]], FloatArray, FloatArray]:
    """Section 3.3: fit each target on its group of factors, or on all if it has no group.

    A split's predictions for its own training runs are out of fold, and come from networks that
    saw neither those runs nor the split's held-out ones. So every pair of folds is left out once.

    Args:
        study: Gives the groups and the splits.
        dense: Each run's encoded factors.
        targets: Each run's standardised responses.
        folds: Each run's fold.
        train_pass: Trains the networks.

    Returns:
        For each split: each target's model, the gates, and the predictions for every run.
    """
    fold_numbers = study.splits[:-1]
    outer = [frozenset([fold]) for fold in fold_numbers] + [frozenset()]
    # Leaving out both of two folds would leave nothing to learn from.
    pairs = [frozenset(pair) for pair in combinations(fold_numbers, 2) if len(fold_numbers) > 2]
    left_out = pairs + outer
    has_group = study.grouped.any(axis=1, keepdims=True)
    allowed = np.where(has_group, study.grouped, True)
    splits = [np.flatnonzero(~np.isin(folds, list(absent))) for absent in left_out]
    trained = train_pass(Task(dense, targets, splits, allowed[:, study.owners]), 0)

    columns = np.arange(dense.shape[1])
    models = {}
    for at, absent in enumerate(left_out):
        networks = [trained.network(at, target) for target in range(targets.shape[1])]
        models[absent] = [Blend([(1.0, Member(network, columns))]) for network in networks]
    predictions = np.empty((len(study.splits), *targets.shape), dtype=np.float32)
    for split, absent in enumerate(outer):
        for fold in np.unique(folds):
            rows = folds == fold
            blends = models.get(absent | {int(fold)}, models[absent])
            predictions[split, rows] = np.column_stack([blend(dense[rows]) for blend in blends])
    return [models[absent] for absent in outer], gate_ranking(trained)[len(pairs) :], predictions


def second_stage(
    dense: FloatArray,
    predictions: FloatArray,
    targets: FloatArray,
    folds: IntArray,
    residual_rounds: int,
    train_pass: TrainPass,
) -> list[Trained]:
    """Algorithm 1: fit each target on all factors and predictions, and then fit the residuals.

    Args:
        dense: Each run's encoded factors.
        predictions: The first stage's, of shape (splits, runs, targets).
        targets: Each run's standardised responses.
        folds: Each run's fold.
        residual_rounds: How many further networks each fit what is left.
        train_pass: Trains the networks.

    Returns:
        Each round's networks. The model is their sum (equation 5).
    """
    # Each split has its own predictions and residuals, so the splits' rows lie end to end.
    kept = [folds != split for split in range(len(predictions))]
    inputs = np.vstack([np.hstack([dense, predictions[at]])[rows] for at, rows in enumerate(kept)])
    ends = np.cumsum([rows.sum() for rows in kept])
    splits = np.split(np.arange(len(inputs)), ends[:-1])
    task = Task(inputs, np.vstack([targets[rows] for rows in kept]), splits)
    # Equation 3.
    rounds = [train_pass(task, 1)]
    for number in range(residual_rounds):
        task = replace(task, targets=residuals(rounds[-1], task))
        rounds.append(train_pass(task, 2 + number))
    return rounds


def residuals(trained: Trained, task: Task) -> FloatArray:
    """Equation 4: the squared loss's negative gradient, which is the next round's target.

    Args:
        trained: The last round's networks.
        task: What they learned. No two of its splits may share a row.
    """
    remainder = task.targets.copy()
    for split, rows in enumerate(task.splits):
        for target in range(remainder.shape[1]):
            remainder[rows, target] -= trained.network(split, target)(task.inputs[rows])
    return remainder


def gate_ranking(trained: Trained) -> FloatArray:
    """Section 3.5: the gates of the `trained` networks, of shape (splits, targets, inputs).

    The penalty holds all but the strongest at one half, where they differ only by SGD's noise.
    Those are ordered by the size of the weights behind them.
    """
    gates = trained.gates[:, :, 0]
    sizes = np.abs(trained.weights[0][:, :, 0]).sum(axis=2)
    tie_breaks = GATE_NOISE * sizes / np.maximum(sizes.max(axis=2, keepdims=True), 1e-12)
    return np.where(np.abs(gates - 0.5) < GATE_NOISE, 0.5 + tie_breaks, gates)


def _affordable_epochs(study: Study, runs: int, residual_rounds: int) -> int:
    passes = 2 + residual_rounds
    splits = len(study.splits)
    networks = len(study.responses) * (math.comb(splits - 1, 2) + splits * passes)
    # The layers after the first have about 2,600 weights.
    weights = RECIPE.widths[0] * study.dense.shape[1] + 2600
    steps = WORK_BUDGET / (WORK_PER_STEP * passes + networks * weights)
    return int(np.clip(steps * RECIPE.batch_size / runs, 1, EPOCHS))
