"""Many gated networks in one torch module, trained together on a CPU or a GPU.

The network is that of An, Zhang, Zhang and Liu, section 3.2: an input control layer, and then fully
connected layers. There is one for each split (a fold's training rows), target and copy. Each is too
small to keep a processor busy, so their parameters are stacked along a first axis:

    inputs       (splits, rows, inputs)      the networks of a split share each batch
    gate logits  (networks, 1, inputs)       networks = splits × targets × copies
    weights      (networks, units, inputs)   for each layer
    activations  (networks, units, rows)

The loss is the sum of the networks' losses. They share no parameter, and SGD and Adam treat each
parameter alone, so every network trains as it would by itself.

The optimisers are `torch.optim`'s functional forms. Its classes import torch's compiler, which adds
a second to every command, and their hooks cost much of a step that is this small.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from hotwash.analyses.screening.cuda_graph import STEP, repeat
from hotwash.analyses.screening.training import Recipe, Task, Trained
from hotwash.learning.threads import on_cores, together
from hotwash.progress import Progress, silent
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.screening import Curve

# The error is squared up to this many standard deviations and linear beyond, so that one outlier
# can't derail SGD.
HUBER_DELTA = 8.0
# The group penalty is log(offset + norm). The offset keeps its gradient finite at a norm of zero.
GROUP_OFFSET = 0.05
# Adam's usual 0.999 averages over more steps than a whole fit has.
ADAM_BETAS = (0.9, 0.99)
# Torch's default.
ADAM_EPSILON = 1e-8
# In multiplications of a forward pass. Each thread repeats torch's overhead, under the GIL, so the
# splits are halved only from this much work in all, where the arithmetic outweighs it.
MIN_WORK_TO_HALVE = 6e6
# From this much in one split, splits train singly, so that each stays in its core's cache.
MIN_WORK_ALONE = 1.2e7
# Enough points to draw a loss curve, and few enough to keep a report small.
CURVE_POINTS = 40


class GatedNetworks(nn.Module):
    """A stack of networks of one shape. Each has a sigmoid gate on each input, and one output.

    Args:
        allowed: Which inputs each network sees, of shape (splits, networks of a split, inputs).
        recipe: Gives the hidden layers' widths and their activation.
        rngs: For each split, the source of its first weights.
    """

    allowed: Tensor

    def __init__(
        self, allowed: BoolArray, recipe: Recipe, rngs: Sequence[np.random.Generator]
    ) -> None:
        super().__init__()
        _, per_split, inputs = allowed.shape

        def uniform(fan_in: int, *shape: int) -> nn.Parameter:
            """Drawn from the same range as `nn.Linear`'s."""
            values = np.concatenate([rng.uniform(-1, 1, (per_split, *shape)) for rng in rngs])
            return nn.Parameter(_tensor(values / math.sqrt(fan_in)))

        layers = list(pairwise([inputs, *recipe.widths, 1]))
        self.register_buffer("allowed", _tensor(allowed.reshape(-1, 1, inputs)))
        # Every gate starts half open.
        self.gate_logits = nn.Parameter(torch.zeros_like(self.allowed))
        self.weights = nn.ParameterList(uniform(fan, units, fan) for fan, units in layers)
        self.biases = nn.ParameterList(uniform(fan, units, 1) for fan, units in layers)
        self.activation = functional.silu if recipe.activation == "silu" else functional.relu

    def gates(self) -> Tensor:
        """The input control layer's σ(w), from 0 to 1. An input that is not allowed has 0."""
        return self.gate_logits.sigmoid() * self.allowed

    def forward(self, inputs: Tensor, gates: Tensor) -> Tensor:
        """Each network's predictions, of shape (networks, 1, rows).

        Args:
            inputs: Each split's batch, of shape (splits, rows, inputs).
            gates: The result of `gates`, which the caller needs for the penalty too.
        """
        splits, rows, width = inputs.shape
        first, *weights = self.weights
        first_bias, *biases = self.biases
        networks, units, _ = first.shape
        # W(x ⊙ σ) = (W ⊙ σ)x, so the gates multiply whichever is smaller.
        if rows < units:
            gated = inputs[:, None] * gates.view(splits, -1, 1, width)
            values = torch.baddbmm(first_bias, first, gated.view(networks, rows, width).mT)
        else:
            gated = (first * gates).view(splits, -1, width)
            values = torch.baddbmm(first_bias.view(splits, -1, 1), gated, inputs.mT)
            values = values.view(networks, units, rows)
        for weight, bias in zip(weights, biases, strict=True):
            values = torch.baddbmm(bias, weight, self.activation(values))
        return values

    def group_penalty(self, gates: Tensor) -> Tensor:
        """A log-sum penalty on the norm of each input's gated weights.

        Like the group lasso it shuts inputs off whole, but it barely shrinks one that is in use.
        """
        norms = self.weights[0].square().sum(dim=1, keepdim=True).add(1e-12).sqrt()
        return (norms * gates + GROUP_OFFSET).log().sum()


