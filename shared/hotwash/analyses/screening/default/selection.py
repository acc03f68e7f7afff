"""Propose, then confirm: which factors are real, for each split and response."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.screening.confirmation import confirm
from hotwash.analyses.screening.default import holdout
from hotwash.analyses.screening.default.changes import change_p_values
from hotwash.analyses.screening.default.parallel import At, for_each
from hotwash.analyses.screening.default.points import MOST_POINTS, Points
from hotwash.analyses.screening.default.proposals import Proposal, network_shares, tree_shares
from hotwash.analyses.screening.default.stand_ins import followed, without_stand_ins
from hotwash.analyses.screening.default.trends import trending
from hotwash.analyses.screening.evidence import Trial
from hotwash.analyses.screening.study import Study
from hotwash.analyses.screening.training import Task
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.screening import Curve

LEVEL = 0.05
FEWEST_POINTS = 4
_MOST_HELD_OUT_TESTS = 48
_AMPLE_POINTS = 60_000
"""From here on, the held-out points alone can show the least share that counts."""


@dataclass(frozen=True)
class Findings:
    """The arrays have shape (splits, responses, factors)."""

    real: BoolArray
    """Of factors that only moved together, this marks the leader alone."""
    scores: FloatArray
    """How strongly each factor was proposed, from 0 to 1."""
    p_values: FloatArray
    trials: dict[At, Trial]
    """The confirming process of each split and response, with any stand-ins."""
    curves: list[Curve]

    def useful(self, study: Study, points: Points, at: At) -> list[int]:
        """What a surrogate reads: the selected factors, and stand-ins for their blanks."""
        real = np.flatnonzero(self.real[at] | study.pinned).tolist()
        # Only networks on many points can make use of every weak stand-in.
        best = np.argsort(-self.scores[at], kind="stable")[: _MOST_HELD_OUT_TESTS * points.many]
        weak = [factor for factor in best.tolist() if followed(study, points, factor, real)]
        return sorted({*real, *self.trials[at].scales, *weak})


def find_factors(
    study: Study, points: Points, seed: int, device: str, progress: Progress
) -> Findings:
    by_networks, curves = network_shares(study, points, seed, device, stage(progress, 0.0, 0.2))
    bars, leaders, eligible = evidence_bars(study), study.layout.leaders, study.layout.leading
    p_values = np.minimum(1.0, change_p_values(study, points.splits) * np.exp(bars) * LEVEL)
    one_at_a_time = study.layout.baseline is not None
    # Where direct tests and the process both select, each has half of the level.
    real = (p_values < (LEVEL if one_at_a_time else LEVEL / 2)) & eligible
    scores = np.zeros(real.shape)

    def propose_and_confirm(at: At) -> Trial:
        rows, response = points.training(*at), at[1]
        evidence = points.evidence(study, rows, response)
        if len(rows) < FEWEST_POINTS or evidence.flat:
            return Trial()
        shares = by_networks[at], tree_shares(study, points, rows, response, seed)
        proposal = Proposal(*(np.bincount(leaders, share, len(leaders)) for share in shares))
        scores[at] = proposal.scores[leaders]
        if one_at_a_time and np.isnan(p_values[at][eligible]).mean() < 0.5:
            return Trial()
        expected = leaders[study.grouped[response] | study.pinned].tolist()
        candidates = proposal.candidates() | {*expected}
        trial = confirm(evidence, candidates, proposal.favourites(), bars[response], eligible)
        real[at][without_stand_ins(study, points, rows, response, trial)] = True
        return trial

    confirming = stage(progress, 0.2, 0.7 if points.many else 1.0)
    trials = for_each(propose_and_confirm, real.shape, confirming, "Confirming the factors")
    findings = Findings(real, scores, p_values, trials, curves)
    if points.many:
        _add_weak_factors(study, points, findings, seed, device, stage(progress, 0.7, 1.0))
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


def _add_weak_factors(
    study: Study, points: Points, findings: Findings, seed: int, device: str, progress: Progress
) -> None:
    """Test, on all points, the factors that the process's sample is too small to show."""
    real, bars = findings.real, evidence_bars(study)
    scores = findings.scores * study.layout.leading
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    most = np.maximum(_MOST_HELD_OUT_TESTS, 2 * real.sum(axis=2, keepdims=True))
    tested = ((ranks < most) & (scores > 0) | real | study.grouped) & study.layout.leading
    task = Task(points.tamed, points.scores, [holdout.learning_part(s) for s in points.splits])
    networks = holdout.fit_networks(study, task, tested, seed, device, stage(progress, 0.0, 0.4))

    def test(at: At) -> set[int]:
        candidates = sorted(np.flatnonzero(tested[at]).tolist(), key=lambda f: scores[at][f])
        sure, network = set(np.flatnonzero(real[at]).tolist()), networks[at[0]][at[1]]
        # The process has used most of the level, so this second chance has a higher bar.
        return holdout.survivors(study, points, at, network, candidates, sure, bars[at[1]] + 1)

    testing = stage(progress, 0.4, 0.6)
    for at, kept in for_each(test, real.shape, testing, "Testing the weak factors").items():
        real[at][list(kept)] = True
    if len(points.dense) < _AMPLE_POINTS:
        _add_trends(study, points, real, tested, seed, device, stage(progress, 0.6, 1.0))


def _add_trends(
    study: Study,
    points: Points,
    real: BoolArray,
    tested: BoolArray,
    seed: int,
    device: str,
    progress: Progress,
) -> None:
    """The third chance, and so the one with the highest bar."""
    task, bars = Task(points.tamed, points.scores, points.splits), evidence_bars(study) + 2
    tested = tested & ~real & (np.bincount(study.owners) == 1)
    if not tested.any():
        return
    training = stage(progress, 0.0, 0.8)
    networks = holdout.fit_networks(study, task, real, seed, device, training, patience=1)

    def test(at: At) -> list[int]:
        rows = points.training(*at)
        if len(rows) < MOST_POINTS:
            return []
        dense = points.tamed[rows]
        errors = points.scores[rows, at[1]] - networks[at[0]][at[1]](dense)
        found, others = (np.flatnonzero(marks[at]).tolist() for marks in (real, tested))
        others = [other for other in others if not followed(study, points, other, found)]
        return trending(study, dense, errors, found, others, bars[at[1]])

    testing = stage(progress, 0.8, 1.0)
    for at, found in for_each(test, real.shape, testing, "Testing for weak trends").items():
        real[at][found] = True
