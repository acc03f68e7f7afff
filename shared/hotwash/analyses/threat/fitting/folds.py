"""The cross-validation folds of a threat model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hotwash.learning.folds import assign_folds
from hotwash.schemas.arrays import BoolArray, IntArray

Split = tuple[IntArray, IntArray]
"""The rows to train on, and the rows to test on."""

# The usual number: each model learns from four fifths of the rows, for the cost of five fits.
FOLDS = 5
# This many tested scenarios give a mean absolute error to about 2%, so further folds are skipped.
ENOUGH_TESTED = 2000
# Each tested row is scored again and again as trees grow, so a large table tests only this many.
_MAX_TESTED = 4000
# Holding out no more than this share of the rows costs too little to be worth a second fit.
_NEGLIGIBLE_HOLDOUT = 0.05


@dataclass(frozen=True)
class Folds:
    """Five folds by scenario, or as few of them as test enough rows.

    An error is optimistic if the rows that measure it also chose the model. Nested cross-validation
    avoids that, at five times the cost. Here the tested rows are split once more, into *selection
    folds*. A choice such as the number of trees is made again for each selection fold, from the
    held-out errors of the others, and so needs no further fit.
    """

    splits: list[Split]
    tested: IntArray
    """The test rows of one split after another."""
    selection_folds: IntArray
    """Each tested row's selection fold."""
    skips_refit: bool
    """Whether the one split trains on so nearly all rows that its model is the one to keep."""

    @classmethod
    def of(cls, groups: IntArray, seed: int) -> Self:
        """Random folds by `seed`, in which rows of one scenario in `groups` stay together."""
        folds = _assign(groups, max(FOLDS, count_scenarios(groups) // _MAX_TESTED), seed)
        splits: list[Split] = []
        for fold in range(folds.max() + 1):
            splits.append((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)))
            if count_scenarios(groups[folds <= fold]) >= ENOUGH_TESTED:
                break
        max_rows = _MAX_TESTED // len(splits)
        splits = [(train, sample(test, max_rows, seed)) for train, test in splits]
        tested = np.concatenate([test for _, test in splits])
        skips_refit = len(splits) == 1 and np.mean(folds == 0) <= _NEGLIGIBLE_HOLDOUT
        return cls(splits, tested, _assign(groups[tested], FOLDS, seed), bool(skips_refit))

    @classmethod
    def holdout(cls, groups: IntArray, training_rows: int, seed: int) -> Self:
        """One split, which trains on the first `training_rows` of `groups` and tests the rest."""
        train, test = np.split(np.arange(len(groups)), [training_rows])
        return cls([(train, test)], test, _assign(groups[test], FOLDS, seed), skips_refit=False)

    def __len__(self) -> int:
        return len(self.splits)

    @cached_property
    def selectors(self) -> BoolArray:
        """For each selection fold, the tested rows outside it, which make its choices."""
        return self.selection_folds != np.arange(self.selection_folds.max() + 1)[:, None]


def count_scenarios(groups: IntArray) -> int:
    """How many different scenarios there are in `groups`, which has each row's."""
    return int(np.count_nonzero(np.bincount(groups)))


def sample(rows: IntArray, size: int, seed: int = 0) -> IntArray:
    """All of `rows`, or `size` of them drawn by `seed`, in order."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def _assign(groups: IntArray, count: int, seed: int) -> IntArray:
    """Each row's fold. A single scenario can't be held out, so then its rows are split."""
    return assign_folds(len(groups), count, seed, groups if np.ptp(groups) else None)