class Trainer:
    """The networks of some splits, with their optimiser and their batches, all on one device.

    A step reads nothing on the host, and what it keeps it changes in place. The batch, the learning
    rate and the penalty's weight are looked up by a counter on the device. So a step can be
    captured as a CUDA graph.

    Args:
        task: What to learn.
        recipe: The networks' shape, and how they train.
        seed: Each split draws from its own stream, so it trains alike whichever others it is with.
        device: A torch device's name.
        splits: Which of the task's splits to train.
    """

    def __init__(
        self, task: Task, recipe: Recipe, seed: int, device: str, splits: Sequence[int]
    ) -> None:
        targets = task.targets.shape[1]
        self.recipe = recipe
        self.shape = (len(splits), targets, recipe.copies)
        self.steps_per_epoch = len(task.splits[splits[-1]]) / recipe.batch_size

        known = ~np.isnan(task.targets)
        # Blanks weigh nothing, and the other rows make up for them. Huber's loss is half a square.
        row_weights = 2 * known / (recipe.batch_size * known.mean(axis=0).clip(1e-3))
        self.inputs = _tensor(task.inputs).to(device)
        self.targets = _tensor(np.stack([np.nan_to_num(task.targets), row_weights], 1)).to(device)

        rngs = [np.random.default_rng([seed, split]) for split in splits]
        batches = [
            _shuffled_batches(task.splits[split], recipe, rng)
            for split, rng in zip(splits, rngs, strict=True)
        ]
        self.batches = torch.from_numpy(np.stack(batches, axis=1)).to(device)
        self.schedule = _tensor(_schedule(recipe)).to(device)
        self.counter = torch.zeros(1, dtype=torch.int64, device=device)
        self.losses = self.inputs.new_zeros(recipe.steps, targets, recipe.copies)

        allowed = np.broadcast_to(task.allowed, (len(task.splits), targets, task.inputs.shape[1]))
        allowed = allowed[list(splits)].repeat(recipe.copies, axis=1)
        self.networks = GatedNetworks(allowed, recipe, rngs).to(device)
        self.parameters: list[Tensor] = list(self.networks.parameters())
        # The biases come last, and have no L1 penalty.
        self.penalised = self.parameters[: -len(self.networks.biases)]
        # AdamW's state for each parameter: the moving means of its gradient and of that one's
        # square, and its count of steps.
        self.first_moments = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.second_moments = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.step_counts = [self.inputs.new_zeros(()) for _ in self.parameters]

    def step(self) -> None:
        """Take one step of the optimiser, on each split's next batch."""
        gates = self.networks.gates()
        loss = self._data_loss(gates)
        if self.recipe.optimiser == "sgd":
            self._sgd_step(loss)
        else:
            learning_rate, group_weight = self.schedule.index_select(0, self.counter)[0]
            penalty = group_weight * self.networks.group_penalty(gates)
            self._adamw_step(loss + penalty, learning_rate)
        self.counter += 1

    def _sgd_step(self, loss: Tensor) -> None:
        """Descend on the paper's equation 6: the loss plus λ Σ|w|."""
        gradients = list(torch.autograd.grad(loss, self.parameters))
        with torch.no_grad():
            # The penalty joins the gradient as weight decay does in torch. Put through autograd,
            # it would take three times as many passes over the weights.
            for parameter, gradient in zip(self.penalised, gradients, strict=False):
                gradient.add_(parameter.sign(), alpha=self.recipe.l1_penalty)
            sgd(
                self.parameters,
                gradients,
                [None] * len(gradients),
                foreach=True,
                lr=self.recipe.learning_rate,
                weight_decay=0.0,
                momentum=0.0,
                dampening=0.0,
                nesterov=False,
                maximize=False,
            )

    def _adamw_step(self, loss: Tensor, learning_rate: Tensor) -> None:
        """The learning rate is a tensor, since a graph would record a float as a constant."""
        # The fused kernel needs each gradient to lie in memory as its parameter does.
        gradients = [part.contiguous() for part in torch.autograd.grad(loss, self.parameters)]
        with torch.no_grad():
            adamw(
                self.parameters,
                gradients,
                self.first_moments,
                self.second_moments,
                [],
                self.step_counts,
                fused=True,
                capturable=learning_rate.is_cuda,
                lr=learning_rate,
                beta1=ADAM_BETAS[0],
                beta2=ADAM_BETAS[1],
                eps=ADAM_EPSILON,
                weight_decay=self.recipe.weight_decay,
                amsgrad=False,
                maximize=False,
            )

    def _data_loss(self, gates: Tensor) -> Tensor:
        """The sum of the networks' mean Huber losses on the current batch."""
        splits, targets, _ = self.shape
        rows = self.batches.index_select(0, self.counter).view(-1)
        inputs = self.inputs.index_select(0, rows).view(splits, self.recipe.batch_size, -1)
        batch = self.targets.index_select(0, rows).view(splits, -1, 2, targets, 1)
        # Both have shape (splits, targets, 1, rows).
        actual, row_weights = batch.permute(2, 0, 3, 4, 1)

        predicted = self.networks(inputs, gates).view(*self.shape, -1)
        errors = functional.huber_loss(
            predicted, actual.expand_as(predicted), reduction="none", delta=HUBER_DELTA
        )
        losses = (errors * row_weights).sum(dim=-1)
        self.losses.index_copy_(0, self.counter, losses.detach()[-1:])
        return losses.sum()

    @torch.no_grad()
    def result(self) -> Trained:
        """The networks as arrays on the host, with the gates folded into the first layer."""

        def array(values: Tensor) -> FloatArray:
            return values.detach().cpu().numpy().reshape(*self.shape, *values.shape[1:])

        gates = self.networks.gates()
        first, *later = self.networks.weights
        return Trained(
            gates=array(gates[:, 0]),
            weights=[array(weights) for weights in (first * gates, *later)],
            biases=[array(biases[..., 0]) for biases in self.networks.biases],
            activation=self.recipe.activation,
            curves=self._curves(),
        )

    def _curves(self) -> list[Curve]:
        losses = self.losses.cpu().numpy().astype(np.float64).mean(axis=2)
        spans = np.array_split(losses, min(self.recipe.steps, CURVE_POINTS))
        epochs = np.cumsum([len(span) for span in spans]) / self.steps_per_epoch
        means = np.array([span.mean(axis=0) for span in spans]).round(5)
        return [Curve(x=epochs.round(3).tolist(), y=target.tolist()) for target in means.T]


