"""Every page of the console. Pages only read; their scripts make each change through `/v1`."""

from hotwash_orchestrator.console import (
    campaigns,
    columns,
    datasets,
    jobs,
    models,
    operations,
    overview,
    scoring,
    sign_in,
)

PAGES = [sign_in, overview, datasets, columns, campaigns, jobs, models, scoring, operations]
