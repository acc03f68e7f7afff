import pytest

from hotwash.jobs.forks import ForkServer
from tests.servers import eventually


@pytest.fixture(scope="module")
def server():
    return ForkServer("hotwash_miner.fork_server")


def was_loaded(server, function, *arguments):
    with server.fork(f"tests.jobs.forked:{function}", *arguments) as (_, pipe):
        return pipe.recv()


def test_what_one_job_had_to_load_is_there_for_later_ones(server):
    assert not was_loaded(server, "import_a_module", "wave")
    assert not was_loaded(server, "call_a_kernel")
    eventually(lambda: was_loaded(server, "import_a_module", "wave"))
    eventually(lambda: was_loaded(server, "call_a_kernel"))


def test_an_idle_server_gives_up_a_large_library_and_nothing_less(server):
    eventually(lambda: was_loaded(server, "import_a_module", "tabnanny"))
    server.rest(idle_after_s=0)
    assert was_loaded(server, "import_a_module", "tabnanny")

    eventually(lambda: was_loaded(server, "import_a_module", "torch"))
    server.rest()
    assert was_loaded(server, "import_a_module", "torch")
    server.rest(idle_after_s=0)
    assert not was_loaded(server, "import_a_module", "torch")
