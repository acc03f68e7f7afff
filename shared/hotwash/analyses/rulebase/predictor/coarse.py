"""IDC's steps 1 and 2 at prediction time: scaling, Boolean coding and the coarse class."""

from collections.abc import Sequence

import numpy as np

from hotwash.learning.model import require
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.features import Feature, fold_word
from hotwash.schemas.rulebase import CoarseLayer

LEVELS = (1 / 8, 2 / 8, 3 / 8, 4 / 8, 5 / 8, 6 / 8, 7 / 8)
"""A scaled number's thermometer code. The paper leaves the coding open, and model files fix it."""
_MAX_CATEGORIES = 100
"""More would swamp the other attributes' units. Model files depend on this too."""
_CHUNK = 2048
"""The rows that are coded at once, which bounds the memory that a large batch takes."""


def min_max_scale(values: FloatArray, low: FloatArray, high: FloatArray) -> FloatArray:
    """Step 1: `values`, with the range from `low` to `high` mapped onto 0 to 1."""
    return (values - low) / np.where(high > low, high - low, 1.0)


class BooleanCoding:
    """The attributes' units: one for each level of a scaled number, each category, and a blank.

    A column of very many categories has no units for them, and is left to the tree.

    Args:
        features: The columns of the matrices that it is called on.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        # A unit is on when its feature lies above one bound and up to another. NaN means blank.
        units: list[tuple[int, float, float]] = []
        for index, feature in sorted(enumerate(features), key=lambda pair: pair[1].name):
            if feature.type == "number":
                units += [(index, level, np.inf) for level in LEVELS]
            elif len(feature.words) <= _MAX_CATEGORIES:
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
    """The class that gives each row the lowest free energy.

    Args:
        hidden_net: Each row's input to the hidden units from the attributes, with their biases.
        class_weights: The weights from each class's unit to the hidden units.
        class_bias: The bias of each class's unit.
    """
    fits = [np.logaddexp(0, hidden_net + weights).sum(axis=1) for weights in class_weights]
    return (np.column_stack(fits) + class_bias).argmax(axis=1)


class CoarseClassifier:
    """Step 2's trained Boltzmann machine.

    Args:
        layer: Its weights, as a model file holds them.
        features: The columns that it reads.
        classes: The number of classes.
    """

    def __init__(self, layer: CoarseLayer, features: Sequence[Feature], classes: int) -> None:
        self._coding = BooleanCoding(features)
        visible = len(self._coding.owners)
        hidden = len(layer.hidden_bias)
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
        """`matrix`, with each row's coarse class as one more column."""
        coarse = np.empty(len(matrix))
        for start in range(0, len(matrix), _CHUNK):
            rows = slice(start, start + _CHUNK)
            net = self._coding(matrix[rows]) @ self._weights + self._hidden_bias
            coarse[rows] = likeliest_class(net, self._class_weights, self._class_bias)
        return np.column_stack([matrix, coarse])


def class_feature(name: str, classes: Sequence[object]) -> Feature:
    """A column `name` of `classes`, whose matrix values are their positions."""
    words = [label if isinstance(label, str) else fold_word(label) for label in classes]
    return Feature(name=name, type="category", words=words)
