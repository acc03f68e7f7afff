"""How a campaign stands, as an analyst and as an expert may see it."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from hotwash.campaigns import work
from hotwash.campaigns.advice import STOPS, advise
from hotwash.campaigns.standing import Standing
from hotwash.errors import counted, listed
from hotwash.jobs.inputs import JobInput
from hotwash.schemas.campaigns import Advice, Campaign, CampaignResult, LabelCount, Progress
from hotwash.schemas.tokens import Caller
from hotwash.store import datasets
from hotwash.store.campaigns import Record
from hotwash_orchestrator.campaigns.cache import CachedCampaign, progress_of

QUICK_CELLS = 200_000
"""An analyst waits for new runs to join a pool up to this size. No expert waits for them."""


def status(cached: CachedCampaign, caller: Caller) -> Campaign:
    with cached.lock:
        frame = cached.loaded.pool.index.table.frame
        if caller.may_act_as("analyst") and frame.height * frame.width <= QUICK_CELLS:
            cached.refresh(at_once=True)
        cached.progress()
        with cached.reading() as (record, standing):
            job = record.result()
        shared = _shared(record, standing)
        if not caller.may_act_as("analyst"):
            return _for_expert(shared, caller.name)
        result = None if job is None else _result(cached, standing, job)
        private = {
            "advice": _advice(cached, standing, shared, result),
            "settings": record.settings,
            "asked": standing.asked,
            "audit": standing.open_audit,
            "job": record.job_id,
            "job_state": record.job_state,
            "result": result,
            "warnings": _warnings(record, standing, result),
        }
        return shared.model_copy(update=private)


def _shared(record: Record, standing: Standing) -> Campaign:
    """The part that says nothing of the model's guesses, or of an audit under way."""
    settings, progress = record.settings, progress_of(record, standing)
    counts = np.bincount(standing.codes[standing.labeled], minlength=len(settings.labels))
    experts = work.experts_work(standing)
    if progress.state == "open":
        advice = Advice(step="label", text="Label the next run.")
    else:
        why = STOPS[progress.stop_reason] if progress.stop_reason else "The campaign is finished."
        advice = Advice(step="wait", text=why)
    return Campaign(
        **vars(record.summary()) | vars(progress),
        runs=len(standing.pool),
        budget=settings.budget,
        target_accuracy=settings.target_accuracy,
        unsure=len(standing.unsure),
        counts=[LabelCount(label=c, runs=n) for c, n in zip(settings.labels, counts, strict=True)],
        accuracy=standing.accuracy,
        agreement=work.agreement(standing),
        conflicts=standing.conflicts,
        experts=experts,
        seconds_spent=sum(expert.seconds for expert in experts),
        seconds_saved=work.seconds_saved(standing),
        advice=advice,
    )


def _for_expert(shared: Campaign, name: str) -> Campaign:
    own = shared.model_copy(deep=True)
    own.experts = [expert for expert in own.experts if expert.name == name]
    if own.accuracy is not None:
        own.accuracy.audit.experts = [a for a in own.accuracy.audit.experts if a.expert == name]
    return own


def _result(cached: CachedCampaign, standing: Standing, job: sa.Row[Any]) -> CampaignResult:
    pinned = JobInput.model_validate(job.input)
    rows = standing.pool.rows
    return CampaignResult(
        job=job.id,
        summary=job.summary,
        model=job.model,
        model_version=job.model_version,
        answers_since=len(standing.ledger) - (pinned.answers.entries if pinned.answers else 0),
        runs_since=np.count_nonzero(rows >= pinned.snapshot.rows),
        stale=datasets.is_stale(cached.db, pinned.snapshot),
    )


def _advice(
    cached: CachedCampaign, standing: Standing, progress: Progress, result: CampaignResult | None
) -> Advice:
    if progress.state == "finishing":
        return Advice(step="wait", text="A job is labeling the remaining runs.")
    if progress.state != "finished":
        return advise(standing, lambda: cached.settled(standing))
    if result and _outdated(result, standing):
        return Advice(
            step="finish", text="Finish the campaign again to bring its result up to date."
        )
    target = f"campaign:{cached.name}"
    text = (
        f"Every run has a label. Export them, or give {target} to screen or classify as a target."
    )
    return Advice(step="export", text=text)


def _warnings(record: Record, standing: Standing, result: CampaignResult | None) -> list[str]:
    warnings = _outdated(result, standing) if result else []
    if record.job_state in ("failed", "cancelled"):
        ending = record.job_error or "It was cancelled."
        warnings.append(f"Job {record.job_id} did not finish the campaign. {ending}")
    if strangers := standing.pool.strangers:
        warnings.append(
            f"The label column holds {listed(strangers)}; those runs count as unlabeled."
        )
    if standing.continued:
        warnings.append(
            f"Steps were added to {counted(len(standing.continued), 'run')} after experts judged "
            "them. The labels still count; review them if the later steps may matter."
        )
    if standing.lost:
        warnings.append(
            f"The labels leave out {counted(len(standing.lost), 'answered run')}: withdrawn, "
            "replaced or outside the filter."
        )
    return warnings


def _outdated(result: CampaignResult, standing: Standing) -> list[str]:
    pushed = "pushed or continued" if standing.pool.index.merged else "pushed"
    answers, runs = result.answers_since, result.runs_since
    changes = {
        f"The result leaves out {counted(answers, 'later answer')}.": answers,
        f"The result leaves out {counted(runs, 'run')} {pushed} later.": runs,
        "Runs that the result rests on have been withdrawn or replaced.": result.stale,
    }
    return [change for change, happened in changes.items() if happened]
