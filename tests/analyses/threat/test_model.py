import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash import ThreatModel
from hotwash.analyses.model_file import from_bytes, to_bytes
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.shapley import Shapley
from hotwash.demo import tracks
from hotwash.errors import DamagedModel
from hotwash.tables.matrix import to_matrix


@pytest.fixture(scope="module", params=["auto", "none"])
def model(request):
    return ThreatModel(profile=request.param).fit(tracks.generate(), "threat").model_


@pytest.fixture(scope="module")
def matrix(model):
    matrix = to_matrix(tracks.generate(1, 1100), model.features)
    return np.where(np.random.default_rng(0).random(matrix.shape) < 0.1, np.nan, matrix)


def answers(model, matrix):
    return np.column_stack(list(model.outputs(matrix).values()))


def test_the_kernel_equals_plain_numpy(model, matrix):
    plain = model.link.scores(model.blend(model.coding(matrix)))
    assert model.blend.process
    assert model.scores(matrix) == pytest.approx(plain)


@given(st.integers(0, 1099), st.integers(1, 1100))
def test_other_rows_never_change_an_answer(model, matrix, start, count):
    rows = slice(start, start + count)
    assert np.array_equal(answers(model, matrix[rows].copy()), answers(model, matrix)[rows])
    assert np.array_equal(
        answers(model, matrix[start : start + 1])[0], answers(model, matrix)[start]
    )


@given(st.permutations(range(6)))
def test_each_further_blank_widens_the_interval(model, order):
    row = to_matrix(tracks.generate(2, 1), model.features)
    halves = [model.spread.half_widths(row, 0.9)[0]]
    for column in order:
        row[0, column] = np.nan
        halves.append(model.spread.half_widths(row, 0.9)[0])
    assert (np.diff(halves) > 0).all()


@given(st.lists(st.floats(), min_size=6, max_size=6))
def test_any_numbers_get_an_ordered_answer_between_zero_and_one(model, row):
    ((score, low, high),) = answers(model, np.array([row]))
    assert 0 <= low <= score <= high <= 1


def test_contributions_add_up_to_the_score(model, matrix):
    base, contributions = model.explain(matrix[:50])
    assert base + contributions.sum(axis=1) == pytest.approx(model.scores(matrix[:50]), abs=1e-12)
    assert np.array_equal(model.explain(matrix[7:8])[1][0], contributions[7])


def test_scores_along_a_path_equal_those_of_its_rows_alone(model, matrix):
    paths = matrix[: 7 * 150].copy()
    paths[:, 2:] = paths[::3, 2:].repeat(3, axis=0)
    assert model.path_scores(paths) == pytest.approx(model.scores(paths), abs=1e-10)


def test_contributions_are_exact_shapley_values_for_pairwise_effects():
    explain = Shapley(lambda x: 2 * x[:, 0] + x[:, 1] * x[:, 2], np.zeros((1, 4)), [*"dcba"])
    assert explain(np.array([[1.0, 3.0, 4.0, 5.0]])).tolist() == [[2, 6, 6, 0]]


def test_a_saved_model_gives_the_same_answers_and_bytes(model, matrix):
    restored = from_bytes(to_bytes(model))
    assert np.array_equal(answers(restored, matrix), answers(model, matrix))
    assert to_bytes(restored) == to_bytes(model)


def test_every_array_that_is_cut_short_or_points_elsewhere_is_refused(model):
    state = model.state()
    arrays = state.arrays
    optional = ("background", "blend.trees.roots")
    faults = [{name: a[:-1]} for name, a in arrays.items() if len(a) and name not in optional]
    faults += [{name: arrays[name] + 50} for name in ("coding.codes", "spread.paired")]
    for fault in faults:
        with pytest.raises(DamagedModel):
            Threat.restore(state._replace(arrays=arrays | fault))


def test_a_fresh_process_serves_from_the_cache_without_training_libraries(model, matrix, tmp_path):
    (tmp_path / "threat.hw").write_bytes(to_bytes(model))
    code = (
        "import sys; from hotwash.analyses.model_file import from_bytes;"
        f"model = from_bytes(open({str(tmp_path / 'threat.hw')!r}, 'rb').read());"
        "model.outputs(model.background); coded = model.coding(model.background);"
        "model.blend(coded); model.blend.trees(coded); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    assert not {"xgboost", "sklearn", "polars", "torch"} & set(loaded.stdout.split())
