"""What an analyst does with a campaign: open, steer, audit, finish and delete it."""

from collections.abc import Sequence
from typing import Any, cast

from hotwash.analyses.labeling.audit import usual_size
from hotwash.analyses.model_file import from_bytes
from hotwash.campaigns.audits import draw
from hotwash.campaigns.labels import starting_labels
from hotwash.campaigns.work import second_looks
from hotwash.errors import Conflict, InvalidInput, NotFound
from hotwash.jobs.broker import Broker
from hotwash.jobs.submit import submit
from hotwash.schemas.base import Label, validated
from hotwash.schemas.campaigns import Finish, NewCampaign, Rules, SecondLook
from hotwash.schemas.jobs import UNFINISHED, NewJob
from hotwash.store import campaigns, datasets, jobs, models
from hotwash.store.catalog import read_file
from hotwash.store.database import Database
from hotwash.tables.roles import given_roles
from hotwash.tables.targets import filled_with
from hotwash_orchestrator.campaigns.cache import CachedCampaign, CampaignCache, Loaded

_MOST_DOUBTS = 50


def create(
    cache: CampaignCache, new: NewCampaign, by: str, key: str | None = None
) -> CachedCampaign:
    """Check a campaign against its dataset, and store it."""
    snapshot = datasets.snapshot(cache.db, new.dataset)
    table = datasets.load(cache.db, snapshot)
    for column in new.kept_out:
        table.column(column)
    start_model, inherited = _start_model(cache.db, new.start_from)
    labels = starting_labels(table, new, inherited)
    ignore = list(new.ignore)
    if new.label_column is not None:
        given = given_roles(table, new)
        ignore += [name for name in filled_with(table, new.label_column) if name not in given]
    settings = validated(NewCampaign, new.model_dump() | {"labels": labels, "ignore": ignore})
    loaded = Loaded.of(snapshot, table, settings, start_model)
    settings = settings.model_copy(update={"per_run": loaded.pool.index.per_run})
    campaigns.add(cache.db, settings, by, key, start_model)
    cache.warm_up()
    return cache.open(new.name, loaded)


def change(db: Database, name: str, rules: Rules) -> None:
    """Set the rules that were given, and leave the others."""
    with campaigns.writing(db, name) as record:
        changes = rules.model_dump(mode="json", exclude_unset=True)
        record.update(settings=record.settings.model_dump(mode="json") | changes)


def start_audit(cached: CachedCampaign, size: int | None, by: str) -> None:
    with cached.lock:
        cached.refresh(at_once=True)
        with cached.reading() as (record, standing):
            if record.state(None) != "open":
                raise Conflict(f"Campaign {cached.name!r} is finished; reopen it to audit it.")
        if audit := standing.open_audit:
            raise Conflict(f"Audit {audit.number} is under way; complete it or cancel it first.")
        number = len(standing.audits) + 1
        size = size or usual_size(standing.settings.target_accuracy, number)
        sample = draw(standing.pool, standing.ledger, size, number)
        with cached.writing() as (record, standing):
            if len(standing.audits) >= number:
                raise Conflict(f"Audit {number} has just been started by someone else.")
            record.add_audit(sample, by)


def cancel_audit(cached: CachedCampaign) -> None:
    """It still counts as an audit, so later intervals allow for it."""
    with cached.writing() as (record, standing):
        if standing.open_audit is None:
            raise Conflict(f"Campaign {cached.name!r} has no audit under way.")
        record.cancel_audit(standing.open_audit.number)


def second_look(cached: CachedCampaign) -> list[SecondLook]:
    with cached.lock:
        with cached.reading() as (_, standing):
            labeler = standing.pool.labeler(standing.ledger)
        return list(second_looks(standing, labeler.doubts(_MOST_DOUBTS)))


def ask_again(cached: CachedCampaign, rows: Sequence[int], by: str) -> None:
    """Send each run, like any other, to one expert who has not yet answered it."""
    with cached.writing() as (record, standing):
        for row in dict.fromkeys(map(standing.pool.index.run_row, rows)):
            if row not in standing.pool:
                raise InvalidInput(f"Row {row} is not in the campaign's pool.")
            if not standing.ledger.case(row).asked_again:
                record.append(row=row, kind="again", expert=by)


def finish(
    db: Database, broker: Broker, name: str, how: Finish, by: str, key: str | None = None
) -> str:
    """Queue the job that labels every run, stop handing runs out, and return the job's id."""
    with campaigns.reading(db, name) as record:
        under_way = record.job_id if record.job_state in UNFINISHED else None
    if under_way:
        if not how.model_dump().items() <= jobs.get(db, under_way).params.items():
            raise Conflict(f"Job {under_way} is finishing {name!r}; wait for it or cancel it.")
        return under_way
    params: dict[str, Any] = {"campaign": name, **how.model_dump()}
    new = NewJob(kind="label", dataset=record.settings.dataset, params=params)
    job_id = submit(db, broker, new, by, key)
    with campaigns.writing(db, record.id) as record:
        record.update(job_id=job_id)
    return job_id


def reopen(db: Database, name: str) -> None:
    """Hand runs out again. The result stays until a later one takes its place."""
    with campaigns.writing(db, name) as record:
        record.update(job_id=None)


def delete(cache: CampaignCache, name: str, force: bool) -> None:
    with campaigns.writing(cache.db, name) as record:
        record.delete(force)
    cache.forget(record.id)


def _start_model(db: Database, name: str | None) -> tuple[bytes | None, list[Label]]:
    """The live version's file, and its labels."""
    if name is None:
        return None, []
    try:
        file = read_file(db, name, models.get(db, name).live)
    except NotFound:
        raise InvalidInput(f"There is no model {name!r} to start from.") from None
    model = from_bytes(file)
    if model.kind != "labeling":
        raise InvalidInput(f"{name!r} is a {model.kind} model; start from a labeling model.")
    return file, cast(Any, model).classes
