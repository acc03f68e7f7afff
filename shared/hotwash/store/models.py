"""Model files by name and version, and which version is live."""

import hashlib
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hotwash.errors import Conflict, NotFound, listed
from hotwash.schemas.models import ModelVersion, Promotion, StoredModel
from hotwash.store.catalog import stored_version
from hotwash.store.database import Database, Now
from hotwash.store.staleness import are_stale, counters
from hotwash.store.tables import model_versions as versions
from hotwash.store.tables import models


@dataclass(frozen=True)
class NewVersion:
    file: bytes
    kind: str
    fields: list[str]


def add_version(
    db: Database, connection: sa.Connection, name: str, new: NewVersion, **origin: Any
) -> int:
    """Store the next version, inside the caller's transaction. Only the first goes live."""
    counted = (
        db.insert(models)
        .values(name=name, live=1, latest=1, earlier=[])
        .on_conflict_do_update(index_elements=["name"], set_={"latest": models.c.latest + 1})
    )
    version = connection.execute(counted.returning(models.c.latest)).scalar_one()
    digest = hashlib.sha256(new.file).hexdigest()
    values = {**vars(new), **origin, "sha256": digest, "created_at": Now()}
    connection.execute(versions.insert().values(name=name, version=version, **values))
    return version


def list_models(db: Database, name: str | None = None) -> list[StoredModel]:
    shown = [versions.c[field] for field in ModelVersion.model_fields if field in versions.c]
    query = sa.select(models, versions.c.job_id, *shown, *counters(versions.c.snapshot))
    if name is not None:
        query = query.where(models.c.name == name)
    query = query.join(versions).order_by(versions.c.name, versions.c.version)
    with db.reading() as connection:
        rows = connection.execute(query).all()
    found: dict[str, StoredModel] = {}
    for row, stale in zip(rows, are_stale(db, rows), strict=True):
        if row.name not in found:
            previous = row.earlier[-1] if row.earlier else None
            found[row.name] = StoredModel(
                name=row.name, live=row.live, previous=previous, versions=[]
            )
        facts = {column.name: row._mapping[column] for column in shown}
        found[row.name].versions.append(ModelVersion(**facts, job=row.job_id, stale=stale))
    return list(found.values())


def get(db: Database, name: str) -> StoredModel:
    if found := list_models(db, name):
        return found[0]
    raise _no_model(name)


def made_by(db: Database, job_id: str) -> bool:
    """Whether a version that the job fitted is still stored."""
    with db.reading() as connection:
        return bool(connection.scalar(sa.select(sa.exists().where(versions.c.job_id == job_id))))


def promote(db: Database, name: str, promotion: Promotion) -> None:
    with db.writing() as connection:
        model = _locked(connection, name)
        live, new = (
            stored_version(connection, name, number, versions.c.kind, versions.c.fields)
            for number in (model.live, promotion.version)
        )
        extra = [field for field in new.fields if field not in live.fields]
        if not promotion.force and (extra or new.kind != live.kind):
            change = f"needs {listed(extra)}" if extra else f"is a {new.kind} model"
            raise Conflict(
                f"Version {promotion.version} {change}, unlike live version {model.live}; update "
                "the clients first, then promote it with --force (`force` in the API)."
            )
        if promotion.version != model.live:
            _set_live(connection, name, promotion.version, [*model.earlier, model.live])


def roll_back(db: Database, name: str) -> None:
    with db.writing() as connection:
        model = _locked(connection, name)
        if not model.earlier:
            raise Conflict(f"Model {name!r} has had no other live version to roll back to.")
        _set_live(connection, name, model.earlier[-1], model.earlier[:-1])


def delete_version(db: Database, name: str, version: int) -> None:
    with db.writing() as connection:
        model = _locked(connection, name)
        stored_version(connection, name, version, versions.c.kind)
        if version == model.live:
            raise Conflict(f"Version {version} of {name!r} is live; promote another one first.")
        connection.execute(versions.delete().filter_by(name=name, version=version))
        _set_live(connection, name, model.live, [v for v in model.earlier if v != version])


def delete_model(db: Database, name: str, force: bool) -> None:
    with db.writing() as connection:
        model = _locked(connection, name)
        if not force:
            raise Conflict(
                f"The scorer serves version {model.live} of {name!r}; if no client needs it, "
                "delete it with --force (`force` in the API)."
            )
        connection.execute(models.delete().filter_by(name=name))


def _locked(connection: sa.Connection, name: str) -> sa.Row[Any]:
    model = connection.execute(models.select().filter_by(name=name).with_for_update()).first()
    if model is None:
        raise _no_model(name)
    return model


def _set_live(connection: sa.Connection, name: str, live: int, earlier: list[int]) -> None:
    connection.execute(models.update().filter_by(name=name).values(live=live, earlier=earlier))


def _no_model(name: str) -> NotFound:
    return NotFound(f"There is no model {name!r}.")
