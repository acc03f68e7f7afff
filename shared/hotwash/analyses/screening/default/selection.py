"""Propose, then confirm: which factors are active, for each split and response."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.screening.default import holdout, members
from hotwash.analyses.screening.default.confirmation import confirm
from hotwash.analyses.screening.default.contrasts import contrast_p_values
from hotwash.analyses.screening.default.evidence import Trial
from hotwash.analyses.screening.default.parallel import At, for_each
from hotwash.analyses.screening.default.points import MAX_SEARCH_POINTS, Points
from hotwash.analyses.screening.default.proposals import (
    Proposal,
    network_importance,
    tree_importance,
)
from hotwash.analyses.screening.default.proxies import proxied_by, without_proxies
from hotwash.analyses.screening.default.trends import factors_with_trends
from hotwash.analyses.screening.study import Study
from hotwash.analyses.screening.training import Task
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.screening import Curve

# The family-wise error rate: the chance of selecting any inert factor, for any response.
LEVEL = 0.05
# A mean, one length scale and the noise leave nothing to test with fewer points than this.
MIN_POINTS = 4
# How many of the best proposals are tested as weak factors. It bounds the networks' inputs.
MAX_WEAK_CANDIDATES = 48
# From here on the held-out points are at their most, and alone can show the least that counts.
AMPLE_POINTS = 3 * holdout.MAX_HELD_OUT_POINTS
# How long each test's networks train, against the proposing ones. The permutation test sees only
# what its networks learned. What the trend test's miss only adds a little noise to the residuals.
PERMUTATION_FIT_LENGTH = 1.5
TREND_FIT_LENGTH = 0.75


@dataclass(frozen=True)
class Findings:
    """What the selection found. The arrays have shape (splits, responses, factors)."""

    active: BoolArray
    """Of aliased factors, this marks the representative alone."""
    scores: FloatArray
    """How strongly each factor was proposed, from 0 to 1."""
    p_values: FloatArray
    """Of the contrasts, with Bonferroni's correction. NaN where there is none."""
    trials: dict[At, Trial]
    """The confirming process of each split and response, with any proxies."""
    curves: list[Curve]
    """For each response, the loss of the proposing networks."""

    def surrogate_factors(self, study: Study, points: Points, at: At) -> list[int]:
        """What the surrogate `at` a split and response reads: the selected, and their proxies."""
        selected = np.flatnonzero(self.active[at] | study.pinned).tolist()
        factors = {*selected, *self.trials[at].scales}
        # Only networks on many points can make use of every weak proxy.
        if points.many:
            best = np.argsort(-self.scores[at], kind="stable")[:MAX_WEAK_CANDIDATES].tolist()
            factors |= {factor for factor in best if proxied_by(study, points, factor, selected)}
        return sorted(factors)


def find_factors(
    study: Study, points: Points, seed: int, device: str, progress: Progress
) -> Findings:
    """Select the active factors of each split and response.

    Args:
        study: The runs and their design.
        points: The same, with replicates averaged.
        seed: Seeds the networks and the trees.
        device: Where the networks train.
        progress: Told how far the selection has got.
    """
    by_networks, curves = network_importance(study, points, seed, device, stage(progress, 0.0, 0.2))
    thresholds = evidence_thresholds(study)
    representatives = study.layout.representatives
    eligible = study.layout.is_representative
    one_at_a_time = study.layout.baseline is not None

    test_counts = np.exp(thresholds) * LEVEL
    p_values = np.minimum(1.0, contrast_p_values(study, points.splits) * test_counts)
    # Where the contrasts and the process both select, each has half of the level.
    active = (p_values < (LEVEL if one_at_a_time else LEVEL / 2)) & eligible
    scores = np.zeros(active.shape)

    def pooled(importance: FloatArray) -> FloatArray:
        """A representative takes the importance of all the factors that are aliased with it."""
        return np.bincount(representatives, importance, len(representatives)).astype(np.float64)

    def propose_and_confirm(at: At) -> Trial:
        split, response = at
        rows = points.training(split, response)
        evidence = points.evidence(study, rows, response)
        if len(rows) < MIN_POINTS or evidence.flat:
            return Trial()
        by_trees = tree_importance(study, points, rows, response, seed)
        proposal = Proposal(pooled(by_networks[at]), pooled(by_trees))
        scores[at] = proposal.scores[representatives]
        contrasts_suffice = one_at_a_time and np.isnan(p_values[at][eligible]).mean() < 0.5
        if contrasts_suffice:
            return Trial()
        expected = representatives[study.grouped[response] | study.pinned].tolist()
        candidates = proposal.candidates() | set(expected)
        trial = confirm(evidence, candidates, proposal.favourites(), thresholds[response], eligible)
        active[at][without_proxies(study, points, rows, response, trial)] = True
        return trial

    confirming = stage(progress, 0.2, 0.7 if points.many else 1.0)
    trials = for_each(propose_and_confirm, active.shape, confirming, "Confirming the factors")
    findings = Findings(active, scores, p_values, trials, curves)
    if points.many:
        search = _WeakFactorSearch(study, points, findings, seed, device)
        candidates = search.candidates()
        search.add_by_permutation(candidates, stage(progress, 0.7, 0.88))
        if len(points.dense) < AMPLE_POINTS:
            search.add_by_trend(candidates, stage(progress, 0.88, 1.0))
    return findings


