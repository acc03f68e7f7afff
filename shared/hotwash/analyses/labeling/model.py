"""A frozen labeler: Gaussian processes and voting trees, whose scores give class probabilities.

Prediction is written against the array API, so the same code runs on a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.analyses.labeling.predictor.votes import VotingTrees
from hotwash.learning.encoder import RobustEncoder
from hotwash.learning.gaussian_process.predictor import CACHED_ENTRIES, Process
from hotwash.learning.model import Model, State, part, prefixed, require
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature
from hotwash.schemas.labeling import RunLayout

# The encoded runs end in one more column, which is 1 for the examples of an earlier model and 0
# for every other run. It lets a labeler learn how this pool's verdicts differ from those.
MARKER_COLUMNS = 1
# A GPU wants large blocks of a process's kernel: 256 MB each, in single precision.
GPU_ENTRIES = 1 << 26
# Added to each class's score, so that even a unanimous vote leaves some doubt.
SMOOTHING = 0.01
# No fit gives a weight near this. A file that has one could make the scores overflow.
_MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class Committee:
    """A weighted ensemble, whose members each share a score of 1 among the classes."""

    classes: int
    """How many classes there are."""
    members: Sequence[Process | VotingTrees]
    weights: Sequence[float]
    """One for each member. They sum to 1."""
    class_weights: Sequence[float] = ()
    """A factor on each class's score, if any."""

    def __call__(self, dense: Any) -> Any:
        """Each class's score for each encoded run in `dense`, on the device that it has."""
        xp = array_namespace(dense)
        scores = xp.zeros((len(dense), self.classes), dtype=dense.dtype, device=device(dense))
        block = CACHED_ENTRIES if isinstance(dense, np.ndarray) else GPU_ENTRIES
        for member, weight in zip(self.members, self.weights, strict=True):
            if isinstance(member, Process):
                scores += weight * class_scores(member(dense, block))
            else:
                scores += weight * member(dense, self.classes)
        if self.class_weights:
            scores *= xp.asarray(self.class_weights, dtype=dense.dtype, device=device(dense))
            scores /= xp.sum(scores, axis=1, keepdims=True)
        return scores

    @classmethod
    def joined(cls, committees: Sequence["Committee"]) -> Self:
        """The mean of the `committees`."""
        members = [member for committee in committees for member in committee.members]
        weights = [weight / len(committees) for each in committees for weight in each.weights]
        return cls(committees[0].classes, members, weights)


def tempered(scores: Any, inverse_temperature: float) -> Any:
    """Probabilities from a committee's `scores`. An `inverse_temperature` above 1 sharpens them."""
    odds = (scores + SMOOTHING) ** inverse_temperature
    return odds / array_namespace(odds).sum(odds, axis=1, keepdims=True)


def class_scores(log_odds: Any) -> Any:
    """Scores that sum to 1, from each class's `log_odds` or, of two classes, from the second's."""
    xp = array_namespace(log_odds)
    if log_odds.shape[1] == 1:
        log_odds = xp.concat([-log_odds, log_odds], axis=1)
    # The logistic function, in a form that can't overflow. The addend keeps each sum above 0.
    scores = 0.5 + 0.5 * xp.tanh(0.5 * log_odds) + 1e-6
    return scores / xp.sum(scores, axis=1, keepdims=True)


@dataclass
class LabelingModel(Model):
    """What a labeler has learned. In every method, `matrix` has a column for each feature."""

    kind = "labeling"
    # A category that training never saw is like none of the known ones.
    takes_unseen_words = True

    features: list[Feature]
    targets: list[str]
    classes: list[Label]
    encoder: RobustEncoder
    committee: Committee
    inverse_temperature: float
    """What calibration chose for `tempered`."""
    examples: FloatArray
    """The labeled runs, from which a later campaign can start."""
    example_codes: IntArray
    """The place in `classes` of each example's label."""
    layout: RunLayout | None = None
    """None unless it learned from runs that had several rows each."""

    def probabilities(self, matrix: Any) -> Any:
        """Each row's probability of each class, on the device that `matrix` has."""
        probabilities = tempered(self.committee(self.encoder(matrix)), self.inverse_temperature)
        if len(self.classes) > 1:
            return probabilities
        # With one class seen, Laplace's rule of succession leaves room for another.
        return probabilities * (1 - 1 / (len(self.examples) + 2))

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        return self.decide(self.probabilities(matrix))

    def decide(self, probabilities: FloatArray) -> dict[str, Array]:
        """The most probable label in each row of `probabilities`, and that probability."""
        return {
            "label": self._labels[probabilities.argmax(axis=1)],
            "confidence": probabilities.max(axis=1).astype(np.float64),
        }

    @cached_property
    def _labels(self) -> Array:
        mixed = len({type(label) for label in self.classes}) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def state(self) -> State:
        members = self.committee.members
        # These keys are the file format's.
        spec = {
            "classes": self.classes,
            "members": ["process" if isinstance(each, Process) else "trees" for each in members],
            "weights": list(self.committee.weights),
            "lifts": list(self.committee.class_weights),
            "sharpness": self.inverse_temperature,
        }
        if self.layout is not None:
            spec["layout"] = self.layout.model_dump()
        arrays: dict[str, Array] = {
            "warp": self.encoder.warp,
            "examples": self.examples,
            "example_codes": self.example_codes,
        }
        for index, member in enumerate(members):
            arrays |= prefixed(str(index), member.arrays())
        return State(self.features, self.targets, spec, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        features, targets, spec, arrays = state
        classes = list(spec["classes"])
        are_labels = all(isinstance(label, Label) for label in classes)
        require(bool(classes) and are_labels, "it has no classes")

        encoder = RobustEncoder.restore(features, arrays["warp"], MARKER_COLUMNS)
        inverse_temperature = float(spec["sharpness"])
        require(np.isfinite(inverse_temperature), "its scaling is damaged")
        committee = _restore_committee(state, len(encoder), len(classes))

        examples = arrays["examples"].astype(np.float64)
        codes = arrays["example_codes"].astype(int)
        fits = examples.shape == (len(codes), len(features)) and codes.ndim == 1
        require(fits and codes.min() >= 0 and codes.max() < len(classes), "its runs are damaged")
        return cls(
            features=features,
            targets=targets,
            classes=classes,
            encoder=encoder,
            committee=committee,
            inverse_temperature=inverse_temperature,
            examples=examples,
            example_codes=codes,
            layout=RunLayout.model_validate(spec["layout"]) if "layout" in spec else None,
        )


def _restore_committee(state: State, width: int, classes: int) -> Committee:
    members: list[Process | VotingTrees] = []
    for index, kind in enumerate(state.spec["members"]):
        arrays = part(str(index), state.arrays)
        if kind == "process":
            members.append(Process.restore(arrays, width, 1 if classes == 2 else classes))
        else:
            members.append(VotingTrees.restore(arrays, width, classes))
    weights = [float(weight) for weight in state.spec["weights"]]
    class_weights = [float(weight) for weight in state.spec["lifts"]]
    fits = len(members) == len(weights) and len(class_weights) in (0, classes if members else 0)
    in_range = all(0 < weight < _MAX_WEIGHT for weight in weights + class_weights)
    require(fits and in_range, "its committee is damaged")
    return Committee(classes, members, weights, class_weights)
