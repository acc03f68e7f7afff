"""Campaigns on a dataset with a row for each step, which a testbed goes on pushing."""

import polars as pl
import pytest

from hotwash.jobs.inputs import load_input, pin_input
from hotwash.schemas.threat import TrainParams
from hotwash.tables.selection import select
from tests.step_logs import RESULTS, SETTINGS, endings, outbreaks, verdict


def judge(suite, count, who=None):
    """Answer the next runs by what is shown, and return each trial's label."""
    said = {}
    while len(said) < count and (run := suite.next(who))["row"] is not None:
        assert run["values"]["trial"] not in said
        said[run["values"]["trial"]] = label = verdict(run["values"])
        suite.answer_with(run["row"], label, who)
    return said


def finished(suite):
    suite.work(suite.post("/finish"))
    return suite.export()


def experts_labels(export):
    return dict(export.filter(source="expert").select("trial", "label").rows())


def report(suite, kind, **params):
    return suite.work(suite.submit(kind, **params))["report"]


def push_ticks(suite, log, first, last):
    """An analyst's look at the campaign makes new rows join its pool at once."""
    suite.push(log.filter(pl.col("tick").is_between(first, last)))
    return suite.status()


def test_a_run_goes_out_once_as_its_summary_with_its_series(suite):
    log = outbreaks(units=3)
    suite.push(log)
    assert suite.create().json()["runs"] == 40
    run = suite.next()
    trial = run["values"]["trial"]
    assert run["values"] == pytest.approx(endings(log).row(trial - 1, named=True))
    assert run["summary"] == "at its last step and as the mean over 'unit'"
    assert [series["name"] for series in run["series"]] == RESULTS
    ill = log.filter(trial=trial).group_by("tick").agg(pl.col("ill").mean()).sort("tick")["ill"]
    assert run["series"][0]["values"] == pytest.approx(ill.to_list())
    assert suite.get(f"/runs/{run['row'] - 7}").json() == {
        name: run[name] for name in ("row", "values", "summary", "series", "columns", "replay")
    }

    said = judge(suite, 100)
    export = finished(suite)
    assert len(said) == export.height == 40
    assert experts_labels(export) == said
    assert export["ill"].to_list() == pytest.approx(endings(log)["ill"].to_list())
    shares = suite.get("/shares", by="beds").json()
    assert {(s["group"].get("beds"), s["runs"]) for s in shares} == {
        (None, 40),
        *endings(log)["beds"].value_counts().rows(),
    }


def test_answers_holds_and_audits_follow_a_run_that_gains_steps(suite, experts):
    log = outbreaks(ticks=16)
    suite.push(log.filter(pl.col("tick") < 12))
    suite.create()
    said = judge(suite, 12, experts[0])
    suite.post("/audits", size=5)
    said |= judge(suite, 2, experts[0])
    held = suite.next(experts[1])

    status = push_ticks(suite, log, 12, 15)
    assert (status["runs"], status["labeled"], status["audit"]["answered"]) == (40, 14, 2)
    assert "Steps were added to 14 runs" in status["warnings"][0]
    again = suite.next(experts[1])
    assert (again["values"]["trial"], again["values"]["tick"]) == (held["values"]["trial"], 15)
    assert suite.next(experts[1], besides=[held["row"]])["row"] != again["row"]
    # The page still shows the run under its earlier row.
    assert suite.answer_with(held["row"], "satisfied", experts[1])["seconds"] is not None
    said[held["values"]["trial"]] = "satisfied"
    later = judge(suite, 2, experts[1])
    assert not later.keys() & said.keys()
    assert suite.status()["accuracy"]["audit"]["accuracy"]["runs"] == 5

    looks = [look for look in suite.get("/second-look").json() if look["reason"] == "continued"]
    trial = suite.runs["trial"][looks[0]["row"]]
    suite.answer_with(looks[0]["row"], "unsatisfied", experts[0])
    assert "Steps were added to 14 runs" in suite.status()["warnings"][0]
    job = suite.work(suite.post("/finish"))
    assert "An audit of 5 runs" in job["summary"]
    assert experts_labels(suite.export()) == said | later | {trial: "unsatisfied"}


def test_undoing_an_answer_on_an_earlier_step_gives_that_run_again(suite):
    log = outbreaks(ticks=16)
    suite.push(log.filter(pl.col("tick") < 12))
    suite.create()
    *_, trial = judge(suite, 3)
    push_ticks(suite, log, 12, 15)
    assert suite.post("/undo").json()["labeled"] == 2
    assert suite.next()["values"]["trial"] == trial


def test_a_campaign_opened_on_the_first_step_comes_to_ask_about_whole_runs(suite):
    log = outbreaks()
    suite.push(log.filter(tick=0))
    suite.create()
    suite.answer_with(4, "unsatisfied")
    assert push_ticks(suite, log, 1, 11)["runs"] == 40
    suite.push(outbreaks(range(41, 51)))
    assert suite.status()["runs"] == 50
    said = judge(suite, 10)
    assert experts_labels(finished(suite)) == said | {5: "unsatisfied"}


