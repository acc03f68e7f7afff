"""The labeled rows from which rules are learned."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature, fold_word
from hotwash.schemas.rulebase import ClassifyParams, CoarseLayer, FirstLayer, Rule
from hotwash.tables.selection import Selection
from hotwash.tables.targets import class_codes


@dataclass(frozen=True)
class Examples:
    """A table's inputs as a matrix, with each row's class."""

    features: list[Feature]
    """What each column of `matrix` holds."""
    matrix: FloatArray
    """Of shape (rows, features). A category is its code, and a blank is NaN."""
    classes: list[Label]
    truth: IntArray
    """Each row's class, as a position in `classes`."""
    class_weights: FloatArray
    """How much a mistake on one row of each class counts."""
    groups: IntArray | None = None
    """Each row's scenario, or None if the rows are independent."""

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def counts(self) -> IntArray:
        """Each class's number of rows."""
        return np.bincount(self.truth, minlength=len(self.classes))

    @cached_property
    def weights(self) -> FloatArray:
        """Each row's weight. Their mean is 1."""
        weights = self.class_weights[self.truth]
        return weights / weights.mean()

    @cached_property
    def by_name(self) -> list[int]:
        """The columns in the order in which ties are broken, which the table's order can't move."""
        return sorted(range(len(self.features)), key=lambda column: self.features[column].name)

    def take(self, rows: IntArray) -> Self:
        """The examples at the positions `rows`. The matrix stays in column order."""
        groups = None if self.groups is None else self.groups[rows]
        matrix = self.matrix.T.take(rows, axis=1).T
        return replace(self, matrix=matrix, truth=self.truth[rows], groups=groups)

    def sample(self, size: int, seed: int) -> Self:
        """A stratified sample of about `size` rows, drawn by `seed`.

        Rare classes keep more of their rows, and the weights make up for it.
        """
        if len(self) <= size:
            return self
        counts = self.counts
        proportional = counts * size // len(self)
        # No class is cut to less than a fifth of an equal share.
        floor = size // 5 // len(counts)
        kept = np.minimum(counts, np.maximum(proportional, floor))
        rng = np.random.default_rng(seed)
        rows = [
            rng.choice(np.flatnonzero(self.truth == label), count, replace=False)
            for label, count in enumerate(kept)
        ]
        weights = self.class_weights * np.maximum(counts, 1) / np.maximum(kept, 1)
        return replace(self.take(np.sort(np.concatenate(rows))), class_weights=weights)


class Learned(NamedTuple):
    """What a method returns. Only the paper's has a first layer."""

    rules: list[Rule]
    coarse: CoarseLayer | None = None
    """The Boltzmann machine, which the rules need for their coarse class."""
    first_layer: FirstLayer | None = None
    """How that machine trained."""


def weighted_classes(
    selection: Selection, params: ClassifyParams
) -> tuple[list[Label], IntArray, FloatArray]:
    """The target's classes, each row's position among them, and each class's weight.

    `params` names the target in `selection` and weights its classes. An unknown class is refused.
    """
    classes, truth = class_codes(selection.table.column(params.target))
    weights = 1 / np.bincount(truth) if params.balanced else np.ones(len(classes))
    for name, weight in params.class_weight.items():
        spellings = {fold_word(name), fold_word(name.removesuffix(".0"))}
        named = [fold_word(label) in spellings for label in classes]
        if not any(named):
            raise InvalidInput(
                f"There is no class {name!r} to weight; the classes are {listed(classes)}."
            )
        weights[named] *= weight
    return classes, truth, weights
