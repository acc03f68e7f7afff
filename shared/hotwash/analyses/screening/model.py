"""The surrogate of a simulation: for each target, a blend of processes, trees and networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from hotwash.analyses.screening.predictor.network import Network
from hotwash.analyses.screening.predictor.warp import Warp
from hotwash.learning.encoder import Dense
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.model import Model, State, part, prefixed, require
from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.base import Schema
from hotwash.schemas.features import Feature

BLOCK = 4096
"""Rows are widened and predicted this many at a time, which bounds the memory."""
_DAMAGED = "its surrogate is damaged"


@dataclass(frozen=True)
class Member:
    """One model of a target, over some of the dense columns."""

    predictor: Process | Trees | Network
    columns: IntArray
    offset: float = 0.0
    scale: float = 1.0
    warp: Warp | None = None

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
    often_blank: list[str]
    words: dict[str, str]
    first_stage: int
    blends: list[_BlendSpec]


@dataclass
class Surrogate(Model):
    kind: ClassVar[str] = "surrogate"

    features: list[Feature]
    targets: list[str]
    stack: Stack
    """Its responses are the targets, and then whether each of `often_blank` is blank."""
    often_blank: list[str] = field(default_factory=list)
    words: dict[str, str] = field(default_factory=dict)
    """For each yes/no target, the word whose chance is predicted."""

    @cached_property
    def dense(self) -> Dense:
        return Dense(self.features)

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        values = np.empty((len(self.stack.blends), len(matrix)))
        for start in range(0, len(matrix), BLOCK):
            dense = self.dense(matrix[start : start + BLOCK].astype(np.float64))
            # Far beyond any training row, float32 sums would overflow.
            narrow = dense.clip(-1e6, 1e6).astype(np.float32)
            for response, row in enumerate(values):
                row[start : start + BLOCK] = self.stack(narrow, response)
        outputs = {"score": values[0]}
        if len(self.targets) > 1:
            outputs |= {f"prediction_{name}": values[at] for at, name in enumerate(self.targets)}
        chances = zip(self.often_blank, values[len(self.targets) :], strict=True)
        return outputs | {f"chance_blank_{name}": chance for name, chance in chances}

    def state(self) -> State:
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
            words=self.words,
            first_stage=len(self.stack.first_stage),
            blends=specs,
        )
        return State(self.features, self.targets, whole.model_dump(), arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        features, targets, spec, arrays = state
        saved, width = _Spec.model_validate(spec), len(Dense(features))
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
    kind = type(member.predictor).__name__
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
    columns, model = arrays["columns"].astype(np.int64), part("model", arrays)
    require(columns.ndim == 1 and ((columns >= 0) & (columns < width)).all(), _DAMAGED)
    predictor: Process | Trees | Network
    if spec.kind == "Process":
        predictor = Process.restore(model, len(columns), 1)
    else:
        predictor = (Trees if spec.kind == "Trees" else Network).restore(model, len(columns))
    warp = Warp.restore(part("warp", arrays), len(columns)) if part("warp", arrays) else None
    return Member(predictor, columns, spec.offset, spec.scale, warp)
