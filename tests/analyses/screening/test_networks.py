from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from hotwash.analyses.screening import networks, paper
from hotwash.analyses.screening.default import proposals
from hotwash.analyses.screening.networks import Trainer, train
from hotwash.analyses.screening.training import Task

RECIPES = pytest.mark.parametrize(
    "recipe",
    [replace(paper.RECIPE, steps=30), replace(proposals.RECIPE, steps=30)],
    ids=["paper", "default"],
)


@pytest.fixture(scope="module")
def task():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 5))
    y = np.column_stack([x[:, 0] * x[:, 1], np.where(x[:, 3] > 1, np.nan, x[:, 2])])
    allowed = np.array([[True] * 5, [False, True, True, True, True]])
    return Task(x, y, [np.arange(40), np.arange(20, 60), np.arange(60)], allowed)


def trained_alone(task, recipe, start, at):
    """One network in a plain torch loop, from the same first weights and on the same batches."""
    split, target, _ = at
    index = np.ravel_multi_index(at, start.shape)
    logits = torch.zeros(task.inputs.shape[1], requires_grad=True)
    layers = []
    for weights, biases in zip(start.networks.weights, start.networks.biases, strict=True):
        layers.append(nn.Linear(*reversed(weights[index].shape)))
        layers[-1].load_state_dict({"weight": weights[index], "bias": biases[index, :, 0]})
    activation = {"silu": nn.SiLU, "relu": nn.ReLU}[recipe.activation]
    model = nn.Sequential(*[part for layer in layers for part in (activation(), layer)][1:])
    parameters = [logits, *model.parameters()]
    optimiser = torch.optim.SGD(parameters, recipe.learning_rate)
    if recipe.optimiser == "adamw":
        optimiser = torch.optim.AdamW(
            parameters, betas=networks.ADAM_BETAS, weight_decay=recipe.weight_decay
        )
    inputs = torch.tensor(task.inputs).float()
    actual = torch.tensor(task.targets[:, target]).float()
    known = ~actual.isnan()

    def gates():
        return logits.sigmoid() * torch.tensor(task.allowed[target])

    for rows, (rate, group_weight) in zip(start.batches[:, split], start.schedule, strict=True):
        if recipe.optimiser == "adamw":
            optimiser.param_groups[0]["lr"] = float(rate)
        rows = rows[known[rows]]
        residuals = model(inputs[rows] * gates())[:, 0] - actual[rows]
        sizes = logits.abs().sum() + sum(layer.weight.abs().sum() for layer in layers)
        norms = layers[0].weight.norm(dim=0) * gates()
        loss = (
            residuals.square().sum() / recipe.batch_size / known.float().mean()
            + recipe.l1_penalty * sizes
            + group_weight * (norms + networks.GROUP_OFFSET).log().sum()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return model(inputs * gates())[:, 0].detach().numpy()


@RECIPES
def test_each_network_of_a_stack_trains_as_it_would_alone_in_a_plain_torch_loop(task, recipe):
    trained = train(task, recipe, 0)
    start = Trainer(task, recipe, 0, "cpu", range(3))
    for at in [(0, 0, 0), (1, 1, 0), (2, 1, recipe.copies - 1)]:
        wanted = trained_alone(task, recipe, start, at)
        np.testing.assert_allclose(trained.network(*at)(task.inputs), wanted, atol=1e-4)


def assert_alike(one, other, task):
    np.testing.assert_allclose(one.gates, other.gates, atol=2e-3)
    np.testing.assert_allclose(one.curves[0].y, other.curves[0].y, atol=0.02)
    ours, theirs = (trained.network(2, 0)(task.inputs) for trained in (one, other))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


@RECIPES
def test_training_works_under_a_callers_torch_settings_and_leaves_them_alone(task, recipe):
    wanted = train(task, recipe, 0)
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with torch.inference_mode():
            np.testing.assert_array_equal(train(task, recipe, 0).gates, wanted.gates)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)


@RECIPES
def test_splits_train_alike_together_and_on_separate_cores(task, recipe, monkeypatch):
    together = train(task, recipe, 0)
    # In two groups, and then singly.
    for threshold in ("MIN_WORK_TO_HALVE", "MIN_WORK_ALONE"):
        monkeypatch.setattr(networks, threshold, 1)
        assert_alike(train(task, recipe, 0), together, task)


@RECIPES
def test_a_network_learns_nothing_from_rows_outside_its_split(task, recipe):
    changed = task.targets.copy()
    changed[40:] += 5
    one, other = (train(t, recipe, 0) for t in (task, replace(task, targets=changed)))
    np.testing.assert_array_equal(one.weights[0][0], other.weights[0][0])
    assert not np.allclose(one.weights[0][1], other.weights[0][1])


def test_the_exported_network_fits_its_target_and_ignores_inputs_that_it_may_not_see(task):
    network = train(task, replace(proposals.RECIPE, steps=200, copies=1), 0).network(2, 1)
    assert np.nanmean((network(task.inputs) - task.targets[:, 1]) ** 2) < 0.02
    assert not network.weights[0][:, 0].any()


class Recording(TorchDispatchMode):
    """Like a CUDA graph, it repeats a step's operations without the Python around them."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a read on the host"
        result = operation(*args, **(kwargs or {}))
        self.calls.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, recorded in self.calls:
            result = operation(*args, **kwargs)
            if torch.is_tensor(result) and result.data_ptr() != recorded.data_ptr():
                recorded.copy_(result)


@RECIPES
def test_a_recorded_step_can_be_replayed_for_all_the_later_ones(task, recipe):
    trainer = Trainer(task, recipe, 0, "cpu", range(3))
    with Recording() as recording:
        trainer.step()
    for _ in range(recipe.steps - 1):
        recording.replay()
    assert_alike(trainer.result(), train(task, recipe, 0), task)


@RECIPES
def test_every_tensor_of_a_step_is_on_the_device(task, recipe):
    trainer = Trainer(task, recipe, 0, "meta", range(3))
    with Recording() as recording:
        trainer.step()
    arguments = [value for _, args, _, _ in recording.calls for value in args]
    assert {value.device.type for value in arguments if torch.is_tensor(value)} == {"meta"}


@pytest.mark.gpu
@RECIPES
def test_a_cuda_graph_trains_as_eager_steps_and_the_cpu_do(task, recipe):
    graph = train(task, recipe, 0, "cuda")
    for other in (train(task, recipe, 0, "cuda", graph=False), train(task, recipe, 0, "cpu")):
        assert_alike(graph, other, task)
