"""Errors on held-out scenarios, and the paper's ablation test."""

import numpy as np
from scipy.stats import wilcoxon

from hotwash.analyses.screening.model import BLOCK
from hotwash.analyses.screening.study import Fit, Study, standardised
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Ablation, Errors

_LEVEL = 0.05


Score = tuple[Errors, Ablation, FloatArray]
"""A response's errors and ablation, and its held-out runs as rows of (actual, predicted)."""


def validate(
    study: Study, fits: list[Fit], selected: list[BoolArray]
) -> tuple[list[Score], Ablation]:
    """Each response's score, and the ablation over all targets together."""
    actual, guessed = study.values, _training_means(study)
    predicted = _held_out_predictions(study, fits)
    ablated = _held_out_predictions(study, fits, selected)
    growth = (np.abs(actual - ablated) - np.abs(actual - predicted)) / np.nanstd(actual, axis=0)
    known = ~np.isnan(growth)
    scores = []
    for at, rows in enumerate(known.T):
        y, guess, prediction = actual[rows, at], guessed[rows, at], predicted[rows, at]
        without = rrmse(y, ablated[rows, at], guess)
        tested = ablation(without, growth[rows, at], study.scenarios[rows])
        scores.append((errors(y, prediction, guess), tested, np.c_[y, prediction]))
    targets = sum(response.kind != "blank" for response in study.responses)
    without = float(np.mean([tested.rrmse for _, tested, _ in scores[:targets]]))
    runs, columns = np.nonzero(known[:, :targets])
    return scores, ablation(without, growth[runs, columns], study.scenarios[runs])


def _held_out_predictions(
    study: Study, fits: list[Fit], zeroed: list[BoolArray] | None = None
) -> FloatArray:
    """Each run's responses as predicted by the fit that never saw it, or NaN for a baseline.

    `zeroed` names each fit's factors to set to zero, which for a standardised input is its mean.
    """
    predictions = np.full(study.values.shape, np.nan)
    means = study.dense.mean(axis=0, dtype=np.float64)

    def predict(fold: int) -> None:
        runs = np.flatnonzero(study.folds == fold)
        for rows in np.array_split(runs, -(-len(runs) // BLOCK)):
            dense = study.dense[rows]
            if zeroed is not None:
                columns = zeroed[fold][study.owners]
                dense[:, columns] = means[columns]
            for response in range(len(study.responses)):
                predictions[rows, response] = fits[fold].stack(dense, response)

    on_cores(predict, range(len(fits) - 1))
    return predictions


def _training_means(study: Study) -> FloatArray:
    """For each run and response, the mean over the other folds: the guess to beat."""
    means = np.array([standardised(study.values[study.folds != s])[1] for s in study.splits])
    return means[study.folds]


def errors(actual: FloatArray, predicted: FloatArray, guessed: FloatArray) -> Errors:
    misses, nonzero = np.abs(actual - predicted), actual != 0
    with np.errstate(over="ignore"):
        mape = 100 * np.mean(misses[nonzero] / np.abs(actual[nonzero])) if nonzero.any() else np.nan
    return Errors(
        mae=float(misses.sum() / max(len(misses), 1)),
        mape=float(mape) if np.isfinite(mape) else None,
        rrmse=rrmse(actual, predicted, guessed),
    )


def rrmse(actual: FloatArray, predicted: FloatArray, guessed: FloatArray) -> float:
    """√(Σ(y − ŷ)² / Σ(y − ȳ)²), where ȳ is the mean of the training runs."""
    plain = float(np.sum((actual - guessed) ** 2))
    return float(np.sqrt(np.sum((actual - predicted) ** 2) / plain)) if plain else 1.0


def ablation(ablated_rrmse: float, growth: FloatArray, scenarios: IntArray) -> Ablation:
    """Wilcoxon's signed-rank test on each run's `growth` in error, averaged over its scenario."""
    scenarios = np.unique(scenarios, return_inverse=True)[1]
    growth = np.bincount(scenarios, growth) / np.bincount(scenarios)
    changes = growth[np.abs(growth) > 1e-9]
    p_value = float(wilcoxon(changes, alternative="greater").pvalue) if len(changes) else 1.0
    return Ablation(rrmse=ablated_rrmse, p_value=p_value, significant=p_value < _LEVEL)
