import numpy as np
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

from hotwash.schemas.inference import InferenceResponse
from tests.scorer.rig import ADMIN, TRACK, results
from tests.servers import eventually


@pytest.fixture
def client(scorer):
    with triton.InferenceServerClient(scorer.base_url.netloc.decode()) as client:
        yield client


def inputs(tracks, binary):
    arrays = {
        ("speed", "INT32"): tracks["speed"].to_numpy().astype(np.int32),
        ("unused", "FP32"): np.zeros(len(tracks), np.float32),
        ("kind", "BYTES"): tracks["kind"].to_numpy(),
        ("range_km", "FP64"): tracks["range_km"].to_numpy().reshape(-1, 1),
    }
    tensors = [triton.InferInput(name, a.shape, kind) for (name, kind), a in arrays.items()]
    for tensor, array in zip(tensors, arrays.values(), strict=True):
        tensor.set_data_from_numpy(array, binary_data=binary)
    return tensors


def test_a_real_client_reads_health_and_metadata(client):
    assert client.is_server_live(ADMIN)
    assert client.is_model_ready("air", "1", ADMIN)
    eventually(lambda: client.is_server_ready(ADMIN))
    assert not client.is_model_ready("air", "2", ADMIN)
    assert client.get_server_metadata(ADMIN)["name"] == "hotwash"
    metadata = client.get_model_metadata("air", headers=dict(ADMIN))
    assert metadata["versions"] == ["1"]
    assert [x["datatype"] for x in metadata["inputs"]] == ["BYTES", "FP64", "FP64"]


@pytest.mark.parametrize("binary", [True, False])
def test_a_real_client_gets_the_same_scores_as_the_native_route(client, scorer, tracks, binary):
    tracks = tracks.sample(700, with_replacement=True, seed=0)
    tracks[0, "kind"], tracks[1, "range_km"] = "balloon", None
    names = ["score", "high", "rank", "error"]
    outputs = [triton.InferRequestedOutput(name, binary_data=binary) for name in names]
    answer = client.infer("air", inputs(tracks, binary), "", outputs, "R7", headers=dict(ADMIN))
    native = results(scorer, tracks.to_dicts())
    assert answer.get_response()["id"] == "R7"
    assert answer.get_response()["model_version"] == "1"
    for name in names[:3]:
        assert answer.as_numpy(name)[1:].tolist() == [result[name] for result in native[1:]]
    assert np.isnan(answer.as_numpy("score")[0])
    assert "balloon" in str(answer.as_numpy("error")[0])
    assert answer.as_numpy("low") is None


def test_a_real_client_gets_labels_and_reads_refusals(client, tracks):
    answer = client.infer("levels", inputs(tracks, True), "1", headers=dict(ADMIN))
    expected = [b"High" if speed > 500 else b"Low" for speed in tracks["speed"]]
    assert answer.as_numpy("label").tolist() == expected
    with pytest.raises(InferenceServerException, match="lacks 'range_km'"):
        client.infer("air", inputs(tracks, True)[:3], headers=dict(ADMIN))
    zipped = {"request_compression_algorithm": "gzip"}
    with pytest.raises(InferenceServerException, match="no compressed body"):
        client.infer("air", inputs(tracks, True), headers=dict(ADMIN), **zipped)
    with pytest.raises(InferenceServerException, match="Send a token"):
        client.infer("air", inputs(tracks, True))


def message(**speed):
    tensors = [
        {"name": name, "datatype": "BYTES" if name == "kind" else "FP64", "shape": [1], "data": [x]}
        for name, x in TRACK.items()
    ]
    tensors[1] |= speed
    return {"inputs": tensors}


def test_a_plain_json_request_gets_every_output(scorer):
    answer = InferenceResponse(**scorer.post("/v2/models/air/infer", json=message()).json())
    names = [tensor.name for tensor in answer.outputs]
    assert names == ["score", "low", "high", "rank", "warnings", "error"]
    assert answer.outputs[0].data == [results(scorer, [TRACK])[0]["score"]]


@pytest.mark.parametrize(
    "change",
    [{"shape": [2]}, {"shape": [1, 3]}, {"data": [1, 2]}, {"parameters": {"binary_data_size": 8}}],
)
def test_a_tensor_that_does_not_fit_is_refused_by_name(scorer, change):
    response = scorer.post("/v2/models/air/infer", json=message(**change))
    assert response.status_code == 422
    assert "'speed'" in response.json()["error"]
