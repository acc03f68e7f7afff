"""The model file: an uncompressed zip of one JSON header and raw little-endian arrays.

Nothing in it is code. The zip's checksums catch damage, and each model checks its own arrays.
"""

import codecs
import io
import json
import zipfile
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from hotwash.errors import DamagedModel, HotwashError, InvalidInput
from hotwash.learning.model import Model, State, require
from hotwash.schemas.base import Schema
from hotwash.schemas.features import Feature

FORMAT_VERSION = 1
"""Raise it for a change that earlier releases would misread. They then refuse the file."""
KINDS = {
    "labeling": "hotwash.analyses.labeling.model:LabelingModel",
    "rulebase": "hotwash.analyses.rulebase.model:RuleBase",
    "surrogate": "hotwash.analyses.screening.model:Surrogate",
    "threat": "hotwash.analyses.threat.model:Threat",
}
_HEADER = "model.json"


class _Layout(Schema):
    dtype: Literal["<f4", "<f8", "<i2", "<i4", "<i8", "<u2", "<u4", "<u8", "|i1", "|u1", "|b1"]
    shape: list[int]


class _Header(Schema):
    format: int
    kind: str
    features: list[Feature]
    targets: list[str]
    spec: dict[str, Any]
    arrays: dict[str, _Layout]


def to_bytes(model: Model) -> bytes:
    """The file for `model`."""
    features, targets, spec, arrays = model.state()
    arrays = {name: a.astype(a.dtype.newbyteorder("<"), copy=False) for name, a in arrays.items()}
    header = _Header(
        format=FORMAT_VERSION,
        kind=model.kind,
        features=features,
        targets=targets,
        spec=spec,
        arrays={name: _Layout(dtype=a.dtype.str, shape=a.shape) for name, a in arrays.items()},
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal models give equal bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), header.model_dump_json())
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(name), array.tobytes())
    return buffer.getvalue()


def from_bytes(data: bytes) -> Model:
    """The model in a file's `data`. Raises `DamagedModel` if it holds none."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
            fits = sum(member.compress_size for member in members) <= len(data)
            require(stored and fits, "it has been packed again")
            header = _read_header(archive.read(_HEADER))
            arrays = {
                name: np.frombuffer(archive.read(name), layout.dtype).reshape(layout.shape).copy()
                for name, layout in header.arrays.items()
            }
        model_class: type[Model] = resolve_name(KINDS[header.kind])
        return model_class.restore(State(header.features, header.targets, header.spec, arrays))
    except HotwashError:
        raise
    except Exception as error:
        # Damage can surface as almost any error from zipfile, json, pydantic or NumPy.
        raise DamagedModel("the file is damaged, or is of another kind") from error


def from_user_file(data: bytes) -> Model:
    """The model in `data`: a model file, or a rule base in the JSON form that analysts edit."""
    if data.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF32 + b" \t\r\n").startswith(b"{"):
        from hotwash.analyses.rulebase.predictor.forms import from_json

        return from_json(data)
    return from_bytes(data)


def _read_header(text: bytes) -> _Header:
    fields = json.loads(text)
    if fields["format"] > FORMAT_VERSION:
        raise InvalidInput(
            f"This model has format {fields['format']}, from a newer release of Hotwash; this "
            f"release reads up to format {FORMAT_VERSION}, so upgrade it."
        )
    return _Header.model_validate(fields)
