"""Every page of the console. Pages only read; their scripts make each change through `/v1`."""

from hotwash_orchestrator.console import (
    campaigns,
    datasets,
    jobs,
    models,
    operations,
    overview,
    sign_in,
)

PAGES = [sign_in, overview, datasets, campaigns, jobs, models, operations]
