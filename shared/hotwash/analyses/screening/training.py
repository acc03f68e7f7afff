"""What goes into the training of gated networks, and what comes out, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from hotwash.analyses.screening.predictor.network import Network
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Curve

Activation = Literal["relu", "silu"]


@dataclass(frozen=True)
class Recipe:
    """A network's shape, and how it trains."""

    widths: tuple[int, ...]
    """The units in each hidden layer."""
    activation: Activation
    optimiser: Literal["sgd", "adamw"]
    """SGD keeps its learning rate. AdamW's falls towards the end."""
    learning_rate: float
    steps: int
    batch_size: int
    copies: int = 1
    """How many networks, from different first weights, learn each target on each split."""
    l1_penalty: float = 0.0
    """The penalty on each weight's size."""
    group_penalty: float = 0.0
    """With AdamW, the penalty on the norm of each input's weights."""
    weight_decay: float = 0.0
    """AdamW's decoupled weight decay."""


@dataclass(frozen=True)
class Task:
    """What a stack of networks learns."""

    inputs: FloatArray
    """Of shape (rows, inputs)."""
    targets: FloatArray
    """Standardised, of shape (rows, targets). NaN is not learned from."""
    splits: Sequence[IntArray]
    """Each split's training rows."""
    allowed: BoolArray | bool = True
    """Which inputs a network sees. It broadcasts to (splits, targets, inputs)."""


@dataclass(frozen=True)
class Trained:
    """Trained networks. The first axes of each array are split, target and copy."""

    gates: FloatArray
    weights: list[FloatArray]
    """Each layer's. The first has the gates folded in."""
    biases: list[FloatArray]
    activation: Activation
    curves: list[Curve]
    """For each target, the last split's mean squared error over the epochs."""

    def network(self, split: int, target: int, copy: int = 0) -> Network:
        """One of the networks, as a predictor that needs no torch."""
        at = (split, target, copy)
        weights = [layer[at] for layer in self.weights]
        biases = [layer[at] for layer in self.biases]
        return Network(weights, biases, smooth=self.activation == "silu")

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The splits of all `parts`, in order."""
        weights = zip(*(part.weights for part in parts), strict=True)
        biases = zip(*(part.biases for part in parts), strict=True)
        return cls(
            gates=np.concatenate([part.gates for part in parts]),
            weights=[np.concatenate(layer) for layer in weights],
            biases=[np.concatenate(layer) for layer in biases],
            activation=parts[-1].activation,
            curves=parts[-1].curves,
        )
