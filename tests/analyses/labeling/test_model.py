import numpy as np
import polars as pl
import pytest

from hotwash import Labeler
from hotwash.analyses.labeling.analysis import _on_gpu, label_runs
from hotwash.analyses.labeling.model import LabelingModel
from hotwash.errors import DamagedModel
from hotwash.progress import silent
from hotwash.tables.matrix import to_matrix


@pytest.fixture(
    scope="module", params=[("default", "verdict"), ("default", "jamming"), ("paper", "verdict")]
)
def fitted(request, testbed_runs):
    method, target = request.param
    model = Labeler(testbed_runs[::2], method, target=target).model
    return model, to_matrix(testbed_runs, model.features)


def test_torch_gives_the_same_probabilities_as_numpy(fitted):
    model, matrix = fitted
    by_torch = np.concatenate(list(_on_gpu(model, matrix, "cpu", silent)))
    assert by_torch == pytest.approx(model.probabilities(matrix), abs=1e-3)


@pytest.mark.gpu
def test_a_gpu_gives_the_same_probabilities_as_the_cpu(fitted):
    on_gpu, on_cpu = (label_runs(*fitted, device, silent) for device in ("cuda", "cpu"))
    assert np.abs(on_gpu - on_cpu).mean() < 1e-3


def test_blocks_on_several_threads_keep_the_order_of_the_runs(fitted):
    model, matrix = fitted
    chances = label_runs(model, np.tile(matrix, (90, 1)), "cpu", silent)
    assert np.abs(chances - np.tile(model.probabilities(matrix), (90, 1))).max() < 1e-3


@pytest.mark.filterwarnings("error")
def test_blanks_new_words_and_huge_numbers_still_get_a_label(fitted):
    model, matrix = fitted
    odd = np.repeat([[np.nan], [-1.0], [1e300], [-np.inf]], matrix.shape[1], axis=1)
    assert np.isfinite(model.outputs(odd)["confidence"]).all()
    assert len(model.outputs(matrix[:0])["label"]) == 0


def test_a_large_offset_loses_no_precision():
    runs = pl.DataFrame({"time": 1.7e9 + np.arange(40) / 2, "late": np.arange(40) >= 20})
    assert (Labeler(runs, target="late").predict(runs) == runs["late"].to_numpy()).all()


@pytest.mark.parametrize(
    "name", ["1.roots", "1.depths", "1.column", "1.child", "1.vote", "example_codes"]
)
def test_an_index_that_leads_outside_the_model_is_refused(fitted, name):
    model = fitted[0]
    state = model.state()
    arrays = state.arrays
    LabelingModel.restore(state)
    with pytest.raises(DamagedModel):
        LabelingModel.restore(state._replace(arrays=arrays | {name: arrays[name] + 10**6}))
