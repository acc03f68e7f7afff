"""Imported once by the process from which the miner's jobs are forked."""

from multiprocessing.connection import Connection

from hotwash.jobs.warm import warm_up

warm_up("mining", ["xgboost"])


def report_device(pipe: Connection) -> None:
    pipe.send("cpu")
