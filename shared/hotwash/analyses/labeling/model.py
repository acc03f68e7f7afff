"""A frozen labeler: Gaussian processes and voting trees, whose weighted scores give each class's
probability. Prediction is written against the array API, so the same code runs on a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.learning.encoder import RobustEncoder
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.model import Model, State, part, prefixed, require
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature
from hotwash.schemas.labeling import RunLayout

_CACHED_ENTRIES, _GPU_ENTRIES = 1 << 16, 1 << 26
_DOUBT = 0.01


@dataclass(frozen=True)
class Committee:
    """Members that each share a score of 1 among the classes."""

    classes: int
    members: Sequence[Process | VotingTrees]
    weights: Sequence[float]
    lifts: Sequence[float] = ()
    """A factor on each class's score, if any."""

    def __call__(self, dense: Any) -> Any:
        xp = array_namespace(dense)
        scores = xp.zeros((len(dense), self.classes), dtype=dense.dtype, device=device(dense))
        block = _CACHED_ENTRIES if isinstance(dense, np.ndarray) else _GPU_ENTRIES
        for member, weight in zip(self.members, self.weights, strict=True):
            if isinstance(member, Process):
                scores += weight * class_scores(member(dense, block))
            else:
                scores += weight * member(dense, self.classes)
        if self.lifts:
            scores *= xp.asarray(self.lifts, dtype=dense.dtype, device=device(dense))
            scores /= xp.sum(scores, axis=1, keepdims=True)
        return scores

    @classmethod
    def joined(cls, committees: Sequence["Committee"]) -> Self:
        """The committees' mean."""
        members = [member for committee in committees for member in committee.members]
        weights = [w / len(committees) for committee in committees for w in committee.weights]
        return cls(committees[0].classes, members, weights)


def probabilities(scores: Any, sharpness: float) -> Any:
    """A committee's scores, sharpened or flattened. Even a unanimous vote leaves some doubt."""
    odds = (scores + _DOUBT) ** sharpness
    return odds / array_namespace(odds).sum(odds, axis=1, keepdims=True)


def class_scores(log_odds: Any) -> Any:
    """Scores that sum to 1, from each class's log odds or, of two classes, from the second's."""
    xp = array_namespace(log_odds)
    if log_odds.shape[1] == 1:
        log_odds = xp.concat([-log_odds, log_odds], axis=1)
    chances = 0.5 + 0.5 * xp.tanh(0.5 * log_odds) + 1e-6
    return chances / xp.sum(chances, axis=1, keepdims=True)


@dataclass
class LabelingModel(Model):
    kind = "labeling"
    # A word that training never saw is like none of the known ones.
    takes_unseen_words = True

    features: list[Feature]
    targets: list[str]
    classes: list[Label]
    encoding: RobustEncoder
    committee: Committee
    sharpness: float
    examples: FloatArray
    """The labeled runs, from which a later campaign can start."""
    example_codes: IntArray
    layout: RunLayout | None = None
    """None unless it learned from runs that had several rows each."""

    def probabilities(self, matrix: Any) -> Any:
        """Each row's probability of each class, on the device that `matrix` has."""
        chances = probabilities(self.committee(self.encoding(matrix)), self.sharpness)
        # With one class seen, Laplace's rule of succession leaves room for another.
        return chances if len(self.classes) > 1 else chances * (1 - 1 / (len(self.examples) + 2))

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        return self.decide(self.probabilities(matrix))

    def decide(self, chances: FloatArray) -> dict[str, Array]:
        """Each row's most probable label, and that probability."""
        confidence = chances.max(axis=1).astype(np.float64)
        return {"label": self._labels[chances.argmax(axis=1)], "confidence": confidence}

    @cached_property
    def _labels(self) -> Array:
        mixed = len({type(label) for label in self.classes}) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def state(self) -> State:
        members = self.committee.members
        spec = {
            "classes": self.classes,
            "members": ["process" if isinstance(m, Process) else "trees" for m in members],
            "weights": list(self.committee.weights),
            "lifts": list(self.committee.lifts),
            "sharpness": self.sharpness,
        }
        if self.layout is not None:
            spec["layout"] = self.layout.model_dump()
        arrays: dict[str, Array] = {"warp": self.encoding.warp, "examples": self.examples}
        arrays["example_codes"] = self.example_codes
        for index, member in enumerate(members):
            arrays |= prefixed(str(index), member.arrays())
        return State(self.features, self.targets, spec, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        features, targets, spec, arrays = state
        classes, weights = list(spec["classes"]), [float(w) for w in spec["weights"]]
        require(bool(classes) and all(isinstance(c, Label) for c in classes), "it has no classes")
        encoding = RobustEncoder.restore(features, arrays["warp"], extra_columns=1)
        sharpness = float(spec["sharpness"])
        require(np.isfinite(sharpness), "its scaling is damaged")
        width, count = len(encoding.owners), len(classes)
        members = [
            Process.restore(part(str(index), arrays), width, 1 if count == 2 else count)
            if kind == "process"
            else VotingTrees.restore(part(str(index), arrays), width, count)
            for index, kind in enumerate(spec["members"])
        ]
        lifts = [float(lift) for lift in spec["lifts"]]
        fits = len(members) == len(weights) and len(lifts) in (0, count * bool(members))
        require(fits and all(0 < x < 1e6 for x in weights + lifts), "its committee is damaged")
        examples, codes = arrays["examples"].astype(np.float64), arrays["example_codes"].astype(int)
        fits = examples.shape == (len(codes), len(features)) and codes.ndim == 1
        require(fits and codes.min() >= 0 and codes.max() < len(classes), "its runs are damaged")
        committee = Committee(count, members, weights, lifts)
        layout = RunLayout.model_validate(spec["layout"]) if "layout" in spec else None
        return cls(
            features, targets, classes, encoding, committee, sharpness, examples, codes, layout
        )
