"""Keys of several columns, what a push declares, and what a clash of keys advises."""

import numpy as np
import polars as pl
import pytest

from hotwash.errors import Conflict, InvalidInput, UnknownColumn
from hotwash.store import datasets
from hotwash.store.datasets import catalog, corrections, pushing
from hotwash.store.datasets.row_log import RowLog
from tests.store.datasets.test_datasets import as_push, declare, push, table, values


def steps(run, step, runs=3, length=4):
    """Each run's rows over time, with the key's columns neither first nor in the key's order."""
    return [
        {"stock": number * 10.5 + tick, step: tick, "rate": number / 4, run: number}
        for number in range(runs)
        for tick in range(length)
    ]


def wave(seed, runs=12):
    """Runs numbered from 1, of three settings and a result. No name gives a column's role away."""
    settings = np.random.default_rng(seed).random((runs, 3)).round(4)
    frame = pl.DataFrame(settings, schema=["depth", "pace", "load"], orient="row")
    return frame.with_columns(worth=pl.col("depth") + pl.col("pace"), job=np.arange(1, runs + 1))


def wave_of_one_setting(runs, number):
    """The first wave's settings under another policy."""
    return wave(1).with_columns(policy=pl.lit(f"plan {number}"), worth=runs["worth"])


def refusal(db, runs, **options):
    before = values(db)
    with pytest.raises(Conflict) as refused:
        push(db, runs.write_csv(), **options)
    assert values(db) == before
    return str(refused.value)


@pytest.mark.parametrize(
    ("run", "step"), [("RunId", "Step"), ("[run number]", "[step]"), ("stored", "pushed")]
)
def test_a_key_of_several_columns_stores_each_step_once(db, run, step):
    assert push(db, steps(run, step), key=[run, step]).rows_added == 12
    grown = push(db, steps(run, step, runs=4, length=5)[::-1])
    assert (grown.rows_added, grown.rows_unchanged) == (8, 12)

    corrected = [{run: 1, step: 2, "rate": 0.25, "stock": -1.0}]
    with pytest.raises(Conflict) as refused:
        push(db, corrected)
    assert f"{run!r} = 1, {step!r} = 2 is stored with 'stock' = 12.5" in str(refused.value)
    assert push(db, corrected, replace=True).rows_replaced == 1
    stored = table(db).frame
    assert stored.height == stored.select(run, step).n_unique() == 20
    assert stored.row(-1, named=True) == corrected[0]


def test_every_column_of_the_key_must_be_there_and_filled(db):
    push(db, steps("trial", "tick"), key=["trial", "tick"])
    with pytest.raises(InvalidInput, match="no column 'tick', which is part of the dataset's key"):
        push(db, [{"trial": 9, "stock": 1}])
    with pytest.raises(InvalidInput, match="key 'tick' is blank"):
        push(db, [{"trial": 9, "tick": None}])
    with pytest.raises(Conflict, match=r"Two runs would have the key 'trial' = 0;.*add that"):
        declare(db, key="trial")
    assert datasets.snapshot(db, "d").key == ["trial", "tick"]


def test_only_a_key_of_one_column_is_an_id_by_default(db):
    push(db, steps("trial", "tick", length=1), key="trial")
    assert table(db).roles == {"trial": "id"}
    push(db, steps("trial", "tick"), key=["trial", "tick"])
    assert table(db).roles == {}
    push(db, steps("trial", "tick"), roles={"tick": "step"})
    declare(db, roles={"rate": "entity"})
    assert table(db).roles == {"tick": "step", "rate": "entity"}


def test_words_in_a_key_are_kept_as_written(db):
    runs = [{"tick": 0, "unit": unit} for unit in ("a", "A", "NA")]
    push(db, runs, key=["unit", "tick"])
    assert push(db, runs).rows_unchanged == 3
    assert values(db)["unit"] == ["a", "A", "NA"]


def test_the_row_log_takes_new_steps_and_leaves_known_ones_to_the_reader(db):
    push(db, [{"track": "a", "t": 0.5, "x": 1}, {"track": "b", "t": 1, "x": 2}], key=["track", "t"])
    group = [
        as_push([{"track": "a", "t": 1, "x": 3}]),
        as_push("t,x,track\n0.5,4,b\n"),
        as_push([{"track": "b", "t": 1, "x": 2}]),
        as_push("t,x,track\n1.0,9,a\n"),
        as_push([{"track": "c", "t": 0, "x": 1}, {"track": "c", "t": 0.0, "x": 2}]),
        as_push([{"track": "c", "x": 1}]),
    ]
    first, second, *known = RowLog(db, "d").append(group)
    assert (first.rows, second.rows, known) == (3, 4, [None] * 4)


