"""The library and the scorer make the same input of the same cell, or both refuse it."""

import math
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotwash.api.estimator import as_table
from hotwash.api.predictions import model_matrix, reading_for
from hotwash.errors import InvalidInput
from hotwash.schemas.features import MISSING, UNSEEN, Feature
from hotwash_scorer.rows import RowReader

FEATURES = {
    "speed": Feature(name="x", type="number", min=100, max=900),
    "flag": Feature(name="x", type="number", min=0, max=1),
    "imported": Feature(name="x", type="number"),
    "kind": Feature(name="x", type="category", words=["Cruise Missile", "café", "None", "small"]),
    "region": Feature(name="x", type="category", words=["EU", "NA"]),
    "level": Feature(name="x", type="category", words=["1", "2", "2.5"]),
    "yes or no": Feature(name="x", type="category", words=["false", "true"]),
}
OTHER = Feature(name="other", type="number")
BLANK, REFUSED = "blank", "refused"

WORDS = [word for feature in FEATURES.values() for word in feature.words]
SLIPS = ["", "CruiseMissile", "cafe\u0301", "small.", "ｓｍａｌｌ", "balloon", "inf", "1_0", "1e39"]
padding = st.text(" \t\xa0\ufeff\u3000", max_size=2)
cells = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 1000),
    st.floats(),
    st.floats().map(str),
    st.builds(
        lambda before, word, case, after: before + case(word) + after,
        padding,
        st.sampled_from([*WORDS, *SLIPS]) | st.sampled_from(sorted(MISSING)),
        st.sampled_from([str, str.upper, str.title]),
        padding,
    ),
)


def by_the_scorer(feature, cell, takes_unseen_words=True):
    reader = RowReader([feature, OTHER], takes_unseen_words)
    # The second reading may come from the spellings that the first remembered.
    batch = reader.read([{"x": cell, "other": 0.5}] * 2)
    first, second = (REFUSED, REFUSED) if batch.errors else map(named, batch.matrix[:, 0])
    assert first == second
    return first


def by_the_library(feature, cell, takes_unseen_words=True, read=True):
    model = SimpleNamespace(features=[feature, OTHER], takes_unseen_words=takes_unseen_words)
    rows = [{"x": cell, "other": 0.5}]
    try:
        frame = as_table(rows, options=reading_for(model)).frame if read else pl.DataFrame(rows)
        return named(model_matrix(model, frame)[0, 0])
    except InvalidInput:
        return REFUSED


def named(number):
    return BLANK if math.isnan(number) else number


@pytest.mark.parametrize("name", FEATURES)
@given(cell=cells, takes_unseen_words=st.booleans())
@settings(max_examples=max(150, settings.default.max_examples))
def test_the_same_cell_gives_the_same_input(name, cell, takes_unseen_words):
    case = FEATURES[name], cell, takes_unseen_words
    assert by_the_library(*case, read=False) == by_the_scorer(*case)
    assert by_the_library(*case, read=True) == by_the_scorer(*case)


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("kind", "N/A", BLANK),
        ("kind", "none", 2),
        ("kind", " CAFE\u0301 ", 1),
        ("kind", "balloon", UNSEEN),
        ("region", "NA", 1),
        ("level", 2.0, 1),
        ("speed", "N/A", BLANK),
        ("speed", " 450 ", 450),
        ("speed", True, REFUSED),
        ("speed", 1e300, REFUSED),
        ("flag", True, 1),
    ],
)
def test_a_cell_means_what_the_manual_says(name, cell, expected):
    assert by_the_scorer(FEATURES[name], cell) == expected
    assert by_the_library(FEATURES[name], cell) == expected
