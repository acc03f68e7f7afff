"""The trainer's entry point."""

from hotwash.jobs.worker import Worker
from hotwash.schemas.settings import Settings
from hotwash.serving.startup import wait_for_database


def serve(settings: Settings) -> None:
    wait_for_database(settings)
    Worker("gpu", settings, preload="hotwash_trainer.fork_server").serve()
