from typing import Annotated

from fastapi import APIRouter, Path, Response

from hotwash.analyses.model_file import from_user_file, to_bytes
from hotwash.schemas.base import Name
from hotwash.schemas.models import Promotion, StoredModel
from hotwash.store import models
from hotwash.store.catalog import read_file
from hotwash_orchestrator.dependencies import Analyst, Db, RawBody

router = APIRouter(prefix="/v1/models", tags=["models"])

Version = Annotated[int, Path(ge=1, lt=2**31)]
_FILE = "application/octet-stream"
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_FILE_BODY = {"required": True, "content": {_FILE: _BYTES}}


@router.get("")
def list_models(db: Db, _: Analyst) -> list[StoredModel]:
    return models.list_models(db)


@router.get("/{name}")
def get_model(name: str, db: Db, _: Analyst) -> StoredModel:
    return models.get(db, name)


@router.post("/{name}/promote")
def promote(name: str, promotion: Promotion, db: Db, _: Analyst) -> StoredModel:
    """Make a version the one that the scorer serves."""
    models.promote(db, name, promotion)
    return models.get(db, name)


@router.post("/{name}/rollback")
def roll_back(name: str, db: Db, _: Analyst) -> StoredModel:
    """Serve the version that was live before this one."""
    models.roll_back(db, name)
    return models.get(db, name)


@router.post("/{name}/versions", status_code=201, openapi_extra={"requestBody": _FILE_BODY})
def upload(name: Name, analyst: Analyst, file: RawBody, db: Db) -> StoredModel:
    """Store a model file, or a rule base's JSON, as the next version."""
    model = from_user_file(file)
    new = models.NewVersion(to_bytes(model), model.kind, [f.name for f in model.features])
    with db.writing() as connection:
        models.add_version(db, connection, name, new, created_by=analyst.name)
    return models.get(db, name)


@router.get("/{name}/versions/{version}", responses={200: {"content": {_FILE: {}}}})
def download(name: str, version: Version, db: Db, _: Analyst) -> Response:
    """The version's file, for `hotwash.load` and `hotwash predict`."""
    return Response(read_file(db, name, version), media_type=_FILE)


@router.delete("/{name}/versions/{version}", status_code=204)
def delete_version(name: str, version: Version, db: Db, _: Analyst) -> None:
    models.delete_version(db, name, version)


@router.delete("/{name}", status_code=204)
def delete_model(name: str, db: Db, _: Analyst, force: bool = False) -> None:
    """Delete every version. The scorer serves one of them, so this needs `force`."""
    models.delete_model(db, name, force)
