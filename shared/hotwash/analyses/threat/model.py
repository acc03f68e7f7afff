"""A threat model: attributes are coded, blended, and linked to a score with its interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hotwash.analyses.model_file import from_bytes, to_bytes
from hotwash.analyses.threat.predictor.blend import Blend, blend_rows
from hotwash.analyses.threat.predictor.coding import Coding, code_rows
from hotwash.analyses.threat.predictor.link import Link, clip_value, to_score
from hotwash.analyses.threat.predictor.shapley import Shapley
from hotwash.analyses.threat.predictor.spread import Spread, half_width
from hotwash.jit import compiled
from hotwash.learning.kernels import Bound
from hotwash.learning.model import Model, State, part, prefixed, require
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature

# Rows are coded and blended in blocks of about this many, so that the coded block stays in cache.
_BLOCK_ROWS = 1024


@dataclass(eq=False, repr=False)
class Threat(Model):
    """A fitted threat model. Each `matrix` below has a column for each of its `features`.

    A row's score is `link.scores(blend(coding(row)))`, which one kernel computes with its interval.
    """

    kind: ClassVar[str] = "threat"

    features: list[Feature]
    targets: list[str]
    coding: Coding | None
    """None for a model from XGBoost, whose trees read the matrix as it is."""
    blend: Blend
    link: Link
    spread: Spread
    """Its widths are on the blend's scale, except that a model from XGBoost has them in scores."""
    background: FloatArray
    """A few rows that span the attributes' ranges. Contributions are measured from them."""
    coverage: float = 0.9
    """The share of true values that the intervals of `outputs` should hold."""

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        """Each row's `score`, and the `low` and `high` ends of its interval."""
        answers = self._answers(matrix)
        return {"score": answers[0], "low": answers[1], "high": answers[2]}

    @cached_property
    def scores(self) -> Any:
        """The quickest function from a matrix to its scores."""
        return self._scorer(steps=1)

    @cached_property
    def path_scores(self) -> Any:
        """The same for paths that each have a row more than there are attributes.

        It is quicker where each row of a path differs from the last in few attributes.
        """
        return self._scorer(steps=len(self.features) + 1)

    def intervals(self, matrix: FloatArray, coverage: float) -> FloatArray:
        """Each row's low and high end, for intervals that hold the share `coverage` of targets."""
        answers = self._answers if coverage == self.coverage else self._bind(coverage)
        return answers(matrix)[1:].T

    def explain(self, matrix: FloatArray) -> tuple[float, FloatArray]:
        """The base score, and each attribute's Shapley value for each row. They sum to a score."""
        contributions = self._shapley(matrix)
        if self.coding is not None and len(self.coding) < len(self.features):
            # Rounding along a path must not give a say to an attribute that has none.
            contributions[:, np.setdiff1d(range(len(self.features)), self.coding.sources)] = 0.0
        return self._shapley.base, contributions

    @cached_property
    def _answers(self) -> Bound:
        return self._bind(self.coverage)

    @cached_property
    def _shapley(self) -> Shapley:
        return Shapley(
            self.path_scores, self.background, [feature.name for feature in self.features]
        )

    def _scorer(self, steps: int) -> Any:
        if self.coding is None and self.link == Link():
            return self.blend.trees.bound
        answers = self._bind(self.coverage, steps)
        return lambda matrix: answers(matrix)[0]

    def _bind(self, coverage: float, steps: int = 1) -> Bound:
        coding = Coding.identity(len(self.features)) if self.coding is None else self.coding
        link = np.array(self.link, dtype=np.float64)
        spread = self.spread.at(coverage)
        widths_in_scores = self.coding is None
        packed = (coding.packed, self.blend.packed, link, spread, widths_in_scores, steps)
        return Bound(_answer_rows, len(self.features), packed)

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return from_bytes, (to_bytes(self),)

    def state(self) -> State:
        """What a model file holds."""
        link = {name: float(value) for name, value in self.link._asdict().items()}
        spec: dict[str, Any] = {"link": link, "coverage": self.coverage}
        arrays = {"background": self.background}
        arrays |= prefixed("blend", self.blend.arrays()) | prefixed("spread", self.spread.arrays())
        if self.coding is not None:
            spec["coded"] = [feature.model_dump() for feature in self.blend.features]
            arrays |= prefixed("coding", self.coding.arrays())
        return State(self.features, self.targets, spec, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        """The model that a file's `state` describes, once every part of it is checked."""
        features, targets, spec, arrays = state
        width = len(features)
        coding = None
        coded = features
        if "coded" in spec:
            coding = Coding.restore(part("coding", arrays), width)
            coded = [Feature.model_validate(feature) for feature in spec["coded"]]
            require(len(coding) == len(coded), "its coding is damaged")
        background = arrays["background"].astype(np.float64)
        require(background.size > 0 and background.shape[1:] == (width,), "its rows are damaged")
        link = Link(**{name: float(value) for name, value in spec["link"].items()})
        require(np.isfinite(link).all() and len(targets) == 1, "its target is damaged")
        blend = Blend.restore(part("blend", arrays), coded)
        spread = Spread.restore(part("spread", arrays), width)
        coverage = float(spec["coverage"])
        require(spread.coverages[0] <= coverage <= spread.coverages[-1], "its widths are damaged")
        return cls(features, targets, coding, blend, link, spread, background, coverage)


@compiled(error_model="numpy")
def _answer_rows(matrix: Any, packed: Any) -> Any:
    """Three rows of answers: the scores, and their intervals' low and high ends."""
    coding, blend, link, spread, widths_in_scores, steps = packed
    # A block holds whole paths.
    block = steps * (1 + (_BLOCK_ROWS - 1) // steps)
    answers = np.empty((3, len(matrix)))
    for start in range(0, len(matrix), block):
        values = blend_rows(code_rows(matrix[start : start + block], coding), blend, steps)
        for row in range(start, start + len(values)):
            # Every link rises, a reflected one too, so an interval's ends keep their order.
            value = clip_value(values[row - start], link)
            score = to_score(value, link)
            half = half_width(matrix, row, spread)
            answers[0, row] = score
            if widths_in_scores:
                answers[1, row] = score - half
                answers[2, row] = score + half
            else:
                answers[1, row] = to_score(value - half, link)
                answers[2, row] = to_score(value + half, link)
    return answers
