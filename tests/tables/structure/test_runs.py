import numpy as np
import polars as pl
import pytest

import hotwash
from hotwash.api.analyses import analyse
from hotwash.errors import InvalidInput
from hotwash.schemas.screening import ScreenParams
from hotwash.schemas.threat import TrainParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def screened(frame, target="mass", **options):
    return select(Table(frame), ScreenParams(targets=target, **options))


LAYOUTS = {
    "plain": lambda log: log,
    "by time": lambda log: log.sort("tick", "trial"),
    "shuffled rows": lambda log: log.sample(fraction=1, shuffle=True, seed=0),
    "other names": lambda log: log.rename({"trial": "pen", "tick": "k"}),
    "no id": lambda log: log.drop("trial"),
    "no id, by time": lambda log: log.sort("tick", "trial").drop("trial"),
    "two batches": lambda log: log.with_columns(pl.col("trial") % 20),
    "with a key": lambda log: log.with_row_index("record_id"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_screening_sees_the_last_step_of_each_run(herd, reorder, layout):
    selection = screened(reorder(LAYOUTS[layout](herd())))
    assert set(selection.inputs) == {"feed", "shade", "fence"}
    assert sorted(selection.frame["mass"]) == sorted(herd().filter(tick=11)["mass"])


def test_runs_that_stop_early_end_at_their_own_last_step(herd):
    log = herd().filter(pl.col("tick") <= 4 + pl.col("trial") % 8)
    selection = screened(log)
    assert selection.frame.equals(log.unique("trial", keep="last", maintain_order=True))
    assert log[selection.rows].equals(selection.frame)
    assert screened(log, "tick").frame["tick"].n_unique() == 8


@pytest.mark.parametrize("how", ["first", "mean", "max", "min", "sum"])
def test_per_run_says_how_the_steps_become_one(herd, how):
    log = herd()
    expected = log.group_by("trial", maintain_order=True).agg(getattr(pl.all(), how)())
    whole, one = screened(log, per_run=how), screened(log, per_run={"mass": how})
    for selection in (whole, one):
        assert selection.frame["mass"].to_numpy() == pytest.approx(expected["mass"].to_numpy())
        assert selection.frame["feed"].equals(log.filter(tick=0)["feed"])
    assert whole.frame["thirst"].to_numpy() == pytest.approx(expected["thirst"].to_numpy())
    assert one.frame["thirst"].equals(log.filter(tick=11)["thirst"])


def test_a_filter_chooses_the_last_step(herd):
    assert screened(herd(), where="tick <= 5").frame["tick"].to_list() == [5] * 40


@pytest.mark.parametrize("name", ["AgentID", "cow"])
def test_a_run_is_the_mean_over_its_entities(herd, reorder, name):
    log = herd().join(pl.DataFrame({name: [1, 2, 3]}), how="cross", maintain_order="left_right")
    selection = screened(reorder(log.with_columns(pl.col("mass") + pl.col(name) ** 2)))
    expected = herd().filter(tick=11)["mass"].to_numpy() + 14 / 3
    assert selection.frame["mass"].to_numpy() == pytest.approx(expected)
    assert f"at its last step and as the mean over {name!r}" in selection.scope.structure


def test_entities_with_no_telling_name_are_found_in_any_order_of_rows(herd):
    log = herd().join(pl.DataFrame({"cow": [1, 2, 3]}), how="cross")
    runs = screened(log.sample(fraction=1, shuffle=True, seed=0)).structure.runs
    assert (runs.count, runs.step, runs.entities) == (40, "tick", ["cow"])


def test_the_innermost_setting_of_a_grid_is_no_time_step():
    hull, speed = np.indices((12, 15)).reshape(2, -1)
    runs = pl.DataFrame({"beam": 2 + hull / 4, "knots": speed, "drag": hull + speed**2.1})
    assert (screened(runs, "drag").inputs, len(runs)) == (["beam", "knots"], 180)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_run": "median"}, "takes last, first"),
        ({"per_run": "mas=max"}, "did you mean 'mass'"),
        ({"step": ["tick", "feed"]}, "one time step"),
    ],
)
def test_a_mistake_names_its_cause(herd, options, message):
    with pytest.raises(InvalidInput, match=message):
        screened(herd(), **options)


