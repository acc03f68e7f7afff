"""The faults, on SQLite with a folder for a broker."""

import pytest

from tests.suite.faults import *  # noqa: F403
from tests.suite.processes import running_backend


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    with running_backend("embedded", tmp_path_factory.mktemp("backend")) as backend:
        yield backend
