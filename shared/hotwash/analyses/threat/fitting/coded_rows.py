"""The training rows in the columns that a model computes with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.predictor.coding import NINE_LEVELS, ORDINAL, Code, Coding
from hotwash.learning.encoder import Encoder
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature

NumberCode = Callable[[TrainingSet, int], Code]
"""Chooses the code of a numeric column, given its position."""

# A column with fewer blanks has too few rows to learn what a blank means, so they take its mean.
_MIN_BLANKS = 5
# A weight's logarithm is held within this of the mean, so that its square stays in float32's range.
_MAX_LOG_WEIGHT = 10.0
_SIGNS = {"increasing": 1, "decreasing": -1, None: 0}


@dataclass(frozen=True)
class CodedRows:
    """The coded matrix, and what the learners need to know of its columns and rows."""

    coding: Coding
    """Turns new rows into the same columns."""
    features: list[Feature]
    matrix: FloatArray
    weights: FloatArray
    """Each column's prior weight, with a geometric mean of 1."""
    signs: IntArray
    """1 or -1 where the score must rise or fall with the column, and otherwise 0."""
    groups: IntArray
    """Each row's scenario."""
    seed: int

    @cached_property
    def encoder(self) -> Encoder:
        """Standardises and one-hot encodes the matrix, for the ridge and the Gaussian process."""
        return Encoder(self.features)

    def weighted_dense(self, rows: IntArray) -> FloatArray:
        """The encoded `rows`. Stretching a column by its prior weight weakens any penalty on it."""
        return self.encoder(self.matrix[rows]) * self.weights[self.encoder.owners]


def code_attributes(
    data: TrainingSet, number_code: NumberCode, weights: Mapping[str, float]
) -> CodedRows:
    """Code the attributes whose weight is not 0.

    The heaviest come first, since XGBoost gives a tie between two splits to the earlier column.
    Those of equal weight go by name, so that the order of a table's columns can't matter.

    Args:
        data: The training rows.
        number_code: The method's code for a numeric column.
        weights: Prior weights by attribute. One that is not named has 1.
    """
    sources = {feature.name: index for index, feature in enumerate(data.features)}
    names = [name for name in sources if weights.get(name) != 0]
    names.sort(key=lambda name: (-weights.get(name, 1.0), name))

    codes = []
    signs = []
    levels: list[float] = []
    for name in names:
        source = sources[name]
        attribute = data.profile.get(name)
        categories = data.features[source].words
        if attribute and attribute.levels:
            code = Code(source, ORDINAL, low=0, high=len(categories) - 1, shift=len(levels))
            levels += [attribute.level(category) or np.nan for category in categories]
            reverses = attribute.levels_fall
        else:
            code = Code(source) if categories else number_code(data, source)
            reverses = code.kind == NINE_LEVELS
        sign = _SIGNS[data.params.monotone.get(name)]
        codes.append(code)
        signs.append(-sign if reverses else sign)

    features = []
    for index, values in enumerate(Coding.of(codes, levels)(data.matrix).T):
        feature = data.features[codes[index].source]
        if not feature.words or codes[index].kind == ORDINAL:
            feature = _numeric_feature(feature.name, values)
            if not feature.has_blanks:
                codes[index] = codes[index]._replace(fill=feature.mean)
        features.append(feature)

    coding = Coding.of(codes, levels)
    log_weights = np.log([weights.get(name, 1.0) for name in names])
    log_weights = np.clip(log_weights - log_weights.mean(), -_MAX_LOG_WEIGHT, _MAX_LOG_WEIGHT)
    return CodedRows(
        coding=coding,
        features=features,
        matrix=coding(data.matrix),
        weights=np.exp(log_weights),
        signs=np.array(signs),
        groups=data.groups,
        seed=data.params.seed,
    )


def _numeric_feature(name: str, values: FloatArray) -> Feature:
    known = values[~np.isnan(values)]
    mean = known.mean() if len(known) else 0.0
    std = known.std() if len(known) and np.ptp(known) else 1.0
    has_blanks = len(values) - len(known) >= _MIN_BLANKS
    return Feature(name=name, type="number", mean=mean, std=std or 1.0, has_blanks=has_blanks)
