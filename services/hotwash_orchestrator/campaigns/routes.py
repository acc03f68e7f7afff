from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from hotwash.schemas.campaigns import (
    Answer,
    AnswerReceipt,
    Ask,
    AskAgain,
    Campaign,
    CampaignSummary,
    Finish,
    NewAnswer,
    NewAudit,
    NewCampaign,
    NextRun,
    Rules,
    Run,
    SecondLook,
    Undo,
)
from hotwash.schemas.jobs import Job
from hotwash.schemas.labeling import Share
from hotwash.store import campaigns, jobs
from hotwash_orchestrator.campaigns import answering, results, service
from hotwash_orchestrator.campaigns.cache import CampaignCache
from hotwash_orchestrator.campaigns.status import status
from hotwash_orchestrator.datasets.media import TABLE_RESPONSES, table_response
from hotwash_orchestrator.dependencies import Analyst, Db, Expert, IdempotencyKey, JobBroker

router = APIRouter(prefix="/v1/campaigns", tags=["campaigns"])


async def _cache(request: Request) -> CampaignCache:
    return request.app.state.campaign_cache


Cache = Annotated[CampaignCache, Depends(_cache)]


@router.post("", status_code=201)
def create_campaign(
    new: NewCampaign, cache: Cache, analyst: Analyst, key: IdempotencyKey = None
) -> Campaign:
    return status(service.create(cache, new, analyst.name, key), analyst)


@router.get("")
def list_campaigns(db: Db, _: Expert, dataset: str | None = None) -> list[CampaignSummary]:
    """The newest campaigns first, each as it stood when it was last used."""
    return campaigns.list_campaigns(db, dataset)


@router.get("/{name}")
def get_campaign(name: str, cache: Cache, expert: Expert) -> Campaign:
    """The criteria, the progress, the audited accuracy, and what to do next."""
    return status(cache.open(name), expert)


@router.patch("/{name}")
def change_campaign(name: str, rules: Rules, cache: Cache, analyst: Analyst) -> Campaign:
    """Change the rules that are given. Null takes a budget or a target away."""
    service.change(cache.db, name, rules)
    return status(cache.open(name), analyst)


@router.delete("/{name}", status_code=204)
def delete_campaign(name: str, cache: Cache, _: Analyst, force: bool = False) -> None:
    """Delete a campaign and its answers. If it has any, this needs `force`. Its models stay."""
    service.delete(cache, name, force)


@router.post("/{name}/next")
def next_run(name: str, cache: Cache, expert: Expert, ask: Ask | None = None) -> NextRun:
    """A run, reserved for this expert. With nothing to label, `row` is null."""
    return answering.next_run(cache.open(name), expert.name, ask.besides if ask else ())


@router.post("/{name}/labels", status_code=201)
def add_label(
    name: str, new: NewAnswer, cache: Cache, expert: Expert, key: IdempotencyKey = None
) -> AnswerReceipt:
    """Record an expert's answer on one run. Answering a run again corrects the earlier answer."""
    return answering.answer(cache.open(name), new, expert, key)


@router.post("/{name}/undo", status_code=201)
def undo_answer(
    name: str,
    cache: Cache,
    expert: Expert,
    undo: Undo | None = None,
    key: IdempotencyKey = None,
) -> AnswerReceipt:
    """Take an answer back. It stays in the record, and no longer counts."""
    return answering.undo(cache.open(name), undo.answer if undo else None, expert, key)


@router.get("/{name}/labels")
def list_answers(
    name: str,
    db: Db,
    expert: Expert,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> list[Answer]:
    """The record of answers, newest first. An expert sees their own."""
    return answering.history(db, name, expert, limit, offset)


@router.get("/{name}/runs/{row}")
def get_run(
    name: str, row: Annotated[int, Path(ge=0, lt=2**31)], cache: Cache, expert: Expert
) -> Run:
    """A run as experts see it. An expert can fetch those that they have answered."""
    return answering.show_run(cache.open(name), row, expert)


@router.post("/{name}/audits", status_code=201)
def start_audit(name: str, cache: Cache, analyst: Analyst, new: NewAudit | None = None) -> Campaign:
    """Freeze the model and draw a random sample, which experts get as their next runs."""
    cached = cache.open(name)
    service.start_audit(cached, new.size if new else None, analyst.name)
    return status(cached, analyst)


@router.post("/{name}/audits/cancel")
def cancel_audit(name: str, cache: Cache, analyst: Analyst) -> Campaign:
    """Abandon the audit that is under way. Its answers stay as labels."""
    cached = cache.open(name)
    service.cancel_audit(cached)
    return status(cached, analyst)


@router.get("/{name}/second-look")
def second_look(name: str, cache: Cache, _: Analyst) -> list[SecondLook]:
    """Conflicts, doubted labels, runs that went on after their label, and those left unsure."""
    return service.second_look(cache.open(name))


@router.post("/{name}/second-look", status_code=204)
def ask_again(name: str, again: AskAgain, cache: Cache, analyst: Analyst) -> None:
    """Send each of these runs to one more expert, who is not told why."""
    service.ask_again(cache.open(name), again.rows, analyst.name)


@router.post("/{name}/finish", status_code=202)
def finish_campaign(
    name: str,
    db: Db,
    broker: JobBroker,
    analyst: Analyst,
    how: Finish | None = None,
    key: IdempotencyKey = None,
) -> Job:
    """Stop handing runs out, and queue the `label` job that gives every run a label."""
    job_id = service.finish(db, broker, name, how or Finish(), analyst.name, key)
    return jobs.get(db, job_id)


@router.post("/{name}/reopen")
def reopen_campaign(name: str, cache: Cache, analyst: Analyst) -> Campaign:
    service.reopen(cache.db, name)
    return status(cache.open(name), analyst)


@router.get("/{name}/shares")
def get_shares(
    name: str, db: Db, _: Analyst, by: Annotated[list[str] | None, Query(max_length=5)] = None
) -> list[Share]:
    """Each label's share of the finished labels, with its interval, overall and by group."""
    return results.shares(db, name, by or [])


@router.get("/{name}/export", response_class=Response, responses=TABLE_RESPONSES)
def export_labels(
    name: str,
    request: Request,
    db: Db,
    _: Analyst,
    where: Annotated[str | None, Query(max_length=2000)] = None,
) -> Response:
    """Every run with its label, confidence and source: CSV or Parquet, by `Accept`."""
    return table_response(results.export(db, name, where), request, name)


@router.get("/{name}/export/answers", response_class=Response, responses=TABLE_RESPONSES)
def export_answers(name: str, request: Request, db: Db, _: Analyst) -> Response:
    """The whole record of answers: CSV or Parquet, by `Accept`."""
    return table_response(results.record_table(db, name), request, f"{name}-answers")
