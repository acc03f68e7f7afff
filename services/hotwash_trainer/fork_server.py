"""Imported once by the process from which the trainer's jobs are forked."""

from hotwash.jobs.warm import warm_up
from hotwash.methods.devices import may_have_gpu

if may_have_gpu():
    import torch  # noqa: F401

warm_up("gpu")