def evidence_thresholds(study: Study) -> FloatArray:
    """Bonferroni's ln(tests / level) for each of the `study`'s responses and factors.

    A response's group of factors and the rest each get half of its level, so a small group that
    experts chose needs less evidence.
    """
    factors = np.count_nonzero(study.layout.is_representative)
    group_sizes = study.grouped.sum(axis=1, keepdims=True)
    part_sizes = np.where(study.grouped, group_sizes, factors - group_sizes)
    tests = np.where(group_sizes > 0, 2 * part_sizes, factors)
    return np.log(np.maximum(tests, 1) * len(study.responses) / LEVEL)


@dataclass(frozen=True)
class _WeakFactorSearch:
    """Adds to `findings` the factors that the process's sample is too small to show.

    The process has used most of the level, so each further test has a threshold that is higher by
    1, and takes 1/e as much of the level as the one before.
    """

    study: Study
    points: Points
    findings: Findings
    seed: int
    device: str

    def candidates(self) -> BoolArray:
        """The best proposals, the active factors and the experts' groups."""
        active = self.findings.active
        eligible = self.study.layout.is_representative
        scores = self.findings.scores * eligible
        ranks = np.argsort(np.argsort(-scores, kind="stable"))
        count = np.maximum(MAX_WEAK_CANDIDATES, 2 * active.sum(axis=2, keepdims=True))
        proposed = (ranks < count) & (scores > 0)
        return (proposed | active | self.study.grouped) & eligible

    def add_by_permutation(self, candidates: BoolArray, progress: Progress) -> None:
        points = self.points
        active = self.findings.active
        thresholds = evidence_thresholds(self.study) + 1
        splits = [holdout.training_part(rows) for rows in points.splits]
        task = Task(points.robust, points.scores, splits, candidates[..., self.study.owners])
        training = stage(progress, 0.0, 0.7)
        networks = members.networks(task, self.seed, self.device, training, PERMUTATION_FIT_LENGTH)

        def test(at: At) -> set[int]:
            tested = np.flatnonzero(candidates[at]).tolist()
            tested.sort(key=lambda factor: self.findings.scores[at][factor])
            confirmed = set(np.flatnonzero(active[at]).tolist())
            return holdout.significant_factors(
                self.study, points, at, networks[at], tested, confirmed, thresholds[at[1]]
            )

        found = for_each(test, active.shape, stage(progress, 0.7, 1.0), "Testing the weak factors")
        for at, factors in found.items():
            active[at][list(factors)] = True

    def add_by_trend(self, candidates: BoolArray, progress: Progress) -> None:
        study = self.study
        points = self.points
        active = self.findings.active
        has_one_column = np.bincount(study.owners) == 1
        candidates = candidates & ~active & has_one_column
        if not candidates.any():
            return
        thresholds = evidence_thresholds(study) + 2
        task = Task(points.robust, points.scores, points.splits, active[..., study.owners])
        training = stage(progress, 0.0, 0.8)
        networks = members.networks(task, self.seed, self.device, training, TREND_FIT_LENGTH)

        def test(at: At) -> list[int]:
            split, response = at
            rows = points.training(split, response)
            if len(rows) < MAX_SEARCH_POINTS:
                return []
            dense = points.robust[rows]
            residuals = points.scores[rows, response] - networks[at](dense)
            known = np.flatnonzero(active[at]).tolist()
            tested = np.flatnonzero(candidates[at]).tolist()
            tested = [factor for factor in tested if not proxied_by(study, points, factor, known)]
            return factors_with_trends(study, dense, residuals, known, tested, thresholds[response])

        found = for_each(test, active.shape, stage(progress, 0.8, 1.0), "Testing for weak trends")
        for at, factors in found.items():
            active[at][factors] = True
