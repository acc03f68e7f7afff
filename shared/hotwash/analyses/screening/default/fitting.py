"""The default method: find the active factors, then blend a surrogate and measure their shares."""

from dataclasses import replace
from functools import partial

import numpy as np

from hotwash.analyses.screening.default import members
from hotwash.analyses.screening.default.blending import Models, blend
from hotwash.analyses.screening.default.evidence import Trial
from hotwash.analyses.screening.default.parallel import At, for_each
from hotwash.analyses.screening.default.points import MAX_SEARCH_POINTS, Points, points_of
from hotwash.analyses.screening.default.selection import MIN_POINTS, Findings, find_factors
from hotwash.analyses.screening.effects import Sensitivity
from hotwash.analyses.screening.model import Blend, Stack
from hotwash.analyses.screening.study import Fit, Study, standardised
from hotwash.analyses.screening.training import Task
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.screening import ScreenParams

SELECTED_PROCESS = "process on the selected"
# The broad models read this many of the best factors. It bounds the process's length scales.
BROAD_FACTORS = 40
# Trees on few points can afford more factors, up to this many rows × factors.
BROAD_TREE_CELLS = 30_000
# The points can't settle so many length scales, so a narrow prior holds them near each other.
BROAD_SPREAD = 0.7
# Networks that must predict well train this many times as long as those that only propose.
SURROGATE_FIT_LENGTH = 2.0


def fit(
    study: Study, params: ScreenParams, device: str, progress: Progress
) -> tuple[list[Fit], list[str]]:
    """A fit for each split, and notes for the report.

    Args:
        study: The runs and their design.
        params: Gives the seed, and says whether a top k is wanted.
        device: Where the networks train.
        progress: Told how far the method has got.
    """
    points = points_of(study, params.seed)
    findings = find_factors(study, points, params.seed, device, stage(progress, 0.0, 0.55))
    models = for_each(
        partial(_models, study, points, findings, params.seed),
        findings.active.shape,
        stage(progress, 0.55, 0.9),
        "Fitting surrogates",
    )
    if points.many:
        networks = _networks(study, points, findings, params.seed, device, stage(progress, 0.9, 1))
        for pair, own in models.items():
            own["networks on the selected"] = networks[pair]

    # A held-out change of one factor is one that no model has seen, so it can't judge them.
    preferred = None if study.layout.baseline is None else SELECTED_PROCESS
    blends = [
        blend(points, at, response, [models[split, at] for split in study.splits], preferred)
        for at, response in enumerate(study.responses)
    ]
    fits = []
    for split, active in enumerate(findings.active):
        blended, weights = zip(*(by_split[split] for by_split in blends), strict=True)
        stack = Stack(list(blended))
        # Only a top k needs a fold's ranking.
        if params.top_k is not None or split == study.splits[-1]:
            importance = _importance(study, stack, findings, split)
        else:
            importance = active.astype(np.float64)
        fits.append(
            Fit(
                importance=importance,
                stack=stack,
                weights=list(weights),
                training={"proposing networks": findings.curves},
                confirmed=active[:, study.layout.representatives],
                p_values=findings.p_values[split],
            )
        )
    return fits, []


def _models(study: Study, points: Points, findings: Findings, seed: int, at: At) -> Models:
    """Models on the selected factors, and broader ones for tables where many matter a little."""
    split, response = at
    rows = points.training(split, response)
    values = points.values[rows, response]
    models = {"mean": Blend([], float(standardised(values).mean))}
    if len(rows) < MIN_POINTS or np.ptp(values[:MAX_SEARCH_POINTS]) == 0:
        return models
    sample = members.Sample(study, points.dense, rows, values, seed)
    fitted = {}
    if factors := findings.surrogate_factors(study, points, at):
        selected = np.flatnonzero(findings.active[at] | study.pinned).tolist()
        trial = findings.trials[at].with_also(selected)
        columns = study.columns(factors)
        fitted[SELECTED_PROCESS] = members.process(sample, trial, warped=True)
        fitted["boosted trees on the selected"] = members.boosted_trees(sample, columns)

    # The active factors come first, and each part is in the order of its proposals.
    ranking = np.argsort(-findings.scores[at] - findings.active[at], kind="stable").tolist()
    broad = Trial().with_also(ranking[:BROAD_FACTORS])
    columns = study.columns(ranking[: max(BROAD_FACTORS, BROAD_TREE_CELLS // len(rows))])
    fitted["broad process"] = members.process(sample, broad, spread=BROAD_SPREAD)
    fitted["boosted trees"] = members.boosted_trees(sample, columns)
    fitted["extra trees"] = members.extra_trees(sample, columns)
    return models | {name: Blend([(1.0, member)]) for name, member in fitted.items()}


def _networks(
    study: Study, points: Points, findings: Findings, seed: int, device: str, progress: Progress
) -> dict[At, Blend]:
    """Networks in the responses' own units. They learn from all points, which no process can."""
    scores, mean, std = standardised(points.values)
    allowed = np.zeros_like(findings.active)
    for at in findings.trials:
        allowed[at][findings.surrogate_factors(study, points, at)] = True
    task = Task(points.dense, scores, points.splits, allowed[..., study.owners])
    fitted = members.networks(task, seed, device, progress, SURROGATE_FIT_LENGTH)
    rescaled = {}
    for (split, response), networks in fitted.items():
        in_units = partial(replace, offset=mean[response], scale=std[response])
        copies = [(weight, in_units(member)) for weight, member in networks.members]
        rescaled[split, response] = Blend(copies)
    return rescaled


def _importance(study: Study, stack: Stack, findings: Findings, split: int) -> FloatArray:
    """An active factor's share of the variance. The rest follow, in their proposals' order."""
    active = findings.active[split]
    shares = np.zeros(active.shape)
    for at, response in enumerate(study.responses):
        if factors := np.flatnonzero(active[at]).tolist():
            runs = np.flatnonzero(~np.isnan(response.values) & (study.folds != split))
            indices = Sensitivity(study, stack, at, runs).total_indices(factors)
            shares[at, factors] = np.maximum(indices, 1e-6)
    # Low enough that an inert factor's mean over the responses is under every active factor's.
    ceiling = shares[active].min(initial=0.01) / (len(active) + 1)
    importance = np.where(active, shares, ceiling * findings.scores[split])
    return importance[:, study.layout.representatives]
