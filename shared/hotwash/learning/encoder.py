"""A matrix without blanks or word codes, for linear models, networks and Gaussian processes."""

from collections.abc import Sequence

import numpy as np

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature

NUMBER, BLANK = -2, -3


class Dense:
    """Standardises numbers and gives each word a 0/1 column.

    A blank number takes its mean. A feature that had blanks in training also gets a 0/1 column
    that says so. A word that training never saw sets none of its feature's columns.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        columns: list[tuple[int, int]] = []
        for index, feature in enumerate(features):
            if feature.type == "number":
                columns.append((index, NUMBER))
            columns += [(index, code) for code in range(len(feature.words))]
            if feature.has_blanks:
                columns.append((index, BLANK))
        self.owners: IntArray = np.array([owner for owner, _ in columns], dtype=np.int64)
        """The feature that each dense column comes from."""
        self.codes: IntArray = np.array([code for _, code in columns], dtype=np.int64)
        """Each dense column's word code, or `NUMBER`, or `BLANK`."""
        self.mean: FloatArray = np.array([features[owner].mean for owner in self.owners])
        self.std: FloatArray = np.array([features[owner].std for owner in self.owners])

    def __len__(self) -> int:
        return len(self.owners)

    def __call__(self, matrix: FloatArray) -> FloatArray:
        values = matrix[:, self.owners]
        blank = np.isnan(values)
        flags = np.flatnonzero(self.codes != NUMBER)
        codes = self.codes[flags]
        marks = np.where(codes == BLANK, blank[:, flags], values[:, flags] == codes)
        values -= self.mean
        values /= self.std
        values[blank] = 0.0
        values[:, flags] = marks
        return values
