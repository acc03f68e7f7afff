"""A test that uses every point of a table too large for a Gaussian process.

Networks learn the candidates on two thirds of the points. On the rest, a factor's values are
swapped between points whose other candidates predict it equally. That leaves the error as it was
unless the factor adds something of its own, even when it is correlated with a real one.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri_exp

from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.default.proposals import recipe_for
from hotwash.analyses.screening.default.stand_ins import telling_rows
from hotwash.analyses.screening.model import Blend, Member
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import Study
from hotwash.analyses.screening.training import Task
from hotwash.progress import Progress
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_MOST_TESTED_POINTS, _GLANCE = 20_000, 2000
LEAST_SHARE = 5e-4
"""With enough runs anything is significant, so a factor must also explain this much variance."""


def fit_networks(
    study: Study,
    task: Task,
    factors: BoolArray,
    seed: int,
    device: str,
    progress: Progress,
    patience: int = 2,
) -> list[list[Blend]]:
    """For each split and response, the mean of a few networks over the `factors` marked for it.

    They take `patience` times the steps of the proposing networks.
    """
    allowed = factors[..., study.owners]
    used = np.flatnonzero(allowed.any(axis=(0, 1)) | (np.arange(len(study.owners)) == 0))
    recipe = recipe_for(len(task.inputs))
    recipe = replace(recipe, steps=patience * recipe.steps, group_penalty=recipe.group_penalty / 3)
    narrow = replace(task, inputs=task.inputs[:, used], allowed=allowed[..., used])
    trained = train(narrow, recipe, seed, device, progress)

    def blend(split: int, response: int) -> Blend:
        networks = (trained.network(split, response, copy) for copy in range(recipe.copies))
        return Blend([(1 / recipe.copies, Member(network, used)) for network in networks])

    splits, responses = map(range, factors.shape[:2])
    return [[blend(split, response) for response in responses] for split in splits]


def learning_part(rows: IntArray) -> IntArray:
    return rows[min(len(rows) // 3, _MOST_TESTED_POINTS) :]


def survivors(
    study: Study,
    points: Points,
    at: tuple[int, int],
    network: Blend,
    candidates: Sequence[int],
    sure: Collection[int],
    bars: FloatArray,
) -> set[int]:
    """The `sure` factors and the candidates that pass. Give the weakest candidates first."""
    split, response = at
    rows = points.splits[split]
    rows = rows[: len(rows) - len(learning_part(rows))]
    rows = rows[~np.isnan(points.scores[rows, response])]
    if len(rows) < 4:
        return set(sure)
    dense, wanted = points.tamed[rows], points.scores[rows, response]
    before = (wanted - network(dense)) ** 2
    kept = {*candidates, *sure}
    for factor in (factor for factor in candidates if factor not in sure):
        if _unused(network, dense[:_GLANCE], study.columns([factor])):
            kept.remove(factor)
            continue
        telling = np.flatnonzero(np.isin(rows, telling_rows(study, points, rows, factor, kept)))
        telling, columns = telling[: len(telling) // 2 * 2], study.columns([factor])
        swapped = dense[telling]
        pairs = _alike(swapped[:, columns], swapped[:, study.columns(kept - {factor})])
        swapped[pairs.reshape(-1, 1), columns] = swapped[pairs[:, ::-1].reshape(-1, 1), columns]
        growth = ((wanted[telling] - network(swapped)) ** 2 - before[telling])[pairs].mean(axis=1)
        by_chance = -ndtri_exp(-bars[factor]) * growth.std() / np.sqrt(len(growth))
        if growth.mean() <= max(by_chance, 2 * LEAST_SHARE):
            kept.remove(factor)
    return kept


def _unused(network: Blend, dense: FloatArray, columns: IntArray) -> bool:
    """Whether the penalty has all but shut these columns off, so that no swap could matter."""
    moved = dense.copy()
    moved[:, columns] = dense[::-1, columns]
    return bool(np.mean((network(moved) - network(dense)) ** 2) < LEAST_SHARE / 20)


def _alike(own: FloatArray, others: FloatArray) -> IntArray:
    """Pairs of rows for which a linear fit on `others` predicts nearly the same `own`."""
    others = np.column_stack([others, np.ones(len(own))])
    gram = others.T @ others + 1e-3 * np.eye(others.shape[1])
    fitted = others @ np.linalg.solve(gram, others.T @ own)
    # The words of a category are predicted along their leading direction.
    direction = np.linalg.eigh(np.atleast_2d(np.cov(fitted.T)))[1][:, -1]
    return np.argsort(fitted @ direction, kind="stable").reshape(-1, 2)
