from dataclasses import replace

import numpy as np
import pytest
import torch

from hotwash.analyses.screening import paper, proposals
from hotwash.analyses.screening.networks import GROUP_FLOOR, Batch, Task, train

RECIPES = pytest.mark.parametrize(
    "recipe",
    [replace(paper.RECIPE, steps=30), replace(proposals.RECIPE, steps=30, batch=16, copies=2)],
    ids=["paper", "default"],
)


@pytest.fixture(scope="module")
def task():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 5))
    y = np.column_stack([x[:, 0] * x[:, 1], np.where(x[:, 3] > 1, np.nan, x[:, 2])])
    allowed = np.array([[True] * 5, [False, True, True, True, True]])
    return Task(x, y, [np.arange(40), np.arange(20, 60), np.arange(60)], allowed)


def plain_loss(task, recipe, rows, target, gates, weights, biases):
    """One network's loss, as the paper writes it."""
    opening = gates.sigmoid() * torch.tensor(task.allowed[target])
    values = torch.tensor(task.inputs[rows]).float() * opening
    for layer, (w, b) in enumerate(zip(weights, biases, strict=True)):
        if layer:
            values = torch.nn.functional.silu(values) if recipe.smooth else values.relu()
        values = values @ w.T + b.T
    known = ~np.isnan(task.targets[:, target])
    misses = (values[:, 0] - torch.tensor(task.targets[rows, target]))[known[rows]]
    norms = ((weights[0] * opening).square().sum(0) + 1e-12).sqrt()
    return (
        misses.square().sum() / len(rows) / known.mean()
        + recipe.lasso * sum(w.abs().sum() for w in (gates, *weights))
        + recipe.group_lasso * (norms + GROUP_FLOOR).log().sum()
    )


@RECIPES
def test_the_written_out_gradient_is_autograds(task, recipe):
    batch = Batch(task, recipe, 0, "cpu", range(3))
    batch.gates[:] = np.random.default_rng(0).normal(size=batch.gates.shape)
    rows = batch.order[0]
    batch.find_gradient(rows, recipe.group_lasso)
    ours = [batch.by_gates, *batch.by_weights, *batch.by_biases]
    for network, (split, target, _) in enumerate(np.ndindex(batch.shape)):
        parts = [batch.gates, *batch.weights, *batch.biases]
        own = [torch.tensor(part[network], requires_grad=True) for part in parts]
        layers = len(batch.weights)
        weights, biases = own[1 : 1 + layers], own[1 + layers :]
        plain_loss(task, recipe, rows[split], target, own[0], weights, biases).backward()
        for found, wanted in zip(ours, own, strict=True):
            np.testing.assert_allclose(found[network], wanted.grad, atol=1e-5)


def test_a_step_is_torchs_adamw(task):
    recipe = replace(proposals.RECIPE, steps=30, batch=16, copies=1)
    batch = Batch(task, recipe, 0, "cpu", [0])
    theirs = torch.tensor(batch.parameters)
    optimiser = torch.optim.AdamW([theirs], recipe.rate, (0.9, 0.99), 1e-7, weight_decay=0)
    batch.recipe = replace(recipe, decay=0.0)
    for _ in range(5):
        batch.step()
        theirs.grad = torch.tensor(batch.gradient)
        optimiser.step()
    assert np.quantile(np.abs(batch.parameters - theirs.numpy()), 0.95) < 1e-4


def assert_alike(one, other, task):
    np.testing.assert_allclose(one.gates, other.gates, atol=2e-3)
    np.testing.assert_allclose(one.curves[0].y, other.curves[0].y, atol=0.02)
    ours, theirs = (trained.network(2, 0)(task.inputs) for trained in (one, other))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


@RECIPES
def test_torch_trains_as_numpy_does(task, recipe):
    assert_alike(train(task, recipe, 0, "cpu:0"), train(task, recipe, 0, "cpu"), task)


@RECIPES
def test_splits_train_alike_together_and_on_separate_cores(task, recipe, monkeypatch):
    together = train(task, recipe, 0)
    work = recipe.batch * sum(weights[0].size for weights in together.weights)
    # Singly, and then in two groups.
    for worth in (1, 1.2 * work):
        monkeypatch.setattr("hotwash.analyses.screening.networks._WORTH_A_CORE", worth)
        monkeypatch.setattr("hotwash.analyses.screening.networks._WORTH_A_TURN", worth)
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


@RECIPES
def test_a_step_can_be_captured_because_it_reads_no_value_on_the_host(task, recipe):
    # A meta tensor has no values, so reading one, or mixing it with a host tensor, raises.
    batch = Batch(task, recipe, 0, "meta", range(3))
    state = dict(vars(batch))
    batch.step()
    assert all(getattr(batch, name) is value for name, value in state.items())


@pytest.mark.gpu
@RECIPES
def test_a_cuda_graph_trains_as_eager_steps_and_the_cpu_do(task, recipe):
    graph = train(task, recipe, 0, "cuda")
    for other in (train(task, recipe, 0, "cuda", graph=False), train(task, recipe, 0, "cpu")):
        assert_alike(graph, other, task)
