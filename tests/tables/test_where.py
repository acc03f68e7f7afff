import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.errors import InvalidInput
from hotwash.tables.where import matches

FRAME = pl.DataFrame(
    {"x": [1, 2, None], "from": ["it's", "select", "b"], "距离": [5.0, -1.0, 2.0], "a b": [0, 1, 1]}
)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("x > 1", [False, True, False]),
        ("x IS NULL OR x IN (1, 7)", [True, False, True]),
        ("\"from\" = 'it''s'", [True, False, False]),
        ("\"from\"='select'", [False, True, False]),
        ('abs(距离) BETWEEN 1 AND 2.5 AND "a b" = 1', [False, True, True]),
        ("NOT(距离 < -0.5)", [True, False, True]),
        ("true", [True, True, True]),
    ],
)
def test_a_filter_selects_the_rows_that_sql_would(where, expected):
    assert matches(FRAME, where).to_list() == expected


@pytest.mark.parametrize(
    "template",
    [
        "x IN (SELECT x FROM read_csv('{}'))",
        "x IN (FROM read_csv('{}'))",
        "x IN (/* ' */ SELECT x FROM read_csv('{}') /* ' */)",
        "x IN (1) OR $$'$$ = '' OR x IN (SELECT x FROM read_csv('{}'))",
        "x IN (1e0SELECT x FROM read_csv('{}'))",
    ],
)
def test_a_filter_cannot_name_a_file(tmp_path, template):
    FRAME.write_csv(tmp_path / "other.csv")
    with pytest.raises(InvalidInput, match=r"can't hold a query|can't be read"):
        matches(FRAME, template.format(tmp_path / "other.csv"))


WORDS = [
    "x",
    "距离",
    "1",
    "'a'",
    "=",
    "<",
    "AND",
    "NOT",
    "IN",
    "(",
    ")",
    ",",
    "*",
    "-",
    "NULL",
    ".",
]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join) | st.text(min_size=1))
def test_any_filter_gives_a_mask_or_a_clear_error(where):
    try:
        mask = matches(FRAME, where)
    except InvalidInput:
        return
    assert (mask.dtype, len(mask), mask.null_count()) == (pl.Boolean, 3, 0)


def test_a_word_without_quotes_is_told_to_have_them():
    with pytest.raises(InvalidInput, match=r"'large'.* single quotes"):
        matches(FRAME, "x = large")
