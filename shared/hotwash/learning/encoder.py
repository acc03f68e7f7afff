"""One-hot encoding and scaling, for linear models, networks and Gaussian processes.

A table's matrix has one column for each feature, with a category as its code and a blank as NaN.
The *dense* matrix that comes out has neither. Its columns are, feature by feature:

    a number:    [ scaled value | is blank ]
    a category:  [ is first | is second | ... | is blank ]

Only a feature that had blanks in training has the last of these.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace
from numba.extending import register_jitable

from hotwash.learning.model import require
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature

# The codes of the dense columns that stand for no category, whose own codes count up from 0.
NUMBER = -2
BLANK = -3

# Scaled numbers are held within this, so that their squares are finite in single precision.
_MAX_SCALED = 1e15


class Encoder:
    """Standardises numbers, and gives each category a 0/1 column.

    A blank number takes its mean. A category that training never saw sets no column.

    Args:
        features: The matrix's columns, with the means, deviations and categories of training.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        columns: list[tuple[int, int]] = []
        for index, feature in enumerate(features):
            if feature.type == "number":
                columns.append((index, NUMBER))
            columns += [(index, code) for code in range(len(feature.words))]
            if feature.has_blanks:
                columns.append((index, BLANK))
        self.features = features
        self.owners: IntArray = np.array([owner for owner, _ in columns], dtype=np.int64)
        """The feature that each dense column comes from."""
        self.codes: IntArray = np.array([code for _, code in columns], dtype=np.int64)
        """Each dense column's category code, or `NUMBER`, or `BLANK`."""
        self.mean: FloatArray = np.array([features[owner].mean for owner in self.owners])
        self.std: FloatArray = np.array([features[owner].std for owner in self.owners])

        self._number_columns = np.flatnonzero(self.codes == NUMBER)
        self._number_features = self.owners[self._number_columns]
        self._moments = np.stack([self.mean, self.std])[:, self._number_columns, None]
        self._category_columns = np.flatnonzero(self.codes >= 0)
        self._category_features = self.owners[self._category_columns]
        self._category_codes = self.codes[self._category_columns, None].astype(np.float32)
        self._blank_columns = np.flatnonzero(self.codes == BLANK)
        self._blank_features = self.owners[self._blank_columns]

    def __len__(self) -> int:
        return len(self.owners)

    def __call__(self, matrix: Any) -> Any:
        """The dense form of `matrix`, in the same array library and on the same device.

        It works on the transpose, so that each column is contiguous.
        """
        xp: Any = np if isinstance(matrix, np.ndarray) else array_namespace(matrix)
        numbers = self._scaled(matrix.T[self._number_features], xp)
        numbers[xp.isnan(numbers)] = 0.0
        if len(numbers) == len(self):
            return numbers.T

        dense = xp.zeros((len(self), len(matrix)), dtype=numbers.dtype, device=matrix.device)
        dense[self._number_columns] = numbers
        if len(self._category_columns):
            codes = xp.asarray(self._category_codes, device=matrix.device)
            matches = matrix.T[self._category_features] == codes
            dense[self._category_columns] = xp.asarray(matches, dtype=dense.dtype)
        if len(self._blank_columns):
            blanks = xp.isnan(matrix.T[self._blank_features])
            dense[self._blank_columns] = xp.asarray(blanks, dtype=dense.dtype)
        return dense.T

    def _scaled(self, numbers: Any, xp: Any) -> Any:
        """`numbers` has a row for each numeric feature, and may be overwritten."""
        moments = xp.asarray(self._moments, device=numbers.device)
        numbers -= moments[0]
        numbers /= moments[1]
        return numbers


@register_jitable(inline="always")
def encode_value(value: float, code: float, mean: float, inverse_std: float) -> float:
    """One entry of `Encoder`'s result, for a Numba kernel that never builds the dense matrix.

    Args:
        value: The entry of the table's matrix that the dense column comes from.
        code: The dense column's entry in `Encoder.codes`.
        mean: Its entry in `Encoder.mean`.
        inverse_std: One over its entry in `Encoder.std`.
    """
    if code == NUMBER:
        return 0.0 if np.isnan(value) else (value - mean) * inverse_std
    return np.float64(np.isnan(value) if code == BLANK else value == code)


class RobustEncoder(Encoder):
    """An `Encoder` in single precision that draws long tails in, so that they don't set the scale.

    A number x becomes (asinh((x − median) / spread) − mean) / std. The inverse hyperbolic sine is
    a straight line near the median, and a logarithm far from it.

    Args:
        features: The matrix's columns.
        warp: Four rows, with each feature's median, spread, mean and std in that formula.
        extra_columns: How many columns of zeros to add for the caller's own use. Each counts as
            one more feature in `owners`.
    """

    def __init__(
        self, features: Sequence[Feature], warp: FloatArray, extra_columns: int = 0
    ) -> None:
        super().__init__(features)
        self.warp = warp
        self.owners = np.append(self.owners, len(features) + np.arange(extra_columns))

    @classmethod
    def fitted(
        cls, features: Sequence[Feature], matrix: FloatArray, extra_columns: int = 0
    ) -> Self:
        """The encoder under which each number of `matrix` has mean 0 and variance 1."""
        varies = np.fmin.reduce(matrix) < np.fmax.reduce(matrix)
        numeric = varies & [feature.type == "number" for feature in features]
        values = np.ascontiguousarray(matrix.T[numeric])
        median = _row_medians(values)
        deviations = np.abs(values - median[:, None])
        # Twice the median absolute deviation, among the values that deviate at all.
        spread = 2.0 * _row_medians(np.where(deviations > 0, deviations, np.nan))
        scaled = (values - median[:, None]) / spread[:, None]
        warped = np.arcsinh(scaled.clip(-_MAX_SCALED, _MAX_SCALED))
        warp = np.tile([[0.0], [1.0]], (2, len(features)))
        warp[:, numeric] = median, spread, np.nanmean(warped, axis=1), np.nanstd(warped, axis=1)
        return cls(features, warp, extra_columns)

    @classmethod
    def restore(cls, features: Sequence[Feature], warp: FloatArray, extra_columns: int = 0) -> Self:
        """The encoder with a model file's `warp`, once that is checked."""
        warp = warp.astype(np.float64)
        sound = warp.shape == (4, len(features)) and (warp[1::2] > 0).all()
        require(sound and np.isfinite(warp).all(), "its scaling is damaged")
        return cls(features, warp, extra_columns)

    def _scaled(self, numbers: Any, xp: Any) -> Any:
        warp = xp.asarray(self.warp[:, self._number_features, None], device=numbers.device)
        median, spread = warp[:2]
        mean, std = xp.astype(warp[2:], xp.float32)
        scaled = ((numbers - median) / spread).clip(-_MAX_SCALED, _MAX_SCALED)
        return (xp.asinh(xp.astype(scaled, xp.float32)) - mean) / std


def _row_medians(rows: FloatArray) -> FloatArray:
    """`np.nanmedian` of each row, which one sort of them all finds several times as fast."""
    counts = np.count_nonzero(~np.isnan(rows), axis=1)[:, None]
    return np.take_along_axis(np.sort(rows), (counts - [1, 0]) // 2, axis=1).mean(axis=1)
