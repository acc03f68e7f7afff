"""Imported once by the process from which the trainer's jobs are forked."""

from hotwash.jobs.preload import preload

preload("gpu", libraries=["scipy.stats", "sklearn.ensemble", "torch", "xgboost"])
