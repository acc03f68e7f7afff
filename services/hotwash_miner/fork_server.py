"""Imported once by the process from which the miner's jobs are forked."""

from hotwash.jobs.preload import preload

preload("mining", libraries=["scipy.stats", "sklearn.ensemble", "xgboost"])
