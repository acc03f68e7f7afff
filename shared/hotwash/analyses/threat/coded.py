"""The training rows in the columns that a model computes with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotwash.analyses.threat.predictor.coding import NINE_LEVELS, WORDS, Code, Coding
from hotwash.analyses.threat.problem import Problem
from hotwash.learning.encoder import Dense
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.features import Feature

NumberCode = Callable[[Problem, int], Code]
"""Chooses the code of one column of numbers."""

_BLANKS_TO_LEARN_FROM = 5


@dataclass(frozen=True)
class Coded:
    coding: Coding
    features: list[Feature]
    matrix: FloatArray
    weights: FloatArray
    """Each column's prior weight, with a geometric mean of 1."""
    signs: IntArray
    """1 or -1 where the score must rise or fall with the column, and otherwise 0."""
    groups: IntArray
    seed: int

    @cached_property
    def dense(self) -> Dense:
        return Dense(self.features)

    def weighted_dense(self, rows: IntArray) -> FloatArray:
        """Stretching a column by its prior weight weakens any penalty on using it."""
        return self.dense(self.matrix[rows]) * self.weights[self.dense.owners]


def code_attributes(
    problem: Problem, number_code: NumberCode, weights: Mapping[str, float]
) -> Coded:
    """Code the attributes that have a say, in order of name so that column order can't matter."""
    sources = {feature.name: index for index, feature in enumerate(problem.features)}
    names = [name for name in sources if weights.get(name) != 0]
    names.sort(key=lambda name: (-weights.get(name, 1.0), name))
    codes, levels, signs = [], list[float](), []
    for name in names:
        source, attribute = sources[name], problem.profile.get(name)
        words = problem.features[source].words
        sign = {"increasing": 1, "decreasing": -1, None: 0}[problem.params.monotone.get(name)]
        if attribute and attribute.levels:
            codes.append(Code(source, WORDS, 0, len(words) - 1, shift=len(levels)))
            levels += [attribute.level(word) or np.nan for word in words]
            least, *_, most = attribute.levels.values()
            signs.append(sign if most > least else -sign)
        else:
            codes.append(Code(source) if words else number_code(problem, source))
            signs.append(-sign if codes[-1].kind == NINE_LEVELS else sign)

    features = []
    for index, values in enumerate(Coding.of(codes, levels)(problem.matrix).T):
        feature = problem.features[codes[index].source]
        if not feature.words or codes[index].kind == WORDS:
            feature = _described(feature.name, values)
            if not feature.has_blanks:
                codes[index] = codes[index]._replace(fill=feature.mean)
        features.append(feature)
    coding, logs = Coding.of(codes, levels), np.log([weights.get(name, 1.0) for name in names])
    return Coded(
        coding,
        features,
        coding(problem.matrix),
        np.exp(np.clip(logs - logs.mean(), -10, 10)),
        np.array(signs),
        problem.groups,
        problem.params.seed,
    )


def _described(name: str, values: FloatArray) -> Feature:
    known = values[~np.isnan(values)]
    blanks, varies = len(values) - len(known) >= _BLANKS_TO_LEARN_FROM, len(known) and np.ptp(known)
    mean, std = known.mean() if len(known) else 0.0, known.std() if varies else 1.0
    return Feature(name=name, type="number", mean=mean, std=std or 1.0, has_blanks=blanks)
