"""The runs as both screening methods read them, and what each method hands back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotwash.analyses.screening.layout import Layout, find_layout
from hotwash.analyses.screening.model import BLOCK_ROWS, Stack
from hotwash.analyses.screening.responses import Response, responses_of
from hotwash.errors import InvalidInput
from hotwash.learning.encoder import Encoder
from hotwash.learning.folds import assign_folds
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.screening import Curve, ScreenParams
from hotwash.tables.matrix import to_matrix
from hotwash.tables.replicates import group_codes
from hotwash.tables.selection import Selection

# Of the encoded factors: 1.6 GB in float32.
MAX_CELLS = 400_000_000


@dataclass(frozen=True)
class Study:
    """The runs of an experiment, with their design and their folds.

    A design point is one setting of the factors in one scenario, and its runs are replicates.
    Split k trains on every fold but k. The last split trains on all runs.
    """

    features: list[Feature]
    """Sorted by name, so that the table's column order changes nothing."""
    dense: FloatArray
    """Each run's factors, standardised or one-hot encoded, as float32."""
    responses: list[Response]
    scenarios: IntArray
    """Each run's scenario."""
    points: IntArray
    """Each run's point."""
    layout: Layout
    folds: IntArray
    """Each run's fold. A baseline has -1, since every change is measured against it."""
    grouped: BoolArray
    """Whether experts put each factor in each response's group: (responses, factors)."""
    pinned: BoolArray
    """Whether each factor is selected whatever the runs say."""

    @cached_property
    def names(self) -> list[str]:
        """The factors' names."""
        return [feature.name for feature in self.features]

    @cached_property
    def owners(self) -> IntArray:
        """The factor that each dense column comes from."""
        return Encoder(self.features).owners

    @cached_property
    def values(self) -> FloatArray:
        """Of shape (runs, responses)."""
        return np.column_stack([response.values for response in self.responses])

    @property
    def splits(self) -> range:
        """One for each fold, and one more."""
        return range(int(self.folds.max()) + 2)

    def columns(self, factors: Iterable[int]) -> IntArray:
        """The dense columns of these `factors`, in rising order."""
        return np.flatnonzero(np.isin(self.owners, list(factors)))

    def by_factor(self, by_column: FloatArray) -> FloatArray:
        """The largest of each factor's columns, along the last axis of `by_column`."""
        starts = np.searchsorted(self.owners, np.arange(len(self.features)))
        return np.maximum.reduceat(by_column, starts, axis=-1)


@dataclass(frozen=True)
class Fit:
    """What a method learned from one split. The arrays have shape (responses, factors)."""

    importance: FloatArray
    stack: Stack
    """The surrogate."""
    weights: list[dict[str, float]]
    """For each response, the weight of each kind of model in its blend."""
    training: dict[str, list[Curve]]
    """For each round of training on all runs, each response's loss."""
    confirmed: BoolArray | None = None
    """The factors that the method selects. None for a method that only ranks."""
    p_values: FloatArray | None = None
    """NaN where there was no direct test."""


class Standardised(NamedTuple):
    """Columns with mean 0 and deviation 1, and the means and deviations that they had."""

    scores: FloatArray
    mean: FloatArray
    std: FloatArray


def study_of(selection: Selection, params: ScreenParams) -> Study:
    """Encode a table's factors and responses, find its design, and deal it into folds.

    Args:
        selection: The rows and columns to read.
        params: Gives the targets, the groups, the pinned factors, the folds and their seed.
    """
    features = sorted(selection.features, key=lambda feature: feature.name)
    names = np.array([feature.name for feature in features])
    runs = selection.frame.height
    scenarios = np.arange(runs) if selection.groups is None else selection.groups
    responses = responses_of(selection.table, params.targets, scenarios, selection.failed)
    points = scenarios
    if selection.groups is not None:
        settings = group_codes(selection.frame, list(names))
        _, points = np.unique(scenarios * runs + settings, return_inverse=True)

    matrix = to_matrix(selection.frame, features)
    _, first_runs = np.unique(points, return_index=True)
    layout = find_layout(matrix, first_runs, features)
    grouped = [np.isin(names, params.groups.get(response.target, [])) for response in responses]
    # The folds depend on the rest of the study, so the scenarios hold their place until then.
    study = Study(
        features=features,
        dense=_dense(matrix, features),
        responses=responses,
        scenarios=scenarios,
        points=points,
        layout=layout,
        folds=scenarios,
        grouped=np.array(grouped),
        pinned=np.isin(names, params.pinned),
    )
    return replace(study, folds=_folds(study, params))


def standardised(values: FloatArray) -> Standardised:
    """Standardise each column of `values`. Blanks stay blank, and a constant column becomes 0."""
    count = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / count
    std = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / count)
    std = np.where(std > 1e-12 * np.abs(mean), std, 1.0)
    return Standardised((values - mean) / std, mean, std)


def two_valued(dense: FloatArray) -> BoolArray:
    """Which columns of `dense` hold only 0 and 1, as a category's or a blank's does."""
    return np.logical_and.reduce((dense == 0) | (dense == 1))


def _dense(matrix: FloatArray, features: list[Feature]) -> FloatArray:
    encoder = Encoder(features)
    if len(encoder) * len(matrix) > MAX_CELLS:
        widest = max(features, key=lambda feature: len(feature.words))
        fix = f"ignore {widest.name!r}, which has many words" if widest.words else "use fewer rows"
        raise InvalidInput(f"The table is too large to screen; {fix}.")
    dense = np.empty((len(matrix), len(encoder)), dtype=np.float32)
    for start in range(0, len(matrix), BLOCK_ROWS):
        dense[start : start + BLOCK_ROWS] = encoder(matrix[start : start + BLOCK_ROWS])
    return dense


def _folds(study: Study, params: ScreenParams) -> IntArray:
    """Folds by scenario, each with its share of the blanks and of a rare yes or no."""
    scenarios = study.scenarios
    baseline = study.layout.baseline
    held_out = np.ones(len(scenarios), dtype=bool)
    if baseline is not None:
        others = scenarios != scenarios[study.points == baseline][0]
        held_out = others if len(np.unique(scenarios[others])) > 1 else held_out
    values = study.values[held_out]
    is_binary = [response.bounds == (0.0, 1.0) for response in study.responses]
    strata = np.column_stack([np.isnan(values), values[:, is_binary] == 1.0])
    classes = np.unique(strata, axis=0, return_inverse=True)[1].ravel()
    folds = np.full(len(scenarios), -1)
    folds[held_out] = assign_folds(
        len(values), params.folds, params.seed, scenarios[held_out], classes
    )
    return folds
