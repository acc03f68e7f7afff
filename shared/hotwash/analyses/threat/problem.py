"""The rated rows that a threat model learns from, and the folds that test it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from hotwash.analyses.threat.profile import Attribute, air_track
from hotwash.errors import InvalidInput
from hotwash.learning.folds import assign_folds
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature
from hotwash.schemas.threat import TrainParams
from hotwash.tables.matrix import to_matrix
from hotwash.tables.selection import Selection

Split = tuple[IntArray, IntArray]
"""The rows to train on, and the rows to test on."""

_FOLDS, _ENOUGH_TESTED, _MOST_TESTED = 5, 2000, 4000
# Holding out no more than this share of the rows costs too little to be worth a second fit.
_SPARE = 0.05


@dataclass(frozen=True)
class Folds:
    """Five folds by scenario, or as few of them as test enough rows.

    What is chosen by held-out error, such as a number of trees, is chosen once more for each panel
    of tested rows by the other panels, so that no row is judged by a choice in which it had a say.
    """

    splits: list[Split]
    tested: IntArray
    """The test rows of one split after another."""
    panels: IntArray
    """Each tested row's panel."""
    spares_refit: bool
    """Whether the one split trains on so nearly all rows that its model is the one to keep."""

    @classmethod
    def of(cls, groups: IntArray, seed: int) -> Self:
        folds = _deal(groups, max(_FOLDS, scenarios(groups) // _MOST_TESTED), seed)
        splits: list[Split] = []
        for fold in range(folds.max() + 1):
            splits.append((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)))
            if scenarios(groups[folds <= fold]) >= _ENOUGH_TESTED:
                break
        splits = [
            (train, sample(test, _MOST_TESTED // len(splits), seed)) for train, test in splits
        ]
        tested = np.concatenate([test for _, test in splits])
        spares_refit = len(splits) == 1 and np.mean(folds == 0) <= _SPARE
        return cls(splits, tested, _deal(groups[tested], _FOLDS, seed), bool(spares_refit))

    def __len__(self) -> int:
        return len(self.splits)

    @cached_property
    def judges(self) -> BoolArray:
        """For each panel, the tested rows outside it."""
        return self.panels != np.arange(self.panels.max() + 1)[:, None]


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
    given_folds: Folds | None = None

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
        return replace(self, matrix=matrix, target=target, groups=groups, given_folds=None)

    def thinned(self, most: int) -> Self:
        """A sample in which each model learns from as many rows as in folds of `most` rows.

        Where rows abound, one fit that is tested on many others stands in for five.
        """
        seed, (train, test) = self.params.seed, self.folds.splits[0]
        train, test = sample(train, most - most // _FOLDS, seed), sample(test, _ENOUGH_TESTED, seed)
        if scenarios(self.groups[test]) < _ENOUGH_TESTED // 2:
            return self.take(sample(np.arange(len(self)), most, seed))
        learners, tested = np.split(np.arange(len(train) + len(test)), [len(train)])
        panels = _deal(self.groups[test], _FOLDS, seed)
        folds = Folds([(learners, tested)], tested, panels, spares_refit=False)
        return replace(self.take(np.append(train, test)), given_folds=folds)

    @cached_property
    def folds(self) -> Folds:
        return self.given_folds or Folds.of(self.groups, self.params.seed)


def _deal(groups: IntArray, count: int, seed: int) -> IntArray:
    return assign_folds(len(groups), count, seed, groups if np.ptp(groups) else None)


def scenarios(groups: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def sample(rows: IntArray, most: int, seed: int = 0) -> IntArray:
    """All of `rows`, or `most` of them at random, in order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
