import numpy as np
import polars as pl
import pytest

from hotwash.errors import InvalidInput
from hotwash.tables.matrix import describe_features, to_matrix
from hotwash.tables.table import Table

SHORT = pl.DataFrame({"x": [1.5, None, 3.0], "n": [3, 2, 1], "word": ["b", "a", None]})
TALL = SHORT[np.arange(60_000) % 3]


def test_a_tall_table_gives_the_matrix_that_its_rows_give():
    short, tall = (to_matrix(f, describe_features(Table(f), f.columns)) for f in (SHORT, TALL))
    np.testing.assert_array_equal(tall, np.tile(short, (20_000, 1)))


def test_a_tall_table_names_its_first_faulty_column():
    features = describe_features(Table(SHORT), ["x", "n"])
    with pytest.raises(InvalidInput, match="'x' must hold numbers"):
        to_matrix(TALL.with_columns(x="word", n="word"), features)
