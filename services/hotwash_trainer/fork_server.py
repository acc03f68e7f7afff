"""Imported once by the process from which the trainer's jobs are forked."""

from hotwash.jobs.warm import warm_up

warm_up("gpu")
