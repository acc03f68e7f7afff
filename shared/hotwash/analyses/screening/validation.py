"""Errors on held-out scenarios, and the ablation test: the paper's sections 3.4 and 4.4."""

from typing import NamedTuple

import numpy as np
from scipy.stats import wilcoxon

from hotwash.analyses.screening.model import BLOCK_ROWS
from hotwash.analyses.screening.study import Fit, Study, standardised
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Ablation, Errors

# The level at which the paper applies Wilcoxon's test.
LEVEL = 0.05
# In standard deviations. A smaller change in an error is rounding, and has no sign.
MIN_CHANGE = 1e-9


class Validation(NamedTuple):
    """How one response was predicted in the runs that were held out."""

    errors: Errors
    ablation: Ablation
    actual: FloatArray
    predicted: FloatArray


def validate(
    study: Study, fits: list[Fit], selected: list[BoolArray]
) -> tuple[list[Validation], Ablation]:
    """Each response's validation, and the ablation over all targets together.

    Args:
        study: The runs and their folds.
        fits: Each split's.
        selected: Each split's selected factors.
    """
    actual = study.values
    baseline = _training_means(study)
    predicted = _held_out_predictions(study, fits)
    ablated = _held_out_predictions(study, fits, selected)
    growth = (np.abs(actual - ablated) - np.abs(actual - predicted)) / np.nanstd(actual, axis=0)
    known = ~np.isnan(growth)

    validations = []
    for response, rows in enumerate(known.T):
        at = (rows, response)
        ablated_rrmse = rrmse(actual[at], ablated[at], baseline[at])
        validations.append(
            Validation(
                errors=errors(actual[at], predicted[at], baseline[at]),
                ablation=ablation(ablated_rrmse, growth[at], study.scenarios[rows]),
                actual=actual[at],
                predicted=predicted[at],
            )
        )

    targets = sum(response.kind != "blank" for response in study.responses)
    mean_rrmse = float(np.mean([found.ablation.rrmse for found in validations[:targets]]))
    runs, columns = np.nonzero(known[:, :targets])
    return validations, ablation(mean_rrmse, growth[runs, columns], study.scenarios[runs])


def errors(actual: FloatArray, predicted: FloatArray, baseline: FloatArray) -> Errors:
    """MAE, MAPE and RRMSE. The arguments are those of `rrmse`."""
    absolute = np.abs(actual - predicted)
    nonzero = actual != 0
    mape = np.nan
    if nonzero.any():
        with np.errstate(over="ignore"):
            mape = 100 * np.mean(absolute[nonzero] / np.abs(actual[nonzero]))
    return Errors(
        mae=float(absolute.sum() / max(len(absolute), 1)),
        mape=float(mape) if np.isfinite(mape) else None,
        rrmse=rrmse(actual, predicted, baseline),
    )


def rrmse(actual: FloatArray, predicted: FloatArray, baseline: FloatArray) -> float:
    """The relative root mean squared error, √(Σ(y − ŷ)² / Σ(y − ȳ)²).

    Args:
        actual: y, for each held-out run.
        predicted: ŷ.
        baseline: ȳ, the mean of the runs that the prediction was trained on.
    """
    baseline_error = float(np.sum((actual - baseline) ** 2))
    if not baseline_error:
        return 1.0
    return float(np.sqrt(np.sum((actual - predicted) ** 2) / baseline_error))


def ablation(ablated_rrmse: float, growth: FloatArray, scenarios: IntArray) -> Ablation:
    """Wilcoxon's one-sided signed-rank test that the errors grew.

    Args:
        ablated_rrmse: The error without the selected factors, for the report.
        growth: How far each run's absolute error grew.
        scenarios: Each run's scenario. Replicates are not independent, so they are averaged.
    """
    _, scenarios = np.unique(scenarios, return_inverse=True)
    changes = np.bincount(scenarios, growth) / np.bincount(scenarios)
    changes = changes[np.abs(changes) > MIN_CHANGE]
    p_value = float(wilcoxon(changes, alternative="greater").pvalue) if len(changes) else 1.0
    return Ablation(rrmse=ablated_rrmse, p_value=p_value, significant=p_value < LEVEL)


def _held_out_predictions(
    study: Study, fits: list[Fit], ablated: list[BoolArray] | None = None
) -> FloatArray:
    """Each run's responses as predicted by the fit that never saw it, or NaN for a baseline run.

    `ablated` marks each fit's factors to hold at their means. The paper sets its scaled inputs to
    zero.
    """
    predictions = np.full(study.values.shape, np.nan)
    means = study.dense.mean(axis=0, dtype=np.float64)

    def predict(fold: int) -> None:
        runs = np.flatnonzero(study.folds == fold)
        for start in range(0, len(runs), BLOCK_ROWS):
            rows = runs[start : start + BLOCK_ROWS]
            dense = study.dense[rows]
            if ablated is not None:
                columns = ablated[fold][study.owners]
                dense[:, columns] = means[columns]
            for response in range(len(study.responses)):
                predictions[rows, response] = fits[fold].stack(dense, response)

    on_cores(predict, range(len(fits) - 1))
    return predictions


def _training_means(study: Study) -> FloatArray:
    """For each run and response, the mean over the other folds."""
    means = [standardised(study.values[study.folds != split]).mean for split in study.splits]
    return np.array(means)[study.folds]
