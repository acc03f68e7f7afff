"""The IDC paper's first layer at prediction time: scaling, Boolean coding and the coarse class."""

from collections.abc import Sequence

import numpy as np

from hotwash.learning.model import require
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature, fold_word
from hotwash.schemas.rulebase import CoarseLayer

LEVELS = (1 / 8, 2 / 8, 3 / 8, 4 / 8, 5 / 8, 6 / 8, 7 / 8)
_MOST_WORDS = 100
_CHUNK = 2048


def min_max_scale(values: FloatArray, low: FloatArray, high: FloatArray) -> FloatArray:
    """Map the range from `low` to `high` onto 0 to 1."""
    return (values - low) / np.where(high > low, high - low, 1.0)


class BooleanCoding:
    """The visible units: one for each level that a scaled number exceeds, each word, and a blank.

    A category with very many words has no units for them, and is left to the tree.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        units: list[tuple[int, float, float]] = []
        for index, feature in sorted(enumerate(features), key=lambda pair: pair[1].name):
            if feature.type == "number":
                units += [(index, level, np.inf) for level in LEVELS]
            elif len(feature.words) <= _MOST_WORDS:
                units += [(index, code - 0.5, code + 0.5) for code in range(len(feature.words))]
            if feature.has_blanks:
                units.append((index, np.nan, np.nan))
        owners, self._above, self._below = np.array(units).reshape(-1, 3).T
        self.owners: IntArray = owners.astype(np.int64)
        """The feature that each unit comes from."""
        self._low = np.array([feature.min or 0.0 for feature in features])
        self._high = np.array([feature.max or 0.0 for feature in features])

    def __call__(self, matrix: FloatArray) -> BoolArray:
        values = min_max_scale(matrix, self._low, self._high)[:, self.owners]
        inside = (values > self._above) & (values <= self._below)
        return inside | (np.isnan(values) & np.isnan(self._above))


def likeliest_class(
    hidden_net: FloatArray, class_weights: FloatArray, class_bias: FloatArray
) -> IntArray:
    """The class that gives each row the lowest free energy."""
    fits = [np.logaddexp(0, hidden_net + weights).sum(axis=1) for weights in class_weights]
    return (np.column_stack(fits) + class_bias).argmax(axis=1)


class CoarseClassifier:
    def __init__(self, layer: CoarseLayer, features: Sequence[Feature], classes: int) -> None:
        self._coding = BooleanCoding(features)
        visible, hidden = len(self._coding.owners), len(layer.hidden_bias)
        require(
            len(layer.weights) == visible
            and len(layer.class_weights) == len(layer.class_bias) == classes
            and all(len(row) == hidden for row in layer.weights + layer.class_weights),
            "its Boltzmann machine does not fit its columns and classes",
        )
        self._weights = np.array(layer.weights).reshape(visible, hidden)
        self._hidden_bias = np.array(layer.hidden_bias)
        self._class_weights = np.array(layer.class_weights)
        self._class_bias = np.array(layer.class_bias)

    def appended(self, matrix: FloatArray) -> FloatArray:
        """The matrix, with each row's coarse class as one more column."""
        coarse = np.empty(len(matrix))
        for start in range(0, len(matrix), _CHUNK):
            rows = slice(start, start + _CHUNK)
            net = self._coding(matrix[rows]) @ self._weights + self._hidden_bias
            coarse[rows] = likeliest_class(net, self._class_weights, self._class_bias)
        return np.column_stack([matrix, coarse])


def class_feature(name: str, classes: Sequence[object]) -> Feature:
    """A column of classes, whose matrix values are their positions."""
    words = [label if isinstance(label, str) else fold_word(label) for label in classes]
    return Feature(name=name, type="category", words=words)