def test_a_second_batch_that_repeats_the_numbers_of_runs_is_not_merged_into_them(suite):
    runs = endings(outbreaks()).drop("tick")
    suite.push(runs)
    suite.create()
    judge(suite, 6)
    suite.push(runs.with_columns(pl.col(RESULTS) + 1))
    status = suite.status()
    assert (status["runs"], status["labeled"]) == (80, 6)


def test_a_label_column_and_a_replay_may_stand_on_any_row_of_a_run(suite):
    first = pl.col("tick") == 0
    log = outbreaks().with_columns(
        known=pl.when(first & (pl.col("trial") <= 3)).then(pl.lit("satisfied")),
        film=pl.when(first).then(pl.format("https://testbed.example/{}", "trial")),
    )
    suite.push(log)
    assert suite.create(label_column="known", replay_column="film").json()["labeled"] == 3
    run = suite.next()
    assert run["replay"] == f"https://testbed.example/{run['values']['trial']}"
    assert [series["name"] for series in run["series"]] == RESULTS


def test_a_campaign_can_name_its_runs_filter_their_steps_and_choose_their_summary(suite):
    log = outbreaks(units=2)
    suite.push(log.rename({"trial": "sortie", "tick": "beat", "unit": "ward"}))
    roles = {"id": "sortie", "step": "beat", "entity": "ward"}
    suite.create(**roles, per_run="ill=max", where="beat <= 8 AND sortie > 1")
    means = log.filter(pl.col("tick") <= 8).group_by("trial", "tick").agg(pl.col("ill").mean())
    peaks = means.group_by("trial").agg(pl.col("ill").max()).sort("trial")["ill"].to_list()
    for _ in range(14):
        run = suite.next()
        assert run["values"]["ill"] == pytest.approx(peaks[run["values"]["sortie"] - 1])
        suite.answer_with(run["row"], "satisfied" if run["values"]["ill"] < 15 else "unsatisfied")
    assert suite.get("/runs/0").json()["values"]["beat"] == 11
    assert finished(suite)["ill"].to_list() == pytest.approx(peaks[1:])
    assert suite.get("/shares").json()[0]["runs"] == 39
    scope = report(suite, "classify", target="campaign:c")["scope"]
    assert scope["rows"] == 39
    taken = "at its last step (but 'ill' at its highest)"
    assert f"in {39 * 9 * 2} rows, each run taken {taken}" in scope["structure"]


def test_per_run_none_asks_about_single_rows(suite):
    log = outbreaks()
    suite.push(log)
    assert suite.create(per_run="none").json()["runs"] == 480
    run = suite.next()
    assert (run["values"], run["series"]) == (log.row(run["row"], named=True), [])


@pytest.mark.parametrize("later_ticks", [0, 8])
def test_verdicts_are_explained_by_the_runs_as_experts_saw_them(suite, later_ticks):
    log = outbreaks(range(1, 81), ticks=20)
    suite.push(log.filter(pl.col("tick") < 12))
    suite.create()
    judge(suite, 40)
    before = finished(suite)
    if later_ticks:
        assert "80 runs pushed or continued later" in push_ticks(suite, log, 12, 19)["warnings"][0]
    assert suite.export().equals(before)

    rules = report(suite, "classify", target="campaign:c")
    assert rules["scope"]["rows"] == 80
    assert "in 960 rows, each run taken at its last step" in rules["scope"]["structure"]
    assert set(RESULTS) <= set(rules["scope"]["inputs"])
    assert report(suite, "classify", target="campaign:c", per_run="none")["scope"]["rows"] == 960
    factors = report(suite, "screen", targets="campaign:c")["scope"]
    assert (factors["rows"], set(factors["inputs"])) == (80, set(SETTINGS))
    mined = report(suite, "mine", consequent="campaign:c = satisfied")
    assert mined["scope"]["rows"] == 80
    assert "cured" in str(mined["rules"])


def test_training_reads_one_numbered_verdict_for_each_run_and_never_their_sum(suite):
    log = outbreaks(ticks=14)
    suite.push(log.filter(pl.col("tick") < 12))
    suite.create(labels=[0, 1])
    for _ in range(15):
        run = suite.next()
        suite.answer_with(run["row"], int(verdict(run["values"]) == "satisfied"))
    export = finished(suite)
    push_ticks(suite, log, 12, 13)
    params = TrainParams(target="campaign:c", per_run="sum")
    selection = select(*load_input(suite.db, pin_input(suite.db, "d", params), params)[:2])
    assert selection.frame["campaign:c"].to_list() == export["label"].to_list()
    assert set(RESULTS) <= set(selection.inputs)
