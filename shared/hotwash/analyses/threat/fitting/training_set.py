"""The rated rows that a threat model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from hotwash.analyses.threat.fitting.folds import (
    ENOUGH_TESTED,
    FOLDS,
    Folds,
    count_scenarios,
    sample,
)
from hotwash.analyses.threat.profile import Attribute, air_track
from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.threat import TrainParams
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import Selection

# Sums of squared targets must stay far below 1e308, the largest float64.
_MAX_TARGET = 1e100


@dataclass(frozen=True)
class TrainingSet:
    """The inputs as a matrix with a column for each feature, the target, and the parameters."""

    features: list[Feature]
    matrix: FloatArray
    target: FloatArray
    groups: IntArray
    """Each row's scenario. Without replicates, each row is its own."""
    profile: dict[str, Attribute]
    """The air-track attribute that each column holds, or nothing for any other table."""
    params: TrainParams
    given_folds: Folds | None = None
    """Folds to use in place of random ones."""

    @classmethod
    def of(cls, selection: Selection, params: TrainParams) -> Self:
        """The rows and columns of `selection`, once `params` are checked against them."""
        profile = air_track(selection.features, params.profile)
        features = [
            profile[feature.name].describe(feature) if feature.name in profile else feature
            for feature in selection.features
        ]
        for feature in features:
            if feature.name in params.monotone and feature.words and feature.name not in profile:
                raise InvalidInput(
                    f"Column {feature.name!r} holds words, which have no order, so it can't be "
                    "monotone; give it numbers in place of the words."
                )
        if all(params.weights.get(feature.name) == 0 for feature in features):
            raise InvalidInput("Every attribute has the weight 0; give at least one a say.")
        target = selection.frame.get_column(params.target).cast(pl.Float64).to_numpy()
        if np.abs(target).max() > _MAX_TARGET:
            raise InvalidInput(f"The target {params.target!r} goes beyond ±1e100; rescale it.")
        groups = np.arange(len(target)) if selection.groups is None else selection.groups
        return cls(features, to_matrix(selection.frame, features), target, groups, profile, params)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: IntArray) -> Self:
        """Only these `rows`, with new folds."""
        return replace(
            self,
            matrix=self.matrix[rows],
            target=self.target[rows],
            groups=self.groups[rows],
            given_folds=None,
        )

    def subsample(self, size: int) -> Self:
        """A sample in which each model learns from as many rows as in folds of `size` rows.

        Where rows abound, one fit that is tested on many others stands in for five.
        """
        seed = self.params.seed
        train, test = self.folds.splits[0]
        train = sample(train, size - size // FOLDS, seed)
        test = sample(test, ENOUGH_TESTED, seed)
        if count_scenarios(self.groups[test]) < ENOUGH_TESTED // 2:
            return self.take(sample(np.arange(len(self)), size, seed))
        subset = self.take(np.append(train, test))
        return replace(subset, given_folds=Folds.holdout(subset.groups, len(train), seed))

    @cached_property
    def folds(self) -> Folds:
        """The folds that every member and every compared model is tested on."""
        return self.given_folds or Folds.of(self.groups, self.params.seed)
