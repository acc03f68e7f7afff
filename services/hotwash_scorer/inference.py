"""The Open Inference Protocol's REST routes, with its binary tensor extension."""

from importlib.metadata import version as release
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Header, Path, Request, Response

from hotwash.errors import HotwashError, InvalidInput, listed
from hotwash.schemas.base import validated
from hotwash.schemas.inference import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
    TensorMetadata,
)
from hotwash.serving.http import Problem, error_response
from hotwash_scorer.bodies import parse, read_body
from hotwash_scorer.dependencies import SCORERS, documented_body
from hotwash_scorer.routes import ready
from hotwash_scorer.scoring import score_in_turns
from hotwash_scorer.served import Served
from hotwash_scorer.tensors import datatype_of, output_values, pack, tensor_rows

_JSON_LENGTH = "Inference-Header-Content-Length"


class InferenceProblem(Problem):
    error: str | None = None
    """The same message, where this protocol's clients look for it."""


router = APIRouter(
    prefix="/v2",
    tags=["Open Inference Protocol"],
    dependencies=SCORERS,
    responses={status: {"model": InferenceProblem} for status in ("4XX", "503")},
)


def error_answer(path: str, error: HotwashError) -> Response:
    """The response for `error`, in this protocol's form if `path` is one of its routes."""
    response = error_response(error)
    if path.startswith(router.prefix):
        problem = orjson.loads(response.body)
        response.body = orjson.dumps({**problem, "error": problem["detail"]})
        response.headers["Content-Length"] = str(len(response.body))
    return response


@router.get("")
async def server_metadata() -> ServerMetadata:
    extensions = ["binary_tensor_data"]
    return ServerMetadata(name="hotwash", version=release("hotwash"), extensions=extensions)


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def server_ready(request: Request) -> dict[str, bool]:
    await ready(request)
    return {"ready": True}


async def _live(name: str, request: Request) -> Served:
    return await request.state.catalog.find(name)


async def _pinned(
    name: str, version: Annotated[int, Path(ge=1, lt=2**31)], request: Request
) -> Served:
    return await request.state.catalog.find(name, version)


def _add_model_routes(path: str, finder: Any) -> None:
    """The protocol has each of these routes with a version in its path, and without."""
    found = Depends(finder)

    @router.get(path)
    async def model_metadata(request: Request, served: Served = found) -> ModelMetadata:
        stored = request.state.catalog.listing.models.get(served.name)
        inputs: dict[str, Datatype] = {
            feature.name: "FP64" if feature.type == "number" else "BYTES"
            for feature in served.model.features
        }
        return ModelMetadata(
            name=served.name,
            versions=[str(number) for number in sorted(stored.digests if stored else [])],
            platform=f"hotwash_{served.model.kind}",
            inputs=_described(inputs),
            outputs=_described(_outputs(served)),
        )

    @router.get(f"{path}/ready")
    async def model_ready(served: Served = found) -> ModelReady:
        return ModelReady(name=served.name, ready=True)

    @router.post(
        f"{path}/infer",
        response_model=InferenceResponse,
        responses={200: {"content": {"application/octet-stream": {}}}},
        openapi_extra=documented_body(InferenceRequest),
    )
    async def infer(
        request: Request,
        json_length: Annotated[int | None, Header(alias=_JSON_LENGTH, ge=0)] = None,
        served: Served = found,
    ) -> Response:
        """Score rows, sent as one input for each field. The output `error` marks a bad row."""
        return await _infer(served, request, json_length)


_add_model_routes("/models/{name}", _live)
_add_model_routes("/models/{name}/versions/{version}", _pinned)


async def _infer(served: Served, request: Request, json_length: int | None) -> Response:
    body = await read_body(request)
    split = json_length or len(body)
    message = validated(InferenceRequest, parse(body[:split]))
    datatypes = _outputs(served)
    as_bytes = _requested(message, datatypes)

    binary_part = memoryview(body)[split:]
    pieces = tensor_rows(message.inputs, binary_part, set(served.fields), served.turn_rows)
    data: dict[str, list[bytes]] = {name: [] for name in as_bytes}
    count = 0
    async for results in score_in_turns(served, pieces, request.state.thread):
        count += len(results)
        for name, binary in as_bytes.items():
            values = output_values(name, datatypes[name], results)
            data[name].append(pack(datatypes[name], values) if binary else orjson.dumps(values))

    outputs = []
    tail = b""
    for name, binary in as_bytes.items():
        output: dict[str, Any] = {"name": name, "datatype": datatypes[name], "shape": [count]}
        if binary:
            output["parameters"] = {"binary_data_size": sum(map(len, data[name]))}
            tail += b"".join(data[name])
        else:
            output["data"] = orjson.Fragment(b"[%b]" % b",".join(x[1:-1] for x in data[name]))
        outputs.append(output)
    reply = {"model_name": served.name, "model_version": str(served.version), "outputs": outputs}
    head = orjson.dumps(reply if message.id is None else {"id": message.id, **reply})
    if not tail:
        return Response(head, media_type="application/json")
    headers = {_JSON_LENGTH: str(len(head))}
    return Response(head + tail, headers=headers, media_type="application/octet-stream")


def _outputs(served: Served) -> dict[str, Datatype]:
    datatypes = {name: datatype_of(array.dtype) for name, array in served.sample.items()}
    if served.ranks:
        datatypes["rank"] = "INT64"
    return {**datatypes, "warnings": "BYTES", "error": "BYTES"}


def _described(datatypes: dict[str, Datatype]) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=name, datatype=kind, shape=[-1]) for name, kind in datatypes.items()
    ]


def _requested(message: InferenceRequest, known: dict[str, Datatype]) -> dict[str, bool]:
    """The outputs to send, and whether each goes as bytes."""
    usual = bool(message.parameters and message.parameters.binary_data_output)
    requested = {}
    for output in message.outputs or []:
        if output.name not in known:
            raise InvalidInput(f"There is no output {output.name!r}; there are {listed(known)}.")
        own = output.parameters.binary_data if output.parameters else None
        requested[output.name] = usual if own is None else own
    return requested or dict.fromkeys(known, usual)
