import itertools

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from hotwash.errors import InvalidInput
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.factors import read_factors

MIXED = pl.DataFrame(
    [
        {"name": "tide", "low": 0.0, "high": 2.5, "baseline": "0.75"},
        {"name": "crew", "low": 2.0, "high": 90.0, "baseline": "12"},
        {"name": "7", "levels": "5", "baseline": "5"},
        {"name": "8", "levels": "200", "baseline": None},
        {"name": "route", "levels": "inner|outer", "baseline": "outer"},
    ]
)
RESTING = {"tide": 0.75, "crew": 12, "7": 5, "8": 200, "route": "outer"}


def baselines(source, ignore=(), **options):
    factors = read_factors(source, ReadOptions(**options), ignore)
    return {factor.name: factor.resting() for factor in factors}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "factors.csv").write_text(text)
        return tmp_path / "factors.csv"

    return write


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda name: name.title().swapcase()])
def test_baselines_of_mixed_types_are_read_in_any_order(file, spell):
    for shift, columns in enumerate(list(itertools.permutations(MIXED.columns))[::11]):
        table = MIXED.select(columns).rename(spell).sample(fraction=1, shuffle=True, seed=shift)
        assert baselines(file(table.write_csv())) == baselines(table) == RESTING


def test_baselines_of_mixed_types_are_read_from_every_format(tmp_path):
    MIXED.write_parquet(tmp_path / "factors.parquet")
    rows = [row | {"baseline": RESTING[row["name"]]} for row in MIXED.to_dicts()]
    pd.DataFrame(rows).to_json(tmp_path / "factors.json", orient="records")
    with xlsxwriter.Workbook(tmp_path / "factors.xlsx") as book:
        sheet = book.add_worksheet()
        for line, cells in enumerate([MIXED.columns, *(row.values() for row in rows)]):
            sheet.write_row(line, 0, list(cells))
    for source in (*tmp_path.iterdir(), pd.DataFrame(rows)):
        assert baselines(source) == RESTING


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("x;0;1;;0,5", 0.5),
        ("x;0,5;2000;;1,234", 1.234),
        ("x;0,5;2000;;1.234", 1234),
        ("x;0.5;2000;;1.234", 1.234),
        ("x;1%;10%;;5%", 0.05),
        ("x;1 km;9 km;;2 km", 2),
        ("x;0;1;;1e-3", 0.001),
    ],
)
def test_a_ranges_baseline_is_read_as_its_ends_are(file, line, value):
    path = file(f"name;low;high;levels;baseline\n{line}\nside;;;red|blue;blue\n")
    assert baselines(path) == {"x": value, "side": "blue"}


def test_a_baseline_that_reads_in_two_ways_asks_for_the_decimal_mark(file):
    path = file("name;low;high;baseline\nx;0;2000;1,234\n")
    with pytest.raises(InvalidInput, match=r"Factor 'x'.*--decimal"):
        baselines(path)
    assert baselines(path, decimal=",") == {"x": 1.234}
    assert baselines(path, decimal=".") == {"x": 1234}


def test_na_is_a_blank_cell_unless_it_is_a_level(file):
    lines = ["x,0,4,NA,NA,NA", "side,NA,NA,red|blue,NA,NA", "region,NA,NA,EU|NA,NA,NA"]
    path = file("\n".join(["name,low,high,levels,scale,baseline", *lines]))
    assert baselines(path) == {"x": 2, "side": "red", "region": "NA"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"distribution": "lognormal"}, "column 'distribution' would be ignored.*--ignore"),
        ({"unit": "km", "Notes": None}, "columns 'unit' and 'Notes' would be ignored"),
        ({"scael": "log"}, "did you mean 'scale'"),
        ({"Min": 1}, "'low' and 'Min' both give a factor's low"),
    ],
)
def test_a_column_that_would_be_ignored_is_refused_unless_named(file, columns, message):
    table = MIXED.with_columns(**{name: pl.lit(value) for name, value in columns.items()})
    for source in (table, file(table.write_csv())):
        with pytest.raises(InvalidInput, match=message):
            baselines(source)
        assert baselines(source, ignore=list(columns)) == RESTING


def test_an_ignored_column_may_hold_anything_but_must_exist(file):
    path = file(MIXED.with_columns(source=pl.Series(["1", "2", "3", "inf", "ask"])).write_csv())
    assert baselines(path, ignore=["source"]) == RESTING
    with pytest.raises(InvalidInput, match="no column 'notes'"):
        baselines(path, ignore=["source", "notes"])


def test_a_spreadsheets_trailing_commas_are_no_columns(file):
    assert baselines(file("name,low,high,,\nx,0,4,,\ny,0,2,,\n")) == {"x": 2, "y": 1}


def test_what_the_reader_leaves_out_is_refused(file):
    with pytest.raises(InvalidInput, match="'levels' holds List values"):
        baselines(pl.DataFrame({"name": ["x"], "low": [0], "high": [1], "levels": [[1, 2]]}))
    with pytest.raises(InvalidInput, match="last factor would be ignored"):
        baselines(file("name,low,high\na,1,2\nb,2,4\ntotal,3,6\n"))
    assert baselines(file("name,low,high\ntotal,3,6\na,1,2\nb,2,4\n"))["total"] == 4.5
