"""Many gated networks, trained as one array program: by NumPy on a CPU, and by torch on a GPU.

There is a network for each split (a fold's training rows), target and copy. Three things make it
fast. The networks of a split share each batch, so their first layers are one matrix product. All
parameters lie in one buffer, so the optimiser is a handful of operations. And the backward pass is
written out, so a step builds no autograd graph and can be captured as a CUDA graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from hotwash.analyses.screening.predictor.network import Network
from hotwash.analyses.screening.replay import STEP, repeat
from hotwash.learning.threads import CORES, on_cores, one_blas_thread, together
from hotwash.progress import Progress, silent
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Curve

Tensor = Any
"""A NumPy array or a torch tensor."""

# From this many multiplications in a forward pass, the arithmetic outweighs the Python.
_WORTH_A_CORE = 1.5e6
# Below this many, threads that took one split at a time would mostly be passing the GIL.
_WORTH_A_TURN = 1.2e7
_BETAS = (0.9, 0.99)
# An error beyond this many standard deviations pulls no harder, so an outlier can't derail SGD.
LARGEST_PULL = 8.0
GROUP_FLOOR = 0.05
_CURVE_POINTS = 40


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    smooth: bool
    """SiLU, or else ReLU."""
    adam: bool
    """AdamW with a falling rate, or else plain SGD."""
    rate: float
    steps: int
    batch: int
    copies: int = 1
    lasso: float = 0.0
    """The penalty on each weight's size."""
    group_lasso: float = 0.0
    """The penalty on log(GROUP_FLOOR + the norm of an input's weights), which spares large ones."""
    decay: float = 0.0


@dataclass(frozen=True)
class Task:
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
    """The first axes of the gates, weights and biases are split, target and copy."""

    gates: FloatArray
    weights: list[FloatArray]
    biases: list[FloatArray]
    smooth: bool
    curves: list[Curve]
    """For each target, the last split's mean squared error over the epochs."""

    def network(self, split: int, target: int, copy: int = 0) -> Network:
        at = (split, target, copy)
        return Network([w[at] for w in self.weights], [b[at] for b in self.biases], self.smooth)


def train(
    task: Task,
    recipe: Recipe,
    seed: int,
    device: str = "cpu",
    progress: Progress = silent,
    graph: bool = True,
) -> Trained:
    """A GPU takes all splits at once.

    A core takes large ones singly, so that they stay in its cache, and small ones in a group.
    """

    def trained(splits: Sequence[int], progress: Progress = silent) -> Trained:
        batch = Batch(task, recipe, seed, device, splits)
        repeat(batch.step, recipe.steps, device, progress, graph)
        return batch.trained()

    task = replace(task, inputs=np.ascontiguousarray(task.inputs, np.float32))
    splits, sizes = range(len(task.splits)), (task.inputs.shape[1], *recipe.widths)
    weights = task.targets.shape[1] * recipe.copies * sum(a * b for a, b in pairwise(sizes))
    work = weights * recipe.batch
    worth = min(len(splits), int(len(splits) * work / _WORTH_A_CORE))
    if device != "cpu" or worth < 2:
        with one_blas_thread:
            return trained(splits, progress)
    if work >= _WORTH_A_TURN:
        parts = on_cores(trained, ([split] for split in splits), progress, STEP)
    else:
        groups = np.array_split(splits, min(worth, max(CORES, 2)))
        parts = together([partial(trained, group.tolist()) for group in groups], progress)
    return Trained(
        np.concatenate([part.gates for part in parts]),
        [np.concatenate(layer) for layer in zip(*(part.weights for part in parts), strict=True)],
        [np.concatenate(layer) for layer in zip(*(part.biases for part in parts), strict=True)],
        recipe.smooth,
        parts[-1].curves,
    )


