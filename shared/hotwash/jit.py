"""`@compiled`: a Numba kernel that is compiled once for each version of its source.

It uses Numba's `cache=True`, which by itself has three flaws:

- It watches only the kernel's file, so after an upgrade it would run old copies of the kernels and
  constants that this one imports. So a module's kernels go in a folder named by a hash of those.
- It refuses to start where neither the install nor the home can be written, so we pick the folder.
- Two processes that save at once can file one signature's code under another's, so they take turns.
"""

import hashlib
import inspect
import logging
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import event

_LEAST_FREE_BYTES = 20_000_000
"""Numba fails the call whose kernel it can't save, so a disk that is nearly full is passed over."""
_LOCK_TIMEOUT_S = 10
"""Saving takes milliseconds, so a process that holds the lock for this long is frozen."""

_setting_folder = threading.Lock()
_folders_in_use: set[Path] = set()

log = logging.getLogger(__name__)


def compiled(
    function: Callable[..., Any] | None = None, /, ahead: Sequence[str] = (), **options: Any
) -> Any:
    """`numba.njit` on `function` with the given `options`, free of the GIL and kept on disk.

    Where the data picks a kernel's types, `ahead` lists all its signatures, so that no later table
    compiles. Use it as `@compiled` or as `@compiled(fastmath=True)`.
    """
    if function is None:
        return partial(compiled, ahead=ahead, **options)
    folder = _cache_folder(inspect.getmodule(function))
    # Numba reads this setting as it decorates. The user's own kernels keep the user's folder.
    with _setting_folder:
        usual_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder or "")
        try:
            kernel = numba.njit(nogil=True, cache=folder is not None, **options)(function)
        finally:
            numba.config.CACHE_DIR = usual_folder
    kernel.ahead = ahead
    for signature in ahead:
        kernel.compile(signature)
    return kernel


def start_runtime() -> None:
    """Have Numba set itself up now, so that a server's first request does not wait for it."""
    compiled(_nothing)()


def _nothing() -> None:
    pass


@cache
def _cache_folder(module: ModuleType) -> Path | None:
    """The folder for this version of a module's kernels, in the first place that can hold it."""
    name = f"{module.__name__}-{_fingerprint(module)}"
    for place in _places(module):
        folder = place / name
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > _LEAST_FREE_BYTES:
                _remove_damaged_files(folder)
                _folders_in_use.add(folder)
                return folder
    _warn_of_no_folder()
    return None


def _places(module: ModuleType) -> Iterator[Path]:
    """Numba's own three places, and then one for a container whose only writable folder is /tmp."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen).absolute()
    yield Path(inspect.getfile(module)).absolute().with_name("__pycache__")
    with suppress(RuntimeError):
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "numba")
    with suppress(OSError):
        private = Path(tempfile.gettempdir(), f"hotwash-kernels-{os.getuid()}")
        private.mkdir(mode=0o700, exist_ok=True)
        # What lies there is run, so nobody else may have put it there.
        status = private.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private


def _remove_damaged_files(folder: Path) -> None:
    """A power cut can leave a file cut short. Each is a pickle, whose last byte is known."""
    for path in folder.glob("*/*.nb[ic]"):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1))
            if file.read(1) != pickle.STOP:
                path.unlink(missing_ok=True)


@cache
def _warn_of_no_folder() -> None:
    log.warning("No folder can be written, so each start compiles again; set NUMBA_CACHE_DIR.")


@cache
def _fingerprint(module: ModuleType) -> str:
    """A hash of the module's source, and of what Numba would copy from those that it imports."""
    digest = hashlib.sha256(numba.__version__.encode())
    for file in (__file__, inspect.getfile(module)):
        digest.update(Path(file).read_bytes())
    for name, value in list(vars(module).items()):
        if _may_be_compiled_in(value):
            home = inspect.getmodule(value)
            if home and home is not module and _package(home) == _package(module):
                digest.update(_fingerprint(home).encode())
        elif not name.startswith("__"):
            digest.update(_constant_bytes(value))
    return digest.hexdigest()[:16]


def _may_be_compiled_in(value: object) -> bool:
    """Whether it is a module that is no package, a named tuple's class, or a kernel."""
    if isinstance(value, ModuleType):
        return not hasattr(value, "__path__")
    if isinstance(value, type):
        return issubclass(value, tuple)
    return type(value).__module__.startswith("numba.")


def _constant_bytes(value: object) -> bytes:
    """A global that Numba would freeze into a kernel, or nothing for any other."""
    if isinstance(value, tuple):
        return b"(%b)" % b",".join(map(_constant_bytes, value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return repr((value.dtype, value.shape)).encode() + value.tobytes()
    if isinstance(value, int | float | complex | str | bytes | np.generic):
        return repr(value).encode()
    return b""


def _package(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


class _SaveLock(event.Listener, threading.local):
    """Holds a file lock while Numba saves one of our kernels.

    Numba saves between the end of a compilation and its next release of the compiler's lock.
    """

    held: Any = None

    def on_start(self, _: event.Event) -> None:
        pass

    def on_end(self, ended: event.Event) -> None:
        if self.held is not None:
            self.held.release()
            self.held = None
        if ended.kind != "numba:compile":
            return
        path = Path(ended.data["dispatcher"].stats.cache_path or "")
        if path.parent in _folders_in_use:
            # Only a process that compiles needs this import.
            from filelock import FileLock

            with suppress(OSError):
                lock = FileLock(path / "save.lock", timeout=_LOCK_TIMEOUT_S)
                lock.acquire()
                self.held = lock


_save_lock = _SaveLock()
event.register("numba:compile", _save_lock)
event.register("numba:compiler_lock", _save_lock)
