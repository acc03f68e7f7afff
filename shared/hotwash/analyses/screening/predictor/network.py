"""A fitted feed-forward network with one output."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron in NumPy. Call it on dense rows to predict."""

    weights: list[FloatArray]
    """Each layer's, of shape (outputs, inputs). The first has the input gates folded in."""
    biases: list[FloatArray]
    smooth: bool
    """Whether the activation is SiLU, and not ReLU."""

    def __call__(self, dense: FloatArray) -> FloatArray:
        values = dense
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = values @ weights.T + biases
            if self.smooth:
                # SiLU is x·σ(x). The sigmoid is written with tanh, which can't overflow.
                values *= 0.5 + 0.5 * np.tanh(0.5 * values)
            else:
                values *= values > 0
        return values @ self.weights[-1][0] + self.biases[-1][0]

    def arrays(self) -> dict[str, Array]:
        """What a model file holds."""
        return {
            "smooth": np.array([self.smooth]),
            **{f"weights{layer}": array for layer, array in enumerate(self.weights)},
            **{f"biases{layer}": array for layer, array in enumerate(self.biases)},
        }

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        """The network in a model file's `arrays`, which must take `width` inputs."""
        layers = range(len(arrays) // 2)
        weights = [arrays[f"weights{layer}"].astype(np.float32) for layer in layers]
        biases = [arrays[f"biases{layer}"].astype(np.float32) for layer in layers]
        for matrix, vector in zip(weights, biases, strict=True):
            fits = vector.ndim == 1 and matrix.shape == (len(vector), width)
            finite = np.isfinite(matrix).all() and np.isfinite(vector).all()
            require(fits and finite, "its network is damaged")
            width = len(vector)
        require(bool(weights) and width == 1, "its network is damaged")
        return cls(weights, biases, bool(arrays["smooth"][0]))
