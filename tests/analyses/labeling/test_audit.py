import numpy as np
import pytest
from scipy.stats import binom, binomtest

from hotwash.analyses.labeling.audit import audit, clopper_pearson, cohen_kappa, risk_of, usual_size
from hotwash.schemas.labeling import Rate


@pytest.mark.parametrize("hits", [0, 1, 46, 50])
def test_the_interval_is_scipys_exact_one(hits):
    assert clopper_pearson(hits, 50) == pytest.approx(tuple(binomtest(hits, 50).proportion_ci()))


@pytest.mark.parametrize("accuracy", [0.6, 0.88, 0.97])
def test_all_of_twenty_audits_hold_together_at_least_95_times_in_100(accuracy):
    size = 40
    held = 1.0
    for number in range(1, 21):
        rates = [audit([1] * size, [1] * k + [0] * (size - k), number).accuracy for k in range(41)]
        covers = [rate.low <= accuracy <= rate.high for rate in rates]
        held *= binom.pmf(np.arange(size + 1), size, accuracy) @ covers
    assert held >= 0.95


def test_the_risks_of_any_number_of_audits_stay_under_five_percent():
    assert 0.0499 < sum(map(risk_of, range(1, 10_000))) < 0.05


def test_an_audit_reports_by_class_and_by_expert():
    found = audit(["a", "a", "a", "b"], ["a", "a", "b", "b"], experts=["x", "y", "y", "x"])
    assert found.accuracy.value == 0.75
    assert [(c.label, c.recall.value, c.precision.value) for c in found.classes] == [
        ("a", 1.0, 2 / 3),
        ("b", 0.5, 1.0),
    ]
    assert [(e.expert, e.agreement.value) for e in found.experts] == [("x", 1.0), ("y", 0.5)]


def test_unsure_answers_widen_the_interval_both_ways():
    rate = audit([1] * 100, [1] * 80 + [0] * 5 + [None] * 15).accuracy
    assert rate.low == clopper_pearson(80, 100, risk_of(1))[0]
    assert rate.high == clopper_pearson(95, 100, risk_of(1))[1]
    assert audit([1], [None]).accuracy.value is None


@pytest.mark.filterwarnings("error")
def test_kappa_is_the_agreement_beyond_chance_and_absent_with_a_single_label():
    # Three of four agree, where chance would give two.
    assert cohen_kappa(list("aabb"), list("abbb")) == pytest.approx(0.5)
    assert cohen_kappa(["a", "a"], ["b", "b"]) == 0
    assert cohen_kappa([], []) is None
    assert cohen_kappa(["a"], ["a"]) is None


def test_an_interval_in_words_is_rounded_outwards():
    assert Rate(runs=50, value=0.96, low=0.8996, high=0.9901).interval == "89.9% to 99.1%"


def test_the_usual_audit_is_large_enough_to_confirm_the_target():
    assert usual_size(None, 1) == 100
    for target in (0.8, 0.9, 0.95):
        for number in (1, 3):
            size = usual_size(target, number)
            assert clopper_pearson(size * (1 + target) / 2, size, risk_of(number))[0] >= target
