"""The miner's entry point."""

from hotwash.jobs.worker import Worker
from hotwash.schemas.settings import Settings
from hotwash.serving.startup import wait_for_database


def serve(settings: Settings) -> None:
    wait_for_database(settings)
    Worker("mining", settings, preload="hotwash_miner.fork_server").serve()
