"""What the suite holds, as tables that link to each item and offer its actions."""

from collections.abc import Sequence
from datetime import UTC, datetime

from markupsafe import Markup

from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.campaigns import state_text
from hotwash.reports.operations import duration
from hotwash.schemas.campaigns import CampaignSummary
from hotwash.schemas.datasets import DatasetSummary
from hotwash.schemas.jobs import UNFINISHED, JobSummary
from hotwash.schemas.models import StoredModel
from hotwash.schemas.tokens import Caller, Token
from hotwash_orchestrator.console.cells import actions, badge, button, link, moment, progress


def dataset_link(name: str, caller: Caller) -> str:
    return link(name, f"/datasets/{name}" if caller.may_act_as("analyst") else None)


def dataset_grid(datasets: Sequence[DatasetSummary]) -> Grid:
    rows: list[list[Cell]] = [
        [
            link(d.name, f"/datasets/{d.name}"),
            d.rows,
            d.column_count,
            d.batches,
            moment(d.changed_at),
        ]
        for d in datasets
    ]
    return Grid("Datasets", ["Dataset", "Runs", "Columns", "Pushes", "Changed"], rows)


def campaign_grid(campaigns: Sequence[CampaignSummary], caller: Caller) -> Grid:
    start = Markup('<a class="button" href="/campaigns/{}/label">Label runs</a>')
    rows: list[list[Cell]] = [
        [
            link(c.name, f"/campaigns/{c.name}"),
            dataset_link(c.dataset, caller),
            badge(state_text(c)),
            c.labeled,
            moment(c.created_at),
            actions(c.state == "open" and start.format(c.name)),
        ]
        for c in campaigns
    ]
    return Grid("Campaigns", ["Campaign", "Dataset", "State", "Labeled", "Opened", ""], rows)


def job_grid(jobs: Sequence[JobSummary], caller: Caller, title: str = "Jobs") -> Grid:
    columns = ["Job", "Dataset", "State", "Attempts", "By", "Submitted", "Took", "Outcome", ""]
    rows: list[list[Cell]] = [
        [
            link(f"{job.kind}\N{NO-BREAK SPACE}{job.id}", f"/jobs/{job.id}"),
            dataset_link(job.dataset, caller),
            progress(job.progress) if job.state == "running" else badge(job.state),
            job.attempts,
            job.submitted_by,
            moment(job.submitted_at),
            job_time(job),
            job.error or job.summary or job.step,
            job_actions(job),
        ]
        for job in jobs
    ]
    return Grid(title, columns, rows)


def job_time(job: JobSummary) -> str:
    if job.started_at is None or job.state == "queued":
        return ""
    return duration(((job.finished_at or datetime.now(UTC)) - job.started_at).total_seconds())


def job_actions(job: JobSummary) -> str:
    path, question = f"POST /v1/jobs/{job.id}", f"Cancel {job.kind} job {job.id} on {job.dataset}?"
    return actions(
        job.state in UNFINISHED and button("Cancel", f"{path}/cancel", confirm=question),
        job.state in ("failed", "cancelled") and button("Retry", f"{path}/retry"),
    )


def model_grid(models: Sequence[StoredModel]) -> Grid:
    rows: list[list[Cell]] = [
        [
            link(model.name, f"/models/{model.name}"),
            live.kind,
            model.live,
            model.versions[-1].version,
            moment(model.versions[-1].created_at),
            badge("stale") if live.stale else None,
        ]
        for model in models
        for live in model.versions
        if live.version == model.live
    ]
    return Grid("Models", ["Model", "Kind", "Live", "Newest", "Changed", "Note"], rows)


def token_state(token: Token) -> str:
    if token.revoked_at:
        return "revoked"
    return "expired" if token.expires_at and token.expires_at < datetime.now(UTC) else "valid"


def token_grid(tokens: Sequence[Token]) -> Grid:
    rows: list[list[Cell]] = [
        [
            token.name,
            token.role,
            badge(token_state(token)),
            moment(token.created_at),
            moment(token.expires_at),
            _token_actions(token),
        ]
        for token in sorted(tokens, key=lambda token: token_state(token) != "valid")
    ]
    return Grid("Tokens", ["Name", "Role", "State", "Issued", "Expires", ""], rows)


def _token_actions(token: Token) -> str:
    path, state = f"/v1/tokens/{token.name}", token_state(token)
    question = f"Revoke the token of {token.name}? It stops working at once, for good."
    return actions(
        state == "valid" and button("Sign-in link", f"POST {path}/sign-in", dialog="link"),
        state != "revoked" and button("Revoke", f"DELETE {path}", confirm=question),
    )
