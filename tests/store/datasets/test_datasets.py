import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from hotwash.errors import Conflict, InvalidInput
from hotwash.schemas.datasets import Declaration, PushOptions
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash.store.datasets import corrections, pieces
from hotwash.store.datasets.batches import Push
from hotwash.store.datasets.compaction import compact
from hotwash.store.datasets.pushing import add_runs
from hotwash.store.datasets.row_log import RowLog
from hotwash.store.tables import dataset_pieces


def as_push(runs, once=None, **options):
    text, format = (runs, "csv") if isinstance(runs, str) else (json.dumps(runs), "json")
    return Push(text.encode(), "testbed", format, PushOptions(**options), once)


def push(db, runs, **options):
    return add_runs(db, "d", as_push(runs, **options))


def declare(db, **declaration):
    corrections.declare(db, "d", Declaration(**declaration))


def table(db):
    return datasets.load(db, datasets.snapshot(db, "d"))


def values(db):
    return table(db).frame.to_dict(as_series=False)


def piece_sizes(db):
    with db.reading() as connection:
        return connection.scalars(sa.select(dataset_pieces.c.size)).all()


def test_later_pushes_reorder_add_fill_and_widen_columns(db):
    push(db, "n,blank,day\n1,,2024-01-31\n")
    receipt = push(db, [{"new": True, "day": "2024-02-01 10:00", "blank": "late", "n": 2.5}])
    assert (receipt.batch, receipt.rows, receipt.columns_added) == (2, 2, ["new"])
    assert values(db) == {
        "n": [1.0, 2.5],
        "blank": [None, "late"],
        "day": [datetime(2024, 1, 31), datetime(2024, 2, 1, 10)],
        "new": [None, True],
    }


