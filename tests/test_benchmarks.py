"""Benchmarks don't run in CI, so this catches one that a rename has left behind."""

import pkgutil
from importlib import import_module

import pytest

import benchmarks

# These two are servers, which open their files as they are imported.
SERVERS = {"benchmarks.scorer_peer", "benchmarks.sweep.plain_server"}
MODULES = {found.name for found in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")}


@pytest.mark.parametrize("name", sorted(MODULES - SERVERS))
def test_a_benchmark_finds_all_that_it_imports(name):
    assert import_module(name).__doc__