@pytest.mark.parametrize(
    ("runs", "options", "error"),
    [
        ("run,x\ninf,1\n", {"key": "run"}, InvalidInput),
        ("run,x\n", {"key": "run"}, InvalidInput),
        ("run,x\n1,1\n", {"key": "rnu"}, UnknownColumn),
        ("run,x\n1,1\n1,2\n", {"key": "run"}, Conflict),
        ("run,x\n1,1\n,2\n", {"key": ["x", "run"]}, InvalidInput),
        ("run,x\n1,1\n", {"key": "run", "roles": {"y*": "outcome"}}, UnknownColumn),
        ("run,x\n1,1\n", {"units": {"y": "km"}}, UnknownColumn),
        ("run,x\n1,1\n", {"replace": True}, InvalidInput),
    ],
)
def test_a_failed_first_push_leaves_no_dataset(db, runs, options, error):
    with pytest.raises(error):
        push(db, runs, **options)
    assert datasets.list_datasets(db) == []
    push(db, "other\n5\n")
    assert (values(db), datasets.snapshot(db, "d").key) == ({"other": [5]}, [])


def test_a_failed_push_does_not_bring_back_a_dataset_deleted_meanwhile(db, monkeypatch):
    push(db, "run,x\n1,1\n")
    read = pushing.read_bytes

    def delete_and_read(*arguments):
        if datasets.list_datasets(db):
            catalog.delete(db, "d")
        return read(*arguments)

    monkeypatch.setattr(pushing, "read_bytes", delete_and_read)
    with pytest.raises(Conflict, match="Two runs"):
        push(db, "run,x\n2,1\n2,2\n", key="run")
    assert datasets.list_datasets(db) == []


def test_a_refused_push_declares_nothing(db):
    push(db, "run,x\n1,1\n", units={"x": "m"})
    before = datasets.snapshot(db, "d")
    with pytest.raises(Conflict):
        push(db, "run,x\n1,2\n", key="run", roles={"x": "outcome"})
    with pytest.raises(InvalidInput, match="in m in the dataset and in km in the push"):
        push(db, "run,x\n2,2\n", key="run", units={"x": "km"})
    assert datasets.snapshot(db, "d") == before
    assert table(db).roles == {}


@pytest.mark.parametrize(
    "dress",
    [
        lambda runs, _: runs,
        lambda runs, _: runs.with_columns(**{f"held_{n}": n for n in range(20)}).head(2),
        wave_of_one_setting,
        lambda runs, n: runs.select("job", "worth", rng_seed=pl.col("job") + 100 * n).head(1),
    ],
    ids=["all settings differ", "most are held", "one setting differs", "the seed differs"],
)
def test_another_wave_under_the_same_numbers_is_told_to_renumber(db, dress):
    first = dress(wave(1), 1)
    push(db, first.write_csv(), key="job")
    message = refusal(db, dress(wave(2), 2))
    assert f"renumber the new ones from 'job' = {first.height + 1}," in message
    assert "replac" not in message


def test_renumbering_covers_the_scenarios_and_keeps_the_form_of_the_ids(db):
    def numbered(runs):
        return runs.with_columns(
            job=pl.Series(f"R{number:04}" for number in runs["job"]),
            design_point=(pl.col("job") + 1) // 2,
        )

    push(db, numbered(wave(1)).reverse().write_csv(), key="job")
    message = refusal(db, numbered(wave(2)))
    assert "other values for 12 stored runs" in message
    assert "from 'job' = 'R0013' and 'design_point' = 7," in message


def test_renumbering_steps_names_the_run_and_not_the_step(db):
    first = pl.DataFrame(steps("RunId", "Step", length=9))
    push(db, first.write_csv(), key=["Step", "RunId"])
    message = refusal(db, first.with_columns(pl.col("stock", "rate") + 1))
    assert "renumber the new ones from 'RunId' = 3," in message


@pytest.mark.parametrize(("step", "roles"), [("Tick", {}), ("day", {"day": "step"})])
def test_a_later_step_is_told_to_join_the_key(db, step, roles):
    runs = pl.DataFrame(steps("trial", step))
    push(db, runs.filter(pl.col(step) == 0).write_csv(), key="trial", roles=roles)
    message = refusal(db, runs.filter(pl.col(step) == 1))
    assert f"add {step!r} to the key" in message
    assert "replac" not in message


def test_a_correction_is_told_what_replacing_does(db):
    runs = wave(1).with_columns(cost=pl.col("load") * 2, seed=pl.lit(None, pl.Int64))
    push(db, runs.write_csv(), key="job")
    results = pl.col("worth", "cost")
    one_run = runs.with_columns(pl.when(job=3).then(results + 1).otherwise(results))
    filled = runs.with_columns(seed=pl.col("job") * 7, remark=pl.lit("checked"))
    assert "--replace" in refusal(db, one_run)
    assert "--replace" in refusal(db, filled)

    recomputed = runs.with_columns(results + 1)
    assert "--replace" not in refusal(db, recomputed)
    declare(db, roles={"worth": "outcome", "cost": "outcome"})
    assert "--replace" in refusal(db, recomputed)


def test_a_replaced_step_cannot_be_restored_beside_its_successor(db):
    push(db, "trial,tick,x\n1,1,1\n1,2,1\n", key=["trial", "tick"])
    push(db, "trial,tick,x\n1,2,5\n", replace=True)
    with pytest.raises(Conflict, match="'trial' = 1, 'tick' = 2"):
        corrections.change_run(db, "d", 1, "restore", "analyst")