def train(
    task: Task,
    recipe: Recipe,
    seed: int,
    device: str = "cpu",
    progress: Progress = silent,
    graph: bool = True,
) -> Trained:
    """Train a network for each of the task's splits and targets, and each of the recipe's copies.

    Args:
        task: What to learn.
        recipe: The networks' shape, and how they train.
        seed: Seeds the first weights and the order of the rows.
        device: A GPU takes all splits at once. The CPU shares them among its cores.
        progress: Told how far the training has got.
        graph: Whether a GPU replays the step as a CUDA graph.
    """
    task = replace(task, inputs=np.require(task.inputs, np.float32, ["C", "W"]))

    def train_splits(splits: Sequence[int], progress: Progress = silent) -> Trained:
        # The caller's own torch code may have turned autograd off.
        with torch.inference_mode(False), torch.enable_grad():
            trainer = Trainer(task, recipe, seed, device, splits)
            repeat(trainer.step, recipe.steps, device, progress, graph)
            return trainer.result()

    splits = range(len(task.splits))
    if device != "cpu":
        return train_splits(splits, progress)

    layers = pairwise([task.inputs.shape[1], *recipe.widths])
    weights = task.targets.shape[1] * recipe.copies * sum(fan * units for fan, units in layers)
    work = weights * recipe.batch_size
    # Rounding depends a little on which splits are stacked, so the number of cores must not
    # decide that, or a seed would give another report with another number of threads.
    with _one_torch_thread():
        if work >= MIN_WORK_ALONE:
            parts = on_cores(train_splits, ([split] for split in splits), progress, STEP)
        elif len(splits) > 1 and len(splits) * work >= MIN_WORK_TO_HALVE:
            groups = np.array_split(splits, 2)
            parts = together([partial(train_splits, group.tolist()) for group in groups], progress)
        else:
            parts = [train_splits(splits, progress)]
    return Trained.concatenate(parts)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """These operations are too short to share: torch's threads would mostly wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.require(array, np.float32, ["C", "W"]))


def _shuffled_batches(rows: IntArray, recipe: Recipe, rng: np.random.Generator) -> IntArray:
    """Each step's rows, of shape (steps, batch size): epoch after shuffled epoch."""
    needed = recipe.steps * recipe.batch_size
    epochs = np.tile(rows.astype(np.int32), (math.ceil(needed / len(rows)), 1))
    return rng.permuted(epochs, axis=1).ravel()[:needed].reshape(-1, recipe.batch_size)


def _schedule(recipe: Recipe) -> FloatArray:
    """Each step's learning rate for AdamW, and its weight on the group penalty."""
    done = np.arange(1, recipe.steps + 1) / recipe.steps
    # The rate falls nearly to zero over the last third, so that the weights settle.
    learning_rate = recipe.learning_rate * np.minimum(1.0, 3.0 * (1.01 - done))
    # The penalty comes in over the first fifth, so that an input has time to show its use.
    group_weight = recipe.group_penalty * np.minimum(1.0, 5.0 * done)
    return np.column_stack([learning_rate, group_weight])
