"""The registry entries. Python runs this in every process that has this folder on its path."""

from hotwash.schemas.registry import ANALYSES, Analysis

for kind, writes in {"outliers": "table", "count-outliers": None}.items():
    ANALYSES[kind] = Analysis(
        kind,
        "Find the runs that stand apart.",
        queue="mining",
        params="outliers:OutlierParams",
        report="outliers:OutlierReport",
        method="outliers:outliers",
        view="outliers:view",
        writes=writes,
    )
