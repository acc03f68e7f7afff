import numpy as np
import polars as pl
import pytest

import hotwash
from benchmarks import shapes
from benchmarks.exports import generate
from benchmarks.shapes import SHAPES
from benchmarks.structure import mistakes
from hotwash.errors import InvalidInput
from hotwash.schemas.reduction import ReduceParams
from hotwash.schemas.rulebase import ClassifyParams
from hotwash.schemas.screening import ScreenParams
from hotwash.schemas.threat import TrainParams
from hotwash.tables.description import describe
from hotwash.tables.reading import load_table
from hotwash.tables.selection import select
from hotwash.tables.table import Table

SETTINGS = {"arrivals", "nurses", "beds", "parking"}


def inputs(frame, params):
    return set(select(Table(frame), params).inputs)


@pytest.mark.parametrize("replicates", [1, 3])
def test_results_are_told_from_settings_wherever_they_stand(clinic, reorder, replicates):
    runs = pl.concat(
        clinic().with_columns(pl.col("queue", "wait") * (1 + n / 50)) for n in range(replicates)
    )
    assert inputs(reorder(runs), ScreenParams(targets="wait")) == SETTINGS
    assert inputs(reorder(runs), TrainParams(target="wait")) == SETTINGS


def test_a_report_opens_with_how_the_table_was_understood(clinic):
    report = hotwash.screen(clinic(), "wait", folds=2)
    opening = "150 runs; 4 settings; 'queue' and 'walkouts' are other results. Selected 2 of 4"
    assert report.summary.startswith(opening)
    assert set(report.selected) == {"arrivals", "nurses"}
    assert type(report).model_validate_json(report.model_dump_json()).summary == report.summary


def test_describe_shows_the_same_structure(clinic):
    description = describe(Table(clinic()))
    assert {c.name for c in description.columns if c.role == "factor"} == SETTINGS
    assert description.structure.startswith("150 runs; 4 settings; 'queue', 'wait' and")


def test_declared_roles_win(clinic):
    runs = clinic()
    assert inputs(runs, ScreenParams(targets="wait", factor=["queue", "beds"])) == {"queue", "beds"}
    assert "beds" not in inputs(runs, ScreenParams(targets="wait", outcome="beds"))
    assert "queue" not in inputs(runs, TrainParams(target="wait", outcome="queue"))
    assert "queue" in inputs(runs, TrainParams(target="wait", factor="queue"))


@pytest.mark.parametrize(
    ("source", "expected"),
    [("all", SETTINGS | {"queue", "walkouts"}), ("results", {"queue", "walkouts"})],
)
def test_a_model_learns_from_results_when_asked(clinic, source, expected):
    assert inputs(clinic(), TrainParams(target="wait", learn_from=source)) == expected


def test_an_experts_verdict_is_explained_by_the_results_too(clinic):
    runs = clinic().with_columns(late=pl.col("wait") > 16)
    assert inputs(runs, ClassifyParams(target="late")) == SETTINGS
    judged = runs.rename({"late": "campaign:review"})
    assert "wait" in inputs(judged, ClassifyParams(target="campaign:review"))


def test_a_setting_as_the_target_is_explained_by_the_results(clinic):
    assert "queue" in inputs(clinic(), TrainParams(target="arrivals"))


def test_reduce_reads_an_experiments_results(clinic):
    assert inputs(clinic(), ReduceParams()) == {"queue", "wait", "walkouts"}


def test_separate_values_take_every_column_but_the_ids(clinic):
    runs = clinic().with_row_index("run_id").with_columns(hours=pl.col("wait") / 60)
    model = hotwash.ThreatModel().fit(runs.drop("wait"), runs["wait"].to_numpy())
    expected = SETTINGS | {"queue", "walkouts", "hours"}
    assert {feature.name for feature in model.model_.features} == expected


@pytest.mark.parametrize("numbered", [True, False])
def test_each_scenario_under_each_plan_keeps_the_plan(reorder, numbered):
    rng = np.random.default_rng(0)
    plan, scenario = np.indices((6, 25)).reshape(2, -1)
    rain, tide = rng.random((2, 25))[:, scenario]
    dikes, logo = rng.random((2, 6))[:, plan]
    runs = pl.DataFrame({"rain": rain, "tide": tide, "dikes": dikes, "logo": logo})
    runs = runs.with_columns(
        scenario=scenario,
        policy=plan if numbered else np.array([*"ABCDEF"])[plan],
        flooded=np.exp(rain - 3 * dikes),
    )
    report = hotwash.screen(reorder(runs), "flooded", folds=3)
    assert report.summary.startswith("150 runs of 25 scenarios under 6 plans")
    trained = hotwash.analyse("train", runs, {"target": "flooded"}).report
    assert trained.answer.startswith("On new scenarios under the same 6 plans")
    lever = {"dikes"} if numbered else {"dikes", "logo", "policy"}
    assert set(report.selected) == {"rain"} | lever


