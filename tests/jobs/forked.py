"""What `test_forks` runs in a fork server's children."""

import sys
from importlib import import_module

import numpy as np

from hotwash.jobs.warm import tell_needs


def import_a_module(name, pipe):
    was_loaded = name in sys.modules
    import_module(name)
    tell_needs()
    pipe.send(was_loaded)


def call_a_kernel(pipe):
    from hotwash.methods import bitsets

    was_loaded = bool(bitsets.count.signatures)
    bitsets.count(np.ones(3, dtype=np.uint64))
    tell_needs()
    pipe.send(was_loaded)
