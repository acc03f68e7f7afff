"""The rated rows that a threat model learns from, and the folds that test it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput
from hotwash.methods.folds import assign_folds
from hotwash.methods.threat.profile import Attribute, air_track
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.threat import TrainParams
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import Selection

Split = tuple[IntArray, IntArray]
"""The rows to train on, and the rows to test on."""

_FOLDS, _ENOUGH_TESTED = 5, 2000


@dataclass(frozen=True)
class Problem:
    features: list[Feature]
    matrix: FloatArray
    target: FloatArray
    groups: IntArray
    """Each row's scenario. Without replicates, each row is its own."""
    profile: dict[str, Attribute]
    """The air-track attribute that each column holds, or nothing for any other table."""
    params: TrainParams

    @classmethod
    def of(cls, selection: Selection, params: TrainParams) -> Self:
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
        if np.abs(target).max() > 1e100:
            raise InvalidInput(f"The target {params.target!r} goes beyond ±1e100; rescale it.")
        groups = np.arange(len(target)) if selection.groups is None else selection.groups
        return cls(features, to_matrix(selection.frame, features), target, groups, profile, params)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: IntArray) -> Self:
        matrix, target, groups = self.matrix[rows], self.target[rows], self.groups[rows]
        return replace(self, matrix=matrix, target=target, groups=groups)

    def splits(self) -> list[Split]:
        """Five folds by scenario, or as few of them as test enough rows."""
        groups = self.groups if np.ptp(self.groups) else None
        folds = assign_folds(len(self), _FOLDS, self.params.seed, groups)
        splits: list[Split] = []
        for fold in range(folds.max() + 1):
            splits.append((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)))
            if len(np.unique(self.groups[folds <= fold])) >= _ENOUGH_TESTED:
                break
        return splits


def sample(rows: IntArray, most: int, seed: int = 0) -> IntArray:
    """All of `rows`, or `most` of them at random, in order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
