"""Many gated networks, trained as one tensor program on a CPU or a GPU.

There is a network for each split (a fold's training rows), target and copy. Three things make it
fast. The networks of a split share each batch, so their first layers are one matrix product. All
parameters lie in one buffer, so the optimiser is a handful of operations. And the backward pass is
written out, so a step builds no autograd graph and can be captured as a CUDA graph.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from hotwash.methods.analysis import Progress, silent
from hotwash.methods.screening.replay import repeat
from hotwash.models.network import Network
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Curve

# Below this many multiplications in a forward pass, threads wait longer than they work.
_WORTH_THREADS = 3e7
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
    threads = torch.get_num_threads()
    # A capture in inference mode would leave CUDA's generator unusable for later ones outside it.
    with torch.inference_mode(device == "cpu"), torch.no_grad():
        batch = Batch(task, recipe, np.random.default_rng(seed), device)
        if len(batch.parameters) * recipe.batch < _WORTH_THREADS:
            torch.set_num_threads(1)
        try:
            repeat(batch.step, recipe.steps, device, progress, graph)
        finally:
            torch.set_num_threads(threads)
        return batch.trained()


class Batch:
    """The state of training. Activations have shape (networks, units, rows)."""

    def __init__(self, task: Task, recipe: Recipe, rng: np.random.Generator, device: str) -> None:
        def tensor(array: FloatArray) -> Tensor:
            return torch.from_numpy(np.require(array, np.float32, ["C", "W"])).to(device)

        self.recipe = recipe
        self.shape = (len(task.splits), task.targets.shape[1], recipe.copies)
        count, width = math.prod(self.shape), task.inputs.shape[1]
        known = ~np.isnan(task.targets)
        self.pull = 2.0 / recipe.batch / np.maximum(known.mean(axis=0), 1e-3)
        self.steps_an_epoch = len(task.splits[-1]) / recipe.batch
        self.inputs = tensor(task.inputs)
        self.targets = tensor(np.stack([np.nan_to_num(task.targets), known * self.pull], axis=1))
        allowed = np.broadcast_to(task.allowed, (*self.shape[:2], width))
        self.allowed = tensor(np.repeat(allowed.reshape(-1, 1, width), recipe.copies, axis=0))

        # What changes from step to step is looked up by a clock that lives on the device.
        self.clock = torch.zeros(1, dtype=torch.int64, device=device)
        self.order = torch.from_numpy(_shuffled_batches(task.splits, recipe, rng)).to(device)
        self.schedule = tensor(_schedule(recipe))
        self.misses = tensor(np.zeros((recipe.steps, count // self.shape[0])))

        start = _initial_parameters(count, (width, *recipe.widths, 1), rng)
        self.parameters = tensor(np.concatenate([array.ravel() for array in start]))
        self.gradient, self.momentum, self.energy = (
            torch.zeros_like(self.parameters) for _ in range(3)
        )
        self.gates, self.weights, self.biases = _views(self.parameters, start)
        self.by_gates, self.by_weights, self.by_biases = _views(self.gradient, start)
        penalised = len(self.parameters) - sum(biases.numel() for biases in self.biases)
        self.penalised = self.parameters[:penalised], self.gradient[:penalised]

    def step(self) -> None:
        rows = self.order.index_select(0, self.clock).view(-1)
        if self.recipe.adam:
            rate, ramp = self.schedule.index_select(0, self.clock).view(2).unbind()
            self.find_gradient(rows, ramp)
            self._adam(rate)
        else:
            self.find_gradient(rows, None)
            self.parameters.add_(self.gradient, alpha=-self.recipe.rate)
        self.clock.add_(1)

    def find_gradient(self, rows: Tensor, ramp: Tensor | None) -> None:
        """Fill `gradient` for each split's batch of rows. `ramp` scales the group lasso."""
        splits, size, smooth = self.shape[0], self.recipe.batch, self.recipe.smooth
        x = self.inputs.index_select(0, rows).view(splits, size, -1)
        opening, first = self.input_control_layer()
        net = torch.baddbmm(
            self.biases[0].view(splits, -1, 1), first.view(splits, -1, x.shape[2]), x.mT
        ).view(len(first), -1, size)
        layers = []
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            active = torch.nn.functional.silu(net) if smooth else net.relu_()
            layers.append((net, active))
            net = torch.baddbmm(biases, weights, active)

        wanted = self.targets.index_select(0, rows).view(splits, size, 2, -1, 1)
        y, pull = wanted.permute(2, 0, 3, 4, 1).unbind()
        net.view(*self.shape, size).sub_(y).clamp_(-LARGEST_PULL, LARGEST_PULL).mul_(pull)
        slope = net
        last_split = slope.view(splits, -1, size)[-1:]
        self.misses.index_copy_(0, self.clock, torch.linalg.vector_norm(last_split, dim=2))
        for layer in range(len(layers), 0, -1):
            net, active = layers[layer - 1]
            torch.sum(slope, 2, keepdim=True, out=self.by_biases[layer])
            torch.bmm(slope, active.mT, out=self.by_weights[layer])
            slope = _through_activation(torch.bmm(self.weights[layer].mT, slope), net, smooth)
        torch.sum(slope, 2, keepdim=True, out=self.by_biases[0])
        by_first = self.by_weights[0]
        torch.bmm(slope.view(splits, -1, size), x, out=by_first.view(splits, -1, x.shape[2]))

        if ramp is not None and self.recipe.group_lasso:
            norms = (first * first).sum(1, keepdim=True).add_(1e-12).sqrt_()
            by_first.addcmul_(first, ramp / (norms + GROUP_FLOOR).mul_(norms))
        # A gate's slope is σ(1 − σ), and `first` already holds the σ.
        torch.mul(first.mul_(by_first).sum(1, keepdim=True), 1.0 - opening, out=self.by_gates)
        by_first.mul_(opening)
        if self.recipe.lasso:
            values, gradient = self.penalised
            gradient.add_(values.sign(), alpha=self.recipe.lasso)

    def input_control_layer(self) -> tuple[Tensor, Tensor]:
        """The gates, and the first layer's weights with them folded in: W(x ⊙ σ) = (W ⊙ σ)x."""
        opening = self.gates.sigmoid().mul_(self.allowed)
        return opening, self.weights[0] * opening

    def _adam(self, rate: Tensor) -> None:
        self.momentum.lerp_(self.gradient, 1 - _BETAS[0])
        self.energy.mul_(_BETAS[1]).addcmul_(self.gradient, self.gradient, value=1 - _BETAS[1])
        move = self.momentum / self.energy.sqrt().add_(1e-8)
        move.add_(self.parameters, alpha=self.recipe.decay)
        self.parameters.addcmul_(move, rate, value=-1.0)

    def trained(self) -> Trained:
        def array(values: Tensor) -> FloatArray:
            return values.cpu().numpy().reshape(*self.shape, *values.shape[1:])

        opening, first = self.input_control_layer()
        return Trained(
            array(opening[:, 0]),
            [array(weights) for weights in (first, *self.weights[1:])],
            [array(biases[..., 0]) for biases in self.biases],
            self.recipe.smooth,
            self._curves(),
        )

    def _curves(self) -> list[Curve]:
        steps = self.recipe.steps
        misses = self.misses.cpu().numpy().astype(np.float64).reshape(steps, *self.shape[1:])
        losses = np.mean(misses**2, axis=2) / (2 * self.pull)
        spans = np.array_split(losses, min(steps, _CURVE_POINTS))
        epochs = (np.cumsum([len(span) for span in spans]) / self.steps_an_epoch).round(3).tolist()
        means = np.array([span.mean(axis=0) for span in spans]).round(5)
        return [Curve(x=epochs, y=target.tolist()) for target in means.T]


def _through_activation(slope: Tensor, net: Tensor, smooth: bool) -> Tensor:
    """The slope before the activation, by the fused kernels that autograd itself calls."""
    if smooth:
        return torch.ops.aten.silu_backward.default(slope, net)
    return torch.ops.aten.threshold_backward.default(slope, net, 0.0)


def _shuffled_batches(
    splits: Sequence[IntArray], recipe: Recipe, rng: np.random.Generator
) -> IntArray:
    """Each step's rows, of shape (steps, splits, batch): epoch after shuffled epoch."""
    needed = recipe.steps * recipe.batch
    order = np.empty((recipe.steps, len(splits), recipe.batch), dtype=np.int32)
    for split, rows in enumerate(splits):
        epochs = rng.permuted(np.tile(rows, (-(-needed // len(rows)), 1)), axis=1)
        order[:, split] = epochs.ravel()[:needed].reshape(-1, recipe.batch)
    return order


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
    pieces = buffer.split([array.size for array in like])
    gates, *rest = (piece.view(array.shape) for piece, array in zip(pieces, like, strict=True))
    return gates, rest[: len(rest) // 2], rest[len(rest) // 2 :]
