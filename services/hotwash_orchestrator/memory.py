"""How long the orchestrator keeps what it has read."""

from contextlib import AbstractContextManager

import psutil

from hotwash.jobs.periodic import repeating
from hotwash.store import datasets
from hotwash.store.database import Database
from hotwash_orchestrator.campaigns.cache import CampaignCache

_KEPT_S = 1800.0
"""Long enough that an expert who takes a break does not wait for the campaign to load again."""
_LARGE_BYTES = 600_000_000
"""The orchestrator's share of the 2 GB that an idle suite may hold."""
_TABLES_KEPT_WHEN_LARGE_S = 15.0
"""Long enough for the requests of one page to share one reading of a dataset."""


def evicting(db: Database, cache: CampaignCache) -> AbstractContextManager[None]:
    """While the block lasts, drop the unused datasets of `db` and campaigns of `cache`."""
    process = psutil.Process()

    def evict() -> None:
        is_large = process.memory_info().rss > _LARGE_BYTES
        cache.release_unused(_KEPT_S)
        datasets.release_unused(db, _TABLES_KEPT_WHEN_LARGE_S if is_large else _KEPT_S)

    return repeating(evict, every_s=3.0)
