"""The HTTP API, typed."""

from hotwash.client.backup import BackupCalls
from hotwash.client.campaigns import CampaignCalls
from hotwash.client.datasets import DatasetCalls
from hotwash.client.jobs import JobCalls
from hotwash.client.models import ModelCalls
from hotwash.client.scoring import ScoringCalls
from hotwash.client.tokens import TokenCalls


class Client(
    BackupCalls, CampaignCalls, DatasetCalls, JobCalls, ModelCalls, ScoringCalls, TokenCalls
):
    """A connection to a running suite.

    With no arguments it reads `HOTWASH_URL` and `HOTWASH_TOKEN`, or else finds the suite that
    `hotwash up` runs on this machine. It raises the same errors as the functions in `hotwash`.
    """
