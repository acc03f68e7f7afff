import csv
import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hotwash.errors import InvalidInput
from tests.tables.saved import read, workbook

WORLD = [["min-pxcor", "max-pxcor", "min-pycor", "max-pycor"], [-25, 25, -25, 25]]
DETAILS = [["C:\\models\\fire, v2.nlogo"], ["wind sweep"], ["03/09/2026 08:15:02:417 -0500"]]
PREAMBLES = {
    "NetLogo 5": [["BehaviorSpace results (NetLogo 5.3.1)"], *DETAILS, *WORLD],
    "NetLogo 7": [["BehaviorSpace results (NetLogo 7.0.4)", "Table version 2.0"], *DETAILS, *WORLD],
    "no name": [["BehaviorSpace results (NetLogo 3D 6.2.0)"], DETAILS[0], [""], DETAILS[2], *WORLD],
}
PREAMBLE = PREAMBLES["NetLogo 7"]


def experiment(seed, runs, settings, reporters):
    random = np.random.default_rng(seed)
    variables = {
        "density": random.integers(1, 99, runs),
        "wind-speed": random.integers(1, 9999, runs) / 1000 + 0.0005,
        "big-jumps?": random.random(runs) < 0.5,
        "fuel": random.choice(["grass", "pine, dry"], runs),
    }
    metrics = {
        'count patches with [kind = "burnt"]': random.integers(0, 500, runs),
        "mean [heat] of fires": random.normal(size=runs),
    }
    return pl.DataFrame(
        {
            "[run number]": random.permutation(runs) + 1,
            **{str(name): variables[name] for name in random.permutation([*variables])[:settings]},
            "[step]": random.integers(1, 300, runs),
            **{str(name): metrics[name] for name in random.permutation([*metrics])[:reporters]},
        }
    )


def written(rows, quoting=csv.QUOTE_ALL, **dialect):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, **dialect).writerows(rows)
    return text.getvalue()


def padded(rows):
    width = max(map(len, rows))
    return [[*row, *[""] * (width - len(row))] for row in rows]


def quoted_whole(rows):
    """A spreadsheet takes each line for one cell, less the quotes around its first value."""
    lines = [line[1:].replace('"', "", 1) for line in written(rows).splitlines()]
    return written([[line] for line in lines], csv.QUOTE_MINIMAL)


SAVED = {
    "as exported": written,
    "saved again": lambda rows: written(padded(rows), csv.QUOTE_MINIMAL),
    "with semicolons": lambda rows: written(padded(rows), csv.QUOTE_MINIMAL, delimiter=";"),
    "quoted whole": quoted_whole,
    "as a workbook": lambda rows: workbook(results=((0, 0), rows)),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("preamble", PREAMBLES)
def test_a_table_is_read_whatever_its_size(preamble, saved):
    sizes = [(1, 0, 0), (2, 1, 0), (1, 1, 1), (3, 1, 1), (40, 1, 1), (40, 0, 2), (400, 4, 2)]
    for seed, size in enumerate(sizes):
        frame = experiment(seed, *size)
        content = SAVED[saved]([*PREAMBLES[preamble], frame.columns, *frame.rows()])
        assert_frame_equal(read(content).frame, frame)
        assert_frame_equal(read(content, header_line=7).frame, frame)


def test_the_header_is_found_in_any_letter_case():
    table = read(written([*PREAMBLE, ["[Run Number]", "[Step]"], [1, 5]]))
    assert (table.frame.columns, table.notes) == (["[Run Number]", "[Step]"], [])


def test_strings_lose_their_second_quotes():
    rows = [["[run number]", "fuel", "[step]"], [1, '"grass"', 5], [2, '"pine"', 9]]
    assert read(written(PREAMBLE + rows)).frame["fuel"].to_list() == ["grass", "pine"]


def test_a_variable_may_also_be_reported():
    rows = [["[run number]", "wind", "[step]", "wind"], [1, 3, 5, 4]]
    assert read(written(PREAMBLE + rows)).frame.row(0, named=True) == {
        "[run number]": 1,
        "wind": 3,
        "[step]": 5,
        "wind_2": 4,
    }


@pytest.mark.parametrize("reporters", [1, 2])
def test_joined_tables_are_read_as_one(reporters):
    frame = experiment(0, 9, 1, reporters)
    text = written([*PREAMBLE, frame.columns, *frame.rows()])
    assert_frame_equal(read(text + text.replace("08:15", "09:40")).frame, pl.concat([frame, frame]))


def test_a_stats_output_is_read_and_named():
    rows = [["density", "[step]", "(mean) burnt", "(std) burnt"], [50, 0, 1.5, "N/A"]]
    table = read(written(PREAMBLE + rows))
    assert table.frame.rows() == [(50, 0, 1.5, None)]
    assert "Stats output" in table.notes[0]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("options", [{}, {"header_line": 7}, {"pad_rows": True}])
def test_a_spreadsheet_output_is_refused_whatever_the_options(saved, options):
    rows = [
        ["[run number]", 1, 1, 2, 2],
        ["density", 40, "", 60, ""],
        ["[steps]", 9, 9, 7, 7],
        [""],
        ["[all run data]", "[step]", "burnt", "[step]", "burnt"],
        ["", 0, 12, 0, 15],
    ]
    with pytest.raises(InvalidInput, match="runs lie in columns; choose Table output"):
        read(SAVED[saved](PREAMBLES["NetLogo 5"] + rows), **options)


def test_a_lists_output_is_refused():
    rows = "[reporter],[run number],density,[step],[0],[1]\nheats,1,40,0,2.5,3.5\n"
    with pytest.raises(InvalidInput, match=r"Lists output.*choose Table output"):
        read(written(PREAMBLE) + rows)
