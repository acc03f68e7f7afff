from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hotwash.errors import InvalidInput
from tests.tables.saved import read

WORDS = ["hold", "fall back", "it's 5%", "a,b", "{x}", "?", "c:\\d"]
HEAD = "@relation r\n@attribute x numeric\n@attribute k {a,b}\n@data\n"


def quoted(word):
    return word if word.isalnum() else "'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'"


def arff(frame, is_sparse):
    kinds = {pl.Float64: "REAL", pl.Int64: "integer", pl.String: "{%s}"}
    lines = ["% Made by a test's writer", "", "@RELATION 'a study'"]
    for name, dtype in frame.schema.items():
        kind = kinds[dtype.base_type()].replace("%s", ", ".join(map(quoted, WORDS)))
        lines.append(f"@Attribute\t{quoted(name)} {kind} % a remark")
    lines += ["", "@DATA", "% the runs"]
    for row in frame.rows():
        cells = ["?" if v is None else quoted(v) if isinstance(v, str) else f"{v}" for v in row]
        given = [f"{at} {cell}" for at, cell in enumerate(cells) if row[at] not in (0, WORDS[0])]
        lines.append("{" + ", ".join(given) + "}" if is_sparse else ",".join(cells))
    return "\n".join(lines)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_what_is_written_is_read_back(seed, is_sparse):
    random = np.random.default_rng(seed)
    rows = 2500 if seed == 0 else 30
    columns = {
        "top speed": random.choice([0, 1.234, -2.5e-9], rows),
        "boats": random.integers(0, 3, rows),
        "plan's name": random.choice(WORDS, rows),
    }
    frame = pl.DataFrame(
        pl.Series(name, columns[name]).scatter(random.choice(rows, 3), None)
        for name in map(str, random.permutation([*columns]))
    )
    table = read(arff(frame, is_sparse).replace("\n", ["\n", "\r\n", "\r"][seed % 3]))
    assert_frame_equal(table.frame, frame, check_exact=True)
    assert table.origin["format"] == "arff"


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("{1,2}", "2", "2"),
        ("{TRUE,FALSE}", "TRUE", True),
        ("numeric", "007", 7),
        ("numeric", "TRUE", True),
        ("string", '"two\\nlines"', "two\nlines"),
        ("string", "12", "12"),
        ("date", "2024-01-31T10:00:00", datetime(2024, 1, 31, 10)),
        ('date "MM/dd/yyyy"', "01/02/2024", date(2024, 1, 2)),
        ("date \"yyyyMMdd'T'HH:mm\"", "20240131T10:30", datetime(2024, 1, 31, 10, 30)),
    ],
)
def test_a_value_takes_its_declared_type(kind, cell, expected):
    value = read(f"@relation r\n@attribute x {kind}\n@data\n{cell}\n").frame.item()
    assert (value, type(value)) == (expected, type(expected))


def test_options_apply():
    frame = read(HEAD + "-999,a\n2.5,lost\n", missing=["-999", "lost"]).frame
    assert frame.rows() == [(None, "a"), (2.5, None)]
    text = "@relation r\n@attribute x {1,2}\n@data\n2\n"
    assert read(text, types={"x": "number"}).frame.item() == 2


def test_weights_are_left_out_and_reported():
    table = read(HEAD + "1,b,{5}\n{0 2},{0.5}\n{}\n")
    assert table.frame.rows() == [(1, "b"), (2, "a"), (0, "a")]
    assert "weights" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,a\n\n2\n", "line 7: the row has 1 value for 2 attributes"),
        (HEAD + "1,c\n", "line 5, column 'k': 'c' is not among"),
        (HEAD + "1.5,a\n% c\noops,b\n", "line 7, column 'x': 'oops' is not a number"),
        (HEAD + "1,'a\n", "line 5: a quote opens"),
        (HEAD + "{2 a}\n", "line 5: .* from 0 to 1"),
        (HEAD + "{0 1, 1}\n", "line 5: write a sparse row"),
        (HEAD.replace("numeric", "relational"), "line 2: 'x' has the type 'relational'"),
        (HEAD.replace("@data", ""), "no @data"),
    ],
)
def test_a_broken_file_names_its_line(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_damaged_file_is_read_or_refused():
    random = np.random.default_rng(0)
    whole = HEAD.replace("@data", "@attribute d date yyyy-MM-dd\n@data") + "1,a,?\n{2 2024-01-31}\n"
    refused = 0
    for at in random.integers(12, len(whole), 300):
        damage = random.choice([*"{}'\",% ?\n\\9y", ""])
        try:
            read(whole[:at] + damage + whole[at + 1 :])
        except InvalidInput:
            refused += 1
    assert 0 < refused < 300