def test_a_summary_of_runs_that_have_one_row_is_refused(clinic):
    with pytest.raises(InvalidInput, match="already a run"):
        screened(clinic(), "wait", per_run="max")


def test_a_coin_flip_for_each_run_is_not_learned_from_its_steps(herd):
    coins = np.random.default_rng(1).random(41) < 0.5
    log = herd(days=20).drop("mass", "thirst")
    log = log.with_columns(sold=coins[log["trial"].to_numpy()])
    assert analyse("classify", log, {"target": "sold"}).report.accuracy < 0.75
    assert not hotwash.mine(log).rules


def test_a_model_takes_the_step_only_where_it_helps(herd):
    log = herd()
    assert "tick" in analyse("train", log, {"target": "mass"}).report.scope.inputs
    steady = log.with_columns(mass=pl.col("feed") + np.random.default_rng(0).normal(0, 0.1, 480))
    assert "tick" not in analyse("train", steady, {"target": "mass"}).report.scope.inputs


def sightings(seed):
    """Each contact's rating has a part of its own, which its `bulk` gives away."""
    rng = np.random.default_rng(seed)
    time, contact = np.indices((25, 40)).reshape(2, -1)
    start, bulk, own = rng.random((3, 40))[:, contact]
    gap = start + rng.normal(0, 0.05, (25, 40)).cumsum(axis=0).ravel()
    columns = {"contact": [f"C{n}" for n in contact], "time_s": 2.5 * time}
    return pl.DataFrame(columns | {"gap": gap, "bulk": bulk, "danger": own - 2 * gap})


def test_the_error_claimed_for_tracks_holds_on_new_ones(reorder):
    result = analyse("train", reorder(sightings(0)), {"target": "danger"})
    assert set(result.report.scope.inputs) == {"gap", "bulk"}
    new = pl.concat(map(sightings, range(1, 5)))
    predicted = hotwash.ThreatModel.from_model(result.model).predict(new.drop("time_s"))
    miss = np.abs(predicted - new["danger"].to_numpy()).mean()
    assert result.report.error.mae == pytest.approx(miss, rel=0.3)


@pytest.mark.parametrize("dropped", [[], ["time_s"], ["contact"], ["contact", "time_s"]])
def test_tracks_keep_their_attributes_and_stay_together(reorder, dropped):
    tracks = sightings(0).sort("contact", "time_s")
    kind = pl.col("contact").str.slice(1).cast(pl.Int64) % 3
    tracks = tracks.with_columns(kind=kind.replace_strict({0: "jet", 1: "drone", 2: "shell"}))
    selection = select(Table(reorder(tracks.drop(dropped))), TrainParams(target="danger"))
    assert set(selection.inputs) - {"time_s"} == {"gap", "bulk", "kind"}
    assert selection.scope.scenarios == 40


def test_neither_a_column_named_target_nor_a_quarter_numbers_runs():
    rng = np.random.default_rng(0)
    year, quarter = np.indices((30, 4)).reshape(2, -1)
    table = pl.DataFrame(rng.normal(size=(120, 3)), [*"pqy"])
    table = table.with_columns(year=1990 + year, quarter=quarter + 1, target=rng.poisson(40, 120))
    assert screened(table, "y").scope.structure == "120 rows; 5 inputs."


def test_a_declared_step_and_id_are_obeyed(herd):
    log = herd(days=3).rename({"trial": "a", "tick": "b"}).with_columns(pl.col("b") ** 2 + 7)
    assert len(screened(log, step="b", id="a").rows) == 40
    assert len(screened(herd(), per_run="none").rows) == 480
    assert select(Table(log), TrainParams(target="mass", step="b")).scope.scenarios == 40
