"""Puts the demo into a suite through the public API. Doing so again adds nothing."""

from contextlib import suppress
from types import ModuleType

from hotwash.client import Client
from hotwash.demo import air_defence, indicators, pre_experiment, tracks, units
from hotwash.errors import NotFound
from hotwash.schemas.jobs import JobSummary

CAMPAIGN = "demo-verdicts"
LABELED_RUNS = "demo-air-defence"
# The threat model comes first, because the first thing that users try is a score.
GENERATORS: dict[str, ModuleType] = {
    "demo-tracks": tracks,
    "demo-units": units,
    "demo-indicators": indicators,
    "demo-pre-experiment": pre_experiment,
    LABELED_RUNS: air_defence,
}
_LABELER = "demo-synthetic-labeler"
_LABELS = 60


def load_dataset(client: Client, name: str) -> list[JobSummary]:
    """Push one of `GENERATORS`' tables if it is not there, and return the jobs on it."""
    generator = GENERATORS[name]
    if not any(dataset.name == name and dataset.rows for dataset in client.datasets()):
        client.declare(name, roles=generator.ROLES, units=generator.UNITS)
        client.push(name, generator.generate())
    wanted = generator.JOBS
    if name == LABELED_RUNS:
        _open_campaign(client)
        wanted = [("label", {"campaign": CAMPAIGN, "by": ["plan", "strategy"]})]
    first = {job.kind: job for job in client.jobs(dataset=name, limit=1000)}
    return [first.get(kind) or client.submit(kind, name, params) for kind, params in wanted]


def _open_campaign(client: Client) -> None:
    """Open the campaign, and give its first answers by the generator's rule."""
    if all(campaign.name != CAMPAIGN for campaign in client.campaigns()):
        client.create_campaign(CAMPAIGN, LABELED_RUNS, criteria=air_defence.CRITERIA)
    campaign = client.campaign(CAMPAIGN)
    if campaign.labeled >= _LABELS or campaign.result is not None:
        return
    # The answers stand under a name that says that no person gave them.
    with suppress(NotFound):
        client.revoke_token(_LABELER)
    token = client.issue_token(_LABELER, "expert", expires_in_days=0.01).token
    verdicts = air_defence.synthetic_verdicts(air_defence.generate())
    with Client(client.url, token) as labeler:
        for _ in range(_LABELS - campaign.labeled):
            row = labeler.next_run(CAMPAIGN).row
            if row is not None and row < len(verdicts):
                labeler.answer(CAMPAIGN, row, verdicts[row], note="synthetic")
    client.revoke_token(_LABELER)
