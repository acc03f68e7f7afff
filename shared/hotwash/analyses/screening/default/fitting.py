"""The default method: find the real factors, then blend a surrogate and measure their shares."""

from dataclasses import replace
from functools import partial

import numpy as np

from hotwash.analyses.screening.default import holdout, members
from hotwash.analyses.screening.default.blending import Models, blend
from hotwash.analyses.screening.default.parallel import At, for_each
from hotwash.analyses.screening.default.points import MOST_POINTS, Points, points_of
from hotwash.analyses.screening.default.selection import FEWEST_POINTS, Findings, find_factors
from hotwash.analyses.screening.effects import Probe
from hotwash.analyses.screening.evidence import Trial
from hotwash.analyses.screening.model import Blend, Stack
from hotwash.analyses.screening.study import Fit, Study, standardised
from hotwash.analyses.screening.training import Task
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.screening import ScreenParams

_PROCESS = "process on the selected"
_BROAD_FACTORS, _FOREST_CELLS = 40, 30_000


def fit(
    study: Study, params: ScreenParams, device: str, progress: Progress
) -> tuple[list[Fit], list[str]]:
    """A fit for each split, and notes for the report."""
    points = points_of(study, params.seed)
    findings = find_factors(study, points, params.seed, device, stage(progress, 0.0, 0.55))
    responses = range(len(study.responses))
    fitting = partial(_models, study, points, findings, params.seed)
    fitted = for_each(
        fitting, findings.real.shape, stage(progress, 0.55, 0.9), "Fitting surrogates"
    )
    if points.many:
        networks = _networks(study, points, findings, params.seed, device, stage(progress, 0.9, 1))
        for (split, at), own in fitted.items():
            own["networks on the selected"] = networks[split][at]
    models = [[fitted[split, at] for split in study.splits] for at in responses]

    # A held-out change of one factor is one that no model has seen, so it can't judge them.
    preferred = None if study.layout.baseline is None else _PROCESS
    blends = [blend(points, at, study.responses[at], models[at], preferred) for at in responses]
    fits, training = [], {"proposing networks": findings.curves}
    for split, real in enumerate(findings.real):
        stack = Stack([blends[at][split][0] for at in responses])
        # Only a top k needs a fold's ranking.
        ranked = params.top_k is not None or split == study.splits[-1]
        importance = _importance(study, stack, findings, split) if ranked else real * 1.0
        weights = [blends[at][split][1] for at in responses]
        confirmed = real[:, study.layout.leaders]
        fits.append(Fit(importance, stack, weights, training, confirmed, findings.p_values[split]))
    return fits, []


def _models(study: Study, points: Points, findings: Findings, seed: int, at: At) -> Models:
    """Models on the selected factors, and broader ones for tables where many matter a little."""
    rows = points.training(*at)
    values = points.values[rows, at[1]]
    models = {"mean": Blend([], float(standardised(values)[1]))}
    if len(rows) < FEWEST_POINTS or np.ptp(values[:MOST_POINTS]) == 0:
        return models
    sample = members.Sample(study, points.dense, rows, values, seed)
    selected = findings.useful(study, points, at)
    ranked = np.argsort(-findings.scores[at] - findings.real[at], kind="stable").tolist()
    fitted = {}
    if selected:
        trial = findings.trials[at].with_also(
            np.flatnonzero(findings.real[at] | study.pinned).tolist()
        )
        fitted[_PROCESS] = members.process(sample, trial, warped=True)
        fitted["boosted trees on the selected"] = members.boosted_trees(
            sample, study.columns(selected)
        )
    broad = Trial().with_also(ranked[:_BROAD_FACTORS])
    fitted["broad process"] = members.process(sample, broad, spread=0.7)
    forest = study.columns(ranked[: max(_BROAD_FACTORS, _FOREST_CELLS // len(rows))])
    fitted["boosted trees"] = members.boosted_trees(sample, forest)
    fitted["extra trees"] = members.extra_trees(sample, forest)
    return models | {name: Blend([(1.0, member)]) for name, member in fitted.items()}


def _networks(
    study: Study, points: Points, findings: Findings, seed: int, device: str, progress: Progress
) -> list[list[Blend]]:
    """Networks in the responses' own units. They learn from all points, which no process can."""
    scores, mean, spread = standardised(points.values)
    task = Task(points.dense, scores, points.splits)
    useful = np.zeros_like(findings.real)
    for at in findings.trials:
        useful[at][findings.useful(study, points, at)] = True
    fitted = holdout.fit_networks(study, task, useful, seed, device, progress)
    return [
        [
            Blend([(w, replace(m, offset=mean[at], scale=spread[at])) for w, m in networks.members])
            for at, networks in enumerate(split)
        ]
        for split in fitted
    ]


def _importance(study: Study, stack: Stack, findings: Findings, split: int) -> FloatArray:
    """A real factor's share of the variance. The others follow, in the order of their proposals."""
    real, shares = findings.real[split], np.zeros(findings.real.shape[1:])
    leaders = study.layout.leaders
    for at, response in enumerate(study.responses):
        runs = np.flatnonzero(~np.isnan(response.values) & (study.folds != split))
        if real[at].any():
            probe = Probe(study, stack, at, runs)
            factors = np.flatnonzero(real[at]).tolist()
            shares[at, factors] = np.maximum(probe.shares(factors), 1e-6)
    ceiling = shares[real].min(initial=0.01) / (len(real) + 1)
    return np.where(real, shares, ceiling * findings.scores[split])[:, leaders]
