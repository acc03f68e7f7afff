"""Datasets. Runs are only ever added, so any earlier state can be read again."""

from hotwash.store.datasets.cache import release_unused
from hotwash.store.datasets.catalog import list_datasets, snapshot
from hotwash.store.datasets.loading import load
from hotwash.store.datasets.marks import is_stale

__all__ = ["is_stale", "list_datasets", "load", "release_unused", "snapshot"]