def test_each_seed_under_each_plan_finds_the_plan(reorder):
    rng = np.random.default_rng(0)
    plan, seed = np.indices((3, 30)).reshape(2, -1)
    luck = rng.normal(size=30)[seed]
    runs = pl.DataFrame({"seed": seed + 100, "tactic": np.array(["wait", "rush", "flank"])[plan]})
    runs = runs.with_columns(
        won=2 * plan + luck + rng.normal(0, 0.3, 90), spent=np.exp(luck + rng.normal(0, 0.3, 90))
    )
    report = hotwash.screen(reorder(runs), "won")
    assert (report.scope.inputs, report.selected) == (["tactic"], ["tactic"])


def observed(kind, rng, rows=400):
    if kind == "correlated":
        shared = rng.normal(size=(rows, 1))
        return pl.DataFrame(shared + rng.normal(size=(rows, 8)))
    if kind == "sightings":
        sort = rng.integers(3, size=rows)
        return pl.DataFrame(
            {
                "sort": np.array(["drone", "jet", "shell"])[sort],
                "pace": np.array([40, 300, 800])[sort] * rng.lognormal(0, 0.2, rows),
                "gap": rng.uniform(5, 200, rows),
                "bearing": rng.uniform(0, 360, rows),
            }
        )
    if kind == "survey":
        age = rng.choice([17.5, 22, 27, 32, 42], rows, p=[0.1, 0.35, 0.3, 0.15, 0.1])
        years = np.array([0.5, 2.5, 6, 13])[np.digitize(age + rng.normal(0, 4, rows), [21, 26, 33])]
        return pl.DataFrame({"age": age, "years": years, "happy": rng.binomial(4, 0.8, rows)})
    month, hour = np.indices((12, 24)).reshape(2, -1)
    warmth = np.sin(month / 4) + np.sin(hour / 8) + rng.normal(0, 0.3, 288)
    return pl.DataFrame({"month": month + 1, "hour": hour, "warmth": warmth})


@pytest.mark.parametrize("kind", ["correlated", "sightings", "survey", "calendar"])
def test_an_observed_table_keeps_its_inputs(reorder, kind):
    rng = np.random.default_rng(0)
    table = observed(kind, rng)
    signal = table.select(pl.sum_horizontal(pl.col(pl.Float64).rank())).to_series()
    rated = table.with_columns(y=signal + rng.normal(0, 40, len(table)))
    assert inputs(reorder(rated), TrainParams(target="y")) == set(table.columns)


Y = pl.col("y")


@pytest.mark.parametrize(
    "copy",
    [
        40 - Y,
        Y.exp().round(3),
        Y**2,
        Y > 0,
        pl.when(Y > 0.5).then(pl.lit("high")).otherwise(pl.lit("low")),
    ],
    ids=["complement", "exponential", "square", "sign", "band"],
)
def test_a_plain_function_of_the_target_is_never_an_input(copy):
    table = observed("correlated", np.random.default_rng(0)).rename({"column_0": "y"})
    scope = select(Table(table.with_columns(extra=copy)), TrainParams(target="y")).scope
    assert scope.inputs == table.drop("y").columns
    assert "'extra' restates the target" in scope.structure


@pytest.mark.parametrize("share", [0.5, 0.005])
def test_a_flag_that_causes_the_target_is_no_copy_of_it(share):
    rng = np.random.default_rng(0)
    table = observed("correlated", rng).with_columns(flag=rng.random(400) < share)
    table = table.with_columns(y=pl.col("column_0") + 20 * pl.col("flag"))
    assert "flag" in inputs(table, TrainParams(target="y"))


def test_twins_in_no_order_stop_to_ask_and_the_named_option_settles_it(clinic):
    runs = clinic().with_columns(fees=3 * pl.col("arrivals"))
    runs = runs.select("beds", "queue", "fees", "nurses", "wait", "arrivals", "walkouts", "parking")
    with pytest.raises(InvalidInput, match=r"'fees' and 'arrivals'.*--outcome.*--factor"):
        inputs(runs, ScreenParams(targets="wait"))
    assert inputs(runs, ScreenParams(targets="wait", outcome="fees")) == SETTINGS


def test_nearly_all_generated_exports_are_read_right(tmp_path):
    wrong = []
    for export in generate(60, seed=7):
        table = load_table(export.write(tmp_path))
        try:
            scope = select(table, ScreenParams(targets=export.target)).scope
        except InvalidInput:
            wrong.append(export.name)
        else:
            wrong += [export.name] * any(mistakes(export, scope).values())
    assert len(wrong) <= 5, wrong


@pytest.mark.parametrize("rows", [60, 20_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_rounded_indicators_that_share_causes_are_no_experiment(shape, rows):
    for seed in range(3 if rows < 100 else 1):
        table = shapes.generate(SHAPES[shape], rows, seed).drop("level", "verdict")
        assert inputs(table, TrainParams(target="score")) == set(table.drop("score").columns)


def test_a_few_rows_that_repeat_whole_are_no_experiment():
    rows = pl.DataFrame(np.random.default_rng(0).random((6, 3)).round(2))
    assert "no designed experiment" in describe(Table(pl.concat([rows] * 3))).structure
