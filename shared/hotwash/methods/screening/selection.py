"""Propose, then confirm: which factors are real, for each split and response."""

from dataclasses import dataclass, replace

import numpy as np

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.screening import holdout
from hotwash.methods.screening.changes import change_p_values
from hotwash.methods.screening.confirmation import MOST_POINTS, Evidence, Trial, confirm
from hotwash.methods.screening.networks import Task
from hotwash.methods.screening.points import Points
from hotwash.methods.screening.proposals import Proposal, network_shares, tree_shares
from hotwash.methods.screening.study import Study
from hotwash.schemas.arrays import BoolArray, FloatArray

LEVEL = 0.05
FEWEST_POINTS = 4
_MOST_HELD_OUT_TESTS = 48


@dataclass(frozen=True)
class Findings:
    """The arrays have shape (splits, responses, factors)."""

    real: BoolArray
    """Of factors that only moved together, this marks the leader alone."""
    scores: FloatArray
    """How strongly each factor was proposed, from 0 to 1."""
    p_values: FloatArray
    trials: dict[tuple[int, int], Trial]
    """The confirming process of each split and response."""


def find_factors(
    study: Study, points: Points, seed: int, device: str, progress: Progress
) -> Findings:
    large = len(points.dense) > 1.5 * MOST_POINTS
    by_networks = network_shares(study, points, seed, device, stage(progress, 0.0, 0.25))
    bars, leaders = evidence_bars(study), study.layout.leaders
    # Where direct tests and the process both select, each has half of the level.
    p_values = np.minimum(1.0, change_p_values(study, points.splits) * np.exp(bars) * LEVEL)
    one_at_a_time = study.layout.baseline is not None
    eligible = leaders == np.arange(len(leaders))
    real = (p_values < (LEVEL if one_at_a_time else LEVEL / 2)) & eligible
    findings = Findings(real, np.zeros(real.shape), p_values, {})

    confirming = stage(progress, 0.25, 0.7 if large else 1.0)
    for done, at in enumerate(np.ndindex(real.shape[:2])):
        split, response = at
        confirming(done / real[..., 0].size, f"Confirming {study.responses[response].name}")
        findings.trials[split, response] = Trial()
        rows = points.training(split, response)
        if len(rows) < FEWEST_POINTS or np.ptp(points.scores[rows, response]) < 1e-9:
            continue
        shares = by_networks[at], tree_shares(study, points, rows, response, seed)
        proposal = Proposal(*(np.bincount(leaders, share, len(leaders)) for share in shares))
        findings.scores[at] = proposal.scores[leaders]
        rows = rows[:MOST_POINTS]
        scores = points.scores[rows, response, None]
        untested = eligible & np.isnan(p_values[at]) if one_at_a_time else eligible
        if np.ptp(scores) < 1e-9 or (one_at_a_time and np.mean(untested[eligible]) < 0.5):
            continue
        expected = leaders[study.grouped[response] | study.pinned].tolist()
        evidence = Evidence(points.tamed[rows].astype(np.float64), study.owners, scores)
        trial = confirm(evidence, proposal.candidates() | {*expected}, bars[response], eligible)
        findings.trials[split, response] = trial
        real[split, response, list(trial.scales)] = True
    if large:
        more = _on_all_points(study, points, findings, seed, device, stage(progress, 0.7, 1.0))
        return replace(findings, real=more)
    return findings


def evidence_bars(study: Study) -> FloatArray:
    """ln(tests / level) for each response and factor.

    A response's group of factors and the rest each get half of its level, so a small group that
    experts chose needs less evidence.
    """
    factors = len(np.unique(study.layout.leaders))
    size = study.grouped.sum(axis=1, keepdims=True)
    tests = np.where(size > 0, 2 * np.where(study.grouped, size, factors - size), factors)
    return np.log(np.maximum(tests, 1) * len(study.responses) / LEVEL)


def _on_all_points(
    study: Study, points: Points, findings: Findings, seed: int, device: str, progress: Progress
) -> BoolArray:
    """Add the weak factors, which the process's sample is too small to show."""
    leaders, bars = study.layout.leaders, evidence_bars(study)
    scores = np.where(leaders == np.arange(len(leaders)), findings.scores, 0.0)
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    most = np.maximum(_MOST_HELD_OUT_TESTS, 2 * findings.real.sum(axis=2, keepdims=True))
    tested = (ranks < most) & (scores > 0) | findings.real | study.grouped
    task = Task(points.tamed, points.scores, [holdout.learning_part(s) for s in points.splits])
    networks = holdout.fit_networks(study, task, tested, seed, device, stage(progress, 0.0, 0.5))
    real = findings.real.copy()
    for done, (split, response) in enumerate(np.ndindex(real.shape[:2])):
        progress(0.5 + 0.5 * done / real[..., 0].size, "Testing the weak factors")
        at = split, response
        candidates = sorted(np.flatnonzero(tested[at]).tolist(), key=lambda f: scores[at][f])
        sure = set(np.flatnonzero(real[at]).tolist())
        network = networks[split][response]
        kept = holdout.survivors(study, points, at, network, candidates, sure, bars[response] + 1)
        real[split, response, list(kept)] = True
    return real
