import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.schemas.scoring import MOST_REQUEST_BYTES, MOST_TRACKS
from hotwash_scorer import bodies
from tests.scorer.rig import TRACK, post

SCORE = "/v1/models/air/score"
MISLEADING = st.sampled_from(["},{", "}, {", '"},{"', "]}", "a"])
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | st.floats(allow_nan=False, allow_infinity=False) | MISLEADING,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(MISLEADING, inner, max_size=2),
    max_leaves=5,
)
ROWS = st.lists(st.dictionaries(MISLEADING, VALUES, max_size=2), min_size=1, max_size=12)


@given(ROWS, st.none() | ROWS, st.sampled_from([None, 1]))
def test_a_body_read_in_pieces_has_the_rows_of_one_read_whole(rows, after, indent):
    body = json.dumps({"rows": rows} | ({"more": after} if after else {}), indent=indent).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "_PIECE_BYTES", 5)
        assert [row for piece in bodies.row_pieces(body) for row in piece] == rows


def test_a_long_body_is_read_in_small_pieces():
    pieces = list(bodies.row_pieces(json.dumps({"rows": [TRACK] * MOST_TRACKS}).encode()))
    assert sum(map(len, pieces)) == MOST_TRACKS
    assert max(map(len, pieces)) < 1000


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b"null", b'"rows"', b"{}", b'{"rows": []}', b'{"rows": {"speed": 1}}',
     b'{"rows": [{"speed": 1}', b'{"rows": [' + b"9" * 5000 + b"]}"],
    ids=lambda body: str(body[:24]),
)  # fmt: skip
def test_a_body_that_holds_no_rows_is_refused_in_a_sentence(scorer, body):
    response = scorer.post(SCORE, content=body)
    assert response.status_code == 422
    assert response.json()["detail"].endswith(".")


@pytest.mark.parametrize("depth", [300, 1020, 100_000])
@pytest.mark.parametrize("field", ["id", "speed"])
def test_deep_nesting_is_harmless(scorer, field, depth):
    row = json.dumps(TRACK | {field: "nest"}).replace('"nest"', "[" * depth + "]" * depth)
    response = scorer.post(SCORE, content=f'{{"rows": [{row}]}}')
    assert response.status_code == (200 if field == "id" and depth < 1024 else 422)


def test_too_many_rows_are_refused(scorer):
    response = post(scorer, [TRACK] * (MOST_TRACKS + 1))
    assert response.status_code == 413
    assert "10,000 rows" in response.json()["detail"]


def test_a_body_that_would_swell_in_memory_is_refused(scorer):
    response = scorer.post(SCORE, content=b'{"rows": [{"x": [' + b"[]," * 10**6 + b"1]}]}")
    assert response.status_code == 413


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused_whether_or_not_it_declares_its_length(scorer, chunked):
    body = b" " * (MOST_REQUEST_BYTES + 1)
    response = scorer.post(SCORE, content=iter([body]) if chunked else body)
    assert response.status_code == 413
    assert "32 MB" in response.json()["detail"]
