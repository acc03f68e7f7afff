"""Imported once by the process from which the trainer's jobs are forked."""

from hotwash.jobs.preload import preload

preload(
    "gpu",
    libraries=[
        "scipy.optimize",
        "scipy.stats",
        "sklearn.ensemble",
        "sklearn.metrics",
        "torch",
        # An optimiser imports this when it is made, which would cost each job over a second.
        "torch._dynamo",
        "xgboost",
    ],
)