class Batch:
    """The state of training for some splits. Activations have shape (networks, units, rows).

    Each split draws its own random numbers, so it trains alike whichever others it is with.
    """

    def __init__(
        self, task: Task, recipe: Recipe, seed: int, device: str, splits: Sequence[int]
    ) -> None:
        self.xp = xp = import_module("numpy" if device == "cpu" else "torch")

        def tensor(array: FloatArray, dtype: type = np.float32) -> Tensor:
            return xp.asarray(np.require(array, dtype, ["C", "W"]), device=device)

        self.recipe = recipe
        self.shape = (len(splits), task.targets.shape[1], recipe.copies)
        count, width = math.prod(self.shape[1:]), task.inputs.shape[1]
        known = ~np.isnan(task.targets)
        self.pull = 2.0 / recipe.batch / np.maximum(known.mean(axis=0), 1e-3)
        self.steps_an_epoch = len(task.splits[splits[-1]]) / recipe.batch
        self.inputs = tensor(task.inputs)
        self.targets = tensor(np.stack([np.nan_to_num(task.targets), known * self.pull]))
        allowed = np.broadcast_to(task.allowed, (len(task.splits), self.shape[1], width))
        allowed = allowed[list(splits)].reshape(-1, 1, width)
        self.allowed = tensor(np.repeat(allowed, recipe.copies, axis=0))

        # What changes from step to step is looked up by a clock that lives on the device.
        rngs = {split: np.random.default_rng([seed, split]) for split in splits}
        order = [_shuffled_batches(task.splits[split], recipe, rngs[split]) for split in splits]
        self.order = tensor(np.stack(order, axis=1), np.int32)
        self.clock = tensor(np.zeros(1), np.int64)
        self.schedule = tensor(_schedule(recipe))
        self.misses = tensor(np.zeros((recipe.steps, count)))

        drawn = (_initial_parameters(count, (width, *recipe.widths, 1), r) for r in rngs.values())
        start = [np.concatenate(arrays) for arrays in zip(*drawn, strict=True)]
        self.parameters = tensor(np.concatenate([array.ravel() for array in start]))
        self.gradient, self.momentum, self.energy, self.spare = (
            xp.zeros_like(self.parameters) for _ in range(4)
        )
        self.gates, self.weights, self.biases = _views(self.parameters, start)
        self.by_gates, self.by_weights, self.by_biases = _views(self.gradient, start)
        penalised = sum(array.size for array in start[: 1 + len(self.weights)])
        self.penalised = self.parameters[:penalised], self.gradient[:penalised]
        # A product with ones is a sum, which BLAS takes several times as fast as NumPy.
        self.by_row, self.by_unit = map(
            tensor, map(np.ones, [(recipe.batch, 1), (1, recipe.widths[0])])
        )

    def step(self) -> None:
        rows = self.order[self.clock][0]
        if self.recipe.adam:
            rate, ramp = self.schedule[self.clock][0]
            self.find_gradient(rows, ramp)
            self._adam(rate)
        else:
            self.find_gradient(rows, None)
            self.gradient *= self.recipe.rate
            self.parameters -= self.gradient
        self.clock += 1

    def find_gradient(self, rows: Tensor, ramp: Tensor | None) -> None:
        """Fill `gradient` for each split's batch of `rows`. `ramp` scales the group lasso."""
        xp, (splits, size), x = self.xp, rows.shape, self.inputs[rows]
        opening, first = self.input_control_layer()
        net = (first.reshape(splits, -1, x.shape[2]) @ x.mT).reshape(len(first), -1, size)
        net += self.biases[0]
        layers = []
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            layers.append((net, self._activate(net)))
            net = weights @ net
            net += biases

        y, pull = self.targets[:, rows].mT[:, :, :, None]
        misses = xp.clip(net.reshape(*self.shape, size) - y, -LARGEST_PULL, LARGEST_PULL) * pull
        self.misses[self.clock] = (misses[-1] * misses[-1]).sum(-1).reshape(1, -1)
        slope = misses.reshape(-1, 1, size)
        for layer in range(len(layers), 0, -1):
            (active, steepness), back = layers[layer - 1], self.weights[layer].mT
            xp.matmul(slope, self.by_row, out=self.by_biases[layer])
            xp.matmul(slope, active.mT, out=self.by_weights[layer])
            slope = back * slope if layer == len(layers) else back @ slope
            slope *= steepness
        xp.matmul(slope, self.by_row, out=self.by_biases[0])
        by_first = self.by_weights[0]
        xp.matmul(slope.reshape(splits, -1, size), x, out=by_first.reshape(splits, -1, x.shape[2]))

        if ramp is not None and self.recipe.group_lasso:
            norms = xp.sqrt(self.by_unit @ (first * first) + 1e-12)
            by_first += first * (ramp / ((norms + GROUP_FLOOR) * norms))
        # A gate's slope is σ(1 − σ), and `first` already holds the σ.
        first *= by_first
        xp.multiply(self.by_unit @ first, 1.0 - opening, out=self.by_gates)
        by_first *= opening
        if self.recipe.lasso:
            values, gradient = self.penalised
            gradient += self.recipe.lasso * xp.sign(values)

    def input_control_layer(self) -> tuple[Tensor, Tensor]:
        """The gates, and the first layer's weights with them folded in: W(x ⊙ σ) = (W ⊙ σ)x."""
        opening = self._sigmoid(self.gates) * self.allowed
        return opening, self.weights[0] * opening

    def _sigmoid(self, values: Tensor) -> Tensor:
        """Written with tanh, which can't overflow."""
        result = values * 0.5
        self.xp.tanh(result, out=result)
        result *= 0.5
        result += 0.5
        return result

    def _activate(self, net: Tensor) -> Tensor:
        """Apply the activation in place, and return its slope."""
        share = self._sigmoid(net) if self.recipe.smooth else net > 0
        net *= share
        if not self.recipe.smooth:
            return share
        steepness = 1.0 - share
        steepness *= net
        steepness += share
        return steepness

    def _adam(self, rate: Tensor) -> None:
        """It keeps sums and not means, and scales the rate instead, which saves two passes."""
        xp, move = self.xp, self.spare
        self.momentum *= _BETAS[0]
        self.momentum += self.gradient
        self.energy *= _BETAS[1]
        self.energy += xp.square(self.gradient, out=move)
        xp.sqrt(self.energy, out=move)
        move += 1e-7
        xp.divide(self.momentum, move, out=move)
        move *= rate * ((1 - _BETAS[0]) / math.sqrt(1 - _BETAS[1]))
        self.parameters *= 1.0 - rate * self.recipe.decay
        self.parameters -= move

    def trained(self) -> Trained:
        def array(values: Tensor) -> FloatArray:
            return self._on_host(values).reshape(*self.shape, *values.shape[1:])

        opening, first = self.input_control_layer()
        return Trained(
            array(opening[:, 0]),
            [array(weights) for weights in (first, *self.weights[1:])],
            [array(biases[..., 0]) for biases in self.biases],
            self.recipe.smooth,
            self._curves(),
        )

    def _on_host(self, values: Tensor) -> FloatArray:
        return np.asarray(self.xp.asarray(values, device="cpu"))

    def _curves(self) -> list[Curve]:
        steps = self.recipe.steps
        misses = self._on_host(self.misses).astype(np.float64).reshape(steps, *self.shape[1:])
        losses = np.mean(misses, axis=2) / (2 * self.pull)
        spans = np.array_split(losses, min(steps, _CURVE_POINTS))
        epochs = (np.cumsum([len(span) for span in spans]) / self.steps_an_epoch).round(3).tolist()
        means = np.array([span.mean(axis=0) for span in spans]).round(5)
        return [Curve(x=epochs, y=target.tolist()) for target in means.T]


