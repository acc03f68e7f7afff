"""Imported once by the process from which the trainer's jobs are forked."""

from multiprocessing.connection import Connection

import torch

from hotwash.jobs.warm import warm_up

warm_up("gpu", ["scipy.stats", "sklearn.ensemble", "xgboost"])


def report_device(pipe: Connection) -> None:
    pipe.send(torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu")