def test_a_later_push_is_read_with_the_stored_types_and_spellings(db):
    push(db, "doors;jamming;x;day\n5more;Weak;1,5;31/01/2024\n")
    push(db, "doors;jamming;x;day\n2;WEAK;1,234;01/02/2024\n")
    push(db, "doors,jamming\n1.50,weak\n")
    assert values(db) == {
        "doors": ["5more", "2", "1.50"],
        "jamming": ["Weak"] * 3,
        "x": [1.5, 1.234, None],
        "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    }


@pytest.mark.parametrize(
    ("first", "later"),
    [(1, "fast"), (7, "007"), (1, True), (True, 2), ("2024-01-31", 5), ("1.5 km", "20 m")],
)
def test_a_clash_names_its_column(db, first, later):
    push(db, [{"x": first}])
    with pytest.raises(InvalidInput, match="olumn 'x'"):
        push(db, [{"x": later}])
    assert table(db).frame.height == 1


def test_a_dataset_can_forbid_new_columns(db):
    declare(db, types={"y": "number", "speed": "number"}, allow_new_columns=False)
    assert push(db, [{"speed": 1}]).columns_added == ["speed"]
    with pytest.raises(InvalidInput, match=r"no new columns.*'sped'; did you mean 'speed'"):
        push(db, [{"sped": 1}])
    assert values(db) == {"speed": [1], "y": [None]}


def test_a_declaration_corrects_stored_runs_and_spares_earlier_snapshots(db):
    push(db, "doors,x_1,x_2\n2,1,a\n3,2,a\n")
    before = datasets.snapshot(db, "d")
    declare(db, types={"doors": "category"}, roles={"x_2": "ignore", "x_*": "factor"})
    declare(db, units={"x_1": "km"})
    push(db, [{"doors": "5more"}])
    compact(db, "d")
    now = table(db)
    assert now.frame["doors"].to_list() == ["2", "3", "5more"]
    assert (now.roles, now.units) == ({"x_1": "factor", "x_2": "ignore"}, {"x_1": "km"})
    then = datasets.load(db, before)
    assert (then.frame["doors"].to_list(), then.roles) == ([2, 3], {})

    with pytest.raises(InvalidInput, match=r"'doors'.*'5more'"):
        declare(db, types={"doors": "number"})
    corrections.change_run(db, "d", 2, "withdraw", "analyst")
    declare(db, types={"doors": "number"})
    assert values(db)["doors"] == [2, 3]
    with pytest.raises(Conflict, match="'5more'"):
        corrections.change_run(db, "d", 2, "restore", "analyst")


def test_a_key_makes_a_repeat_harmless_and_a_change_deliberate(db):
    declare(db, key="id")
    push(db, "id,x,w\na,1,weak\nb,2,weak\n")
    before = datasets.snapshot(db, "d")
    again = push(db, [{"id": "b", "x": 2.0, "w": "Weak"}, {"id": "c"}, {"id": "c"}])
    assert (again.rows_added, again.rows_unchanged) == (1, 2)
    assert not datasets.is_stale(db, before)
    with pytest.raises(Conflict, match=r"'id' = 'a' is stored with 'x' = 1.0, not 9"):
        push(db, "id,x,w\nnew,0,weak\na,9,weak\n")
    for runs in ([{"x": 1}], [{"id": None, "x": 1}]):
        with pytest.raises(InvalidInput, match="'id'"):
            push(db, runs)

    replaced = push(db, "id,x,w\na,9,weak\nb,2,weak\n", replace=True)
    assert (replaced.rows_added, replaced.rows_replaced, replaced.rows) == (1, 1, 3)
    assert (values(db)["id"], table(db).positions.to_list()) == (["b", "c", "a"], [1, 2, 3])
    assert datasets.is_stale(db, before)
    assert datasets.load(db, before).frame["x"].to_list() == [1, 2]
    with pytest.raises(Conflict, match="Two runs"):
        corrections.change_run(db, "d", 0, "restore", "analyst")


def test_a_key_must_be_unique_in_the_stored_runs(db):
    push(db, [{"id": 1}, {"id": 1}])
    with pytest.raises(Conflict, match="Two runs"):
        declare(db, key="id")
    assert datasets.snapshot(db, "d").key == []


def test_only_withdrawing_a_run_that_was_read_makes_a_snapshot_stale(db):
    push(db, [{"x": 1}])
    before = datasets.snapshot(db, "d")
    push(db, [{"x": 2}])
    assert datasets.snapshot(db, "d").extends(before)
    for batch, change, stale in [
        (2, "withdraw", False),
        (1, "withdraw", True),
        (1, "restore", False),
    ]:
        corrections.change_batch(db, "d", batch, change, "analyst")
        assert datasets.is_stale(db, before) is stale
    assert table(db).rows_left_out[0].count == 1


def test_a_group_shares_a_commit_and_each_push_gets_its_own_answer(db):
    declare(db, key="id")
    push(db, [{"id": 0, "x": 0.5}])
    group = [
        as_push([{"id": 1, "x": 1}], once="a"),
        as_push([{"id": 1, "x": 1}], once="a"),
        as_push([{"id": 2, "x": 2}], once="a"),
        as_push([{"id": 0, "x": 0.5}]),
        as_push([{"id": 1, "x": 3}]),
        as_push([{"id": 3, "x": "fast"}]),
        as_push("x,id\n4.5,4\n"),
    ]
    first, repeat, conflict, *not_plain, last = RowLog(db, "d").append(group)
    assert first == repeat == add_runs(db, "d", group[0])
    assert isinstance(conflict, Conflict)
    assert not_plain == [None] * 3
    assert (last.batch, last.rows) == (3, 3)
    assert values(db) == {"id": [0, 1, 4], "x": [0.5, 1.0, 4.5]}
    assert len(piece_sizes(db)) == 2


def test_two_orchestrators_store_each_run_once(db, database_url):
    def send_all(seed):
        with closing(Database(database_url)) as own:
            log = RowLog(own, "d")
            for count, run in enumerate(np.random.default_rng(seed).permutation(30).tolist()):
                one = as_push([{"id": run, "x": run}])
                if log.append([one]) == [None]:
                    add_runs(own, "d", one)
                if count % 5 == 0:
                    compact(own, "d")

    declare(db, key="id")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send_all, range(3)))
    assert sorted(table(db).frame.rows()) == [(run, run) for run in range(30)]


def test_compaction_leaves_few_pieces_and_changes_no_snapshot(db, database_url):
    push(db, [{"n": 0, "day": "2024-01-01", "late": None}])
    log, seen = RowLog(db, "d"), []
    for n in range(1, 120):
        if n == 70:
            push(db, [{"n": n, "late": "word"}])
        else:
            log.append([as_push([{"n": n, "day": "2024-01-02"}])])
        if n % 10 == 5:
            seen.append((state := datasets.snapshot(db, "d"), datasets.load(db, state).frame))
        if n % 10 == 9:
            compact(db, "d")
    assert len(piece_sizes(db)) <= 4
    assert values(db)["n"] == list(range(120))
    with closing(Database(database_url)) as fresh:
        for state, frame in reversed(seen):
            assert datasets.load(fresh, state).frame.equals(frame)


def test_a_large_push_is_cut_into_chunks(db, monkeypatch):
    monkeypatch.setattr(pieces, "LARGEST_CHUNK", 10_000)
    frame = pl.DataFrame({"x": np.random.default_rng(0).random(5000)})
    push(db, frame.write_csv())
    assert max(piece_sizes(db)) <= 10_000
    assert table(db).frame.equals(frame)


def test_a_loaded_dataset_is_shared_until_it_goes_unused(db):
    push(db, "x,y\n1,2\n")
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: table(db), range(4))
    assert all(other.frame.rows() == [(1, 2)] for other in others)
    kept = table(db)
    datasets.release_unused(db, 60)
    assert table(db) is kept
    datasets.release_unused(db, 0)
    assert table(db) is not kept
    assert table(db).frame.equals(first.frame)
