import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import hotwash

OUTER = """
from hotwash.jit import compiled
from kernels.inner import inner
from kernels.limits import OFFSET, STEPS, TABLE

@compiled
def outer(value):
    return inner(value) + OFFSET + STEPS[0] + TABLE[0]
"""
INNER = """
from hotwash.jit import compiled

@compiled(inline="always")
def inner(value):
    return value * {}
"""
LIMITS = "import numpy as np; OFFSET = {}; STEPS = ({}, 5); TABLE = np.array([{}, 5])"
CALL = "from kernels.outer import outer; print(outer(10), len(outer.stats.cache_misses))"

# Prints whether the lock is held as the index is written, as the code is, and afterwards.
WATCH_SAVING = """
import fcntl, pathlib, sys
from kernels.outer import outer

def is_locked():
    with pathlib.Path(outer.stats.cache_path, "save.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return 1
    return 0

sys.addaudithook(lambda event, _: event == "os.rename" and print(is_locked()))
outer(10)
print(is_locked())
"""
FULL_DISK = """
import errno, os, shutil, types

def refuse(*_):
    raise OSError(errno.ENOSPC, "No space left on device")

os.replace = refuse
shutil.disk_usage = lambda _: types.SimpleNamespace(free=0)
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "kernels"
    folder.mkdir()
    (folder / "outer.py").write_text(OUTER)
    (folder / "inner.py").write_text(INNER.format(2))
    (folder / "limits.py").write_text(LIMITS.format(1, 0, 0))
    return folder


def call(package, code=CALL, **settings):
    """What the kernel gives in a new process, and how many times it compiles there."""
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | settings
    command = [sys.executable, "-B", "-c", code]
    printed = subprocess.check_output(command, cwd=package.parent, env=environment)
    return tuple(map(int, printed.split()))


def read_only(package):
    """Settings for a read-only install and home. A file in a folder's place stops root too."""
    (package / "__pycache__").touch()
    (temporary := package.parent / "tmp").mkdir()
    return {"XDG_CACHE_HOME": str(package / "__pycache__"), "TMPDIR": str(temporary)}


def test_a_kernel_compiles_again_only_when_something_in_it_has_changed(package):
    assert call(package) == (21, 1)
    assert call(package) == (21, 0)
    (package / "inner.py").write_text(INNER.format(3))
    assert call(package) == (31, 1)
    for limits, expected in [((2, 0, 0), 32), ((2, 1, 0), 33), ((2, 1, 1), 34)]:
        (package / "limits.py").write_text(LIMITS.format(*limits))
        assert call(package) == (expected, 1)


def test_a_kernel_is_saved_under_a_lock_that_is_then_released(package):
    assert call(package, WATCH_SAVING) == (1, 1, 0)


def test_a_full_disk_costs_a_compilation_and_never_the_result(package):
    assert call(package, FULL_DISK + CALL) == (21, 1)


def test_the_users_own_kernels_keep_their_folder(package):
    code = f"{CALL}; import numba; print(int(numba.config.CACHE_DIR == 'mine'))"
    assert call(package, code, NUMBA_CACHE_DIR="mine") == (21, 1, 1)
    assert list(package.parent.glob("mine/kernels.outer-*/*/*.nbc"))


@pytest.mark.parametrize(("suffix", "kept_bytes"), [("nbi", 0), ("nbc", 10)])
def test_a_damaged_cache_is_replaced(package, suffix, kept_bytes):
    call(package)
    for file in package.glob(f"__pycache__/**/*.{suffix}"):
        file.write_bytes(file.read_bytes()[:kept_bytes])
    assert [call(package), call(package)] == [(21, 1), (21, 0)]


def test_a_kernel_compiles_once_where_the_install_and_the_home_are_read_only(package):
    settings = read_only(package)
    assert [call(package, **settings), call(package, **settings)] == [(21, 1), (21, 0)]


def test_a_temporary_folder_that_others_can_write_is_not_used(package, capfd):
    settings = read_only(package)
    folder = Path(settings["TMPDIR"], f"hotwash-kernels-{os.getuid()}")
    folder.mkdir()
    folder.chmod(0o777)
    assert call(package, **settings) == (21, 1)
    assert not list(folder.iterdir())
    assert capfd.readouterr().err.count("set NUMBA_CACHE_DIR") == 1


def test_no_kernel_uses_numbas_own_cache():
    sources = Path(hotwash.__file__).parents[1].glob("hotwash*/**/*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text()] == ["jit.py"]


def test_after_a_first_run_no_analysis_or_model_compiles_and_no_table_needs_its_own_kernel():
    command, root = [sys.executable, "-m", "tests.every_kernel"], Path(__file__).parents[1]
    run = partial(subprocess.check_output, command, cwd=root, text=True)
    if run():
        assert run() == ""
