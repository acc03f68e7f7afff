"""What every fitted model can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hotwash.errors import DamagedModel
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature


class State(NamedTuple):
    """A model as its file holds it."""

    features: list[Feature]
    targets: list[str]
    spec: dict[str, Any]
    """The rest of its JSON."""
    arrays: Mapping[str, Array]


class Model(ABC):
    """A predictor over the matrix that `hotwash.schemas.features` describes."""

    kind: ClassVar[str]
    takes_unseen_words: ClassVar[bool] = False
    """Whether `UNSEEN` has a stated meaning. If not, callers refuse a row that holds one."""

    features: list[Feature]
    targets: list[str]

    @abstractmethod
    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        """An array for each field of `matrix`'s answers. The first is `score` or `label`."""

    def explain(self, matrix: FloatArray) -> tuple[float, FloatArray] | None:
        """A base value and each feature's contribution to each of `matrix`'s scores, or None."""
        return None

    @abstractmethod
    def state(self) -> State:
        """What `restore` rebuilds the model from."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Self:
        """Rebuild a model from its `state`, checking every index and shape that a kernel trusts."""


def require(condition: bool | np.bool_, fault: str) -> None:
    """Unless `condition` holds, refuse the model file. `fault` says what is wrong with it."""
    if not condition:
        raise DamagedModel(fault)


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """One part's `arrays`, with `prefix` in their names so that they can sit beside another's."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Those of `arrays` that `prefixed` gave this `prefix`, under their own names again."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
