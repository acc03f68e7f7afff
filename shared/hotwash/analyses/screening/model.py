"""The surrogate of a simulation: for each target, a blend of processes, trees and networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from hotwash.analyses.screening.predictor.network import Network
from hotwash.analyses.screening.predictor.warp import Warp
from hotwash.learning.encoder import Encoder
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.model import Model, State, part, prefixed, require
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.base import Schema
from hotwash.schemas.features import Feature

BLOCK_ROWS = 4096
"""Rows are encoded and predicted this many at a time, which bounds the memory."""
# In standard deviations. Far beyond any training row, float32 sums would overflow.
MAX_INPUT = 1e6
_KINDS = {Process: "Process", Trees: "Trees", Network: "Network"}
_DAMAGED = "its surrogate is damaged"


@dataclass(frozen=True)
class Member:
    """One model of a target, over some of the dense columns. Call it on them all to predict."""

    predictor: Process | Trees | Network
    columns: IntArray
    offset: float = 0.0
    scale: float = 1.0
    """With `offset`, this takes the predictor's output to the target's units."""
    warp: Warp | None = None
    """For a process, what its columns pass through first."""

    def __call__(self, dense: FloatArray) -> FloatArray:
        values = dense.take(self.columns, axis=1)
        if isinstance(self.predictor, Process):
            values = self.warp(values) if self.warp else values.astype(np.float64)
            # Each block reads every point, so it needs at least as many rows as they have columns.
            raw = self.predictor(values, len(self.predictor.points) * max(64, len(self.columns)))
        else:
            raw = self.predictor(values)
        return self.offset + self.scale * raw.ravel().astype(np.float64)


@dataclass(frozen=True)
class Blend:
    """`base` plus a weighted sum of members, kept between `low` and `high`."""

    members: Sequence[tuple[float, Member]]
    base: float = 0.0
    low: float | None = None
    high: float | None = None

    def __call__(self, dense: FloatArray) -> FloatArray:
        total = np.full(len(dense), self.base)
        for weight, member in self.members:
            total += weight * member(dense)
        return np.clip(total, self.low, self.high)


@dataclass(frozen=True)
class Stack:
    """A blend for each response. The outputs of `first_stage` join the dense columns."""

    blends: Sequence[Blend]
    first_stage: Sequence[Blend] = ()

    def __call__(self, dense: FloatArray, response: int) -> FloatArray:
        if self.first_stage:
            dense = np.column_stack([dense, *(blend(dense) for blend in self.first_stage)])
        return self.blends[response](dense)


class _MemberSpec(Schema):
    kind: Literal["Process", "Trees", "Network"]
    weight: float
    offset: float
    scale: float


class _BlendSpec(Schema):
    members: list[_MemberSpec]
    base: float
    low: float | None
    high: float | None


class _Spec(Schema):
    """What a model file holds besides arrays. The names are those of model format 1."""

    often_blank: list[str]
    words: dict[str, str]
    first_stage: int
    blends: list[_BlendSpec]


@dataclass
class Surrogate(Model):
    """Predicts a simulation's targets from its factors, with no learning library."""

    kind: ClassVar[str] = "surrogate"

    features: list[Feature]
    targets: list[str]
    stack: Stack
    """Its responses are the targets, and then whether each of `often_blank` is blank."""
    often_blank: list[str] = field(default_factory=list)
    positive_categories: dict[str, str] = field(default_factory=dict)
    """For each yes/no target, the category whose probability is predicted."""

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.features)

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        """For each row of `matrix`: the first target as `score`, and every response by name."""
        values = np.empty((len(self.stack.blends), len(matrix)))
        for start in range(0, len(matrix), BLOCK_ROWS):
            dense = self._encoder(matrix[start : start + BLOCK_ROWS].astype(np.float64))
            narrow = dense.clip(-MAX_INPUT, MAX_INPUT).astype(np.float32)
            for response, row in enumerate(values):
                row[start : start + BLOCK_ROWS] = self.stack(narrow, response)
        outputs = {"score": values[0]}
        if len(self.targets) > 1:
            outputs |= {f"prediction_{name}": values[at] for at, name in enumerate(self.targets)}
        chances = zip(self.often_blank, values[len(self.targets) :], strict=True)
        return outputs | {f"chance_blank_{name}": chance for name, chance in chances}

    def state(self) -> State:
        """The arrays of member m of blend b are named `b.m.*`. The first stage's come first."""
        arrays: dict[str, Array] = {}
        specs = []
        for at, blend in enumerate([*self.stack.first_stage, *self.stack.blends]):
            members = []
            for number, (weight, member) in enumerate(blend.members):
                spec, own = _member_state(weight, member)
                members.append(spec)
                arrays |= prefixed(f"{at}.{number}", own)
            specs.append(
                _BlendSpec(members=members, base=blend.base, low=blend.low, high=blend.high)
            )
        whole = _Spec(
            often_blank=self.often_blank,
            words=self.positive_categories,
            first_stage=len(self.stack.first_stage),
            blends=specs,
        )
        return State(self.features, self.targets, whole.model_dump(), arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        """The surrogate that a model file's `state` holds, once its shapes are checked."""
        features, targets, spec, arrays = state
        saved = _Spec.model_validate(spec)
        width = len(Encoder(features))
        first = saved.first_stage
        responses = len(targets) + len(saved.often_blank)
        require(bool(targets) and first >= 0 and len(saved.blends) == first + responses, _DAMAGED)
        blends = [
            _restore_blend(blend, part(str(at), arrays), width if at < first else width + first)
            for at, blend in enumerate(saved.blends)
        ]
        stack = Stack(blends[first:], blends[:first])
        return cls(features, targets, stack, saved.often_blank, saved.words)


def _member_state(weight: float, member: Member) -> tuple[_MemberSpec, dict[str, Array]]:
    kind = _KINDS[type(member.predictor)]
    spec = _MemberSpec(kind=kind, weight=weight, offset=member.offset, scale=member.scale)
    arrays = {"columns": member.columns, **prefixed("model", member.predictor.arrays())}
    return spec, arrays | prefixed("warp", member.warp.arrays() if member.warp else {})


def _restore_blend(spec: _BlendSpec, arrays: Mapping[str, Array], width: int) -> Blend:
    members = [
        (member.weight, _restore_member(member, part(str(number), arrays), width))
        for number, member in enumerate(spec.members)
    ]
    return Blend(members, spec.base, spec.low, spec.high)


def _restore_member(spec: _MemberSpec, arrays: Mapping[str, Array], width: int) -> Member:
    columns = arrays["columns"].astype(np.int64)
    model = part("model", arrays)
    require(columns.ndim == 1 and ((columns >= 0) & (columns < width)).all(), _DAMAGED)
    predictor: Process | Trees | Network
    if spec.kind == "Process":
        predictor = Process.restore(model, len(columns), 1)
    elif spec.kind == "Trees":
        predictor = Trees.restore(model, len(columns))
    else:
        predictor = Network.restore(model, len(columns))
    warp = Warp.restore(part("warp", arrays), len(columns)) if part("warp", arrays) else None
    return Member(predictor, columns, spec.offset, spec.scale, warp)