def _shuffled_batches(rows: IntArray, recipe: Recipe, rng: np.random.Generator) -> IntArray:
    """Each step's rows, of shape (steps, batch): epoch after shuffled epoch."""
    needed = recipe.steps * recipe.batch
    epochs = rng.permuted(np.tile(rows.astype(np.int32), (-(-needed // len(rows)), 1)), axis=1)
    return epochs.ravel()[:needed].reshape(-1, recipe.batch)


def _schedule(recipe: Recipe) -> FloatArray:
    """Each step's rate, with Adam's bias correction, and its weight on the group lasso."""
    step = np.arange(1, recipe.steps + 1)
    done = step / recipe.steps
    correction = np.sqrt(1 - _BETAS[1] ** step) / (1 - _BETAS[0] ** step)
    rate = recipe.rate * correction * np.minimum(1.0, 3.0 * (1.01 - done))
    # The penalty comes in gently, so that an input has time to show its use.
    return np.column_stack([rate, recipe.group_lasso * np.minimum(1.0, 5.0 * done)])


def _initial_parameters(
    count: int, sizes: Sequence[int], rng: np.random.Generator
) -> list[FloatArray]:
    """Half-open gates, then each layer's weights, then its biases, drawn as `nn.Linear` does."""

    def drawn(fan_in: int, *shape: int) -> FloatArray:
        return rng.uniform(-1.0, 1.0, (count, *shape)) / math.sqrt(fan_in)

    return [
        np.zeros((count, 1, sizes[0])),
        *(drawn(inputs, outputs, inputs) for inputs, outputs in pairwise(sizes)),
        *(drawn(inputs, outputs, 1) for inputs, outputs in pairwise(sizes)),
    ]


def _views(buffer: Tensor, like: list[FloatArray]) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    ends = accumulate(array.size for array in like)
    gates, *rest = (
        buffer[end - a.size : end].reshape(a.shape) for a, end in zip(like, ends, strict=True)
    )
    return gates, rest[: len(rest) // 2], rest[len(rest) // 2 :]
