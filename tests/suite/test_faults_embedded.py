"""The faults, on SQLite with a folder for a broker."""

from pathlib import Path

import pytest

from tests.servers import eventually
from tests.suite.faults import *  # noqa: F403
from tests.suite.processes import running_backend


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    with running_backend("embedded", tmp_path_factory.mktemp("backend")) as backend:
        yield backend


def test_a_message_that_is_not_whole_stops_no_worker(backend, services, client):
    message = Path(backend.urls[1].removeprefix("filesystem://"), "1_a.mining.msg")
    message.touch()
    eventually(lambda: not message.exists())
    assert client.wait(client.submit("reduce", "fixed").id, 60).state == "succeeded"
    assert services.running["miner"].poll() is None
