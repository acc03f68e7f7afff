"""`@compiled`: a Numba kernel that is compiled once for each version of its source.

Numba's own `cache=True` watches only the kernel's file, so after an upgrade it would run old copies
of the kernels that this one calls. It also refuses to start where neither the install nor the home
can be written, and lets two processes file one signature's code under another's.
"""

import hashlib
import inspect
import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core import caching
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)


def compiled(
    function: Callable[..., Any] | None = None, /, ahead: Sequence[str] = (), **options: Any
) -> Any:
    """`numba.njit` with the given options, free of the GIL and kept on disk.

    Where the data picks a kernel's types, `ahead` lists them all, so that no later table compiles.
    """
    if function is None:
        return partial(compiled, ahead=ahead, **options)
    kernel = numba.njit(nogil=True, **options)(function)
    try:
        kernel._cache = _Cache(function)
    except RuntimeError:
        _warn_of_no_folder()
    kernel.ahead = ahead
    for signature in ahead:
        kernel.compile(signature)
    return kernel


def start_runtime() -> None:
    """Set up what every kernel needs. A server calls this early, so that no request waits."""
    rtsys.initialize(cpu_target.target_context)


@cache
def _fingerprint(module: ModuleType) -> str:
    """A hash of the module's source, and of what Numba would copy from those that it imports."""
    digest = hashlib.sha256(numba.__version__.encode())
    for file in (__file__, inspect.getfile(module)):
        digest.update(Path(file).read_bytes())
    for value in vars(module).values():
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        elif _may_be_compiled_in(value):
            home = inspect.getmodule(value)
            if home and home is not module and _package(home) == _package(module):
                digest.update(_fingerprint(home).encode())
    return digest.hexdigest()[:16]


def _may_be_compiled_in(value: object) -> bool:
    """Whether it is a module that is no package, a named tuple's class, or a kernel."""
    if isinstance(value, ModuleType):
        return not hasattr(value, "__path__")
    if isinstance(value, type):
        return issubclass(value, tuple)
    return type(value).__module__.startswith("numba.")


def _package(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


@cache
def _warn_of_no_folder() -> None:
    log.warning("No folder can be written, so each start compiles again; set NUMBA_CACHE_DIR.")


class _TemporaryFolder(caching.InTreeCacheLocator):
    """Where kernels go when the install and the home are both read-only, as in many containers."""

    def get_cache_path(self) -> str:
        return str(Path(tempfile.gettempdir(), f"hotwash-kernels-{os.getuid()}"))

    def ensure_cache_path(self) -> None:
        folder = Path(self.get_cache_path())
        folder.mkdir(mode=0o700, exist_ok=True)
        # What lies there is run, so nobody else may have put it there.
        found = folder.lstat()
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(folder)


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (*caching.CacheImpl._locator_classes, _TemporaryFolder)

    def __init__(self, function: Callable[..., Any]) -> None:
        self._version = _fingerprint(inspect.getmodule(function))
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"{fullname}-{self._version}", abiflags)


class _Cache(caching.FunctionCache):
    """A damaged file or a full disk costs a compilation, and never the result."""

    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own also sets up the whole compiler, which takes five times as long.
        start_runtime()
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        from filelock import FileLock

        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock"), timeout=10):
            super().save_overload(signature, code)
