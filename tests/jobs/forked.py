"""What `test_forks` runs in a fork server's children."""

import sys
from importlib import import_module

from hotwash.jit import compiled
from hotwash.jobs.warm import tell_needs


def import_a_module(name, pipe):
    was_loaded = name in sys.modules
    import_module(name)
    tell_needs()
    pipe.send(was_loaded)


@compiled
def double(number):
    return 2 * number


def call_a_kernel(pipe):
    was_loaded = bool(double.signatures)
    assert double(2) == 4
    tell_needs()
    pipe.send(was_loaded)
