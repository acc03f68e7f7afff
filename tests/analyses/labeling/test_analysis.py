import numpy as np
import polars as pl
import pytest

from hotwash import HotwashError, Labeler
from hotwash.analyses.labeling import analysis
from hotwash.analyses.labeling.shares import effective_size, label_shares
from hotwash.api.analyses import analyse
from hotwash.reports.html import standalone_page
from hotwash.schemas.registry import ANALYSES

METHODS = ["default", "paper", "al", "altt"]


def partly(runs, every=3, column="verdict"):
    return runs.with_columns(pl.when(pl.int_range(pl.len()) % every == 0).then(column))


@pytest.mark.parametrize("options", [*({"method": m} for m in METHODS), {"tri_training": True}])
def test_every_selected_run_gets_a_label_and_experts_keep_theirs(testbed_runs, options):
    options = options | {"target": "verdict", "where": "status = 'ok'", "by": "jamming"}
    result = analyse("label", partly(testbed_runs), options)
    table = result.table
    rows = result.table["row"].to_numpy()
    right = (table["label"] == testbed_runs["verdict"][rows]).to_numpy()
    assert table.columns == ["row", "label", "confidence", "source"]
    assert rows.tolist() == [row for row in range(200) if row % 25 != 24]
    assert ((table["source"] == "expert").to_numpy() == (rows % 3 == 0)).all()
    assert right[rows % 3 == 0].all()
    assert right.mean() > 0.95
    assert table["confidence"].is_between(0.3, 1).all()
    assert not {"run_id", "scenario", "seed", "doctrine"} & set(result.report.scope.inputs)
    assert "Shares by jamming" in standalone_page(ANALYSES["label"], result.report)


@pytest.mark.parametrize("method", METHODS[:2])
def test_column_order_changes_nothing(testbed_runs, method):
    runs = partly(testbed_runs)
    options = {"target": "verdict", "method": method}
    one, other = (analyse("label", t, options) for t in (runs, runs[runs.columns[::-1]]))
    assert one.table.equals(other.table)
    assert one.report.shares == other.report.shares


def test_the_report_says_that_only_the_prediction_ran_on_a_gpu(testbed_runs, monkeypatch):
    runs = partly(testbed_runs)
    report = analyse("label", runs, {"target": "verdict"}).report
    assert (report.device, report.gpu_steps) == ("cpu", [])

    # Torch on the CPU stands in for the card.
    on_gpu = analysis._on_gpu
    monkeypatch.setattr(analysis, "choose_device", lambda wanted: wanted)
    monkeypatch.setattr(
        analysis, "_on_gpu", lambda model, rows, _, progress: on_gpu(model, rows, "cpu", progress)
    )
    report = analyse("label", runs, {"target": "verdict", "device": "cuda"}).report
    page = standalone_page(ANALYSES["label"], report)
    assert "cuda for labeling the remaining runs; cpu for the rest" in page


def test_only_declared_outcomes_are_read(testbed_runs):
    options = {"target": "verdict", "outcome": ["losses", "delay_s"]}
    inputs = analyse("label", partly(testbed_runs), options).report.scope.inputs
    assert inputs == ["delay_s", "losses"]


def test_a_doubted_label_is_listed_and_still_wins_for_its_run_and_its_twin():
    runs = pl.DataFrame({"x": [*np.linspace(-1, 1, 60), 1.0], "y": [0] * 30 + [1] * 29 + [0, None]})
    result = analyse("label", runs, {"target": "y"})
    assert [(d.row, d.label, d.suggested) for d in result.report.doubts] == [(59, 0, 1)]
    assert result.table.select("label", "source").rows()[-2:] == [(0, "expert"), (0, "model")]


def test_one_class_is_no_ground_for_certainty():
    runs = pl.DataFrame({"x": np.linspace(0, 1, 100), "y": ["good"] * 3 + [None] * 97})
    result = analyse("label", runs, {"target": "y"})
    assert "no other class" in result.report.warnings[0]
    assert result.table["confidence"][-1] == pytest.approx(0.8)
    assert result.report.shares[0].low < 0.2


def test_share_intervals_cover_the_true_shares_where_a_model_made_most_labels():
    covered = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        plan = np.repeat(np.arange(4), 400)
        x = rng.normal(size=(1600, 3)) + 0.5 * plan[:, None] - 0.75
        truth = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.5, 1600) > 0.5
        runs = pl.from_numpy(x).with_columns(plan=plan, good=truth)
        report = analyse("label", partly(runs, 30, "good"), {"target": "good", "by": "plan"}).report
        covered += [
            s.low <= truth[plan == s.group["plan"]].mean() <= s.high
            for s in report.shares
            if s.group and s.label
        ]
    assert np.mean(covered) >= 0.95


def test_experts_labels_give_a_narrower_share_than_the_models():
    chances = np.tile([[1.0, 0.0], [0.0, 1.0]], (50, 1))
    group = [({}, np.arange(100))]
    sure = label_shares(group, "ab", chances, np.ones(100, bool), None)[0]
    guessed = label_shares(group, "ab", 0.1 + 0.8 * chances, np.zeros(100, bool), None)[0]
    assert (sure.low, sure.high) == pytest.approx((0.398, 0.602), abs=1e-3)
    assert guessed.low < sure.low < sure.high < guessed.high


def test_after_few_labels_a_rare_label_that_only_the_model_gave_may_be_absent():
    chances = np.repeat([[0.4, 0.6], [0.95, 0.05]], [9, 311], axis=0)
    by_expert = np.arange(320) >= 300
    rare = label_shares([({}, np.arange(300))], "ab", chances, by_expert, None)[1]
    assert (rare.share, rare.low) == (0.03, 0)


def test_the_papers_central_runs_do_not_make_it_confident_about_the_others():
    gaps = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sides = rng.choice([-1, 1], (1200, 1))
        runs = sides + rng.normal(size=(1200, 12)) * rng.choice([0.2, 3.0], (1200, 1), p=[0.1, 0.9])
        truth = sides[:, 0] > 0
        labeler = Labeler(runs, "paper")
        rows = labeler.ask(24)
        labeler.tell(rows, truth[rows])
        labels, confidence = labeler.predict_with_confidence(runs)
        gaps.append(confidence.mean() - np.mean(labels == truth))
    assert abs(np.mean(gaps)) < 0.1


def test_replicates_that_agree_count_as_one_run():
    scenarios = np.repeat(np.arange(40), 10)
    assert 30 < effective_size(scenarios % 2 == 0, scenarios) <= 40
    assert effective_size(np.arange(400) % 2 == 0, scenarios) > 350
    assert effective_size(np.arange(10) < 3, np.zeros(10, int)) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name the target"),
        ({"target": "verdict", "by": "jaming"}, "did you mean 'jamming'"),
        ({"target": "losses"}, "a few classes"),
    ],
)
def test_a_mistake_says_what_to_fix(testbed_runs, options, message):
    with pytest.raises(HotwashError, match=message):
        analyse("label", testbed_runs, options)
